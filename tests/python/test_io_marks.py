"""What a scan's header says of it: whose result it is, and whether it is CT at all."""

import shutil

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image

from fdsc import io
from fdsc.io.marks import Kind
from scan_files import noisy_body, save_series

BODY = noisy_body(5)
WORDS = (BODY + 1100).astype(np.uint16)
LABELS = {
    "denoised": Kind.DENOISED,
    "simulated low dose": Kind.SIMULATED,
    "unchanged": Kind.UNCHANGED,
    "sharpened": Kind.PROCESSED,
}


def copy(source, target, label="denoised"):
    scan = io.read(source)
    io.write(target, scan.values, scan, label=label, description="A step")
    return io.read(target)


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize("suffix", [".nii.gz", ".hdr", ".mha", ".mhd", ".nrrd", ".tif", ".png"])
def test_a_result_names_its_kind_and_its_own_source(tmp_path, suffix, label):
    np.save(tmp_path / "in.npy", WORDS[0])
    first = copy(tmp_path / "in.npy", tmp_path / f"first{suffix}", "denoised")
    assert first.mark == io.Mark(Kind.DENOISED, io.read(tmp_path / "in.npy").digest)
    second = copy(first.path, tmp_path / f"second{suffix}", label)
    assert second.mark == io.Mark(LABELS[label], first.digest)


@pytest.mark.parametrize("label", LABELS)
def test_a_series_is_marked_and_only_called_denoised_if_it_is(tmp_path, label):
    source = io.read(save_series(tmp_path / "in", BODY))
    assert source.mark is None
    assert copy(source.path, tmp_path / "out", label).mark == io.Mark(LABELS[label], source.digest)
    header = (tmp_path / "out" / "0.dcm").read_bytes()
    assert (b"denoised" in header) == (b"Smoothing" in header) == (label == "denoised")


def test_a_mark_that_another_program_copied_vouches_for_no_source(tmp_path):
    copy(save_series(tmp_path / "in", BODY) / "0.dcm", tmp_path / "out.dcm")
    dataset = pydicom.dcmread(tmp_path / "out.dcm")
    dataset.file_meta.ImplementationVersionName = "VIEWER"
    dataset.save_as(tmp_path / "out.dcm")
    assert io.read(tmp_path / "out.dcm").mark == io.Mark(Kind.DENOISED)


@pytest.mark.parametrize("label", ["denoised", "simulated low dose"])
def test_dicom_from_before_marks_is_known_by_its_history(tmp_path, label):
    scan = io.read(save_series(tmp_path / "in", BODY) / "0.dcm")
    io.write(tmp_path / "out.dcm", scan.values, scan, label=label, description=f"fdsc {label}")
    dataset = pydicom.dcmread(tmp_path / "out.dcm")
    del dataset.ContributingEquipmentSequence[0].ContributionDescription
    dataset.save_as(tmp_path / "out.dcm")
    assert io.read(tmp_path / "out.dcm").mark == io.Mark(LABELS[label])


def test_a_digest_follows_the_bytes_and_not_the_names(tmp_path):
    digest = io.read(save_series(tmp_path / "a", BODY)).digest
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    last = (tmp_path / "b" / "1.dcm").rename(tmp_path / "b" / "9.dcm")
    assert io.read(tmp_path / "b").digest == digest
    last.write_bytes(last.read_bytes()[:-1] + b"\7")
    assert io.read(tmp_path / "b").digest != digest


@pytest.mark.parametrize(
    ("values", "projection"),
    [
        (["MIP"], True),
        (["AXIAL", "CT_SOM5 MIP"], True),
        (["REFORMATTED", "MIN IP"], True),
        (["AXIAL", "CT_SOM5 SPI"], False),
        (["REFORMATTED", "AVERAGE"], False),
    ],
)
def test_projections(tmp_path, values, projection):
    save_series(tmp_path, BODY, ImageType=["DERIVED", "SECONDARY", *values])
    (found,) = io.find(tmp_path)
    reason = found.cause if isinstance(found, io.FileError) else found.not_ct
    assert ("a projection" in reason) == projection


def test_a_declared_label_map(tmp_path):
    image = nibabel.Nifti1Image(BODY.T, np.eye(4))
    image.header.set_intent("label")
    image.to_filename(tmp_path / "in.nii")
    (found,) = io.find(tmp_path)
    assert "a label map" in (found.cause if isinstance(found, io.FileError) else found.not_ct)


@pytest.mark.parametrize(
    ("positions", "gap"),
    [([0, 2, 4, 8, 10], True), ([0, 4, 6, 8, 10], True), ([0, 2, 4, 9, 14], False)],
    ids=["middle", "second", "thicker further on"],
)
def test_a_gap_in_a_series_is_named(tmp_path, positions, gap):
    assert ("missing between" in io.read(save_series(tmp_path, BODY, positions)).gap) == gap


@pytest.mark.parametrize(("numbers", "gap"), [([1, 2, 4, 5], True), ([0, 10, 20, 30], False)])
def test_pictures_with_a_gap_form_no_volume(tmp_path, numbers, gap):
    (tmp_path / "in").mkdir()
    for number, pixels in zip(numbers, WORDS, strict=False):
        Image.fromarray(pixels).save(tmp_path / "in" / f"s{number}.png")
    if gap:
        with pytest.raises(io.FileError, match=r"missing between s2\.png and s4\.png"):
            copy(tmp_path / "in", tmp_path / "out.nii")
    else:
        assert np.array_equal(copy(tmp_path / "in", tmp_path / "out.nii").values, WORDS[:4])
