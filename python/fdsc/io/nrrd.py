"""NRRD. pynrrd parses the fields that place the pixels; the header's lines are written back."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from fdsc.io import formats, text_header
from fdsc.io.channels import VECTORS
from fdsc.io.errors import FileError, NotAScanError
from fdsc.io.geometry import RAS, Axes, millimetres
from fdsc.io.marks import Derivation, Mark
from fdsc.io.plane import Array
from fdsc.io.scan import LABEL_MAP, Scan
from fdsc.io.storage import EXPANSION, Storage
from fdsc.io.text_header import BLANKS, MARK_KEY
from fdsc.io.volume import Volume, exported_shape

Header = dict[str, Any]

_MAGIC = "NRRD0005"
_FIELD = re.compile(r"([a-zA-Z ]+):(?!=)(.*)", re.DOTALL)  # as against a comment or a key:=value
_PER_AXIS = ("sizes", "kinds", "spacings", "units", "space directions")
_USED = (*_PER_AXIS, "dimension", "type", "encoding", "endian", "line skip", "byte skip")
_USED_OF_SPACE = ("space", "space origin", "space units")
_SPELLINGS = {name.replace(" ", ""): name for name in (*_USED, *_USED_OF_SPACE, "data file")}
_STALE = ("data file", "line skip", "byte skip", "min", "max")
_ENCODINGS = {"gz": "gzip", "bz2": "bzip2", "ascii": "text", "txt": "text"}
_C_TYPES = {"char": 8, "short": 16, "int": 32, "longlong": 64}
_SEGMENTS = re.compile(r"Segment(\d+|ation)_\w+:=")  # 3D Slicer's
# The signs that lead from each anatomical space to DICOM's.
_SPACES = {
    **dict.fromkeys(("lps", "left-posterior-superior"), np.ones(3)),
    **dict.fromkeys(("las", "left-anterior-superior"), np.array([1.0, -1.0, 1.0])),
    **dict.fromkeys(("ras", "right-anterior-superior"), RAS),
}


class NrrdFile(Volume):
    """A volume whose header is written back, less what described the source's bytes."""

    format = formats.NRRD.name

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            lines = text_header.header_lines(path, stream)
            self._kept, header = _read_header(path, lines)
            shape = [int(size) for size in header["sizes"][::-1]]
            spatial, order = _order(path, header)
            super().__init__(path, shape, _axes(header, spatial), order)
            if "data file" in header:
                files, start = text_header.data_files(path, header["data file"], lines, shape), 0
            else:
                files, start = [path], stream.tell()
        encoding = _ENCODINGS.get(name := header["encoding"].lower(), name)
        if encoding not in EXPANSION:
            raise FileError(path, f"its encoding, {name[:80]!r}, is not one that fdsc reads")
        dtype, skip = _dtype(path, header, encoding), header.get("byte skip", 0)
        starts = [_after_lines(file, start, header.get("line skip", 0)) for file in files]
        if skip == -1 and encoding == "raw":
            starts, skip = self.starts_from_end(dtype, files, start), 0
        elif skip < 0:
            raise FileError(path, f"a byte skip of {skip} does not go with the encoding {name}")
        elif encoding in ("text", "hex"):  # only compressed data are skipped after decoding
            starts, skip = [at + skip for at in starts], 0
        self.locate(dtype, Storage(files, starts, encoding, skip))
        marks = [line for line in self._kept if line.startswith(f"{MARK_KEY}:=")]
        self.mark = Mark.parse(marks[-1].partition(":=")[2]) if marks else None
        self._kept = [line for line in self._kept if line not in marks]
        self.not_ct = LABEL_MAP if any(map(_SEGMENTS.match, self._kept)) else ""

    def save(self, path: Path, stored: Iterable[Array], derivation: Derivation) -> None:
        mark = self.mark_for(derivation)
        _write(path, self._kept, mark, self.stored_parts(stored), self.encoding)


open_file = NrrdFile


def export(
    path: Path, stored: Iterable[Array], dtype: np.dtype[Any], scan: Scan, mark: Mark
) -> None:
    """Write the pixels and geometry of a scan in another format."""
    grid, shape = scan.volume_grid(), exported_shape(scan)
    spatial, listed = min(len(shape), 3), len(shape) == 4
    in_mm = grid.spacing and grid.has_unit
    fields: dict[str, Sequence[object]] = {
        "type": [{"float32": "float", "float64": "double"}.get(dtype.name, dtype.name)],
        "dimension": [len(shape)],
        "sizes": shape[::-1],
        "kinds": ["domain"] * spatial + ["list"] * listed,
        "endian": ["big" if dtype.str[0] == ">" else "little"],
        "encoding": ["raw"],
    }
    if grid.directions is not None:
        space = {2: {"space dimension": ["2"]}, 3: {"space": ["left-posterior-superior"]}}
        steps = map(nrrd.format_vector, grid.steps.T[:spatial, :spatial])
        fields |= space[spatial] | {"space directions": [*steps, *["none"] * listed]}
        fields["space units"] = ['"mm"'] * spatial if in_mm else []
        if grid.origin is not None:
            fields["space origin"] = [nrrd.format_vector(grid.origin[:spatial])]
    elif grid.spacing:
        fields["spacings"] = [*grid.sizes[::-1][:spatial], *["nan"] * listed]
        fields["units"] = ['"mm"'] * spatial + ['""'] * listed if in_mm else []
    lines = [f"{key}: {' '.join(map(str, values))}" for key, values in fields.items() if values]
    _write(path, lines, mark, stored, "raw")


def _read_header(path: Path, lines: Iterator[str]) -> tuple[list[str], Header]:
    """Return the lines that stay true of a result, and the fields that place the pixels."""
    if not next(lines, "").startswith("NRRD"):
        raise FileError(path, "damaged or truncated NRRD file: it does not start with NRRD")
    kept, header = [], {}
    for line in itertools.takewhile(lambda line: line.strip(BLANKS), lines):
        field = _FIELD.fullmatch(line.strip(BLANKS))
        if not field:
            kept.append(line)
            continue
        name, value = field[1].replace(" ", "").lower(), field[2].strip(BLANKS)
        name = _SPELLINGS.get(name, name)
        if name not in _STALE:
            kept.append(f"{field[1].strip()}: {value}")  # ITK takes no stray blanks
        if name == "data file":
            header[name] = value
            if re.match(r"LIST( |$)", value):
                break
        elif name in _USED or name in _USED_OF_SPACE:
            header[name] = _parse(path, name, value)
    for name in ("type", "dimension", "sizes", "encoding"):
        if name not in header:
            raise FileError(path, f"its header is truncated: it has no {name}")
    for name in header.keys() & _PER_AXIS:
        if len(header[name]) != header["dimension"]:
            raise FileError(path, f"its {name} are not {header['dimension']}, as its axes are")
    return kept, header


def _parse(path: Path, name: str, value: str) -> Any:
    text = value.encode("latin-1").decode(errors="replace").replace("\ufffdm", "µm")
    text = re.sub(r"(?<=[(,]) | (?=[),])", "", " ".join(text.split()))  # pynrrd parts vectors there
    try:
        with np.errstate(invalid="raise"):
            return nrrd.read_header([_MAGIC, f"{name}: {text}"])[name]
    except nrrd.errors.NRRDError, ValueError, IndexError, ArithmeticError:
        raise FileError(path, f"its {name} cannot be read: {value[:80]!r}") from None


def _order(path: Path, header: Header) -> tuple[list[int], list[int]]:
    """Return the header's axes that lie in space, and the `order` of a `Volume`."""
    sizes = header["sizes"]
    if not 2 <= len(sizes) <= 4:
        raise FileError(path, "its header is not that of a 2-D, 3-D or 4-D image")
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(sizes))]
    steps = header.get("space directions", np.zeros((len(sizes), 1)))
    spatial: list[int] = []
    others: list[int] = []
    for axis, kind in enumerate(kinds):
        in_space = kind in ("domain", "space", "none", "???")
        if in_space and len(spatial) < 3 and not np.isnan(steps[axis]).all():
            spatial.append(axis)
        elif sizes[axis] > 1:
            if others or not (in_space or kind in ("list", "time")):
                raise NotAScanError(path, VECTORS)
            others.append(axis)
    if len(spatial) < 2:
        raise NotAScanError(path, "has fewer than two axes in space")
    spare = [axis for axis in range(4) if axis not in spatial + others]  # all of length 1
    fastest_first = [*spatial, *spare[: 3 - len(spatial)], *(others or spare[-1:])]
    return spatial, [3 - axis for axis in reversed(fastest_first)]


def _axes(header: Header, spatial: Sequence[int]) -> Axes | None:
    if "space directions" in header:
        signs = _SPACES.get(re.sub("(-time|(?<=s)t)$", "", header.get("space", "").lower()))
        steps, origin = header["space directions"][spatial].T[:3], header.get("space origin")
        # Unnamed axes along the array's own say nothing of direction, unless they have a place.
        aligned = np.array_equal(np.sign(steps), np.eye(*steps.shape))
        oriented = signs is not None or origin is not None or not aligned
        axes = Axes(steps, oriented, None if origin is None else origin[:3])
        unit = "" if signs is None else "mm"  # as in DICOM, whose spaces these are
        units = [*header.get("space units", []), unit, unit, unit][: len(steps)]
        return axes.in_unit(*map(millimetres, units), signs=signs)
    if "spacings" in header:
        units = [header.get("units", [""] * 4)[axis] for axis in spatial]
        return Axes(np.diag(header["spacings"][spatial])).in_unit(*map(millimetres, units))
    return None


def _dtype(path: Path, header: Header, encoding: str) -> np.dtype[Any]:
    name = header["type"].lower().replace(" ", "").removesuffix("_t")
    integer = re.fullmatch(
        r"(?:(u|unsigned)|signed)?(?:int(8|16|32|64)|(char|short|int|longlong)(?:int)?)", name
    )
    if integer:
        dtype = np.dtype(f"{'u' * bool(integer[1])}int{integer[2] or _C_TYPES[integer[3]]}")
    elif name in ("float", "double"):
        dtype = np.dtype(name[0])
    else:
        raise FileError(path, f"its type {header['type'][:80]!r} is not a type of numbers")
    if dtype.itemsize == 1 or encoding == "text":
        return dtype
    if (endian := header.get("endian", "").lower()) not in ("little", "big"):
        raise FileError(path, "its header is truncated, or its endian is neither little nor big")
    return dtype.newbyteorder(">" if endian == "big" else "<")


def _after_lines(file: Path, start: int, count: int) -> int:
    with file.open("rb") as stream:
        stream.seek(start)
        for _ in range(count):
            if not stream.readline(text_header.MAX_HEADER):
                break
        return stream.tell()


def _write(path: Path, lines: list[str], mark: Mark, parts: Iterable[Array], encoding: str) -> None:
    def header(data_file: str, _: int) -> list[str]:
        return [_MAGIC, *lines, f"{MARK_KEY}:={mark}", data_file and f"data file: {data_file}"]

    text_header.write(path, header, parts, encoding)
