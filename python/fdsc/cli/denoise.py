"""``fdsc denoise``: from a file or a folder to the same with less noise."""

import argparse
import os
from contextlib import closing
from pathlib import Path
from typing import Any

from fdsc.cli import arguments
from fdsc.cli.arguments import amount, path
from fdsc.cli.reporter import Reporter
from fdsc.workflows.selection import Condition, Selection


def _noise(text: str) -> float | Path:
    try:
        return amount(text)
    except argparse.ArgumentTypeError as error:
        if os.path.isfile(text) or any(c in text for c in "/\\"):  # noqa: PTH113 (never raises)
            return Path(text)
        raise argparse.ArgumentTypeError(f"{error}, and not a file") from None


# Each is a keyword of `fdsc.denoise`, with what argparse needs to know of it. An entry here is all
# that a new keyword of `fdsc.Denoiser` needs to be passed on, recorded in results and resumed by.
_OPTIONS: dict[str, dict[str, Any]] = {
    "method": {
        "choices": ("learned", "grouped", "fdsc2"),
        "help": "learned is a small neural network, grouped is a 2-D shrinkage filter on patches, "
        "and fdsc2 is the published sparse coding method (default: learned, or grouped "
        "with --dictionary or --reference)",
    },
    "preset": {
        "choices": ("fast", "balanced", "best"),
        "default": "balanced",
        "help": "trades speed for quality; fdsc2 ignores it (default: %(default)s)",
    },
    "strength": {
        "type": amount,
        "default": 1.0,
        "help": "0 changes nothing, 1 leaves a fine noise texture, and 2 leaves none, which suits "
        "segmentation (default: 1)",
    },
    "target_noise": {
        "type": amount,
        "metavar": "SIGMA",
        "help": "in place of a strength, the standard deviation to leave in uniform tissue",
    },
    "neighbours": {
        "action": argparse.BooleanOptionalAction,
        "help": "denoise in 3-D, with the adjacent slices, or each slice by itself (default: in "
        "3-D if the slices are at most 10 pixels apart)",
    },
    "joint": {
        "action": "store_true",
        "default": None,
        "help": "denoise the volumes of a 4-D scan together, such as perfusion time points, "
        "contrast phases or energy bins",
    },
    "gamma": {"type": amount, "help": "for fdsc2, the factor on each patch's error bound"},
    "eta": {"type": amount, "help": "for fdsc2, the weight of the noisy image in the result"},
    "water": {
        "type": amount,
        "help": "the value of water minus that of air, which is 1000 in HU (default: estimated)",
    },
    "noise": {
        "type": _noise,
        "metavar": "SIGMA|FILE",
        "help": "the standard deviation of white noise, which CT noise is not; or a noise power "
        "spectrum (NPS) from NoiseModel.save (default: estimated)",
    },
    "noise_level": {
        "type": amount,
        "metavar": "SIGMA",
        "help": "the standard deviation of the CT noise, as measured in a uniform ROI (default: "
        "estimated at each pixel)",
    },
}


def add_parser(subparsers: Any) -> None:
    """Add the command."""
    parser = subparsers.add_parser(
        "denoise",
        usage="%(prog)s [options] IN OUT",
        help="denoise a file, a DICOM series or a tree of studies",
        description="Remove noise from CT images in DICOM, NIfTI, MetaImage, NRRD, TIFF, PNG, BMP, "
        "JPEG or .npy files. No option is needed. The result keeps the format, the header and the "
        "geometry of its source. After an interruption, run the same command again to finish.",
        epilog="For example: fdsc denoise scan clean --preview look.png",
    )
    add = parser.add_argument
    add("input", type=path, metavar="IN", help="a file, or a folder to search for scans")
    add(
        "output",
        type=arguments.output_text,
        metavar="OUT",
        help="the file or folder to write; an extension such as .nii.gz converts to that format",
    )
    arguments.add_overwrite(parser)

    method = parser.add_argument_group("denoising", "SIGMA is in the image's units, such as HU.")
    for name, details in _OPTIONS.items():
        method.add_argument(f"--{name.replace('_', '-')}", **details)
    arguments.add_spacing(method)
    add = method.add_mutually_exclusive_group().add_argument
    add("--dictionary", type=path, metavar="FILE", help="use this dictionary from `fdsc build`")
    add(
        "--reference",
        type=path,
        action="append",
        metavar="PATH",
        help="build a dictionary from these normal-dose images first; may be repeated",
    )

    checking = parser.add_argument_group("checking the first scan's result")
    add = checking.add_argument
    add("--preview", type=path, metavar="PNG", help="draw a slice, its result and their difference")
    add("--report", type=path, metavar="HTML", help="write a page with images, noise and its NPS")
    arguments.add_window(checking, "the display window", "else most of the range")

    running = parser.add_argument_group("running")
    add = running.add_argument
    add(
        "--select",
        type=_condition,
        action="append",
        metavar="KEY=VALUE",
        help="take only the series that match, such as description=chest, kernel=B30 or "
        "thickness=0.5-1.5 (mm); may be repeated",
    )
    add("--dry-run", action="store_true", help="list what would happen, and write nothing")
    arguments.add_threads(running)
    add("--scheduler", metavar="ADDRESS", help="spread the scans over this Dask cluster")
    parser.set_defaults(run=run)


def _condition(text: str) -> Condition:
    try:
        return Condition.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def run(args: argparse.Namespace, reporter: Reporter) -> int:
    """Run the command."""
    from fdsc.cli.pictures import checked_pictures, save_pictures
    from fdsc.workflows.cluster import Cluster
    from fdsc.workflows.denoising import Run
    from fdsc.workflows.destinations import Request
    from fdsc.workflows.job import Runner
    from fdsc.workflows.outcome import Status
    from fdsc.workflows.recipe import Settings

    source, target, threads = (
        args.input,
        arguments.output_path(args.output, args.input),
        args.threads,
    )
    if args.scheduler is not None:  # workers have other working folders, and run scans side by side
        source, target, threads = source.absolute(), target.absolute(), threads or 1
    settings = Settings(
        references=args.reference or (),
        dictionary=args.dictionary,
        threads=threads,
        spacing=args.spacing,
        selection=Selection(args.select or ()),
        options={k: value for k in _OPTIONS if (value := vars(args)[k]) is not None},
    )
    request = Request(source, target, [source, *settings.inputs], args.overwrite, args.dry_run)
    work = Run(request, settings, reporter)
    pictures = checked_pictures(args, request, reporter)
    runner = Runner() if args.scheduler is None else Cluster(args.scheduler, reporter.complain)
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
