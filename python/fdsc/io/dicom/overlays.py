"""Overlays that old scanners keep in a spare bit of each pixel (PS3.3-2004, C.9.2)."""

import struct

import numpy as np

from fdsc.io.dicom.attributes import OVERLAY_BIT, OVERLAY_BITS, OVERLAY_DATA, integer, numbers
from fdsc.io.dicom.encoding import Elements, Encoder
from fdsc.io.dicom.pixels import DicomFile

_FRAMES, _FIRST_FRAME = 0x0015, 0x0051


def moved_overlays(file: DicomFile, encoder: Encoder) -> Elements:
    """Return them as OverlayData, since a result's pixels have no spare bits set."""
    elements: Elements = {}
    for group, bit in file.overlay_bits.items():
        first = (integer(file.dataset, group | _FIRST_FRAME) or 1) - 1
        count = int(sum(numbers(file.dataset, group | _FRAMES))) or 1
        drawn = [file.words(frame) >> bit & 1 != 0 for frame in range(file.frames)[first:][:count]]
        values = {
            OVERLAY_BITS: ("US", struct.pack("<H", 1)),
            OVERLAY_BIT: ("US", struct.pack("<H", 0)),
            OVERLAY_DATA: ("OW", np.packbits(np.array(drawn, bool), bitorder="little").tobytes()),
        }
        elements |= {group | at: encoder.element(group | at, *new) for at, new in values.items()}
    return elements
