"""Neighbouring slices, streams and Dask arrays."""

import dask.array as da
import numpy as np
import pytest
import zarr
from dask.callbacks import Callback
from distributed import LocalCluster
from numpy.testing import assert_array_equal
from scipy import ndimage

import fdsc
from synthetic import ct_noise, distance, lattice, noisy_body, rms, thin_stack

THIN = (1.0, 0.7, 0.7)
TRUTH = thin_stack()
NOISY = TRUTH + ct_noise(TRUTH.shape, 40)


@pytest.fixture(scope="module")
def best():
    return fdsc.Denoiser(preset="best", noise=fdsc.estimate_noise(NOISY))


def gain(denoiser, image):
    errors = [rms(denoiser(image, spacing=spacing) - TRUTH) for spacing in (None, THIN)]
    return 20 * np.log10(errors[0] / errors[1])


def test_thin_slices_gain_a_decibel(best):
    assert gain(best, NOISY) > 1


@pytest.mark.parametrize("sharing", [0.5, 1, 3])
def test_shared_noise_is_never_worse(best, sharing):
    noise = ndimage.gaussian_filter1d(NOISY - TRUTH, sharing, axis=0, mode="wrap")
    assert gain(best, TRUTH + 40 * noise / noise.std()) >= 0


def test_thick_unrelated_or_few_slices_go_one_by_one(best):
    assert_array_equal(best(NOISY, spacing=(5, 0.7, 0.7)), best(NOISY))
    assert_array_equal(best(NOISY[:2], spacing=THIN), best(NOISY[:2]))
    unrelated = np.stack([noisy_body(192, seed)[48:144, 48:144] for seed in range(4)])
    assert_array_equal(best(unrelated, spacing=THIN), best(unrelated))


@pytest.mark.parametrize("contrast", [150, 800])
def test_a_nodule_in_one_slice_neither_fades_nor_leaks(best, contrast):
    inside = (lattice(96, 32) <= 2.2) & (distance(96) < 40)
    walls = 1500.0 * (distance(96) > 44)  # shared anatomy, so that the slabs are used
    empty = walls + NOISY - TRUTH
    image = empty.copy()
    image[4] += contrast * inside
    flat, deep = (
        (best(image, spacing=spacing) - best(empty, spacing=spacing))[:, inside].mean(1) / contrast
        for spacing in (None, THIN)
    )
    assert deep[3] != 0
    assert deep[4] > flat[4] - 0.01
    assert np.abs(np.delete(deep, 4)).max() < 0.04


def test_padding_that_differs_by_slice_comes_back(best):
    image = NOISY.copy()
    image[3, :30], image[6] = np.nan, np.nan
    result = best(image, spacing=THIN, progress=lambda _: None)
    assert_array_equal(np.isnan(result), np.isnan(image))
    assert np.nanmax(np.abs(result - TRUTH)) < np.abs(NOISY - TRUTH).max()


@pytest.mark.parametrize("noise", [None, 40])
@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_a_slice_in_other_units_goes_alone(noise, scale):
    image = NOISY[:3].astype(float)
    image[2] *= scale
    denoiser = fdsc.Denoiser(preset="best", noise=noise)
    result = denoiser(image, spacing=THIN)
    assert np.isfinite(result).all()
    assert_array_equal(result, denoiser(image))


class Recorded(list):
    """Slices that note when they are read."""

    def __init__(self, slices):
        super().__init__(slices)
        self.reads = []

    def __getitem__(self, index):
        self.reads.append(index)
        return super().__getitem__(index)


@pytest.mark.parametrize("preset", ["fast", "best"])
def test_a_stream_gives_the_arrays_pixels_and_reads_ahead_only_a_little(preset, monkeypatch):
    monkeypatch.setattr("fdsc._denoiser._PIXELS_A_THREAD", 1)
    volume = thin_stack(27, 48) + ct_noise((27, 48, 48), 40)
    denoiser, slices = fdsc.Denoiser(preset=preset), Recorded(volume)
    stream = denoiser.stream(slices, spacing=THIN)
    results = [next(stream)]
    assert max(slices.reads[9:], default=0) < 14
    assert_array_equal([*results, *stream], denoiser(volume, spacing=THIN))
    assert slices.reads[9:] == list(range(1, 27))


@pytest.mark.parametrize(
    ("preset", "chunks"), [("fast", (1, 96, 96)), ("fast", (3, 40, 50)), ("best", (3, 50, 96))]
)
def test_a_dask_array_is_lazy_and_has_no_seams(preset, chunks):
    options = {"preset": preset, "spacing": THIN, "mask": distance(96) < 45}
    image = da.from_zarr(zarr.array(NOISY, chunks=chunks))
    with Callback(start=lambda _: pytest.fail("computed too early")):
        lazy = fdsc.denoise(image, **options)
    assert (lazy.chunks, lazy.dtype) == (image.chunks, np.float32)
    assert_array_equal(lazy.compute(), fdsc.denoise(NOISY, **options))


def test_noise_is_found_in_slices_that_the_first_sample_misses():
    volume = np.full((100, 64, 64), np.nan, np.float32)
    volume[8:12] = ct_noise((4, 64, 64))
    assert fdsc.estimate_noise(volume).sigma == pytest.approx(25, rel=0.1)
    expected = fdsc.denoise(volume)
    assert np.nanstd(expected) < 12.5
    assert_array_equal(list(fdsc.Denoiser().stream(volume)), expected)
    assert_array_equal(fdsc.denoise(da.from_array(volume, (30, -1, -1))).compute(), expected)


def test_a_stream_honours_masks_and_a_reused_buffer():
    class Reusing(list):
        buffer = np.empty_like(NOISY[0])

        def __getitem__(self, index):
            self.buffer[:] = super().__getitem__(index)
            return self.buffer

    denoiser, masked = fdsc.Denoiser(), np.ma.masked_greater(NOISY, 150)
    assert_array_equal(list(denoiser.stream(Reusing(NOISY))), denoiser(NOISY))
    assert_array_equal(list(denoiser.stream(masked)), denoiser(masked).filled(np.nan))


def test_a_stream_refuses_what_it_cannot_read_twice():
    with pytest.raises(TypeError, match="slices must be a sequence, not generator"):
        next(fdsc.Denoiser().stream(plane for plane in NOISY))


def test_narrow_slices_in_a_stream_are_not_taken_for_channels():
    noise = ct_noise((70, 80, 4), kernel=None)
    assert np.std(list(fdsc.Denoiser().stream(noise))) < 0.8 * noise.std()


@pytest.mark.parametrize(("image", "chunks"), [(NOISY, (3, 50, -1)), (NOISY[0], 50)])
def test_a_masked_dask_array_stays_masked(image, chunks):
    masked = np.ma.masked_greater(image, 150)
    result = fdsc.denoise(da.from_array(masked, chunks)).compute()
    assert_array_equal(result.mask, masked.mask)
    assert_array_equal(result.data, fdsc.denoise(masked).data)


def test_a_dask_array_is_denoised_by_a_single_worker():
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster,
        cluster.get_client(),
    ):
        result = fdsc.denoise(da.from_array(NOISY, (3, -1, -1)).persist()).compute()
    assert_array_equal(result, fdsc.denoise(NOISY))


def test_a_dask_slice_with_a_given_noise():
    lazy = fdsc.denoise(da.from_array(NOISY[0], chunks=40), noise=40)
    assert_array_equal(lazy.compute(), fdsc.denoise(NOISY[0], noise=40))
