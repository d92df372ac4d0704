"""Makes builtin.fdsc from procedural phantoms: `python cpp/data/make_builtin.py`, then rebuild."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import draw

import fdsc

SEED = 0
PHANTOMS = 24
SIDE = 256
OVERSAMPLING = 3
SHAPES = 260
ATOMS = 1024  # keeps the file under 3 MB

# HU, and how often: fat, muscle, organ, contrast agent, bone, gas.
TISSUES = [-100, 40, 60, 150, 400, -800]
SHARES = [0.3, 0.3, 0.2, 0.1, 0.07, 0.03]

Plane = NDArray[np.float64]


def smooth_field(random: np.random.Generator, side: int, sigma: float) -> Plane:
    field = ndimage.gaussian_filter(random.normal(size=(side, side)), sigma, mode="wrap")
    return np.asarray(field / field.std())


def overlapping_ellipses(random: np.random.Generator, side: int) -> Plane:
    """From organs down to vessels, each over the larger ones. Some are only a wall."""
    plane = np.zeros((side, side))
    for index in range(SHAPES):
        major = OVERSAMPLING * 60 * (1.2 / 60) ** ((index / SHAPES) ** 0.6)
        minor = max(major * random.uniform(0.15, 1), 1.5)
        centre, turn = random.uniform(0, side, 2), random.uniform(0, np.pi)
        inside = np.zeros(plane.shape, bool)
        inside[draw.ellipse(*centre, major, minor, plane.shape, turn)] = True
        wall = random.uniform(2, 7)
        if random.random() < 0.2 and minor > wall:
            inside[draw.ellipse(*centre, major - wall, minor - wall, plane.shape, turn)] = False
        plane[inside] = random.choice(TISSUES, p=SHARES) + random.normal(0, 15)
    return plane


def phantom(random: np.random.Generator) -> Plane:
    """Warped ellipses, blurred as a scanner and partial volume would blur them."""
    side = SIDE * OVERSAMPLING
    warp = [0.8 * OVERSAMPLING * smooth_field(random, side, 4 * OVERSAMPLING) for _ in range(2)]
    plane = ndimage.map_coordinates(
        overlapping_ellipses(random, side), np.indices((side, side)) + warp, order=1, mode="reflect"
    )
    sharp = ndimage.gaussian_filter(plane, OVERSAMPLING * random.uniform(0.25, 0.9))
    soft = ndimage.gaussian_filter(plane, OVERSAMPLING * 1.6)
    softness = np.clip(smooth_field(random, side, 8 * OVERSAMPLING), 0, 1)
    blurred = (sharp + softness * (soft - sharp))[::OVERSAMPLING, ::OVERSAMPLING]
    if random.random() < 1 / 3:  # a lung or bone kernel, which overshoots at edges
        blurred += 1.2 * (blurred - ndimage.gaussian_filter(blurred, 1))
    return np.asarray(blurred + 2 * smooth_field(random, SIDE, 1.2))


def main() -> None:
    random = np.random.default_rng(SEED)
    phantoms = [phantom(random) for _ in range(PHANTOMS)]
    dictionary = fdsc.Dictionary.build(phantoms, max_atoms=ATOMS, seed=SEED)
    dictionary.save(Path(__file__).with_name("builtin.fdsc"))


if __name__ == "__main__":
    main()
