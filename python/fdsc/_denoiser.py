"""Denoising arrays and streams of slices."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fdsc import _arguments as arguments
from fdsc import _core
from fdsc._arguments import Array, Progress
from fdsc._dictionary import Dictionary
from fdsc._noise import NoiseModel, from_core, to_core

Method = Literal["grouped", "fdsc2"]
Preset = Literal["fast", "balanced", "best"]

# A stream hands the core about this many pixels for each thread at a time.
_PIXELS_A_THREAD = 2**19


class Denoiser:
    """Prepares once and denoises often. Any number of threads may call it, and it pickles.

    The arguments are those of `denoise`. With a given `noise`, calls after the first also skip
    the preparation of the dictionary for it.
    """

    def __init__(
        self,
        dictionary: Dictionary | None = None,
        *,
        method: Method = "grouped",
        preset: Preset = "balanced",
        strength: float = 1.0,
        noise: float | NoiseModel | None = None,
        gamma: float | None = None,
        eta: float | None = None,
        water: float | None = None,
        threads: int | None = None,
    ) -> None:
        if not isinstance(dictionary, Dictionary | None):
            hint = "; a noise level goes by name, as noise=25" * isinstance(dictionary, int | float)
            raise TypeError(
                f"dictionary must be a Dictionary, not {type(dictionary).__name__}{hint}"
            )
        options = _core.Options()
        options.method = _choice("method", method, _core.Method)
        options.preset = _choice("preset", preset, _core.Preset)
        options.strength = arguments.number("strength", strength)
        options.water = arguments.optional_number("water", water)
        if isinstance(noise, NoiseModel):
            options.noise = model = to_core(noise)
            noise = from_core(model)  # without its map, which a pickle has no use for
        else:
            options.noise = arguments.optional_number("noise", noise)
        for name, value in (("gamma", gamma), ("eta", eta)):
            if value is not None:
                setattr(options, name, arguments.number(name, value))
                if method != "fdsc2":
                    raise ValueError(f"{name} applies only to method 'fdsc2'")

        self._dictionary = dictionary
        self._options: dict[str, Any] = dict(
            method=method, preset=preset, strength=strength, noise=noise, gamma=gamma, eta=eta,
            water=water, threads=threads,
        )  # fmt: skip
        self._threads = arguments.thread_count(threads)
        self._core = _core.Denoiser((dictionary or Dictionary.builtin())._core, options)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Denoiser, **self._options), (self._dictionary,)

    def __call__(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        spacing: Sequence[float] | None = None,
        progress: Progress | None = None,
    ) -> Array:
        """Denoise a slice or a series, as `denoise` does."""
        # Nobody can hold a Dask array without having imported Dask.
        dask_array = sys.modules.get("dask.array")
        if dask_array is not None and isinstance(image, dask_array.Array):
            from fdsc._lazy import denoise_lazily

            if progress is not None:
                raise ValueError("progress does not apply to a Dask array; use Dask's own")
            return denoise_lazily(self, image, mask, spacing)  # type: ignore[no-any-return]
        return self._part(arguments.image_array(image), mask, spacing, progress=progress)

    def stream(
        self, slices: Sequence[ArrayLike], *, spacing: Sequence[float] | None = None
    ) -> Iterator[Array]:
        """Yield the slices of a series that need not fit in memory, as a call would give them.

        `slices` may load each one on demand. Each is read once, in order, and up to 8 once more
        at the start, for the noise spectrum (more, if those show no noise).

        NaN marks padding, and masked values come back as NaN.
        """
        if not hasattr(slices, "__getitem__"):
            raise TypeError(f"slices must be a sequence, not {type(slices).__name__}")
        count = len(slices)
        if count == 0:
            return
        held, held_from, done = [_own_copy(slices[0])], 0, 0
        denoiser = self._fitted_to(
            (count, *_stacked(held).shape[1:]),
            lambda sample: [_stacked([_own_copy(slices[i]) if i else held[0] for i in sample])],
        )
        reach = self._reach(spacing)
        threads = self._threads or _core.default_threads()
        # The neighbours of each step are coded again, so a step is long beside them.
        step = max(1, 6 * reach, threads * _PIXELS_A_THREAD // max(1, np.size(held[0])))
        while done < count:
            end = min(done + step, count)
            unread = range(held_from + len(held), min(end + reach, count))
            held += [_own_copy(slices[i]) for i in unread]
            wanted = slice(done - held_from, end - held_from)
            yield from denoiser._part(_stacked(held), None, spacing, wanted)
            done, keep_from = end, max(end - reach, 0)
            held, held_from = held[keep_from - held_from :], keep_from

    def _reach(self, spacing: Sequence[float] | None) -> int:
        return self._core.reach(*arguments.stack_spacing(spacing, 3))

    def _fitted_to(
        self, shape: tuple[int, ...], read: Callable[[list[int]], Sequence[Array]]
    ) -> "Denoiser":
        """The same denoiser, with a series' noise model. `read` gives some slices, and any mask."""
        if self._options["noise"] is not None:
            return self
        for sample in _core.noise_samples(*shape):
            values, *mask = read(sample)
            pixels = arguments.slices("image", values)
            data = arguments.mask_samples(mask[0] if mask else None, pixels.shape)
            model = _core.estimate_noise(pixels, data, self._options["water"], self._threads)
            if model.sigma > 0:
                break
        options: dict[str, Any] = self._options | {"noise": from_core(model)}
        return Denoiser(self._dictionary, **options)

    def _part(
        self,
        image: Array,
        mask: ArrayLike | None,
        spacing: Sequence[float] | None,
        wanted: slice = slice(0, None),
        progress: Progress | None = None,
    ) -> Array:
        """The wanted slices; the others serve as their neighbours."""
        pixels = arguments.slices("image", image)
        result = np.empty(pixels[wanted].shape, arguments.result_dtype(image.dtype))
        self._core.part(
            pixels,
            arguments.mask_samples(mask, pixels.shape),
            arguments.stack_spacing(spacing, pixels.ndim),
            wanted.start,
            result,
            self._threads,
            arguments.callback(progress),
        )
        if arguments.is_masked(image):
            hidden = np.ma.getmaskarray(image)[wanted].copy()
            result[hidden] = np.asarray(image)[wanted][hidden]
            return np.ma.MaskedArray(result, hidden)
        return result


def denoise(
    image: ArrayLike,
    dictionary: Dictionary | None = None,
    *,
    method: Method = "grouped",
    preset: Preset = "balanced",
    strength: float = 1.0,
    noise: float | NoiseModel | None = None,
    gamma: float | None = None,
    eta: float | None = None,
    mask: ArrayLike | None = None,
    water: float | None = None,
    spacing: Sequence[float] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Remove noise from a CT slice or series.

    Parameters
    ----------
    image
        `(y, x)` or `(z, y, x)`, of any real dtype, in any units. It is never changed. A Dask array
        gives a lazy Dask array.
    dictionary
        From normal-dose images; the built-in one by default.
    method
        `"grouped"`, or the published `"fdsc2"`.
    preset
        The grouped coder's trade of time for quality.
    strength
        0 returns the input, and more removes more. At 1 a fine grain remains, as in a normal-dose
        scan; 2 leaves almost none.
    noise
        `None` estimates it. A `NoiseModel` gives its spectrum. A number is the standard deviation
        of white noise, of which no grain is then left; real CT noise is not white.
    gamma, eta
        For FD-SC2: the bound on a patch's residual, and the noisy image's weight in the result.
    mask
        True where pixels are image data. The rest, and any NaN, is padding: never used, and
        returned as it is. Without a mask, a constant that fills the corners, or lies well beyond
        all other values, is found as padding.
    water
        How far water lies above air in the image's units (1000 for HU). `None` finds it.
    spacing
        The voxel size in mm, in array order. With `preset="best"`, thin slices of a regular stack
        are then denoised with their neighbours.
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
    >>> noisy = np.random.default_rng(0).normal(40, 20, (64, 64))
    >>> bool(denoise(noisy).std() < 10)
    True
    """
    denoiser = Denoiser(
        dictionary, method=method, preset=preset, strength=strength, noise=noise, gamma=gamma,
        eta=eta, water=water, threads=threads,
    )  # fmt: skip
    return denoiser(image, mask=mask, spacing=spacing, progress=progress)


def _choice(name: str, value: str, enumeration: Any) -> Any:
    members = enumeration.__members__
    if not isinstance(value, str) or value not in members:
        raise ValueError(f"{name} must be one of {', '.join(members)}, not {value!r}")
    return members[value]


def _own_copy(plane: ArrayLike) -> Array:
    """A lazy sequence may reuse its buffer. Masked values become NaN."""
    return arguments.slices("slices", plane) if arguments.is_masked(plane) else np.array(plane)


def _stacked(slices: list[Array]) -> Array:
    shapes = {np.shape(plane) for plane in slices}
    if len(shapes) > 1 or len(min(shapes)) != 2:
        raise ValueError(f"slices must be 2-D and of one shape, not {sorted(shapes)}")
    return np.stack(slices) if len(slices) > 1 else slices[0][np.newaxis]
