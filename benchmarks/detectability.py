"""Noise spectrum and low-contrast detectability on the LCD_CT phantom, slice by slice."""

import argparse
from collections.abc import Callable

import numpy as np
import SimpleITK

import fdsc
import scans
from fdsc.evaluation import Detectability, detectability, noise_power_spectrum, simulate
from fdsc.evaluation.observer import separation
from lesions import ball
from results import cached, plot_table, print_table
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


Method = Callable[[Volume], Volume]  # takes a whole slice, and returns its centre


def untouched(image: Volume) -> Volume:
    return image[CENTRE]


def method_for(name: str, dose: int) -> Method:
    """Only BM3D is told the noise."""
    if name == "fdsc":
        return lambda image: fdsc.denoise(image)[CENTRE]
    from baselines.library import bm3d_with_spectrum

    spectrum = noise_power_spectrum(tiles(uniform_slices(dose)[CENTRE])).plane
    return lambda image: bm3d_with_spectrum(image[CENTRE].copy(), spectrum)


@cached
def simulated_slices(dose: int) -> Volume:
    """More slices without inserts, with the level and spectrum of the given ten."""
    empty = np.minimum(read("ground_truth.mhd"), 0)
    given = noise_power_spectrum(uniform_slices(dose)[CENTRE])
    noise = simulate([empty] * REALISATIONS, sigma=1, texture=given.plane, seed=dose) - empty
    return (empty + noise * given.sigma / noise[CENTRE].std()).astype(np.float32)


def observe(method: Method, slices: Volume) -> list[Detectability]:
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


def print_noise(name: str) -> None:
    rows = []
    for dose in DOSES:
        given = uniform_slices(dose)
        denoised = np.stack(list(map(method_for(name, dose), given)))
        stacks = given[CENTRE], simulated_slices(dose)[CENTRE], denoised
        spectra = (noise_power_spectrum(tiles(stack)) for stack in stacks)
        rows.append([f"{dose}%", *(f"{s.sigma:.1f}, {s.mean_frequency:.3f}" for s in spectra)])
    title = f"Noise with {name}: SD in HU, and mean frequency in cycles/pixel"
    print_table(title, ["Dose", "Input", "Simulated input", name], rows)


def print_detectability(name: str) -> None:
    random = np.random.default_rng(0)
    rows, ratios = [], []
    for dose in DOSES:
        observed = [observe(m, simulated_slices(dose)) for m in (untouched, method_for(name, dose))]
        for (insert, *_), *results in zip(INSERTS, *observed, strict=True):
            # The first row is the sample itself. All methods are resampled alike.
            picks = random.integers(2 * REALISATIONS, size=(RESAMPLINGS + 1, 2 * REALISATIONS))
            picks[0] = range(2 * REALISATIONS)
            d = np.array([[separation(r.present[p], r.absent[p]) for p in picks] for r in results])
            ratios.append(d[1] / d[0])
            rows.append([f"{dose}% dose, {insert}", *map(with_error, [*d, ratios[-1]])])
    mean = with_error(np.mean(ratios, axis=0))
    title = f"Detectability with {name}, ± one standard error"
    header = ["", "d′ of the input", f"d′ with {name}", "Ratio"]
    plot_table(f"detectability-{name.lower()}", title, header, [*rows, ["Mean", "", "", mean]])
    print_table(f"Mean over doses and inserts with {name}", ["d′ over that of the input"], [[mean]])


def with_error(resampled: Volume) -> str:
    return f"{resampled[0]:.2f} ± {max(0.01, resampled[1:].std()):.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", nargs="?", choices=("fdsc", "BM3D"), default="fdsc")
    chosen = parser.parse_args().method
    print_noise(chosen)
    print_detectability(chosen)
