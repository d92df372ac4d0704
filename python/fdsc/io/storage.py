"""The bytes of an array in one file or several: raw, compressed, or spelt out as text."""

import bz2
import mmap
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import igzip, isal_zlib

from fdsc.io.errors import MAX_DEFLATE_RATIO
from fdsc.io.plane import Array

DEFLATE_LEVEL = 2  # of ISA-L, which keeps up with the denoiser; zlib's quickest does not
_GZIP = b"\x1f\x8b"
_PIECE = 2**19  # bytes
# The most bytes that one byte in each encoding can stand for.
EXPANSION = {
    "raw": 1,
    "gzip": MAX_DEFLATE_RATIO,
    "zlib": MAX_DEFLATE_RATIO,
    "bzip2": 46_000_000,
    "text": 8,
    "hex": 1,
}


@dataclass(frozen=True)
class Storage:
    """Where pixels lie. Each file holds an equal share of them."""

    files: Sequence[Path]
    starts: Sequence[int]  # where each file's data begin
    encoding: str = "raw"
    skip: int = 0  # bytes of each file's decoded data that come before its pixels

    def room(self) -> int:
        """Return the most bytes of pixels that the files can hold."""
        held = (file.stat().st_size - at for file, at in zip(self.files, self.starts, strict=True))
        return (min(held) * EXPANSION[self.encoding] - self.skip) * len(self.files)


class Unpacked:
    """Decoded bytes in a nameless temporary file, because slices are not read in order only."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as this does)
        weakref.finalize(self, _discard, self._file)

    def append(self, pieces: Iterable[bytes], length: int) -> int:
        """Add the first `length` bytes of `pieces`, and return how many there were."""
        seen = 0
        for piece in pieces:  # to the end, where a checksum is, unless there is more than enough
            self._file.write(piece[: length - seen])
            if (seen := seen + len(piece)) > length:
                break
        self._file.flush()
        return seen

    def read(self, start: int, length: int) -> bytes:
        """Return a range, by mapping it: threads and forked children share the file's cursor."""
        lead = start % mmap.ALLOCATIONGRANULARITY
        with mmap.mmap(
            self._file.fileno(), lead + length, access=mmap.ACCESS_READ, offset=start - lead
        ) as mapped:
            return mapped[lead:]


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries again to write what did not fit
        file.close()


def is_gzip(path: Path) -> bool:
    """Tell whether a file is gzipped, whatever its name."""
    with path.open("rb") as stream:
        return stream.read(2) == _GZIP


def decode(path: Path, start: int, encoding: str, dtype: np.dtype[Any]) -> Iterator[bytes]:
    """Yield, piece by piece, the bytes that a file holds from `start` on in an encoding."""
    with path.open("rb") as stream:
        stream.seek(start)
        if encoding == "text":
            for words in _words(stream):
                yield np.array(words, np.bytes_).astype(dtype).tobytes()
        elif encoding == "hex":
            digits = b""
            while piece := stream.read(_PIECE):
                digits = digits[len(digits) // 2 * 2 :] + b"".join(piece.split())
                yield bytes.fromhex(digits[: len(digits) // 2 * 2].decode())
        elif encoding == "bzip2":
            yield from iter(partial(bz2.BZ2File(stream).read, _PIECE), b"")
        elif stream.peek().startswith(_GZIP):
            yield from iter(partial(igzip.IGzipFile(fileobj=stream).read, _PIECE), b"")
        else:
            inflater = isal_zlib.decompressobj()
            while not inflater.eof and (piece := stream.read(_PIECE // 16)):
                yield inflater.decompress(piece)


def _words(stream: IO[bytes]) -> Iterator[list[bytes]]:
    longest, unfinished = 64, b""
    while piece := stream.read(_PIECE):
        text = unfinished + piece.replace(b",", b" ")
        words = text.split()
        if max(map(len, words), default=0) > longest:
            raise ValueError("not a number")
        unfinished = b"" if text[-1:].isspace() else words.pop()
        yield words
    yield unfinished.split()


def write_pixels(stream: IO[bytes], parts: Iterable[Array], encoding: str = "raw") -> int:
    """Write arrays one after another in an encoding, and return how many bytes they took."""
    return sum(map(stream.write, _encode(parts, encoding)))


def _encode(parts: Iterable[Array], encoding: str) -> Iterator[Any]:
    pieces = (np.ascontiguousarray(part).reshape(-1).view(np.uint8).data for part in parts)
    if encoding == "raw":
        yield from pieces
    elif encoding == "hex":
        yield from (piece.hex("\n", -32).encode() + b"\n" for piece in pieces)
    elif encoding == "text":
        rows = (row for part in parts for row in part.reshape(-1, part.shape[-1]))
        yield from (" ".join(map(str, row)).encode() + b"\n" for row in rows)
    else:
        window = isal_zlib.MAX_WBITS + 16 * (encoding == "gzip")
        packer: Any = (
            bz2.BZ2Compressor()
            if encoding == "bzip2"
            else isal_zlib.compressobj(DEFLATE_LEVEL, wbits=window)
        )
        yield from map(packer.compress, pieces)
        yield packer.flush()
