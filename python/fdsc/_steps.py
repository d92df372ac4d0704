"""The single steps of FD-SC2."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fdsc import _core
from fdsc._arguments import Array, integer, number, result_dtype, samples, slices, thread_count

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def decompose(image: ArrayLike, *, threads: int | None = None) -> tuple[Array, Array, Array]:
    """Split an image into the three frequency bands of FD-SC2 (the paper's equations 6 to 8).

    The filters are 7 × 7 Gaussians with standard deviations of 1 and 3 pixels. Borders are mirrored
    as in SciPy's `"reflect"` mode, and NaN stays where it is.

    Parameters
    ----------
    image : array_like
        A slice, or a volume whose slices are split one by one.
    threads : int, optional
        The number of threads; by default `default_threads()`.

    Returns
    -------
    low, mid, high : numpy.ndarray
        The bands in float32, which sum to the image.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc
    >>> image = np.random.default_rng(0).normal(40, 20, (32, 32))
    >>> low, mid, high = fdsc.decompose(image)
    >>> np.allclose(low + mid + high, image, atol=1e-3)
    True
    """
    pixels = slices("image", image)
    low, mid, high = np.empty((3, *pixels.shape), np.float32)
    _core.decompose(pixels, low, mid, high, thread_count(threads))
    return low, mid, high


def prune(
    vectors: ArrayLike, similarity: float = 0.99, *, threads: int | None = None
) -> NDArray[np.intp]:
    """Drop the vectors that are too like an earlier one (the paper's equation 10).

    The rows are taken in order, and one is kept if its dot product with every kept row is below
    `similarity`. The product is signed, so `v` and `-v` both stay.

    Parameters
    ----------
    vectors : array_like
        A vector of unit length in each row.
    similarity : float
        The paper's ε. A lower value keeps fewer rows.
    threads : int, optional
        The number of threads; by default `default_threads()`.

    Returns
    -------
    numpy.ndarray
        The indices of the rows that are kept.

    Examples
    --------
    >>> import fdsc
    >>> fdsc.prune([[1, 0], [0.8, 0.6], [0, 1]], similarity=0.7).tolist()
    [0, 2]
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
) -> "csr_array":  # noqa: UP037 (SciPy is slow to import, and `help` reads this)
    """Find sparse codes by orthogonal matching pursuit (OMP), so that `signals ≈ codes @ atoms`.

    Parameters
    ----------
    atoms, signals : array_like
        One in each row. Atoms may have any norm, and compete as unit vectors. The arithmetic is
        float64 if either array is.
    tol : float or array_like, optional
        The bound on the squared residual: one number, or one for each signal. A signal that is
        already within it takes no atom, and one that cannot reach it gets its least-squares fit.
    max_nonzero : int, optional
        The most atoms for a signal. Give this, `tol` or both.
    threads : int, optional
        The number of threads; by default `default_threads()`.

    Returns
    -------
    scipy.sparse.csr_array
        The codes in float64, with a row for each signal and a column for each atom.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc
    >>> fdsc.omp(np.eye(3), [[5, 0.1, -2]], max_nonzero=2).toarray().tolist()
    [[5.0, 0.0, -2.0]]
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
    """Average overlapping patches into a slice (the paper's equation 13).

    Each pixel is `(eta * image + the sum of the patches over it) / (eta + their count)`.

    Parameters
    ----------
    patches : array_like
        A square patch for every position inside `image`, row after row. The shape is
        `(count, side, side)` or `(count, side**2)`.
    image : array_like
        The noisy slice, without padding.
    eta : float
        The weight of `image`, counted in patches.
    threads : int, optional
        The number of threads; by default `default_threads()`.

    Returns
    -------
    numpy.ndarray
        The slice, which is float64 if `image` is, and float32 otherwise.

    Examples
    --------
    >>> import numpy as np
    >>> import fdsc
    >>> image = np.arange(20.0).reshape(4, 5)
    >>> patches = np.lib.stride_tricks.sliding_window_view(image, (3, 3)).reshape(-1, 9)
    >>> np.allclose(fdsc.compose(patches, image), image)
    True
    """
    pixels = slices("image", image, (2,))
    rows = samples("patches", patches, (2, 3))
    if rows.ndim == 3 and rows.shape[1] != rows.shape[2]:
        raise ValueError(f"patches must be square, not of shape {rows.shape}")
    result = np.empty(pixels.shape, result_dtype(np.asarray(image).dtype))
    flat = rows.reshape(len(rows), np.prod(rows.shape[1:]))
    _core.compose(flat, pixels, number("eta", eta), result, thread_count(threads))
    return result
