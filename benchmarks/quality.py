"""Quality on real quarter-dose scans, beside the peers' scores that come with the scans."""

import csv

import numpy as np
from scipy import ndimage

import fdsc
import scans
from fdsc.evaluation import compare
from results import plot_table, print_table

HELD_OUT = "L286"  # this patient had no part in any choice but that of the mid band's grain
PEERS = {  # by their columns in peer-scores.csv
    "bm3d_psd_blend": "BM3D, some noise put back",
    "bm3d_psd": "BM3D",
    "bm3dcpu_step4": "`bm3dcpu`, step 4",
    "bm3dcpu_step8": "`bm3dcpu`, step 8",
    "nlm": "Non-local means",
    "tv": "Total variation",
}
HEADLINE = (
    "Input",
    "fdsc, default",
    "fdsc, `grouped`",
    "fdsc, FD-SC2",
    PEERS["bm3d_psd"],
    PEERS["bm3d_psd_blend"],
)


def scores() -> list[list[str]]:
    pairs = scans.pairs()
    full = np.concatenate([volume for _, volume in pairs.values()])
    held_out = np.concatenate([[HELD_OUT in name] * len(low) for name, (low, _) in pairs.items()])
    body = np.stack([ndimage.binary_fill_holes(plane > -500) for plane in full])
    references = fdsc.Dictionary.build(scans.load("normal-dose/abdomen"))

    def row(name: str, **options: object) -> list[str]:
        result = np.concatenate([fdsc.denoise(low, **options) for low, _ in pairs.values()])
        ssim = np.mean([compare(*pair).ssim for pair in zip(result, full, strict=True)])
        rmse = np.sqrt(np.mean((result - full)[body] ** 2))
        psnr = scans.psnr(result, full), scans.psnr(result[held_out], full[held_out])
        return [name, *(f"{value:.2f}" for value in psnr), f"{ssim:.3f}", f"{rmse:.1f}"]

    rows = [
        row("Input", strength=0),
        row("fdsc, `best`", preset="best"),
        row("fdsc, default"),
        row("fdsc, `fast`", preset="fast"),
        row("fdsc, `grouped`, `best`, references", dictionary=references, preset="best"),
        row("fdsc, `grouped`", method="grouped"),
        row("fdsc, FD-SC2, references", dictionary=references, method="fdsc2"),
        row("fdsc, FD-SC2", method="fdsc2"),
    ]
    with (scans.root() / "peer-scores.csv").open() as file:
        published = list(csv.DictReader(file))
    for column, name in PEERS.items():
        psnr = np.array([float(line[column]) for line in published])
        rows.append([name, f"{psnr.mean():.2f}", f"{psnr[held_out].mean():.2f}", "", ""])
    return rows


def show(rows: list[list[str]]) -> None:
    """The input's scores would squeeze the others together, so they stand in the headings."""
    (_, *of_input), *results = rows
    measures = ("PSNR in dB", "Held-out PSNR", "SSIM", "RMSE in HU")
    header = [
        f"{measure}, input {value}" for measure, value in zip(measures, of_input, strict=True)
    ]
    plot_table("quality", "Quarter dose, scored against full dose", ["", *header], results)
    psnr = {name: value for name, value, *_ in rows}
    print_table("PSNR at a quarter dose", ["", "dB"], ([name, psnr[name]] for name in HEADLINE))


if __name__ == "__main__":
    show(scores())
