"""The paper's equations in plain NumPy and SciPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage


def bands(image):
    image = np.asarray(image, np.float64)
    smooth = ndimage.gaussian_filter(image, 1, radius=3, mode="reflect")
    low = ndimage.gaussian_filter(smooth, 3, radius=3, mode="reflect")
    return low, smooth - low, image - smooth


def patches(image, side):
    return sliding_window_view(image, (side, side)).reshape(-1, side * side)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def prune(vectors, similarity):
    vectors = vectors.astype(np.float64)
    kept = np.zeros(len(vectors), bool)
    for index, vector in enumerate(vectors):
        kept[index] = not (vectors[:index] @ vector >= similarity)[kept[:index]].any()
    return np.flatnonzero(kept)


def pursuit(atoms, signal, tolerance):
    chosen, code, residual = [], np.zeros(len(atoms)), signal
    while residual @ residual > tolerance:
        chosen.append(np.abs(atoms @ residual).argmax())
        code[chosen] = np.linalg.lstsq(atoms[chosen].T, signal)[0]
        residual = signal - code[chosen] @ atoms[chosen]
    return code


def compose(rows, image, eta):
    side = round(rows.shape[1] ** 0.5)
    total, count = eta * image.astype(np.float64), np.full(image.shape, float(eta))
    for row, (y, x) in zip(rows, np.ndindex(*np.subtract(image.shape, side - 1)), strict=True):
        total[y : y + side, x : x + side] += row.reshape(side, side)
        count[y : y + side, x : x + side] += 1
    return total / count


def fdsc2(image, dictionary, sigma, gamma, eta):
    side = dictionary.patch_size
    low, mid, _ = bands(image)
    atoms = dictionary.mid.astype(np.float64)
    bound = gamma * side**2 * sigma**2
    codes = np.array([pursuit(atoms, signal, bound) for signal in patches(mid, side)])
    return compose(patches(low, side) + codes @ (atoms + dictionary.high), image, eta)
