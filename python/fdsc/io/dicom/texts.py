"""Text in a file's own character set. What it already holds stays the bytes that it is."""

import re

from pydicom import Dataset
from pydicom.charset import convert_encodings, decode_bytes, encode_string
from pydicom.valuerep import TEXT_VR_DELIMS

from fdsc.io.dicom.attributes import text


def _charset(dataset: Dataset) -> list[str]:
    return convert_encodings(text(dataset, "SpecificCharacterSet").split("\\"))


def decoded(dataset: Dataset, keyword: str) -> str:
    """Return an attribute as it is meant to be shown."""
    return decode_bytes(text(dataset, keyword).encode("latin-1"), _charset(dataset), TEXT_VR_DELIMS)


def _encoded(dataset: Dataset, words: str) -> bytes:
    """Return `words` as one line in the file's character set."""
    words = re.sub(r"[\0-\x1f]", " ", words)
    return words.encode() if words.isascii() else encode_string(words, _charset(dataset))


def extended(dataset: Dataset, keyword: str, separator: bytes, more: str, limit: int) -> bytes:
    """Return an attribute with `more` after it, cutting it short to fit both in `limit` bytes."""
    added = shortened(dataset, more, limit)
    room = max(0, limit - len(added) - len(separator))
    start = text(dataset, keyword).encode("latin-1")
    if len(start) > room:
        words = decoded(dataset, keyword)
        start = start[:room] if len(words) == len(start) else shortened(dataset, words, room)
    return separator.join(filter(None, (start, added)))


def shortened(dataset: Dataset, words: str, room: int) -> bytes:
    """Return as much of `words` as fits into `room` bytes."""
    words = words[:room]
    while len(stored := _encoded(dataset, words)) > room:
        words = words[:-1]
    return stored
