"""Axis orders, several volumes, tensors, and how things print."""

import inspect
import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fdsc
from synthetic import ct_noise, thin_stack

VOLUME = thin_stack(5, 40)[..., :36] + ct_noise((5, 40, 36))
SPACING = (1.0, 0.05, 0.5)  # neighbours only if the first and the last are read rightly


@given(st.integers(-3, 2), st.booleans())
def test_axis_names_the_slices(axis, lazy):
    mask = VOLUME < 130
    spacing = list(SPACING[1:])
    spacing.insert(axis % 3, SPACING[0])
    image = np.moveaxis(VOLUME, 0, axis)
    result = fdsc.denoise(
        da.from_array(image, 20) if lazy else image,
        axis=axis,
        spacing=spacing,
        mask=np.moveaxis(mask, 0, axis),
    )
    assert_array_equal(
        np.moveaxis(np.asarray(result), axis, 0), fdsc.denoise(VOLUME, spacing=SPACING, mask=mask)
    )


def test_the_noise_is_estimated_along_an_axis_too():
    model = fdsc.estimate_noise(np.moveaxis(VOLUME, 0, -1), axis=-1)
    assert_array_equal(np.moveaxis(model.map, -1, 0), fdsc.estimate_noise(VOLUME).map)


def test_a_dose_is_simulated_along_an_axis_too():
    last = fdsc.simulate(np.moveaxis(VOLUME, 0, -1), axis=-1, spacing=(0.05, 0.5, 1.0))
    assert_array_equal(np.moveaxis(last, -1, 0), fdsc.simulate(VOLUME, spacing=SPACING))
    with pytest.raises(ValueError, match="axis=-1"):
        fdsc.simulate(np.broadcast_to(0.0, (512, 512, 40)))
    with pytest.warns(UserWarning, match="axis=-1") as said:
        fdsc.simulate(np.full((64, 64, 50), np.nan))
    assert said[0].filename == __file__


def test_slices_past_the_limit_are_refused_before_they_are_copied():
    with pytest.raises(ValueError, match="limit"):
        fdsc.denoise(np.broadcast_to(0.0, (10**6, 10**6, 9)), axis=-1)


def test_denoise_takes_what_a_denoiser_and_its_call_take_and_all_that_the_core_does():
    denoiser = fdsc.Denoiser()
    whole, made, called = (
        dict(inspect.signature(f).parameters) for f in (fdsc.denoise, fdsc.Denoiser, denoiser)
    )
    assert whole == made | called
    assert {name for name in vars(fdsc._core.Options) if name[0] != "_"} <= made.keys()


@pytest.mark.parametrize("kind", [np.asarray, da.from_array, np.ma.asarray])
def test_leading_axes_are_separate_volumes(kind):
    volumes = np.stack([VOLUME, -2 * VOLUME])[None]
    result = fdsc.denoise(kind(volumes), spacing=SPACING)
    assert type(result) is type(kind(volumes))
    assert_array_equal(
        np.asarray(result)[0], [fdsc.denoise(v, spacing=SPACING) for v in volumes[0]]
    )


def test_progress_runs_once_over_several_volumes_and_over_a_stream():
    of_volumes, of_stream = [], []
    fdsc.denoise(np.stack([VOLUME] * 3), progress=of_volumes.append)
    list(fdsc.Denoiser().stream(VOLUME, progress=of_stream.append))
    assert of_volumes == sorted(of_volumes)
    assert of_volumes[-1] == of_stream[-1] == 1


def test_slices_that_seem_to_come_last_are_never_denoised_without_a_word():
    with pytest.raises(ValueError, match="axis=-1"):
        fdsc.denoise(np.broadcast_to(0.0, (512, 512, 40)))
    with pytest.raises(ValueError, match=r"\(x, y, z, t\).*image\.T"):
        fdsc.denoise(np.broadcast_to(0.0, (128, 128, 30, 20)))
    with pytest.warns(UserWarning, match="axis=-1") as said:
        fdsc.denoise(np.zeros((64, 64, 50)))
    assert said[0].filename == __file__
    assert fdsc.denoise(np.zeros((64, 64, 3)), axis=0).shape == (64, 64, 3)


@pytest.mark.parametrize(("shape", "axis"), [((9, 9), 0), ((2, 9, 9), 3), ((2, 2, 9, 9), 0)])
@pytest.mark.parametrize("function", [fdsc.denoise, fdsc.estimate_noise, fdsc.simulate])
def test_a_wrong_axis_is_refused(function, shape, axis):
    with pytest.raises(ValueError, match="axis"):
        function(np.zeros(shape), axis=axis)


def test_a_tensor_gives_a_tensor():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(VOLUME, requires_grad=True)
    assert torch.equal(fdsc.denoise(tensor), torch.tensor(fdsc.denoise(VOLUME)))
    assert fdsc.denoise(tensor.bfloat16(), mask=tensor < 130).dtype == torch.float32
    with pytest.raises(ValueError, match="CPU"):
        fdsc.denoise(tensor.to("meta"))


def test_neither_pytorch_nor_dask_is_imported():
    program = (
        "import sys, fdsc; fdsc.denoise([[1, 2]]); assert not {'torch', 'dask'} & {*sys.modules}"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_noise_model_prints_what_it_holds():
    model = fdsc.NoiseModel(24.96, np.ones((32, 32), np.float32), np.zeros((3, 8, 8), np.float32))
    assert (
        repr(model)
        == "<fdsc.NoiseModel: sigma 25, mean frequency 0.38 cycles/pixel, a map of (3, 8, 8)>"
    )
