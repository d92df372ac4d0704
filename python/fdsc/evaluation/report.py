"""An evaluation as one HTML file that needs nothing but a browser."""

import base64
import html
import io
import json
from collections.abc import Mapping, Sequence
from importlib import resources
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fdsc._gate import ReportFile
from fdsc.evaluation.images import Floats
from fdsc.evaluation.planes import PADDING_CODE, views
from fdsc.evaluation.summary import Evaluation
from fdsc.evaluation.windows import NAMED_WINDOWS, removed_window

ROOM_FOR_IMAGES = 19_000_000  # bytes; with the rest, the file stays under 20 MB
COLOURS = {"input": "#c2571a", "image": "#1f6fb2", "truth": "#3d8b4f"}


def save_report(
    path: str | PathLike[str],
    evaluation: Evaluation,
    details: Mapping[str, object] | None = None,
    *,
    spacing: Sequence[float] | None = None,
) -> None:
    """Write an evaluation as one HTML file, with an image viewer, the table and the plots.

    The page works offline. It holds the pixels, with any text that is burnt into them.

    Parameters
    ----------
    path : path-like
        The file to write. It replaces an earlier page, and nothing else.
    evaluation : Evaluation
        The result of `evaluate`. The page holds as many of its slices as fit into 20 MB.
    details : mapping, optional
        Labels and values to list under the title, such as the scan's protocol.
    spacing : sequence of float, optional
        The voxel size, `(z, y, x)` or `(y, x)`, with which the views are drawn to scale.
    """
    header, *rows = evaluation.table()
    table = _row("th", header) + "".join(_row("td", row) for row in rows)
    listed = "".join(
        f"<div><dt>{html.escape(label)}</dt><dd>{html.escape(str(text))}</dd></div>"
        for label, text in (details or {}).items()
    )
    files = resources.files(__package__)
    page = Template(files.joinpath("report.html").read_text("utf-8")).substitute(
        details=listed,
        table=table,
        plots=_plots(evaluation),
        data=json.dumps(_viewer_data(evaluation, spacing)),
        script=files.joinpath("report.js").read_text("utf-8"),
    )
    with ReportFile(Path(path), overwrite=True).staged() as staged:
        staged.write_text(page, "utf-8")


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _viewer_data(evaluation: Evaluation, spacing: Sequence[float] | None) -> dict[str, Any]:
    images = evaluation.images
    before = images.get("input", images.get("truth", images["image"]))
    middle = len(before) // 2
    removed = np.subtract(before[middle], images["image"][middle], dtype=np.float32)
    return {
        "windows": {"As scored": evaluation.window, **NAMED_WINDOWS},
        "removedWindow": removed_window(removed),
        "padding": PADDING_CODE,
        "views": views(images, spacing, ROOM_FOR_IMAGES),
    }


def _plots(evaluation: Evaluation) -> str:
    noise, transfer = evaluation.noise.items(), evaluation.transfer.items()
    charts = {
        "Noise power spectrum": {name: (s.frequency, s.power) for name, s in noise},
        "Its shape (peak = 1)": {
            name: (s.frequency, s.power / s.power.max()) for name, s in noise if s.power.any()
        },
        "Task transfer function": {name: (t.frequency, t.transfer) for name, t in transfer},
    }
    return "".join(
        _chart(title, curves, evaluation.frequency_unit)
        for title, curves in charts.items()
        if curves
    )


def _chart(title: str, curves: dict[str, tuple[Floats, Floats]], unit: str) -> str:
    figure = Figure(figsize=(4.6, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(*curve, label=name, color=COLOURS[name])
    axes.set(title=title, xlabel=unit, xlim=(0, None), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    encoded = base64.b64encode(drawing.getvalue()).decode()
    return f'<img alt="{title}" src="data:image/svg+xml;base64,{encoded}">'
