"""Know a series' results by the images that they refer to, which outlasts a change to its files."""

from collections.abc import Iterable
from pathlib import Path

from pydicom import Dataset

from fdsc.io.dicom.attributes import SIGNATURE, load, text
from fdsc.io.errors import reading


def derived_from(sources: Iterable[Path], results: Iterable[Path]) -> set[Path]:
    """Return those `results` whose series fdsc derived from any of the images in `sources`."""
    images = {_image(header, text(header, "SOPInstanceUID")) for header in map(_header, sources)}
    series: dict[Path, str] = {}
    derived = set()
    for file in results:
        header = _header(file)
        if text(header.file_meta, "ImplementationVersionName") == SIGNATURE:
            series[file] = text(header, "SeriesInstanceUID")
            reference = (header.get("SourceImageSequence") or [Dataset()])[0]
            instance = text(reference, "ReferencedSOPInstanceUID")
            if instance and _image(header, instance) in images:
                derived.add(series[file])
    return {file for file in series if series[file] in derived}


def _header(file: Path) -> Dataset:
    with reading(file, "DICOM file"):
        return load(file)


def _image(header: Dataset, instance: str) -> tuple[str, ...]:
    # Some anonymisers give every patient the same instance UIDs.
    return instance, text(header, "StudyInstanceUID"), text(header, "PatientID")
