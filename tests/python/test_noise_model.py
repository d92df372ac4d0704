from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import fdsc
from materials import foam, sample
from synthetic import SHARP, SOFT, body, ct_noise, distance, noisy_body, rms

FREQUENCY = np.hypot(*np.meshgrid(np.fft.fftfreq(32), np.fft.fftfreq(32)))


@pytest.mark.parametrize("kernel", [None, SHARP, SOFT])
@pytest.mark.parametrize("sigma", [5, 25, 150])
def test_level_and_spectrum_are_found_under_anatomy(kernel, sigma):
    noise = ct_noise((384, 384), sigma, kernel)
    model = fdsc.estimate_noise(body(384) + noise)
    assert model.sigma == pytest.approx(sigma, rel=0.08)
    true = np.mean(np.abs(np.fft.fft2(noise.reshape(12, 32, 12, 32), axes=(1, 3))) ** 2, (0, 2))
    assert model.spectrum.mean() == pytest.approx(1, rel=1e-4)
    assert np.average(FREQUENCY, weights=model.spectrum) == pytest.approx(
        np.average(FREQUENCY, weights=true), rel=0.08
    )


def test_the_map_follows_the_level_and_is_zero_at_padding():
    level = 15 + 30 * np.exp(-((distance(256) / 70) ** 2))
    inside = distance(256) < 120
    found = fdsc.estimate_noise(level * ct_noise(level.shape, 1), mask=inside).map
    assert_allclose(found[inside], level[inside], rtol=0.25)
    assert not found[~inside].any()


def test_vessels_in_a_crop_of_lung_are_not_taken_for_noise():
    seeds = np.random.default_rng(0).random((128, 128)) < 0.004
    lung = ndimage.gaussian_filter(6000.0 * seeds + 1000 * (distance(128, 0, 0) < 40), 1.2) - 850
    image = lung + ct_noise(lung.shape, 15)
    assert fdsc.estimate_noise(image).sigma < 20
    assert rms(fdsc.denoise(image) - lung) < 10


def test_the_map_follows_a_tenfold_step():
    found = fdsc.estimate_noise(ct_noise((256, 256), 1) * np.repeat([5, 50], 128)).map
    assert_allclose([found[:, :64].mean(), found[:, 192:].mean()], [5, 50], rtol=0.1)


def test_a_narrowly_windowed_picture_still_shows_its_noise():
    assert fdsc.estimate_noise(np.clip(noisy_body(256), -60, 60)).sigma == pytest.approx(
        25, rel=0.2
    )


def test_a_noise_free_image_has_no_noise():
    assert fdsc.estimate_noise(body(blur=0)).sigma == 0


def test_neighbouring_slices_do_not_flicker():
    volume = body() + ct_noise((12, 192, 192))
    left = (fdsc.denoise(volume) - body())[:, distance(192) < 80].std(axis=1)
    assert left.max() < 1.1 * left.min()


@pytest.mark.parametrize("method", ["grouped", "fdsc2"])
def test_a_saved_model_gives_the_same_result(tmp_path, method):
    image = noisy_body(96)
    model = fdsc.estimate_noise(image)
    model.save(tmp_path / "protocol")
    loaded = fdsc.NoiseModel.load(tmp_path / "protocol")
    assert loaded.sigma == model.sigma
    assert (tmp_path / "protocol").stat().st_size < 6000
    assert_array_equal(
        fdsc.denoise(image, method=method, noise=loaded), fdsc.denoise(image, method=method)
    )


def test_an_archive_with_a_map_opens_whole(tmp_path):
    """As 0.1 wrote them."""
    stored = {"sigma": 25.0, "spectrum": FREQUENCY.astype("f4"), "map": ct_noise((2, 9, 9)) ** 2}
    np.savez(tmp_path / "old.npz", **stored)
    model = fdsc.NoiseModel.load(tmp_path / "old.npz")
    for name, values in stored.items():
        assert_array_equal(getattr(model, name), values)
    assert rms(fdsc.denoise(noisy_body(), noise=model) - body()) < 15


def test_the_spectrum_is_found_without_flat_places():
    noise = ct_noise((4, 160, 160), 80, SHARP)
    dense, plain = (fdsc.estimate_noise(noise + truth) for truth in (sample(foam, noise.shape), 0))
    frequencies = [np.average(FREQUENCY, weights=model.spectrum) for model in (dense, plain)]
    assert frequencies[0] == pytest.approx(frequencies[1], rel=0.1)


def test_a_water_phantom_serves_another_dose():
    model = fdsc.estimate_noise(ct_noise((256, 256), 5, seed=9))
    errors = [rms(fdsc.denoise(noisy_body(), noise=noise) - body()) for noise in (model, None)]
    assert errors[0] < 1.03 * errors[1]


@pytest.mark.parametrize("content", [b"", b"25.0\n", b"PK\x03\x04 cut short"])
def test_another_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(fdsc.FormatError, match="other"):
        fdsc.NoiseModel.load(tmp_path / "other")


@pytest.mark.parametrize("method", ["learned", "grouped"])
@given(st.lists(st.integers(4 * 32, 28 * 32), min_size=1, max_size=5), st.floats(1e-30, 3e38))
@example([8 * 32 + 4], 1)
def test_a_spectrum_of_a_few_lines_does_no_harm(method, bins, power):
    spectrum = np.zeros((32, 32), np.float32)
    spectrum.flat[bins] = power
    image = ct_noise((48, 48))
    result = fdsc.denoise(image, method=method, noise=fdsc.NoiseModel(25, spectrum, np.empty(0)))
    assert rms(result) < 1.5 * rms(image)


@pytest.mark.parametrize("value", [0, -1, np.nan])
def test_an_impossible_spectrum_is_refused(value):
    with pytest.raises(ValueError, match="spectrum"):
        fdsc.Denoiser(noise=fdsc.NoiseModel(1, np.full((32, 32), value), np.empty(0)))


@pytest.mark.parametrize("degrees", [0, 25, 65, 90, 115, 155])
def test_streaks_of_any_direction_are_removed(degrees):
    down, across = np.meshgrid(*[np.fft.fftfreq(192)] * 2, indexing="ij")
    response = np.exp(0.8 * np.cos(2 * (np.arctan2(down, across) - np.radians(degrees))))
    noise = np.fft.ifft2(np.fft.fft2(ct_noise((192, 192))) * response).real
    round_model = fdsc.estimate_noise(ct_noise((256, 256), seed=9))
    learned, grouped = (
        rms(fdsc.denoise(body() + noise, method=method, noise=round_model) - body())
        for method in ("learned", "grouped")
    )
    assert learned < 0.95 * grouped


def test_a_damaged_model_is_refused_or_opens_unchanged(tmp_path):
    fdsc.NoiseModel(25, FREQUENCY.astype("f4"), np.empty(0)).save(path := tmp_path / "model")
    whole = path.read_bytes()
    for place in [*range(400), *range(-200, 0)]:  # the headers; a checksum guards the rest
        damaged = bytearray(whole)
        damaged[place] ^= 1
        path.write_bytes(damaged)
        with suppress(fdsc.FormatError):
            model = fdsc.NoiseModel.load(path)
            assert model.sigma == 25
            assert_array_equal(model.spectrum, FREQUENCY.astype("f4"))


@pytest.mark.parametrize("series", [[], np.zeros((9, 9)), "scan"])
def test_noise_sigma_asks_for_slices(series):
    with pytest.raises(ValueError, match="series must be one or more 2-D slices"):
        fdsc.noise_sigma(series)
