"""Noise spectrum and low-contrast detectability on the LCD_CT phantom, slice by slice."""

from collections.abc import Callable

import numpy as np
import SimpleITK

import fdsc
import scans
from baselines.library import bm3d_with_spectrum
from fdsc.evaluation import Detectability, detectability, noise_power_spectrum, simulate
from fdsc.evaluation.observer import separation
from lesions import ball
from results import cached, print_table
from scans import Volume

DOSES = (100, 55, 10)  # per cent
REALISATIONS = 100  # for each dose; each gives two images, and two regions of each kind
RESAMPLINGS = 1000
CENTRE = np.s_[..., 64:192, 64:192]  # holds the inserts; BM3D is too slow for more
REACH = 16  # pixels from a region's centre to its edge

# The phantom's inserts: name, HU, radius in pixels, and two sites in the centre crop. The first
# is the phantom's own and the second is 45° further round.
INSERTS = [
    ("3 mm, 14 HU", 14, 2.35, [(31, 96), (64, 110)]),
    ("5 mm, 7 HU", 7, 3.88, [(31, 31), (17, 64)]),
    ("7 mm, 5 HU", 5, 5.43, [(96, 31), (64, 17)]),
    ("10 mm, 3 HU", 3, 7.73, [(96, 96), (110, 64)]),
]


def read(path: str) -> Volume:
    image = SimpleITK.ReadImage(scans.root() / "phantom" / path, SimpleITK.sitkFloat32)
    return SimpleITK.GetArrayFromImage(image) - 1000


def uniform_slices(dose: int) -> Volume:
    return read(f"dose_{dose:03}/signal_absent/signal_absent.mhd")


def tiles(centres: Volume) -> Volume:
    return centres.reshape(-1, 4, 32, 4, 32).swapaxes(2, 3).reshape(-1, 32, 32)


def methods(dose: int) -> dict[str, Callable[[Volume], Volume]]:
    """Each takes a whole slice and returns its centre. Only BM3D is told the noise."""
    spectrum = noise_power_spectrum(tiles(uniform_slices(dose)[CENTRE])).plane
    denoiser = fdsc.Denoiser(neighbours=False)
    return {
        "Input": lambda image: image[CENTRE],
        "BM3D": lambda image: bm3d_with_spectrum(image[CENTRE].copy(), spectrum),
        "fdsc": lambda image: denoiser(image)[CENTRE],
    }


@cached
def simulated_slices(dose: int) -> Volume:
    """More slices without inserts, with the level and spectrum of the given ten."""
    empty = np.minimum(read("ground_truth.mhd"), 0)
    given = noise_power_spectrum(uniform_slices(dose)[CENTRE])
    noise = simulate([empty] * REALISATIONS, sigma=1, texture=given.plane, seed=dose) - empty
    return (empty + noise * given.sigma / noise[CENTRE].std()).astype(np.float32)


def observe(method: Callable[[Volume], Volume], slices: Volume) -> list[Detectability]:
    """Rate each insert. Every site is seen with and without it, in the same noise."""
    outputs = []
    for layout in (0, 1):
        images = slices.copy()
        for _, contrast, radius, sites in INSERTS:
            images[CENTRE] += contrast * ball((128, 128), sites[layout], 2 * radius, (1, 1))
        outputs.append(np.stack([method(image) for image in images]))

    def regions(sites: list[tuple[int, int]], layouts: list[Volume]) -> Volume:
        boxes = (np.s_[:, y - REACH : y + REACH + 1, x - REACH : x + REACH + 1] for y, x in sites)
        return np.concatenate([images[box] for images, box in zip(layouts, boxes, strict=True)])

    return [
        detectability(regions(sites, outputs), regions(sites, outputs[::-1]), radius)
        for _, _, radius, sites in INSERTS
    ]


def print_noise() -> None:
    rows = []
    for dose in DOSES:
        stacks = {
            name: np.stack([method(image) for image in uniform_slices(dose)])
            for name, method in methods(dose).items()
        }
        stacks["Simulated input"] = simulated_slices(dose)[CENTRE]
        spectra = (noise_power_spectrum(tiles(stack)) for stack in stacks.values())
        rows.append([f"{dose}%", *(f"{s.sigma:.1f}, {s.mean_frequency:.3f}" for s in spectra)])
    print_table("Noise: SD in HU, mean frequency in cycles/pixel", ["Dose", *stacks], rows)


def print_detectability() -> None:
    random = np.random.default_rng(0)
    rows, all_ratios = [], []
    for dose in DOSES:
        observed = {name: observe(m, simulated_slices(dose)) for name, m in methods(dose).items()}
        for (insert, *_), *results in zip(INSERTS, *observed.values(), strict=True):
            # The first row is the sample itself. All methods are resampled alike.
            picks = random.integers(2 * REALISATIONS, size=(RESAMPLINGS + 1, 2 * REALISATIONS))
            picks[0] = range(2 * REALISATIONS)
            d = np.array([[separation(r.present[p], r.absent[p]) for p in picks] for r in results])
            all_ratios.append(d[1:] / d[0])
            rows.append([f"{dose}%", insert, *map(with_error, [*d, *all_ratios[-1]])])
    rows.append(["Mean", "", *[""] * len(observed), *map(with_error, np.mean(all_ratios, axis=0))])
    header = ["Dose", "Insert", *observed, *(f"{name} / input" for name in list(observed)[1:])]
    print_table("Detectability d′ ± standard error", header, rows)


def with_error(resampled: Volume) -> str:
    return f"{resampled[0]:.2f} ± {max(0.01, resampled[1:].std()):.2f}"


if __name__ == "__main__":
    print_noise()
    print_detectability()
