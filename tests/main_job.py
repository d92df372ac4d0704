"""Checks an installed package: the demo, and a DICOM file in and out. It needs no pytest."""

import subprocess
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import pydicom.examples

import fdsc

assert Path(fdsc.__file__).is_relative_to(sysconfig.get_path("platlib"))
command = Path(sysconfig.get_path("scripts"), "fdsc")

scan = pydicom.examples.ct
truth = scan.pixel_array
noisy = (truth + np.random.default_rng(0).normal(0, 40, truth.shape)).astype(truth.dtype)
scan.PixelData = noisy.tobytes()

with tempfile.TemporaryDirectory() as folder:
    scan.save_as(Path(folder, "noisy.dcm"))
    subprocess.run([command, "demo"], cwd=folder, check=True)
    subprocess.run([command, "denoise", "noisy.dcm", "clean.dcm"], cwd=folder, check=True)
    clean = pydicom.dcmread(Path(folder, "clean.dcm")).pixel_array

before, after = np.std(noisy - truth), np.std(clean - truth)
print(f"fdsc {fdsc.__version__}, {fdsc.default_threads()} threads: {before:.1f} to {after:.1f} HU")
assert after < 0.8 * before
