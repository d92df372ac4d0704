"""Each step against its equation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import orthogonal_mp

import equations
import fdsc
from synthetic import noisy_body, small_dictionary

seeds = st.integers(0, 1000)


@given(st.integers(1, 150), st.integers(1, 150), seeds)
def test_bands_are_scipys(rows, columns, seed):
    image = np.random.default_rng(seed).normal(0, 300, (rows, columns))
    assert_allclose(fdsc.decompose(image), equations.bands(image), atol=1e-3)


def test_bands_of_a_strided_volume_keep_nan_in_place():
    volume = np.stack([noisy_body(64), noisy_body(64, 1)]).transpose(0, 2, 1)[:, ::-1]
    volume[1, 20, 30] = np.nan
    low, mid, high = fdsc.decompose(volume)
    assert_allclose(low + mid + high, volume, atol=1e-3)
    assert_allclose(mid[0], equations.bands(volume[0])[1], atol=1e-3)


@pytest.mark.parametrize(("side", "similarity"), [(3, 0.99), (5, 0.99), (5, 0.8), (11, 0.9)])
def test_pruning_keeps_what_the_greedy_rule_keeps(side, similarity):
    vectors = equations.unit(equations.patches(equations.bands(noisy_body(70, sigma=5))[1], side))
    kept = fdsc.prune(vectors, similarity)
    assert 0 < len(kept) < len(vectors)
    assert_array_equal(kept, equations.prune(vectors, similarity))


@given(st.integers(0, 1200), st.integers(1, 40), st.floats(0.05, 0.999), seeds)
def test_pruning_of_clustered_vectors(count, length, similarity, seed):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(20, length))
    vectors = centres[random.integers(20, size=count)] + random.normal(0, 0.1, (count, length))
    vectors = equations.unit(vectors).astype(np.float32)
    assert_array_equal(fdsc.prune(vectors, similarity), equations.prune(vectors, similarity))


def test_pruning_is_signed_and_drops_duplicates():
    assert fdsc.prune([[0.6, 0.8], [-0.6, -0.8], [0.6, 0.8]]).tolist() == [0, 1]


@given(st.integers(8, 300), st.integers(8, 70), st.integers(1, 6), seeds)
def test_pursuit_is_scikit_learns(count, length, most, seed):
    random = np.random.default_rng(seed)
    atoms = equations.unit(random.normal(size=(count, length)))
    signals = random.normal(size=(20, length))
    expected = orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=most).T
    assert_allclose(fdsc.omp(atoms, signals, max_nonzero=most).toarray(), expected, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_screening_finds_the_exact_atom_among_many_similar_ones(dtype):
    atoms = fdsc.Dictionary.builtin().mid.astype(dtype)
    signals = equations.patches(equations.bands(noisy_body(96))[1], 11)[::29].astype(dtype)
    tolerances = np.linspace(0.01, 0.3, len(signals)) * np.sum(signals**2, axis=1)
    codes = fdsc.omp(atoms, signals, tol=tolerances).toarray()
    exact = equations.unit(atoms.astype(float))
    for code, signal, tolerance in zip(codes, signals, tolerances, strict=True):
        expected = orthogonal_mp(exact.T, signal.astype(float), tol=tolerance)
        assert_array_equal(code != 0, expected != 0)
        assert_allclose(code, expected, atol=1e-4 * np.abs(expected).max())


@given(st.floats(0.7, 0.95), seeds)
def test_screening_stays_exact_as_the_residual_leaves_the_leading_coordinates(decay, seed):
    random = np.random.default_rng(seed)
    atoms = equations.unit(random.normal(size=(700, 100)) * decay ** np.arange(100))
    signals = random.normal(size=(9, 100)) * random.uniform(0.7, 1, (9, 1)) ** np.arange(100)
    expected = orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=14).T
    assert_array_equal(fdsc.omp(atoms, signals, max_nonzero=14).toarray() != 0, expected != 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pursuit_of_awkward_problems(dtype):
    atoms = np.array([[2, 0, 0], [2, 0, 0], [0, 0, 0], [0, 1e-20, 0]], dtype)
    signals = np.array([[4, 3, 0], [0, 0, 0], [4, 3, 5], [0, 0, 1]], dtype)
    expected = [[2, 0, 0, 3e20], [0, 0, 0, 0], [2, 0, 0, 3e20], [0, 0, 0, 0]]
    for rule in ({"tol": 0}, {"max_nonzero": 100}):
        codes = fdsc.omp(atoms, signals, **rule)
        assert codes.nnz == 4
        assert_allclose(codes.toarray(), expected, rtol=1e-5)
    assert fdsc.omp(atoms, signals, tol=51).nnz == 0
    assert fdsc.omp(atoms, signals[:0], tol=1).shape == (0, 4)


@given(st.integers(1, 20), st.integers(0, 140), st.integers(0, 9), st.floats(0, 50), seeds)
def test_composition_is_equation_13(side, taller, wider, eta, seed):
    random = np.random.default_rng(seed)
    image = random.normal(size=(side + taller, side + wider))
    rows = random.normal(size=((taller + 1) * (wider + 1), side * side))
    assert_allclose(
        fdsc.compose(rows, image, eta=eta), equations.compose(rows, image, eta), atol=1e-5
    )


@pytest.mark.parametrize("eta", [0, 20])
def test_fdsc2_is_its_steps(eta):
    image = noisy_body(160)[60:90]  # wide enough for two tiles
    dictionary = small_dictionary()
    result = fdsc.denoise(image, dictionary, method="fdsc2", noise=25, gamma=0.2, eta=eta)
    error = np.abs(result - equations.fdsc2(image, dictionary, 25, 0.2, eta))
    assert np.quantile(error, 0.95) < 0.01  # a rounding tie moves one patch
    assert error.max() < 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fdsc.decompose(np.zeros(5)), "image"),
        (lambda: fdsc.prune(np.ones((3, 4))), "unit length"),
        (lambda: fdsc.prune(np.full((3, 4), np.nan)), "finite"),
        (lambda: fdsc.prune(np.eye(3), 1.5), "similarity"),
        (lambda: fdsc.omp(np.eye(3), np.eye(3)), "tol, max_nonzero"),
        (lambda: fdsc.omp(np.eye(3), np.eye(4), tol=1), "columns"),
        (lambda: fdsc.omp(np.eye(3), np.eye(3), tol=-1), "tol"),
        (lambda: fdsc.omp(np.eye(3), np.eye(3), tol=[1, 2]), "tol"),
        (lambda: fdsc.omp(np.eye(3), np.eye(3), max_nonzero=0), "max_nonzero"),
        (lambda: fdsc.omp(np.eye(3), np.full((1, 3), np.inf), tol=1), "signals"),
        (lambda: fdsc.omp(np.zeros((0, 3)), np.eye(3), tol=1), "atoms"),
        (lambda: fdsc.compose(np.zeros((5, 9)), np.zeros((4, 4))), "patches"),
        (lambda: fdsc.compose(np.zeros((4, 9)), np.zeros((4, 4)), eta=-1), "eta"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("length", [3, 128, 129, 300, 1100])
@pytest.mark.parametrize("decay", [1, 0.99, 0.5])
def test_screening_does_not_overflow(length, decay):
    """The largest sums come from signals that are atoms, whether flat or with one or two peaks."""
    random = np.random.default_rng(length)
    shapes = random.choice([-1, 1], (1300, length)) * random.uniform(0.9, 1, (1300, length))
    shapes *= decay ** np.arange(length)
    for atoms in (equations.unit(shapes), equations.unit(np.abs(shapes))):
        signals = np.vstack([atoms[:20], -atoms[-20:], random.normal(size=(20, length))])
        chosen = fdsc.omp(atoms, signals, max_nonzero=1).indices
        assert_array_equal(chosen, np.abs(signals @ atoms.T).argmax(axis=1))
