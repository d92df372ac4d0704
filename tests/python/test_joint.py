"""Times and energies that are denoised together."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal
from scipy import ndimage

import fdsc
from synthetic import body, ct_noise, distance, rms

SIDE = 128
TIMES = np.arange(20)[:, None, None, None]
ANATOMY = np.stack([body(SIDE, seed) for seed in (0, 1)])
ORGANS = ndimage.gaussian_filter(1.0 * (ANATOMY > 30), (0, 1, 1))
VESSEL = distance(SIDE, 30, 64) < 1.5
PERFUSION = (
    ANATOMY
    + 40 * ORGANS * np.exp(-(((TIMES - 12) / 5) ** 2))
    + 250 * VESSEL * np.exp(-(((TIMES - 5) / 2) ** 2))
).astype(np.float32)
NOISE = ct_noise(PERFUSION.shape, 10)


def test_twenty_times_halve_the_error_and_keep_a_small_vessels_peak():
    together = fdsc.denoise(PERFUSION + NOISE, joint=True)
    assert rms(together - PERFUSION) < 0.5 * rms(fdsc.denoise(PERFUSION + NOISE) - PERFUSION)
    assert (together[5] - ANATOMY)[:, VESSEL].mean() == pytest.approx(250, rel=0.03)


def test_what_shows_in_one_volume_alone_stays_in_it():
    spot = distance(SIDE, 90, 50) < 2.5
    truth = PERFUSION + 80 * spot * (TIMES == 9)
    change = fdsc.denoise(truth + NOISE, joint=True) - fdsc.denoise(PERFUSION + NOISE, joint=True)
    curve = change[:, :, spot].mean((1, 2))
    assert curve[9] > 70
    assert np.abs(np.delete(curve, 9)).max() < 8


@pytest.mark.parametrize(("correlation", "ratio"), [(0, 1), (0, 2.5), (0.6, 1), (-0.7, 1.5)])
def test_two_energies_gain_in_their_difference(correlation, ratio):
    truth = np.stack([ANATOMY + 90 * ORGANS, 0.95 * ANATOMY + 30 * ORGANS])
    second = ratio * (correlation * NOISE[0] + np.sqrt(1 - correlation**2) * NOISE[1])
    noisy = truth + 2 * np.stack([NOISE[0], second])
    apart, together = (
        rms(np.diff(fdsc.denoise(noisy, joint=j) - truth, axis=0)) for j in (False, True)
    )
    assert together < 0.85 * apart


@pytest.mark.parametrize("pixels", [0.3, 1, 5])
@pytest.mark.parametrize("count", [2, 4, 20])
def test_motion_does_no_harm(pixels, count):
    shifts = np.random.default_rng(0).normal(0, pixels, (count, 2))
    truth = np.stack(
        [ndimage.shift(v, (0, *s), mode="nearest") for v, s in zip(PERFUSION, shifts, strict=False)]
    )
    apart, together = (
        rms(fdsc.denoise(truth + NOISE[:count], joint=j) - truth) for j in (False, True)
    )
    assert together <= 1.03 * apart


def test_padding_of_one_volume_does_not_spread():
    noisy = (PERFUSION + NOISE)[:6].copy()
    noisy[2, :, 40:70, 40:70] = np.nan
    result = fdsc.denoise(noisy, joint=True)
    assert_array_equal(np.isnan(result), np.isnan(noisy))
    assert rms((result - PERFUSION[:6])[0, :, 40:70, 40:70]) < 7


def test_every_way_in_gives_the_same_pixels():
    noisy = np.concatenate([PERFUSION[::4, :, 32:96, 32:96]] * 3, 1) + ct_noise((5, 6, 64, 64), 10)
    denoiser, options = fdsc.Denoiser(joint=True, preset="fast"), {"spacing": (1, 1, 1)}
    expected = denoiser(noisy, **options)
    assert_array_equal(
        np.stack(list(denoiser.stream(noisy.swapaxes(0, 1), **options)), 1), expected
    )
    assert_array_equal(
        denoiser(da.from_array(noisy, (2, 2, 64, 40)), **options).compute(), expected
    )
    assert_array_equal(
        fdsc.denoise(noisy, joint=True, preset="fast", threads=5, **options), expected
    )


@given(
    arrays.arrays(np.float32, st.tuples(st.integers(1, 6), st.just(1), *[st.integers(1, 40)] * 2)),
    st.booleans(),
)
def test_any_values_stay_finite_or_stay_as_they_were(volumes, noisy):
    volumes = np.where(np.abs(volumes) < 1e37, volumes, np.float32(np.inf))
    volumes += noisy * np.random.default_rng(0).normal(size=volumes.shape).astype(np.float32)
    result, finite = fdsc.denoise(volumes, joint=True, preset="fast"), np.isfinite(volumes)
    assert np.isfinite(result[finite]).all()
    assert_array_equal(result[~finite], volumes[~finite])


def test_copies_of_one_volume_do_no_harm():
    result = fdsc.denoise(np.stack([ANATOMY + NOISE[0]] * 6), joint=True)
    assert rms(result - ANATOMY) < 1.03 * rms(fdsc.denoise(ANATOMY + NOISE[0]) - ANATOMY)


@pytest.mark.parametrize("options", [{"method": "grouped"}, {"noise": 5}, {"target_noise": 5}])
def test_a_wrong_combination_is_refused_at_once(options):
    with pytest.raises(ValueError, match="joint"):
        fdsc.Denoiser(joint=True, **options)


def test_one_volume_is_refused():
    with pytest.raises(ValueError, match=r"\(t, z, y, x\)"):
        fdsc.denoise(ANATOMY, joint=True)
