"""DICOM files that are damaged, cut short or stripped by an anonymiser."""

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from fdsc import io
from scan_files import (
    command,
    ct_slice,
    cut,
    dicom_errors,
    fails,
    noisy_body,
    save_dicom,
    save_series,
    succeeds,
)

BODY = noisy_body()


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


@pytest.mark.parametrize("start", [128, 132])
@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.JPEGLSLossless])
def test_a_file_whose_preamble_was_cut_off(tmp_path, syntax, start):
    source = save_dicom(tmp_path / "in", ct_slice(BODY[0]), syntax)
    source.write_bytes(source.read_bytes()[start:])
    succeeds("denoise", source, tmp_path / "out", "--strength", 0)
    assert np.array_equal(pydicom.dcmread(tmp_path / "out").pixel_array, BODY[0])
