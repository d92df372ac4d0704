"""What readers measure on a chest scan, before and after denoising."""

import numpy as np
from scipy import ndimage

import fdsc
import scans
from fdsc.evaluation import simulate
from fdsc.evaluation.preview import save_preview
from fdsc.evaluation.windows import NAMED_WINDOWS
from lesions import ball, lung_mask, sites
from results import FOLDER, cached, print_table
from scans import Volume

CHEST, THICKNESS = "normal-dose/lung-thin", 1.25  # mm
NOISES = [("soft", 40.0), ("sharp", 80.0)]  # kernel, and HU added
SCANNER_BLUR = 0.6  # voxels
REACH = 8  # pixels from an insert's centre to the edge of the box in which it is measured

NODULE_DIAMETERS, NODULE_HU, NODULE_THRESHOLD = (3, 4, 5, 6), 30, -400
CALCIUM_DIAMETERS, CALCIUM_HU = (2, 3, 4), (250, 400, 600, 800)
EMPHYSEMA_THRESHOLD = -950

OPTIONS = {
    "Default": {},
    "`fast`": {"preset": "fast"},
    "`best`": {"preset": "best"},
    "FD-SC2": {"method": "fdsc2"},
}

Box = tuple[slice, slice, slice]


def insert(
    image: Volume, site: tuple[int, int], diameter: float, value: float, pixel: float
) -> Box:
    """Put a sphere into the middle slice, and return the box around it."""
    box = np.s_[:, site[0] - REACH : site[0] + REACH + 1, site[1] - REACH : site[1] + REACH + 1]
    centre = (len(image) // 2, REACH, REACH)
    shape = ball(image[box].shape, centre, diameter, (THICKNESS, pixel, pixel))
    image[box] += ndimage.gaussian_filter(shape, SCANNER_BLUR) * (value - image[box])
    return box


def voxels_at_centre(region: Volume, threshold: float) -> int:
    """The size of the part above a threshold that holds a region's centre."""
    parts, _ = ndimage.label(region > threshold)
    centre = parts[tuple(side // 2 for side in region.shape)]
    return int(np.sum(parts == centre)) if centre else 0


def agatston(region: Volume, pixel: float) -> float:
    """Areas of 1 mm² or more above 130 HU, weighted by their peaks, scaled to 3 mm slices."""
    score = 0.0
    for plane in region:
        parts, count = ndimage.label(plane >= 130)
        for part in range(1, count + 1):
            if (area := np.sum(parts == part) * pixel**2) >= 1:
                score += area * min(4, plane[parts == part].max() // 100)
    return score * THICKNESS / 3


@cached
def low_dose(image: Volume, kernel: str, sigma: float, pixel: float) -> Volume:
    return simulate(image, sigma=sigma, texture=kernel, spacing=(pixel, pixel))


def print_errors() -> None:
    truth, pixel = scans.load(CHEST), scans.pixel_size(CHEST)
    lungs = np.stack([ndimage.binary_erosion(lung_mask(plane), iterations=2) for plane in truth])
    smooth = ndimage.gaussian_filter(truth, 1)[3:10]
    clear_lung = lungs[6] & (smooth.max(axis=0) < -600)
    muscle = (smooth.min(axis=0) > -30) & (smooth.max(axis=0) < 100)
    nodules = [
        insert(truth, site, NODULE_DIAMETERS[i % 4], NODULE_HU, pixel)
        for i, site in enumerate(sites(clear_lung, 6, 3 * REACH))
    ]
    plaques = [
        insert(truth, site, CALCIUM_DIAMETERS[i % 3], CALCIUM_HU[i % 4], pixel)
        for i, site in enumerate(sites(muscle, REACH, 2.5 * REACH))
    ]

    def read(image: Volume) -> tuple[Volume, float, Volume]:
        return (
            np.array([voxels_at_centre(image[box], NODULE_THRESHOLD) for box in nodules]),
            100 * np.mean(image[lungs] < EMPHYSEMA_THRESHOLD),
            np.array([agatston(image[box][3:10], pixel) for box in plaques]),
        )

    true_volumes, true_share, true_scores = read(truth)
    header = [
        "Noise added",
        "",
        f"Volume of {len(nodules)} nodules, %",
        f"Lung below −950 HU (true {true_share:.2f}%), points",
        f"Calcium score of {len(plaques)} inserts (true mean {true_scores.mean():.1f})",
    ]
    rows = []
    for kernel, sigma in NOISES:
        noisy = low_dose(truth, kernel, sigma, pixel)
        images = {"Input": noisy} | {
            name: fdsc.denoise(noisy, spacing=(THICKNESS, pixel, pixel), **options)
            for name, options in OPTIONS.items()
        }
        for name, image in images.items():
            volumes, share, scores = read(image)
            errors = 100 * (volumes / true_volumes - 1), scores - true_scores
            volume, score = (f"{np.abs(e).mean():.1f} ({e.mean():+.1f})" for e in errors)
            noise = f"{sigma:g} HU, {kernel}"
            rows.append([noise, name, volume, f"{share - true_share:+.2f}", score])
    print_table("Clinical measurements: mean absolute error (bias)", header, rows)


def print_real_nodule() -> None:
    """There is no truth here, so look at the picture too."""
    folder, z, y, x = "low-dose/chest-nodule", 6, 242, 360
    noisy, pixel = scans.load(folder), scans.pixel_size(folder)
    spacing = (2.5, pixel, pixel)
    images = {"Input": noisy, "Default": fdsc.denoise(noisy, spacing=spacing)}
    images["FD-SC2"] = fdsc.denoise(noisy, spacing=spacing, method="fdsc2")
    core, around = (ball(noisy[z].shape, (y, x), mm, spacing[1:]) == 1 for mm in (12, 28))
    rows = [
        [
            name,
            f"{np.sum(image[z][around] > NODULE_THRESHOLD) * pixel**2:.0f}",
            f"{image[z][core].mean():.1f}",
            f"{fdsc.noise_sigma(image):.1f}",
        ]
        for name, image in images.items()
    ]
    print_table("The real nodule", ["", "Area, mm²", "Core, HU", "Noise, HU"], rows)
    view = np.s_[z, y - 64 : y + 64, x - 90 : x + 38]
    picture = FOLDER / "real-nodule.png"
    FOLDER.mkdir(exist_ok=True)
    save_preview(picture, noisy[view], images["Default"][view], window=NAMED_WINDOWS["Lung"])
    print(f"Its picture is {picture}")


if __name__ == "__main__":
    print_errors()
    print_real_nodule()
