"""A conversion passes on the sizes, the place and the unit that the source gave, and no others."""

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile

from fdsc import io
from scan_files import add_one, command, fails, noisy_body, save_series, succeeds

BODY = noisy_body(5)
VOLUMES = [".nii", ".mha", ".nrrd"]


def save_nifti(path, zooms, unit="unknown"):
    image = nibabel.Nifti1Image(BODY.T, None)
    image.header["pixdim"][1:4] = zooms
    image.header.set_xyzt_units(unit)
    image.to_filename(path)
    return path


@pytest.mark.parametrize("suffix", [*VOLUMES, ".tif"])
def test_without_any_spacing_the_result_has_none(tmp_path, suffix):
    np.save(tmp_path / "in.npy", BODY)
    result = command("denoise", tmp_path / "in.npy", tmp_path / f"out{suffix}", "--strength", 0)
    assert result.status == 0
    assert ("no unit" in result.out + result.err) == (suffix in VOLUMES)
    scan = io.read(tmp_path / f"out{suffix}")
    assert (scan.spacing, scan.grids[0].affine) == (None, None)
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(scan.path)), BODY)


@pytest.mark.parametrize("suffix", VOLUMES)
@pytest.mark.parametrize("absent", ["PixelSpacing", "ImagePositionPatient"])
def test_half_a_spacing_is_completed_by_the_user(tmp_path, absent, suffix):
    source, target = save_series(tmp_path / "in", BODY, **{absent: None}), tmp_path / f"o{suffix}"
    assert "--spacing" in fails("denoise", source, target)
    succeeds("denoise", source, target, "--spacing", 3, 0.25, 0.5)
    image = sitk.ReadImage(target)
    assert image.GetSpacing() == (0.5, 0.25, 3)
    assert image.GetOrigin() == ((-10, -20, 0) if absent == "PixelSpacing" else (0, 0, 0))


@pytest.mark.parametrize("suffix", [".mha", ".nrrd", ".hdr", ".tif"])
@pytest.mark.parametrize(("unit", "millimetres"), [("micron", 1e-3), ("unknown", 1)])
def test_sizes_convert_with_their_unit_or_without_one(tmp_path, suffix, unit, millimetres):
    source = save_nifti(tmp_path / "in.nii", (20, 20, 50), unit)
    (grid,) = io.read(add_one(source, tmp_path / f"out{suffix}")).grids
    assert grid.spacing == pytest.approx(np.multiply((50, 20, 20), millimetres))
    assert grid.has_unit == (unit != "unknown")


def test_a_volume_without_a_place_gets_none(tmp_path):
    source = save_nifti(tmp_path / "in.nii", (0.5, 0.5, 2), "mm")
    header = nrrd.read_header(str(add_one(source, tmp_path / "out.nrrd")))
    assert not any(name.startswith("space") for name in header)
    header = nibabel.load(add_one(tmp_path / "out.nrrd", tmp_path / "out.nii")).header
    assert (header["sform_code"], header["qform_code"], header.get_zooms()) == (0, 0, (0.5, 0.5, 2))
    assert b"Offset" not in add_one(source, tmp_path / "out.mha").read_bytes()


def test_a_size_of_zero_is_unknown(tmp_path):
    assert io.read(save_nifti(tmp_path / "in.nii", (0.5, 0.5, 0))).spacing == (0.5, 0.5)


@pytest.mark.parametrize("suffix", VOLUMES)
@pytest.mark.parametrize(
    ("z", "thickness", "spacing"),
    [(7, 3, (0.75, 0.5, 3)), (0, None, (0.75, 0.5)), (7, None, (0.75, 0.5, 1))],
)
def test_one_slice_has_a_third_axis_only_if_it_needs_one(tmp_path, suffix, z, thickness, spacing):
    source = save_series(tmp_path / "in", BODY[:1], [z], SliceThickness=thickness) / "0.dcm"
    image = sitk.ReadImage(add_one(source, tmp_path / f"out{suffix}"))
    assert image.GetOrigin() == (-10, -20, z)[: len(spacing)]
    assert image.GetSpacing() == spacing


@pytest.mark.parametrize("dtype", ["u2", "i4", "f8"])
def test_tiff_holds_the_spacing_of_any_pixel_type(tmp_path, dtype):
    np.save(tmp_path / "in.npy", (BODY + 1100).astype(dtype))
    scan = io.read(tmp_path / "in.npy")
    scan.set_spacing((2, 0.5, 0.25))
    io.write(tmp_path / "out.tif", scan.values, scan)
    assert io.read(tmp_path / "out.tif").spacing == pytest.approx((2, 0.5, 0.25))
    assert np.array_equal(tifffile.imread(tmp_path / "out.tif"), BODY + 1100)


@pytest.mark.parametrize("spacing", [(1, 1), (1, 0, 1), (np.nan, 1, 1)])
def test_a_supplied_spacing_is_three_positive_sizes(tmp_path, spacing):
    with pytest.raises(ValueError, match="three positive"):
        io.read(save_nifti(tmp_path / "in.nii", (1, 1, 1))).set_spacing(spacing)


def test_a_supplied_spacing_closes_no_gap(tmp_path):
    save_series(tmp_path / "in", BODY, [0, 2, 4, 8, 10])
    message = fails("denoise", tmp_path / "in", tmp_path / "out.nii", "--spacing", 2, 1, 1)
    assert "missing between 2.dcm and 3.dcm" in message
