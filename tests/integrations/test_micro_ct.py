"""The code of docs/recipes/micro-ct.md, in Algotom, on exact projections of a drawn sample.

To draw the page's picture: PYTHONPATH=tests/python python tests/integrations/test_micro_ct.py
"""

import contextlib
import tempfile

import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure
from PIL import Image
from scipy import ndimage

import fdsc.io
from native import ROOT, code_blocks
from synthetic import distance, rms

pytest.importorskip("algotom")

[RECIPE] = code_blocks("docs/recipes/micro-ct.md", "python")
RING_REMOVAL = "remove_stripe_based_sorting(transmission, size=7)"
ANGLES, ROWS, COLUMNS, AXIS = 361, 8, 256, 130.0
PHOTONS, DARK = 2500, 100
PIXEL, MATRIX = 0.005, 1.2  # mm, and the attenuation of the sample's bulk in 1/mm


def balls():
    """Return x, y, z, radius and added attenuation for the sample, then its pores and grains."""
    random, drawn = np.random.default_rng(0), [(6, -4, 4, 105, MATRIX)]
    while len(drawn) < 45:
        (x, y), radius = random.uniform(-90, 90, 2), random.uniform(2.5, 11)
        apart = all(np.hypot(x - b[0], y - b[1]) > radius + b[3] + 2 for b in drawn[1:])
        if apart and np.hypot(x, y) + radius < 95:
            contrast = random.choice([-1, 0.3, 1])
            drawn.append((x, y, random.uniform(1, 7), radius, contrast * MATRIX))
    return drawn


def truth():
    z, y, x = np.ogrid[:ROWS, :COLUMNS, :COLUMNS]
    x, y = x - (COLUMNS - 1) / 2, (COLUMNS - 1) / 2 - y
    return sum(mu * (np.hypot(np.hypot(x - a, y - b), z - c) < r) for a, b, c, r, mu in balls())


def save_exposures():
    """With an uneven beam, a dead pixel, and defects whose gain has drifted since the flats."""
    random = np.random.default_rng(1)
    angle, z, u = np.ogrid[0 : np.pi : ANGLES * 1j, :ROWS, :COLUMNS]
    depth = 0
    for a, b, c, r, mu in balls():
        across = u - AXIS - a * np.cos(angle) - b * np.sin(angle)
        depth += 2 * mu * PIXEL * np.sqrt((r**2 - (z - c) ** 2 - across**2).clip(0))
    beam = PHOTONS * random.normal(1 - 0.2 * u[0] / COLUMNS, 0.03, (ROWS, COLUMNS))
    beam[1, 60] = 0
    drift = 1 + random.normal(0, 0.025, COLUMNS) * (random.random(COLUMNS) < 0.15)
    counts = {
        "projections": beam * drift * np.exp(-depth),
        "flats": np.stack([beam] * 20),
        "darks": np.zeros((20, ROWS, COLUMNS)),
    }
    for name, mean in counts.items():
        tifffile.imwrite(f"{name}.tif", np.uint16(random.poisson(mean) + DARK))


def run_in(folder, code):
    with contextlib.chdir(folder):
        save_exposures()
        exec(code, names := {})
    return names


def without_ring_removal(folder):
    # The dead pixel is patched by the step that is left out, so it is patched here.
    patched = "np.where(transmission > 0, transmission, np.roll(transmission, 1, axis=1))"
    return run_in(folder, RECIPE.replace(RING_REMOVAL, patched))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("micro-ct")


@pytest.fixture(scope="module")
def recipe(folder):
    return run_in(folder, RECIPE)


def bulk():
    """Where the sample is uniform, away from any edge."""
    return ndimage.binary_erosion(truth() == MATRIX, np.ones((1, 7, 7)))


def error(volume):
    return volume[bulk()] - MATRIX


def rings(volume):
    """Return the error that survives averaging along half circles about the axis."""
    _, y, x = np.array(np.nonzero(bulk())) - (COLUMNS - 1) / 2
    arcs = np.rint(np.hypot(y, x) * np.sign(y)).astype(int) + COLUMNS
    return rms(ndimage.mean(error(volume), arcs, arcs))


def test_the_volume_is_true_to_the_sample_and_has_less_noise(recipe):
    volume, clean = recipe["volume"], recipe["clean"]
    assert recipe["centre"] == pytest.approx(AXIS, abs=0.25)
    assert abs(error(clean).mean()) < 0.01 * MATRIX
    assert rms(error(clean)) < rms(error(volume)) / 3
    assert rms(clean - truth()) < 0.7 * rms(volume - truth())
    assert not clean[:, distance(COLUMNS) > COLUMNS / 2 + 1].any()


def test_the_file_holds_the_volume_and_its_spacing(recipe, folder):
    scan = fdsc.io.read(folder / "clean.tif")
    assert np.array_equal(scan.values, recipe["clean"])
    assert scan.spacing == pytest.approx((PIXEL,) * 3)


def test_rings_outlast_denoising_unless_they_are_removed_first(recipe, tmp_path):
    ringed = without_ring_removal(tmp_path)
    before, after = (rings(v) / rms(error(v)) for v in (ringed["volume"], ringed["clean"]))
    assert after > 1.25 * before
    assert rings(recipe["clean"]) < 0.7 * rings(ringed["clean"])


def draw_picture():
    with tempfile.TemporaryDirectory() as scratch:
        ringed, recipe = without_ring_removal(scratch), run_in(scratch, RECIPE)
    panels = {
        "Reconstructed": ringed["volume"],
        "Denoised": ringed["clean"],
        "Rings removed, then denoised": recipe["clean"],
    }
    figure = Figure(figsize=(7.5, 2.75), layout="constrained")
    for axes, (title, volume) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(volume[ROWS // 2, 16:-8, 18:-6], cmap="gray", vmin=0.3, vmax=2.1)
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    figure.savefig(picture := ROOT / "docs/recipes/rings.png")
    Image.open(picture).convert("L").save(picture, optimize=True)


if __name__ == "__main__":
    draw_picture()
