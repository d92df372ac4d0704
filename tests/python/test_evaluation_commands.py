"""fdsc demo, simulate and evaluate."""

import json
import re
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.data import get_testdata_file
from scipy import ndimage

import fdsc.io
from fdsc.cli import main
from fdsc.evaluation import simulate
from fdsc.evaluation.images import radii
from scan_files import fails, noisy_body, save_series, succeeds


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def dicom():
    dataset = pydicom.dcmread(get_testdata_file("CT_small.dcm", download=False))
    dataset.PatientName, dataset.PatientID = "Lovelace^Ada", "ID-18151210"
    dataset.SeriesDescription = "Lovelace <b>chest</b>"
    dataset.save_as("Lovelace.dcm")
    return "Lovelace.dcm"


def measures(command, capsys):
    capsys.readouterr()
    assert main(["evaluate", *command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_demo_improves_its_phantom_and_can_be_run_again(capsys):
    assert main(["demo"]) == 0
    before, after = re.search(r"PSNR.*\) +(\S+) +(\S+)", capsys.readouterr().out).groups()
    assert float(after) > float(before) + 3
    assert Image.open("fdsc-demo.png").width > 1500
    assert main(["demo"]) == 0


def test_demo_leaves_another_picture_alone():
    Path("fdsc-demo.png").write_text("mine")
    assert main(["demo"]) == 1
    assert Path("fdsc-demo.png").read_text() == "mine"


def test_simulate_writes_what_the_function_returns_and_labels_it(dicom):
    assert main(["simulate", dicom, "low.dcm", "--dose", "0.5", "--seed", "7"]) == 0
    scan = fdsc.io.read(dicom)
    expected = simulate(scan.values, 0.5, spacing=scan.spacing, seed=7)
    np.testing.assert_allclose(fdsc.io.read("low.dcm").values, expected, atol=0.501)
    assert "simulated" in pydicom.dcmread("low.dcm").SeriesDescription


def test_a_bad_dose_writes_nothing(dicom, capsys):
    assert main(["simulate", dicom, "low.dcm", "--dose", "25"]) == 1
    assert "at most 1" in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == [dicom]


def test_evaluate_finds_the_noise_that_simulate_added(dicom, capsys):
    assert main(["simulate", dicom, "low.dcm", "--sigma", "20", "--texture", "white"]) == 0
    found = measures(f"low.dcm --truth {dicom} --window -1000 1000", capsys)
    assert found["fidelity"]["image"]["rmse"] == pytest.approx(20, rel=0.03)
    assert found["fidelity"]["image"]["psnr"] == pytest.approx(40, abs=0.3)
    assert found["frequency_unit"] == "cycles/mm"


def test_evaluate_measures_an_insert(capsys):
    insert = ndimage.gaussian_filter(1.0 * (radii((48, 64), (22, 40)) < 6), 1)
    noise = np.random.default_rng(0).normal(0, 5, (2, 100, 48, 64))
    for name, array in [("rod", 90 * insert), ("present", insert + noise[0]), ("absent", noise[1])]:
        np.save(name, array)
    found = measures("rod.npy --insert 22 40 6", capsys)["transfer"]["image"]
    assert (found["contrast"], found["f50"]) == pytest.approx((90, 0.187), rel=0.05)
    found = measures("present.npy --insert 22 40 6 --absent absent.npy", capsys)
    ideal = np.linalg.norm(insert) / 5
    assert found["detectability"]["image"]["d_prime"] == pytest.approx(ideal, abs=0.5)


def test_the_report_names_no_patient_and_replaces_nothing_unasked(dicom):
    command = ["evaluate", dicom, "--input", dicom, "--report"]
    assert main([*command, "report.html"]) == 0
    assert not re.search("Lovelace|18151210", Path("report.html").read_text("utf-8"))
    assert main([*command, "report.html"]) == 1
    assert main([*command, "report.html", "--overwrite"]) == 0
    assert main([*command, dicom, "--overwrite"]) == 1


@pytest.mark.parametrize(
    ("depth", "direction", "cause"), [(4, 1, "is 4 x 16 x 16"), (3, -1, "is flipped")]
)
def test_a_truth_on_another_grid_is_refused(depth, direction, cause, capsys):
    nibabel.Nifti1Image(np.zeros((16, 16, 3)), np.eye(4)).to_filename("a.nii")
    affine = np.diag([1, 1, direction, 1])
    nibabel.Nifti1Image(np.zeros((16, 16, depth)), affine).to_filename("b.nii")
    assert main(["evaluate", "a.nii", "--truth", "b.nii"]) == 1
    assert f"b.nii: {cause}" in capsys.readouterr().err


@pytest.mark.parametrize(("size", "status"), [(0.9, 1), (0.701, 0), (1, 0)])
def test_a_truth_with_other_pixels_is_refused_unless_it_gives_no_size(size, status):
    for name, side in [("a.nii", 0.7), ("b.nii", size)]:
        nibabel.Nifti1Image(np.zeros((16, 16, 3)), np.diag([side, side, 3, 1])).to_filename(name)
    assert main(["evaluate", "a.nii", "--truth", "b.nii"]) == status


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["simulate", ".", "low"], "inside the input"),
        (["simulate", "Lovelace.dcm", ""], "path is empty"),
        (["evaluate", "Lovelace.dcm", "--truth", ""], "path is empty"),
    ],
)
def test_a_mistaken_path_writes_nothing(dicom, arguments, cause):
    assert cause in fails(*arguments)
    assert [path.name for path in Path().iterdir()] == [dicom]


def test_a_series_whose_phases_differ_in_length_is_measured(capsys):
    save_series(Path("scan"), noisy_body(5, 96), [0, 2, 4, 0, 2])
    succeeds("denoise", "scan", "clean")
    noise = measures("clean --input scan", capsys)["noise"]
    assert noise["input"]["sigma"] == pytest.approx(25, rel=0.1)
    assert noise["image"]["sigma"] < 15


def test_an_image_too_small_to_measure_says_so():
    np.save("small.npy", noisy_body(1, 16)[0])
    assert "Nothing to measure" in succeeds("evaluate", "small.npy")


def test_a_report_names_the_method_and_options_but_no_patient_or_path():
    header = {"SeriesDescription": "Lovelace", "DerivationDescription": "for Lovelace"}
    save_series(Path("Lovelace/ct"), noisy_body(3, 64), **header)
    succeeds("denoise", "Lovelace", "Lovelace2", "--strength", 0.5, "--report", "run.html")
    succeeds("evaluate", "Lovelace2", "--input", "Lovelace", "--report", "later.html")
    for page in (Path(name).read_text("utf-8") for name in ("run.html", "later.html")):
        assert f"learned, preset balanced, strength 0.5, weights {fdsc.weights_digest()}" in page
        assert not re.search("Lovelace|Quixote", page)
    assert "already exists" in fails("denoise", "Lovelace", "again", "--report", "run.html")
    assert not Path("again").exists()
