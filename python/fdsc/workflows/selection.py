"""Pick series by their description, kernel or thickness."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the command parses conditions before it loads NumPy
    from fdsc.io.scan import Scan

KEYS = ("description", "kernel", "thickness")
THICKNESS_TOLERANCE = 0.005  # mm, so that 0.63 finds 0.625
_NUMBER = r"\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*"


@dataclass(frozen=True)
class Condition:
    """Text that an attribute holds, or the range that the thickness lies in."""

    key: str
    wanted: str | tuple[float, float]

    @classmethod
    def parse(cls, text: str) -> Condition:
        """Read ``KEY=VALUE``."""
        key, _, value = (part.strip().casefold() for part in text.partition("="))
        if key not in KEYS or not value:
            raise ValueError(f"{text!r} is not description=TEXT, kernel=TEXT or thickness=MM")
        if key != "thickness":
            return cls(key, value)
        found = re.fullmatch(f"{_NUMBER}(?:[-–]{_NUMBER})?(?:mm)?", value)
        if not found:
            raise ValueError(f"{value!r} is not a thickness in mm such as 1.25, or 0.5-1.5")
        ends = float(found[1]), float(found[2] or found[1])
        return cls(key, (min(ends), max(ends)))

    def holds_for(self, value: str | float | None) -> bool:
        """Tell whether an attribute meets it."""
        if isinstance(self.wanted, str):
            # Only * and ? are special, since descriptions hold brackets.
            return fnmatchcase(str(value).casefold(), f"*{self.wanted.replace('[', '[[]')}*")
        low, high = self.wanted
        thickness = float(value or math.nan)
        return round(max(low - thickness, thickness - high), 6) <= THICKNESS_TOLERANCE


@dataclass(frozen=True)
class Selection:
    """A scan must meet one condition for each key that has any."""

    conditions: Sequence[Condition] = ()

    def why_not(self, scan: Scan) -> str:
        """Say by which key a scan is left out, without quoting its header; else nothing."""
        found = scan.reconstruction() if self.conditions else None
        for key in KEYS:
            verdicts = [c.holds_for(getattr(found, key)) for c in self.conditions if c.key == key]
            if verdicts and not any(verdicts):
                return f"not selected by its {key}"
        return ""
