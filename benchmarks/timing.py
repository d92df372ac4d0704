"""Timing for the benchmarks. Contenders take turns, and each keeps its best round."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np


def seconds(*contenders: Callable[[], object], rounds: int = 5) -> list[float]:
    best = [float("inf")] * len(contenders)
    for _ in range(rounds):
        for index, contender in enumerate(contenders):
            time.sleep(0.15)  # lets the last one's idle threads stop spinning
            start = time.perf_counter()
            contender()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def in_new_process(program: str, image: np.ndarray, *arguments: object, **options: object) -> float:
    """The number that a Python program prints. Its first argument is a file with the image."""
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, image)
        command = [sys.executable, "-c", program, file.name, *map(str, arguments)]
        return float(subprocess.check_output(command, **options))


def duration(value: float) -> str:
    return f"{value:.3g} s" if value >= 0.9995 else f"{1e3 * value:.3g} ms"
