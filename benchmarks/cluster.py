"""How `fdsc denoise --scheduler` scales: two workers against one, and a cohort ten times as large.

    python benchmarks/cluster.py [--series 48] [--slices 64]

Workers have one thread each and run on loopback.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from distributed import LocalCluster

from results import print_table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "python"))
from scan_files import COMMAND, noisy_body, save_series

SAMPLE_SECONDS = 0.2


class Measurement(NamedTuple):
    seconds: float
    command_mb: float
    worker_mb: float


def make_cohort(folder: Path, series: int, slices: int, size: int) -> Path:
    """Link one simulated series into many patients' folders."""
    template = save_series(folder / "patient0", noisy_body(slices, size))
    for number in range(1, series):
        shutil.copytree(template, folder / f"patient{number}", copy_function=os.link)
    return folder


def measure(cohort: Path, workers: int, warm_up: Path) -> Measurement:
    """Denoise `cohort` on a new cluster, sampling the resident memory of each process."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=workers, **options) as cluster:

        def start(source: Path) -> psutil.Popen:
            arguments = [
                "denoise",
                source,
                f"{source}-out",
                "--scheduler",
                cluster.scheduler_address,
            ]
            return psutil.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL)

        start(warm_up).wait()  # a cluster outlives a run, so its imports are not timed
        processes = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        began, command, command_peak, worker_peak = time.perf_counter(), start(cohort), 0, 0
        while command.returncode is None:
            command_peak = max(command_peak, command.memory_info().rss)
            worker_peak = max(worker_peak, *(process.memory_info().rss for process in processes))
            with suppress(psutil.TimeoutExpired):
                command.wait(SAMPLE_SECONDS)
        seconds = time.perf_counter() - began
    if command.returncode:
        sys.exit("the command failed")
    for source in (cohort, warm_up):
        shutil.rmtree(f"{source}-out")
    return Measurement(seconds, command_peak / 1e6, worker_peak / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--series", type=int, default=48, help="in the smaller cohort")
    parser.add_argument("--slices", type=int, default=64, help="in each series")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        warm_up = make_cohort(root / "warm", 4, 8, 64)
        cohort = make_cohort(root / "speed", args.series, args.slices, 512)
        seconds = {workers: measure(cohort, workers, warm_up).seconds for workers in (1, 2)}
        rows = [[str(n), f"{s:.1f}", f"{seconds[1] / s:.2f}×"] for n, s in seconds.items()]
        title = f"{args.series} series of {args.slices} slices, 512×512"
        print_table(title, ["Workers", "Seconds", "Speed"], rows)

        rows = []
        for series in (args.series, 10 * args.series):
            peak = measure(make_cohort(root / str(series), series, args.slices, 128), 2, warm_up)
            rows.append([str(series), f"{peak.command_mb:.0f}", f"{peak.worker_mb:.0f}"])
        title = f"Peak memory, series of {args.slices} slices, 128×128"
        print_table(title, ["Series", "Command, MB", "A worker, MB"], rows)


if __name__ == "__main__":
    main()
