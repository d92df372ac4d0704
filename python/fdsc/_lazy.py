"""Denoising a Dask array: whole slices in each chunk, and one noise spectrum for them all."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from dask.delayed import delayed

from fdsc import _arguments as arguments
from fdsc._arguments import Array
from fdsc._engine import Engine
from fdsc._series import Series


def denoise_lazily(engine: Engine, series: Series) -> Any:
    """The same pixels as for the array in memory, in the image's own chunks."""
    image = series.image
    # A stand-in of the same dtype shows wrong arguments now, not on a worker.
    level = None if np.ndim(series.noise_level) else series.noise_level
    stand_in = np.zeros((1,) * image.ndim, image.dtype)
    some_level = 1.0 if np.ndim(series.noise_level) else level
    engine.part(Series(stand_in, None, some_level, series.spacing))

    volume = image[np.newaxis] if image.ndim == 2 else image
    own_depths = volume.chunks[0]
    volume = volume.rechunk(("auto", *[-1] * (volume.ndim - 1)))
    depths = min(own_depths, volume.chunks[0], key=max)
    reach = min(engine.reach(series.spacing), len(volume) - 1)
    chunks = (ensure_minimum_chunksize(reach, depths), *volume.chunks[1:])
    given = {"image": volume, "mask": series.mask, "noise_level": series.noise_level}
    arrays = {
        name: da.broadcast_to(da.asarray(values), volume.shape).rechunk(chunks)
        for name, values in given.items()
        if np.ndim(values)
    }

    # Which slices the model needs shows only as they are read, so its task fetches them itself.
    fitted = delayed(partial(engine.fitted_to, volume.shape, partial(_fetch, arrays)))()
    result = da.map_blocks(
        _denoise_block,
        *(overlap(array, depth={0: reach}, boundary="none") for array in arrays.values()),
        names=tuple(arrays),
        engine=fitted,
        level=level,
        spacing=series.spacing,
        reach=reach,
        depths=chunks[0],
        chunks=chunks,
        meta=da.utils.meta_from_array(volume, dtype=arguments.result_dtype(image.dtype)),
    )
    return (result[0] if image.ndim == 2 else result).rechunk(image.chunks)


def _fetch(arrays: dict[str, Any], sample: list[int]) -> tuple[Array, Array | None]:
    mask = arrays["mask"][sample].compute() if "mask" in arrays else None
    return arrays["image"][sample].compute(), mask


def _denoise_block(
    *blocks: Array,
    names: tuple[str, ...],
    engine: Engine,
    level: float | None,
    spacing: Sequence[float] | None,
    reach: int,
    depths: tuple[int, ...],
    block_id: tuple[int, ...],
) -> Array:
    given = {"noise_level": level} | dict(zip(names, blocks, strict=True))
    first = reach if block_id[0] > 0 else 0
    return engine.part(Series(**given, spacing=spacing), slice(first, first + depths[block_id[0]]))
