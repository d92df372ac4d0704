"""fdsc on images that it has already denoised: once, or on each pass of a reconstruction."""

from functools import partial

import numpy as np
import pytest
from skimage.restoration import denoise_tv_chambolle

import fdsc
from projections import WATER, Reconstruction
from synthetic import SHARP, SOFT, body, ct_noise


@pytest.mark.parametrize("kernel", [None, SHARP, 0.35, SOFT])
def test_the_grain_that_is_left_is_read_at_its_level(kernel):
    result = fdsc.denoise(ct_noise((2, 192, 192), kernel=kernel))
    assert fdsc.noise_sigma(result) == pytest.approx(result.std(), rel=0.15)


@pytest.fixture(scope="module", params=[1e5, 2e4])
def scan(request):
    return Reconstruction(body(128), views=180, photons=request.param)


@pytest.mark.parametrize("with_model", [False, True])
def test_a_loop_with_no_settings_stays_settled(scan, with_model):
    model = fdsc.estimate_noise(scan.image) if with_model else None
    errors = scan.errors(fdsc.Denoiser(noise=model))
    assert errors[-1] < min(1.25 * min(errors), 0.6 * scan.error(scan.image))
