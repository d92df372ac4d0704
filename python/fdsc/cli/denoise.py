"""``fdsc denoise``: from a file or a folder to the same with less noise."""

import argparse
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fdsc.cli.arguments import add_overwrite, add_threads, add_window, amount, path
from fdsc.cli.terminal import progress_bar, say, show

_DENOISER_OPTIONS = ("method", "preset", "strength", "gamma", "eta", "water")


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
    add("--method", choices=("grouped", "fdsc2"), default="grouped", help="default: grouped")
    presets = ("fast", "balanced", "best")
    add("--preset", choices=presets, default="balanced", help="default: balanced")
    add("--strength", type=amount, default=1.0, help="0 changes nothing; default: 1")
    add("--noise", type=_noise, metavar="SIGMA|FILE", help="white noise's level, or a saved model")
    add("--gamma", type=amount, help="fdsc2: scales the error bound")
    add("--eta", type=amount, help="fdsc2: the weight of the input in the result")
    add("--water", type=amount, help="how far water lies above air; default: found")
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


@dataclass
class _Terminal:
    """Shows a run as it goes."""

    building: Callable[[float], None]
    denoising: Callable[[float], None]
    files: int

    def outcome(self, status: str, detail: str) -> None:
        if status == "failed":
            say(f"fdsc: {detail}")
        else:
            show(f"{status}: {detail}")

    def progress(self, files: float) -> None:
        self.denoising(files / self.files)


def run(args: argparse.Namespace) -> int:
    """Run the command."""
    from fdsc.io.search import JOURNAL, walk
    from fdsc.workflows.denoising import FAILED, STATUSES, Run
    from fdsc.workflows.recipe import Settings
    from fdsc.workflows.runners import Cluster, Local

    source, target, threads = args.input, args.output, args.threads
    if args.scheduler is not None:  # workers have other working folders, and run scans side by side
        source, target, threads = source.absolute(), target.absolute(), threads or 1
    options = {name: value for name in _DENOISER_OPTIONS if (value := vars(args)[name]) is not None}
    settings = Settings(args.reference or (), args.dictionary, args.noise, threads, options)
    inputs = [source, *settings.inputs]
    if args.window and not args.preview:
        raise ValueError("--window applies only to --preview")
    resumes = (target / JOURNAL).exists() and not args.overwrite
    if resumes and args.preview and args.preview.exists():
        show(f"kept: {args.preview}")
        args.preview = None
    if args.preview:
        _check_preview(args, inputs)
    files = sum(len(folder.names) for folder in walk(source)) if sys.stderr.isatty() else 0
    with progress_bar("dictionary") as building, progress_bar("denoising") as denoising:
        terminal = _Terminal(building, denoising, max(files, 1))
        work = Run(source, target, settings, terminal, overwrite=args.overwrite)
        with closing(Local() if args.scheduler is None else Cluster(args.scheduler, say)) as runner:
            work.execute(runner, preview=bool(args.preview))
    if source.is_dir():
        show(", ".join(f"{work.counts[status]} {status}" for status in STATUSES))
    if work.preview:
        from fdsc.evaluation.preview import save_preview
        from fdsc.io import atomic

        with atomic(args.preview, overwrite=args.overwrite, inputs=inputs) as staged:
            save_preview(staged, *work.preview, window=args.window)
    elif args.preview and not work.counts[FAILED]:
        show("no preview: nothing was left to denoise")
    return 1 if work.counts[FAILED] else 0


def _check_preview(args: argparse.Namespace, inputs: list[Path]) -> None:
    from fdsc.io import FileError
    from fdsc.io.output import check_free

    if args.window:
        from fdsc.evaluation.windows import checked_window

        checked_window(args.window)
    if args.preview.suffix.lower() != ".png" or args.preview.resolve() == args.output.resolve():
        raise FileError(args.preview, "the preview needs a name of its own that ends in .png")
    check_free(args.preview, overwrite=args.overwrite, inputs=inputs)
