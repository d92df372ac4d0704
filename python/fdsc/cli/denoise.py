"""``fdsc denoise``: from a file or a folder to the same with less noise."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import Any

from fdsc.cli.arguments import add_overwrite, add_spacing, add_threads, add_window, amount, path
from fdsc.cli.reporter import Reporter
from fdsc.workflows.selection import Condition, Selection

# Each is a keyword of `fdsc.Denoiser`, with what argparse needs to know of it.
_DENOISER_OPTIONS: dict[str, dict[str, Any]] = {
    "method": {
        "choices": ("learned", "grouped", "fdsc2"),
        "help": "default: learned, or grouped with a dictionary or references",
    },
    "preset": {
        "choices": ("fast", "balanced", "best"),
        "default": "balanced",
        "help": "default: balanced",
    },
    "strength": {"type": amount, "default": 1.0, "help": "0 changes nothing; default: 1"},
    "target_noise": {"type": amount, "metavar": "SIGMA", "help": "the noise to leave in each scan"},
    "neighbours": {
        "action": argparse.BooleanOptionalAction,
        "help": "denoise each slice with those beside it; default: if the spacing says so",
    },
    "joint": {
        "action": "store_true",
        "default": None,
        "help": "denoise the times or energies of a scan together",
    },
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
    atoms("--dictionary", type=path, metavar="FILE", help="from `fdsc build`")
    for name, details in _DENOISER_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", **details)
    add("--noise", type=_noise, metavar="SIGMA|FILE", help="white noise's level, or a saved model")
    add("--noise-level", type=amount, metavar="SIGMA", help="the level of CT noise, if it is known")
    add_spacing(parser)
    add(
        "--select",
        type=_condition,
        action="append",
        metavar="KEY=VALUE",
        help="take only such series: description=chest, kernel=B30, thickness=0.5-1.5",
    )
    add("--dry-run", action="store_true", help="list what would happen, and write nothing")
    add("--preview", type=path, metavar="PNG", help="draw before, after and what was removed")
    add("--report", type=path, metavar="HTML", help="write a page to judge the first result by")
    add_window(parser, "the values that the preview and the report draw black and white")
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


def _condition(text: str) -> Condition:
    try:
        return Condition.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def run(args: argparse.Namespace, reporter: Reporter) -> int:
    """Run the command."""
    from fdsc.cli.pictures import checked_pictures, save_pictures
    from fdsc.workflows.denoising import Run
    from fdsc.workflows.destinations import Request
    from fdsc.workflows.outcome import Status
    from fdsc.workflows.recipe import Settings
    from fdsc.workflows.runners import Cluster, Local

    source, target, threads = args.input, args.output, args.threads
    if args.scheduler is not None:  # workers have other working folders, and run scans side by side
        source, target, threads = source.absolute(), target.absolute(), threads or 1
    settings = Settings(
        references=args.reference or (),
        dictionary=args.dictionary,
        noise=args.noise,
        noise_level=args.noise_level,
        threads=threads,
        spacing=args.spacing,
        selection=Selection(args.select or ()),
        options={k: value for k in _DENOISER_OPTIONS if (value := vars(args)[k]) is not None},
    )
    request = Request(source, target, [source, *settings.inputs], args.overwrite, args.dry_run)
    work = Run(request, settings, reporter)
    pictures = checked_pictures(args, request, reporter)
    runner = Local() if args.scheduler is None else Cluster(args.scheduler, reporter.complain)
    with closing(runner):
        work.execute(runner)
    if source.is_dir():
        unsaid = {Status.UNCHANGED, Status.DONE if request.dry else Status.TO_DO}
        counted = (status for status in Status if work.counts[status] or status not in unsaid)
        reporter.show(", ".join(f"{work.counts[status]} {status}" for status in counted))
    if pictures and work.first:
        save_pictures(pictures, args.window, *work.first)
    elif not work.counts[Status.FAILED]:
        reporter.show(*(f"no {picture.kind}: nothing was left to denoise" for picture in pictures))
    return 1 if work.counts[Status.FAILED] else 0
