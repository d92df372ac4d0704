"""``fdsc simulate``: a lower dose from a normal-dose scan."""

import argparse
from collections.abc import Iterator
from typing import Any

from fdsc.cli.arguments import add_overwrite, add_spacing, path
from fdsc.cli.reporter import Reporter


def add_parser(subparsers: Any) -> None:
    """Add the command."""
    summary = "add the noise of a lower dose to a scan"
    parser = subparsers.add_parser("simulate", help=summary, description=summary)
    parser.add_argument("input", metavar="IN", type=path, help="a file, or a folder of one series")
    parser.add_argument("output", metavar="OUT", type=path, help="the file or folder to write")
    level = parser.add_mutually_exclusive_group()
    level.add_argument(
        "--dose", type=float, default=0.25, help="share of the scan's dose (default: %(default)s)"
    )
    level.add_argument("--sigma", type=float, help="instead, the standard deviation to add")
    parser.add_argument(
        "--texture",
        choices=("soft", "sharp", "white"),
        help="the noise's grain (default: the scan's own, or soft with --sigma)",
    )
    parser.add_argument("--seed", type=int, default=0, help="picks the noise (default: 0)")
    add_spacing(parser)
    add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace, reporter: Reporter) -> int:
    """Run the command."""
    import fdsc
    from fdsc import io
    from fdsc._gate import spare_inputs
    from fdsc.evaluation.simulation import simulate_slices
    from fdsc.io.writing import remarks

    spare_inputs(args.output, [args.input])
    scan = io.read(args.input)
    if args.spacing:
        scan.set_spacing(args.spacing)
    options = {"sigma": args.sigma, "texture": args.texture, "seed": args.seed}
    amount = f"{args.dose:g} of the dose" if args.sigma is None else f"noise of SD {args.sigma:g}"

    def slices() -> Iterator[Any]:
        with reporter.progress("simulating") as progress:
            noisy = simulate_slices(scan, args.dose, spacing=scan.spacing, **options)
            for done, plane in enumerate(noisy):
                progress(done / len(scan))
                yield plane

    io.write(
        args.output,
        slices(),
        like=scan,
        description=f"fdsc {fdsc.__version__} simulated {amount}, seed {args.seed}",
        label="simulated low dose",
        overwrite=args.overwrite,
    )
    reporter.show(*(f"note: {scan.path}: {remark}" for remark in remarks(args.output, scan)))
    reporter.show(f"done: {args.output}")
    return 0
