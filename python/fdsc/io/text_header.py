"""What MetaImage and NRRD share: a header of lines, with the pixels after it or in other files."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from fdsc.io import formats
from fdsc.io.errors import FileError
from fdsc.io.plane import Array
from fdsc.io.storage import write_pixels

MAX_HEADER = 2**22  # bytes
MARK_KEY = "FdscMark"
BLANKS = " \t\r\n"
_NUMBERED = re.compile(r"([^%]*%\d{0,2}[diu][^%]*?)((?: +-?\d{1,9}){0,4})")


def header_lines(path: Path, stream: IO[bytes]) -> Iterator[str]:
    """Yield lines without their ends, as Latin-1, so that any bytes can be written back."""
    if stream.read(3) != b"\xef\xbb\xbf":  # as Notepad starts a file
        stream.seek(0)
    while line := stream.readline(MAX_HEADER):
        if stream.tell() >= MAX_HEADER or b"\0" in line:
            raise FileError(path, "its header is truncated, or is not ASCII or UTF-8 text")
        yield line.rstrip(b"\r\n").decode("latin-1")


def data_files(path: Path, field: str, lines: Iterable[str], shape: Sequence[int]) -> list[Path]:
    """Return the files that a header names: one, a list in its last `lines`, or a numbered set."""
    if re.fullmatch(r"LIST( +\dD?)?", field):
        names = list(filter(None, (line.strip(BLANKS) for line in lines)))
    elif (pattern := _NUMBERED.fullmatch(field)) and not _beside(path, field).exists():
        given = [int(word) for word in pattern[2].split()]
        first = given[0] if given else 1
        last = given[1] if len(given) > 1 else first + shape[0] - 1
        step = given[2] if len(given) > 2 else (last - first) // shape[0]
        numbers = range(first, last + (-1 if step < 0 else 1), step or 1)
        names = [pattern[1] % number for number in numbers[: math.prod(shape[:-2]) + 1]]
    else:
        names = [field]
    if not names or math.prod(shape[:-1]) % len(names):
        raise FileError(path, f"its header names {len(names)} data files, which its size rules out")
    files = [_beside(path, name) for name in names]
    if absent := next((file for file in files if not file.is_file()), None):
        raise FileError(path, f"its data file {absent.name!r} is missing")
    return files


def _beside(header: Path, name: str) -> Path:
    return header.parent / os.fsdecode(name.encode("latin-1"))


def write(
    path: Path, header: Callable[[str, int], list[str]], parts: Iterable[Array], encoding: str
) -> None:
    """Write a header and its pixels, which go into a file of their own if the name says so.

    `header` makes the lines from that file's name, or "", and from the data's length. They must be
    as long for any length.
    """
    data = formats.data_file(path, encoding)
    name = os.fsencode(data.name).decode("latin-1") if data else ""

    def text(length: int) -> bytes:
        return "".join(f"{line}\n" for line in header(name, length)).encode("latin-1")

    with path.open("wb") as stream:
        if data:
            with data.open("wb") as detached:
                length = write_pixels(detached, parts, encoding)
        else:
            stream.write(text(0))
            length = write_pixels(stream, parts, encoding)
            stream.seek(0)
        stream.write(text(length))
