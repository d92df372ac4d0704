"""The single steps of FD-SC2."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fdsc import _core
from fdsc._arguments import Array, integer, number, result_dtype, samples, slices, thread_count

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def decompose(image: ArrayLike, *, threads: int | None = None) -> tuple[Array, Array, Array]:
    """Split a slice, or each slice of a volume, into `(low, mid, high)`, which sum to it.

    The filters are 7 × 7 Gaussians with sigmas of 1 and 3, in float32. Borders mirror as in
    SciPy's `"reflect"`. NaN stays where it is.
    """
    pixels = slices("image", image)
    low, mid, high = np.empty((3, *pixels.shape), np.float32)
    _core.decompose(pixels, low, mid, high, thread_count(threads))
    return low, mid, high


def prune(
    vectors: ArrayLike, similarity: float = 0.99, *, threads: int | None = None
) -> NDArray[np.intp]:
    """The indices of the unit rows that the in-order greedy rule keeps.

    A row is kept if its dot product with every kept one is below `similarity`. The product is
    signed, so `v` and `-v` both stay.
    """
    rows = samples("vectors", vectors, (2,))
    return _core.prune(rows, number("similarity", similarity), thread_count(threads))


def omp(
    atoms: ArrayLike,
    signals: ArrayLike,
    *,
    tol: ArrayLike | None = None,
    max_nonzero: int | None = None,
    threads: int | None = None,
) -> "csr_array":
    """Orthogonal matching pursuit: `signals ≈ codes @ atoms`.

    Parameters
    ----------
    atoms, signals
        One in each row. Atoms may have any length, and compete as unit vectors. The arithmetic is
        float64 if either is.
    tol
        The bound on the squared residual: one number, or one for each signal. A signal that is
        already within it takes no atom; one that cannot reach it gets its least-squares fit.
    max_nonzero
        The most atoms for a signal. Give this, `tol` or both.

    Returns
    -------
    scipy.sparse.csr_array
        `(signals, atoms)`, in float64.
    """
    from scipy.sparse import csr_array

    atom_rows = samples("atoms", atoms, (2,))
    signal_rows = samples("signals", signals, (2,))
    tolerances = np.empty(0) if tol is None else samples("tol", tol, (0, 1)).astype(float).ravel()
    most = 0 if max_nonzero is None else integer("max_nonzero", max_nonzero)
    parts = _core.pursuit(atom_rows, signal_rows, tolerances, most, thread_count(threads))
    return csr_array(parts, shape=(len(signal_rows), len(atom_rows)))


def compose(
    patches: ArrayLike, image: ArrayLike, *, eta: float = 0.0, threads: int | None = None
) -> Array:
    """`(eta * image + the sum of the patches over a pixel) / (eta + their count)`.

    `patches` holds a square patch for every position inside `image`, in row order: as rows, or as
    `(count, side, side)`.
    """
    pixels = slices("image", image, (2,))
    rows = samples("patches", patches, (2, 3))
    if rows.ndim == 3 and rows.shape[1] != rows.shape[2]:
        raise ValueError(f"patches must be square, not of shape {rows.shape}")
    result = np.empty(pixels.shape, result_dtype(np.asarray(image).dtype))
    flat = rows.reshape(len(rows), np.prod(rows.shape[1:]))
    _core.compose(flat, pixels, number("eta", eta), result, thread_count(threads))
    return result
