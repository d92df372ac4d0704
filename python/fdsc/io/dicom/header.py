"""What a search needs from a DICOM file: whether it is CT, its series, and where its frames lie."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, config, uid

from fdsc.io.dicom.attributes import (
    ENHANCED,
    PER_FRAME,
    SHORT_VALUE,
    SIGNATURE,
    SMOOTHING,
    Numbers,
    frame_count,
    functional_group,
    integer,
    load,
    numbers,
    sop_class,
    text,
)
from fdsc.io.dicom.encoding import PIXEL_DATA
from fdsc.io.dicom.pixels import check_pixels
from fdsc.io.errors import FileError, NotAScanError, check_size
from fdsc.io.geometry import unit_normal
from fdsc.io.marks import Kind, Mark
from fdsc.io.plane import Array

_CAPTURES = (
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
)
_ACQUISITION = ("AcquisitionNumber", "TemporalPositionIdentifier", "ConvolutionKernel", "ImageType")
_FRAME_ACQUISITION = ("StackID", "TemporalPositionIndex", "FrameAcquisitionNumber")
_OFFSET_VECTORS = ("GridFrameOffsetVector", "SliceLocationVector")
_NOT_SLICES = {
    "LOCALIZER": "a localizer",
    "SCREEN SAVE": "a screen capture",
    "DOSE_INFO": "a dose report",
    "CT_SOM5 PROT": "a protocol page",
}
# Makers spell these in many ways: "MIP", "CT_SOM5 MIP", "MIN IP", "MAX_IP", "MIP_THIN".
_PROJECTION = re.compile(
    r"(?<![A-Z])(MIP|M(AX|IN)[ _]?IP|MAXIMUM|MINIMUM|VRT?|SSD|RAYSUM|RENDER|PROJECTION IMAGE)"
    r"(?![A-Z])"
)


@dataclass(frozen=True, slots=True)
class Frame:
    """One slice of a file. What the header leaves out is an empty tuple."""

    path: Path
    index: int
    position: Numbers
    orientation: Numbers
    pixel_spacing: Numbers
    thickness: Numbers
    distance: Numbers  # to the next slice, as declared
    acquisition: tuple[str, ...]  # what tells phases at the same positions apart
    number: Numbers

    @property
    def normal(self) -> Array | None:
        """The direction across its plane, if it has one."""
        return unit_normal(self.orientation[:3], self.orientation[3:]) if self.orientation else None


@dataclass(frozen=True, slots=True)
class Header:
    """One CT file. Apart from `dataset`, it holds nothing about the patient."""

    path: Path
    series: tuple[str, ...]  # its UID, its number and its study's UID
    instance: str
    size: tuple[int, int]
    frames: list[Frame]
    mark: Mark | None
    projection: str
    error: FileError | None = None  # fails the whole series, so that none is written with a hole
    dataset: pydicom.FileDataset | None = None  # if it is small, and can spare parsing it again


def open_file(path: Path) -> Header:
    """Read the header of a CT image, or say why the file is not one."""
    dataset = load(path)
    if not len(dataset):  # pydicom drops everything when compressed pixels end early
        dataset = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if reason := _why_not_ct(dataset):
        raise NotAScanError(path, reason)
    series = tuple(
        text(dataset, k) for k in ("SeriesInstanceUID", "SeriesNumber", "StudyInstanceUID")
    )
    size = integer(dataset, "Rows") or 0, integer(dataset, "Columns") or 0
    instance, count = text(dataset, "SOPInstanceUID"), frame_count(dataset)
    facts = _mark(dataset), _projection(dataset)
    try:
        if "PixelData" not in dataset:
            raise FileError(path, "truncated: its pixel data is missing or incomplete")
        check_size(path, (count, *size))
        check_pixels(path, dataset)
    except FileError as error:
        if not series[0]:
            raise
        return Header(path, series, instance, size, [], *facts, error.with_traceback(None))
    reusable = dataset if count == 1 and _is_whole_but_for_pixels(dataset) else None
    frames = _frames(path, dataset, count)
    return Header(path, series, instance, size, frames, *facts, dataset=reusable)


def _is_whole_but_for_pixels(dataset: Dataset) -> bool:
    last: Any = next(reversed(dataset.values()))  # type: ignore[call-overload]
    if last.tag != PIXEL_DATA or dataset.file_meta.TransferSyntaxUID.is_deflated:
        return False
    return last.value is None and last.value_tell < SHORT_VALUE


def _mark(dataset: Dataset) -> Mark | None:
    equipment = dataset.get("ContributingEquipmentSequence") or []
    ours = [item for item in equipment if text(item, "Manufacturer") == "fdsc"]
    if not ours:
        return None
    if mark := Mark.parse(text(ours[-1], "ContributionDescription")):
        # Another program may copy the mark into its own work, which is not ours to replace.
        signed = text(dataset.file_meta, "ImplementationVersionName") == SIGNATURE
        return mark if signed else Mark(mark.kind)
    # Version 0.1 wrote no mark, but recorded what it did.
    codes = dataset.get("DerivationCodeSequence") or [Dataset()]
    if text(codes[-1], "CodeValue") == SMOOTHING[0]:
        return Mark(Kind.DENOISED)
    simulated = Kind.SIMULATED in text(dataset, "DerivationDescription")
    return Mark(Kind.SIMULATED if simulated else Kind.PROCESSED)


def _projection(dataset: Dataset) -> str:
    technique = text(dataset, "VolumeBasedCalculationTechnique")
    found = _PROJECTION.search(f"{text(dataset, 'ImageType').upper()} {technique}")
    return f"a projection ({found[0]})" if found else ""


def _why_not_ct(dataset: Dataset) -> str:
    kind, modality = sop_class(dataset), text(dataset, "Modality")
    if kind == uid.MediaStorageDirectoryStorage or "DirectoryRecordSequence" in dataset:
        return "a DICOM directory"
    image_type = [value.strip() for value in text(dataset, "ImageType").upper().split("\\")]
    for value in _NOT_SLICES.keys() & image_type:
        return _NOT_SLICES[value]
    if kind in _CAPTURES:
        if not _is_captured_slice(dataset, modality, image_type):
            return "a secondary capture, such as a dose report or a screenshot"
    elif kind not in (uid.CTImageStorage, *ENHANCED):
        name = uid.UID(kind, config.IGNORE).name
        return f"not a CT image ({'a private DICOM object' if name == kind else name})"
    elif kind not in ENHANCED and modality in ("MR", "PT", "NM", "US", "CR", "DX"):
        return f"not a CT image (modality {modality})"
    colour = text(dataset, "PhotometricInterpretation") not in ("MONOCHROME1", "MONOCHROME2", "")
    return "a colour image" if colour and "PixelData" in dataset else ""


def _is_captured_slice(dataset: Dataset, modality: str, image_type: list[str]) -> bool:
    """Tell the true slices that micro-CT and converters store as secondary captures."""
    if modality == "OT":  # as ITK writes an image from another format, and we its result
        has_units = "RescaleIntercept" in dataset and integer(dataset, "BitsAllocated") != 8
        return has_units and (not any(image_type) or image_type[2:3] == ["AXIAL"])
    place = functional_group(dataset, 0, "PlanePositionSequence")
    is_section = image_type[2:3] in ([], ["AXIAL"], ["MPR"], ["REFORMATTED"])
    return modality == "CT" and is_section and bool(numbers(place, "ImagePositionPatient", 3))


def _frames(path: Path, dataset: Dataset, count: int) -> list[Frame]:
    """Place the frames. A plain image has one position, from which they follow along its normal."""
    first = _frame(path, dataset, 0)
    if count == 1:
        return [first]
    if PER_FRAME in dataset:
        frames = [first, *(_frame(path, dataset, index) for index in range(1, count))]
    else:
        frames = [replace(first, index=index) for index in range(count)]
    vectors = (numbers(dataset, keyword, count) for keyword in _OFFSET_VECTORS)
    offsets = np.array(next(filter(None, vectors), None) or np.arange(count) * sum(first.distance))
    normal = first.normal
    if normal is None or not first.position or any(f.position != first.position for f in frames):
        return frames
    positions = first.position + np.outer(offsets - offsets[0], normal)
    return [replace(f, position=tuple(p)) for f, p in zip(frames, positions.tolist(), strict=True)]


def _frame(path: Path, dataset: Dataset, index: int) -> Frame:
    def group(name: str) -> Dataset:
        return functional_group(dataset, index, f"{name}Sequence")

    content, measures = group("FrameContent"), group("PixelMeasures")
    acquisition = [text(dataset, keyword) for keyword in _ACQUISITION]
    if content is not dataset:
        acquisition += [text(content, keyword) for keyword in _FRAME_ACQUISITION]
    return Frame(
        path,
        index,
        numbers(group("PlanePosition"), "ImagePositionPatient", 3),
        numbers(group("PlaneOrientation"), "ImageOrientationPatient", 6),
        numbers(measures, "PixelSpacing", 2),
        numbers(measures, "SliceThickness"),
        numbers(measures, "SpacingBetweenSlices"),
        tuple(acquisition),
        numbers(dataset, "InstanceNumber"),
    )
