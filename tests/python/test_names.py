"""Names as each system reads them: any script, either case, drives, and open files."""

from pathlib import Path

import numpy as np
import pytest

import fdsc
from fdsc import io
from fdsc._atomic import holding
from scan_files import contents, fails, noisy_body, save_scan, succeeds
from systems import WINDOWS

BODY = noisy_body()
on_windows = pytest.mark.skipif(not WINDOWS, reason="its subject exists only on Windows")


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("suffix", ["", ".nii.gz", ".mhd", ".nhdr", ".tif", ".npy"])
def test_a_scan_may_have_a_name_in_any_script(suffix):
    io.write(source := f"léger/肝{suffix}", BODY, io.read(save_scan(Path("in"), BODY)))
    succeeds("denoise", source, result := f"чисто/肝{suffix}", "--strength", 0)
    assert np.array_equal(io.read(result).values, BODY)


def test_a_dictionary_may_have_a_name_in_any_script():
    with pytest.raises(FileNotFoundError, match="肝"):
        fdsc.Dictionary.load("肝.fdsc")
    fdsc.Dictionary.builtin().save("肝.fdsc")
    assert fdsc.Dictionary.load("肝.fdsc").digest == fdsc.Dictionary.builtin().digest


def test_an_output_is_held_in_either_case():
    with holding(Path("out.nii")):
        assert "another run" in fails("denoise", save_scan(Path("in.nii"), BODY), "OUT.nii")


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("in/ct", "IN", "holds the input"),
        ("in/ct", "IN/CT/out", "inside the input"),
        ("in/ct/0.dcm", "in/ct/0.DCM", "is an input"),
    ],
)
def test_an_input_is_known_in_another_case(source, target, cause):
    save_scan(Path("in/ct"), BODY)
    if not Path("IN").exists():
        pytest.skip("this file system tells cases apart")
    before = contents(Path())
    assert cause in fails("denoise", source, target, "--overwrite")
    assert contents(Path()) == before


@on_windows
def test_every_form_of_a_path_names_the_same_place(tmp_path):
    save_scan(Path("in"), BODY)
    drive, whole = tmp_path.drive, str(tmp_path)
    for form in (f"{drive.lower()}.", whole.removeprefix(drive), rf"\\?\{whole}"):
        assert "inside the input" in fails("denoise", "in", rf"{form}\in\out")
        succeeds("denoise", "in", rf"{form}\out", "--overwrite", "--strength", 0)
        assert np.array_equal(io.read("out").values, BODY)
    assert sorted(path.name for path in Path().iterdir()) == ["in", "out"]


@on_windows
@pytest.mark.parametrize(
    ("name", "held"), [("out.nii", "out.nii"), ("out.mhd", "out.raw"), ("out", "out/1.dcm")]
)
def test_a_result_that_a_viewer_holds_open_stays_whole(name, held):
    succeeds("denoise", save_scan(Path("in"), BODY), name, "--strength", 0)
    before = contents(Path())
    with Path(held).open("rb"):
        assert name in fails("denoise", "in", name, "--overwrite")
    assert contents(Path()) == before
