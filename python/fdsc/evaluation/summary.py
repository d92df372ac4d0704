"""Every measure that the images at hand allow, and the table that shows them."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fdsc._noise import noise_sigma
from fdsc.evaluation.fidelity import Fidelity, compare_alike
from fdsc.evaluation.images import Slices, matching, object_mask, positive, spread, without_padding
from fdsc.evaluation.observer import Detectability, detectability
from fdsc.evaluation.spectrum import REGION_SIDE, NoiseSpectrum, flat_regions, noise_power_spectrum
from fdsc.evaluation.transfer import TransferFunction, regions_around, task_transfer_function
from fdsc.evaluation.windows import Window, automatic_window, checked_window

SAMPLE_SLICES = 16  # for the noise and the removed part; scores against a truth use every slice
SAMPLE_PIXELS = 2**24  # of an image, at most, so that large slices need little memory


@dataclass(frozen=True)
class Removed:
    """The input less the image, inside the object."""

    mean: float
    sigma: float


@dataclass(frozen=True)
class Evaluation:
    """The measures that `evaluate` took. Print it for a table.

    Each dictionary has the keys `"input"`, `"image"` and `"truth"`, as far as those images were
    given and the measure could be taken.

    Attributes
    ----------
    images : dict
        The images themselves, each as a sequence of slices.
    window : tuple of float
        The window for PSNR and SSIM.
    pixel_size : float or None
        The side of a pixel in mm, if it was given.
    fidelity : dict of Fidelity
        The scores against the truth, all taken on the same pixels.
    noise : dict of NoiseSpectrum
        The noise level, and the NPS in the flattest 32 × 32 ROIs of the object. The same ROIs serve
        for every image.
    transfer : dict of TransferFunction
        The TTF of the insert.
    detectability : dict of Detectability
        The detectability of the insert, for `"image"` only.
    removed : Removed or None
        The `mean` and the standard deviation `sigma` of the input less the image, in the object.
    """

    images: dict[str, Slices]
    window: Window
    pixel_size: float | None
    fidelity: dict[str, Fidelity]
    noise: dict[str, NoiseSpectrum]
    transfer: dict[str, TransferFunction]
    detectability: dict[str, Detectability]
    removed: Removed | None

    @property
    def frequency_unit(self) -> str:
        """The unit of every frequency, which is cycles/mm if the pixel size is known."""
        return "cycles/pixel" if self.pixel_size is None else "cycles/mm"

    def table(self) -> list[list[str]]:
        """Return the table as text, with a header row and then a row for each measure."""
        window, unit = "window {:.5g} to {:.5g}".format(*self.window), self.frequency_unit
        removed = {"image": self.removed} if self.removed else {}
        rows: list[tuple[str, dict[str, Any], str]] = [
            (f"PSNR, dB ({window})", self.fidelity, "{0.psnr:.2f}"),
            (f"SSIM ({window})", self.fidelity, "{0.ssim:.3f}"),
            ("RMSE in the object", self.fidelity, "{0.rmse:.3g}"),
            ("Bias in the object", self.fidelity, "{0.bias:+.2g}"),
            ("Noise, SD", self.noise, "{0.sigma:.3g}"),
            ("SD in flat regions, with their anatomy", self.noise, "{0.region_sd:.3g}"),
            (f"Mean noise frequency, {unit}", self.noise, "{0.mean_frequency:.3f}"),
            ("Removed in the object, SD", removed, "{0.sigma:.3g}"),
            ("Removed in the object, mean", removed, "{0.mean:+.2g}"),
            ("Insert contrast", self.transfer, "{0.contrast:.4g}"),
            ("Noise around it (TTF needs 15 times less)", self.transfer, "{0.noise:.3g}"),
            (f"TTF at 50%, {unit}", self.transfer, "{0.f50:.3f}"),
            ("Detectability index", self.detectability, "{0.d_prime:.2f} +/- {0.error:.2f}"),
        ]
        return [["", *self.images]] + [
            [label, *(form.format(found[name]) if name in found else "" for name in self.images)]
            for label, found, form in rows
            if found
        ]

    def __str__(self) -> str:
        table = self.table()
        if len(table) == 1:
            return (
                f"Nothing to measure: no region of {REGION_SIDE} pixels a side fits in the object"
            )
        label_width, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        lines = (
            "   ".join(
                [label.ljust(label_width), *map(str.rjust, cells, widths, strict=True)]
            ).rstrip()
            for label, *cells in table
        )
        return "\n".join(lines)

    def as_dict(self) -> dict[str, Any]:
        """Return the measures and their curves for JSON. A number that is not finite is None."""
        result = {"frequency_unit": self.frequency_unit}
        result |= {name: value for name, value in vars(self).items() if name != "images"}
        return dict(_plain(result))


def evaluate(
    image: Slices,
    *,
    noisy: Slices | None = None,
    truth: Slices | None = None,
    pixel_size: float | None = None,
    window: Window | None = None,
    insert: tuple[float, float, float] | None = None,
    absent: Slices | None = None,
) -> Evaluation:
    """Take every measure of image quality that the given images allow.

    The noise level and the noise power spectrum (NPS) need only `image`. They are taken from up to
    16 evenly spread slices. Padding is left out of every measure, and nothing is registered.

    Parameters
    ----------
    image : array_like
        The slice or volume to judge. A scan that loads its slices on demand is never held whole.
    noisy : array_like, optional
        The same slices before denoising. They are measured too, as `"input"`.
    truth : array_like, optional
        The same slices without noise or at full dose, for PSNR, SSIM, RMSE and bias.
    pixel_size : float, optional
        The side of a pixel in mm. Without it, frequencies are in cycles per pixel.
    window : tuple of float, optional
        The window for PSNR and SSIM. The default is −160 to 240 for an image in HU, and otherwise
        most of the truth's range.
    insert : tuple of float, optional
        The `(y, x, radius)` in pixels of a round insert that is in every slice, for its task
        transfer function (TTF).
    absent : array_like, optional
        Slices like those of `image` but without the insert. With them, the insert's detectability
        is measured in place of its TTF, and each slice must be an independent scan.

    Returns
    -------
    Evaluation
        The measures, which print as a table.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc
    >>> from fdsc.evaluation import evaluate
    >>> truth = np.where(np.hypot(*np.ogrid[-64:64, -64:64]) < 56, 0, -1000)
    >>> noisy = fdsc.simulate(truth, sigma=25)
    >>> found = evaluate(fdsc.denoise(noisy), noisy=noisy, truth=truth, pixel_size=0.7)
    >>> round(found.fidelity["input"].rmse)
    25
    >>> found.noise["image"].region_sd < found.noise["input"].region_sd / 2
    True
    """
    if absent is not None and insert is None:
        raise ValueError("detectability needs the insert's position and radius")
    if insert is not None and np.shape(insert) != (3,):
        raise ValueError(f"insert must be (y, x, radius), not {insert!r}")
    scale = 1.0 if pixel_size is None else positive("pixel_size", pixel_size)
    named = {"input": noisy, "image": image, "truth": truth}
    given = {name: stack for name, stack in named.items() if stack is not None}
    images = dict(zip(given, matching(*given.values()), strict=True))
    most = min(SAMPLE_SLICES, math.ceil(SAMPLE_PIXELS / np.size(images["image"][0])))
    sample = {
        name: [without_padding(stack[z]) for z in spread(len(stack), most)]
        for name, stack in images.items()
    }
    cleanest = sample.get("truth", sample["image"])
    window = automatic_window(cleanest) if window is None else checked_window(window)

    fidelity, noise, transfer, observed, removed = {}, {}, {}, {}, None
    if truth is not None:
        scored = {name: stack for name, stack in images.items() if name != "truth"}
        fidelity = dict(zip(scored, compare_alike([*scored.values()], truth, window), strict=True))
    padding = [sum(0 * plane for plane in planes) for planes in zip(*sample.values(), strict=True)]
    guide = [plane + holes for plane, holes in zip(cleanest, padding, strict=True)]
    if flat := flat_regions(guide):
        for name, planes in sample.items():
            measured = noise_power_spectrum([planes[z][y, x] for z, y, x in flat], scale)
            noise[name] = replace(measured, sigma=noise_sigma(planes))
    if noisy is not None:
        planes_of = zip(sample["input"], sample["image"], guide, strict=True)
        difference = np.concatenate([(a - b)[object_mask(g)] for a, b, g in planes_of])
        if difference.size:
            removed = Removed(float(difference.mean()), float(difference.std()))
    if insert is not None:
        centre, radius = insert[:2], positive("the insert's radius", insert[2])
        if absent is None:
            for name, stack in images.items():
                transfer[name] = task_transfer_function(stack, centre, radius, scale)
        else:
            hits, misses = (regions_around(s, centre, 3 * radius) for s in (image, absent))
            observed["image"] = detectability(hits, misses, radius)
    return Evaluation(images, window, pixel_size, fidelity, noise, transfer, observed, removed)


def _plain(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__"):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if key != "plane"}
    if isinstance(value, np.ndarray | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
