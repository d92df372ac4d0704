"""Tables I and II of the FD-SC2 paper on other images, and a sweep of γ and the patch size."""

import argparse
import itertools

import numpy as np

import fdsc
from paper_setup import METHODS, PEERS, SCENES, SIGMAS, Scene, denoise, dictionary, score
from results import print_table

CELLS = list(itertools.product(SCENES, SIGMAS))
PAPER_MARGINS = {"TGV": 1.90, "NLM": 0.90, "K-SVD": 0.30, "MRFD": 1.58, "FD-SC1": 0.77}  # dB
GAMMAS = (0.04, 0.055, 0.07, 0.09, 0.12)
PATCH_SIZES = (7, 9, 11, 13)


def print_comparison() -> None:
    scores = [
        [score(denoise(method, scene.noisy(sigma), scene, sigma), scene) for method in METHODS]
        for scene, sigma in CELLS
    ]
    psnr = np.array([[s.psnr for s in row] for row in scores])
    ssim = np.array([[s.ssim for s in row] for row in scores])
    labels = [f"{scene.name}, σ {sigma}" for scene, sigma in CELLS] + ["Mean"]
    for title, table, digits in [("Table I: PSNR, dB", psnr, 2), ("Table II: SSIM", ssim, 3)]:
        rows = (
            [label, *(f"**{v:.{digits}f}**" if v == max(row) else f"{v:.{digits}f}" for v in row)]
            for label, row in zip(labels, [*table, table.mean(axis=0)], strict=True)
        )
        print_table(title, ["", *METHODS], rows)

    mean = dict(zip(METHODS, psnr.mean(axis=0), strict=True))
    rows = [["FD-SC2 in the paper", *(f"{margin:+.2f}" for margin in PAPER_MARGINS.values()), ""]]
    for ours in ("FD-SC2", "Default"):
        rows.append([f"{ours} here", *(f"{mean[ours] - mean[peer]:+.2f}" for peer in PEERS)])
    print_table("Mean margin over each peer, dB", ["", *PEERS], rows)


def print_sweep() -> None:
    def psnr(scene: Scene, sigma: int, size: int, gamma: float) -> float:
        atoms = dictionary(scene, patch_size=size)
        image = fdsc.denoise(scene.noisy(sigma), atoms, method="fdsc2", noise=sigma, gamma=gamma)
        return score(image, scene).psnr

    rows = (
        [f"{size}×{size}"]
        + [f"{np.mean([psnr(*cell, size, gamma) for cell in CELLS]):.2f}" for gamma in GAMMAS]
        for size in PATCH_SIZES
    )
    print_table("FD-SC2's mean PSNR, dB", ["Patch", *(f"γ {gamma}" for gamma in GAMMAS)], rows)


def tune(method: str, scene: Scene, sigma: int, start: list[int]) -> list[int]:
    """Climb a peer's grid of settings, one step at a time, while the PSNR rises."""
    grids = PEERS[method][1]

    def psnr(point: list[int]) -> float:
        if not all(0 <= i < len(grid) for i, grid in zip(point, grids, strict=True)):
            return -np.inf
        image = denoise(method, scene.noisy(sigma), scene, sigma, settings_at(method, point))
        return score(image, scene).psnr

    best = start
    for axis, step in itertools.product(range(len(grids)), (1, -1)):
        while psnr(trial := [i + step * (a == axis) for a, i in enumerate(best)]) > psnr(best):
            best = trial
    return best if best == start else tune(method, scene, sigma, best)


def settings_at(method: str, point: list[int]) -> tuple[float, ...]:
    return tuple(grid[i] for i, grid in zip(point, PEERS[method][1], strict=True))


def print_tuned_settings(methods: list[str]) -> None:
    for method in methods:
        point = [len(grid) // 2 for grid in PEERS[method][1]]
        found: dict[str, list[tuple[float, ...]]] = {scene.name: [] for scene in SCENES}
        for scene, sigma in CELLS:
            point = tune(method, scene, sigma, point)
            found[scene.name].append(settings_at(method, point))
        print(f"{method!r}: {found},", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tune", nargs="*", choices=PEERS, help="print entries for baselines/settings.py instead"
    )
    parser.add_argument("--no-sweep", action="store_true", help="print only the comparison")
    arguments = parser.parse_args()
    if arguments.tune is not None:
        print_tuned_settings(arguments.tune or list(PEERS))
    else:
        print_comparison()
        if not arguments.no_sweep:
            print_sweep()
