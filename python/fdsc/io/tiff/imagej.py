"""The sizes and the calibration that ImageJ's description gives."""

import math
import re
from typing import Any

from fdsc.io.geometry import millimetres

_STRAIGHT_LINE = 0  # of ImageJ's calibration functions


def calibration(fields: dict[str, Any]) -> tuple[float, float]:
    """Return the slope and the intercept. ImageJ stores signed values with one of −32768."""
    if fields.get("cf") != _STRAIGHT_LINE:
        return 1.0, 0.0
    return float(fields.get("c1", 1)) or 1.0, float(fields.get("c0", 0))


def units(fields: dict[str, Any]) -> list[float | None]:
    """Return the units of z, y and x, as `millimetres` does. Inches are a printer's."""
    names = (str(fields.get(f"{axis}unit", fields["unit"])) for axis in ("z", "y", ""))
    plain = (re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), n) for n in names)
    return [math.nan if name.startswith("inch") else millimetres(name) for name in plain]


def slice_step(fields: dict[str, Any], axis: str) -> float:
    """Return the distance between pages along `axis`. ImageJ leaves out a distance of 1."""
    default = 1.0 if axis in ("Z", "I") and "unit" in fields else math.nan
    return math.nan if axis == "T" else abs(float(fields.get("spacing", default)))
