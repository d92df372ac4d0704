"""Reading DICOM as scanners, archives and anonymisers write it."""

import shutil

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet
from scipy.ndimage import binary_dilation

import fdsc
from fdsc import io
from scan_files import (
    add_one,
    centre_noise,
    command,
    contents,
    ct_slice,
    cut,
    dicom_errors,
    enhanced_ct,
    fails,
    item,
    noisy_body,
    outside_view,
    save_dicom,
    save_series,
    succeeds,
)

LOSSLESS = [
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
]
BODY = noisy_body()


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("syntax", LOSSLESS, ids=lambda syntax: syntax.keyword)
def test_every_transfer_syntax_gives_the_same_pixels(tmp_path, syntax, bits):
    source = save_dicom(tmp_path / "in.dcm", ct_slice(BODY[0], BitsStored=bits), syntax)
    scan = io.read(source)
    assert np.array_equal(scan.values, BODY[0])
    io.write(tmp_path / "out.dcm", scan.values + 1, scan)
    result = pydicom.dcmread(tmp_path / "out.dcm")
    assert not result.file_meta.TransferSyntaxUID.is_compressed
    assert np.array_equal(result.pixel_array, BODY[0] + 1)
    assert not dicom_errors(tmp_path / "out.dcm")


@pytest.mark.parametrize("stored", [BODY[0], (BODY[0] + 1200).astype(np.uint16)], ids=["i2", "u2"])
def test_a_high_bit_counts_only_if_the_pixels_bear_it_out(tmp_path, stored):
    sloppy = save_dicom(tmp_path / "sloppy.dcm", ct_slice(stored, BitsStored=12, HighBit=15))
    assert np.array_equal(io.read(sloppy).values, stored)
    shifted = save_dicom(tmp_path / "high.dcm", ct_slice(stored << 4, BitsStored=12, HighBit=15))
    assert "HighBit 15" in fails("denoise", shifted, tmp_path / "out.dcm")


def test_twelve_bit_jpeg_is_read_and_its_loss_is_recorded(tmp_path):
    stored = (BODY[0] + 1024).astype(np.uint16)
    source = save_dicom(tmp_path / "in", ct_slice(stored, BitsStored=12), uid.JPEGExtended12Bit)
    scan = io.read(source)
    assert np.abs(scan.values - stored).mean() < 3
    io.write(tmp_path / "out", scan.values, scan)
    assert pydicom.dcmread(tmp_path / "out").LossyImageCompression == "01"


@pytest.mark.parametrize(
    ("syntax", "name"), [(uid.MPEG2MPML, "MPEG2"), ("1.2.840.10008.1.2.4.112", "JPEG XL")]
)
def test_a_syntax_without_a_codec_is_refused_by_name(tmp_path, syntax, name):
    source = save_dicom(tmp_path / "in.dcm", ct_slice(BODY[0]), uid.JPEGLSLossless)
    dataset = pydicom.dcmread(source)
    dataset.file_meta.TransferSyntaxUID = syntax
    pydicom.dcmwrite(source, dataset, implicit_vr=False, little_endian=True, force_encoding=True)
    assert name in fails("denoise", source, tmp_path / "out.dcm")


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


def test_each_slice_has_its_own_rescale(tmp_path):
    rescales = [(0.5, -1024), (1.25, -1100.5), (2, -2000)]
    for z, (slope, intercept) in enumerate(rescales):
        stored = np.rint((BODY[z] - intercept) / slope).astype(np.uint16)
        dataset = ct_slice(stored, z, RescaleSlope=slope, RescaleIntercept=intercept, BitsStored=12)
        save_dicom(tmp_path / "in" / str(z), dataset)
    scan = io.read(tmp_path / "in")
    assert np.abs(scan.values - BODY).max() <= 1
    succeeds("denoise", tmp_path / "in", tmp_path / "out")
    error = io.read(tmp_path / "out").values - fdsc.denoise(scan.values, spacing=scan.spacing)
    assert (np.abs(error).max(axis=(1, 2)) <= [0.251, 0.626, 1.001]).all()


@pytest.mark.parametrize(
    ("values", "declared"),
    [
        ([-2000], [("PixelPaddingValue", "SS", -2000)]),
        ([-2000], [("PixelPaddingValue", "US", 63536)]),
        (
            [-2000, -1990],
            [("PixelPaddingValue", "SS", -1990), ("PixelPaddingRangeLimit", "SS", -2000)],
        ),
        ([-2000], [("PixelPaddingValue", "SS", -32768)]),
        ([-2000], []),
    ],
    ids=["declared", "unsigned", "range", "wrong", "undeclared"],
)
def test_padding_comes_back_and_leaves_no_halo(tmp_path, values, declared):
    outside = outside_view(96)
    stored = np.random.default_rng(0).normal(0, 25, (96, 96)).round().astype(np.int16)
    stored[outside] = np.resize(values, outside.sum())
    dataset = ct_slice(stored)
    for element in declared:
        dataset.add_new(*element)
    succeeds("denoise", save_dicom(tmp_path / "in", dataset), tmp_path / "out")
    result = pydicom.dcmread(tmp_path / "out").pixel_array
    assert np.array_equal(result[outside], stored[outside])
    rim = binary_dilation(outside, iterations=3) & ~outside
    assert abs(result[rim].mean() - stored[rim].mean()) < 2
    assert result[~outside].std() < 0.7 * stored[~outside].std()


def test_anonymised_files_are_written_back_valid(tmp_path):
    removed = """ImageType Manufacturer SliceThickness KVP PatientName PatientID StudyDate Modality
        SeriesDescription SeriesNumber InstanceNumber AcquisitionNumber SeriesInstanceUID
        FrameOfReferenceUID RescaleSlope RescaleIntercept BodyPartExamined SpecificCharacterSet"""
    save_series(tmp_path / "in", BODY, **dict.fromkeys(removed.split()))
    succeeds("denoise", tmp_path / "in", tmp_path / "out")
    results = [pydicom.dcmread(path) for path in (tmp_path / "out").iterdir()]
    assert len({(d.SeriesInstanceUID, d.FrameOfReferenceUID) for d in results}) == 1
    assert results[0].ImageType == ["DERIVED", "SECONDARY", "AXIAL"]
    assert not dicom_errors(results[0].filename)


def test_without_positions_instance_numbers_give_the_order(tmp_path):
    for index, pixels in enumerate(BODY):
        dataset = ct_slice(pixels, ImagePositionPatient=None, InstanceNumber=9 + index)
        save_dicom(tmp_path / str(5 - index), dataset)
    scan = io.read(tmp_path)
    assert np.array_equal(scan.values, BODY)
    assert scan.spacing == (0.5, 0.75)


@pytest.mark.parametrize("in_memory", [2**23, 1024])
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, *LOSSLESS], ids=lambda s: s.keyword)
def test_enhanced_ct(tmp_path, monkeypatch, syntax, in_memory):
    monkeypatch.setattr("fdsc.io.dicom.pixels.IN_MEMORY", in_memory)
    order, intercepts = [2, 0, 1], np.array([-1024, -1000, -2000], np.int16)
    stored = BODY[order] - intercepts[:, None, None]
    dataset = enhanced_ct(stored, [2 * z for z in order], intercepts.tolist())
    scan = io.read(save_dicom(tmp_path / "in.dcm", dataset, syntax))
    assert np.array_equal(scan.values, BODY)
    assert scan.spacing == (2, 0.5, 0.75)

    io.write(tmp_path / "out.dcm", scan.values + 1, scan)
    result = pydicom.dcmread(tmp_path / "out.dcm")
    assert np.array_equal(result.pixel_array, stored + 1)
    assert result.SOPClassUID == uid.EnhancedCTImageStorage
    assert result.ImageType == ["DERIVED", "PRIMARY", "VOLUME", "NONE"]
    shared = result.SharedFunctionalGroupsSequence[0]
    assert shared.CTImageFrameTypeSequence[0].FrameType == result.ImageType
    source = result.PerFrameFunctionalGroupsSequence[2].DerivationImageSequence[0]
    assert source.SourceImageSequence[0].ReferencedFrameNumber == 3
    if syntax == uid.ExplicitVRLittleEndian:
        assert dicom_errors(tmp_path / "out.dcm") <= dicom_errors(tmp_path / "in.dcm")


def test_metal_clipping_and_constant_slices(tmp_path):
    stored = BODY.copy()
    stored[0, 20:26, 20:26] = 3071
    stored[1], stored[2] = -1024, 40
    succeeds("denoise", save_series(tmp_path / "in", stored), tmp_path / "out")
    result = io.read(tmp_path / "out").values
    assert np.array_equal(result[1:], stored[1:])
    assert np.abs(result[0] - stored[0]).max() < 125  # five times the noise


@pytest.mark.parametrize("keep", [-9, -2000, 900, 400, 140, 0])
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLSLossless])
def test_a_truncated_file_is_named_and_the_other_series_finish(tmp_path, syntax, keep):
    save_series(tmp_path / "in" / "good", BODY)
    cut(save_series(tmp_path / "in" / "bad", BODY, syntax=syntax) / "1.dcm", keep)
    message = fails("denoise", tmp_path / "in", tmp_path / "out")
    assert "1.dcm" in message
    assert "truncated" in message or "empty" in message
    assert len(io.read(tmp_path / "out" / "good")) == 3
    assert not (tmp_path / "out" / "bad").exists()


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ({"Rows": 65535, "Columns": 65535}, "limits"),
        ({"NumberOfFrames": 2**31 - 1}, "limits"),
        ({"Rows": 16000, "Columns": 16000}, "truncated"),
    ],
)
def test_an_absurd_size_is_refused(tmp_path, claim, cause):
    source = save_dicom(tmp_path / "in.dcm", ct_slice(BODY[0], **claim))
    assert cause in fails("denoise", source, tmp_path / "out.dcm")


@given(position=st.integers(132, 1100), junk=st.binary(min_size=1, max_size=6))
def test_a_damaged_header_gives_a_result_or_one_line(tmp_path_factory, position, junk):
    folder = tmp_path_factory.mktemp("damage")
    source = save_dicom(folder / "in.dcm", ct_slice(BODY[0], SOPInstanceUID="2.25.7"))
    with source.open("r+b") as stream:
        stream.seek(position)
        stream.write(junk)
    result = command("denoise", source, folder / "out.dcm", "--strength", 0)
    assert len(result.err.splitlines()) == result.status == 1 - (folder / "out.dcm").exists()
    assert "Quixote" not in result.err


def test_real_forms(ct_data, tmp_path):
    plain = io.read(ct_data / "forms" / "single" / "CTImage.dcm").values
    for source in (ct_data / "forms" / "single").iterdir():
        scan = io.read(source)
        io.write(tmp_path / source.name, scan.values, scan)
        assert np.array_equal(io.read(tmp_path / source.name).values, scan.values, equal_nan=True)
        assert dicom_errors(tmp_path / source.name) <= dicom_errors(source)
        if source.name.startswith("CTImage"):
            lossy = pydicom.dcmread(source).get("LossyImageCompression") == "01"
            assert np.abs(scan.values - plain).mean() <= 25 * lossy
    assert "2 done" in succeeds("denoise", ct_data / "forms" / "disc", tmp_path / "disc")


@pytest.mark.parametrize(("dtype", "value"), [(np.uint16, 63536), (np.int16, -32768)])
def test_declared_padding_beyond_bits_stored(tmp_path, dtype, value):
    stored = np.where(outside_view(), value, BODY[0].astype(int) + 1024).astype(dtype)
    dataset = ct_slice(stored, BitsStored=12)
    dataset.add_new("PixelPaddingValue", "SS" if value < 0 else "US", value)
    succeeds("denoise", save_dicom(tmp_path / "in", dataset), tmp_path / "out")
    assert np.array_equal(io.read(tmp_path / "in").padding, outside_view())
    result = np.frombuffer(pydicom.dcmread(tmp_path / "out").PixelData, dtype).reshape(48, 48)
    assert np.array_equal(result == value, outside_view())


@pytest.mark.parametrize("values", [BODY[0], (BODY + 1024).astype(np.uint16)], ids=["2-D", "3-D"])
def test_dicom_that_itk_made_from_an_array(tmp_path, values):
    sitk.WriteImage(sitk.GetImageFromArray(values), tmp_path / "in.dcm")
    succeeds("denoise", tmp_path / "in.dcm", tmp_path / "out.dcm")
    result = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out.dcm")).squeeze()
    assert centre_noise(result) < 0.7 * centre_noise(values)
    assert np.array_equal(io.read(tmp_path / "out.dcm").values, result)
    assert dicom_errors(tmp_path / "out.dcm") <= dicom_errors(tmp_path / "in.dcm")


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


@pytest.mark.parametrize("start", [128, 132])
@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.JPEGLSLossless])
def test_a_file_whose_preamble_was_cut_off(tmp_path, syntax, start):
    source = save_dicom(tmp_path / "in", ct_slice(BODY[0]), syntax)
    source.write_bytes(source.read_bytes()[start:])
    succeeds("denoise", source, tmp_path / "out", "--strength", 0)
    assert np.array_equal(pydicom.dcmread(tmp_path / "out").pixel_array, BODY[0])


@pytest.mark.parametrize("syntax", [uid.JPEG2000, uid.JPEGLSNearLossless])
@pytest.mark.parametrize(("dtype", "lowest"), [(np.uint16, 0), (np.int16, -2048)])
def test_lossy_overshoot_is_clamped(tmp_path, syntax, dtype, lowest):
    stored = (BODY[0] + 1100).astype(dtype)
    stored[10:20, 10:20], stored[30:40, 30:40] = lowest + 4095, lowest
    if syntax == uid.JPEG2000:
        frame = imagecodecs.jpeg2k_encode(stored, 70, codecformat="j2k", reversible=False)
        decoded = imagecodecs.jpeg2k_decode(frame)
    else:
        frame = imagecodecs.jpegls_encode(stored.view(np.uint16), 3)
        decoded = imagecodecs.jpegls_decode(frame)
    assert decoded.view(dtype).max() > lowest + 4095
    dataset = pydicom.dcmread(save_dicom(tmp_path / "in", ct_slice(stored, BitsStored=12)))
    dataset.add_new("PixelData", "OB", encapsulate([frame]))
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(tmp_path / "in")
    values = io.read(tmp_path / "in").values
    assert np.abs(values - stored).max() < 200
    assert values.max() == lowest + 4095


@pytest.mark.parametrize("vr", ["OB", "OW"])
def test_eight_bits_in_a_big_endian_file(tmp_path, vr):
    stored = (BODY[0] // 8 + 140).astype(np.uint8)
    dataset = ct_slice(stored, BitsAllocated=8, BitsStored=8)
    dataset.add_new(
        "PixelData", vr, stored.view(np.uint16 if vr == "OW" else np.uint8).byteswap().tobytes()
    )
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
    dataset.save_as(tmp_path / "in", enforce_file_format=True)
    result = pydicom.dcmread(add_one(tmp_path / "in", tmp_path / "out"))
    assert np.array_equal(result.pixel_array, stored + 1)


@pytest.mark.parametrize(
    ("attributes", "step", "first"),
    [
        ({"SpacingBetweenSlices": 0.3}, [0.3], 0),
        ({"SpacingBetweenSlices": -0.3}, [0.3], 2),
        ({"SpacingBetweenSlices": 0.3, "ImagePositionPatient": None}, [0.3], 0),
        ({"GridFrameOffsetVector": [0, 0.4, 0.8]}, [0.4], 0),
        ({"SliceLocationVector": [7, 8, 12]}, [], 0),
        ({}, [], 0),
    ],
)
def test_all_frames_in_one_plain_file(tmp_path, attributes, step, first):
    source = save_dicom(tmp_path / "in", ct_slice(BODY, NumberOfFrames=3, **attributes))
    scan = io.read(source)
    assert scan.spacing == pytest.approx((*step, 0.5, 0.75))
    assert np.array_equal(scan[0], BODY[first])
    assert np.array_equal(pydicom.dcmread(add_one(source, tmp_path / "out")).pixel_array, BODY + 1)
    assert dicom_errors(tmp_path / "out") <= dicom_errors(source)


@pytest.mark.parametrize(
    ("kind", "modality"),
    [(uid.XRay3DAngiographicImageStorage, "XA"), (uid.XRay3DCraniofacialImageStorage, "DX")],
)
def test_cone_beam_volumes(tmp_path, kind, modality):
    dataset = enhanced_ct(BODY, [0, 2, 4], [0, 0, 0])
    look = {
        "PixelPresentation": "MONOCHROME",
        "VolumetricProperties": "VOLUME",
        "VolumeBasedCalculationTechnique": "NONE",
    }
    device = dict.fromkeys(["DeviceSerialNumber", "ManufacturerModelName", "SoftwareVersions"], "1")
    content = item(
        ContentDate="20200102",
        ContentTime="030405",
        ContentQualification="PRODUCT",
        BurnedInAnnotation="NO",
        LossyImageCompression="00",
        PresentationLUTShape="IDENTITY",
        AcquisitionContextSequence=[],
    )
    dataset.update(item(SOPClassUID=kind, Modality=modality, **look, **device))
    dataset.update(content)
    for frame in dataset.PerFrameFunctionalGroupsSequence:
        times = dict.fromkeys(["FrameAcquisitionDateTime", "FrameReferenceDateTime"], "20200102")
        frame.FrameContentSequence = [item(FrameAcquisitionDuration=1, **times)]
    (shared,) = dataset.SharedFunctionalGroupsSequence
    del shared.CTImageFrameTypeSequence
    head = item(CodeValue="69536005", CodingSchemeDesignator="SCT", CodeMeaning="Head")
    shared.FrameAnatomySequence = [item(FrameLaterality="U", AnatomicRegionSequence=[head])]
    shared.FrameVOILUTSequence = [item(WindowCenter=0, WindowWidth=400)]
    shared.XRay3DFrameTypeSequence = [item(FrameType=dataset.ImageType, **look)]
    source = save_dicom(tmp_path / "in", dataset)
    assert io.read(source).spacing == (2, 0.5, 0.75)
    result = pydicom.dcmread(add_one(source, tmp_path / "out"))
    assert np.array_equal(result.pixel_array, BODY + 1)
    assert (result.SOPClassUID, result.Modality) == (kind, modality)
    (frame_type,) = result.SharedFunctionalGroupsSequence[0].XRay3DFrameTypeSequence
    assert frame_type.FrameType == result.ImageType == ["DERIVED", "PRIMARY", "VOLUME", "NONE"]
    assert not dicom_errors(tmp_path / "out")
