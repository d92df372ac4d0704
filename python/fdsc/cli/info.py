"""``fdsc info``: what a dictionary, a file or a folder holds."""

import argparse
from typing import TYPE_CHECKING, Any

from fdsc.cli.arguments import path
from fdsc.cli.reporter import Reporter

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


def run(args: argparse.Namespace, reporter: Reporter) -> int:
    """Run the command."""
    from fdsc import Dictionary
    from fdsc._gate import DictionaryFile
    from fdsc.io import NotAScanError, Scan
    from fdsc.io.admission import admit
    from fdsc.io.search import nothing_found
    from fdsc.workflows.outcome import Outcome, tell

    if args.path.is_file() and (args.path.suffix == ".fdsc" or DictionaryFile.is_signed(args.path)):
        reporter.show(f"{args.path}: {describe_dictionary(Dictionary.load(args.path))}")
        return int(reporter.is_unheard)
    scans = failures = 0
    for found in admit(args.path):
        if isinstance(verdict := found.verdict, Scan):
            scans += 1
            reporter.show(*_describe_scan(verdict))
        elif args.path.is_dir():
            failures += not isinstance(verdict, NotAScanError)
            tell(reporter, Outcome.of(verdict))
        else:
            raise verdict
        if reporter.is_unheard:
            return 1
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


def _describe_scan(scan: "Scan") -> list[str]:
    facts = [*map(_describe_stack, scan.stacks), scan.gap]
    heading = f"{scan.path}: {scan.format} {scan.title()}".rstrip()
    return [heading, *(f"  {fact}" for fact in facts if fact)]


def _describe_stack(stack: "Stack") -> str:
    count, rows, columns = stack.grid.shape
    facts = [f"{count} slice{'s' * (count > 1)} of {rows}x{columns}"]
    if spacing := stack.spacing:
        facts.append(f"pixels of {spacing[-2]:.3g}x{spacing[-1]:.3g} mm")
        facts += [f"{step:.3g} mm apart" for step in spacing[:-2]]
    if stack.grid.uneven:
        facts.append("unevenly spaced")
    return ", ".join(facts)
