"""Samples that fill the field, and flat shapes, of kinds that no training scene holds.

Each gives values from 0 to 1. The tests and benchmarks/materials.py share them.
"""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import KDTree


def _cells(shape, size, stretch=1):
    """The distance of each voxel to the seed of its Voronoi cell and to its wall, and the cell."""
    extent = np.add(shape, 2 * size) / (stretch, 1, 1)
    random = np.random.default_rng(7)
    seeds = random.random((int(extent.prod() / size**3), 3)) * extent
    voxels = (np.indices(shape).reshape(3, -1).T + size) / (stretch, 1, 1)
    distances, cells = KDTree(seeds).query(voxels, 2)
    near, wall = distances[:, 0], np.diff(distances)[:, 0] / 2
    return near.reshape(shape), wall.reshape(shape), cells[:, 0].reshape(shape)


def foam(shape):
    return _cells(shape, 13)[1] < 0.8


def sand(shape):
    near, wall, _ = _cells(shape, 10)
    return (wall > 0.7) & (near < 7.5)


def wood(shape):
    return _cells(shape, 6, stretch=12)[1] < 0.9


def alloy(shape):
    cell = _cells(shape, 11)[2]
    return np.random.default_rng(8).random(cell.max() + 1)[cell]


def weave(shape):
    z, y, x = np.indices(shape)

    def threads(across, along):
        height = 3.5 * np.sin(np.pi * along / 11) * (-1.0) ** (across // 11)
        return np.hypot((across % 11 - 5) / 4.2, ((z - height) % 13 - 6) / 2.2) < 1

    return threads(y, x) | threads(x, y + 11)


def scaffold(shape):
    """A printed gyroid."""
    z, y, x = 2 * np.pi * np.indices(shape) / 17
    return np.abs(np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)) < 0.5


def sample(material, shape, blur=1.0):
    """With 1000 HU of contrast, as a scanner would blur it."""
    return ndimage.gaussian_filter(1000 * material(shape).astype(np.float32), blur)


def _in_a_window(pattern):
    side = len(pattern)
    window = np.zeros_like(pattern, bool)
    window[side // 3 : -side // 3, side // 4 : -side // 4] = True
    return pattern * window


def text(side):
    page = Image.new("L", (side, side))
    for line in range(0, side, 13):
        ImageDraw.Draw(page).text((0, line), "Sphinx of black quartz, 0123456789 " * 2, 255)
    return _in_a_window(np.asarray(page) / 255)


def grid(side):
    y, x = np.indices((side, side))
    return _in_a_window(((x + y // 7) % 8 == 0) | (y % 8 == 0))


def stent(side):
    y, x = np.indices((side, side))
    return _in_a_window(np.abs(np.abs(x % 12 - 6) * 1.5 - np.abs(y % 18 - 9)) < 0.9)


def line_pairs(side):
    y, x = np.indices((side, side))
    period = 3 + (y - side // 3) * 9 // side
    return _in_a_window(x % np.maximum(period, 2) < period / 2)


SHAPES = [text, grid, stent, line_pairs]
