"""``fdsc info``: what a dictionary, a file or a folder holds."""

import argparse
from typing import TYPE_CHECKING, Any

from fdsc.cli.arguments import path
from fdsc.cli.terminal import say, show

if TYPE_CHECKING:
    from fdsc import Dictionary
    from fdsc.io import Scan, Stack


def add_parser(subparsers: Any) -> None:
    """Add the command."""
    parser = subparsers.add_parser(
        "info",
        help="describe a dictionary, or the scans in a file or a folder",
        description="Describe a dictionary, or list what `fdsc denoise` would read and skip.",
    )
    parser.add_argument("path", type=path, metavar="PATH")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    """Run the command."""
    from fdsc import Dictionary
    from fdsc.io import NotAScanError, Scan, find
    from fdsc.io.search import nothing_found

    if args.path.is_file():
        with args.path.open("rb") as stream:
            is_dictionary = stream.read(8) == b"FDSCDICT" or args.path.suffix == ".fdsc"
        if is_dictionary:
            show(f"{args.path}: {describe_dictionary(Dictionary.load(args.path))}")
            return 0
    scans = failures = 0
    for finding in find(args.path):
        if isinstance(finding, Scan):
            scans += 1
            _show_scan(finding)
        elif isinstance(finding, NotAScanError) and finding.path != args.path:
            show(f"skipped: {finding}")
        else:
            failures += 1
            say(f"fdsc: {finding}")
    if not scans and not failures:
        raise nothing_found(args.path)
    return 1 if failures else 0


def describe_dictionary(dictionary: "Dictionary") -> str:
    """Summarise a dictionary in one line."""
    size = dictionary.patch_size
    return (
        f"dictionary of {len(dictionary)} atoms of {size}x{size} and {dictionary.groups} groups, "
        f"format {dictionary.format_version}, digest {dictionary.digest}"
    )


def _show_scan(scan: "Scan") -> None:
    show(f"{scan.path}: {scan.format} {scan.title()}".rstrip())
    for stack in scan.stacks:
        show(f"  {_describe_stack(stack)}")


def _describe_stack(stack: "Stack") -> str:
    count, rows, columns = stack.grid.shape
    facts = [f"{count} slice{'s' * (count > 1)} of {rows}x{columns}"]
    if spacing := stack.spacing:
        facts.append(f"pixels of {spacing[-2]:.3g}x{spacing[-1]:.3g} mm")
        facts += [f"{step:.3g} mm apart" for step in spacing[:-2]]
    if stack.grid.uneven:
        facts.append("unevenly spaced")
    return ", ".join(facts)
