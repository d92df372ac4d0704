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
    """Patches of normal-dose images, for the methods `"fdsc2"` and `"grouped"`.

    It holds pairs of atoms for FD-SC2, and groups of similar patches for `"grouped"`. Get one from
    `build`, `load` or `builtin`; it cannot be changed. Its length is the number of atom pairs. It
    contains pixels of its reference images, but nothing from their headers.

    Attributes
    ----------
    format_version : int
        The version of the file format that `save` writes.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc
    >>> dictionary = fdsc.Dictionary.builtin()
    >>> dictionary.save("atoms.fdsc")
    >>> fdsc.Dictionary.load("atoms.fdsc").digest == dictionary.digest
    True
    >>> noisy = np.random.default_rng(0).normal(40, 20, (48, 48))
    >>> print(fdsc.denoise(noisy, dictionary, method="fdsc2").std() < 10)
    True
    """

    format_version: int = _core.Dictionary.format_version

    def __init__(self, core: _core.Dictionary) -> None:
        if not isinstance(core, _core.Dictionary):
            raise TypeError("use Dictionary.load, Dictionary.build or Dictionary.builtin")
        self._core = core

    @classmethod
    def builtin(cls) -> Self:
        """Return the default dictionary, which is made from drawn phantoms and no patient."""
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
        """Build a dictionary from normal-dose images.

        Use images whose reconstruction kernel is at least as sharp as that of the scans to denoise.
        Three slices are enough. To score a result, take them from another patient. The same images
        and options always give the same dictionary.

        Parameters
        ----------
        images : array_like or iterable of array_like
            A slice, a volume, or slices whose shapes may differ, all in one unit. At most 64 slices
            are used, evenly spread. NaN marks padding.
        patch_size : int
            The side of an atom, from 3 to 16 pixels.
        similarity : float
            The paper's ε. No two atoms' mid bands have a dot product this large.
        max_atoms : int
            The most atoms to keep, up to 262,144. FD-SC2's time grows with it.
        seed : int
            The seed for the random choice of patches.
        threads, progress : optional
            These are as in `denoise`.

        Examples
        --------
        >>> import numpy as np
        >>> import fdsc
        >>> rings = 100 * np.cos(np.hypot(*np.ogrid[-32:32, -32:32]) / 2)
        >>> fdsc.Dictionary.build(rings, patch_size=7, max_atoms=50).mid.shape
        (50, 49)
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
        """Read a dictionary that `save` or `fdsc build` wrote.

        Raises
        ------
        FormatError
            If the file is damaged, is not a dictionary, or comes from a newer fdsc.
        """
        try:
            return cls(_core.Dictionary.load(os.fsencode(path)))
        except OSError as error:
            error.filename = os.fspath(path)
            raise

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the dictionary to a file, whose usual suffix is `.fdsc`.

        The file appears whole or not at all. It replaces an earlier dictionary, and nothing else.
        """
        with DictionaryFile(Path(path), overwrite=True).staged() as staged:
            staged.write_bytes(self._core.to_bytes())

    @property
    def mid(self) -> NDArray[np.float32]:
        """The atoms' mid bands, as rows of unit length: `(atoms, patch_size**2)`."""
        return _read_only(self._core.mid)

    @property
    def high(self) -> NDArray[np.float32]:
        """The atoms' high bands, each scaled by the same factor as its mid band."""
        return _read_only(self._core.high)

    @property
    def patch_size(self) -> int:
        """The side of an atom, in pixels."""
        return self._core.patch_size

    @property
    def groups(self) -> int:
        """The number of groups that `"grouped"` has, over all its presets."""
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

    def __reduce__(self) -> tuple[Callable[[bytes], Dictionary], tuple[bytes]]:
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
