"""MetaImage: ``key = value`` lines, which are read as ITK reads them and written back."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fdsc.io import formats, text_header
from fdsc.io.channels import VECTORS
from fdsc.io.errors import FileError, NotAScanError
from fdsc.io.geometry import Axes, millimetres
from fdsc.io.marks import Derivation, Mark
from fdsc.io.plane import Array
from fdsc.io.scan import Scan
from fdsc.io.storage import Storage
from fdsc.io.text_header import BLANKS, MARK_KEY
from fdsc.io.volume import Volume, exported_shape

_TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_LARGEST = 1e30  # of a number, so that products stay finite
_DATA_FILE = "ElementDataFile"
# Synonyms, of which the first that a header has counts.
_BYTE_ORDER = ("BinaryDataByteOrderMSB", "ElementByteOrderMSB")
_SPACING = ("ElementSpacing", "ElementSize")
_ORIGIN = ("Origin", "Offset", "Position")
_DIRECTIONS = ("TransformMatrix", "Rotation", "Orientation")
_STALE = (_DATA_FILE, "HeaderSize", "CompressedDataSize", "ElementMin", "ElementMax")


class Fields:
    """A header's fields, up to the one that ends it."""

    def __init__(self, path: Path, lines: Iterator[str]) -> None:
        self._path = path
        self.values: dict[str, str] = {}
        for line in lines:
            key, *value = (part.strip(BLANKS) for part in re.split("[=:]", line, maxsplit=1))
            if key and value:
                self.values[key] = value[0]
            if _DATA_FILE in self.values:
                return
        raise FileError(path, f"its header is truncated: it has no {_DATA_FILE}")

    def text(self, *keys: str) -> str:
        """Return the first of some synonyms that has a value, or ""."""
        return next(filter(None, map(self.values.get, keys)), "")

    def flag(self, *keys: str, default: bool = False) -> bool:
        """Return a truth value, of which only the first letter counts."""
        text = self.text(*keys)
        return text[0] in "Tt1" if text else default

    def numbers(self, *keys: str, count: int = 1) -> list[float]:
        """Return the `count` numbers that a field starts with; none if it is absent."""
        words = self.text(*keys).split()[:count]
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            numbers = []
        if words and (len(numbers) < count or not all(abs(n) < _LARGEST for n in numbers)):
            key, wanted = next(filter(self.text, keys)), f"{count} number{'s' * (count > 1)}"
            raise FileError(self._path, f"its {key} is not {wanted}: {self.text(key)[:80]!r}")
        return numbers

    def integers(self, key: str, count: int = 1, default: int | None = None) -> list[int]:
        """Return whole numbers. A field without a `default` must be there."""
        numbers = self.numbers(key, count=count)
        if not numbers and default is not None:
            return [default]
        if not numbers or not all(number.is_integer() for number in numbers):
            raise FileError(self._path, f"its header gives no whole numbers for {key}")
        return [int(number) for number in numbers]


class MetaImageFile(Volume):
    """A volume whose header is written back, less what described the source's bytes."""

    format = formats.METAIMAGE.name

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            lines = text_header.header_lines(path, stream)
            fields = Fields(path, lines)
            if (kind := fields.text("ObjectType")) not in ("Image", ""):
                raise NotAScanError(path, f"holds a MetaIO object of type {kind[:80]!r}")
            (dimensions,) = fields.integers("NDims")
            if not 2 <= dimensions <= 4:
                raise FileError(path, "its header is not that of a 2-D, 3-D or 4-D image")
            if fields.integers("ElementNumberOfChannels", default=1) != [1]:
                raise NotAScanError(path, VECTORS)
            shape = fields.integers("DimSize", dimensions)[::-1]
            super().__init__(path, shape, _axes(fields, dimensions))
            if (name := fields.text(_DATA_FILE)).upper() == "LOCAL":
                files, start = [path], stream.tell()
            else:
                files, start = text_header.data_files(path, name, lines, shape), 0
        dtype = _dtype(path, fields)
        encoding = "zlib" if fields.flag("CompressedData") else "raw"
        encoding = encoding if fields.flag("BinaryData", default=True) else "text"
        (skip,) = fields.integers("HeaderSize", default=0)
        starts = [skip if skip > 0 else start] * len(files)
        if skip == -1 and encoding == "raw":
            starts = self.starts_from_end(dtype, files, start)
        self.locate(dtype, Storage(files, starts, encoding))
        self.slope = sum(fields.numbers("ElementToIntensityFunctionSlope")) or 1.0
        self.intercept = sum(fields.numbers("ElementToIntensityFunctionOffset"))
        self.mark = Mark.parse(fields.text(MARK_KEY))
        self._kept = {key: value for key, value in fields.values.items() if key not in _STALE}

    def save(self, path: Path, stored: Iterable[Array], derivation: Derivation) -> None:
        mark = self.mark_for(derivation)
        _write(path, self._kept, mark, self.stored_parts(stored), self.encoding)


open_file = MetaImageFile


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the pixels and geometry of a scan in another format."""
    grid, shape = scan.volume_grid(), exported_shape(scan)
    count, steps = len(shape), np.eye(4)
    steps[:3, :3] = grid.steps
    sizes = np.linalg.norm(steps, axis=0)
    numbers: dict[str, Any] = {"NDims": [count], "DimSize": shape[::-1]}
    if grid.directions is not None:
        numbers[_DIRECTIONS[0]] = (steps / sizes).T[:count, :count].ravel().tolist()
    if grid.origin is not None:
        numbers["Offset"] = [*grid.origin.tolist(), 0][:count]
    if grid.spacing:
        numbers[_SPACING[0]] = sizes[:count].tolist()
    fields = {
        "ObjectType": "Image",
        **{key: " ".join(map(str, values)) for key, values in numbers.items()},
        "DistanceUnits": "mm" if grid.spacing and grid.has_unit else "?",
        "BinaryData": "True",
        _BYTE_ORDER[0]: str(dtype.str[0] == ">"),
        "ElementType": next(name for name, code in _TYPES.items() if code == dtype.str[1:]),
    }
    _write(path, fields, mark, stored, "raw")


def _dtype(path: Path, fields: Fields) -> np.dtype[Any]:
    name = fields.text("ElementType").removesuffix("_ARRAY")
    if name not in _TYPES:
        raise FileError(path, f"its ElementType {name[:80]!r} is not a type of numbers")
    return np.dtype(_TYPES[name]).newbyteorder(">" if fields.flag(*_BYTE_ORDER) else "<")


def _axes(fields: Fields, count: int) -> Axes | None:
    sizes, origin = fields.numbers(*_SPACING, count=count), fields.numbers(*_ORIGIN, count=count)
    rows = fields.numbers(*_DIRECTIONS, count=count * count)
    if not (sizes or origin or rows):
        return None
    directions = np.reshape(rows, (count, count)).T if rows else np.eye(count)
    unit = fields.text("DistanceUnits") or "mm"  # as ITK takes it
    axes = Axes(
        (directions * (sizes or 1))[:3, :3], True, np.array(origin[:3]), has_sizes=bool(sizes)
    )
    return axes.in_unit(millimetres(unit.strip("?")))


def _write(
    path: Path, fields: dict[str, str], mark: Mark, parts: Iterable[Array], encoding: str
) -> None:
    def header(data_file: str, length: int) -> list[str]:
        size = {"CompressedDataSize": f"{length:020}"} if encoding == "zlib" else {}
        whole = fields | size | {MARK_KEY: str(mark), _DATA_FILE: data_file or "LOCAL"}
        # ITK would take the line after an empty value for that value.
        return [f"{key} = {value}" for key, value in whole.items() if value]

    text_header.write(path, header, parts, encoding)
