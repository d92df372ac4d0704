"""Denoising arrays and streams of slices."""

from collections.abc import Iterator, Sequence
from typing import Literal

from numpy.typing import ArrayLike

from fdsc._arguments import Array, Progress
from fdsc._arrays import denoise_array
from fdsc._dictionary import Dictionary
from fdsc._engine import Engine, Series
from fdsc._noise import NoiseModel
from fdsc._stream import denoise_in_turn

Method = Literal["learned", "grouped", "fdsc2"]
Preset = Literal["fast", "balanced", "best"]


class Denoiser:
    """Prepares once and denoises often. Any number of threads may call it, and it pickles.

    The arguments are those of `denoise`. With a given `noise`, the methods that use a dictionary
    also prepare it only once.
    """

    def __init__(
        self,
        dictionary: Dictionary | None = None,
        *,
        method: Method | None = None,
        preset: Preset = "balanced",
        strength: float = 1.0,
        target_noise: float | None = None,
        noise: float | NoiseModel | None = None,
        gamma: float | None = None,
        eta: float | None = None,
        water: float | None = None,
        neighbours: bool | None = None,
        joint: bool = False,
        threads: int | None = None,
    ) -> None:
        keywords = dict(
            method=method, preset=preset, strength=strength, target_noise=target_noise, noise=noise,
            gamma=gamma, eta=eta, water=water, neighbours=neighbours, joint=joint, threads=threads,
        )  # fmt: skip
        self._engine = Engine(dictionary, keywords)

    @property
    def method(self) -> Method:
        """The method that it uses."""
        return self._engine.keywords["method"]  # type: ignore[no-any-return]

    def reach(self, spacing: Sequence[float] | None = None) -> int:
        """How many neighbours on each side a slice's result depends on, at this spacing."""
        return self._engine.reach(spacing)

    def __call__(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        spacing: Sequence[float] | None = None,
        axis: int | None = None,
        noise_level: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Array:
        """Denoise a slice, a volume or several volumes, as `denoise` does."""
        series = Series(image, mask, noise_level, spacing)
        return denoise_array(self._engine, series, axis, progress)  # type: ignore[no-any-return]

    def stream(
        self,
        slices: Sequence[ArrayLike],
        *,
        mask: ArrayLike | None = None,
        spacing: Sequence[float] | None = None,
        noise_level: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Array]:
        """Yield the slices of a series that need not fit in memory, as a call would give them.

        `slices` may load each one on demand, and each is read once, in order. Unless they are given
        a `noise`, the methods that use a dictionary first read up to 8 for the noise spectrum
        (more, if those show no noise). With `joint`, each is `(t, y, x)`: that slice of every
        volume.

        NaN marks padding, and masked values come back as NaN.
        """
        return denoise_in_turn(self._engine, Series(slices, mask, noise_level, spacing), progress)


def denoise(
    image: ArrayLike,
    dictionary: Dictionary | None = None,
    *,
    method: Method | None = None,
    preset: Preset = "balanced",
    strength: float = 1.0,
    target_noise: float | None = None,
    noise: float | NoiseModel | None = None,
    noise_level: ArrayLike | None = None,
    gamma: float | None = None,
    eta: float | None = None,
    mask: ArrayLike | None = None,
    water: float | None = None,
    spacing: Sequence[float] | None = None,
    axis: int | None = None,
    neighbours: bool | None = None,
    joint: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Remove noise from a CT slice or series.

    Parameters
    ----------
    image
        `(y, x)` or `(z, y, x)`, of any real dtype, in any units. Axes before those are separate
        volumes. It is never changed. A Dask array gives a lazy Dask array, and a PyTorch tensor a
        tensor.
    dictionary
        From normal-dose images, for `"grouped"` and `"fdsc2"`. They have a built-in one.
    method
        `"learned"`, a small network; `"grouped"`, which can only shrink; or the published
        `"fdsc2"`. The default is `"learned"`, or `"grouped"` if a dictionary is given.
    preset
        The trade of time for quality. FD-SC2 has none.
    strength
        From 0, which returns the input, to 100. At 1 a fine grain remains, as in a normal-dose
        scan, and faint lesions keep their contrast. 2 leaves no grain and cleans the low band too,
        which suits segmentation.
    target_noise
        In place of a strength: the standard deviation to leave in flat tissue. The noise keeps its
        spectrum, as at a higher dose. A slice that has no more than this is returned as it is.
    noise
        `None` estimates it. A `NoiseModel` gives its spectrum. A number is the standard deviation
        of white noise, of which no grain is then left; real CT noise is not white.
    noise_level
        The standard deviation of CT noise, if it is known: a number, or a map like `mask`.
    gamma, eta
        For FD-SC2: the bound on a patch's residual, and the noisy image's weight in the result.
    mask
        True where pixels are image data. The rest, and any NaN, is padding: never used, and
        returned as it is. Without a mask, a constant that fills the corners, or lies well beyond
        all other values, is found as padding.
    water
        How far water lies above air in the image's units (1000 for HU). `None` finds it.
    spacing
        The voxel size of a regular stack, in array order. If the slices are at most 10 pixels
        apart, `"learned"` denoises each with its neighbours. Only that ratio matters.
    axis
        The one across the slices, among the last three: -1 for nibabel's `(x, y, z)`.
    neighbours
        Decides outright whether they are used. Give `False` for a stack of repeats.
    joint
        Denoise the volumes of `(t, z, y, x)` together: times, phases or energies of one place.
    threads
        By default, what the process may use. The result does not depend on it.
    progress
        Called with the finished share, from 0 to 1. An exception from it cancels the call.

    Returns
    -------
    numpy.ndarray
        The image's shape and units: float64 for float64, and float32 for the rest.

    Examples
    --------
    >>> import numpy as np
    >>> noisy = np.random.default_rng(0).normal(40, 20, (64, 64))
    >>> bool(denoise(noisy).std() < 10)
    True
    """
    denoiser = Denoiser(
        dictionary, method=method, preset=preset, strength=strength, target_noise=target_noise,
        noise=noise, gamma=gamma, eta=eta, water=water, neighbours=neighbours, joint=joint,
        threads=threads,
    )  # fmt: skip
    return denoiser(
        image, mask=mask, spacing=spacing, axis=axis, noise_level=noise_level, progress=progress
    )
