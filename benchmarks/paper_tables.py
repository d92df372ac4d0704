"""Tables I and II of the FD-SC2 paper on other images, and a sweep of γ and the patch size."""

import argparse
import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

import fdsc
from paper_setup import (
    METHODS,
    PEERS,
    PRESETS,
    SCENES,
    SIGMAS,
    Form,
    Scene,
    denoise,
    dictionary,
    score,
)
from results import print_table

PAPER_MARGINS = {"TGV": 1.90, "NLM": 0.90, "K-SVD": 0.30, "MRFD": 1.58, "FD-SC1": 0.77}  # dB
SWEEP = ((11, 0.055), (11, 0.08), (11, 0.12), (7, 0.08), (15, 0.08))  # the patch's side, and γ


def cases(form: Form) -> list[tuple[Scene, int]]:
    return [(replace(scene, form=form), sigma) for scene in SCENES for sigma in SIGMAS]


@cache
def scores(method: str, form: Form) -> dict[str, list[float]]:
    """The PSNR and the SSIM of each case, and then their means."""
    found = [
        score(denoise(method, scene.noisy(sigma), scene, sigma), scene)
        for scene, sigma in cases(form)
    ]
    return dict(zip(("PSNR", "SSIM"), np.vstack([found, np.mean(found, axis=0)]).T, strict=True))


def margin(method: str, peer: str, form: Form) -> str:
    return f"{scores(method, form)['PSNR'][-1] - scores(peer, form)['PSNR'][-1]:+.2f}"


def print_cases(title: str, methods: Sequence[str], form: Form, measure: str = "PSNR") -> None:
    labels = [f"{scene.name}, σ {sigma}" for scene, sigma in cases(form)] + ["Mean"]
    digits = 2 if measure == "PSNR" else 3
    table = np.transpose([scores(method, form)[measure] for method in methods])
    rows = (
        [label, *(f"**{v:.{digits}f}**" if v == max(row) else f"{v:.{digits}f}" for v in row)]
        for label, row in zip(labels, table, strict=True)
    )
    print_table(title, ["", *methods], rows)


def print_comparison() -> None:
    print_cases("Table I: PSNR, dB", METHODS, Form.EXPORTED)
    print_cases("Table II: SSIM", METHODS, Form.EXPORTED, "SSIM")
    rows = [["FD-SC2 in the paper", *(f"{lead:+.2f}" for lead in PAPER_MARGINS.values()), ""]]
    for ours in ("FD-SC2", "Default"):
        rows.append([f"{ours} here", *(margin(ours, peer, Form.EXPORTED) for peer in PEERS)])
    print_table("Mean margin over each peer, dB", ["", *PEERS], rows)

    duels = list(itertools.product(("FD-SC2", "Default"), ("NLM", "BM3D")))
    print_table(
        "Mean margins on each kind of picture, dB",
        ["Pictures", *(f"{ours} over {peer}" for ours, peer in duels)],
        ([form, *(margin(*duel, form) for duel in duels)] for form in Form),
    )
    print_cases("Raw crops in white noise: PSNR, dB", ["FD-SC2", *PRESETS, "BM3D"], Form.RAW)


def print_sweep() -> None:
    def psnr(scene: Scene, sigma: int, size: int, gamma: float) -> float:
        atoms = dictionary(scene, patch_size=size)
        image = fdsc.denoise(scene.noisy(sigma), atoms, method="fdsc2", noise=sigma, gamma=gamma)
        return score(image, scene).psnr

    means = [np.mean([psnr(*case, *point) for case in cases(Form.EXPORTED)]) for point in SWEEP]
    header = [f"{size}×{size}, γ {gamma}" for size, gamma in SWEEP]
    print_table("FD-SC2's mean PSNR, dB", header, [[f"{mean:.2f}" for mean in means]])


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


def print_tuned_settings(methods: list[str], form: Form) -> None:
    for method in methods:
        # Each climb starts where the last scene's ended at the same σ.
        points = {sigma: [len(grid) // 2 for grid in PEERS[method][1]] for sigma in SIGMAS}
        found: dict[str, list[tuple[float, ...]]] = {scene.name: [] for scene in SCENES}
        for scene, sigma in cases(form):
            points[sigma] = tune(method, scene, sigma, points[sigma])
            found[scene.name].append(settings_at(method, points[sigma]))
        print(f"{method!r}: {found},", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tune", nargs="*", choices=PEERS, help="print entries for baselines/settings.py instead"
    )
    parser.add_argument(
        "--form", type=Form, choices=Form, default=Form.EXPORTED, help="the pictures to tune on"
    )
    parser.add_argument("--no-sweep", action="store_true", help="print only the comparison")
    arguments = parser.parse_args()
    if arguments.tune is not None:
        print_tuned_settings(arguments.tune or list(PEERS), arguments.form)
    else:
        print_comparison()
        if not arguments.no_sweep:
            print_sweep()
