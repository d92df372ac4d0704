"""Denoising arrays and streams of slices."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fdsc import _arguments as arguments
from fdsc import _core
from fdsc._arguments import Array, Progress
from fdsc._dictionary import Dictionary
from fdsc._noise import NoiseModel, SampleReader, from_core, from_samples, to_core

Method = Literal["learned", "grouped", "fdsc2"]
Preset = Literal["fast", "balanced", "best"]

# A stream hands the core about this many pixels for each thread at a time.
_PIXELS_A_THREAD = 2**20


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
        noise: float | NoiseModel | None = None,
        gamma: float | None = None,
        eta: float | None = None,
        water: float | None = None,
        neighbours: bool | None = None,
        threads: int | None = None,
    ) -> None:
        if not isinstance(dictionary, Dictionary | None):
            hint = "; a noise level goes by name, as noise=25" * isinstance(dictionary, int | float)
            raise TypeError(
                f"dictionary must be a Dictionary, not {type(dictionary).__name__}{hint}"
            )
        if not isinstance(neighbours, bool | np.bool_ | None):
            raise TypeError(f"neighbours must be True, False or None, not {neighbours!r}")
        if method is None:
            method = "learned" if dictionary is None else "grouped"
        options = _core.Options()
        options.neighbours = neighbours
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
            water=water, neighbours=neighbours, threads=threads,
        )  # fmt: skip
        self._threads = arguments.thread_count(threads)
        self._core = (
            _core.Denoiser(options)
            if dictionary is None
            else _core.Denoiser(dictionary._core, options)
        )

    @property
    def method(self) -> Method:
        """The method that it uses."""
        return self._options["method"]  # type: ignore[no-any-return]

    def reach(self, spacing: Sequence[float] | None = None) -> int:
        """How many neighbours on each side a slice's result depends on, at this spacing."""
        return self._core.reach(*arguments.stack_spacing(spacing))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Denoiser, **self._options), (self._dictionary,)

    def __call__(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        spacing: Sequence[float] | None = None,
        noise_level: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Array:
        """Denoise a slice or a series, as `denoise` does."""
        # Nobody can hold a Dask array without having imported Dask.
        dask_array = sys.modules.get("dask.array")
        if dask_array is not None and isinstance(image, dask_array.Array):
            from fdsc._lazy import denoise_lazily

            if progress is not None:
                raise ValueError("progress does not apply to a Dask array; use Dask's own")
            return denoise_lazily(self, image, mask, spacing, noise_level)  # type: ignore[no-any-return]
        values = arguments.image_array(image)
        data = arguments.mask_samples(mask, values.shape)
        arguments.check_not_empty(data)
        return self._part(values, data, noise_level, spacing, progress=progress)

    def stream(
        self,
        slices: Sequence[ArrayLike],
        *,
        mask: ArrayLike | None = None,
        spacing: Sequence[float] | None = None,
        noise_level: ArrayLike | None = None,
    ) -> Iterator[Array]:
        """Yield the slices of a series that need not fit in memory, as a call would give them.

        `slices` may load each one on demand, and each is read once, in order. Unless they are given
        a `noise`, the methods that use a dictionary first read up to 8 for the noise spectrum
        (more, if those show no noise).

        NaN marks padding, and masked values come back as NaN.
        """
        if not hasattr(slices, "__getitem__"):
            raise TypeError(f"slices must be a sequence, not {type(slices).__name__}")
        count = len(slices)
        if count == 0:
            return
        held, held_from, done = [_own_copy(slices[0])], 0, 0
        shape = (count, *_stacked(held).shape[1:])
        maps = arguments.mask_samples(mask, shape), arguments.level_samples(noise_level, shape)
        arguments.check_not_empty(mask)

        def read(sample: list[int]) -> tuple[Array, Array | None]:
            planes = [_own_copy(slices[i]) if i else held[0] for i in sample]
            return _stacked(planes), _rows(maps[0], sample)

        denoiser, reach = self._fitted_to(shape, read), self.reach(spacing)
        threads = self._threads or _core.default_threads()
        step = max(1, threads * _PIXELS_A_THREAD // max(1, np.size(held[0])))
        while done < count:
            end = min(done + step, count)
            unread = range(held_from + len(held), min(end + reach, count))
            held += [_own_copy(slices[i]) for i in unread]
            window = slice(held_from, held_from + len(held))
            wanted = slice(done - held_from, end - held_from)
            data, level = (_rows(values, window) for values in maps)
            yield from denoiser._part(_stacked(held), data, level, spacing, wanted)
            done, keep_from = end, max(end - reach, 0)
            held, held_from = held[keep_from - held_from :], keep_from

    def _fitted_to(self, shape: tuple[int, ...], read: SampleReader) -> "Denoiser":
        """The same denoiser, with a series' noise model if it would measure one on each call."""
        if not self._core.measures_spectrum():
            return self
        model = from_samples(
            _core.estimate_noise, shape, read, self._options["water"], self._threads
        )
        options: dict[str, Any] = self._options | {"noise": from_core(model)}
        return Denoiser(self._dictionary, **options)

    def _part(
        self,
        image: Array,
        mask: ArrayLike | None,
        noise_level: ArrayLike | None,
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
            arguments.stack_spacing(spacing),
            arguments.level_samples(noise_level, pixels.shape),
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
    method: Method | None = None,
    preset: Preset = "balanced",
    strength: float = 1.0,
    noise: float | NoiseModel | None = None,
    noise_level: ArrayLike | None = None,
    gamma: float | None = None,
    eta: float | None = None,
    mask: ArrayLike | None = None,
    water: float | None = None,
    spacing: Sequence[float] | None = None,
    neighbours: bool | None = None,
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
    neighbours
        Decides that outright. Use `False` for a stack of repeats or of time points.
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
        eta=eta, water=water, neighbours=neighbours, threads=threads,
    )  # fmt: skip
    return denoiser(image, mask=mask, spacing=spacing, noise_level=noise_level, progress=progress)


def _choice(name: str, value: str, enumeration: Any) -> Any:
    members = enumeration.__members__
    if not isinstance(value, str) or value not in members:
        raise ValueError(f"{name} must be one of {', '.join(members)}, not {value!r}")
    return members[value]


def _rows(values: Any, wanted: slice | list[int]) -> Any:
    """Some slices of a map; a number or None serves them all."""
    return values[wanted] if isinstance(values, np.ndarray) else values


def _own_copy(plane: ArrayLike) -> Array:
    """A lazy sequence may reuse its buffer. Masked values become NaN."""
    return arguments.slices("slices", plane) if arguments.is_masked(plane) else np.array(plane)


def _stacked(slices: list[Array]) -> Array:
    shapes = {np.shape(plane) for plane in slices}
    if len(shapes) > 1 or len(min(shapes)) != 2:
        raise ValueError(f"slices must be 2-D and of one shape, not {sorted(shapes)}")
    return np.stack(slices) if len(slices) > 1 else slices[0][np.newaxis]
