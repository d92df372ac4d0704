"""``fdsc demo``: a first result, without a scan."""

import argparse
import io
from typing import Any

from fdsc.cli.arguments import add_overwrite, path
from fdsc.cli.terminal import printable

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


def run(args: argparse.Namespace) -> int:
    """Run the command."""
    import fdsc
    from fdsc.evaluation import evaluate, simulate
    from fdsc.evaluation.phantom import PIXEL_SIZE, body_phantom
    from fdsc.evaluation.preview import save_preview
    from fdsc.io import atomic

    truth = body_phantom()
    noisy = simulate(truth, sigma=NOISE, spacing=(PIXEL_SIZE, PIXEL_SIZE))
    clean = fdsc.denoise(noisy)
    picture = io.BytesIO()
    save_preview(picture, noisy, clean)
    # A second run makes the same picture, and need not ask to replace it.
    if not (args.output.is_file() and args.output.read_bytes() == picture.getvalue()):
        with atomic(args.output, overwrite=args.overwrite) as staged:
            staged.write_bytes(picture.getvalue())

    print(f"A drawn abdomen with {NOISE:g} HU of simulated CT noise, denoised with no options:\n")
    print(evaluate(clean, noisy=noisy, truth=truth, pixel_size=PIXEL_SIZE))
    print(f"\nBefore, after and what was removed: {printable(str(args.output))}")
    return 0
