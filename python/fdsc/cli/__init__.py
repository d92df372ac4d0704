"""The ``fdsc`` command."""

import argparse
import importlib
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from fdsc.cli.terminal import say

COMMANDS = ("demo", "denoise", "build", "simulate", "evaluate", "info")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message} (see {self.prog} --help)")
        self.exit(2)


def _parser() -> argparse.ArgumentParser:
    from fdsc import __version__

    parser = _Parser(prog="fdsc", description="Remove noise from low-dose CT.")
    parser.add_argument("--version", action="version", version=f"fdsc {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        importlib.import_module(f"fdsc.cli.{name}").add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with `argv` (by default the process's) and return its exit status."""
    args = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the format libraries' warnings quote header values
            return int(args.run(args))
    except KeyboardInterrupt:
        say("fdsc: interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as in `fdsc info disc | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError, MemoryError) as error:
        from fdsc.io.errors import explain

        say(f"fdsc: {explain(error)}")
    return 1
