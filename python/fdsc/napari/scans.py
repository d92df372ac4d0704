"""Scans as lazy layers, and results back into files like their source."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from napari.layers import Image
from napari.utils.notifications import show_warning
from numpy.typing import NDArray

import fdsc.io
from fdsc.evaluation.windows import automatic_window

# Keys of a layer's metadata: the scan that it comes from, and how it was denoised.
SCAN, DESCRIPTION = "fdsc_scan", "fdsc_description"
MOST_SCANS = 64  # a study has fewer; more is an archive, and would bury the list of layers


def reader_for(path: str | list[str]) -> Callable[[Any], list[Image]]:
    """Accept any path. napari names a reader before it asks, and a refusal could give no cause."""
    return read_layers


def read_layers(path: str | list[str]) -> list[Image]:
    """A layer for each scan in a file or a tree of folders. Only the largest is visible."""
    first, *others = [path] if isinstance(path, str) else path
    if others:
        raise ValueError("fdsc puts slices in order itself; open their folder")
    layers, errors = [], []
    for count, finding in enumerate(_scans_and_damage(Path(first)), start=1):
        if count > MOST_SCANS:
            raise ValueError(f"{first} holds over {MOST_SCANS} scans; open a folder inside it")
        try:
            if isinstance(finding, fdsc.io.FileError):
                raise finding
            layers += _layers_of(finding)
        except fdsc.io.FileError as error:
            errors.append(error)
    if not layers:
        fdsc.io.read(first)  # raises the cause, unless that lies in the pixels
        raise errors[0]
    for failure in errors:
        show_warning(f"Not opened: {failure}")
    layers.sort(key=lambda layer: layer.data.size)
    layers[-1].visible = True
    return layers


def can_save(layer: Any) -> bool:
    """Whether it is a result whose source has a header to write it with."""
    return layer is not None and {SCAN, DESCRIPTION} <= layer.metadata.keys()


def save(path: str, layer: Image, progress: Callable[[float], None]) -> str:
    """Write a result, and say so. It replaces no image but an earlier result of the same scan."""
    values, scan, description = layer.data, layer.metadata[SCAN], layer.metadata[DESCRIPTION]

    def slices() -> Iterator[NDArray[Any]]:
        for done, index in enumerate(np.ndindex(values.shape[:-2])):
            progress(done / len(scan))
            yield values[index]

    fdsc.io.write(path, slices(), like=scan, description=description, overwrite=True)
    return f"Saved {path}."


def _scans_and_damage(path: Path) -> Iterator[fdsc.io.Scan | fdsc.io.FileError]:
    return (found for found in fdsc.io.find(path) if not isinstance(found, fdsc.io.NotAScanError))


def _layers_of(scan: fdsc.io.Scan) -> list[Image]:
    """Stacks of one size and spacing, such as phases, share a layer."""
    name = f"{scan.path.absolute().name} {scan.title()}".strip()
    if scan.gap:
        show_warning(f"{name}: {scan.gap}")
    stacks = scan.stacks
    if len({(len(stack), stack[0].shape, stack.spacing) for stack in stacks}) == 1:
        return [_layer(stacks, name, {SCAN: scan})]
    return [
        _layer([stack], f"{name}, stack {n}", {SCAN: scan}) for n, stack in enumerate(stacks, 1)
    ]


def _layer(stacks: Sequence[fdsc.io.Stack], name: str, metadata: dict[str, Any]) -> Image:
    first = stacks[0]
    middle = first[len(first) // 2]
    data = da.map_blocks(
        partial(_read_block, stacks),
        chunks=((1,) * len(stacks), (1,) * len(first), *zip(middle.shape)),
        meta=np.empty((0,) * 4, middle.dtype),
        name=f"fdsc-{uuid4()}",  # napari caches by name, and a file may change between two openings
    )
    if len(stacks) == 1:
        data = data[0] if len(first) > 1 else data[0, 0]
    spacing = first.spacing or ()
    unknown = data.ndim - len(spacing)
    layer = Image(
        data,
        name=name,
        metadata=metadata,
        scale=(1,) * unknown + spacing,
        units=("pixel",) * unknown + ("mm",) * len(spacing),
        contrast_limits=(window := automatic_window(middle)),
        rgb=False,
        visible=False,
    )
    values = np.append(middle[np.isfinite(middle)], window)
    layer.contrast_limits_range = values.min(), values.max()
    return layer


def _read_block(stacks: Sequence[fdsc.io.Stack], block_id: tuple[int, ...]) -> NDArray[Any]:
    return stacks[block_id[0]][block_id[1]][np.newaxis, np.newaxis]
