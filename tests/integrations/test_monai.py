"""The code of docs/recipes/monai.md, in MONAI."""

import importlib
import runpy
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest

import fdsc
import fdsc.io
from native import code_blocks
from synthetic import body, ct_noise, rms

monai = pytest.importorskip("monai")
torch = pytest.importorskip("torch")

TRANSFORM, TRAINING = code_blocks("docs/recipes/monai.md", "python")
TRUTH = np.stack([body(96)[:, 8:-8]] * 6)  # no two axes are equally long


def save(path, volume, distance=2.0):
    Path(path).parent.mkdir(exist_ok=True)
    affine = nibabel.affines.from_matvec(np.diag([-0.7, 0.7, distance]), [5, -30, 12])
    nibabel.save(nibabel.Nifti1Image(volume.T.astype(np.int16), affine), path)
    return path


def noisy(seed=0):
    return TRUTH + ct_noise(TRUTH.shape, seed=seed)


def load(path):
    return monai.transforms.LoadImaged("image", ensure_channel_first=True)({"image": path})


@pytest.fixture
def denoising(tmp_path, monkeypatch):
    """The page's module, in a working folder with two cases."""
    monkeypatch.chdir(tmp_path)
    Path("denoising.py").write_text(TRANSFORM)
    Path("train.py").write_text(TRAINING)
    for seed in range(2):
        save(f"images/{seed}.nii.gz", noisy(seed))
        save(f"labels/{seed}.nii.gz", TRUTH > 100)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("denoising")
    del sys.modules["denoising"]


@pytest.mark.parametrize(("distance", "neighbours"), [(2.0, True), (10.0, False)])
def test_axes_and_spacing_are_those_of_the_file(denoising, distance, neighbours):
    path = save("scan.nii.gz", noisy(), distance)
    clean = denoising.Denoised("image")(load(path))["image"].numpy()[0].T
    values = fdsc.io.read(path).values
    assert np.array_equal(clean, fdsc.denoise(values, neighbours=neighbours))
    assert not np.array_equal(clean, fdsc.denoise(values, neighbours=not neighbours))
    assert rms(clean - TRUTH) < 0.7 * rms(values - TRUTH)


def test_the_result_keeps_its_place_and_history_and_the_input_its_values(denoising):
    data = monai.transforms.Flipd("image", 0)(load("images/0.nii.gz"))
    image, before = data["image"], data["image"].numpy().copy()
    clean = denoising.Denoised("image")(data)["image"]
    assert (type(clean), clean.shape, clean.dtype) == (type(image), image.shape, image.dtype)
    assert torch.equal(clean.affine, image.affine)
    assert clean.meta["filename_or_obj"] == "images/0.nii.gz"
    assert [step["class"] for step in clean.applied_operations] == ["Flip"]
    assert data["image"] is image
    assert np.array_equal(image.numpy(), before)


@pytest.mark.parametrize("joint", [False, True])
def test_channels_are_separate_volumes(denoising, joint):
    data = load(save("phases.nii.gz", np.stack([noisy(0), noisy(1)])))
    clean = denoising.Denoised("image", joint=joint)(data)["image"].numpy()
    expected = fdsc.denoise(fdsc.io.read("phases.nii.gz").values, joint=joint, neighbours=True)
    assert np.array_equal(clean.transpose(0, 3, 2, 1), expected)


def test_the_training_script_runs(denoising):
    printed = subprocess.check_output([sys.executable, "train.py"], text=True)
    assert printed.splitlines() == ["(1, 1, 38, 45, 6)"] * 2


def count_threads(data):
    return data | {
        "threads": [*data.get("threads", []), len(list(Path("/proc/self/task").iterdir()))]
    }


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_give_the_parents_pixels_and_start_no_threads(denoising, start):
    script = runpy.run_path("train.py")
    cases, (read, denoise, *rest) = script["cases"], script["prepare"].transforms
    # A child that is forked now inherits an OpenMP runtime whose threads it does not have.
    threaded = denoising.Denoised("image", threads=2, preset="fast")
    expected = [monai.transforms.Compose([read, threaded, *rest])(case) for case in cases]

    counted = monai.transforms.Compose([read, count_threads, denoise, count_threads, *rest])
    loader = monai.data.DataLoader(
        monai.data.Dataset(cases, counted),
        num_workers=2,
        multiprocessing_context=start,
        timeout=300,
    )
    for batch, case in zip(loader, expected, strict=True):
        assert torch.equal(batch["image"][0], case["image"])
        assert torch.equal(batch["image"].affine[0], batch["label"].affine[0])
        before, after = batch["threads"]
        assert before == after
