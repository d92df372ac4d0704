"""The denoiser's contract: shapes, types, padding, options and threads."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal
from scipy import ndimage

import fdsc
from synthetic import METHODS, body, ct_noise, distance, noisy_body, rms, small_dictionary
from systems import heeding, send

CODERS = [{"method": method} for method in ("learned", "grouped", "fdsc2")]
every_coder = pytest.mark.parametrize("options", CODERS, ids=str)


@pytest.mark.parametrize("options", METHODS, ids=str)
@pytest.mark.parametrize("noise", [None, 25])
def test_the_error_is_halved_with_any_number_of_threads(options, noise):
    truth = body(200)[:, 20:170]
    image = truth + ct_noise(truth.shape, kernel=None)
    results = [fdsc.denoise(image, noise=noise, threads=n, **options) for n in (1, 2, 5)]
    assert rms(results[0] - truth) < 12.5
    assert_array_equal(results[1], results[0])
    assert_array_equal(results[2], results[0])


def test_a_large_slice_is_the_same_with_any_number_of_threads():
    image = np.tile(noisy_body(230), (4, 5))[:, 7:]
    results = [fdsc.denoise(image, preset="fast", threads=n) for n in (1, 2, 7)]
    assert rms(results[0] - np.tile(body(230), (4, 5))[:, 7:]) < 12.5
    assert_array_equal(results[1], results[0])
    assert_array_equal(results[2], results[0])


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", ">i2", "u2", "i4", "u8", "f2", "f4", ">f8"])
def test_any_dtype_gives_the_same_values(dtype):
    image = np.round(np.clip(noisy_body(64) / 12 + 85, 0, 127))
    result = fdsc.denoise(image.astype(dtype))
    assert result.dtype == (np.float64 if dtype == ">f8" else np.float32)
    assert np.abs(result - fdsc.denoise(image)).max() < 1e-3


def test_a_dictionary_alone_chooses_the_grouped_coder():
    assert (fdsc.Denoiser().method, fdsc.Denoiser(small_dictionary()).method) == (
        "learned",
        "grouped",
    )
    with pytest.raises(ValueError, match="dictionary"):
        fdsc.Denoiser(small_dictionary(), method="learned")


@pytest.mark.parametrize("method", ["learned", "grouped"])
def test_a_strength_of_two_leaves_no_grain(method):
    noise = ct_noise((128, 128))
    assert (
        fdsc.denoise(noise, method=method, strength=2).std()
        < 0.7 * fdsc.denoise(noise, method=method).std()
    )


def test_strides_do_not_matter_and_the_input_stays():
    volume = np.stack([noisy_body(80, seed) for seed in range(3)], axis=-1)
    view = volume.transpose(2, 0, 1)[::-1, ::-1, ::2]
    copy = view.copy()
    view.flags.writeable = False
    assert_array_equal(fdsc.denoise(view), fdsc.denoise(copy))
    assert_array_equal(view, copy)


@given(
    arrays.arrays(np.float32, arrays.array_shapes(min_dims=2, max_dims=3, max_side=24)),
    st.sampled_from(CODERS),
    st.sampled_from([None, 1e-30, 1.0, 1e30]),
)
def test_any_values_stay_finite_or_stay_as_they_were(image, options, noise):
    image = np.where(np.abs(image) < 1e37, image, np.float32(np.inf))
    dictionary = None if options["method"] == "learned" else small_dictionary()
    result = fdsc.denoise(image, dictionary, noise=noise, **options)
    finite = np.isfinite(image)
    assert np.isfinite(result[finite]).all()
    assert_array_equal(result[~finite], image[~finite])


@every_coder
@pytest.mark.parametrize("shape", [(8, 8), (6, 200), (200, 3), (1, 300), (300, 1)])
def test_an_image_smaller_than_a_patch_is_denoised(options, shape):
    noise = ct_noise(shape, kernel=None)
    assert fdsc.denoise(noise, **options).std() < (0.9 if 1 in shape else 0.8) * noise.std()


def test_tiles_leave_no_seams():
    result = fdsc.denoise(ct_noise((768, 512)))
    steps = np.sqrt(np.mean(np.diff(result, axis=1) ** 2, axis=0))[2:-2]
    assert steps.max() < 1.2 * np.median(steps)


@every_coder
@pytest.mark.parametrize("padding", [-2000, 63536, -3e38, np.nan, "mask"])
def test_padding_comes_back_and_leaves_no_halo(options, padding):
    radius = distance(160)
    inside = radius < 70
    image = np.where(inside, 40 + ct_noise(radius.shape), 0 if padding == "mask" else padding)
    if padding == "mask":
        image[~inside] = ct_noise(radius.shape, 1e4)[~inside]
    result = fdsc.denoise(image, mask=inside if padding == "mask" else None, **options)
    assert_array_equal(result[~inside], image[~inside])
    assert_array_equal(
        result[inside], fdsc.denoise(np.where(inside, image, np.nan), **options)[inside]
    )
    rim = inside & (radius > 67)
    assert abs((result - image)[rim].mean()) < 1
    assert result[rim].std() < 0.6 * image[rim].std()


@pytest.mark.parametrize("fill", [-2000, np.finfo(np.float32).min, 1e20])
@pytest.mark.parametrize("frame", [-1024, np.nan])
def test_a_fill_value_is_padding_wherever_it_lies(fill, frame):
    ring = (distance(160) > 25) & (distance(160) < 78)
    image = np.where(ring, 40 + ct_noise(ring.shape), np.float32(fill))
    image = np.pad(image, 16, constant_values=frame)
    assert_array_equal(fdsc.denoise(image), fdsc.denoise(image, mask=np.pad(ring, 16)))


def test_a_small_mask_works_in_any_units():
    mask = np.zeros((512, 512), bool)
    mask[242:270, 178:206] = True
    noise = 1e-9 * ct_noise(mask.shape)
    assert fdsc.denoise(noise, mask=mask)[mask].std() < 0.6 * noise.std()


def test_a_resampled_slice_is_denoised():
    noise = ndimage.zoom(ct_noise((48, 192)), (4, 1), order=1)
    assert fdsc.denoise(noise).std() < 0.8 * noise.std()


def test_a_corner_of_the_data_leaves_no_halo():
    image = np.full((200, 200), np.nan)
    image[10:40, 10:40], image[60:, 60:] = 1000, 0
    result = fdsc.denoise(image + ct_noise(image.shape, 10))
    assert np.abs(result[10:40, 10:40] - 1000).max() < 25


def test_scattered_nan_does_not_spread_or_stop_the_denoising():
    image = ct_noise((96, 96))
    image[np.random.default_rng(0).random(image.shape) < 0.03] = np.nan
    result = fdsc.denoise(image)
    assert_array_equal(np.isnan(result), np.isnan(image))
    assert np.nanstd(result) < 12.5


def test_a_masked_array_stays_masked():
    image = np.ma.masked_less(noisy_body(64), -500)
    result = fdsc.denoise(image)
    assert_array_equal(result.mask, image.mask)
    assert_array_equal(result.data, fdsc.denoise(image.data, mask=~image.mask))


@every_coder
def test_strength_runs_from_nothing_to_more(options):
    image = noisy_body(96)
    removed = [rms(fdsc.denoise(image, strength=s, **options) - image) for s in (0, 0.5, 1, 2, 4)]
    assert removed[0] == 0
    assert all(less < more for less, more in pairwise(removed))
    assert_array_equal(fdsc.denoise(image, noise=0, **options), image)


@pytest.mark.parametrize("noise", [None, 25])
def test_a_denoiser_serves_many_threads_and_forgets_earlier_calls(noise):
    images = [noisy_body(60 + 20 * seed, seed) for seed in range(6)]
    denoiser = fdsc.Denoiser(noise=noise)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(denoiser, images * 2))
    for image, result in zip(images * 2, results, strict=True):
        assert_array_equal(result, fdsc.denoise(image, noise=noise))


def test_progress_rises_to_one_and_can_cancel():
    image, seen = np.stack([noisy_body()] * 6), []
    fdsc.denoise(image, progress=seen.append)
    assert seen == sorted(seen)
    assert seen[0] == 0 and seen[-1] == 1 and len(seen) > 3
    with pytest.raises(ZeroDivisionError):
        fdsc.denoise(image, progress=lambda done: 1 / (done < 0.3))


def test_ctrl_c_ends_a_call_that_would_take_hours():
    program = """
import numpy as np, fdsc
image = np.broadcast_to(np.random.default_rng(0).random((512, 512), np.float32), (200, 512, 512))
denoiser = fdsc.Denoiser(method="fdsc2", noise=1e-4)
print(flush=True)
denoiser(image)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **heeding("SIGINT"), **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            send("SIGINT", process.pid)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.parametrize("level", fdsc.instruction_sets())
def test_every_instruction_set_follows_the_equations_and_agrees(level, tmp_path):
    environment = os.environ | {"FDSC_SIMD": level}
    np.save(tmp_path / "image.npy", noisy_body())
    program = f"""
import numpy as np, fdsc
assert fdsc.instruction_set() == {level!r}
np.save("result.npy", fdsc.denoise(np.load("image.npy")))
"""
    subprocess.run([sys.executable, "-c", program], env=environment, cwd=tmp_path, check=True)
    assert np.abs(np.load(tmp_path / "result.npy") - fdsc.denoise(noisy_body())).max() < 1e-3
    steps = [__file__.replace("test_denoise", "test_steps"), "-q", "-p", "no:cacheprovider"]
    if level != fdsc.instruction_set():
        subprocess.run([sys.executable, "-m", "pytest", *steps], env=environment, check=True)


@pytest.mark.parametrize(
    ("error", "name", "value"),
    [
        (ValueError, "image", np.zeros(9)),
        (ValueError, "image", np.zeros((0, 9))),
        (ValueError, "image", np.zeros((0, 2, 9, 9))),
        (ValueError, "image", np.broadcast_to(np.int32(0), (30000, 30000))),
        (ValueError, "image", np.zeros((64, 80, 1))),
        (ValueError, "image", np.zeros((64, 80, 3))),
        (ValueError, "image", np.broadcast_to(0.0, (512, 512, 12))),
        (TypeError, "image", np.zeros((9, 9), complex)),
        (TypeError, "image", "scan.dcm"),
        (TypeError, "dictionary", "liver.fdsc"),
        (ValueError, "method", "bm3d"),
        (ValueError, "preset", "slow"),
        (ValueError, "strength", -1),
        (ValueError, "strength", np.nan),
        (TypeError, "strength", "1"),
        (ValueError, "noise", -1),
        (TypeError, "noise", "auto"),
        (ValueError, "gamma", 0.1),
        (ValueError, "water", 0),
        (ValueError, "mask", np.ones((3, 3), bool)),
        (ValueError, "spacing", (1, 0)),
        (ValueError, "spacing", (1, 1, 1, 1)),
        (ValueError, "mask", np.zeros((9, 9), bool)),
        (TypeError, "neighbours", "no"),
        (ValueError, "threads", 0),
        (TypeError, "threads", 1.5),
        (TypeError, "progress", True),
    ],
)
def test_a_wrong_argument_is_named(error, name, value):
    with pytest.raises(error, match=name):
        fdsc.denoise(**{"image": np.zeros((9, 9)), name: value})
