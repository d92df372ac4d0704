"""``fdsc simulate``: a lower dose from a normal-dose scan."""

import argparse
from collections.abc import Iterator
from typing import Any

from fdsc.cli.arguments import add_overwrite, add_spacing, output_path, output_text, path
from fdsc.cli.reporter import Reporter


def add_parser(subparsers: Any) -> None:
    """Add the command."""
    parser = subparsers.add_parser(
        "simulate",
        help="add the noise of a lower dose to a scan",
        description="Simulate a lower dose by adding CT noise to reconstructed images. It needs no "
        "projection data.",
    )
    parser.add_argument("input", metavar="IN", type=path, help="a file, or a folder of one series")
    parser.add_argument(
        "output", metavar="OUT", type=output_text, help="the file or folder to write"
    )
    level = parser.add_mutually_exclusive_group()
    level.add_argument(
        "--dose",
        type=float,
        default=0.25,
        help="the fraction of the scan's dose to simulate (default: %(default)s)",
    )
    level.add_argument(
        "--sigma",
        type=float,
        help="in place of a dose, the standard deviation to add, in the image's units",
    )
    parser.add_argument(
        "--texture",
        choices=("soft", "sharp", "white"),
        help="the noise texture of a soft or a sharp reconstruction kernel, or white noise "
        "(default: the scan's own, or soft with --sigma)",
    )
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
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

    output = output_path(args.output, args.input)
    spare_inputs(output, [args.input])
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
        output,
        slices(),
        like=scan,
        description=f"fdsc {fdsc.__version__} simulated {amount}, seed {args.seed}",
        label="simulated low dose",
        overwrite=args.overwrite,
    )
    reporter.show(*(f"note: {scan.path}: {remark}" for remark in remarks(output, scan)))
    reporter.show(f"done: {output}")
    return 0
