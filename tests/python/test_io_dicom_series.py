"""Finding DICOM series on a disk, and putting their slices in order."""

import shutil

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.fileset import FileSet

from fdsc import io
from scan_files import (
    centre_noise,
    contents,
    ct_slice,
    dicom_errors,
    noisy_body,
    save_dicom,
    save_series,
    succeeds,
)

BODY = noisy_body()


@pytest.mark.parametrize("implicit", [False, True])
def test_files_are_found_by_content(tmp_path, implicit):
    folder = tmp_path / "mes données (1)"
    save_dicom(folder / "I10", ct_slice(BODY[0], 0))
    save_dicom(folder / "scan é.IMA", ct_slice(BODY[1], 2))
    ct_slice(BODY[2], 4).save_as(folder / "no preamble.png", implicit_vr=implicit)
    assert np.array_equal(io.read(folder).values, BODY)
    succeeds("denoise", folder, tmp_path / "résultat")
    assert contents(tmp_path / "résultat").keys() == contents(folder).keys()
    assert not dicom_errors(tmp_path / "résultat" / "no preamble.png")


def test_a_disc(tmp_path):
    disc, files = tmp_path / "disc", FileSet()
    others = {
        "a localizer": {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
        "a dose report": {
            "SOPClassUID": uid.SecondaryCaptureImageStorage,
            "ImagePositionPatient": None,
        },
        "MR Image": {"SOPClassUID": uid.MRImageStorage, "Modality": "MR"},
    }
    for number, attributes in enumerate([{}, {}, *others.values()]):
        folder = tmp_path / str(number)
        for path in save_series(folder, BODY, SeriesNumber=number, **attributes).iterdir():
            files.add(path)
    files.write(disc)
    next(disc.glob("*/*/SE000001/*")).unlink()
    (disc / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (disc / "logo.png").write_bytes(imagecodecs.png_encode(np.zeros((8, 8), np.uint8)))

    listing = succeeds("denoise", disc, tmp_path / "out")
    for reason in (*others, "DICOMDIR: a DICOM directory", ".DS_Store: not", "logo.png: a picture"):
        assert reason in listing
    assert listing.endswith("2 done, 0 already done, 12 skipped, 0 failed\n")
    assert sorted(len(scan) for scan in io.find(tmp_path / "out")) == [2, 3]


def test_series_that_share_a_folder_get_one_each(tmp_path):
    for number in (2, 3):
        for z, pixels in enumerate(noisy_body(seed=number)):
            dataset = ct_slice(pixels, z, SeriesInstanceUID=f"2.25.{number}", SeriesNumber=number)
            save_dicom(tmp_path / "in" / f"{z}{number}", dataset)
    with pytest.raises(io.FileError, match="holds 2 scans"):
        io.read(tmp_path / "in")
    succeeds("denoise", tmp_path / "in", tmp_path / "out", "--strength", 0)
    for number in (2, 3):
        (folder,) = (tmp_path / "out").glob(f"series-{number}-*")
        assert np.array_equal(io.read(folder).values, noisy_body(seed=number))


def test_a_series_spread_over_folders_is_one_and_a_copy_is_another(tmp_path):
    for z, pixels in enumerate(BODY):
        save_dicom(tmp_path / "in" / f"part{z}" / "IM0", ct_slice(pixels, z))
    succeeds("denoise", tmp_path / "in", tmp_path / "out", "--strength", 0)
    assert np.array_equal(io.read(tmp_path / "out").values, BODY)
    shutil.copytree(tmp_path / "out", tmp_path / "twice" / "a")
    shutil.copytree(tmp_path / "out", tmp_path / "twice" / "b")
    assert [len(scan) for scan in io.find(tmp_path / "twice")] == [3, 3]


def test_a_copied_file_is_not_a_second_slice(tmp_path):
    shutil.copy(save_series(tmp_path, BODY) / "1.dcm", tmp_path / "1 copy.dcm")
    assert np.array_equal(io.read(tmp_path).values, BODY)


@given(order=st.permutations(range(3)))
def test_slices_are_ordered_by_position(tmp_path_factory, order):
    folder = save_series(tmp_path_factory.mktemp("ct"), BODY[order], [2.0 * z for z in order])
    scan = io.read(folder)
    assert np.array_equal(scan.values, BODY)
    assert scan.spacing == (2, 0.5, 0.75)


@pytest.mark.parametrize(
    ("acquisitions", "positions", "stacks"),
    [
        ([1, 2, 1, 2, 1, 2], [0, 0, 2, 2, 4, 4], [[0, 2, 4], [1, 3, 5]]),
        ([1, 1, 1, 1, 1, 1], [0, 2, 4, 0, 2, 4], [[0, 1, 2], [3, 4, 5]]),
        ([1, 2, 3, 4, 5, 6], [0, 2, 4, 0, 2, 4], [[0, 1, 2], [3, 4, 5]]),
        ([1, 1, 1, 1, 2, 2], [0, 2, 4, 6, 3, 5], [[0, 1, 2, 3], [4, 5]]),
        ([1, 1, 2, 2, 3, 3], [0, 2, 4, 6, 8, 10], [[0, 1, 2, 3, 4, 5]]),
    ],
    ids=["phases", "unmarked phases", "every image counted", "other ranges", "step and shoot"],
)
def test_acquisitions_are_kept_apart(tmp_path, acquisitions, positions, stacks):
    for index, (acquisition, z) in enumerate(zip(acquisitions, positions, strict=True)):
        pixels = np.full((8, 8), index, np.int16)
        dataset = ct_slice(pixels, z, AcquisitionNumber=acquisition, InstanceNumber=index)
        save_dicom(tmp_path / str(9 - index), dataset)
    assert [[s[0, 0] for s in stack] for stack in io.read(tmp_path).stacks] == stacks


@pytest.mark.parametrize(
    ("orientation", "positions", "step"),
    [
        ([1, 0, 0, 0, 0.96, -0.28], [[0, 0, z] for z in (0, 2, 4)], [1.92]),
        ([1, 0, 0, 0, 1, 0], [[0, 0, z] for z in (0, 2, 9)], []),
        ([1, 0, 0, 0, 0, -1], [[0, y, 0] for y in (0, 3, 6)], [3]),
        ([0, 1, 0, 0, 0, -1], [[x, 0, 0] for x in (0, 3, 6)], [3]),
        ([1, 0, 0, 0, 1, 0], [[0, 0, 0]], []),
    ],
    ids=["tilt", "gap", "coronal", "sagittal", "one slice"],
)
def test_geometry_is_unchanged(tmp_path, orientation, positions, step):
    for index, position in enumerate(positions):
        place = {"ImageOrientationPatient": orientation, "ImagePositionPatient": position}
        save_dicom(tmp_path / "in" / str(index), ct_slice(BODY[index], **place))
    assert io.read(tmp_path / "in").spacing == pytest.approx((*step, 0.5, 0.75))
    succeeds("denoise", tmp_path / "in", tmp_path / "out")
    for index, position in enumerate(positions):
        result = pydicom.dcmread(tmp_path / "out" / str(index))
        assert result.ImagePositionPatient == position
        assert result.ImageOrientationPatient == orientation
        assert centre_noise(result.pixel_array) < 0.7 * centre_noise(BODY[index])


def test_without_positions_instance_numbers_give_the_order(tmp_path):
    for index, pixels in enumerate(BODY):
        dataset = ct_slice(pixels, ImagePositionPatient=None, InstanceNumber=9 + index)
        save_dicom(tmp_path / str(5 - index), dataset)
    scan = io.read(tmp_path)
    assert np.array_equal(scan.values, BODY)
    assert scan.spacing == (0.5, 0.75)


@pytest.mark.parametrize(("step", "angle"), [(0.25, 0), (0.625, 0), (0.625, 0.3), (1, 0.5)])
def test_rounded_positions_convert_to_nifti_that_itk_reads(tmp_path, step, angle):
    cos, sin = np.cos(angle), np.sin(angle)
    positions = (0.04 + step * np.outer(range(6), [0, -sin, cos])).round(1)
    for index, position in enumerate(positions.tolist()):
        orientation = np.round([1, 0, 0, 0, cos, sin], 6).tolist()
        place = {"ImagePositionPatient": position, "ImageOrientationPatient": orientation}
        save_dicom(tmp_path / "in" / str(index), ct_slice(BODY[0], **place))
    succeeds("denoise", tmp_path / "in", tmp_path / "out.nii")
    last = sitk.ReadImage(tmp_path / "out.nii").TransformIndexToPhysicalPoint((0, 0, 5))
    assert last == pytest.approx(positions[-1], abs=0.1)
