"""``fdsc build``: a dictionary from normal-dose images."""

import argparse
from typing import Any

from fdsc.cli.arguments import add_overwrite, add_threads, amount, count, path
from fdsc.cli.reporter import Reporter

_BUILD_OPTIONS = ("patch_size", "similarity", "max_atoms", "seed", "threads")


def add_parser(subparsers: Any) -> None:
    """Add the command."""
    parser = subparsers.add_parser(
        "build",
        help="build a dictionary from normal-dose images",
        description="Build a dictionary of image patches from normal-dose CT, for the methods "
        "grouped and fdsc2. The default method needs none. A dictionary holds small parts of the "
        "images, but nothing from their headers.",
    )
    add = parser.add_argument
    add("references", type=path, nargs="+", metavar="REFERENCE", help="normal-dose scans")
    add("-o", "--output", type=path, required=True, metavar="FILE", help="the .fdsc file to write")
    add("--patch-size", type=count, metavar="N", help="the side of a patch in pixels (default: 11)")
    add(
        "--similarity",
        type=amount,
        help="patches that correlate this much count as one atom (default: 0.99)",
    )
    add("--max-atoms", type=count, metavar="N", help="the most patches to keep (default: 8192)")
    add("--seed", type=int, help="the seed for the random choice of patches (default: 0)")
    add_threads(parser)
    add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace, reporter: Reporter) -> int:
    """Run the command."""
    from fdsc import Dictionary
    from fdsc._gate import DictionaryFile
    from fdsc.cli.info import describe_dictionary
    from fdsc.workflows.recipe import ReferenceSlices

    options = {name: value for name in _BUILD_OPTIONS if (value := vars(args)[name]) is not None}
    slices = ReferenceSlices(args.references)
    output = DictionaryFile(
        args.output, overwrite=args.overwrite, sources=slices.files, inputs=args.references
    )
    with output.staged() as staged, reporter.progress("dictionary") as progress:
        dictionary = Dictionary.build(slices, progress=progress, **options)
        dictionary.save(staged)
    reporter.show(f"{args.output}: {describe_dictionary(dictionary)}")
    return 0
