from collections.abc import Callable, Sequence
from typing import Any, ClassVar, overload

import numpy as np
from numpy.typing import NDArray

type _Array = NDArray[Any]
type _Progress = Callable[[float], object] | None

max_side: int
max_slice_pixels: int

class FormatError(ValueError):
    """A dictionary or noise model file is damaged, of another kind, or from a newer fdsc."""

class Dictionary:
    format_version: ClassVar[int]
    @staticmethod
    def builtin() -> Dictionary: ...
    @staticmethod
    def load(path: bytes, /) -> Dictionary: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Dictionary: ...
    @staticmethod
    def reference_sample(slices: int, /) -> list[int]: ...
    @staticmethod
    def build(
        images: Sequence[_Array],
        patch_size: int,
        similarity: float,
        max_atoms: int,
        seed: int,
        threads: int,
        progress: _Progress,
        /,
    ) -> Dictionary: ...
    def to_bytes(self) -> bytes: ...
    @property
    def patch_size(self) -> int: ...
    @property
    def group_count(self) -> int: ...
    @property
    def mid(self) -> NDArray[np.float32]: ...
    @property
    def high(self) -> NDArray[np.float32]: ...

class NoiseModel:
    spectrum_size: ClassVar[int]
    def __init__(self, spectrum: Sequence[float], sigma: float, /) -> None: ...
    @property
    def spectrum(self) -> list[float]: ...
    @property
    def sigma(self) -> float: ...

class Method:
    __members__: ClassVar[dict[str, Method]]

class Preset:
    __members__: ClassVar[dict[str, Preset]]

class Options: ...  # its fields are set by name

class Denoiser:
    @overload
    def __init__(self, dictionary: Dictionary, options: Options, /) -> None: ...
    @overload
    def __init__(self, options: Options, /) -> None: ...
    def measures_spectrum(self) -> bool: ...
    def reach(self, slice_spacing: float, pixel_spacing: float, /) -> int: ...
    def joint(
        self,
        volumes: Sequence[_Array],
        masks: Sequence[_Array | None],
        spacing: tuple[float, float],
        first: int,
        results: Sequence[_Array],
        threads: int,
        progress: _Progress,
        /,
    ) -> None: ...
    def part(
        self,
        pixels: _Array,
        mask: _Array | None,
        spacing: tuple[float, float],
        noise_level: _Array | float | None,
        first: int,
        result: _Array,
        threads: int,
        progress: _Progress,
        /,
    ) -> None: ...

def version() -> str: ...
def weights_digest() -> str: ...
def default_threads() -> int: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def noise_samples(slices: int, rows: int, columns: int, /) -> list[list[int]]: ...
def estimate_noise(
    pixels: _Array, mask: _Array | None, water: float | None, threads: int, /
) -> NoiseModel: ...
def noise_sigma(
    pixels: _Array, mask: _Array | None, water: float | None, threads: int, /
) -> float: ...
def noise_map(
    pixels: _Array,
    mask: _Array | None,
    model: NoiseModel,
    sigma: _Array,
    water: float | None,
    threads: int,
    /,
) -> None: ...
def find_data(pixels: _Array, mask: _Array, /) -> None: ...
def decompose(pixels: _Array, low: _Array, mid: _Array, high: _Array, threads: int, /) -> None: ...
def prune(vectors: _Array, similarity: float, threads: int, /) -> NDArray[np.intp]: ...
def pursuit(
    atoms: _Array, signals: _Array, tolerances: _Array, max_nonzero: int, threads: int, /
) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64]]: ...
def compose(
    patches: _Array, pixels: _Array, eta: float, result: _Array, threads: int, /
) -> None: ...
