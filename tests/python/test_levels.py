"""A level that is given, and one that is to be reached."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fdsc
from fdsc.evaluation import noise_power_spectrum
from synthetic import SHARP, SOFT, body, ct_noise, distance, noisy_body, rms


@pytest.mark.parametrize("method", ["learned", "grouped", "fdsc2"])
def test_a_given_level_is_followed(method):
    image = noisy_body(128)
    none, low, right, high = (
        fdsc.denoise(image, method=method, noise_level=level) for level in (0, 5, 25, 100)
    )
    assert_array_equal(none, image)
    assert rms(low - image) < rms(right - image) < rms(high - image)
    assert rms(right - body(128)) < 1.1 * rms(fdsc.denoise(image, method=method) - body(128))


def test_a_map_is_followed_in_every_way_in():
    volume = np.stack([noisy_body(96, seed) for seed in range(5)])
    level = np.where(np.arange(96) < 48, 25.0, 0) * np.linspace(0.8, 1.2, 5)[:, None, None]
    level = np.broadcast_to(level, volume.shape)
    denoiser = fdsc.Denoiser(neighbours=True)
    result = denoiser(volume, noise_level=level)
    assert_array_equal(result[..., 56:], volume[..., 56:])
    assert rms((result - volume)[..., :40]) > 12
    assert_array_equal(list(denoiser.stream(volume, noise_level=level)), result)
    assert_array_equal(denoiser(da.from_array(volume, 2), noise_level=level).compute(), result)


def test_a_uniform_map_is_the_same_as_its_number():
    image = noisy_body(64)
    by_map = fdsc.denoise(image, noise_level=np.full(image.shape, 25))
    assert rms(by_map - fdsc.denoise(image, noise_level=25)) < 0.5


def spectrum_of(noise):
    return noise_power_spectrum(noise.reshape(6, 32, 6, 32).swapaxes(1, 2).reshape(-1, 32, 32))


@given(st.floats(0.4, 0.85), st.sampled_from([None, SHARP, SOFT]), st.floats(1e-3, 1e3))
def test_a_target_is_reached_with_the_same_spectrum(share, kernel, sigma):
    noise = ct_noise((192, 192), sigma, kernel)
    before, after = spectrum_of(noise), spectrum_of(fdsc.denoise(noise, target_noise=share * sigma))
    assert after.sigma == pytest.approx(share * sigma, rel=0.1)
    assert after.mean_frequency == pytest.approx(before.mean_frequency, rel=0.15)


def test_a_target_evens_out_the_level():
    radius = distance(256)
    result = fdsc.denoise(
        (30 + 30 * np.exp(-((radius / 80) ** 2))) * ct_noise(radius.shape, 1), target_noise=24
    )
    assert [result[radius < 40].std(), result[radius > 110].std()] == pytest.approx(
        [24, 24], rel=0.1
    )


def test_a_slice_below_the_target_is_returned_as_it_is():
    volume = np.stack([noisy_body(96, sigma=10), noisy_body(96, sigma=40)])
    result = fdsc.denoise(volume, target_noise=15)
    assert_array_equal(result[0], volume[0])
    assert fdsc.noise_sigma(result[1:]) == pytest.approx(15, rel=0.15)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("noise_level", {"noise_level": -1}),
        ("noise_level", {"noise_level": np.full((9, 9), -1)}),
        ("noise_level", {"noise_level": np.ones((3, 3))}),
        ("not both", {"noise_level": 5, "noise": 5}),
        ("not both", {"target_noise": 5, "strength": 2}),
        ("target_noise", {"target_noise": np.nan}),
        ("fdsc2", {"target_noise": 5, "method": "fdsc2"}),
    ],
)
def test_a_wrong_level_is_refused(words, options):
    with pytest.raises(ValueError, match=words):
        fdsc.denoise(np.zeros((9, 9)), **options)
