"""The noise that `fdsc.simulate` adds to full-dose slices, beside that of their quarter dose."""

import numpy as np
from scipy import ndimage

import scans
from fdsc.evaluation import noise_power_spectrum, simulate
from results import print_table

SLICES = 3  # of each set
CENTRE = np.s_[:, 192:320, 192:320]
MAP_BLUR = (0, 10, 10)  # pixels


def row(name: str, low: scans.Volume, full: scans.Volume) -> list[str]:
    pixel = scans.pixel_size(f"pairs/{name}/full")
    noises = low - full, simulate(full, 0.25, spacing=(pixel, pixel)) - full
    body = full > -500
    maps = [np.sqrt(ndimage.gaussian_filter(noise**2, MAP_BLUR))[body] for noise in noises]
    return [
        name,
        " / ".join(f"{noise[body].std():.1f}" for noise in noises),
        " / ".join(f"{noise_power_spectrum(n[CENTRE], pixel).mean_frequency:.2f}" for n in noises),
        f"{np.corrcoef(*maps)[0, 1]:.2f}",
    ]


if __name__ == "__main__":
    print_table(
        "Noise added for a quarter dose: real / simulated",
        ["Set", "SD in the body, HU", "Mean frequency, cycles/mm", "Correlation of level maps"],
        (row(name, low[:SLICES], full[:SLICES]) for name, (low, full) in scans.pairs().items()),
    )
