"""A parallel-beam scan and its reconstruction, for the tests and benchmarks of fdsc as a prior."""

import numpy as np
from scipy import sparse

FIELD, WATER, SUBSETS = 320, 0.02, 10  # mm, and per mm


def projector(side, angles):
    """Each pixel is shared between the two nearest rays of each view."""
    y, x = np.indices((side, side)).reshape(2, -1, 1) - (side - 1) / 2
    rays = round(1.5 * side)
    whole, part = np.divmod(x * np.cos(angles) + y * np.sin(angles) + rays / 2, 1)
    ray = whole.astype(np.int32) + rays * np.arange(len(angles), dtype=np.int32)
    lengths = np.dstack([1 - part, part]).astype(np.float32) * np.float32(FIELD / side)
    starts = 2 * len(angles) * np.arange(side**2 + 1)
    entries = lengths.ravel(), np.dstack([ray, ray + 1]).ravel(), starts
    return sparse.csc_array(entries, (rays * len(angles), side**2))


class Reconstruction:
    """Of a square slice in HU. `image` is what 20 passes of plain SART make of it, per mm."""

    def __init__(self, hounsfield, views, photons):
        self.truth = (WATER * (1 + hounsfield / 1000)).astype(np.float32)
        random, self.subsets = np.random.default_rng(0), []
        for first in range(SUBSETS):
            matrix = projector(len(hounsfield), np.pi * np.arange(first, views, SUBSETS) / views)
            counts = random.poisson(photons * np.exp(-(matrix @ self.truth.ravel()))).clip(1)
            measured = np.log(photons / counts).astype(np.float32)
            self.subsets.append((matrix, measured, matrix.sum(1).clip(1e-6), matrix.sum(0)))
        self.image = np.zeros_like(self.truth)
        for _ in range(20):
            self.image = self.data_pass(self.image)

    def data_pass(self, image):
        """One pass of ordered-subsets SART."""
        values = image.ravel()
        for matrix, measured, lengths, weights in self.subsets:
            values = values + matrix.T @ ((measured - matrix @ values) / lengths) / weights
        return values.reshape(image.shape)

    def error(self, image):
        """RMS, in HU."""
        return float(np.sqrt(np.mean((image - self.truth) ** 2))) * 1000 / WATER

    def errors(self, prior, passes=100):
        """After each pass of the loop with that prior."""
        image, errors = self.image, []
        for _ in range(passes):
            image = prior(self.data_pass(image))
            errors.append(self.error(image))
        return errors
