"""A scan inside another program: it holds no process state, and changes none."""

import os
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile

from fdsc import io
from scan_files import PATIENT_NAME, ct_slice, noisy_body, save_dicom, save_pictures, save_scan

BODY = noisy_body(12)
NAMES = [
    "dicom",
    "pictures",
    "in.nii.gz",
    "in.hdr",
    "in.mhd",
    "in.nrrd",
    "in.npy",
    "in.tif",
    "z.tif",
]
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture(params=NAMES)
def source(request, tmp_path, monkeypatch):
    """A relative path, and the values there."""
    monkeypatch.chdir(tmp_path)
    path = Path(request.param)
    if path.name == "pictures":
        return save_pictures(path, range(12)), BODY + 1100
    if path.name == "z.tif":
        tifffile.imwrite(path, BODY, compression="zlib")
        return path, BODY
    return save_scan(path, BODY), BODY


def output_of(code, *arguments):
    line = [sys.executable, "-c", code, *map(str, arguments)]
    run = subprocess.run(line, capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stderr
    return run.stdout.strip()


def test_a_scan_is_pickled_without_its_pixels(source):
    path, values = source
    scan = io.read(path)
    assert np.array_equal(scan.values, values)
    assert len(pickled := pickle.dumps(scan)) < values.nbytes / 4
    assert np.array_equal(pickle.loads(pickled).values, values)


def test_a_scan_follows_a_change_of_folder(source, tmp_path, monkeypatch):
    path, values = source
    scan = io.read(path)
    assert scan.path == path
    assert np.array_equal(scan[0], values[0])
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    io.write(path, scan.values + 1, scan)
    assert np.array_equal(io.read(path).values, values + 1)
    with pytest.raises(io.FileError, match="input"):
        io.write(tmp_path / path, scan.values, scan, overwrite=True)


def test_threads_share_a_scan(source):
    path, values = source
    order = np.random.default_rng(0).integers(0, 12, 100)
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(io.read(path).__getitem__, order)), values[order])


FORKS_WHILE_READING = """
import os, signal, sys, threading, numpy as np, fdsc.io
scan = fdsc.io.read(sys.argv[1])
values, stop = scan.values, threading.Event()

def read():
    while not stop.is_set():
        scan.close()
        assert np.array_equal(scan.values, values)

(reader := threading.Thread(target=read)).start()
for index in range(12):
    if os.fork() == 0:
        signal.alarm(20)
        os._exit(not np.array_equal(scan.values[index], values[index]))
    print(os.wait()[1] + (not reader.is_alive()), end="", flush=True)
stop.set()
"""


@needs_fork
@pytest.mark.parametrize("source", ["dicom", "in.nii.gz", "z.tif"], indirect=True)
def test_children_that_are_forked_during_a_read(source):
    assert output_of(FORKS_WHILE_READING, source[0]) == "0" * 12


LEAVES_SETTINGS = """
import logging, sys, warnings
import fdsc.io, imagecodecs, nibabel, nrrd, PIL.Image, pydicom, tifffile

def settings():
    loggers = map(logging.getLogger, ["", "imagecodecs", "nibabel.global", "pydicom", "tifffile"])
    return [*warnings.filters, *((x.level, *x.handlers, *x.filters) for x in loggers)]

before = settings()
for path in sys.argv[1:]:
    fdsc.io.write(f"out/{path}", (scan := fdsc.io.read(path)).values, scan)
print(settings() == before)
"""


def test_reading_and_writing_change_no_warning_filter_and_no_logger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [save_scan(Path(name), BODY) for name in ("dicom", "in.nii", "in.nrrd", "in.tif")]
    assert output_of(LEAVES_SETTINGS, *paths, save_pictures(Path("pictures"))) == "True"


def test_sloppy_values_are_not_quoted_in_warnings(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        sloppy = {"SeriesDescription": PATIENT_NAME * 9, "SOPInstanceUID": PATIENT_NAME}
        source = save_dicom(tmp_path / "in.dcm", ct_slice(BODY[0], **sloppy))
    with warnings.catch_warnings(record=True, action="always") as said:
        scan = io.read(source)
        io.write(tmp_path / "out.dcm", scan.values, scan, label=scan.title()[:6])
    assert [str(warning.message) for warning in said] == []


FORKED_BEFORE_IMPORT = """
import ctypes, os, signal
ctypes.CDLL("libgomp.so.1").GOMP_parallel(ctypes.CDLL(None).getpid, None, 2, 0)
if os.fork() == 0:
    signal.alarm(40)
    import fdsc, numpy as np
    image = np.random.default_rng(0).normal(0, 20, (2, 96, 96))
    alone, shared = (fdsc.denoise(image, threads=threads) for threads in (1, 3))
    os._exit(not np.array_equal(alone, shared))
print(os.wait()[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="libgomp is Linux's")
def test_a_child_whose_parent_used_openmp_before_fdsc_was_imported():
    assert output_of(FORKED_BEFORE_IMPORT) == "0"
