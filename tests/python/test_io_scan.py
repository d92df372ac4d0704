"""What every scan does, whatever its format: indexing, and what is read how often."""

import os
from pathlib import Path
from unittest.mock import patch

import imagecodecs
import numpy as np
import pydicom
import pytest

from fdsc import io
from fdsc.io.admission import admit
from scan_files import (
    ct_slice,
    enhanced_ct,
    noisy_body,
    save_dicom,
    save_pictures,
    save_scan,
    save_series,
    succeeds,
)

BODY = noisy_body(6)


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def calls_to(module, name):
    return patch.object(module, name, wraps=getattr(module, name))


def test_a_wrong_index_is_explained():
    scan = io.read(save_scan(Path("in.npy"), BODY))
    for slices in (scan, scan.stacks[0]):
        assert np.array_equal(slices[np.int64(-2)], BODY[-2])
        for index in (6, -7):
            with pytest.raises(IndexError, match=f"no slice {index} among 6"):
                slices[index]
        with pytest.raises(TypeError, match=r"scan\.values"):
            slices[1:3]


def test_values_with_time_and_depth_swapped_are_not_written():
    scan = io.read(save_scan(Path("in.npy"), BODY.reshape(2, 3, 48, 48)))
    with pytest.raises(io.FileError, match=r"shape \(2, 3, 48, 48\), not \(3, 2, 48, 48\)"):
        io.write("out.npy", scan.values.swapaxes(0, 1), scan)
    with pytest.raises(TypeError, match=r"fdsc\.io\.read"):
        io.write("out.npy", scan.values, "in.npy")
    io.write("out.npy", BODY, scan)
    assert np.array_equal(np.load("out.npy"), scan.values)


@pytest.mark.parametrize("suffix", [".mha", ".nrrd", ".nii"])
def test_long_doubles_convert_to_doubles(suffix):
    scan = io.read(save_scan(Path("in.npy"), BODY.astype(np.longdouble)))
    io.write(f"out{suffix}", scan.values, scan)
    result = io.read(f"out{suffix}").values
    assert result.dtype == np.float64
    assert np.array_equal(result, BODY)


def test_changing_a_slice_does_not_change_the_scan():
    scan = io.read(save_scan(Path("in.npy"), BODY.astype(np.float32)))
    scan[0][:] = 0
    assert np.array_equal(scan[0], BODY[0])


@pytest.mark.parametrize("codec", ["png_decode", "jpegls_decode"])
def test_a_slice_is_decoded_once_from_reading_to_writing(codec):
    if codec == "png_decode":
        source = save_pictures(Path("in"), range(6))
    else:
        frames = enhanced_ct(BODY, range(6), [0] * 6)
        source = save_dicom(Path("in"), frames, pydicom.uid.JPEGLSLossless)
    with calls_to(imagecodecs, codec) as decode:
        scan = io.read(source)
        io.write("out", list(scan), scan)
    assert decode.call_count == 6


def test_the_command_parses_a_series_once():
    values = noisy_body(20, 96)
    source = save_series(Path("in"), values)
    with calls_to(pydicom, "dcmread") as parse:
        succeeds("denoise", source, "out", "--strength", 0)
    assert parse.call_count == 20 + 1  # and one for the kernel in its row
    assert np.array_equal(io.read("out").values, values)


@pytest.mark.parametrize("group", [0x0009, 0x7FE1], ids=["before", "after the pixels"])
def test_a_long_element_of_a_large_slice_is_kept(group):
    dataset = ct_slice(noisy_body(1, 96)[0])
    dataset.private_block(group, "MAKER", create=True).add_new(1, "UT", "é" * 20_000)
    succeeds("denoise", save_dicom(Path("in"), dataset), "out", "--strength", 0)
    assert "é".encode("latin-1") * 20_000 in Path("out").read_bytes()


def test_a_file_that_changes_after_the_search_is_parsed_again():
    old, new = noisy_body(2, 96)
    (found,) = admit(source := save_series(Path("in"), [old] * 3))
    save_dicom(source / "0.dcm", ct_slice(new, ImageComments="moves the pixels"))
    os.utime(source / "0.dcm", (10**9, 10**9))
    assert np.array_equal(found.finding[0], new)
