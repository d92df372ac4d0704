"""fdsc on images that it has already denoised: once, or on each pass of a reconstruction."""

from functools import partial

import pytest

import fdsc
from projections import Reconstruction
from synthetic import SHARP, SOFT, body, ct_noise


@pytest.mark.parametrize(
    ("kernel", "least"), [(None, 0.7), (SHARP, 0.9), (0.35, 0.8), (SOFT, 0.68)]
)
def test_most_of_the_grain_that_is_left_is_read(kernel, least):
    result = fdsc.denoise(ct_noise((2, 192, 192), kernel=kernel))
    assert least < fdsc.noise_sigma(result) / result.std() < 1.1


@pytest.fixture(scope="module", params=[1e5, 2e4])
def scan(request):
    return Reconstruction(body(128), views=180, photons=request.param)


@pytest.mark.parametrize("with_model", [False, True])
def test_a_loop_with_no_settings_drifts_little(scan, with_model):
    model = fdsc.estimate_noise(scan.image) if with_model else None
    errors = scan.errors(fdsc.Denoiser(noise=model))
    assert errors[-1] < min(1.4 * min(errors), 0.6 * scan.error(scan.image))


def test_the_manuals_loop_settles(scan):
    level = 0.7 * fdsc.noise_sigma([scan.image])
    errors = scan.errors(partial(fdsc.Denoiser(strength=0.25), noise_level=level))
    assert errors[-1] < min(1.05 * min(errors), 0.6 * scan.error(scan.image))
