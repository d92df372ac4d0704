"""The formats, and how a file is recognised. A format's library is imported when it is met."""

import importlib
import re
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from fdsc.io.errors import FileError, NotAScanError


@dataclass(frozen=True)
class Format:
    """A format, whose module has ``open_file(path)`` and, if others convert to it, ``export``."""

    name: str
    module: str
    suffixes: tuple[str, ...]
    magic: bytes = b""  # a regular expression for its first bytes

    def load(self) -> ModuleType:
        return importlib.import_module(f"fdsc.io.{self.module}")


DICOM = Format("DICOM", "dicom.header", (".dcm", ".ima", ".dicom"))
NIFTI = Format("NIfTI", "nifti", (".nii.gz", ".nii", ".hdr"))
METAIMAGE = Format("MetaImage", "metaimage", (".mha", ".mhd"))
NRRD = Format("NRRD", "nrrd", (".nrrd", ".nhdr"))
NUMPY = Format("NumPy", "npy", (".npy",), b"\x93NUMPY")
TIFF = Format("TIFF", "tiff.file", (".tif", ".tiff"), b"II[*+]\0|MM\0[*+]")
PNG = Format("PNG", "picture", (".png",), b"\x89PNG")
JPEG = Format("JPEG", "picture", (".jpg", ".jpeg"), b"\xff\xd8\xff")
BMP = Format("BMP", "picture", (".bmp",), b"(?s)BM.{13}\0\0\0")

WRITABLE = (NIFTI, METAIMAGE, NRRD, NUMPY, TIFF, PNG)
PICTURES = (TIFF, PNG, JPEG, BMP)
_ALL = (DICOM, *WRITABLE, JPEG, BMP)
HEADER_SUFFIXES = (".hdr", ".mhd", ".nhdr")  # of the files that hold no pixels themselves
DATA_SUFFIXES = {
    "raw": ".raw",
    "zlib": ".zraw",
    "gzip": ".raw.gz",
    "bzip2": ".raw.bz2",
    "text": ".ascii",
    "hex": ".hex",
}
# What readers of a header take for a pattern, a list of files, a separator or the line's end.
_NOT_IN_DATA_NAMES = re.compile(r"[%\r\n]|^[\s=:]|^(?=LIST)")
# Without a preamble, DICOM opens with one of the first elements of group 2 or 8.
_BARE_DICOM = re.compile(
    rb"(\x02\0|\x08\0|\0\x08)..(UL|OB|CS|UI|DA)"  # explicit VR
    rb"|[\x02\x08]\0(\0\0\x04|[\x05\x08\x12\x16\x18\x20]\0.)\0\0\0",  # implicit
    re.DOTALL,
)


def by_name(path: Path) -> Format | None:
    """Return the format that the extension of `path` stands for."""
    name = path.name.lower()
    return next((format for format in _ALL if name.endswith(format.suffixes)), None)


def data_file(header: Path, encoding: str = "raw") -> Path | None:
    """Return where the pixels go if `header` is the name of a header without them."""
    if header.suffix.lower() == ".hdr":
        return header.with_suffix(".IMG" if header.suffix.isupper() else ".img")
    if header.suffix.lower() in HEADER_SUFFIXES:
        return header.with_name(_NOT_IN_DATA_NAMES.sub("_", header.stem) + DATA_SUFFIXES[encoding])
    return None


def identify(path: Path) -> Format:
    """Return the format of a file: by its content where that tells, else by its name."""
    if path.name.startswith("._"):
        raise NotAScanError(path, "macOS metadata")
    if path.exists() and not path.is_file():
        raise NotAScanError(path, "not a regular file")
    with path.open("rb") as stream:
        head = stream.read(132)
    if head[128:] == b"DICM" or head.startswith(b"DICM\2\0"):
        return DICOM
    named = by_name(path)
    if named in (NIFTI, METAIMAGE, NRRD):
        return named
    if found := next((f for f in _ALL if f.magic and re.match(f.magic, head)), None):
        return found
    if _BARE_DICOM.match(head):
        return DICOM
    if named:
        raise FileError(path, f"damaged or truncated {named.name} file" if head else "empty file")
    for header in map(path.with_suffix, HEADER_SUFFIXES):
        if path.suffix.lower() in (".img", ".raw", ".zraw") and header.exists():
            raise NotAScanError(path, f"pixels without a header; use {header.name}")
    raise NotAScanError(path, "not in an image format that fdsc reads")
