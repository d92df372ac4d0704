"""What may be replaced, and who may read what is written."""

import shutil
import stat
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fdsc
from fdsc import io
from fdsc.evaluation.preview import save_preview
from scan_files import contents, fails, noisy_body, save_pictures, save_scan, succeeds
from systems import link, needs_posix

BODY = noisy_body()
SUFFIXES = ["", ".nii.gz", ".hdr", ".mha", ".mhd", ".nhdr", ".tif"]


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refused(*arguments):
    before = contents(Path())
    message = fails(*arguments, "--overwrite")
    assert contents(Path()) == before
    return message


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_only_a_result_of_the_same_scan_is_replaced(suffix, monkeypatch):
    a, b = (save_scan(Path(f"{n}{suffix}"), noisy_body(seed=n)) for n in range(2))
    succeeds("denoise", a, out := f"out{suffix}")
    succeeds("denoise", a, out, "--overwrite", "--strength", 0)
    assert np.array_equal(io.read(out).values, noisy_body(seed=0))

    monkeypatch.setattr(fdsc.Denoiser, "stream", None)  # each refusal comes before the work
    assert "other or changed input" in refused("denoise", b, out)
    assert "without the mark" in refused("denoise", a, b)
    assert "order is IN OUT" in refused("denoise", out, a)
    assert "without the mark" in refused("simulate", a, b)


def test_a_file_that_cannot_say_whose_it_is_goes_only_if_it_is_named():
    save_scan(Path("in/a.npy"), BODY)
    save_scan(Path("out/a.npy"), BODY + 1)
    assert "out/a.npy" in refused("denoise", "in", "out")
    Path("junk.nii").write_text("cut short")
    for name in ("out/a.npy", "junk.nii"):
        succeeds("denoise", "in/a.npy", name, "--overwrite", "--strength", 0)
        assert np.array_equal(io.read(name).values, BODY)
    assert "order is IN OUT" in refused("denoise", "junk.nii", "in/a.npy")


@pytest.mark.parametrize("suffix", [".nii", ".npy"])
def test_swapped_trees_keep_their_originals(suffix):
    save_scan(Path(f"in/a{suffix}"), BODY)
    succeeds("denoise", "in", "out")
    assert "remove it first" in refused("denoise", "out", "in")


def test_the_data_file_of_another_header_is_kept(monkeypatch):
    save_scan(Path("in.nii"), BODY)
    save_scan(Path("other.mhd"), BODY)
    monkeypatch.setattr(fdsc.Denoiser, "stream", None)
    assert refused("denoise", "in.nii", "other.nhdr").startswith("fdsc: other.raw: ")
    assert "other.mhd" in refused("denoise", save_scan(Path("ct"), BODY) / "0.dcm", "other.raw")


def test_an_image_that_fdsc_cannot_read_is_kept():
    Image.new("RGB", (8, 8), "teal").save("photo.tif")
    nibabel.Nifti1Image(np.zeros((2,) * 5), np.eye(4)).to_filename("vectors.nii")
    for name in ("photo.tif", "vectors.nii"):
        assert "not a scan that fdsc reads" in refused(
            "denoise", save_scan(Path("in.nii"), BODY), name
        )


def test_pictures_never_join_another_stack():
    save_pictures(Path("in"))
    save_pictures(Path("out"), range(4, 8), seed=1)
    assert "slice4.png" in refused("denoise", "in", "out")


def test_a_result_of_another_patient_with_the_same_uids_is_kept():
    succeeds("denoise", save_scan(Path("a"), BODY), "out")
    for file in shutil.copytree("a", Path("b")).iterdir():
        dataset = pydicom.dcmread(file)
        dataset.PatientID = "other"
        dataset.save_as(file)
    assert "other or changed input" in refused("denoise", "b", "out")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("denoise in out --preview in/slice1.png", "inside the input"),
        ("denoise in out --preview in/look.png", "inside the input"),
        ("denoise a.nii out.nii --preview in/slice1.png", "not a preview"),
        ("denoise a.nii out.nii --preview a.nii/look.png", "a.nii: is a file"),
        ("demo in/slice1.png", "not a preview"),
        ("build in -o a.nii", "not a dictionary"),
        ("build in -o b.raw", "not a dictionary"),
        ("build in -o link.fdsc", "not a dictionary"),
        ("evaluate in --report a.nii", "not a report"),
        ("evaluate in --report in/report.html", "inside the input"),
    ],
)
def test_no_other_file_replaces_a_scan_or_lands_in_an_input(line, cause):
    save_pictures(Path("in"))
    save_scan(Path("a.nii"), BODY)
    save_scan(Path("b.mhd"), BODY)
    if "link" in line:
        link(Path("link.fdsc"), "a.nii")
    assert cause in refused(*line.split())


@pytest.mark.parametrize(
    "save",
    [
        fdsc.Dictionary.builtin().save,
        lambda path: fdsc.estimate_noise(BODY).save(path),
        lambda path: save_preview(path, BODY[0], BODY[1]),
    ],
    ids=["dictionary", "noise model", "preview"],
)
def test_python_replaces_only_a_file_of_the_same_kind(save):
    save("again")
    save("again")
    with pytest.raises(io.FileError, match="remove it first"):
        save(save_scan(Path("scan.npy"), BODY))
    assert np.array_equal(np.load("scan.npy"), BODY)
    assert contents(Path()).keys() == {"again", "scan.npy"}


def test_atomic_replaces_any_file_but_an_image():
    for text in ("first", "second"):
        with io.atomic("tables", overwrite=True) as staged:
            staged.mkdir()
            (staged / "a.csv").write_text(text)
    assert contents(Path()) == {"tables/a.csv": b"second"}
    scan = save_scan(Path("a.nii"), BODY)
    with pytest.raises(io.FileError, match="is an image"), io.atomic(scan, overwrite=True):
        pass


@needs_posix("modes")
@given(folder=st.sampled_from([0o700, 0o750, 0o755]), file=st.sampled_from([0o600, 0o640, 0o644]))
def test_a_result_is_exactly_as_readable_as_its_source(tmp_path_factory, folder, file):
    home = tmp_path_factory.mktemp("modes")
    source = save_scan(home / "in" / "ct", BODY)
    usual = mode(source / "0.dcm")
    (source / "1.dcm").chmod(file)
    source.parent.chmod(folder)
    succeeds("denoise", source.parent, home / "out", "--preview", home / "look.png")
    for made in ("out/ct/0.dcm", "look.png"):
        assert mode(home / made) == usual & file & folder
    assert mode(home / "out") & ~folder == 0


@needs_posix("modes")
@pytest.mark.parametrize("private", ["Doe/ct", "Doe/notes.npy"])
def test_the_table_and_the_journal_do_not_show_names_from_a_private_folder(private):
    save_scan(Path("in/open"), BODY)
    save_scan(Path("in/shut", private), BODY if private.endswith("ct") else np.zeros(3))
    Path("in/shut").chmod(0o700)
    succeeds("denoise", "in", "out")
    assert b"Doe" in Path("out/fdsc-results.csv").read_bytes()
    for name in ("out/fdsc-results.csv", "out/.fdsc-journal"):
        assert b"Doe" not in Path(name).read_bytes() or not mode(name) & 0o077
    assert mode("out/open/0.dcm") == mode("in/open/0.dcm")


@needs_posix("modes")
def test_a_result_that_was_made_private_stays_so():
    succeeds("denoise", save_scan(Path("in.nii"), BODY), "out.nii")
    Path("out.nii").chmod(0o600)
    succeeds("denoise", "in.nii", "out.nii", "--overwrite")
    assert mode("out.nii") == 0o600
