"""DICOM files with many frames: Enhanced CT, cone-beam volumes and plain images."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from fdsc import io
from scan_files import (
    LOSSLESS,
    add_one,
    centre_noise,
    ct_slice,
    dicom_errors,
    enhanced_ct,
    item,
    noisy_body,
    save_dicom,
    succeeds,
)

BODY = noisy_body()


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


@pytest.mark.parametrize("values", [BODY[0], (BODY + 1024).astype(np.uint16)], ids=["2-D", "3-D"])
def test_dicom_that_itk_made_from_an_array(tmp_path, values):
    sitk.WriteImage(sitk.GetImageFromArray(values), tmp_path / "in.dcm")
    succeeds("denoise", tmp_path / "in.dcm", tmp_path / "out.dcm")
    result = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out.dcm")).squeeze()
    assert centre_noise(result) < 0.7 * centre_noise(values)
    assert np.array_equal(io.read(tmp_path / "out.dcm").values, result)
    assert dicom_errors(tmp_path / "out.dcm") <= dicom_errors(tmp_path / "in.dcm")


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
