"""The command's peak memory on a long series and on a large slice."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import scans
from results import print_table


def megabytes(source: Path) -> str:
    line = ["denoise", source, source.with_stem("out"), "--neighbours"]
    process = subprocess.Popen(
        [Path(sys.executable).with_name("fdsc"), *line], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"fdsc failed on {source}")
    return f"{usage.ru_maxrss / 1000:.0f} MB"


if __name__ == "__main__":
    series, rows = scans.load("low-dose/abdomen").astype(np.int16), []
    for name, shape in {
        "2,000 slices of 512²": (2000, 512, 512),
        "One of 5,000²": (1, 5000, 5000),
    }.items():
        with (
            tempfile.TemporaryDirectory() as folder,
            (path := Path(folder, "in.npy")).open("wb") as file,
        ):
            header = {"descr": "<i2", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for z in range(
                shape[0]
            ):  # slice by slice, or the child would inherit this process's peak
                np.pad(series[z % len(series)], (0, shape[1] - 512), "symmetric").tofile(file)
            file.flush()
            rows.append([name, megabytes(path)])
    print_table("Peak memory of the command", ["Input", "Memory"], rows)
