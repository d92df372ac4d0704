"""Simulated doses: their level, spectrum and streaks."""

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.transform import iradon, radon

from fdsc.evaluation import noise_power_spectrum, simulate
from fdsc.evaluation.projection import COMPENSATION, WATER_ATTENUATION


def ellipse(side=128, height=0.45):
    y, x = np.indices((side, side)) / side - 0.5
    return np.where(np.hypot(y / height, x / 0.45) < 1, 0.0, -1000.0)


def mean_frequency(noise):
    quarter = noise.shape[-1] // 4
    centre = noise[..., quarter:-quarter, quarter:-quarter]
    return noise_power_spectrum(centre - centre.mean()).mean_frequency


@pytest.mark.parametrize("texture", ["soft", "sharp", "white"])
def test_sigma_is_the_level_in_the_object(texture):
    body = ellipse()
    noise = (simulate(body, sigma=30, texture=texture) - body)[body == 0]
    assert noise.std() == pytest.approx(30, rel=0.02)
    assert abs(noise.mean()) < 1


@pytest.mark.parametrize("texture", ["soft", "sharp"])
def test_a_quarter_dose_doubles_the_noise_and_keeps_its_grain(texture):
    body = ellipse(256)
    full = simulate(body, sigma=12, texture=texture, seed=1)
    quarter = simulate(full, 0.25)
    assert quarter[body == 0].std() == pytest.approx(24, rel=0.1)
    assert mean_frequency(quarter) == pytest.approx(mean_frequency(full), rel=0.1)


def test_a_full_dose_changes_nothing():
    image = simulate(ellipse(), sigma=12)
    np.testing.assert_array_equal(simulate(image, 1), image)


def test_a_given_spectrum_is_reproduced():
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(64), np.fft.fftfreq(64)))
    ring = np.exp(-(((frequency - 0.3) / 0.05) ** 2))
    assert mean_frequency(simulate(ellipse(), sigma=9, texture=ring)) == pytest.approx(
        0.3, abs=0.01
    )


def test_streaks_follow_the_long_axis_and_the_centre_is_noisiest():
    body = ellipse(height=0.22)
    noise = simulate(body, sigma=20) - body
    centre = noise[48:80, 48:80]
    assert np.diff(centre, axis=0).std() > 1.4 * np.diff(centre, axis=1).std()
    assert centre.std() > 1.5 * noise[:20].std()


@pytest.mark.parametrize("shape", [(96, 96), (75, 150)])
def test_level_and_streaks_are_those_of_scikit_images_back_projection(shape):
    y, x = np.indices(shape) - np.multiply(shape, [0.45, 0.55])[:, None, None]
    body = np.hypot((x + y) / 50, (x - y) / 22) < 1  # tilted, and off the centre
    side, pixel_size, angles = max(shape), 4.0, np.arange(0, 180, 2)
    square = np.pad(1.0 * body, [(0, side - n) for n in shape])
    paths = radon(square, angles, circle=False) * WATER_ATTENUATION * pixel_size
    # Variances add up, so they are back-projected without a filter.
    variance = iradon(np.exp((1 - COMPENSATION) * paths), angles, side, None, circle=False)
    variance = variance[: shape[0], : shape[1]]

    slices = np.stack([1000.0 * body - 1000] * 60)
    noise = simulate(slices, sigma=1, spacing=(pixel_size,) * 2) - slices
    found, expected = (ndimage.gaussian_filter(v, 2) for v in (noise.var(0), variance))
    ratio = np.sqrt(found / expected)
    assert expected.max() > 5 * expected.min()
    assert ratio.std() < 0.04 * ratio.mean()
    along, across = (np.var(noise - np.roll(noise, step, (1, 2))) for step in ((1, 1), (1, -1)))
    assert across > 1.3 * along


def test_masked_pixels_are_padding():
    image = np.ma.masked_array(ellipse(64), np.indices((64, 64))[0] < 9)
    noisy = simulate(image, sigma=20)
    np.testing.assert_array_equal(noisy.mask, image.mask)
    np.testing.assert_array_equal(noisy.data[:9], image.data[:9])
    np.testing.assert_array_equal(noisy[9:], simulate(image.filled(np.nan), sigma=20)[9:])


def test_seeds_repeat_and_slices_differ():
    volume = np.stack([ellipse(64)] * 2)
    noisy = simulate(volume, sigma=20, seed=3)
    np.testing.assert_array_equal(simulate(volume, sigma=20, seed=3), noisy)
    for other in (noisy[1], simulate(volume[0], sigma=20, seed=4)):
        assert abs(np.corrcoef((noisy[0] - volume[0]).flat, (other - volume[0]).flat)[0, 1]) < 0.15


def test_units_do_not_matter():
    body = ellipse(64, 0.3)
    as_attenuation = simulate((body + 1000) * 2e-5, sigma=20 * 2e-5)
    np.testing.assert_allclose(as_attenuation / 2e-5 - 1000, simulate(body, sigma=20), atol=0.01)


@pytest.mark.parametrize("padding", [np.nan, -np.inf, -2000])
def test_padding_comes_back_and_does_not_spread(padding):
    image = np.stack([ellipse(64)] * 2)
    image[0, :5] = image[1] = padding
    noisy = simulate(image, sigma=20)
    np.testing.assert_array_equal(noisy[0, :5], image[0, :5])
    np.testing.assert_array_equal(noisy[1], image[1])
    assert np.isfinite(noisy[0, 5:]).all()


@given(
    shape=st.lists(st.integers(1, 40), min_size=2, max_size=2),
    dtype=st.sampled_from(["u1", ">i2", "f4", "f8"]),
    value=st.integers(0, 200),
)
def test_any_shape_and_type_gets_noise_and_is_left_unchanged(shape, dtype, value):
    image = np.full(shape, value, dtype)
    noisy = simulate(image, sigma=5)
    assert (noisy.shape, noisy.dtype) == (image.shape, "f8" if dtype == "f8" else "f4")
    assert np.sqrt(np.mean((noisy - value) ** 2)) == pytest.approx(5, rel=1e-3)
    assert (image == value).all()


@pytest.mark.parametrize(
    "options",
    [{"dose": 0}, {"dose": 25}, {"dose": np.nan}, {"sigma": -1}, {"texture": "B30f"}, {"seed": -1}],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        simulate(ellipse(16), **options)


@pytest.mark.parametrize("options", [{"dose": "half"}, {"sigma": "9"}, {"seed": None}])
def test_options_of_a_wrong_type_are_named(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        simulate(ellipse(16), **options)


def test_a_huge_slice_is_refused():
    with pytest.raises(ValueError, match="8192"):
        simulate(np.zeros((2, 9000)), sigma=1)


@pytest.mark.parametrize("name", ["L192_3mm_B30f/{}/0067.dcm", "L096_3mm_D45f/{}/0053.dcm"])
def test_noise_is_like_that_of_a_real_quarter_dose(ct_data, name):
    files = [pydicom.dcmread(ct_data / "pairs" / name.format(dose)) for dose in ("low", "full")]
    low, full = (file.pixel_array + float(file.RescaleIntercept) for file in files)
    real, simulated = low - full, simulate(full, 0.25, spacing=files[0].PixelSpacing) - full
    body = full > -500
    assert simulated[body].std() == pytest.approx(real[body].std(), rel=0.25)
    assert mean_frequency(simulated) == pytest.approx(mean_frequency(real), rel=0.2)
    levels = (ndimage.gaussian_filter(noise**2, 10)[body] for noise in (real, simulated))
    assert np.corrcoef(*levels)[0, 1] > 0.6


def test_what_denoise_takes_for_padding_gets_no_noise_but_a_phantoms_background_does():
    outside = np.hypot(*np.indices((96, 96)) - 48) > 46
    phantom = np.where(outside, -1024.0, 40)
    scan = phantom + ~outside * np.random.default_rng(0).normal(0, 10, phantom.shape)
    assert np.all(simulate(scan, sigma=20, spacing=(2, 1, 1))[outside] == -1024)
    assert simulate(phantom, sigma=20)[outside].std() > 5
