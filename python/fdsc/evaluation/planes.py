"""The planes that a report shows: as many as fit into it, without loss and at full resolution."""

import base64
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fdsc.evaluation.images import Slices, middle, spread

Planes = dict[str, NDArray[Any]]  # the same plane of each image

MOST_PIXELS = 2**24  # of an image in one view, so that a browser holds what packs very well
MOST_REFORMATS = 48
REFORMAT_PIXELS = 2**22  # of an image, gathered for each reformatted view
REFORMAT_SHARE = 0.2  # of the room, for each of the two
PADDING_CODE = -(2**15)  # NaN, among 16-bit integers


def views(
    images: Mapping[str, Slices], spacing: Sequence[float] | None, room: int
) -> dict[str, dict[str, Any]]:
    """Describe the axial view and, for a stack, the two across it, in about `room` characters."""
    first = next(iter(images.values()))
    shape = len(first), *np.shape(first[0])
    sizes = (1, 1) if spacing is None else [size and float(size) for size in spacing]
    z, y, x = (None, *sizes)[-3:]
    across = {}
    if shape[0] > 1 and len({np.shape(first[i]) for i in spread(shape[0], 16)}) == 1:
        for name, axis, size in (("Coronal", 0, x), ("Sagittal", 1, y)):
            length = shape[0] * shape[2 - axis]
            most = min(MOST_REFORMATS, max(1, REFORMAT_PIXELS // length))
            across[name] = axis, spread(shape[1 + axis], most), z and size and z / size

    found, share = {}, int(REFORMAT_SHARE * room)
    gathered = _gathered(images, [(axis, places) for axis, places, _ in across.values()])
    for (name, (axis, places, aspect)), stacks in zip(across.items(), gathered, strict=True):
        view, used = _fitted(partial(_planes_at, stacks), places, share)
        found[name] = view | {"count": shape[1 + axis], "aspect": aspect}
        room -= used
    axial, _ = _fitted(partial(_planes_at, images), range(shape[0]), room)
    return {"Axial": axial | {"count": shape[0], "aspect": y and x and y / x}, **found}


def _planes_at(stacks: Mapping[str, Slices], index: int) -> Planes:
    return {name: np.asarray(stack[index]) for name, stack in stacks.items()}


def _gathered(images: Mapping[str, Slices], cuts: list[tuple[int, list[int]]]) -> list[Planes]:
    """Read each slice once, for some of its rows or columns. The last slice comes out on top."""
    stacks: list[Planes] = [{} for _ in cuts]
    for name, image in images.items() if cuts else ():
        planes = (np.asarray(image[z]) for z in range(len(image)))
        lines = [[np.moveaxis(p, axis, 0)[places] for axis, places in cuts] for p in planes]
        for stack, cut in zip(stacks, zip(*lines, strict=True), strict=True):
            stack[name] = np.stack(cut[::-1], axis=1)
    return stacks


def _fitted(
    read: Callable[[int], Planes], places: Sequence[int], room: int
) -> tuple[dict[str, Any], int]:
    """Pack evenly spread planes, and say what room they take. Only one that is too large is cut."""

    @cache
    def packed(index: int, side: int) -> dict[str, dict[str, str]]:
        return {name: _packed(middle(plane, side)) for name, plane in read(index).items()}

    def length(indices: list[int], side: int) -> int:
        return sum(len(str(packed(index, side))) for index in indices)

    central = spread(len(places), 1)
    whole = next(iter(read(central[0]).values())).shape
    side = max(whole) if math.prod(whole) <= MOST_PIXELS else math.isqrt(MOST_PIXELS)
    while (one := length(central, side)) > room:
        side = int(0.95 * side * (room / one) ** 0.5)
    rows, columns = (min(extent, side) for extent in whole)
    count = max(1, min(room // one, MOST_PIXELS // (rows * columns)))
    while (used := length(shown := spread(len(places), count), side)) > room:
        count = max(1, len(shown) * room // used)
    view = {
        "shape": (rows, columns),
        "whole": whole,
        "places": [places[index] for index in shown],
        "planes": [packed(index, side) for index in shown],
    }
    return view, used


def _packed(plane: NDArray[Any]) -> dict[str, str]:
    """In the narrowest type that holds every value. Bytes of one rank deflate best together."""
    is_data = np.isfinite(plane)
    with np.errstate(invalid="ignore", over="ignore"):
        stored: NDArray[Any] = plane.astype("<i2")
        if np.array_equal((stored == plane) & (stored != PADDING_CODE), is_data):
            stored[~is_data] = PADDING_CODE
        else:
            is_single = np.array_equal(plane.astype(np.float32), plane, equal_nan=True)
            stored = plane.astype("<f4" if is_single else "<f8")
    ranks = np.ascontiguousarray(stored).view(np.uint8).reshape(-1, stored.itemsize).T
    data = base64.b64encode(zlib.compress(ranks.tobytes(), 3)).decode()
    return {"type": stored.dtype.name, "bytes": data}
