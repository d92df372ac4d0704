"""Parsing a DICOM file, and its attributes as sloppy writers leave them."""

import io
import math
import struct
from functools import cache
from pathlib import Path
from typing import Any

import pydicom
from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag, Tag

# The volumes whose frames have functional groups, with their modalities.
ENHANCED: dict[str, str] = {
    uid.EnhancedCTImageStorage: "CT",
    uid.LegacyConvertedEnhancedCTImageStorage: "CT",
    uid.XRay3DAngiographicImageStorage: "XA",
    uid.XRay3DCraniofacialImageStorage: "DX",
}
OVERLAY_BITS, OVERLAY_BIT, OVERLAY_DATA = 0x0100, 0x0102, 0x3000  # within an overlay's group
SIGNATURE = "FDSC_DERIVED"  # the implementation version name in the files that we write
SMOOTHING = ("113087", "Smoothing")
SHARED, PER_FRAME = "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"
SHORT_VALUE = 2**14  # bytes; a search leaves longer values, such as the pixels, on disk

Numbers = tuple[float, ...]


def load(path: Path, defer_size: int = SHORT_VALUE) -> pydicom.FileDataset:
    """Parse a file, leaving values of more than `defer_size` bytes on disk."""
    with path.open("rb") as stream:
        if stream.read(4) == b"DICM":  # the preamble was cut off, but not its marker
            dataset = pydicom.dcmread(io.BytesIO(stream.read()), force=True)
        else:
            dataset = pydicom.dcmread(path, defer_size=defer_size, force=True)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit, little = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return dataset


@cache
def _tag(keyword: str | int) -> BaseTag:
    return Tag(keyword)


def _bytes(dataset: Dataset, keyword: str | int) -> Any:
    # Converting values takes most of pydicom's time, and warns of sloppy ones by quoting them.
    element = dataset.get_item(_tag(keyword))
    if element is None or isinstance(element, RawDataElement):
        return element and element.value
    return "\\".join(map(str, element.value if element.VM > 1 else [element.value] * element.VM))


def text(dataset: Dataset, keyword: str | int) -> str:
    """Return an ASCII attribute, with backslashes between its values; empty if it is absent."""
    value = _bytes(dataset, keyword) or ""
    return (value if isinstance(value, str) else value.decode("latin-1")).strip(" \0")


def numbers(dataset: Dataset, keyword: str | int, count: int = 1) -> Numbers:
    """Return the `count` values of a decimal attribute; none if it is absent or malformed."""
    try:  # some exporters write their locale's decimal comma
        values = tuple(map(float, text(dataset, keyword).replace(",", ".").split("\\")))
    except ValueError:
        return ()
    return values if len(values) == count and all(map(math.isfinite, values)) else ()


def integer(dataset: Dataset, keyword: str | int) -> int | None:
    """Return a 16-bit attribute as unsigned, whichever sign the file declares."""
    value = _bytes(dataset, keyword)
    if not value:
        return None
    if isinstance(value, str):
        return int(value) % 2**16
    return int(struct.unpack_from("<H" if dataset.original_encoding[1] else ">H", value)[0])


def functional_group(dataset: Dataset, frame: int, keyword: str) -> Dataset:
    """Return where a frame's attributes are: its own group, the shared one, or the file."""
    for groups, index in ((PER_FRAME, frame), (SHARED, 0)):
        if _tag(groups) in dataset.keys():  # noqa: SIM118 (faster)
            items = dataset[groups].value
            if items and (group := items[index].get(keyword)):
                found: Dataset = group[0]
                return found
    return dataset


def sop_class(dataset: Dataset) -> str:
    """Return the kind of object, taking CT for a file that does not say."""
    declared = text(dataset, "SOPClassUID") or text(dataset.file_meta, "MediaStorageSOPClassUID")
    return declared or uid.CTImageStorage


def frame_count(dataset: Dataset) -> int:
    """Return the number of frames that the header claims."""
    return int(max((*numbers(dataset, "NumberOfFrames"), 1)))
