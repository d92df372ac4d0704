"""Remove noise from CT images, and keep the small details that a diagnosis rests on.

`denoise` does the whole job with no options. `Denoiser` prepares once for many calls, and streams
series that do not fit in memory. `estimate_noise` measures the noise, and `simulate` adds the noise
of a lower dose. `fdsc.io` reads and writes scans, and `fdsc.evaluation` measures image quality.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fdsc._core import FormatError, version
from fdsc._library import default_threads, instruction_set, instruction_sets, weights_digest

if TYPE_CHECKING:
    from fdsc import evaluation, io
    from fdsc._denoiser import Denoiser, denoise
    from fdsc._dictionary import Dictionary
    from fdsc._noise import NoiseModel, estimate_noise, noise_sigma
    from fdsc._steps import compose, decompose, omp, prune
    from fdsc.evaluation import simulate

__version__ = version()
__all__ = [
    "Denoiser",
    "Dictionary",
    "FormatError",
    "NoiseModel",
    "compose",
    "decompose",
    "default_threads",
    "denoise",
    "estimate_noise",
    "evaluation",
    "instruction_set",
    "instruction_sets",
    "io",
    "noise_sigma",
    "omp",
    "prune",
    "simulate",
    "weights_digest",
]

# Loaded on first use, so that `fdsc --help` does not wait for NumPy.
_HOMES = {
    "_denoiser": ("Denoiser", "denoise"),
    "_dictionary": ("Dictionary",),
    "_noise": ("NoiseModel", "estimate_noise", "noise_sigma"),
    "_steps": ("compose", "decompose", "omp", "prune"),
    "evaluation": ("simulate",),
}


def __getattr__(name: str) -> Any:
    if name in ("evaluation", "io"):
        return import_module(f"fdsc.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fdsc.{module}"), name)
    raise AttributeError(f"module 'fdsc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
