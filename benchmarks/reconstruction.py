"""fdsc as the prior of an iterative reconstruction, beside total variation in the same loop."""

from functools import partial

import numpy as np
from skimage import transform
from skimage.restoration import denoise_tv_chambolle

import fdsc
import scans
from drawn import projections
from results import print_table
from scans import Volume

SIDE = 256
# Views, photons a ray, and weights of total variation in HU, about the best one.
SCANS = {"Low counts": (180, 2e4, (3, 4, 6)), "Sparse views": (80, 1e6, (1, 1.5, 2))}
# A strength, and the level over that of the plain reconstruction. The first is the manual's.
SETTINGS = ((0.25, 0.7), (0.1, 1.5), (0.1, 2.2))


def row(name: str, truth: Volume) -> list[str]:
    views, photons, weights = SCANS[name]
    scan = projections.Reconstruction(truth, views, photons)
    sigma = fdsc.noise_sigma([scan.image])
    flattened = [
        scan.errors(partial(denoise_tv_chambolle, weight=hu * projections.WATER / 1000))
        for hu in weights
    ]
    told = [
        scan.errors(partial(fdsc.Denoiser(strength=strength), noise_level=share * sigma))
        for strength, share in SETTINGS
    ]
    best_flattened, best_told = (min(runs, key=lambda run: run[-1]) for runs in (flattened, told))
    runs = best_flattened, scan.errors(fdsc.Denoiser()), told[0], best_told
    cells = (f"{run[-1]:.1f} ({min(run):.1f})" for run in runs)
    return [name, f"{scan.error(scan.image):.1f}", *cells]


if __name__ == "__main__":
    plane = np.maximum(scans.load("normal-dose/abdomen")[10], -1000)
    smaller = transform.resize(plane, (SIDE, SIDE), anti_aliasing=True)
    print_table(
        "RMS error in HU after 100 passes (and at the best pass)",
        ["", "SART", "Tuned TV", "fdsc, no settings", "fdsc, as in the manual", "fdsc, tuned"],
        (row(name, smaller) for name in SCANS),
    )
