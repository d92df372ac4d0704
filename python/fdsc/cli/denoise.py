"""``fdsc denoise``: from a file or a folder to the same with less noise."""

import argparse
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fdsc.cli.arguments import add_overwrite, add_spacing, add_threads, add_window, amount, path
from fdsc.cli.reporter import Reporter

if TYPE_CHECKING:
    from fdsc._gate import PreviewFile
    from fdsc.workflows.destinations import Request

# Each is a keyword of `fdsc.Denoiser`, with what argparse needs to know of it.
_DENOISER_OPTIONS: dict[str, dict[str, Any]] = {
    "method": {"choices": ("grouped", "fdsc2"), "default": "grouped", "help": "default: grouped"},
    "preset": {
        "choices": ("fast", "balanced", "best"),
        "default": "balanced",
        "help": "default: balanced",
    },
    "strength": {"type": amount, "default": 1.0, "help": "0 changes nothing; default: 1"},
    "gamma": {"type": amount, "help": "fdsc2: scales the error bound"},
    "eta": {"type": amount, "help": "fdsc2: the weight of the input in the result"},
    "water": {"type": amount, "help": "how far water lies above air; default: found"},
}


def add_parser(subparsers: Any) -> None:
    """Add the command."""
    parser = subparsers.add_parser(
        "denoise",
        help="denoise a file, a series or a tree of studies",
        description="Denoise DICOM, NIfTI, MetaImage, NRRD, TIFF, PNG, JPEG or .npy. After an "
        "interruption, run the same command again to finish what is missing.",
    )
    add = parser.add_argument
    add("input", type=path, metavar="IN", help="a file or a folder")
    add("output", type=path, metavar="OUT", help="the same kind; another extension converts")
    atoms = parser.add_mutually_exclusive_group().add_argument
    atoms("--reference", type=path, action="append", metavar="PATH", help="normal-dose images")
    atoms("--dictionary", type=path, metavar="FILE", help="from `fdsc build`; default: built in")
    for name, details in _DENOISER_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", **details)
    add("--noise", type=_noise, metavar="SIGMA|FILE", help="white noise's level, or a saved model")
    add_spacing(parser)
    add("--preview", type=path, metavar="PNG", help="draw before, after and what was removed")
    add_window(parser, "the values that the preview draws black and white")
    add("--scheduler", metavar="ADDRESS", help="spread the scans over this Dask cluster")
    add_threads(parser)
    add_overwrite(parser)
    parser.set_defaults(run=run)


def _noise(text: str) -> float | Path:
    return Path(text) if Path(text).is_file() or any(c in text for c in "/\\") else _sigma(text)


def _sigma(text: str) -> float:
    try:
        return amount(text)
    except argparse.ArgumentTypeError as error:
        raise argparse.ArgumentTypeError(f"{error}, and not a file") from None


def run(args: argparse.Namespace, reporter: Reporter) -> int:
    """Run the command."""
    from fdsc.workflows.denoising import Run
    from fdsc.workflows.destinations import Request
    from fdsc.workflows.outcome import Status
    from fdsc.workflows.recipe import Settings
    from fdsc.workflows.runners import Cluster, Local

    source, target, threads = args.input, args.output, args.threads
    if args.scheduler is not None:  # workers have other working folders, and run scans side by side
        source, target, threads = source.absolute(), target.absolute(), threads or 1
    options = {name: value for name in _DENOISER_OPTIONS if (value := vars(args)[name]) is not None}
    references = args.reference or ()
    settings = Settings(references, args.dictionary, args.noise, threads, args.spacing, options)
    request = Request(source, target, [source, *settings.inputs], args.overwrite)
    work = Run(request, settings, reporter)
    preview = _checked_preview(args, request, reporter)
    runner = Local() if args.scheduler is None else Cluster(args.scheduler, reporter.complain)
    with closing(runner):
        work.execute(runner, preview=bool(preview))
    if source.is_dir():
        reporter.show(", ".join(f"{work.counts[status]} {status}" for status in Status))
    if preview and work.preview:
        from fdsc.evaluation.preview import save_preview

        scan, before, after = work.preview
        with replace(preview, sources=scan.files).staged() as staged:
            save_preview(staged, before, after, window=args.window)
    elif preview and not work.counts[Status.FAILED]:
        reporter.show("no preview: nothing was left to denoise")
    return 1 if work.counts[Status.FAILED] else 0


def _checked_preview(
    args: argparse.Namespace, request: "Request", reporter: Reporter
) -> "PreviewFile | None":
    """Return where to draw the preview, having refused before the work what would fail after it."""
    from fdsc._gate import PreviewFile
    from fdsc._permissions import real_path
    from fdsc.io import FileError

    if not args.preview:
        if args.window:
            raise ValueError("--window applies only to --preview")
        return None
    if args.window:
        from fdsc.evaluation.windows import checked_window

        checked_window(args.window)
    if args.preview.suffix.lower() != ".png" or real_path(args.preview) == real_path(args.output):
        raise FileError(args.preview, "the preview needs a name of its own that ends in .png")
    if request.resumes and not request.overwrite and args.preview.exists():
        reporter.show(f"kept: {args.preview}")
        return None
    preview = PreviewFile(args.preview, overwrite=request.overwrite, inputs=request.inputs)
    with preview.held():
        return preview
