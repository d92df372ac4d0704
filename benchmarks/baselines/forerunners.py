"""MRFD and FD-SC1, as far as the FD-SC2 paper describes them. docs/paper.md has the rest."""

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from baselines.patches import patches_of
from fdsc import compose
from results import cached
from scans import Volume

PATCH_SIZES = {10: 7, 20: 11, 30: 15}  # by σ, as in the paper
WIDE = 3.0  # σ of the filter that gives the low band, pixels
NEIGHBOURS = 16
SEARCH = "PCA32,IVF256,Flat"  # approximate: the mid band has few dimensions
SEARCHED_CELLS = 4
SWEEPS = 4
HIGH_WEIGHTS = (0.0, 0.1, 1.0)  # the Lagrange multipliers tried for FD-SC1's constraint
BLOCK = 512  # patches whose neighbours are gathered at once


@cached
def mrfd(noisy: Volume, sigma: int, references: Volume, narrow: float, coupling: float) -> Volume:
    """Replace the high band by database patches that match the mid band and each other."""
    size = PATCH_SIZES[sigma]
    low, mid, _ = _bands(noisy, narrow)
    _, highs = _database(references, size, narrow)
    nearest, distance = _nearest(noisy, references, size, narrow)
    norms = np.linalg.norm(patches_of(mid, size), axis=1, keepdims=True)
    own_cost = norms**2 * (distance + coupling * np.sum(highs**2, axis=1)[nearest])

    # Iterated conditional modes. Squared differences from all the overlapping choices add up to
    # the squared difference from their mean, and a constant.
    high = compose(norms * highs[nearest[:, 0]], noisy)
    for _ in range(SWEEPS):
        overlap = norms * patches_of(high, size)
        agreement = np.concatenate(
            [np.matvec(highs[nearest[b]], overlap[b]) for b in _blocks(nearest)]
        )
        choice = np.argmin(own_cost - 2 * coupling * agreement, axis=1)
        high = compose(norms * highs[nearest[np.arange(len(choice)), choice]], noisy)
    return low + mid + high


@cached
def fdsc1(
    noisy: Volume, sigma: int, references: Volume, narrow: float, atoms: int, slack: float
) -> Volume:
    """Equation 12: at most `atoms` near atoms, and a high part within `slack` σ² a pixel."""
    size = PATCH_SIZES[sigma]
    low, mid, high = _bands(noisy, narrow)
    mids, highs = _database(references, size, narrow)
    nearest, _ = _nearest(noisy, references, size, narrow)
    mid, high = patches_of(mid, size), patches_of(high, size)
    estimate = np.empty_like(mid)
    for block in _blocks(nearest):
        pending = np.arange(len(nearest))[block]
        for weight in HIGH_WEIGHTS:
            near_mid, near_high = mids[nearest[pending]], highs[nearest[pending]]
            gram = near_mid @ near_mid.mT + weight * near_high @ near_high.mT
            match = np.matvec(near_mid, mid[pending]) + weight * np.matvec(near_high, high[pending])
            codes = _pursuit(gram, match, atoms)
            high_part = np.vecmat(codes, near_high)
            estimate[pending] = np.vecmat(codes, near_mid) + high_part
            pending = pending[np.mean((high_part - high[pending]) ** 2, axis=1) > slack * sigma**2]
    return low + compose(estimate, noisy)


def _bands(images: Volume, narrow: float) -> tuple[Volume, Volume, Volume]:
    low, smooth = (gaussian_filter(images, width, axes=(-2, -1)) for width in (WIDE, narrow))
    return low, smooth - low, images - smooth


def _database(references: Volume, size: int, narrow: float) -> tuple[Volume, Volume]:
    """Every patch pair that is not flat, scaled as in equation 9."""
    mids, highs = (patches_of(band, size) for band in _bands(references, narrow)[1:])
    norms = np.linalg.norm(mids, axis=1, keepdims=True)
    kept = norms[:, 0] > 0.1 * size
    return mids[kept] / norms[kept], highs[kept] / norms[kept]


@cached
def _nearest(
    noisy: Volume, references: Volume, size: int, narrow: float
) -> tuple[NDArray[np.int64], Volume]:
    """For each mid patch, the nearest atoms and their squared distances at unit length."""
    mids, _ = _database(references, size, narrow)
    index = faiss.index_factory(size * size, SEARCH)
    index.train(mids[::10])
    index.add(mids)
    faiss.extract_index_ivf(index).nprobe = SEARCHED_CELLS
    queries = patches_of(_bands(noisy, narrow)[1], size)
    distance, nearest = index.search(queries / np.linalg.norm(queries, axis=1)[:, None], NEIGHBOURS)
    return nearest, distance


def _blocks(rows: NDArray[np.int64]) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, len(rows), BLOCK)]


def _pursuit(gram: Volume, match: Volume, atoms: int) -> Volume:
    """Orthogonal matching pursuit for many signals, each with atoms of its own."""
    rows, chosen = np.arange(len(match))[:, None], np.empty((len(match), 0), int)
    codes, lengths = np.zeros_like(match), np.sqrt(gram.diagonal(axis1=1, axis2=2))
    for count in range(1, atoms + 1):
        scores = np.abs(match - np.matvec(gram, codes)) / lengths
        scores[rows, chosen] = -1
        chosen = np.column_stack([chosen, scores.argmax(axis=1)])
        system = gram[rows[..., None], chosen[..., None], chosen[:, None]] + 1e-4 * np.eye(count)
        codes[rows, chosen] = np.linalg.solve(system, match[rows, chosen, None])[..., 0]
    return codes
