"""What a run tells of itself."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from fdsc.io.errors import FileError, NotAScanError


class Status(StrEnum):
    """How a scan or a file ended. The summary counts them in this order."""

    DONE = "done"
    UNCHANGED = "unchanged"
    TO_DO = "to do"
    ALREADY_DONE = "already done"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass(frozen=True)
class Account:
    """What denoising did to a scan. The noise is a standard deviation in the image's units."""

    noise_before: float
    noise_after: float
    seconds: float
    unchanged: str = ""  # why it was left as it is
    neighbours: bool = False
    flags: Sequence[str] = ()  # what a person should look at
    advice: str = ""

    def __str__(self) -> str:
        before, after = (f"{float(f'{s:.3g}'):g}" for s in (self.noise_before, self.noise_after))
        how = "with neighbours" if self.neighbours else "without neighbours"
        return f"noise {before} before, {after} after" + ("" if self.unchanged else f", {how}")


@dataclass(frozen=True)
class Outcome:
    """What became of one scan, or of a file that is none."""

    status: Status
    path: Path
    detail: str = ""
    account: Account | None = None  # if a result was written at `path`

    @classmethod
    def made(cls, result: Path, account: Account) -> Outcome:
        """Return the outcome of a scan that has got its result."""
        status = Status.UNCHANGED if account.unchanged else Status.DONE
        return cls(status, result, account.unchanged, account)

    @classmethod
    def of(cls, error: FileError) -> Outcome:
        """Return the outcome of what was skipped or has failed."""
        status = Status.SKIPPED if isinstance(error, NotAScanError) else Status.FAILED
        return cls(status, error.path, error.cause)

    def __str__(self) -> str:
        place = f"{self.path}: {self.detail}" if self.detail else str(self.path)
        return place if self.status is Status.FAILED else f"{self.status}: {place}"


class Listener(Protocol):
    """Hears how a run goes."""

    shows_progress: bool

    def show(self, line: str) -> None:
        """Take a line of the listing."""

    def complain(self, line: str) -> None:
        """Take an error."""

    def progress(self, label: str) -> AbstractContextManager[Callable[[float], None]]:
        """Give a callback that takes the fraction of a step that is done."""


def tell(listener: Listener, outcome: Outcome) -> None:
    """Pass on an outcome, as an error if it is one."""
    (listener.complain if outcome.status is Status.FAILED else listener.show)(str(outcome))
    if outcome.account:
        listener.show(f"  {outcome.account}")
        for flag in outcome.account.flags:
            listener.show(f"  look at it: {flag}")
