"""Dictionaries of normal-dose patches."""

import hashlib
import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fdsc import _core
from fdsc._arguments import Array, Progress, callback, integer, number, slices, thread_count
from fdsc._gate import DictionaryFile


class Dictionary:
    """Atom pairs for FD-SC2, and groups for the grouped coder. It never changes.

    Get one from `build`, `load` or `builtin`. It holds patches of its reference images, and no
    header field.
    """

    format_version: int = _core.Dictionary.format_version

    def __init__(self, core: _core.Dictionary) -> None:
        if not isinstance(core, _core.Dictionary):
            raise TypeError("use Dictionary.load, Dictionary.build or Dictionary.builtin")
        self._core = core

    @classmethod
    def builtin(cls) -> Self:
        """The default, made from procedural phantoms."""
        return cls(_core.Dictionary.builtin())

    @classmethod
    def build(
        cls,
        images: ArrayLike | Iterable[ArrayLike],
        *,
        patch_size: int = 11,
        similarity: float = 0.99,
        max_atoms: int = 8192,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Build from normal-dose images. The same images and options give the same dictionary.

        Parameters
        ----------
        images
            A slice, a volume, or an iterable of slices in one unit; their shapes may differ. At
            most 64 slices are used, evenly spread. NaN marks padding.
        patch_size
            The side of an atom, from 3 to 16 pixels.
        similarity
            No two atoms' mid parts have a dot product this large.
        max_atoms
            At most 262,144. FD-SC2's time grows with it.
        """
        settings = (
            integer("patch_size", patch_size, lowest=3, highest=16),
            number("similarity", similarity),
            integer("max_atoms", max_atoms),
            integer("seed", seed, lowest=0, highest=2**64 - 1),
            thread_count(threads),
            callback(progress),
        )
        return cls(_core.Dictionary.build(_references(images), *settings))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Raises `FormatError` for a file that is damaged, or from a newer fdsc."""
        try:
            return cls(_core.Dictionary.load(os.fsencode(path)))
        except OSError as error:
            error.filename = os.fspath(path)
            raise

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes atomically, and replaces only a dictionary."""
        with DictionaryFile(Path(path), overwrite=True).staged() as staged:
            staged.write_bytes(self._core.to_bytes())

    @property
    def mid(self) -> NDArray[np.float32]:
        """The atoms' mid bands: unit rows, `(atoms, patch_size**2)`."""
        return _read_only(self._core.mid)

    @property
    def high(self) -> NDArray[np.float32]:
        """The high band of each atom, scaled like its mid band."""
        return _read_only(self._core.high)

    @property
    def patch_size(self) -> int:
        return self._core.patch_size

    @property
    def groups(self) -> int:
        """The number of groups, over all the presets."""
        return self._core.group_count

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the file that `save` writes."""
        return hashlib.sha256(self._core.to_bytes()).hexdigest()

    def __len__(self) -> int:
        return len(self.mid)

    def __repr__(self) -> str:
        side = self.patch_size
        return f"<fdsc.Dictionary: {len(self)} atoms of {side}x{side}, {self.groups} groups>"

    def __reduce__(self) -> tuple[Callable[[bytes], "Dictionary"], tuple[bytes]]:
        return _from_bytes, (self._core.to_bytes(),)


def _from_bytes(data: bytes) -> Dictionary:
    return Dictionary(_core.Dictionary.from_bytes(data))


def _read_only(array: NDArray[np.float32]) -> NDArray[np.float32]:
    array.flags.writeable = False
    return array


def _references(images: Any) -> list[Array]:
    """Reads no more of a lazy sequence than the core will use."""
    if getattr(images, "ndim", 3) != 3:
        return [slices("images", images)]
    if isinstance(images, str | bytes) or not isinstance(images, Iterable):
        raise TypeError(f"images must be arrays, not {type(images).__name__}")
    source: Any = images if hasattr(images, "__getitem__") else list(images)
    count = source.shape[0] if hasattr(source, "shape") else len(source)
    return [slices("images", source[i]) for i in _core.Dictionary.reference_sample(count)]
