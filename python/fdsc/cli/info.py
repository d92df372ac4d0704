"""``fdsc info``: what a dictionary, a file or a folder holds."""

import argparse
import json
from collections import Counter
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
        help="list the scans in a file or a folder, or describe a dictionary",
        description="List the scans that `fdsc denoise` would take, and the files that it would "
        "skip. For a dictionary, give its size and its digest.",
    )
    parser.add_argument("path", type=path, metavar="PATH", help="a scan, a folder or a dictionary")
    parser.add_argument("--json", action="store_true", help="print one JSON object, for scripts")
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
        dictionary = Dictionary.load(args.path)
        text = f"{args.path}: {describe_dictionary(dictionary)}"
        reporter.show(json.dumps(_dictionary_facts(dictionary)) if args.json else text)
        return int(reporter.is_unheard)
    listed: dict[str, list[Any]] = {"scans": [], "skipped": [], "failed": []}
    for found in admit(args.path):
        if isinstance(verdict := found.verdict, Scan):
            listed["scans"].append(_scan_facts(verdict) if args.json else None)
            if not args.json:
                reporter.show(*_describe_scan(verdict, found.alone))
            verdict.close()
        elif args.path.is_dir():
            outcome = Outcome.of(verdict)
            listed[outcome.status].append({"path": str(outcome.path), "reason": outcome.detail})
            if not (args.json and isinstance(verdict, NotAScanError)):
                tell(reporter, outcome)
        else:
            raise verdict
        if reporter.is_unheard:
            return 1
    if args.json:
        reporter.show(json.dumps(listed))
    if not listed["scans"] and not listed["failed"]:
        raise nothing_found(args.path)
    return int(bool(listed["failed"]) or reporter.is_unheard)


def _dictionary_facts(dictionary: Dictionary) -> dict[str, Any]:
    names = ("patch_size", "groups", "format_version", "digest")
    return {"atoms": len(dictionary)} | {name: getattr(dictionary, name) for name in names}


def _scan_facts(scan: Scan) -> dict[str, Any]:
    return {
        "path": str(scan.path),
        "series": scan.name,
        "format": scan.format,
        "files": len(scan.files),
        **vars(scan.reconstruction()),
        "gap": scan.gap,
        "volumes": [
            {"shape": grid.shape, "spacing": grid.spacing, "uneven": grid.uneven}
            for grid in scan.grids
        ],
    }


def describe_dictionary(dictionary: Dictionary) -> str:
    """Summarise a dictionary in one line."""
    size = dictionary.patch_size
    return (
        f"dictionary of {len(dictionary)} atoms of {size}x{size} and {dictionary.groups} groups, "
        f"format {dictionary.format_version}, digest {dictionary.digest}"
    )


def _describe_scan(scan: Scan, alone: bool) -> list[str]:
    """Give what `--select` goes by too, and a file by which to tell the scans of one folder."""
    made, (first, *others) = scan.reconstruction(), scan.files
    volumes = Counter(map(_describe_stack, scan.stacks))
    facts = [f"{n} volumes, each {text}" if n > 1 else text for text, n in volumes.items()]
    if scan.title():
        kernel = [f"kernel {made.kernel}"] if made.kernel else []
        thickness = [f"slice thickness {made.thickness:g} mm"] if made.thickness else []
        facts.append(", ".join(kernel + thickness))
    if scan.is_folder and not alone:
        facts.append(f"in {first.name}" + f" and {len(others)} more" * bool(others))
    heading = f"{scan.path}: {scan.format} {scan.title()}".rstrip()
    return [heading, *(f"  {fact}" for fact in (*facts, scan.gap) if fact)]


def _describe_stack(stack: Stack) -> str:
    count, rows, columns = stack.grid.shape
    facts = [f"{count} slice{'s' * (count > 1)} of {rows}x{columns}"]
    if spacing := stack.spacing:
        facts.append(f"pixels of {spacing[-2]:.3g}x{spacing[-1]:.3g} mm")
        facts += [f"{step:.3g} mm apart" for step in spacing[:-2]]
    if stack.grid.uneven:
        facts.append("unevenly spaced")
    return ", ".join(facts)
