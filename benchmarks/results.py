"""Where the quality benchmarks keep slow results, and how they print theirs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import joblib

FOLDER = Path(__file__).resolve().parents[1] / "build-benchmarks"

# For peers and simulated inputs only: fdsc's own results are computed on every run.
cached = joblib.Memory(FOLDER, verbose=0).cache


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table under a heading."""
    lines = [header, ["---"] * len(header), *rows]
    print(
        f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True
    )
