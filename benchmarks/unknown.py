"""What the networks do with what no training scene holds: materials, shapes, and nothing at all."""

import numpy as np
from scipy import ndimage, stats
from skimage.restoration import denoise_tv_chambolle

import fdsc
import scans
from drawn import SHARP, SOFT, ct_noise, decibels, materials
from results import cached, print_table
from scans import Volume

PRESETS = ("fast", "balanced", "best")
# No choice of scenes, networks or constants was made on the last three.
MATERIALS = ("foam", "sand", "wood", "alloy", "weave", "scaffold")
SHAPE = (12, 128, 128)
OPTIONS = {
    "`grouped`": {"method": "grouped"},
    "Default, no neighbours": {},
    "Default": {"neighbours": True},
    "Default, strength 2": {"neighbours": True, "strength": 2},
    "`best`, strength 2": {"neighbours": True, "strength": 2, "preset": "best"},
}


@cached
def plain_filters(noisy: Volume, truth: Volume, sigma: float) -> float:
    """The better of a 3-D Gaussian and 3-D total variation, each tuned on the truth."""
    blurred = (ndimage.gaussian_filter(noisy, width) for width in np.arange(0.3, 1.7, 0.1))
    flattened = (
        denoise_tv_chambolle(noisy, weight=sigma * w) for w in (0.15, 0.25, 0.4, 0.6, 0.9, 1.3)
    )
    return max(decibels(noisy, result, truth) for result in (*blurred, *flattened))


def print_materials() -> None:
    labels, rows = [], []
    for name in MATERIALS:
        truth = materials.sample(getattr(materials, name), SHAPE)
        for sigma in (40, 200):
            noisy = truth + ct_noise(SHAPE, sigma, 0.3)
            results = (fdsc.denoise(noisy, **options) for options in OPTIONS.values())
            gains = [decibels(noisy, result, truth) for result in results]
            labels.append(f"{name}, {sigma} HU")
            rows.append(
                [fdsc.noise_sigma(noisy) / sigma, *gains, plain_filters(noisy, truth, sigma)]
            )
    lines = zip([*labels, "Mean"], [*rows, np.mean(rows, 0)], strict=True)
    print_table(
        "Materials: σ read over the true σ, and gain over the input in dB",
        ["", "σ read", *OPTIONS, "3-D TV or Gaussian"],
        ([label, f"{row[0]:.2f}", *(f"{gain:.1f}" for gain in row[1:])] for label, row in lines),
    )


def print_shapes() -> None:
    rows, window = [], np.s_[64:128, 48:144]
    for shape in materials.SHAPES:
        for contrast in (200, 1000):
            truth = ndimage.gaussian_filter(contrast * shape(192).astype(np.float32), 0.5)
            noisy, pattern = (
                truth + ct_noise(truth.shape, 25, SHARP),
                truth[window] - truth[window].mean(),
            )
            options = [{"method": "grouped"}, *({"preset": preset} for preset in PRESETS)]
            rows.append([f"{shape.__name__.replace('_', ' ')}, {contrast} HU"])
            for result in (fdsc.denoise(noisy, **chosen)[window] for chosen in options):
                kept = np.sum(result * pattern) / np.sum(pattern**2)
                rows[-1].append(
                    f"{decibels(noisy[window], result, truth[window]):+.1f}, {kept:.0%}"
                )
    print_table(
        "Shapes: gain in dB, and contrast kept",
        ["", "`grouped`", *(f"`{p}`" for p in PRESETS)],
        rows,
    )


def spottiness(images: Volume) -> str:
    """The excess kurtosis about the local mean, in units of the local level."""
    left = (images - ndimage.gaussian_filter(images, (0, 8, 8)))[:, 16:-16, 16:-16]
    level = np.sqrt(ndimage.gaussian_filter(left**2, (0, 20, 20)))
    return f"{stats.kurtosis(left / level, None):+.2f}"


def print_spots() -> None:
    kernels = {"White": None, "Sharp": SHARP, "Soft": SOFT, "Very soft": 0.15, "Softest": 0.12}
    stacks = {name: ct_noise((8, 192, 192), kernel=kernel) for name, kernel in kernels.items()}
    stacks["Plastic, cone-beam"] = scans.load("cone-beam")[:8, 176:336, 176:336]
    rows = (
        [name, spottiness(stack)]
        + [
            " / ".join(
                spottiness(fdsc.denoise(stack, preset=p, neighbours=n)) for n in (False, True)
            )
            for p in PRESETS
        ]
        for name, stack in stacks.items()
    )
    print_table(
        "Excess kurtosis of what is left, without / with neighbours",
        ["", "Input", *(f"`{p}`" for p in PRESETS)],
        rows,
    )


if __name__ == "__main__":
    print_materials()
    print_shapes()
    print_spots()
