"""The pixels of a DICOM file, one frame at a time."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, FileDataset, uid
from pydicom.pixels.decoders.base import Decoder, DecodeRunner, get_decoder

from fdsc.io.dicom.attributes import (
    OVERLAY_BIT,
    OVERLAY_BITS,
    OVERLAY_DATA,
    frame_count,
    functional_group,
    integer,
    load,
    numbers,
    text,
)
from fdsc.io.dicom.encoding import UNDEFINED_LENGTH
from fdsc.io.errors import FileError, check_length, reading
from fdsc.io.plane import Array, Plane, within

IN_MEMORY = 2**23  # bytes; larger pixel data stays on disk and is read frame by frame
_MAX_RLE_RATIO = 64
_ITEM_HEADER = 8  # bytes; a constant frame needs little more in the JPEG family
_JPEG = "1.2.840.10008.1.2.4."
JPEG_DCT = tuple(f"{_JPEG}{number}" for number in (50, 51, 53, 55))
_CODECS: dict[str, str] = {
    **dict.fromkeys((*JPEG_DCT, uid.JPEGLossless, uid.JPEGLosslessSV1), "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}
LOSSY_METHODS = {
    **dict.fromkeys(JPEG_DCT, "ISO_10918_1"),
    uid.JPEGLSNearLossless: "ISO_14495_1",
    uid.JPEG2000: "ISO_15444_1",
    uid.HTJ2K: "ISO_15444_15",
}
_UNKNOWN_TO_PYDICOM = {
    f"{_JPEG}110": "JPEG XL Lossless",
    f"{_JPEG}111": "JPEG XL JPEG Recompression",
    f"{_JPEG}112": "JPEG XL",
    "1.2.840.10008.1.2.8.1": "Deflated Image Frame Compression",
    "1.2.840.113619.5.2": "GE's private Implicit VR Big Endian",
}
_OVERSHOOT = 1.25  # times the largest signed value; lossy compression strays less far beyond it
_OVERLAY_GROUPS = range(0x60000000, 0x60200000, 0x20000)
_BUILT_IN = (*uid.UncompressedTransferSyntaxes, uid.RLELossless)


def is_available(syntax: str) -> bool:
    """Tell pydicom which transfer syntaxes `decode_frame` reads."""
    return syntax in _CODECS


def decode_frame(frame: bytes, runner: DecodeRunner) -> bytes:
    """Decode for pydicom with imagecodecs: its own plugins lack 12-bit JPEG, or are GPL."""
    import imagecodecs

    pixels = getattr(imagecodecs, _CODECS[runner.transfer_syntax])(frame)
    if pixels.shape != (runner.rows, runner.columns):
        raise ValueError("the frame's size is not the header's")
    return bytes(pixels.astype(f"<{pixels.dtype.kind}{runner.bits_allocated // 8}").data)


@cache
def _decoder(syntax: uid.UID) -> Decoder:
    if syntax in _BUILT_IN:
        return get_decoder(syntax)
    decoder = Decoder(syntax)
    decoder.add_plugin("imagecodecs", (__name__, decode_frame.__name__))
    return decoder


def _layout(dataset: Dataset) -> dict[str, Any]:
    allocated = integer(dataset, "BitsAllocated") or 16
    return {
        "rows": integer(dataset, "Rows"),
        "columns": integer(dataset, "Columns"),
        "number_of_frames": frame_count(dataset),
        "bits_allocated": allocated,
        "bits_stored": integer(dataset, "BitsStored") or allocated,
        "pixel_representation": integer(dataset, "PixelRepresentation") or 0,
        "samples_per_pixel": 1,
        "photometric_interpretation": "MONOCHROME2",
        "pixel_keyword": "PixelData",
        "correct_unused_bits": False,
    }


def check_pixels(path: Path, dataset: Dataset) -> None:
    """Refuse pixel data that cannot be decoded, as far as the header tells."""
    syntax, layout = dataset.file_meta.TransferSyntaxUID, _layout(dataset)
    if syntax not in _BUILT_IN and syntax not in _CODECS:
        name = _UNKNOWN_TO_PYDICOM.get(syntax, syntax.name)
        raise FileError(path, f"no installed codec reads its transfer syntax, {name}")
    allocated, stored = layout["bits_allocated"], layout["bits_stored"]
    if allocated not in (8, 16, 32) or stored > allocated:
        raise FileError(path, f"pixels of {stored} bits in {allocated} are not supported")
    element: Any = dataset.get_item("PixelData", keep_deferred=True)
    held = element.length if syntax.is_deflated else path.stat().st_size - element.value_tell
    if element.length != UNDEFINED_LENGTH:
        held = min(held, element.length)
    least = layout["rows"] * layout["columns"] * allocated // 8
    if syntax.is_compressed:
        least = least // _MAX_RLE_RATIO if syntax == uid.RLELossless else _ITEM_HEADER
    check_length(path, layout["number_of_frames"] * least, held)


class DicomFile:
    """A parsed file. What a search has `parsed` is used, unless the file has changed since."""

    def __init__(self, path: Path, parsed: FileDataset | None = None) -> None:
        self.path = path
        with reading(path, "DICOM file"):
            if parsed is None or parsed.timestamp != path.stat().st_mtime:
                parsed = load(path, IN_MEMORY)
            self.dataset = parsed
            self.syntax = self.dataset.file_meta.TransferSyntaxUID
            self._layout = _layout(self.dataset)
            element: Any = self.dataset.get_item(
                "PixelData", keep_deferred=not self.syntax.is_deflated
            )
            self._data, self._offset = element.value, getattr(element, "value_tell", 0)
            self._layout["pixel_vr"] = "OB" if element.VR == "OB" else "OW"
            self.overlay_bits = self._overlay_bits()
        layout, self.frames = self._layout, frame_count(self.dataset)
        self.nbytes: int = (
            self.frames * layout["rows"] * layout["columns"] * layout["bits_allocated"] // 8
        )

    def _overlay_bits(self) -> dict[int, int]:
        """Return, by its group, the spare bit of the pixels that each overlay is declared in."""
        dataset, spare = self.dataset, range(self._layout["bits_stored"], 32)
        if self._layout["bits_stored"] == self._layout["bits_allocated"]:
            return {}
        bits = {
            group: integer(dataset, group | OVERLAY_BIT) or 0
            for group in _OVERLAY_GROUPS
            if integer(dataset, group | OVERLAY_BITS) == self._layout["bits_allocated"]
            and group | OVERLAY_DATA not in dataset
        }
        return {group: bit for group, bit in bits.items() if bit in spare}

    def plane(self, frame: int) -> Plane:
        """Decode one frame."""
        with reading(self.path, f"pixel data ({self.syntax.name})"):
            return self._decode(frame)

    def words(self, frame: int) -> Array:
        """Return one frame with all its allocated bits."""
        with ExitStack() as stack:
            source = self._data
            if source is None:
                source = stack.enter_context(self.path.open("rb"))
                source.seek(self._offset)
            decoder = _decoder(self.syntax)
            return decoder.as_array(source, index=frame, validate=False, **self._layout)[0]

    def _decode(self, frame: int) -> Plane:
        stored = self.words(frame)
        padding = self._padding(stored.dtype)
        if self._layout["bits_stored"] < self._layout["bits_allocated"]:
            stored = self._within_bits_stored(stored, padding)
        rescale = functional_group(self.dataset, frame, "PixelValueTransformationSequence")
        slope = self._coefficient(rescale, "RescaleSlope") or 1.0
        intercept = self._coefficient(rescale, "RescaleIntercept")
        stored = stored.astype(stored.dtype.newbyteorder("<"), copy=False)
        return Plane(stored, slope, intercept, self._layout["bits_stored"], padding)

    def _within_bits_stored(self, words: Array, padding: tuple[int, int] | None) -> Array:
        bits, signed = self._layout["bits_stored"], words.dtype.kind == "i"
        lowest, highest = -(2 ** (bits - 1)) * signed, 2 ** (bits - signed) - 1
        least, most = words.min(), words.max()
        if lowest <= least and most <= highest:
            return words
        unextended = signed and least >= 0 and most > _OVERSHOOT * highest  # as codecs leave signs
        if self.syntax in LOSSY_METHODS and not unextended and not self.overlay_bits:
            stored = words.clip(lowest, highest)  # the high bits are an overshoot, as at metal
        else:
            unused = self._layout["bits_allocated"] - bits
            stored = (words << unused) >> unused
        if padding:  # which may lie beyond BitsStored
            stored = np.where(within(words, padding), words, stored)
        self._check_alignment(words, stored)
        return stored

    def _check_alignment(self, stored: Array, masked: Array) -> None:
        """HighBit is more often wrong than unusual, so it counts only if the pixels bear it out."""
        bits, high = self._layout["bits_stored"], integer(self.dataset, "HighBit") or 0
        # A lossy stream's overshoot reaches the next bit, but no further.
        spared = bits + (self.syntax in LOSSY_METHODS)
        if high >= bits and np.any((stored != masked) & (stored >> spared != 0)):
            cause = f"its {bits}-bit pixels end at HighBit {high}, which DICOM no longer allows"
            raise FileError(self.path, cause)

    def _coefficient(self, rescale: Dataset, keyword: str) -> float:
        value = numbers(rescale, keyword)
        if not value and text(rescale, keyword):
            raise FileError(self.path, f"its {keyword} is not a number")
        return value[0] if value else 0.0

    def _padding(self, dtype: np.dtype[Any]) -> tuple[int, int] | None:
        value = integer(self.dataset, "PixelPaddingValue")
        limit = integer(self.dataset, "PixelPaddingRangeLimit")
        if value is None:
            return None
        # The pixels' sign decides, not the attribute's: 63536 among signed pixels is -2000.
        bounds = np.array([value, value if limit is None else limit], np.uint16)
        low, high = sorted(bounds.view(f"{dtype.kind}2").tolist())
        return low, high
