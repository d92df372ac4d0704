"""K-SVD denoising with a dictionary learnt from the noisy image (Elad and Aharon)."""

import numpy as np
import scipy.sparse
import spams

from baselines.patches import patches_of
from fdsc import compose
from results import cached
from scans import Volume

PATCH = 8
FREQUENCIES = 16  # along each side: 256 atoms
ROUNDS = 10
TRAINING_PATCHES = 20_000
FIDELITY = 30.0  # η·σ


@cached
def ksvd(noisy: Volume, sigma: float, gain: float) -> Volume:
    """Code each patch until its residual is `gain` σ for each pixel."""
    patches = patches_of(noisy, PATCH)
    means = patches.mean(axis=1, keepdims=True)
    patches = patches - means
    tolerance = (PATCH * gain * sigma) ** 2
    training = np.random.default_rng(0).choice(patches, TRAINING_PATCHES, replace=False)

    cosines = np.cos(np.outer(np.arange(FREQUENCIES), np.arange(PATCH)) * np.pi / FREQUENCIES)
    cosines[1:] -= cosines[1:].mean(axis=1, keepdims=True)
    atoms = np.kron(cosines, cosines).astype(np.float32)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    for _ in range(ROUNDS):
        _update(atoms, training, _codes(atoms, training, tolerance).tocsc())
    return compose(_codes(atoms, patches, tolerance) @ atoms + means, noisy, eta=FIDELITY / sigma)


def _codes(atoms: Volume, patches: Volume, tolerance: float) -> scipy.sparse.csr_matrix:
    return spams.omp(patches.T, atoms.T, L=PATCH * PATCH // 2, eps=tolerance, numThreads=1).T


def _update(atoms: Volume, patches: Volume, codes: scipy.sparse.csc_matrix) -> None:
    """Refit each atom to the patches that use it; an unused one takes the worst residual."""
    residual = patches - codes @ atoms
    worst = iter(np.argsort(-np.sum(residual**2, axis=1)))
    for k, atom in enumerate(atoms):
        entries = slice(codes.indptr[k], codes.indptr[k + 1])
        users = codes.indices[entries]
        if len(users) == 0:
            atom[:] = residual[next(worst)]
            atom /= np.linalg.norm(atom)
            continue
        error = residual[users] + np.outer(codes.data[entries], atom)
        for _ in range(3):  # power iteration, from the old atom, for the first singular vector
            atom[:] = (error @ atom) @ error
            atom /= np.linalg.norm(atom)
        residual[users] = error - np.outer(error @ atom, atom)
