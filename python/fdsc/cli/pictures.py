"""The preview and the report that ``fdsc denoise`` makes of its first result."""

import argparse
from dataclasses import replace
from pathlib import Path

from fdsc._gate import Document, PreviewFile, ReportFile, spare_inputs
from fdsc._permissions import real_path
from fdsc.cli.reporter import Reporter
from fdsc.io import FileError, Scan, Stack, find
from fdsc.workflows.destinations import Request
from fdsc.workflows.outcome import Outcome
from fdsc.workflows.recipe import Recipe


def checked_pictures(
    args: argparse.Namespace, request: Request, reporter: Reporter
) -> list[Document]:
    """Return the files to write, having refused before the work what would fail after it."""
    if args.window:
        from fdsc.evaluation.windows import checked_window

        if not (args.preview or args.report):
            raise ValueError("--window applies only to --preview and --report")
        checked_window(args.window)
    pictures: list[Document] = []
    wanted = (PreviewFile, args.preview, (".png",)), (ReportFile, args.report, ReportFile.suffixes)
    for document, path, suffixes in wanted:
        if not path:
            continue
        if path.suffix.lower() not in suffixes or real_path(path) == real_path(request.target):
            cause = f"the {document.kind} needs a name of its own that ends in {suffixes[0]}"
            raise FileError(path, cause)
        if request.resumes and not request.overwrite and path.exists():
            reporter.show(f"kept: {path}")
            continue
        picture = document(path, overwrite=request.overwrite, inputs=request.inputs)
        if request.dry:
            spare_inputs(path, request.inputs)
            picture.check()
        else:
            with picture.held():
                pictures.append(picture)
    return pictures


def save_pictures(
    pictures: list[Document],
    window: tuple[float, float] | None,
    scan: Scan,
    outcome: Outcome,
    recipe: Recipe,
) -> None:
    """Show the first volume of `scan` beside its result, as that was written."""
    before = scan.stacks[0]
    after = Stack(_result(outcome.path, scan), 0, before.grid)
    for picture in pictures:
        with replace(picture, sources=scan.files).staged() as staged:
            if isinstance(picture, PreviewFile):
                from fdsc.evaluation.preview import save_preview

                middle = len(before) // 2
                save_preview(staged, before[middle], after[middle], window=window)
            else:
                from fdsc.evaluation import evaluate
                from fdsc.evaluation.report import save_report

                size = before.spacing[-1] if before.spacing else None
                found = evaluate(after, noisy=before, pixel_size=size, window=window)
                save_report(staged, found, _details(scan, outcome, recipe), spacing=before.spacing)


def _result(path: Path, scan: Scan) -> Scan:
    """Open the result at `path`, which may share its folder with other scans."""
    for found in find(path):
        mark = found.mark if isinstance(found, Scan) else None
        if isinstance(found, Scan) and (path.is_file() or (mark and mark.source == scan.digest)):
            return found
    raise FileError(path, "cannot be read back for a preview or a report")


def _details(scan: Scan, outcome: Outcome, recipe: Recipe) -> dict[str, str]:
    """Any header text or file name may name the patient, so the report gets none."""
    assert outcome.account
    size = " x ".join(map(str, scan.grids[0].shape))
    others = f", the first of {len(scan.grids)} volumes" if len(scan.grids) > 1 else ""
    return {
        "Method and options": recipe.derivation(outcome.account.unchanged).description,
        "Result": str(outcome.account),
        "Flags": "; ".join(outcome.account.flags) or "none",
        "Format": scan.format,
        "Size": size + others,
    }
