"""The ``fdsc`` command."""

import argparse
import importlib
from collections.abc import Sequence
from typing import NoReturn

from fdsc.cli.process import (
    Stopped,
    enable_terminal_codes,
    fill_closed_streams,
    quiet_libraries,
    spare_collector,
    stoppable,
)
from fdsc.cli.reporter import Reporter

COMMANDS = ("demo", "denoise", "build", "simulate", "evaluate", "info")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        Reporter().complain(f"{message} (see {self.prog} --help)", self.prog)
        self.exit(2)


def _parser() -> argparse.ArgumentParser:
    from fdsc import __version__

    parser = _Parser(
        prog="fdsc",
        description="Remove noise from CT images, and measure the result.",
        epilog="Try `fdsc demo` first. `fdsc COMMAND --help` explains each command.",
    )
    parser.add_argument("--version", action="version", version=f"fdsc {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        importlib.import_module(f"fdsc.cli.{name}").add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with `argv` (by default the process's) and return its exit status."""
    if argv is None:
        spare_collector()
    fill_closed_streams()
    enable_terminal_codes()
    args, reporter = _parser().parse_args(argv), Reporter()
    try:
        with stoppable(), quiet_libraries():
            return int(args.run(args, reporter))
    except Stopped as stop:
        reporter.complain("interrupted")
        return stop.status
    except (ValueError, OSError, MemoryError) as error:
        from fdsc.io.errors import explain

        reporter.complain(explain(error))
        return 1
