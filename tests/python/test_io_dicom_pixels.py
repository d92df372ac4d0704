"""DICOM pixels: transfer syntaxes, bits, rescaling and padding."""

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate
from scipy.ndimage import binary_dilation

import fdsc
from fdsc import io
from scan_files import (
    LOSSLESS,
    add_one,
    ct_slice,
    dicom_errors,
    fails,
    noisy_body,
    outside_view,
    save_dicom,
    save_series,
    succeeds,
)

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


def test_metal_clipping_and_constant_slices(tmp_path):
    stored = BODY.copy()
    stored[0, 20:26, 20:26] = 3071
    stored[1], stored[2] = -1024, 40
    succeeds("denoise", save_series(tmp_path / "in", stored), tmp_path / "out")
    result = io.read(tmp_path / "out").values
    assert np.array_equal(result[1:], stored[1:])
    assert np.abs(result[0] - stored[0]).max() < 125  # five times the noise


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
