"""Denoising arrays and streams of slices."""

from collections.abc import Iterator, Sequence
from typing import Literal

from numpy.typing import ArrayLike

from fdsc._arguments import Array, Progress
from fdsc._arrays import denoise_array, denoise_part
from fdsc._dictionary import Dictionary
from fdsc._engine import Engine
from fdsc._noise import NoiseModel
from fdsc._series import Series
from fdsc._stream import denoise_in_turn

Method = Literal["learned", "grouped", "fdsc2"]
Preset = Literal["fast", "balanced", "best"]

_OF_THE_CALL = ("image", "mask", "spacing", "axis", "noise_level", "progress")


class Denoiser:
    """A denoiser that is prepared once and called often.

    It takes the options of `denoise`, which describes them. Those that belong to one image (`mask`,
    `spacing`, `axis`, `noise_level` and `progress`) go to each call. Any number of threads may call
    it at once, and it can be pickled for other processes.

    `"grouped"` and `"fdsc2"` measure the noise power spectrum (NPS) on each call, and prepare for
    it. Give them a `NoiseModel` as `noise` to have that done only once.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc
    >>> noisy = np.random.default_rng(0).normal(40, 20, (3, 64, 64))
    >>> denoiser = fdsc.Denoiser(preset="fast")
    >>> denoiser(noisy).shape
    (3, 64, 64)
    >>> [bool(plane.std() < 10) for plane in denoiser.stream(noisy)]
    [True, True, True]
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
        keywords = dict(locals())
        del keywords["self"], keywords["dictionary"]
        self._engine = Engine(dictionary, keywords)

    @property
    def method(self) -> Method:
        """The method in use, which is the default one if none was given."""
        return self._engine.keywords["method"]  # type: ignore[no-any-return]

    def reach(self, spacing: Sequence[float] | None = None) -> int:
        """Return how many slices on each side of a slice affect its result.

        To denoise a series in parts that join without a seam, let the parts overlap by this many
        slices. `"grouped"` and `"fdsc2"` also need one `NoiseModel` for all the parts.

        Parameters
        ----------
        spacing : sequence of float, optional
            The voxel size, `(z, y, x)`.
        """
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
        """Denoise a slice, a volume or several volumes. `denoise` describes the arguments."""
        series = Series(image, mask, noise_level, spacing)
        return denoise_array(self._engine, series, axis, progress)  # type: ignore[no-any-return]

    def part(
        self,
        volume: ArrayLike,
        wanted: slice,
        *,
        mask: ArrayLike | None = None,
        spacing: Sequence[float] | None = None,
        noise_level: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Array:
        """Return `self(volume)[wanted]`, at the cost of those slices alone.

        Parameters
        ----------
        volume : array_like
            `(z, y, x)` in memory; with `joint`, `(z, t, y, x)`. The slices that are not wanted
            serve only as neighbours, and to measure the NPS.
        wanted : slice
            One or more slices in a row.
        mask, spacing, noise_level, progress : optional
            These are as in `denoise`.
        """
        series = Series(volume, mask, noise_level, spacing)
        return denoise_part(self._engine, series, wanted, progress)

    def stream(
        self,
        slices: Sequence[ArrayLike],
        *,
        mask: ArrayLike | None = None,
        spacing: Sequence[float] | None = None,
        noise_level: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Array]:
        """Denoise a series that need not fit in memory, holding only a few slices at a time.

        Parameters
        ----------
        slices : sequence of array_like
            The slices, of one shape. The sequence may load them on demand, as a scan from
            `fdsc.io.read` does. Each is read once, in order, but `"grouped"` and `"fdsc2"` first
            read up to 8 to measure the NPS (more, if those show no noise) unless they were given
            a `noise`. With `joint`, each item is `(t, y, x)`: that slice of every volume.
        mask, spacing, noise_level, progress : optional
            These are as in `denoise`.

        Yields
        ------
        numpy.ndarray
            Each slice in turn, with the same pixels as a call on the whole series gives. Masked
            values come back as NaN.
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

    The noise is measured in the image itself, so no option is needed. For a volume, do give
    `spacing`, because thin slices gain much from their neighbours. Then look at `image - result`,
    which should show noise and no anatomy beyond faint edges.

    Parameters
    ----------
    image : array_like
        A slice `(y, x)` or a volume `(z, y, x)`, of any real dtype and in any units. Axes before
        those hold separate volumes. The image is never changed.
    dictionary : Dictionary, optional
        Patches of normal-dose images, for `"grouped"` and `"fdsc2"`. Without it they use the
        built-in one, which is nearly as good.
    method : {"learned", "grouped", "fdsc2"}, optional
        `"learned"` is a small convolutional network, and gives the best images. `"grouped"` is a
        Wiener filter on patches, which can only shrink what the image holds. `"fdsc2"` is the
        published sparse coding method. The default is `"learned"`, or `"grouped"` if a dictionary
        is given.
    preset : {"fast", "balanced", "best"}
        This trades time for quality. FD-SC2 has no presets.
    strength : float
        How much to remove, from 0 to 100. 0 returns the input, and 0.5 removes half as much as 1.
        At 1 a fine noise texture remains, as in a normal-dose scan, and the lowest frequencies,
        which carry faint lesions, are kept. 2 leaves no texture and cleans those frequencies too,
        which suits segmentation but fades faint lesions more. Higher values erase anatomy.
    target_noise : float, optional
        The standard deviation to leave in flat tissue, in place of a strength. The noise keeps the
        shape of its power spectrum (NPS), as it would at a higher dose. A slice that has no more
        noise than this is returned as it is. Use it to bring a cohort to one noise level.
    noise : float or NoiseModel, optional
        A `NoiseModel` gives the NPS, which is otherwise measured. A number is the standard
        deviation of white noise, all of which is then removed. CT noise is not white, so keep that
        for synthetic tests, and give a known level of CT noise as `noise_level`.
    noise_level : float or array_like, optional
        The standard deviation of the CT noise: a number, or a map shaped like `mask`. Nothing is
        removed where the map is 0 or NaN. Give it if you know it better than the image shows it,
        as in a fine-grained material or inside an iterative reconstruction.
    gamma : float, optional
        For `"fdsc2"` only. A patch of n pixels is coded until its squared residual is at most
        γ·n·σ². The default is 0.08, and more is smoother and quicker.
    eta : float, optional
        For `"fdsc2"` only: the weight of the noisy image in the result, counted in patches. The
        default is 0, and about 15 leaves a natural texture.
    mask : array_like of bool, optional
        True where the pixels are image data. It has the image's shape, or one slice's. The other
        pixels, and any NaN, are padding, which is never used and is returned as it is. Without a
        mask, a constant that fills the corners or lies well beyond all other values is padding.
    water : float, optional
        How far water lies above air in the image's units, which is 1000 for HU. It only helps to
        tell the object from air when the noise is measured, and is seldom needed.
    spacing : sequence of float, optional
        The voxel size of a regular stack, in the order of the array's axes. If the slices are at
        most 10 pixels apart, `"learned"` denoises each with its neighbours. Only that ratio counts.
    axis : int, optional
        The axis that runs across the slices, among the last three. Give -1 for nibabel's
        `(x, y, z)`. Without it, a shape whose slices seem to come last is refused.
    neighbours : bool, optional
        Whether to use neighbouring slices, whatever the spacing. Give `False` for a stack of
        repeated scans.
    joint : bool
        Whether to denoise the volumes of `(t, z, y, x)` together. They must be times, phases or
        energies of one place, since nothing is registered. It needs `"learned"`, and takes no
        `target_noise`, `noise_level` or number for `noise`.
    threads : int, optional
        The number of threads; by default `default_threads()`. The result does not depend on it.
    progress : callable, optional
        It is called with the share that is done, from 0 to 1. An exception from it ends the call.

    Returns
    -------
    numpy.ndarray
        The denoised image, in the same shape and units. It is float64 for float64, and float32
        otherwise. A masked array gives a masked array, a Dask array a lazy Dask array, and a
        PyTorch tensor a tensor.

    Raises
    ------
    ValueError
        If a value or a shape is wrong, or two options do not go together. The message names it.
    TypeError
        If an argument has the wrong type.

    Examples
    --------
    A rod of 100 HU in water loses over half of its noise, and keeps its contrast.

    >>> import numpy as np
    >>> import fdsc
    >>> rod = np.hypot(*np.ogrid[-48:48, -48:48]) < 20
    >>> truth = 100.0 * rod
    >>> noisy = fdsc.simulate(truth, sigma=20)
    >>> clean = fdsc.denoise(noisy)
    >>> print((clean - truth).std() < 10, clean[rod].mean().round(-1))
    True 100.0
    """
    given = dict(locals())
    of_the_call = {name: given.pop(name) for name in _OF_THE_CALL}
    return Denoiser(**given)(**of_the_call)
