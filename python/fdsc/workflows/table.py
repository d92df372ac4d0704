"""The account of a tree of results: a row for each scan, in a file that a spreadsheet opens."""

import csv
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fdsc._gate import Document
from fdsc._permissions import restrict
from fdsc.io.errors import FileError
from fdsc.io.scan import Scan
from fdsc.io.walk import JOURNAL, TABLE, natural_order
from fdsc.workflows.outcome import Outcome, Status

Row = dict[str, Any]

COLUMNS = (
    "source", "result", "status", "reason", "noise_before", "noise_after", "series", "volumes",
    "slices", "rows", "columns", "spacing_z", "spacing_y", "spacing_x", "thickness", "kernel",
    "neighbours", "seconds", "flags",
)  # fmt: skip
# A spreadsheet takes such a cell for a formula. Some also start a cell at a semicolon or a tab.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+@-])")


class TableFile(Document):
    kind, signature = "table", ",".join(COLUMNS[:4]).encode()


class Table:
    """The rows of one run from `source` to the tree at `target`."""

    def __init__(self, source: Path, target: Path) -> None:
        self._source, self._target = source, target
        self._rows: dict[tuple[str, str], Row] = {}
        self._passed_over: list[Row] = []
        self._places = [target / JOURNAL]  # which guards the rows of earlier runs
        self.file = TableFile(target / TABLE, overwrite=True, sources=[source])

    def row(self, outcome: Outcome, scan: Scan | None) -> Row:
        """Describe what became of a scan, or of a file that is none."""
        place = scan.path if scan is not None else outcome.path
        row: Row = {"source": self._relative(place), "status": outcome.status.value}
        reason = outcome.detail
        if account := outcome.account:
            row |= {
                "result": self._relative(outcome.path),
                "noise_before": account.noise_before,
                "noise_after": account.noise_after,
                "neighbours": "yes" if account.neighbours else "no",
                "seconds": round(account.seconds, 2),
                "flags": "; ".join(filter(None, [*account.flags, scan.gap if scan else ""])),
            }
        elif outcome.path != place:
            reason = f"{self._relative(outcome.path)}: {reason}"
        for root in (self._source, self._target):
            reason = re.sub(rf"(?<!\S){re.escape(f'{root}{os.sep}')}", "", reason)
        return row | {"reason": reason} | (_facts(scan) if scan is not None else {})

    def add(self, row: Row, place: Path) -> None:
        """Enter a row, in place of any that an earlier run made for the same scan.

        Paths may name patients, so the table is no more readable than the `place` it tells of.
        """
        self._places.append(place)
        if row["status"] == Status.SKIPPED:  # which takes nothing from an earlier result
            self._passed_over.append(row)
        else:
            self._rows[_key(row)] = row

    def save(self, earlier: Iterable[Row]) -> None:
        """Write its rows, and those of `earlier` results whose scans this run did not take."""
        rows = {_key(row): row for row in (*self._passed_over, *earlier)} | self._rows
        with (
            self.file.staged() as staged,
            staged.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
        ):
            restrict([staged], self._places, self.file.path)
            writer = csv.writer(stream)
            writer.writerow(COLUMNS)
            for key in sorted(rows, key=lambda key: list(map(natural_order, key))):
                writer.writerow(_cell(rows[key].get(column)) for column in COLUMNS)

    def _relative(self, path: Path) -> str:
        roots = (root for root in (self._target, self._source) if path.is_relative_to(root))
        name = path.relative_to(next(roots, path.parent)).as_posix()
        return os.fsencode(name).decode(errors="surrogateescape")  # the same under every locale


def _facts(scan: Scan) -> Row:
    """The geometry of its first volume, and its kernel. A description may name the patient."""
    facts: Row = {"series": scan.name}
    if scan.grids:
        grid = scan.grids[0]
        sizes = (size if size > 0 else None for size in grid.sizes)
        facts |= dict(zip(("slices", "rows", "columns"), grid.shape, strict=True))
        facts |= dict(zip(("spacing_z", "spacing_y", "spacing_x"), sizes, strict=True))
        facts["volumes"] = len(scan.grids)
        with suppress(FileError):  # the scan has failed for that
            found = scan.reconstruction()
            facts |= {"thickness": found.thickness, "kernel": found.kernel}
    return facts


def _key(row: Row) -> tuple[str, str]:
    return str(row.get("source")), str(row.get("series", ""))


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return f"{value:.5g}" if isinstance(value, float) else value
