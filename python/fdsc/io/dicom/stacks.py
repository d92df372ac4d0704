"""Sort the frames of a series into stacks, each in spatial order."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fdsc.io.dicom.attributes import Numbers
from fdsc.io.dicom.header import Frame, Header
from fdsc.io.geometry import Grid, first_skip, missing_between
from fdsc.io.plane import Array

SAME_POSITION = 1e-3  # mm
SAME_DIRECTION = 1e-3  # of a direction cosine, or mm of pixel spacing
ROUNDED_POSITION = 0.1  # mm by which scanners round positions
EVEN_SPACING = 0.1, 0.25  # of a step: always allowed, and the most; a gap drifts by a third or more
GAP = 1.7  # times the steps beside it; a missing slice makes 2, less what rounding takes


def sort_into_stacks(headers: list[Header]) -> Iterator[tuple[list[Frame], Grid]]:
    """Yield the frames of each stack, and their geometry."""
    for size, frames in _parallel_sets(headers):
        frames.sort(key=lambda frame: frame.number)
        normal = frames[0].normal
        unplaced = len(frames) > 1 and len({(f.position, f.acquisition) for f in frames}) == 1
        if normal is None or not frames[0].position or unplaced:
            sizes = _sizes(frames[0], abs(sum(frames[0].distance)))
            grid = Grid((len(frames), *size), sizes, uneven=bool(_skipped_number(frames)))
            repeats = unplaced and any(frames[0].position)  # converters write 0 for "unknown"
            yield frames, replace(grid, depths=(0.0,) * len(frames) * repeats)
            continue
        depths = np.array([frame.position for frame in frames]) @ normal
        placed = [(float(depths[i]), frames[i]) for i in np.argsort(depths, kind="stable")]
        for acquisition in _acquisitions(placed):
            for stack in _repeats(acquisition):
                yield stack, _grid(stack, size, normal)


def _parallel_sets(headers: list[Header]) -> list[tuple[tuple[int, int], list[Frame]]]:
    """Group frames that agree in size, orientation and pixel spacing."""
    known: dict[object, list[Numbers]] = defaultdict(list)
    sets: dict[tuple[object, ...], tuple[tuple[int, int], list[Frame]]] = {}
    for header in headers:
        own_file = header.path if len(header.frames) > 1 else None
        for frame in header.frames:
            plane = frame.orientation + frame.pixel_spacing
            kind = (header.size, own_file, len(frame.position), len(plane))
            if plane not in known[kind]:
                close = (p for p in known[kind] if np.allclose(p, plane, atol=SAME_DIRECTION))
                plane = next(close, plane)
            if (kind, plane) not in sets:
                known[kind].append(plane)
                sets[kind, plane] = header.size, []
            sets[kind, plane][1].append(frame)
    return list(sets.values())


def _acquisitions(placed: list[tuple[float, Frame]]) -> list[list[tuple[float, Frame]]]:
    """Part acquisitions that overlap. Those of a step-and-shoot scan follow on, and stay one."""
    groups = defaultdict(list)
    for depth, frame in placed:
        groups[frame.acquisition].append((depth, frame))
    parts = list(groups.values())
    overlap = any(b[0][0] < a[-1][0] + SAME_POSITION for a, b in itertools.pairwise(parts))
    if not overlap or len(parts) == len(placed):  # some scanners count every image
        return [placed]
    return sorted(parts, key=lambda part: min((f.number, f.index) for _, f in part))


def _repeats(placed: list[tuple[float, Frame]]) -> list[list[Frame]]:
    """Deal frames at one position to separate stacks, in the order of their numbers."""
    piles: list[list[Frame]] = []
    last = -np.inf
    for depth, frame in placed:
        if depth - last > SAME_POSITION:
            piles.append([])
        piles[-1].append(frame)
        last = depth
    for pile in piles:
        pile.sort(key=lambda frame: (frame.number, frame.index))
    return [[frame for frame in layer if frame] for layer in itertools.zip_longest(*piles)]


def _grid(stack: list[Frame], size: tuple[int, int], normal: Array) -> Grid:
    first, shape = stack[0], (len(stack), *size)
    positions = np.array([frame.position for frame in stack])
    distance, onward = abs(sum(first.thickness)), normal
    if len(stack) > 1:
        step = (positions[-1] - positions[0]) / (len(stack) - 1)
        drift = positions - np.linspace(positions[0], positions[-1], len(stack))
        least, most = np.multiply(EVEN_SPACING, np.linalg.norm(step))
        if np.abs(drift).max() > np.clip(ROUNDED_POSITION, least, most):
            return Grid(shape, _sizes(first, 0), uneven=True, depths=tuple(positions @ normal))
        distance = step @ normal
        onward = step / distance
    directions = np.column_stack([first.orientation[:3], first.orientation[3:], onward])
    return Grid(shape, _sizes(first, distance), directions=directions, origin=positions[0])


def _sizes(frame: Frame, distance: float) -> tuple[float, ...]:
    return distance, *(frame.pixel_spacing or (0, 0))


def find_gap(stack: list[Frame], grid: Grid) -> str:
    """Say where a stack skips a slice, by its positions or, without them, by its numbers."""
    if not grid.uneven:
        return ""
    if len({frame.position for frame in stack}) > 1 and stack[0].normal is not None:
        # One step spans two or more of those on either side of it.
        steps = np.linalg.norm(np.diff([frame.position for frame in stack], axis=0), axis=1)
        beside = np.pad(steps, 1)
        wide = np.flatnonzero(steps > GAP * np.maximum(beside[:-2], beside[2:]))
        pair = (stack[wide[0]], stack[wide[0] + 1]) if len(wide) else None
    else:
        pair = _skipped_number(stack)
    return missing_between(pair[0].path, pair[1].path) if pair else ""


def _skipped_number(stack: list[Frame]) -> tuple[Frame, Frame] | None:
    index = first_skip([int(sum(frame.number)) for frame in stack])
    return None if index is None else (stack[index], stack[index + 1])
