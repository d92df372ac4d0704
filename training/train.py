"""Make cpp/data/networks.bin again, on a CPU: `python training/train.py FOLDER`.

FOLDER holds the drawn scenes (5 GB) and the checkpoints. A run that was stopped goes on from there.
Each network has its own seed and one thread, so the removers can be trained side by side by name.
The level network needs the large one.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch

import examples
import export
import processed
from fitting import fit
from level import Level
from remover import Remover

SCENES = 12_000
# How each is made, and its steps.
NETWORKS: dict[str, tuple[Callable[[], Level | Remover], int]] = {
    "level": (Level, 48_000),
    "small": (lambda: Remover(16, 32, 48, thorough=False), 32_000),
    "large": (lambda: Remover(32, 48, 64, thorough=True), 100_000),
}


def kept(path: Path, draw: Callable[[], examples.Banks]) -> examples.Banks:
    if not path.exists():
        torch.save(draw(), path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)
    return torch.load(path, mmap=True)


def banks_in(folder: Path) -> examples.Banks:
    return kept(folder / "banks.pt", lambda: examples.draw_banks(SCENES, seed=0))


def trained(name: str, folder: Path) -> Level | Remover:
    banks = banks_in(folder)
    if name == "level":
        large = trained("large", folder)
        banks |= kept(folder / "processed.pt", lambda: processed.draw_banks(large, banks, 8000))
    make, steps = NETWORKS[name]
    torch.manual_seed(1 + list(NETWORKS).index(name))
    network = make()
    fit(network, banks, steps, folder / f"{name}.pt")
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=NETWORKS, help="train this one, and export nothing")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    if options.only:
        trained(options.only, options.folder)
    else:
        export.write(*(trained(name, options.folder) for name in NETWORKS))


if __name__ == "__main__":
    main()
