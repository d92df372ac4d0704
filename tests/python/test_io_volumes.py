"""NIfTI, MetaImage, NRRD and NumPy files."""

import gzip
import itertools

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile

import fdsc
from fdsc import io
from scan_files import add_one, centre_noise, cut, fails, noisy_body, outside_view, succeeds
from systems import WINDOWS

BODY = noisy_body(5)


def save_itk(path, values=BODY, compressed=False):
    image = sitk.GetImageFromArray(values, isVector=False)
    if values.ndim == 3:
        image.SetSpacing([0.5, 0.5, 2])
        image.SetOrigin([1, 2, 3])
        image.SetDirection([0, 1, 0, -1, 0, 0, 0, 0, 1])
    image.SetMetaData("Protocol", "low dose")
    sitk.WriteImage(image, path, compressed)
    return path


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize(("byte_order", "name"), [("<", "ct.nii.gz"), (">", "CT.NII")])
def test_nifti_keeps_its_header_byte_for_byte(tmp_path, kind, byte_order, name):
    header = kind.header_class(endianness=byte_order)
    image = kind((2 * BODY.T + 2048), np.diag([-0.5, 0.5, 2, 1]), header, dtype=np.int16)
    image.header.set_slope_inter(0.5, -1024)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a note"))
    source, target = tmp_path / name, tmp_path / "out" / name
    image.to_filename(source)
    assert np.array_equal(io.read(source).values, BODY)
    succeeds("denoise", source, target)
    unpack = gzip.decompress if name.endswith(".gz") else bytes
    mark = io.read(target).mark.short.encode()
    written = unpack(target.read_bytes()).replace(mark, bytes(len(mark)))
    assert written[: -BODY.nbytes] == unpack(source.read_bytes())[: -BODY.nbytes]
    expected = fdsc.denoise(BODY, spacing=(2, 0.5, 0.5))
    assert np.abs(nibabel.load(target).get_fdata().T - expected).max() <= 0.251


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
@pytest.mark.parametrize(("values", "step"), [(BODY, 2), (BODY, 1), (noisy_body(12, 12), 1)])
def test_the_acquired_plane_is_found_in_any_axis_order(tmp_path, axes, values, step):
    affine = np.diag([1.0, 1, step, 1])[:, [*axes, 3]]
    nibabel.Nifti1Image(values.T.transpose(axes), affine).to_filename(tmp_path / "in.nii")
    scan = io.read(tmp_path / "in.nii")
    assert scan.spacing == (step, 1, 1)
    assert np.array_equal(scan.values.sum(axis=(1, 2)), values.sum(axis=(1, 2)))
    for name in ("out.nii", "out.mha"):
        io.write(tmp_path / name, scan.values + 1, scan)
    assert np.array_equal(nibabel.load(tmp_path / "out.nii").dataobj, values.T.transpose(axes) + 1)
    converted = sitk.DICOMOrient(sitk.ReadImage(tmp_path / "out.mha"), "RAS")
    assert np.array_equal(sitk.GetArrayFromImage(converted), values + 1)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (2, 0, 1, 3)])
def test_four_dimensions_go_volume_by_volume(tmp_path, axes):
    volumes = np.stack([BODY, 3 * noisy_body(5, seed=1)]).astype(np.float32)
    nibabel.Nifti1Image(volumes.T.transpose(axes), np.eye(4)).to_filename(tmp_path / "in.nii.gz")
    succeeds("denoise", tmp_path / "in.nii.gz", tmp_path / "out.nii.gz")
    result = nibabel.load(tmp_path / "out.nii.gz").get_fdata().transpose(np.argsort(axes)).T
    assert np.array_equal(result, [fdsc.denoise(volume, spacing=(1, 1, 1)) for volume in volumes])


@pytest.mark.parametrize("shape", [(48, 48), (48, 48, 1), (1, 48, 48), (48, 48, 1, 1, 1)])
def test_one_slice_in_nifti(tmp_path, shape):
    nibabel.Nifti1Image(BODY[0].T.reshape(shape), np.eye(4)).to_filename(tmp_path / "in.nii")
    assert np.array_equal(io.read(tmp_path / "in.nii").values, BODY[0])
    succeeds("denoise", tmp_path / "in.nii", tmp_path / "out.nii")
    assert nibabel.load(tmp_path / "out.nii").shape == shape


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", [".mha", ".mhd", ".nrrd", ".nhdr", ".hdr"])
def test_volumes_keep_type_geometry_and_fields(tmp_path, suffix, compressed):
    (tmp_path / "in").mkdir()
    stem = "my scan" if WINDOWS else "my scan é"  # ITK garbles the latter there
    source = save_itk(tmp_path / "in" / f"{stem}{suffix}", compressed=compressed)
    assert "1 done, 0 already done, 0 skipped" in succeeds(
        "denoise", source.parent, tmp_path / "out"
    )
    before, after = sitk.ReadImage(source), sitk.ReadImage(tmp_path / "out" / source.name)
    for fact in ("GetPixelID", "GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(after, fact)() == getattr(before, fact)()
    assert set(after.GetMetaDataKeys()) - {"FdscMark"} == set(before.GetMetaDataKeys())
    expected = fdsc.denoise(BODY, spacing=(2, 0.5, 0.5))
    assert np.array_equal(sitk.GetArrayFromImage(after), np.rint(expected))


@pytest.mark.parametrize(
    "files", ["s%d.raw 0 4 1", "LIST\n" + "".join(f"s{z}.raw\n" for z in range(5))]
)
def test_metaimage_with_a_file_for_each_slice(tmp_path, files):
    fields = "NDims = 3\nDimSize = 48 48 5\nElementType = MET_SHORT\nElementDataFile = "
    (tmp_path / "in.mhd").write_text(fields + files)
    for z, pixels in enumerate(BODY):
        pixels.tofile(tmp_path / f"s{z}.raw")
    (scan,) = io.find(tmp_path)
    assert np.array_equal(scan.values, BODY)
    assert scan.spacing is None
    with pytest.raises(io.FileError, match="is an input"):
        io.write(tmp_path / "s1.mhd", scan.values, scan, overwrite=True)


@pytest.mark.parametrize(
    "values",
    [
        BODY.astype(">i4") * 1000,
        np.asfortranarray(BODY),
        (BODY + 1000) * 2e-5,
        np.where(outside_view(), np.nan, BODY).astype(np.float32),
        BODY[0, 20:25, 20:27].astype(np.float32),
    ],
    ids=["int32", "Fortran order", "attenuation", "NaN", "smaller than a patch"],
)
def test_arrays_keep_type_and_units(tmp_path, values):
    np.save(tmp_path / "in.npy", values)
    succeeds("denoise", tmp_path / "in.npy", tmp_path / "out.npy")
    result = np.load(tmp_path / "out.npy")
    assert result.dtype == values.dtype
    assert np.array_equal(np.isnan(result), np.isnan(values))
    rounding = 0.5 * (values.dtype.kind == "i")
    tolerance = rounding + 1e-5 * np.nanstd(values)
    np.testing.assert_allclose(result, fdsc.denoise(values), rtol=0, atol=tolerance)
    assert centre_noise(result) < centre_noise(values)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.zeros((4, 4), complex), "complex"),
        (np.zeros((4, 4), object), "object"),
        (np.zeros(4), "dimensions"),
        (np.zeros((0, 4)), "size"),
        (np.zeros((2,) * 5), "size"),
    ],
)
def test_arrays_that_are_not_images(tmp_path, values, cause):
    np.save(tmp_path / "in.npy", values)
    assert cause in fails("denoise", tmp_path / "in.npy", tmp_path / "out.npy")


@pytest.mark.parametrize("keep", [-3000, 100])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".mha", ".nrrd", ".tif"])
def test_a_truncated_volume(tmp_path, capfd, suffix, compressed, keep):
    source = save_itk(tmp_path / f"in{suffix}", compressed=compressed)
    cut(source, keep)
    capfd.readouterr()
    message = fails("denoise", source, tmp_path / "out.npy")
    assert source.name in message
    assert "truncated" in message
    assert list(tmp_path.iterdir()) == [source]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("side", [16_000, 32_000])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".mha", ".nrrd", ".npy"])
def test_an_absurd_size_is_refused_from_the_header(tmp_path, suffix, side):
    nifti = nibabel.Nifti1Header()
    nifti.set_data_shape((side, side, 9000))
    nifti["vox_offset"] = 352
    array = f"{{'descr': '<i2', 'fortran_order': False, 'shape': (9000, {side}, {side})}}".ljust(
        118
    )
    headers = {
        ".nii": nifti.binaryblock + bytes(99),
        ".nii.gz": gzip.compress(nifti.binaryblock + bytes(99)),
        ".mha": f"NDims = 3\nDimSize = {side} {side} 9000\nElementType = MET_SHORT\n"
        "ElementDataFile = LOCAL\n".encode(),
        ".nrrd": f"NRRD0004\ntype: short\ndimension: 3\nsizes: {side} {side} 9000\n"
        "endian: little\nencoding: gzip\n\n".encode(),
        ".npy": b"\x93NUMPY\1\0\x76\0" + array.encode(),
    }
    (tmp_path / f"in{suffix}").write_bytes(headers[suffix])
    with pytest.raises(io.FileError, match="header claims"):
        io.read(tmp_path / f"in{suffix}")


def test_values_of_another_shape_are_not_written(tmp_path):
    scan = io.read(save_itk(tmp_path / "in.nii"))
    for values in (BODY[:4], noisy_body(6), BODY[:, :40]):
        with pytest.raises(io.FileError, match="shape"):
            io.write(tmp_path / "out.nii", values, scan)
    assert list(tmp_path.iterdir()) == [scan.path]


NRRD = b"NRRD0004\r\ntype: short\r\ndimension: 3\r\nsizes: 48 48 5\r\nnote:=Gr\xf6\xdfe\r\n"
META = b"NDims = 3\r\nDimSize = 48 48 5\r\nElementType = MET_SHORT\r\n"
LOCAL, BIG = b"ElementDataFile = LOCAL\r\n", BODY.astype(">i2").tobytes()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("big.nrrd", NRRD + b"endian: big\r\nencoding: raw\r\n\r\n" + BIG),
        (
            "zip.nrrd",
            NRRD
            + b"endian: big\nencoding: gz\n\n"
            + gzip.compress(BIG[:99])
            + gzip.compress(BIG[99:]),
        ),
        ("skip.nrrd", NRRD + b"endian: big\nencoding: raw\nbyte skip: -1\n\njunk" + BIG),
        (
            "text.nrrd",
            NRRD + b"encoding: ascii\n\n" + " ".join(map(str, BODY.flat)).encode() + b"\n",
        ),
        ("BIG.MHA", META + b"  ElementByteOrderMSB: true\r\n" + LOCAL + BIG),
        ("tail.mha", META + LOCAL + BODY.tobytes() + b"\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_headers_that_other_programs_write(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    target = tmp_path / "out" / name
    succeeds("denoise", tmp_path / name, target, "--strength", 0)
    result = sitk.ReadImage(target.rename(target.with_name(name.lower())))
    assert np.array_equal(sitk.GetArrayFromImage(result), BODY)


def test_absurd_dimensions(tmp_path):
    (tmp_path / "in.mha").write_bytes(META.replace(b"= 3", b"= 93") + LOCAL + BIG)
    assert "2-D, 3-D or 4-D" in fails("info", tmp_path / "in.mha")


@pytest.mark.parametrize(
    ("shape", "spacing"),
    [
        ((30, 40, 20), (0.703, 0.701, 0.625)),
        ((48, 48, 20), (0.488, 0.538, 0.5)),
        ((30, 40, 20), (0.5, 0.75, 1)),
        ((30, 40, 3), (1, 1, 1)),
    ],
    ids=["resampled", "tilted", "oblong", "no geometry"],
)
@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
def test_the_plane_is_found_when_spacing_does_not_tell(tmp_path, shape, spacing, axes):
    affine = np.diag([*np.take(spacing, axes), 1])
    nibabel.Nifti1Image(np.zeros(shape).transpose(axes), affine).to_filename(tmp_path / "in.nii")
    assert io.read(tmp_path / "in.nii").shape == shape[::-1]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "values", [BODY[0, ..., None], BODY[..., None], BODY[:3].T], ids=lambda v: str(v.shape)
)
def test_arrays_with_their_channels_last(tmp_path, values, order):
    np.save(tmp_path / "in.npy", values.copy(order))
    succeeds("denoise", tmp_path / "in.npy", tmp_path / "out.npy")
    expected = fdsc.denoise(np.moveaxis(values, -1, 0).squeeze())
    result = np.load(tmp_path / "out.npy")
    assert result.shape == values.shape
    assert np.array_equal(np.moveaxis(result, -1, 0).squeeze(), np.rint(expected))


@pytest.mark.parametrize("order", "CF")
def test_an_array_saved_in_nibabels_order_is_denoised_in_its_slices(tmp_path, order):
    volume = noisy_body(6, 256)
    np.save(tmp_path / "in.npy", np.moveaxis(volume, 0, -1).copy(order))
    succeeds("denoise", tmp_path / "in.npy", tmp_path / "out.npy")
    result = np.moveaxis(np.load(tmp_path / "out.npy"), -1, 0)
    assert np.array_equal(result, np.rint(fdsc.denoise(volume)))


@pytest.mark.parametrize(
    ("stored", "read"),
    [
        ((256, 256, 200), (256, 256, 200)),
        ((512, 512, 300), (300, 512, 512)),
        ((512, 512, 512), (512, 512, 512)),
        ((300, 512, 100), (300, 512, 100)),
    ],
)
def test_which_arrays_have_their_slices_last(tmp_path, stored, read):
    np.lib.format.open_memmap(tmp_path / "in.npy", "w+", np.uint8, stored)
    assert io.read(tmp_path / "in.npy").shape == read


def test_no_array_is_written_that_would_be_read_in_another_order(tmp_path):
    tifffile.imwrite(
        tmp_path / "in.tif", np.zeros((256, 256, 8), np.uint8), photometric="minisblack"
    )
    assert "(y, x, z)" in fails("denoise", tmp_path / "in.tif", tmp_path / "out.npy")
    assert not (tmp_path / "out.npy").exists()


@pytest.mark.parametrize(("saved", "named"), [(".nii", ".nii.gz"), (".nii.gz", ".nii")])
def test_nifti_whose_name_is_wrong_about_gzip(tmp_path, saved, named):
    source = save_itk(tmp_path / f"a{saved}").rename(tmp_path / f"in{named}")
    succeeds("denoise", source, tmp_path / f"out{named}", "--strength", 0)
    assert np.array_equal(nibabel.load(tmp_path / f"out{named}").dataobj, BODY.T)


def test_a_data_file_points_to_its_header(tmp_path):
    save_itk(tmp_path / "ct.hdr")
    assert "ct.hdr" in fails("denoise", tmp_path / "ct.img", tmp_path / "out.hdr")


@pytest.mark.parametrize("ending", ["", " \n", "\n  \n"])
def test_a_typed_nrrd_header(tmp_path, ending):
    fields = "type: short ", "dimension: 3", "sizes: 48 48 5", "endian: little", "encoding: raw\t"
    (tmp_path / "in.nhdr").write_text("\n".join(["NRRD0004", *fields, "data file: ct"]) + ending)
    BODY.tofile(tmp_path / "ct")
    succeeds("denoise", tmp_path / "in.nhdr", tmp_path / "out.nhdr", "--strength", 0)
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out.nhdr")), BODY)


@pytest.mark.parametrize("offset", [0, 100])
def test_nifti_pixels_start_no_sooner_than_the_header_ends(tmp_path, offset):
    image = nibabel.Nifti1Image(BODY.T, np.eye(4))
    image.header["vox_offset"] = offset
    (tmp_path / "in.nii").write_bytes(image.header.binaryblock + bytes(4) + BODY.tobytes())
    result = add_one(tmp_path / "in.nii", tmp_path / "out.nii").read_bytes()
    assert result[344:] == b"n+1" + bytes(5) + (BODY + 1).tobytes()


def test_analyze_has_sizes_but_no_place(tmp_path):
    nibabel.AnalyzeImage(BODY.T, np.diag([0.5, 0.5, 2, 1])).to_filename(tmp_path / "in.hdr")
    result = io.read(add_one(tmp_path / "in.hdr", tmp_path / "out.hdr"))
    assert (result.spacing, result.grids[0].affine) == ((2, 0.5, 0.5), None)
    assert np.array_equal(nibabel.load(result.path).dataobj, BODY.T + 1)
