"""The manual's plots: one style, and a table drawn as dots and bars."""

import re
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

OURS, OTHERS = "#1565c0", "#666666"
WIDTH = 8.0  # inches

matplotlib.rcParams.update(
    {
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 10,
        "figure.constrained_layout.use": True,
        "font.size": 9,
        "legend.frameon": False,
        # Small files, whose bytes change only with their numbers.
        "svg.fonttype": "none",
        "svg.hashsalt": "fdsc",
    }
)


def save_svg(figure: Figure, path: Path) -> None:
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def save_table_plot(
    path: Path, header: Sequence[str], rows: Sequence[Sequence[str]], *, logarithmic: bool
) -> None:
    """A panel for each column, with a bar for a percentage and a dot for `number [± error]`."""
    names, *columns = zip(*rows, strict=True)
    figure = Figure((WIDTH, 0.8 + 0.25 * len(rows)))
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for panel, title, cells in zip(panels, header[1:], columns, strict=True):
        panel.set(title=title.replace(", ", ",\n"), xscale="log" if logarithmic else "linear")
        _draw_column(panel, names, cells)
        if logarithmic:
            panel.xaxis.set_major_formatter("{x:,g}")
    panels[0].set_yticks(range(len(rows)), [name.replace("`", "") for name in names])
    panels[0].set_ylim(len(rows) - 0.5, -0.7)
    save_svg(figure, path)


def _draw_column(panel: Axes, names: Sequence[str], cells: Sequence[str]) -> None:
    for row, (name, cell) in enumerate(zip(names, cells, strict=True)):
        if not cell:
            continue
        value, *error = map(float, re.findall(r"-?[\d.]+", cell))
        colour = OURS if name.startswith("fdsc") else OTHERS
        if cell.endswith("%"):
            panel.barh(row, value, 0.75, color=colour, alpha=0.3)
            panel.text(4, row, cell, va="center", fontsize=8)
            panel.set(xlim=(0, 104), xticks=(0, 50, 100))
        else:
            panel.axhline(row, color="#e4e4e4", linewidth=0.8)
            panel.errorbar(value, row, xerr=error or None, fmt="o", markersize=4, color=colour)
            panel.text(value, row - 0.2, cell.split()[0], ha="center", fontsize=7.5, color=colour)
    panel.margins(x=0.2)
    panel.tick_params(axis="y", length=0)
