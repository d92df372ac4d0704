"""fdsc as the prior of an iterative reconstruction, beside total variation in the same loop."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from skimage import transform
from skimage.restoration import denoise_tv_chambolle

import fdsc
import scans
from drawn import rms
from results import print_table
from scans import Volume

SIDE, PIXEL, WATER = 128, 2.5, 0.02  # mm, and per mm
SUBSETS, PASSES = 10, 100
SCANS = {"Low counts": (180, 2e4), "Sparse views": (40, 1e6)}  # views, and photons a ray


def projector(angles: Volume) -> sparse.csr_array:
    """Each pixel is shared between the two nearest rays of each view."""
    y, x = np.indices((SIDE, SIDE)).reshape(2, -1) - (SIDE - 1) / 2
    rays = round(1.5 * SIDE)
    views = []
    for angle in angles:
        whole, part = np.divmod(x * np.cos(angle) + y * np.sin(angle) + rays / 2, 1)
        places = np.r_[whole, whole + 1].astype(int), np.tile(np.arange(x.size), 2)
        views.append(sparse.csr_array((PIXEL * np.r_[1 - part, part], places), (rays, x.size)))
    return sparse.vstack(views, "csr")


def data_pass_for(truth: Volume, views: int, photons: float) -> Callable[[Volume], Volume]:
    """One pass of ordered-subsets SART."""
    random, subsets = np.random.default_rng(0), []
    for first in range(SUBSETS):
        matrix = projector(np.pi * np.arange(first, views, SUBSETS) / views)
        counts = random.poisson(photons * np.exp(-(matrix @ truth.ravel())))
        subsets.append(
            (matrix, np.log(photons / counts.clip(1)), matrix.sum(1).clip(1e-6), matrix.sum(0))
        )

    def data_pass(image: Volume) -> Volume:
        values = image.ravel()
        for matrix, measured, lengths, weights in subsets:
            values = values + (measured - matrix @ values) / lengths @ matrix / weights
        return values.reshape(image.shape)

    return data_pass


def row(name: str, truth: Volume) -> list[str]:
    data_pass, start = data_pass_for(truth, *SCANS[name]), np.zeros_like(truth)
    for _ in range(20):
        start = data_pass(start)

    def errors(prior: Callable[[Volume], Volume]) -> list[float]:
        images = [start]
        for _ in range(PASSES):
            images.append(prior(data_pass(images[-1])))
        return [rms(image - truth) * 1000 / WATER for image in images[1:]]

    denoiser = fdsc.Denoiser(water=WATER)
    runs = [
        min(
            (
                errors(partial(denoise_tv_chambolle, weight=hu * WATER / 1000))
                for hu in (1, 2, 4, 8, 16)
            ),
            key=lambda run: run[-1],
        ),
        errors(denoiser),
        errors(partial(denoiser, noise_level=fdsc.noise_sigma([start]) / 2)),
    ]
    return [
        name,
        f"{rms(start - truth) * 1000 / WATER:.1f}",
        *(f"{run[-1]:.1f} ({min(run):.1f})" for run in runs),
    ]


if __name__ == "__main__":
    plane = np.maximum(scans.load("normal-dose/abdomen")[10], -1000)
    attenuation = WATER * (1 + transform.resize(plane, (SIDE, SIDE), anti_aliasing=True) / 1000)
    print_table(
        f"RMS error in HU after {PASSES} passes (and at the best pass)",
        ["", "SART", "Tuned TV", "fdsc, level read on each pass", "fdsc, with `noise_level`"],
        (row(name, attenuation.astype(np.float64)) for name in SCANS),
    )
