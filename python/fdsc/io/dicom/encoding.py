"""Little-endian DICOM bytes, element by element (PS3.5, section 7).

pydicom's writer takes as long over a header as the denoiser does over a slice. Elements that
were never parsed need only their tag and length put back, so it is given just the others.
"""

import os
import shutil
import struct
from typing import IO, Any

import numpy as np
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

Elements = dict[int, bytes]

UNDEFINED_LENGTH = 0xFFFFFFFF
_ITEM, _PIXEL_DATA = 0xFFFEE000, 0x7FE00010
_WORD_SIZES = {"OW": 2, "OF": 4, "OL": 4, "OD": 8, "OV": 8}


def _head(tag: int, vr: str, length: int, implicit: bool) -> bytes:
    if implicit:
        return struct.pack("<HHI", tag >> 16, tag & 0xFFFF, length)
    layout = "<HH2sxxI" if vr in EXPLICIT_VR_LENGTH_32 else "<HH2sH"
    return struct.pack(layout, tag >> 16, tag & 0xFFFF, vr.encode("latin-1"), length)


def element(tag: int, vr: str, value: bytes, implicit: bool) -> Elements:
    """Encode one element."""
    return {tag: _head(tag, vr, len(value), implicit) + value}


def uid_element(tag: int, uid: str, implicit: bool) -> Elements:
    """Encode a UID, padded to an even length."""
    return element(tag, "UI", uid.encode("latin-1") + bytes(len(uid) % 2), implicit)


def sequence(tag: int, item: Elements, implicit: bool) -> Elements:
    """Encode a sequence of one item."""
    return element(tag, "SQ", join(element(_ITEM, "", join(item), True)), implicit)


def join(elements: Elements) -> bytes:
    """Put elements in order."""
    return b"".join(elements[tag] for tag in sorted(elements))


def encode(dataset: Dataset, implicit: bool, charset: Any = None) -> Elements:
    """Encode a dataset, keeping the bytes of what was read in this encoding and never parsed."""
    if dataset.original_encoding[1] is False:
        _swap_words(dataset)
    elements: Elements = {}
    for key, raw in list(dataset.items()):
        tag = int(key)
        if not tag & 0xFFFF or tag < 0x10000:  # stale group lengths, and network commands
            continue
        if isinstance(raw, RawDataElement) and implicit == (raw.VR is None) == raw.is_implicit_VR:
            value = raw.value or b""
            if len(value) == raw.length:
                elements[tag] = _head(tag, raw.VR or "", raw.length, implicit) + value
                continue
        buffer = DicomBytesIO()
        buffer.is_implicit_VR, buffer.is_little_endian = implicit, True
        write_data_element(buffer, dataset[tag], charset)
        elements[tag] = buffer.getvalue()
    return elements


def _swap_words(dataset: Dataset) -> None:
    """Parse all of a big-endian dataset, and swap the binary values, which pydicom leaves."""
    for parsed in dataset.iterall():
        if parsed.VR in _WORD_SIZES and parsed.value:
            words = np.frombuffer(parsed.value, f"u{_WORD_SIZES[parsed.VR]}")
            parsed.value = words.byteswap().tobytes()


def write_file(
    stream: IO[bytes], meta: Elements, elements: Elements, pixels: IO[bytes], implicit: bool
) -> None:
    """Write a whole file. Its preamble is empty: a source's may describe the source's pixels."""
    group = join(meta)
    group_length = element(0x00020000, "UL", struct.pack("<I", len(group)), False)
    length = pixels.seek(0, os.SEEK_END)
    before = {tag: data for tag, data in elements.items() if tag < _PIXEL_DATA}
    before[_PIXEL_DATA] = _head(_PIXEL_DATA, "OW", length + length % 2, implicit)
    stream.write(bytes(128) + b"DICM" + join(group_length) + group + join(before))
    pixels.seek(0)
    shutil.copyfileobj(pixels, stream, 2**20)
    stream.write(bytes(length % 2) + join({t: d for t, d in elements.items() if t > _PIXEL_DATA}))
