"""Little-endian DICOM bytes, element by element (PS3.5, section 7).

pydicom's writer takes as long over a header as the denoiser does over a slice, and it decodes and
encodes text again, which not every character set survives. So values stay the bytes that they were.
"""

import re
import struct
from collections.abc import Container
from functools import cache, lru_cache
from typing import Any

import numpy as np
from pydicom import Dataset, datadict
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

Elements = dict[int, bytes]  # each with its tag and length
Value = str | bytes | list[Elements]

UNDEFINED_LENGTH = 0xFFFFFFFF
PIXEL_DATA = 0x7FE00010
_ITEM, _SEQUENCE_END = 0xFFFEE000, 0xFFFEE0DD
_WORD_SIZES = {
    **dict.fromkeys(("AT", "OW", "SS", "US"), 2),
    **dict.fromkeys(("FL", "OF", "OL", "SL", "UL"), 4),
    **dict.fromkeys(("FD", "OD", "OV", "SV", "UV"), 8),
}


def tags(keywords: str) -> set[int]:
    """Return the tags of some attributes."""
    return {datadict.keyword_dict[keyword] for keyword in keywords.split()}


# What describes the source's pixels or bytes, and would be false of a result.
_STALE = tags(
    """SmallestImagePixelValue LargestImagePixelValue SmallestPixelValueInSeries
    LargestPixelValueInSeries IconImageSequence ExtendedOffsetTable ExtendedOffsetTableLengths
    EncapsulatedPixelDataValueTotalLength InstanceCreatorUID DigitalSignaturesSequence
    MACParametersSequence DataSetTrailingPadding LengthToEnd"""
)
# A sequence in whose bytes none of these tags occurs need not be opened.
_MAY_BE_STALE = re.compile(
    b"|".join(re.escape(struct.pack("<HH", *divmod(tag, 2**16))) for tag in (*_STALE, PIXEL_DATA))
)


class Encoder:
    """Encodes with implicit or explicit VR."""

    def __init__(self, implicit: bool) -> None:
        self.implicit = implicit
        self.head = lru_cache(maxsize=4096)(self._head)  # files of a series repeat most of them

    def _head(self, tag: int, vr: str, length: int) -> bytes:
        """Return what precedes a value."""
        if self.implicit or not vr:
            return struct.pack("<HHI", tag >> 16, tag & 0xFFFF, length)
        vr = "UN" if length > 0xFFFF and vr not in EXPLICIT_VR_LENGTH_32 else vr
        layout = "<HH2sxxI" if vr in EXPLICIT_VR_LENGTH_32 else "<HH2sH"
        return struct.pack(layout, tag >> 16, tag & 0xFFFF, vr.encode("latin-1"), length)

    def element(self, tag: int, vr: str, value: Value) -> bytes:
        """Encode ASCII text, bytes or a sequence's items, padded to an even length."""
        if isinstance(value, list):
            value = self._joined_items(value)
        elif isinstance(value, str):
            value = value.encode("latin-1")
        if len(value) % 2:
            value += b"\0" if vr in ("UI", "OB", "OW", "UN") else b" "
        return self.head(tag, vr, len(value)) + value

    def new(self, **attributes: Value) -> Elements:
        """Encode attributes by their keywords."""
        elements = {}
        for keyword, value in attributes.items():
            tag, vr = _entry(keyword)
            elements[tag] = self.element(tag, vr, value)
        return elements

    def copy(self, dataset: Dataset, without: Container[int] = ()) -> Elements:
        """Encode a dataset, less group lengths, network commands and what is stale at any depth."""
        entries = ((int(tag), found) for tag, found in list(dataset.items()))
        return {
            tag: self._copied(dataset, tag, found)
            for tag, found in entries
            if tag & 0xFFFF and tag >> 16 and tag not in _STALE and tag not in without
        }

    def items(self, dataset: Dataset, keyword: str) -> list[Elements]:
        """Encode the items of a sequence, which may be absent."""
        return [self.copy(item) for item in dataset.get(keyword) or []]

    def _copied(self, dataset: Dataset, tag: int, found: Any) -> bytes:
        if isinstance(found, RawDataElement) and len(value := found.value or b"") == found.length:
            vr = found.VR or _known_vr(tag)
            if vr != "SQ":
                return self.head(tag, vr, len(value)) + _little(value, vr, found.is_little_endian)
            alike = found.is_little_endian and found.is_implicit_VR == self.implicit
            if alike and not _MAY_BE_STALE.search(value):
                return self.head(tag, vr, len(value)) + value
        parsed = dataset[tag]
        if parsed.VR == "SQ":
            # A thumbnail in the source's compression would be unreadable in the result's syntax.
            items = [self.copy(item) for item in parsed.value if not _is_encapsulated(item)]
            if not parsed.is_undefined_length:
                return self.element(tag, "SQ", items)
            # With implicit VR, nothing else tells that a private element is a sequence.
            start, end = self.head(tag, "SQ", UNDEFINED_LENGTH), self.head(_SEQUENCE_END, "", 0)
            return start + self._joined_items(items) + end
        if isinstance(parsed.value, bytes) and not parsed.is_undefined_length:
            little = dataset.original_encoding[1] is not False
            return self.element(tag, parsed.VR, _little(parsed.value, parsed.VR, little))
        buffer = DicomBytesIO()
        buffer.is_implicit_VR, buffer.is_little_endian = self.implicit, True
        charset: Any = dataset.original_character_set
        write_data_element(buffer, parsed, charset)
        return buffer.getvalue()

    def _joined_items(self, items: list[Elements]) -> bytes:
        return b"".join(self.head(_ITEM, "", len(data)) + data for data in map(join, items))


EXPLICIT, IMPLICIT = Encoder(implicit=False), Encoder(implicit=True)


def join(elements: Elements) -> bytes:
    """Put elements in order."""
    return b"".join(elements[tag] for tag in sorted(elements))


@cache
def _entry(keyword: str) -> tuple[int, str]:
    tag = datadict.keyword_dict[keyword]
    return tag, _known_vr(tag)


@lru_cache(maxsize=4096)
def _known_vr(tag: int) -> str:
    if tag >> 16 & 1:
        return "LO" if 0x10 <= tag & 0xFFFF <= 0xFF else "UN"  # a private creator, or its element
    vr = datadict.dictionary_VR(tag) if datadict.dictionary_has_tag(tag) else ""
    return vr if len(vr) == 2 else "UN"


def _little(value: bytes, vr: str, is_little: bool) -> bytes:
    if is_little or vr not in _WORD_SIZES:
        return value
    return np.frombuffer(value, f"u{_WORD_SIZES[vr]}").byteswap().tobytes()


def _is_encapsulated(item: Dataset) -> bool:
    return PIXEL_DATA in item and item[PIXEL_DATA].is_undefined_length


def around_pixels(
    encoder: Encoder, meta: Elements, elements: Elements, length: int
) -> tuple[bytes, bytes]:
    """Return a file's bytes before and after a `length` of pixels.

    Its preamble is empty: a source's may describe the source's pixels.
    """
    group = join(meta)
    group = EXPLICIT.element(0x00020000, "UL", struct.pack("<I", len(group))) + group
    before = {tag: data for tag, data in elements.items() if tag < PIXEL_DATA}
    before[PIXEL_DATA] = encoder.head(PIXEL_DATA, "OW", length + length % 2)
    after = {tag: data for tag, data in elements.items() if tag > PIXEL_DATA}
    return bytes(128) + b"DICM" + group + join(before), bytes(length % 2) + join(after)
