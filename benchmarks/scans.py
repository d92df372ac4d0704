"""Real CT for the benchmarks, from the folder that FDSC_TEST_DATA names, and its score."""

import os
from pathlib import Path

import numpy as np
import pydicom
from numpy.typing import NDArray

Volume = NDArray[np.float32]

SCORING_WINDOW = (-160.0, 240.0)  # HU, soft tissue


def root() -> Path:
    """The folder of scans."""
    if "FDSC_TEST_DATA" not in os.environ:
        raise SystemExit("Set FDSC_TEST_DATA to the folder of scans (see docs/validation.md).")
    return Path(os.environ["FDSC_TEST_DATA"])


def _files(folder: str) -> list[Path]:
    files = sorted((root() / folder).glob("*.dcm"))
    if not files:
        raise SystemExit(f"{root() / folder}: no DICOM files")
    return files


def load(folder: str) -> Volume:
    """A folder's slices in HU, in the order of their names. Padding keeps its stored value."""
    slices = map(pydicom.dcmread, _files(folder))
    return np.stack(
        [pydicom.pixels.apply_modality_lut(s.pixel_array, s) for s in slices], dtype=np.float32
    )


def pixel_size(folder: str) -> float:
    """The side of a pixel in a folder's slices, in mm."""
    return float(pydicom.dcmread(_files(folder)[0], stop_before_pixels=True).PixelSpacing[0])


def pairs() -> dict[str, tuple[Volume, Volume]]:
    """The quarter-dose and full-dose slices of each set. They are not consecutive."""
    names = sorted(path.name for path in (root() / "pairs").iterdir() if path.is_dir())
    return {name: (load(f"pairs/{name}/low"), load(f"pairs/{name}/full")) for name in names}


def psnr(image: Volume, truth: Volume) -> float:
    """PSNR in dB of each whole slice, clipped to the scoring window, averaged over slices."""
    low, high = SCORING_WINDOW
    error = np.clip(image, low, high).astype(np.float64) - np.clip(truth, low, high)
    return float(np.mean(10 * np.log10((high - low) ** 2 / np.mean(error**2, axis=(-2, -1)))))
