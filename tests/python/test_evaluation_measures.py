"""Each measure on a case whose answer is known."""

import json
import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import ndimage, stats
from skimage.metrics import structural_similarity

from fdsc.evaluation import (
    compare,
    detectability,
    evaluate,
    noise_power_spectrum,
    task_transfer_function,
)
from fdsc.evaluation.images import radii
from fdsc.evaluation.spectrum import MOST_REGIONS, flat_regions


def white(shape, sigma=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, sigma, shape)


def water_disc(side=128):
    return np.where(radii((side, side), (side / 2, side / 2)) < 0.45 * side, 0.0, -1000.0)


def blurred_insert(centre, radius, blur, side=96):
    """Exactly a disc convolved with a Gaussian."""
    return stats.ncx2.cdf((radius / blur) ** 2, 2, (radii((side, side), centre) / blur) ** 2 + 1e-9)


def test_an_offset_gives_its_own_scores():
    truth = white((2, 40, 40), 10)
    scores = compare(truth + 4, truth)
    assert (scores.psnr, scores.rmse, scores.bias) == pytest.approx((40, 4, 4))
    assert scores.window == (-160, 240)


def test_ssim_is_scikit_images_within_the_window():
    truth = white((40, 50), 100)
    image = truth + white((40, 50), 50, seed=1)
    expected = structural_similarity(image.clip(-50, 90), truth.clip(-50, 90), data_range=140)
    assert compare(image, truth, window=(-50, 90)).ssim == pytest.approx(expected)


def test_rmse_and_bias_leave_the_air_out():
    truth = water_disc()
    scores = compare(np.where(truth < 0, truth + 90, truth - 3), truth)
    assert (scores.rmse, scores.bias) == pytest.approx((3, -3))


@pytest.mark.parametrize("padding", [np.nan, np.inf, -2000, 3071, 63536])
def test_padding_is_not_scored(padding):
    truth = white((40, 40), 20)
    image = truth + white((40, 40), 9, seed=1)
    padded = (np.pad(a, 5, constant_values=padding) for a in (image, truth))
    assert astuple(compare(*padded))[:4] == pytest.approx(astuple(compare(image, truth))[:4])


def test_a_quiet_scans_padding_is_not_taken_for_a_phantoms_background():
    outside = radii((128, 128), (63.5, 63.5)) > 63
    truth = water_disc() + white((128, 128), 2)
    scans = truth + white((128, 128), 2, seed=1), truth
    found, right = (compare(*np.where(outside, padding, scans)) for padding in (-1024, np.nan))
    assert found == right


def test_input_and_image_are_scored_on_the_same_pixels():
    truth = white((40, 40), 10)
    image, noisy = truth + 4, truth + 8
    image[:9], noisy[:9] = truth[:9], np.nan
    found = evaluate(image, noisy=noisy, truth=truth).fidelity
    assert (found["input"].rmse, found["image"].rmse) == pytest.approx((8, 4))


def test_masked_pixels_are_padding():
    truth = white((12, 40, 40), 10)
    image = np.ma.masked_array(truth + 4)
    image[:, :9] += 50
    image[:, :9] = np.ma.masked
    assert compare(image, truth).bias == pytest.approx(4)
    assert evaluate(truth, noisy=image).removed.mean == pytest.approx(4)
    for measure in (noise_power_spectrum, lambda regions: detectability(regions, truth, 4)):
        with pytest.raises(ValueError, match="padding"):
            measure(image)


def test_unsigned_images_do_not_wrap():
    truth = np.full((16, 16), 100, np.uint8)
    assert compare(truth - 2, truth, window=(0, 255)).bias == -2


def test_a_slice_of_air_does_not_make_psnr_infinite():
    truth = np.stack([np.zeros((16, 16)), np.full((16, 16), -1000)])
    assert compare(truth + 4, truth).psnr == pytest.approx(40)
    assert compare(truth, truth).psnr == np.inf


@given(sigma=st.floats(0.01, 100), pixel_size=st.floats(0.1, 2))
def test_white_noise_has_a_flat_spectrum_that_integrates_to_its_variance(sigma, pixel_size):
    spectrum = noise_power_spectrum(white((200, 32, 32), sigma), pixel_size)
    assert spectrum.sigma == pytest.approx(sigma, rel=0.01)
    assert spectrum.plane.mean() / pixel_size**2 == pytest.approx(spectrum.sigma**2)
    assert spectrum.power[1:] == pytest.approx((sigma * pixel_size) ** 2, rel=0.1)
    assert spectrum.mean_frequency == pytest.approx(0.25 / pixel_size, rel=0.02)
    assert spectrum.frequency[-1] == pytest.approx(0.5 / pixel_size, rel=0.01)


def test_mean_frequency_of_gaussian_noise_despite_shading():
    blur, pixel_size = 1.0, 0.5
    noise = ndimage.gaussian_filter(white((40, 128, 128)), (0, blur, blur), mode="wrap")
    spectrum = noise_power_spectrum(noise + np.arange(128), pixel_size)
    half_normal_mean = 1 / (2 * np.pi**1.5 * blur * pixel_size)
    assert spectrum.mean_frequency == pytest.approx(half_normal_mean, rel=0.06)


@pytest.mark.parametrize("blur", [0.7, 1, 1.5, 2])
def test_coarse_noise_does_not_seem_finer_in_small_regions(blur):
    noise = ndimage.gaussian_filter(white((300, 64, 64)), (0, blur, blur), mode="wrap")
    found = noise_power_spectrum(noise[:, :32, :32]).mean_frequency
    assert found == pytest.approx(1 / (2 * np.pi**1.5 * blur), rel=0.06)


def test_flat_regions_are_spread_over_a_drawn_phantom_and_are_not_too_many():
    found = flat_regions([water_disc(256) + 40.1] * 8)
    assert len(found) == MOST_REGIONS
    middles = np.array([(y.start + 16, x.start + 16) for _, y, x in found])
    assert middles.mean(axis=0) == pytest.approx(128, abs=3)


@given(blur=st.floats(0.8, 2), shift=st.floats(-1, 1), contrast=st.sampled_from([-90, 900]))
@example(0.8125, 0.0, -90)  # a little noise is read at its edge
def test_transfer_function_of_a_gaussian_blur(blur, shift, contrast):
    image = 40 + contrast * blurred_insert((47.3, 48.6), 16, blur)
    found = task_transfer_function(image, (47.3 + shift, 48.6 - shift), 16, pixel_size=0.5)
    expected = np.exp(-2 * (np.pi * 0.5 * blur * found.frequency) ** 2)
    assert found.transfer == pytest.approx(expected, abs=0.015)
    assert found.f50 == pytest.approx(np.sqrt(np.log(2) / 2) / (np.pi * 0.5 * blur), rel=0.015)
    assert found.contrast == pytest.approx(contrast, rel=0.001)


@pytest.mark.parametrize("radius", [3, 5, 8])
def test_a_small_insert_gives_the_right_resolution_or_none(radius):
    blurs = np.array([0.6, 1, 1.4, 2, 3])
    inserts = (blurred_insert((47.3, 48.6), radius, blur) for blur in blurs)
    found = [task_transfer_function(image, (47, 49), radius, 0.5).f50 for image in inserts]
    ratios = found / (np.sqrt(np.log(2) / 2) / (np.pi * 0.5 * blurs))
    assert np.isfinite(ratios[blurs <= radius / 4]).all()
    assert ratios[np.isfinite(ratios)] == pytest.approx(1, abs=0.03)


def test_transfer_function_averages_noisy_slices():
    slices = 100 * blurred_insert((48, 48), 16, 1.0) + white((20, 96, 96), 20)
    assert task_transfer_function(slices, (48, 48), 16).f50 == pytest.approx(0.187, rel=0.1)


def test_an_insert_lost_in_noise_gives_no_resolution():
    found = task_transfer_function(
        50 * blurred_insert((48, 48), 16, 1.0) + white((96, 96), 20), (48, 48), 16
    )
    assert found.noise == pytest.approx(20, rel=0.1)
    assert np.isnan(found.f50)


@pytest.mark.parametrize("ideal", [0, 1, 3])
def test_observer_is_nearly_ideal_in_white_noise(ideal):
    signal = blurred_insert((12, 12), 4, 1.0, side=25)
    signal *= ideal / np.linalg.norm(signal)
    found = detectability(signal + white((1000, 25, 25)), white((900, 25, 25), seed=1), 4)
    assert found.d_prime == pytest.approx(ideal, abs=3 * found.error)


def test_observer_does_not_flatter_few_images_and_its_error_is_honest():
    signal = blurred_insert((8, 8), 3, 1.0, side=17)
    signal *= 2 / np.linalg.norm(signal)
    trials = [white((2, 60, 17, 17), seed=seed) for seed in range(100)]
    assert abs(np.mean([detectability(a, b, 3).d_prime for a, b in trials])) < 0.08
    found = [detectability(a + signal, b, 3) for a, b in trials]
    assert np.std([f.d_prime for f in found]) == pytest.approx(found[0].error, rel=0.25)


def test_without_a_truth_noise_is_measured_clear_of_anatomy():
    anatomy = water_disc(192)
    anatomy[:96] += 200 * (np.arange(192) // 9 % 2) * (anatomy[:96] == 0)
    noise = white((3, 192, 192), 20)
    found = evaluate(anatomy + noise / 4, noisy=anatomy + noise + 1, pixel_size=0.5)
    for name, sigma in (("input", 20), ("image", 5)):
        assert found.noise[name].region_sd == pytest.approx(sigma, rel=0.03)
        assert found.noise[name].sigma == pytest.approx(sigma, rel=0.1)
    assert (found.removed.sigma, found.removed.mean) == pytest.approx((15, 1), abs=0.2)
    assert "cycles/mm" in str(found)
    assert "PSNR" not in str(found)


@pytest.mark.parametrize("mean", [-100, 0, 20, 40, 1040])
def test_a_crop_without_air_is_all_object(mean):
    truth = mean + white((64, 64), 20)
    assert compare(np.full((64, 64), mean), truth).bias == pytest.approx(mean - truth.mean())


def test_scores_are_printed_with_their_window_and_serialise_strictly():
    found = evaluate(water_disc(), noisy=water_disc() + 4, truth=water_disc())
    assert "PSNR, dB (window -160 to 240)" in str(found)
    assert "SSIM (window -160 to 240)" in str(found)
    plain = json.loads(json.dumps(found.as_dict(), allow_nan=False))
    assert plain["fidelity"]["image"]["psnr"] is None
    assert plain["fidelity"]["input"]["bias"] == 4


@pytest.mark.parametrize("value", [0, -1000, 0.02, 1e9 / 3, np.nan])
def test_constant_images_have_no_noise(value):
    image = np.full((48, 48), value)
    found = evaluate(image, noisy=image)
    assert all(spectrum.sigma < 1e-6 for spectrum in found.noise.values())
    assert found.removed is None if np.isnan(value) else found.removed.sigma == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: compare(a, a[:-1]), "differ in shape"),
        (lambda a: compare(a, a, window=(5, 5)), "low to high"),
        (lambda a: compare(a[:3], a[:3]), "at least 7"),
        (lambda a: compare(a * np.nan, a), "padding"),
        (lambda a: evaluate(a[:0]), "empty"),
        (lambda a: evaluate(a[None, None]), "4 dimensions"),
        (lambda a: evaluate(a, absent=a), "insert"),
        (lambda a: evaluate(a[:9], pixel_size=0), "pixel_size"),
        (lambda a: evaluate(a, insert=(20, 20)), "radius"),
        (lambda a: evaluate(a, insert=(20, 20, -4), absent=a), "radius"),
        (lambda a: noise_power_spectrum(a[:9]), "square"),
        (lambda a: task_transfer_function(a, (3, 20), 5), "each side"),
        (lambda a: task_transfer_function(a * 0, (20, 20), 5), "no contrast"),
        (lambda a: detectability([a] * 3, [a] * 3, 3), "at least 10"),
        (lambda a: detectability([a] * 10, [a] * 10, 3), "differ"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(white((40, 40)))


def test_a_path_is_not_an_image():
    with pytest.raises(TypeError, match=r"fdsc\.io\.read"):
        evaluate("scan")


def test_import_loads_no_heavy_library():
    code = "import sys, fdsc.evaluation; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "scipy.ndimage", "skimage.transform", "PIL"} & set(loaded)
