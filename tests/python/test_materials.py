"""Samples without flat places, and shapes that the networks never saw."""

import numpy as np
import pytest
from scipy import ndimage, stats

import fdsc
from materials import SHAPES, foam, sample, sand, wood
from synthetic import PRESETS, SHARP, SOFT, ct_noise, decibels, distance, noisy_body, rms

SHAPE = (6, 128, 128)
every_material = pytest.mark.parametrize("material", [foam, sand, wood])


@every_material
@pytest.mark.parametrize("sigma", [40, 200])
def test_noise_is_read_and_removed_in_a_sample_that_fills_the_field(material, sigma):
    truth = sample(material, SHAPE)
    noisy = truth + ct_noise(SHAPE, sigma)
    assert fdsc.estimate_noise(noisy).sigma == pytest.approx(sigma, rel=0.2)
    assert decibels(noisy, fdsc.denoise(noisy, spacing=(1, 1, 1)), truth) > 1.5
    assert decibels(noisy, fdsc.denoise(noisy, method="grouped"), truth) > 0


@every_material
@pytest.mark.parametrize("kernel", [0.35, SHARP])
def test_the_spectrum_of_light_noise_is_not_that_of_the_sample(material, kernel):
    truth = sample(material, (2, 128, 128))
    noisy = truth + ct_noise(truth.shape, 40, kernel)
    assert decibels(noisy, fdsc.denoise(noisy, method="grouped"), truth) > 1.5


@every_material
def test_every_slice_of_a_uniform_sample_loses_alike(material):
    noisy = sample(material, (12, 128, 128), 0.7) + ct_noise((12, 128, 128), 60)
    removed = (noisy - fdsc.denoise(noisy)).std((1, 2))
    assert 15 < removed.max() < 1.3 * removed.min()


@every_material
@pytest.mark.parametrize("blur", [0.7, 1.4])
def test_a_sample_without_noise_is_returned_as_it_is(material, blur):
    truth = sample(material, SHAPE, blur)
    assert rms(fdsc.denoise(truth) - truth) < 2


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("contrast", [200, 1000])
def test_a_shape_of_no_training_scene_survives_as_well_as_with_grouped(shape, contrast):
    truth = ndimage.gaussian_filter(contrast * shape(192).astype(np.float32), 0.5)
    noisy, window = truth + ct_noise(truth.shape, 25, SHARP), np.s_[64:128, 48:144]
    learned, grouped = (fdsc.denoise(noisy, method=m)[window] for m in ("learned", "grouped"))
    assert decibels(grouped, learned, truth[window]) > -0.15
    pattern = truth[window] - truth[window].mean()
    assert np.sum(learned * pattern) >= np.sum(grouped * pattern)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("kernel", [None, SHARP, SOFT, 0.15])
@pytest.mark.parametrize("neighbours", [False, True])
def test_what_is_left_of_pure_noise_has_no_spots(preset, kernel, neighbours):
    noise = ct_noise((5, 192, 192), kernel=kernel)
    left = fdsc.denoise(noise, preset=preset, neighbours=neighbours)[:, 8:-8, 8:-8]
    assert stats.kurtosis(left / left.std((1, 2), keepdims=True), None) < 0.2


def test_a_narrowly_windowed_picture_is_denoised():
    truth = 40 + 30 * (distance(160) < 40)
    noisy = np.clip(truth + ct_noise(truth.shape, 40), 0, 80)
    assert decibels(noisy, fdsc.denoise(noisy), truth) > 4


@pytest.mark.parametrize(("inner", "outer"), [(30, 34), (-1, 7)])
def test_a_thin_or_small_mask_is_denoised(inner, outer):
    mask = (inner < distance(128)) & (distance(128) < outer)
    noise = ct_noise((3, 128, 128))
    assert decibels(noise[:, mask], fdsc.denoise(noise, mask=mask)[:, mask], 0) > 3


def test_evaluate_reports_the_noise_that_estimate_noise_reads():
    result = fdsc.denoise(noisy_body())
    found = fdsc.evaluation.evaluate(result).noise["image"].sigma
    assert found == pytest.approx(fdsc.estimate_noise(result).sigma, rel=0.03)
