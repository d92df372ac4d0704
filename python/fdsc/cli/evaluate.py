"""``fdsc evaluate``: measure a scan's quality."""

import argparse
import json
from functools import partial
from typing import TYPE_CHECKING, Any

from fdsc.cli.arguments import add_overwrite, add_window, path
from fdsc.cli.reporter import Reporter

if TYPE_CHECKING:
    from fdsc.io import Scan


def add_parser(subparsers: Any) -> None:
    """Add the command."""
    parser = subparsers.add_parser(
        "evaluate",
        help="measure noise, fidelity, resolution and detectability",
        description="Measure a scan's noise and its noise power spectrum (NPS). The options add "
        "comparisons with other scans, and task-based measures for phantoms.",
    )
    add = parser.add_argument
    add("image", metavar="IMAGE", type=path, help="the scan to measure, such as a denoised one")
    add(
        "--input",
        metavar="NOISY",
        type=path,
        help="the same scan before denoising, to show what was removed",
    )
    add(
        "--truth",
        metavar="PATH",
        type=path,
        help="the same scan at full dose or without noise, for RMSE, PSNR and SSIM",
    )
    add_window(parser, "the window for PSNR and SSIM", "else the truth's range")
    add(
        "--insert",
        nargs=3,
        metavar=("ROW", "COLUMN", "RADIUS"),
        type=float,
        help="the centre and the radius of a round insert, in pixels counted from 0, for the task "
        "transfer function (TTF)",
    )
    add(
        "--absent",
        metavar="PATH",
        type=path,
        help="with --insert, signal-absent slices, to measure a model observer's detectability in "
        "place of the TTF",
    )
    add("--report", metavar="HTML", type=path, help="write a page with the images and plots")
    add("--json", action="store_true", help="print JSON, with the curves, instead of a table")
    add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace, reporter: Reporter) -> int:
    """Run the command."""
    from fdsc import __version__, io
    from fdsc._gate import ReportFile
    from fdsc.evaluation import evaluate

    image = io.read(args.image)
    paths = {"noisy": args.input, "truth": args.truth, "absent": args.absent}
    others = {name: io.read(place) for name, place in paths.items() if place}
    for name in others.keys() - {"absent"}:
        _check_alike(others[name], image)
    pixel_size = image.spacing[-1] if image.spacing else None
    measure = partial(
        evaluate, image, pixel_size=pixel_size, window=args.window, insert=args.insert, **others
    )
    if args.report:
        from fdsc.evaluation.report import save_report

        scans = [image, *others.values()]
        files, places = [file for s in scans for file in s.files], [s.path for s in scans]
        report = ReportFile(args.report, overwrite=args.overwrite, sources=files, inputs=places)
        with report.staged() as staged:
            found = measure()
            # Any header text or file name may name the patient, so the report gets none.
            details = {"Format": image.format, "Size": _size(image), "fdsc": __version__}
            if made_by := image.reconstruction().made_by:
                details = {"Method and options": made_by, **details}
            save_report(staged, found, details, spacing=image.spacing)
    else:
        found = measure()
    reporter.show(*(json.dumps(found.as_dict()) if args.json else str(found)).splitlines())
    return int(reporter.is_unheard)


def _size(scan: Scan) -> str:
    """Describe the slices of all stacks, which are measured together."""
    from fdsc.io import FileError

    size, *others = {grid.shape[1:] for grid in scan.grids}
    if others:
        raise FileError(scan.path, "its slices differ in size")
    return " x ".join(map(str, (len(scan), *size)))


def _check_alike(scan: Scan, image: Scan) -> None:
    """Refuse a scan whose pixels do not correspond to the image's."""
    import numpy as np

    from fdsc.io import FileError

    if _size(scan) != _size(image):
        raise FileError(scan.path, f"is {_size(scan)}, but {image.path} is {_size(image)}")
    # Converters write 1 mm where they know no pixel size.
    sizes = [s.spacing[-2:] for s in (scan, image) if s.spacing and s.spacing[-2:] != (1, 1)]
    if len(sizes) == 2 and not np.allclose(sizes[0], sizes[1], rtol=0.01):
        found, wanted = ("{:.3g}x{:.3g} mm".format(*size) for size in sizes)
        raise FileError(scan.path, f"has pixels of {found}, but {image.path} has {wanted}")
    ours, theirs = scan.grids[0].affine, image.grids[0].affine
    if ours is not None and theirs is not None:
        axes = 3 if image.grids[0].shape[0] > 1 else 2
        if np.any(np.sum(ours[:3, :axes] * theirs[:3, :axes], axis=0) <= 0):
            raise FileError(scan.path, f"is flipped or turned with respect to {image.path}")
