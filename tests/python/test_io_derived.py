"""What is written from DICOM: a derived series, or a volume in the same place."""

from datetime import UTC, datetime, timedelta

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.encaps import encapsulate

import fdsc
from fdsc import io
from scan_files import (
    add_one,
    ct_slice,
    dicom_errors,
    fails,
    item,
    noisy_body,
    outside_view,
    save_dicom,
    save_series,
    succeeds,
    tool,
)

BODY = noisy_body()
OBLIQUE = [0.8, 0.6, 0, -0.6, 0.8, 0]


def derive(tmp_path, dataset, syntax=uid.ExplicitVRLittleEndian):
    succeeds("denoise", save_dicom(tmp_path / "in.dcm", dataset, syntax), tmp_path / "out.dcm")
    return pydicom.dcmread(tmp_path / "out.dcm")


def itk_series(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def itk_geometry(image):
    return pytest.approx([*image.GetOrigin(), *image.GetSpacing(), *image.GetDirection()], abs=1e-4)


def test_a_derived_series(tmp_path):
    save_series(tmp_path / "in", BODY, ImageType=["ORIGINAL", "PRIMARY", "AXIAL", "HELIX"])
    succeeds("denoise", tmp_path / "in", tmp_path / "out")
    sources, results = (
        [pydicom.dcmread(tmp_path / side / f"{i}.dcm") for i in range(3)] for side in ("in", "out")
    )
    assert len({d.SOPInstanceUID for d in sources + results}) == 6
    assert len({d.SeriesInstanceUID for d in sources + results}) == 2
    for source, result in zip(sources, results, strict=True):
        assert result.file_meta.MediaStorageSOPInstanceUID == result.SOPInstanceUID
        for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
            assert result[keyword] == source[keyword]
        assert result.ImageType == ["DERIVED", "SECONDARY", "AXIAL"]
        assert (result.SeriesDescription, result.SeriesNumber) == ("Abdomen denoised", 1002)
        (reference,), (equipment,) = (
            result.SourceImageSequence,
            result.ContributingEquipmentSequence,
        )
        assert reference.ReferencedSOPInstanceUID == source.SOPInstanceUID
        assert reference.PurposeOfReferenceCodeSequence[0].CodeValue == "121322"
        assert equipment.PurposeOfReferenceCodeSequence[0].CodeValue == "109102"
        assert result.DerivationCodeSequence[0].CodeValue == "113087"
        for fact in (fdsc.__version__, "learned", fdsc.weights_digest()):
            assert fact in result.DerivationDescription
        assert not dicom_errors(result.filename)


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian]
)
def test_what_is_stale_goes_and_the_rest_stays(tmp_path, syntax):
    history = {"LossyImageCompression": "01", "DerivationDescription": "Compressed 10:1"}
    dataset = ct_slice(BODY[0], IconImageSequence=[item(Rows=1, Columns=1)], **history)
    dataset.add_new("LargestImagePixelValue", "SS", 77)
    dataset.add_new(0x60003000, "OW", b"\1\2" if syntax.is_little_endian else b"\2\1")
    for group in (0x0019, 0x7FE1):
        dataset.private_block(group, "MAKER", create=True).add_new(1, "OB", b"kept")
    result = derive(tmp_path, dataset, syntax)
    assert "IconImageSequence" not in result
    assert "LargestImagePixelValue" not in result
    assert result.LossyImageCompression == "01"
    assert result.DerivationDescription.startswith("Compressed 10:1; Denoised")
    assert result[0x00191001].value == result[0x7FE11001].value == b"kept"
    assert result[0x60003000].value == b"\1\2"


@pytest.mark.parametrize(
    ("charset", "text"),
    [
        ("ISO_IR 100", "Müller"),
        ("ISO_IR 192", "胸部"),
        (["", "ISO 2022 IR 87"], "山田"),
        ("ISO_IR 144", "Грудь"),
    ],
)
def test_the_character_set_is_kept_and_the_description_fits(tmp_path, charset, text):
    names = {"PatientName": text, "SeriesDescription": (text * 32)[:64]}
    result = derive(tmp_path, ct_slice(BODY[0], SpecificCharacterSet=charset, **names))
    assert len(result.get_item("SeriesDescription").value) <= 64
    assert (result.SpecificCharacterSet, result.PatientName) == (charset, text)
    assert result.SeriesDescription.startswith(text)
    assert result.SeriesDescription.endswith(" denoised")


def test_other_readers_see_the_same_geometry(tmp_path):
    save_series(tmp_path / "in", BODY, [4, 2, 0], ImageOrientationPatient=OBLIQUE)
    succeeds("denoise", tmp_path / "in", tmp_path / "out")
    before, after = itk_series(tmp_path / "in"), itk_series(tmp_path / "out")
    assert itk_geometry(before).expected == itk_geometry(after)
    for side in ("in", "out"):
        tool("dcm2niix", "-o", tmp_path, "-f", side, tmp_path / side)
    before, after = nibabel.load(tmp_path / "in.nii"), nibabel.load(tmp_path / "out.nii")
    assert before.shape == after.shape
    assert np.array_equal(before.affine, after.affine)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".hdr", ".mha", ".mhd", ".nrrd", ".nhdr"])
def test_conversion_keeps_the_geometry(tmp_path, suffix):
    stored = BODY[:, :40]
    place = {"ImageOrientationPatient": OBLIQUE, "RescaleIntercept": -24}
    scan = io.read(save_series(tmp_path / "in", stored, [4, 2, 0], **place))
    io.write(tmp_path / f"out{suffix}", scan.values, scan)
    source, result = itk_series(tmp_path / "in"), sitk.ReadImage(tmp_path / f"out{suffix}")
    assert itk_geometry(source).expected == itk_geometry(result)
    assert np.array_equal(sitk.GetArrayFromImage(result), stored[::-1] - 24)


@pytest.mark.parametrize("suffix", [".nii", ".mha", ".nrrd", ".tif", ".npy"])
def test_phases_convert_to_four_dimensions_with_their_padding(tmp_path, suffix):
    stored = np.where(outside_view(), -2000, noisy_body(6)).astype(np.int16)
    for index, pixels in enumerate(stored):
        dataset = ct_slice(pixels, 2 * (index % 3), InstanceNumber=index)
        dataset.add_new("PixelPaddingValue", "SS", -2000)
        save_dicom(tmp_path / "in" / str(index), dataset)
    succeeds("denoise", tmp_path / "in", tmp_path / f"out{suffix}", "--strength", 0)
    result = io.read(tmp_path / f"out{suffix}")
    assert np.array_equal(result.values, stored.reshape(2, 3, 48, 48))
    assert suffix == ".npy" or result.spacing == pytest.approx((2, 0.5, 0.75))


def test_a_tilt_becomes_a_shear_in_nifti(tmp_path):
    save_series(tmp_path / "in", BODY, ImageOrientationPatient=[1, 0, 0, 0, 0.96, -0.28])
    succeeds("denoise", tmp_path / "in", tmp_path / "out.nii")
    corner = nibabel.load(tmp_path / "out.nii").affine @ [4, 10, 2, 1]
    assert corner == pytest.approx([10 - 3, 20 - 4.8, 4 - 1.4, 1])
    with pytest.raises(RuntimeError, match="orthonormal"):  # rather than misplace it
        sitk.ReadImage(tmp_path / "out.nii")
    succeeds("denoise", tmp_path / "in", tmp_path / "out.nrrd")
    corner = sitk.ReadImage(tmp_path / "out.nrrd").TransformIndexToPhysicalPoint((4, 10, 2))
    assert corner == pytest.approx([3 - 10, 4.8 - 20, 4 - 1.4])


def test_uneven_slices_do_not_get_an_even_geometry(tmp_path):
    save_series(tmp_path / "in", BODY, [0, 2, 9])
    assert "unevenly spaced" in fails("denoise", tmp_path / "in", tmp_path / "out.nii")
    succeeds("denoise", tmp_path / "in", tmp_path / "out.npy")


@pytest.mark.parametrize(
    ("charset", "stored"),
    [
        ("ISO_IR 13", b"CT \xb7\xae\xb3\xcc\xde"),
        ("ISO 2022 IR 13\\ISO 2022 IR 87", b"\xb7\xae\x1b$B;3\x1b(J"),
        ("", b"Gr\xf6\xdfe 12"),
        ("ISO_IR 192", b"Gr\xf6\xdfe 12"),
    ],
    ids=["katakana", "escapes", "undeclared", "wrongly declared"],
)
@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian])
def test_text_keeps_its_bytes_at_any_depth(tmp_path, charset, stored, syntax):
    filler = "x" * len(stored)
    places = {
        "SeriesDescription": filler,
        "DerivationDescription": filler,
        "ContributingEquipmentSequence": [item(Manufacturer=filler)],
        "ReferencedStudySequence": [item(ConceptNameCodeSequence=[item(CodeMeaning=filler)])],
    }
    dataset = ct_slice(BODY[0], SpecificCharacterSet=charset, **places)
    source = save_dicom(tmp_path / "in.dcm", dataset, syntax)
    source.write_bytes(source.read_bytes().replace(filler.encode(), stored))
    result = add_one(source, tmp_path / "out.dcm").read_bytes()
    assert result.count(stored) == 4
    assert stored + b" denoised" in result


def test_a_label_stays_one_value(tmp_path):
    scan = io.read(save_dicom(tmp_path / "in.dcm", ct_slice(BODY[0])))
    io.write(tmp_path / "out.dcm", scan.values, scan, label="glätten\\2\n", description="x" * 2000)
    assert pydicom.dcmread(tmp_path / "out.dcm").SeriesDescription == "Abdomen glätten/2"
    assert not dicom_errors(tmp_path / "out.dcm")


@pytest.mark.parametrize("zone", ["+0900", "-0330", "-0030"])
def test_the_time_of_creation_is_in_the_files_zone(tmp_path, zone):
    result = derive(tmp_path, ct_slice(BODY[0], TimezoneOffsetFromUTC=zone))
    stamp = result.InstanceCreationDate + result.InstanceCreationTime + zone
    assert abs(datetime.strptime(stamp, "%Y%m%d%H%M%S%z") - datetime.now(UTC)) < timedelta(
        minutes=5
    )


@pytest.mark.parametrize("undefined_length", [False, True])
def test_nested_thumbnails_go_and_their_neighbours_stay(tmp_path, undefined_length):
    icon = item(Rows=8, Columns=8)
    icon.add_new("PixelData", "OB", encapsulate([b"a JPEG"]))
    icon["PixelData"].is_undefined_length = True
    dataset = ct_slice(BODY[0])
    nested = item(StudyID="stays", IconImageSequence=[icon], ReferencedImageSequence=[icon])
    dataset.private_block(0x0009, "MAKER", create=True).add_new(0x10, "SQ", [nested, icon])
    dataset[0x00091010].is_undefined_length = undefined_length
    result = derive(tmp_path, dataset, uid.JPEGLSLossless)
    assert result[0x00091010].value == [item(StudyID="stays", ReferencedImageSequence=[])]


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian])
def test_in_sequences_too_only_what_is_stale_goes(tmp_path, syntax):
    nested = item(Rows=258, SpiralPitchFactor=0.75, FrameIncrementPointer=0x00181063)
    stale = item(**{element.keyword: element.value for element in nested})
    stale.add_new("LargestImagePixelValue", "SS", 77)
    dataset = ct_slice(BODY[0], ReferencedStudySequence=[stale])
    dataset.private_block(0x0009, "MAKER", create=True).add_new(0x10, "SQ", [nested])
    dataset[0x00091010].is_undefined_length = True
    result = derive(tmp_path, dataset, syntax)
    assert result.ReferencedStudySequence == result[0x00091010].value == [nested]


def test_overlays_in_spare_bits_move_to_their_own_data(tmp_path):
    stored, drawn = (BODY[0] + 1024).astype(np.uint16), np.eye(48, dtype=np.uint16)
    dataset = ct_slice(stored | drawn << 12 | drawn[::-1] << 15, BitsStored=12)
    for group, bit in {0x6000: 12, 0x6002: 15}.items():
        for element, value in {0x10: 48, 0x11: 48, 0x100: 16, 0x102: bit}.items():
            dataset.add_new((group, element), "US", value)
        dataset.add_new((group, 0x40), "CS", "G")
        dataset.add_new((group, 0x50), "SS", [1, 1])
    result = pydicom.dcmread(add_one(save_dicom(tmp_path / "in", dataset), tmp_path / "out"))
    assert result.PixelData == (stored + 1).tobytes()
    assert np.array_equal(result.overlay_array(0x6000), drawn)
    assert np.array_equal(result.overlay_array(0x6002), drawn[::-1])
    assert not dicom_errors(tmp_path / "out")
