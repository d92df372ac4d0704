"""How long a change in the napari plug-in takes to show, on 512×512 slices of a DICOM series.

    python benchmarks/viewer.py    # without a screen, under `xvfb-run -a`

Each time runs from the change to the first frame with the new preview. "Ready" ends earlier, when
the layer has its pixels, and so leaves out most of the drawing, which is slow without a GPU.
"""

import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtOpenGLWidgets import QOpenGLWidget

import fdsc
from fdsc.evaluation.phantom import PIXEL_SIZE, body_phantom
from results import print_table
from timing import duration

sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))
from scan_files import save_series

SLICES, ROUNDS = 24, 15


def pause(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def delays(panel: object, change: Callable[[], object]) -> list[float]:
    """Seconds until the new preview is ready, and until it is on the screen."""
    pause(200)
    loop, moments = QEventLoop(), []

    def note_pixels() -> None:
        moments.append(time.perf_counter())

    def note_frame() -> None:
        if len(moments) == 1:
            moments.append(time.perf_counter())
            loop.quit()

    pixels = panel.preview.denoised.events.data
    frames = panel.window().findChild(QOpenGLWidget).frameSwapped
    pixels.connect(note_pixels)
    frames.connect(note_frame)
    start = time.perf_counter()
    change()
    loop.exec()
    pixels.disconnect(note_pixels)
    frames.disconnect(note_frame)
    return [moment - start for moment in moments]


def measure(folder: Path) -> None:
    viewer = napari.Viewer()
    viewer.open(folder, plugin="fdsc")
    panel = viewer.window.add_plugin_dock_widget("fdsc", "Denoise CT")[1]
    while panel.preview.denoised is None:
        pause(50)
    controls, steps = panel.controls, itertools.cycle(range(4, SLICES - 4))
    changes = {
        "strength": lambda: controls.strength.setValue(0.5 + next(steps) / 20),
        "target noise": lambda: controls.target.setValue(next(steps)),
        "slice": lambda: viewer.dims.set_current_step(0, next(steps)),
    }
    rows = []
    for preset, (name, change) in itertools.product(["fast", "balanced", "best"], changes.items()):
        controls.preset.setCurrentText(preset)
        controls.has_target.setChecked(name == "target noise")
        change()
        pause(1000)
        ready, shown = zip(*(delays(panel, change) for _ in range(ROUNDS)), strict=True)
        figures = statistics.median(ready), statistics.median(shown), max(shown)
        rows.append([f"`{preset}`", name, *map(duration, figures)])
    viewer.close()
    header = ["Preset", "Change", "Ready, median", "Shown, median", "Shown, longest"]
    print_table("Time from a change to the screen", header, rows)


def main() -> None:
    truth = np.repeat(body_phantom()[np.newaxis], SLICES, axis=0)
    noisy = fdsc.simulate(truth, sigma=25, spacing=(PIXEL_SIZE, PIXEL_SIZE))
    with tempfile.TemporaryDirectory() as folder:
        stored = np.rint(noisy).astype(np.int16)
        measure(save_series(Path(folder), stored, PixelSpacing=[PIXEL_SIZE] * 2))


if __name__ == "__main__":
    main()
