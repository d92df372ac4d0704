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
from synthetic import PRESETS, body, ct_noise, decibels, distance, lattice, rms, thin_stack

THIN = (1.0, 0.7, 0.7)
TRUTH = thin_stack()
NOISY = TRUTH + ct_noise(TRUTH.shape, 40)


@pytest.fixture(scope="module", params=PRESETS)
def denoiser(request):
    return fdsc.Denoiser(preset=request.param)


def gain(denoiser, image, truth=TRUTH):
    return decibels(denoiser(image), denoiser(image, spacing=THIN), truth)


def test_thin_slices_gain(denoiser):
    assert gain(denoiser, NOISY) > 0.4


@pytest.mark.parametrize("sharing", [0.5, 1, 3])
def test_shared_noise_does_next_to_no_harm(denoiser, sharing):
    noise = ndimage.gaussian_filter1d(NOISY - TRUTH, sharing, axis=0, mode="wrap")
    assert gain(denoiser, TRUTH + 40 * noise / noise.std()) > (-0.15 if sharing > 1 else -0.05)


def test_unrelated_neighbours_are_no_worse(denoiser):
    truth = np.stack([body(192, seed)[48:144, 48:144] for seed in range(5)])
    assert gain(denoiser, truth + ct_noise(truth.shape), truth) > -0.05


def test_the_ratio_of_the_spacings_decides_unless_neighbours_does():
    alone, together = fdsc.denoise(NOISY), fdsc.denoise(NOISY, neighbours=True)
    assert rms(alone - together) > 1
    for spacing in [THIN, (5, 5, 5), (0.005, 0.005, 0.005)]:
        assert_array_equal(fdsc.denoise(NOISY, spacing=spacing), together)
    assert_array_equal(fdsc.denoise(NOISY, spacing=(8, 0.7, 0.7)), alone)
    assert_array_equal(fdsc.denoise(NOISY, spacing=THIN, neighbours=False), alone)
    assert_array_equal(fdsc.denoise(NOISY[0], spacing=THIN), alone[0])


@pytest.mark.parametrize("method", ["grouped", "fdsc2"])
def test_the_other_methods_go_slice_by_slice(method):
    assert fdsc.Denoiser(method=method).reach(THIN) == 0
    with pytest.raises(ValueError, match="neighbours"):
        fdsc.Denoiser(method=method, neighbours=True)


@pytest.mark.parametrize("contrast", [150, 800])
def test_a_nodule_in_one_slice_neither_fades_nor_leaks(denoiser, contrast):
    inside = (lattice(96, 32) <= 2.2) & (distance(96) < 40)
    empty = NOISY - TRUTH
    image = empty.copy()
    image[4] += contrast * inside
    flat, deep = (
        (denoiser(image, spacing=spacing) - denoiser(empty, spacing=spacing))[:, inside].mean(1)
        / contrast
        for spacing in (None, THIN)
    )
    assert deep[4] > flat[4] - 0.02
    assert np.abs(np.delete(deep, 4)).max() < 0.04


def test_padding_that_differs_by_slice_comes_back(denoiser):
    image = NOISY.copy()
    image[3, :30], image[6] = np.nan, np.nan
    result = denoiser(image, spacing=THIN, progress=lambda _: None)
    assert_array_equal(np.isnan(result), np.isnan(image))
    assert np.nanmax(np.abs(result - TRUTH)) < np.abs(NOISY - TRUTH).max()


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_a_slice_in_other_units_harms_no_neighbour(scale):
    image = NOISY[:3].astype(float)
    image[2] *= scale
    result = fdsc.denoise(image, spacing=THIN)
    assert np.isfinite(result).all()
    assert decibels(fdsc.denoise(image)[:2], result[:2], TRUTH[:2]) > 0


class Recorded(list):
    """Slices that note when they are read."""

    def __init__(self, slices):
        super().__init__(slices)
        self.reads = []

    def __getitem__(self, index):
        self.reads.append(index)
        return super().__getitem__(index)


@pytest.mark.parametrize("method", ["learned", "grouped"])
@pytest.mark.parametrize("wanted", [slice(0, 1), slice(2, 5), slice(-2, None)])
def test_a_part_has_the_whole_volumes_pixels(method, wanted):
    volume = thin_stack(7, 48) + ct_noise((7, 48, 48), 40)
    options = {"spacing": THIN, "mask": distance(48) < 23}
    denoiser = fdsc.Denoiser(method=method)
    part = denoiser.part(volume, wanted, **options)
    assert_array_equal(part, denoiser(volume, **options)[wanted])


@pytest.mark.parametrize("wanted", [slice(3, 9), slice(0, 3, 2), slice(2, 1), 1])
def test_a_part_is_some_slices_in_a_row(wanted):
    with pytest.raises((ValueError, TypeError), match="wanted must be"):
        fdsc.Denoiser().part(np.zeros((3, 8, 8)), wanted)


@pytest.mark.parametrize(("method", "sampled"), [("learned", 0), ("grouped", 8)])
def test_a_stream_gives_the_arrays_pixels_and_reads_ahead_only_a_little(
    method, sampled, monkeypatch
):
    monkeypatch.setattr("fdsc._stream.PIXELS_A_THREAD", 1)
    volume = thin_stack(27, 48) + ct_noise((27, 48, 48), 40)
    options = {"spacing": THIN, "mask": distance(48) < 23}
    denoiser, slices = fdsc.Denoiser(method=method), Recorded(volume)
    stream = denoiser.stream(slices, **options)
    results = [next(stream)]
    assert max(slices.reads[1 + sampled :], default=0) <= 2
    assert_array_equal([*results, *stream], denoiser(volume, **options))
    assert slices.reads[1 + sampled :] == list(range(1, 27))


@pytest.mark.parametrize("method", ["learned", "grouped"])
@pytest.mark.parametrize("chunks", [(1, 96, 96), (3, 40, 50)])
def test_a_dask_array_is_lazy_and_has_no_seams(method, chunks):
    options = {"method": method, "spacing": THIN, "mask": distance(96) < 45}
    image = da.from_zarr(zarr.array(NOISY, chunks=chunks))
    with Callback(start=lambda _: pytest.fail("computed too early")):
        lazy = fdsc.denoise(image, **options)
    assert (lazy.chunks, lazy.dtype) == (image.chunks, np.float32)
    assert_array_equal(lazy.compute(), fdsc.denoise(NOISY, **options))


def test_noise_is_found_in_slices_that_the_first_sample_misses():
    volume = np.full((100, 64, 64), np.nan, np.float32)
    volume[8:12] = ct_noise((4, 64, 64))
    assert fdsc.estimate_noise(volume).sigma == pytest.approx(25, rel=0.1)
    assert fdsc.noise_sigma(volume) == fdsc.estimate_noise(volume).sigma
    denoiser = fdsc.Denoiser(method="grouped")
    expected = denoiser(volume)
    assert np.nanstd(expected) < 12.5
    assert_array_equal(list(denoiser.stream(volume)), expected)
    assert_array_equal(denoiser(da.from_array(volume, (30, -1, -1))).compute(), expected)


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
        result = fdsc.denoise(
            da.from_array(NOISY, (3, -1, -1)).persist(), method="grouped"
        ).compute()
    assert_array_equal(result, fdsc.denoise(NOISY, method="grouped"))


def test_a_dask_slice_with_a_given_noise():
    lazy = fdsc.denoise(da.from_array(NOISY[0], chunks=40), noise=40)
    assert_array_equal(lazy.compute(), fdsc.denoise(NOISY[0], noise=40))
