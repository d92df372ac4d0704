"""Follows the manual's walk-through, and writes its listings and all pictures of phantoms."""

import contextlib
import io
import tempfile
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageOps
from scipy import ndimage

import fdsc
from drawn import manual
from fdsc.evaluation import evaluate, task_transfer_function
from fdsc.evaluation.phantom import PIXEL_SIZE
from lesions import ball
from plots import OTHERS, OURS, WIDTH, save_svg
from results import FIGURES, ROOT, publish
from scans import SCORING_WINDOW, Volume

LIVER = np.s_[140:300, 70:230]
NOISE_WINDOW = (-60, 60)  # HU
GREY_BITS = 6  # the eye sees no more in noise, and the files are smaller
SETTINGS = {
    "--target-noise 12": {"target_noise": 12},
    "Default": {},
    "--strength 2": {"strength": 2},
    "--strength 20": {"strength": 20},
}


def follow_walkthrough() -> None:
    """A listing is named by its command, or by the first line of its Python block."""
    names: dict[str, Any] = {}
    for step in manual.steps(ROOT / "docs" / "walkthrough.md"):
        with contextlib.redirect_stdout(io.StringIO()) as listing:
            manual.run(step, names)
        # Two hyphens may not stand in an HTML comment.
        publish(step.splitlines()[0].split(" --")[0], f"```text\n{listing.getvalue()}```")


def save_grey(picture: Image.Image, name: str) -> None:
    grey = ImageOps.autocontrast(ImageOps.posterize(picture.convert("L"), GREY_BITS))
    grey.save(FIGURES / name, optimize=True)


def save_figure(figure: Figure, name: str) -> None:
    figure.savefig(file := io.BytesIO(), dpi=125)
    save_grey(Image.open(file), name)


def show(panel: Axes, image: Volume, window: tuple[float, float], title: str) -> None:
    panel.imshow(image, "gray", vmin=window[0], vmax=window[1], interpolation="nearest")
    panel.set_title(title)
    panel.set_axis_off()


def crop_preview() -> None:
    """Leave out the air above and below the body."""
    rows = np.asarray(Image.open("preview.png"))
    save_grey(Image.fromarray(np.vstack([rows[:32], rows[112:-76]])), "preview.png")


def draw_strengths(noisy: Volume, truth: Volume) -> None:
    figure = Figure((WIDTH, 3.7))
    first, *columns = figure.subplots(2, 1 + len(SETTINGS)).T
    show(first[0], noisy[LIVER], SCORING_WINDOW, "Input")
    show(first[1], truth[LIVER], SCORING_WINDOW, "Truth")
    for (above, below), (title, options) in zip(columns, SETTINGS.items(), strict=True):
        clean = fdsc.denoise(noisy, **options)
        show(above, clean[LIVER], SCORING_WINDOW, title)
        show(below, (noisy - clean)[LIVER], NOISE_WINDOW, "Removed")
    save_figure(figure, "strengths.png")


def draw_spectra(noisy: Volume, truth: Volume) -> None:
    figure = Figure((WIDTH, 2.8))
    absolute, relative = figure.subplots(1, 2)
    for label, colour, image in [
        ("Input", OTHERS, noisy),
        ("--target-noise 12", "#e07b00", fdsc.denoise(noisy, target_noise=12)),
        ("Default", OURS, fdsc.denoise(noisy)),
    ]:
        nps = evaluate(image, truth=truth, pixel_size=PIXEL_SIZE).noise["image"]
        frequency, power = nps.frequency[1:], nps.power[1:]  # no ROI shows the power at 0
        absolute.plot(frequency, power, color=colour, label=label)
        relative.plot(frequency, power / power.max(), color=colour)
    absolute.set(xlabel="Cycles/mm", ylabel="NPS, HU² mm²")
    relative.set(xlabel="Cycles/mm", ylabel="NPS over its peak")
    absolute.legend()
    save_svg(figure, FIGURES / "nps.svg")


def draw_transfer() -> None:
    """Rods in the same noise. Its negative is denoised too, so that what is left of it cancels."""
    shape, centre, radius = (96, 96), (48, 48), 18
    rod = ndimage.gaussian_filter(ball(shape, centre, 2 * radius, (1, 1)), 0.8)
    noise = fdsc.simulate(np.full((40, *shape), 1000.0), sigma=25) - 1000
    noise = np.concatenate([noise, -noise])
    figure = Figure((0.65 * WIDTH, 2.8))
    panel = figure.subplots()
    curves = {"Input": rod} | {
        f"Default, a rod of {contrast} HU": fdsc.denoise(contrast * rod + noise)
        for contrast in (1000, 100, 30)
    }
    for (label, image), style in zip(curves.items(), ("k:", "C0", "C1", "C2"), strict=True):
        ttf = task_transfer_function(image, centre, radius, PIXEL_SIZE)
        panel.plot(ttf.frequency, ttf.transfer, style, label=label)
    panel.set(xlabel="Cycles/mm", ylabel="TTF", ylim=(0, 1.05))
    panel.legend()
    save_svg(figure, FIGURES / "ttf.svg")


def draw_diagram(noisy: Volume) -> None:
    """The default method, with the phantom's own images at each step."""
    figure = Figure((WIDTH, 4.3), layout="none")
    sheet = figure.add_axes((0, 0, 1, 1), xlim=(0, 80), ylim=(0, 43))
    sheet.set_axis_off()

    def picture(x: float, y: float, image: Volume, window: tuple[float, float], title: str) -> None:
        show(sheet.inset_axes((x - 6, y - 6, 12, 12), transform=sheet.transData), image, window, "")
        sheet.text(x, y + 6.6, title, ha="center")

    def arrow(*points: tuple[float, float], label: str = "") -> None:
        sheet.plot(*zip(*points[:-1], strict=True), color="black", linewidth=1)
        sheet.annotate("", points[-1], points[-2], arrowprops={"arrowstyle": "->", "shrinkA": 0})
        sheet.text(*np.mean(points[-2:], axis=0) + np.array([0, 0.8]), label, ha="center")

    noise = noisy - fdsc.denoise(noisy, strength=2)
    picture(8, 31, noisy[LIVER], SCORING_WINDOW, "Slice $y$")
    picture(36, 31, fdsc.estimate_noise(noisy).map, (5, 35), r"Noise level $\sigma$ (whole slice)")
    picture(64, 31, noise[LIVER], NOISE_WINDOW, r"Estimated noise $\hat n$")
    arrow((14.5, 31), (29.5, 31), label="Level network")
    arrow((42.5, 31), (57.5, 31), label="Remover network")
    arrow((8, 24.7), (8, 23), (50, 23), (50, 30.5))
    sheet.text(29, 23.4, "with two slices on each side", ha="center")
    titles = ("Low band: stays", "Mid band: most goes", "High band: most goes")
    for x, band, title in zip((8, 25, 42), fdsc.decompose(noise), titles, strict=True):
        picture(x, 7.5, band[LIVER], (-35, 35), title)
        arrow((64, 24.7), (64, 19), (x, 19), (x, 15.7))
    picture(72, 7.5, fdsc.denoise(noisy)[LIVER], SCORING_WINDOW, r"Result $\hat x$")
    arrow((48.5, 7.5), (65.5, 7.5), label="Weight by the strength,\nand subtract from $y$")
    save_figure(figure, "diagram.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        follow_walkthrough()
        crop_preview()
        low_dose, phantom = (fdsc.io.read(name).values for name in ("noisy.nii", "truth.nii"))
    draw_strengths(low_dose, phantom)
    draw_spectra(low_dose, phantom)
    draw_diagram(low_dose)
    draw_transfer()
