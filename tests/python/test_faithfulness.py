"""What denoising must leave as it is."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import data, transform

import fdsc
from synthetic import (
    METHODS,
    PRESETS,
    SHARP,
    SOFT,
    body,
    ct_noise,
    distance,
    lattice,
    noisy_body,
    rms,
)

every_preset = pytest.mark.parametrize("preset", PRESETS)
every_method = pytest.mark.parametrize("options", METHODS, ids=str)


@every_preset
@pytest.mark.parametrize("kernel", [None, SHARP, SOFT, 0.15])
def test_a_uniform_region_keeps_its_mean_and_loses_half_its_noise(preset, kernel):
    image = 50 + ct_noise((256, 256), kernel=kernel)
    result = fdsc.denoise(image, preset=preset)
    assert abs(result.mean() - image.mean()) < 0.2
    assert result.std() < image.std() / 2


@every_preset
@pytest.mark.parametrize("kernel", [None, SHARP, 0.35, SOFT])
def test_a_faint_lesion_keeps_its_contrast(preset, kernel):
    radius = lattice(384, 48)
    image = 60 - 25 * (radius <= 7) + ct_noise(radius.shape, kernel=kernel)

    def contrast(plane):
        return plane[radius <= 7].mean() - plane[radius > 14].mean()

    assert contrast(fdsc.denoise(image, preset=preset)) / contrast(image) > (
        0.83 if preset == "fast" else 0.85
    )


@every_preset
def test_a_small_solid_nodule_keeps_its_contrast(preset):
    inside = lattice(192, 32) <= 1.5 / 0.7  # 3 mm, in pixels of 0.7 mm
    image = -850 + 880 * inside + ct_noise(inside.shape, 50, SHARP)
    assert (fdsc.denoise(image, preset=preset)[inside].mean() + 850) / 880 > 0.9


@pytest.fixture(scope="module")
def nodule_dictionary():
    nodules = ndimage.gaussian_filter(880.0 * (lattice(192, 16) <= 2.2), 0.7) - 850
    return fdsc.Dictionary.build(nodules + ct_noise(nodules.shape, 3), max_atoms=1000)


@pytest.mark.parametrize("options", METHODS[3:], ids=str)
def test_a_dictionary_of_nodules_invents_none(nodule_dictionary, options):
    noise = ct_noise((192, 192))
    result = fdsc.denoise(noise - 850, nodule_dictionary, **options) + 850
    blobs = [np.abs(ndimage.gaussian_filter(plane, 1.5)).max() for plane in (result, noise)]
    assert blobs[0] < 1.1 * blobs[1]
    assert np.abs(result).max() < np.abs(noise).max()


@every_method
@pytest.mark.parametrize("blur", [0, 0.7, 2])
@pytest.mark.parametrize("rounded", [False, True])
def test_a_noise_free_phantom_hardly_changes(options, blur, rounded):
    image = np.round(body(blur=blur)) if rounded else body(blur=blur)
    assert rms(fdsc.denoise(image, **options) - image) < 2


@pytest.mark.parametrize("side", [64, 128, 400])
def test_the_shepp_logan_phantom_hardly_changes(side):
    image = transform.resize(2000 * data.shepp_logan_phantom() - 1000, (side, side))
    assert rms(fdsc.denoise(image) - image) < 2


def star(spokes):
    y, x = np.indices((384, 384)) - 192
    return np.where(distance(384) < 150, 500 * np.sign(np.sin(spokes * np.arctan2(y, x))), 0)


def foam(cell):
    return 1000.0 * (ndimage.gaussian_filter(ct_noise((256, 256), kernel=None), cell) > 0)


@pytest.mark.parametrize("sigma", [0, 15])
@pytest.mark.parametrize(("pattern", "size"), [(star, 18), (star, 36), (foam, 3), (foam, 1.5)])
def test_dense_structure_is_not_taken_for_noise(pattern, size, sigma):
    truth = ndimage.gaussian_filter(pattern(size), 0.8)
    assert rms(fdsc.denoise(truth + ct_noise(truth.shape, sigma)) - truth) < sigma + 2


def test_noise_free_bar_patterns_are_not_taken_for_noise():
    image = body(256, blur=0)
    image[100:148, 60:200] = 500 * (np.arange(140) // 2 % 2)
    assert rms(fdsc.denoise(image) - image) < 2


@every_method
@pytest.mark.parametrize("noise", [None, 20])
@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (2, 70, 70)])
def test_a_constant_does_not_change(options, noise, shape):
    image = np.full(shape, -1000.1)
    assert_array_equal(fdsc.denoise(image, noise=noise, **options), image)


@every_method
@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 1024), (1.93e-5, 0.0193), (1e-30, 0), (1e30, 0), (1, 1e12)]
)
def test_units_change_nothing(options, scale, shift):
    image = noisy_body(128).astype(np.float64)
    converted = (fdsc.denoise(image * scale + shift, **options) - shift) / scale
    # The last shift rounds the input, and then some of a network's 8-bit values round otherwise.
    allowed = 0.5 if options["method"] == "learned" and shift == 1e12 else 0.05
    assert np.abs(converted - fdsc.denoise(image, **options)).mean() < allowed


def test_stating_water_agrees_with_finding_it():
    image = noisy_body()
    assert np.abs(fdsc.denoise(image, water=1000) - fdsc.denoise(image)).mean() < 0.5


@pytest.mark.parametrize("water", [None, 1000])
def test_a_crop_without_air_is_denoised_as_well_as_the_whole(water):
    truth, image, crop = body(256), noisy_body(256), np.s_[64:192, 64:192]
    whole = rms((fdsc.denoise(image) - truth)[crop])
    assert rms(fdsc.denoise(image[crop], water=water) - truth[crop]) < 1.05 * whole


@every_preset
def test_metal_does_not_ring(preset):
    radius = distance(128)
    image = np.where(radius < 8, 3071, 40 + ct_noise(radius.shape))
    result = fdsc.denoise(image, preset=preset)
    assert np.abs(result[radius < 6] - 3071).max() < 40
    for ring in range(9, 20):
        assert abs((result - image)[np.round(radius) == ring].mean()) < 8
