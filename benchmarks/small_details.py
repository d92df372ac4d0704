"""The contrast that denoising leaves to small lesions."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, optimize

import fdsc
import scans
from baselines.library import bm3d_with_spectrum
from fdsc.evaluation import noise_power_spectrum, simulate
from lesions import ball, lung_mask, sites
from paper_setup import ABDOMEN, LUNG, METHODS, Scene, denoise, volume
from results import cached, plot_table, print_table
from scans import Volume

PAPER_SIGMA = 20
REALISATIONS = 4
SCANNER_BLUR = 0.6  # pixels
STRENGTHS = (0.3, 4.0)  # searched for BM3D's remaining noise


@dataclass(frozen=True)
class Task:
    """Lesions to insert into an organ of one of the paper's scenes."""

    name: str
    scene: Scene
    organ_of: Callable[[Volume], NDArray[np.bool_]]
    kinds: tuple[tuple[float, float], ...]  # diameter in mm, contrast in HU
    gap: int  # pixels between lesions
    sigma: float  # of the simulated noise, HU

    @property
    def labels(self) -> list[str]:
        return [f"{diameter} mm, {contrast:+} HU" for diameter, contrast in self.kinds]

    @property
    def plain(self) -> Volume:
        return volume(self.scene.folder)[self.scene.index]

    @cached_property
    def organ(self) -> NDArray[np.bool_]:
        """The organ's part of the scene's crop, clear of its own edge."""
        return ndimage.binary_erosion(self.scene.crop(self.organ_of(self.plain)), iterations=2)

    def lesions(self, layout: int) -> tuple[Volume, NDArray[np.int_]]:
        """What to add to the slice, and over the crop each lesion's kind, counted from 1."""
        pixel = scans.pixel_size(self.scene.folder)
        added, kinds = np.zeros_like(self.plain), np.zeros(self.organ.shape, int)
        for i, site in enumerate(sites(self.organ, 7, self.gap)):
            kind = (i + layout) % len(self.kinds)
            diameter, contrast = self.kinds[kind]
            centre = site + np.random.default_rng([i, layout]).uniform(-0.5, 0.5, 2)
            shape = ball(kinds.shape, centre, diameter, (pixel, pixel))
            self.scene.crop(added)[:] += contrast * shape
            kinds[shape >= 0.5] = kind + 1
        return ndimage.gaussian_filter(added, SCANNER_BLUR), kinds


def liver_mask(image: Volume) -> NDArray[np.bool_]:
    smooth = ndimage.gaussian_filter(image, 1.5)
    parts, _ = ndimage.label(ndimage.binary_opening((smooth > 40) & (smooth < 125), iterations=6))
    return parts == np.bincount(parts[parts > 0]).argmax()


NODULES = ((2, 800), (3, 800), (4, 800), (6, 800), (3, 200), (6, 200))
LIVER_LESIONS = ((4, -40), (6, -25), (10, -25), (14, -15))
TASKS = [
    Task("Lung nodules", LUNG, lung_mask, NODULES, gap=28, sigma=60),
    Task("Liver lesions", ABDOMEN, liver_mask, LIVER_LESIONS, gap=24, sigma=25),
]


def contrast_kept(task: Task, change: Volume, added: Volume, kinds: NDArray[np.int_]) -> list[str]:
    """For each kind, the change that lesions make to the output over that to the input."""
    kept, true = (ndimage.mean(v, kinds, range(1, len(task.kinds) + 1)) for v in (change, added))
    return [f"{share:.0%}" for share in kept / true]


def print_white_noise(task: Task) -> None:
    """The paper's setting, with every method."""
    scene, (added, kinds) = task.scene, task.lesions(0)
    added = scene.eight_bit(task.plain + added) - scene.truth()
    noisy, rows = scene.noisy(PAPER_SIGMA), []
    for method in METHODS:
        present, absent = (denoise(method, x, scene, PAPER_SIGMA) for x in (noisy + added, noisy))
        rows.append([method, *contrast_kept(task, present - absent, added, kinds)])
    title = f"{task.name} ({ndimage.label(kinds)[1]}), white noise: contrast kept"
    print_table(title, ["", *task.labels], rows)


@cached
def low_doses(image: Volume, sigma: float, pixel: float) -> Volume:
    return simulate([image] * REALISATIONS, sigma=sigma, spacing=(pixel, pixel))


def print_ct_noise(task: Task) -> None:
    """A simulated low dose in HU. BM3D is told the noise in the organ; fdsc is not."""
    crop = task.scene.crop
    absent = low_doses(task.plain, task.sigma, scans.pixel_size(task.scene.folder))
    added, kinds = map(np.stack, zip(*map(task.lesions, range(REALISATIONS)), strict=True))
    present = absent + added

    def remaining(outputs: Volume) -> float:
        return float(np.sqrt(outputs[:, task.organ].var(axis=0, ddof=1).mean()))

    noise = crop(absent - task.plain)
    boxes = (np.s_[:, y - 16 : y + 16, x - 16 : x + 16] for y, x in sites(task.organ, 16, 8))
    measured = noise_power_spectrum(np.concatenate([noise[box] for box in boxes]))
    spectrum = measured.plane * noise[:, task.organ].var() / measured.sigma**2

    def bm3d(images: Volume, put_back: float = 0) -> Volume:
        outputs = np.stack([bm3d_with_spectrum(image.copy(), spectrum) for image in crop(images)])
        return outputs + put_back * (crop(images) - outputs)

    def ours(images: Volume, strength: float = 1, **options: str) -> Volume:
        return crop(np.stack([fdsc.denoise(x, strength=strength, **options) for x in images]))

    strength = matched(lambda s: remaining(ours(absent, s)), remaining(bm3d(absent)), STRENGTHS)
    share = matched(lambda s: remaining(bm3d(absent, s)), remaining(ours(absent)), (0, 1))
    as_quiet = matched(
        lambda s: remaining(ours(absent, s, method="grouped")), remaining(ours(absent)), STRENGTHS
    )
    methods = {
        "Input": crop,
        "fdsc, default": ours,
        "fdsc, `fast`": partial(ours, preset="fast"),
        "fdsc, `best`": partial(ours, preset="best"),
        "fdsc, `grouped`": partial(ours, method="grouped"),
        f"fdsc, `grouped`, strength {as_quiet:.2f}": partial(
            ours, method="grouped", strength=as_quiet
        ),
        f"BM3D, {share:.0%} put back": partial(bm3d, put_back=share),
        f"fdsc, strength {strength:.2f}": partial(ours, strength=strength),
        "BM3D": bm3d,
        "fdsc, FD-SC2": partial(ours, method="fdsc2"),
    }
    rows = []
    for name, method in methods.items():
        without = method(absent)
        kept = contrast_kept(task, method(present) - without, crop(added), kinds)
        rows.append([name, f"{remaining(without):.1f}", *kept])
    plot_table(
        task.name.lower().replace(" ", "-"),
        f"{task.name}: the noise that is left, and the contrast that is kept",
        ["", "Noise, HU", *task.labels],
        rows,
    )


def matched(noise_at: Callable[[float], float], goal: float, ends: tuple[float, float]) -> float:
    """The setting that leaves the goal's noise, or the nearer end if none does."""
    misses = [noise_at(end) - goal for end in ends]
    if misses[0] * misses[1] > 0:
        return ends[np.argmin(np.abs(misses))]
    return optimize.brentq(lambda setting: noise_at(setting) - goal, *ends, xtol=0.005)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--white", action="store_true", help="use the paper's noise and methods")
    measure = print_white_noise if parser.parse_args().white else print_ct_noise
    for task in TASKS:
        measure(task)
