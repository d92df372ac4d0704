"""The mark by which a result says what it is, and what it was made from."""

import base64
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from isal import isal_zlib

DIGEST_LENGTH = 10  # base-32 characters; with the rest of a short mark, all that NIfTI-2 spares
_PIECE = 2**18  # bytes


class Kind(StrEnum):
    """What was done to the source."""

    DENOISED = "denoised"
    SIMULATED = "simulated"
    UNCHANGED = "unchanged"
    PROCESSED = "processed"  # anything else that a program wrote with `fdsc.io.write`


_SPELLINGS = {spelling: kind for kind in Kind for spelling in (f" {kind} ", kind[0].upper())}
_MARK = re.compile(f"fdsc({'|'.join(_SPELLINGS)})([a-z2-7]{{{DIGEST_LENGTH}}})")
_RECIPE = re.compile(r"Denoised by fdsc [0-9.]+: method (?:[a-z0-9 .,+-]|True|False)+ [0-9a-f]+$")


@dataclass(frozen=True)
class Mark:
    """A note in a result's header that says what fdsc did, and to which scan.

    By its mark, fdsc tells a result that it may replace from an original that it may not. Get it
    from `Scan.mark`. ``str(mark)`` is the text that stands in the header.

    Attributes
    ----------
    kind : str
        This is "denoised", "simulated", "unchanged" or "processed".
    source : str
        This is the `Scan.digest` of the source. It is empty if another program has saved the file
        since, or if fdsc 0.1 wrote it.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc.io
    >>> np.save("source.npy", np.zeros((8, 8), np.int16))
    >>> scan = fdsc.io.read("source.npy")
    >>> fdsc.io.write("result.mha", scan.values, like=scan)
    >>> mark = fdsc.io.read("result.mha").mark
    >>> mark.kind == "denoised" and mark.source == scan.digest
    True
    """

    kind: Kind
    source: str = ""

    def __str__(self) -> str:
        return f"fdsc {self.kind} {self.source}"

    @property
    def short(self) -> str:
        """This is the mark in 15 characters, for formats that have little room."""
        return f"fdsc{self.kind[0].upper()}{self.source}"

    @classmethod
    def parse(cls, text: str | bytes) -> Mark | None:
        """Return the mark that `text` starts with, in either length."""
        found = _MARK.match(text if isinstance(text, str) else text.decode("latin-1"))
        return cls(_SPELLINGS[found[1]], found[2]) if found else None


@dataclass(frozen=True)
class Derivation:
    """How a result was made, for the formats that record it."""

    description: str  # DICOM's DerivationDescription
    label: str = Kind.DENOISED.value  # added to DICOM's SeriesDescription
    source: str = ""  # the digest to mark, if it is not that of the scan that is being saved

    @property
    def kind(self) -> Kind:
        """The kind that the label starts with, as in "simulated low dose"."""
        return next((kind for kind in Kind if self.label.startswith(kind)), Kind.PROCESSED)


def recipe_in(description: str) -> str:
    """Return the command's own words at the end of a description, and none of another's."""
    found = _RECIPE.search(description.strip())
    return found[0] if found else ""


def shared_mark(marks: Iterable[Mark | None]) -> Mark | None:
    """Return the mark of a scan in several files, which only counts if each file bears it."""
    distinct = set(marks)
    return distinct.pop() if len(distinct) == 1 else None


def digest_of(files: Iterable[Path]) -> str:
    """Return a digest of all the bytes in `files`, whatever their names, times and order."""
    sums = b"".join(sorted(map(_checksums, files)))
    return base64.b32encode(hashlib.sha256(sums).digest())[:DIGEST_LENGTH].decode().lower()


def _checksums(file: Path) -> bytes:
    # It guards against slips, not forgery, and a CRC runs as fast as memory is read.
    sums, piece = hashlib.sha256(), memoryview(bytearray(_PIECE))
    with file.open("rb") as stream:
        while length := stream.readinto(piece):
            sums.update(isal_zlib.crc32(piece[:length]).to_bytes(4))
    return sums.digest()
