"""The core's denoiser over arrays whose slices come first. Calls, streams and Dask all use it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fdsc import _arguments as arguments
from fdsc import _core
from fdsc._arguments import Array, Progress
from fdsc._dictionary import Dictionary
from fdsc._noise import NoiseModel, SampleReader, from_core, from_samples, to_core
from fdsc._series import Series, mask_bytes

# A keyword of `Denoiser` that is not named here is a number in the core's Options.
_CHOICES = {"method": _core.Method, "preset": _core.Preset}
_FLAGS = ("neighbours",)
_FDSC2_ONLY = ("gamma", "eta")
_NOT_IN_THE_CORE = ("joint", "threads")


class Engine:
    """Checks the keywords of `Denoiser`, and prepares for them. It pickles."""

    def __init__(self, dictionary: Dictionary | None, keywords: dict[str, Any]) -> None:
        if not isinstance(dictionary, Dictionary | None):
            hint = "; a noise level goes by name, as noise=25" * isinstance(dictionary, int | float)
            raise TypeError(
                f"dictionary must be a Dictionary, not {type(dictionary).__name__}{hint}"
            )
        self.dictionary, self.keywords = dictionary, dict(keywords)
        if keywords["method"] is None:
            self.keywords["method"] = "learned" if dictionary is None else "grouped"
        if isinstance(noise := keywords["noise"], NoiseModel):
            self.keywords["noise"] = from_core(to_core(noise))  # a pickle has no use for its map
        self.threads = arguments.thread_count(keywords["threads"])
        self.joint = bool(arguments.optional_flag("joint", keywords["joint"]))
        options = _core_options(self.keywords)
        self._core = (
            _core.Denoiser(options)
            if dictionary is None
            else _core.Denoiser(dictionary._core, options)
        )
        if self.joint:  # shows a wrong combination now
            self.part(Series(np.zeros((1, 1, 1, 1))))

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.dictionary, self.keywords)

    def reach(self, spacing: Sequence[float] | None) -> int:
        return self._core.reach(*arguments.stack_spacing(spacing))

    def fitted_to(self, shape: tuple[int, ...], read: SampleReader) -> Engine:
        """The same, with a series' noise model if it would measure one on each call."""
        if not self._core.measures_spectrum():
            return self
        model = from_samples(
            _core.estimate_noise, shape, read, self.keywords["water"], self.threads
        )
        return Engine(self.dictionary, self.keywords | {"noise": from_core(model)})

    def part(
        self, series: Series, wanted: slice = slice(0, None), progress: Progress | None = None
    ) -> Array:
        """The wanted slices of a checked series; the others serve as their neighbours."""
        image, spacing = series.image, arguments.stack_spacing(series.spacing)
        pixels = arguments.slices("image", image, (4,) if self.joint else (2, 3))
        mask, level = mask_bytes(series.mask), series.noise_level
        if np.ndim(level):
            level = arguments.samples("noise_level", level, None)  # Dask's chunks have any dtype
        result = np.empty(pixels[wanted].shape, arguments.result_dtype(image.dtype))
        execution = self.threads, progress
        if not self.joint:
            self._core.part(pixels, mask, spacing, level, wanted.start, result, *execution)
        elif level is not None:
            raise ValueError("joint denoising takes no noise_level")
        else:
            volumes, results = list(pixels.swapaxes(0, 1)), list(result.swapaxes(0, 1))
            masks = [None if mask is None else mask[:, t] for t in range(len(volumes))]
            self._core.joint(volumes, masks, spacing, wanted.start, results, *execution)
        if arguments.is_masked(image):
            hidden = np.ma.getmaskarray(image)[wanted].copy()
            result[hidden] = np.asarray(image)[wanted][hidden]
            return np.ma.MaskedArray(result, hidden)
        return result


def _core_options(keywords: dict[str, Any]) -> _core.Options:
    """Each keyword sets the core's option of the same name; None leaves the core's default."""
    options = _core.Options()
    for name, value in keywords.items():
        if name in _CHOICES:
            setattr(options, name, _choice(name, value, _CHOICES[name]))
        elif name not in _NOT_IN_THE_CORE and value is not None:
            setattr(options, name, _core_value(name, value))
            if name in _FDSC2_ONLY and keywords["method"] != "fdsc2":
                raise ValueError(f"{name} applies only to method 'fdsc2'")
    return options


def _core_value(name: str, value: object) -> object:
    if name == "noise" and isinstance(value, NoiseModel):
        return to_core(value)
    return arguments.optional_flag(name, value) if name in _FLAGS else arguments.number(name, value)


def _choice(name: str, value: str, enumeration: Any) -> Any:
    members = enumeration.__members__
    if not isinstance(value, str) or value not in members:
        raise ValueError(f"{name} must be one of {', '.join(members)}, not {value!r}")
    return members[value]
