"""``fdsc demo``: a first result, without a scan."""

import argparse
import io
from typing import Any

from fdsc.cli.arguments import add_overwrite, path
from fdsc.cli.reporter import Reporter

NOISE = 25.0  # HU, as in an abdomen at a quarter of the usual dose


def add_parser(subparsers: Any) -> None:
    """Add the command."""
    summary = "draw a phantom, lower its dose, denoise it, and show the result"
    parser = subparsers.add_parser("demo", help=summary, description=summary)
    parser.add_argument(
        "output",
        metavar="PNG",
        nargs="?",
        type=path,
        default="fdsc-demo.png",
        help="the picture to write (default: %(default)s)",
    )
    add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace, reporter: Reporter) -> int:
    """Run the command."""
    import fdsc
    from fdsc._gate import PreviewFile
    from fdsc.evaluation import evaluate, simulate
    from fdsc.evaluation.phantom import PIXEL_SIZE, body_phantom
    from fdsc.evaluation.preview import save_preview

    truth = body_phantom()
    noisy = simulate(truth, sigma=NOISE, spacing=(PIXEL_SIZE, PIXEL_SIZE))
    clean = fdsc.denoise(noisy)
    picture = io.BytesIO()
    save_preview(picture, noisy, clean)
    # A second run makes the same picture, and need not ask to replace it.
    if not (args.output.is_file() and args.output.read_bytes() == picture.getvalue()):
        with PreviewFile(args.output, overwrite=args.overwrite).staged() as staged:
            staged.write_bytes(picture.getvalue())

    reporter.show(
        f"A drawn abdomen with {NOISE:g} HU of simulated CT noise, denoised with no options:",
        "",
        *str(evaluate(clean, noisy=noisy, truth=truth, pixel_size=PIXEL_SIZE)).splitlines(),
        "",
        f"Before, after and what was removed: {args.output}",
    )
    return 0
