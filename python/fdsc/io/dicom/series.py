"""A DICOM series as a scan."""

import filecmp
import hashlib
import itertools
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pydicom import FileDataset

from fdsc.io import formats
from fdsc.io.cache import Cache, between_read_and_write
from fdsc.io.dicom.attributes import functional_group, load, text
from fdsc.io.dicom.derived import DerivedSeries
from fdsc.io.dicom.encoding import UNDEFINED_LENGTH
from fdsc.io.dicom.header import Header
from fdsc.io.dicom.pixels import DicomFile
from fdsc.io.dicom.stacks import find_gap, sort_into_stacks
from fdsc.io.dicom.texts import decoded
from fdsc.io.errors import FileError, NotAScanError, reading
from fdsc.io.marks import Derivation, recipe_in, shared_mark
from fdsc.io.plane import Array, Plane
from fdsc.io.scan import Reconstruction, Scan
from fdsc.io.storage import write_pixels


class DicomSeries(Scan):
    """The files of one series, or a single file."""

    format = formats.DICOM.name

    def __init__(self, path: Path, headers: list[Header]) -> None:
        stacks = list(sort_into_stacks(headers))
        super().__init__(path, [header.path for header in headers], [grid for _, grid in stacks])
        self.error = next((header.error for header in headers if header.error), None)
        self.mark = shared_mark(header.mark for header in headers)
        self.not_ct = headers[0].projection if all(h.projection for h in headers) else ""
        self.gap = next(filter(None, (find_gap(*stack) for stack in stacks)), "")
        self._headers = [replace(header, dataset=None) for header in headers]
        self._searched: Cache[FileDataset] = Cache(len(headers))
        for header in headers:
            if header.dataset is not None:
                self._searched.put(header.path, header.dataset)
        self._frames = [frame for frames, _ in stacks for frame in frames]
        pixels = max(1, *(math.prod(header.size) * len(header.frames) for header in headers))
        self._parsed: Cache[DicomFile] = Cache(1 + between_read_and_write(pixels))
        self._series = headers[0].series
        digest = hashlib.sha256(repr(self._series).encode()).hexdigest()[:8]
        self.name = f"series-{''.join(filter(str.isdecimal, self._series[1]))[:12] or 0}-{digest}"

    def title(self) -> str:
        description = self.reconstruction().description
        return f"series {self._series[1] or 'without a number'} {description}".strip()

    def reconstruction(self) -> Reconstruction:
        with reading(self.files[0], "DICOM file"):
            dataset = load(self.files[0])
            group = functional_group(dataset, 0, "CTReconstructionSequence")
            thickness = sum(sum(frame.thickness) for frame in self._frames[:1])
            return Reconstruction(
                decoded(dataset, "SeriesDescription").strip(),
                text(group, "ConvolutionKernel"),
                thickness if thickness > 0 else None,
                recipe_in(text(dataset, "DerivationDescription")) if self.mark else "",
            )

    def is_continued_by(self, other: DicomSeries) -> bool:
        """Tell whether another folder holds more of this series, rather than a version of it."""
        same = self._series == other._series and bool(self._series[0])
        return same and self._places().isdisjoint(other._places())

    def joined(self, other: DicomSeries) -> DicomSeries:
        """Return both parts as one series."""
        folder = Path(os.path.commonpath([self.path, other.path]))
        whole = DicomSeries(folder, self._headers + other._headers)
        whole.error = self.error or other.error
        return whole

    def _places(self) -> set[object]:
        return {frame.position or frame.number for frame in self._frames}

    def read_plane(self, index: int) -> Plane:
        frame = self._frames[index]
        return self._file(self.reach(frame.path)).plane(frame.index)

    def _file(self, path: Path) -> DicomFile:
        return self._parsed.get(path, lambda: DicomFile(path, self._searched.pop(path)))

    def close(self) -> None:
        super().close()
        self._searched.clear()
        self._parsed.clear()

    def result_name(self, file: Path) -> str:
        return "_".join(file.parts[len(self.path.parts) :]) or file.name

    def saves_as(self, path: Path) -> bool:
        return formats.by_name(path) in (None, formats.DICOM)

    def save(self, path: Path, stored: Iterable[Array], derivation: Derivation) -> None:
        series = DerivedSeries(derivation, self.mark_for(derivation))
        if self.is_folder:
            path.mkdir()
        results = zip(self._frames, stored, strict=True)
        # The frames of a file follow one another, though not in the order in which it holds them.
        for name, frames in itertools.groupby(results, lambda result: result[0].path):
            file = self._file(source := self.reach(name))
            if file.nbytes >= UNDEFINED_LENGTH:
                raise FileError(source, "its pixels exceed the 4 GB that uncompressed DICOM holds")
            before, after = series.around_pixels(file)
            with (path / self.result_name(source) if self.is_folder else path).open("xb") as stream:
                stream.write(before)
                for frame, pixels in frames:
                    stream.seek(len(before) + frame.index * pixels.nbytes)
                    write_pixels(stream, [pixels])
                stream.seek(len(before) + file.nbytes)
                stream.write(after)
            self._parsed.pop(source)


def gather_series(folder: Path, headers: list[Header]) -> Iterator[Scan | FileError]:
    """Group one folder's files by series, leaving out exact copies."""
    series = defaultdict(list)
    first_with_uid: dict[str, Path] = {}
    for header in headers:
        first = first_with_uid.setdefault(header.instance, header.path)
        if header.instance and first != header.path and filecmp.cmp(first, header.path, False):
            yield NotAScanError(header.path, f"a copy of {first.name}")
        else:
            series[header.series].append(header)
    yield from (DicomSeries(folder, members) for members in series.values())
