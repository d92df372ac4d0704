"""Denoising a Dask array: whole slices in each chunk, and one noise spectrum for them all."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from dask.delayed import delayed

from fdsc import _arguments as arguments
from fdsc._arguments import Array

if TYPE_CHECKING:
    from fdsc._denoiser import Denoiser


def denoise_lazily(
    denoiser: "Denoiser", image: Any, mask: Any, spacing: Sequence[float] | None
) -> Any:
    """The same pixels as for the array in memory, in the image's own chunks."""
    # A stand-in of the same dtype and dimensions shows wrong arguments now, not on a worker.
    arguments.samples("image", np.empty((0,) * image.ndim, image.dtype))
    arguments.check_shape("image", image.shape)
    arguments.check_order(image.shape)
    arguments.stack_spacing(spacing, image.ndim)
    if mask is not None:
        mask = da.asarray(mask)
        arguments.check_mask(mask, image.shape)

    reach = denoiser._reach(spacing) if image.ndim == 3 else 0
    volume = (image if image.ndim == 3 else image[np.newaxis]).rechunk(("auto", -1, -1))
    depths = volume.chunks[0]
    if image.ndim == 3 and image.chunksize[0] < max(depths):
        depths = image.chunks[0]
    reach = min(reach, len(volume) - 1)
    chunks = (ensure_minimum_chunksize(reach, depths), *volume.chunks[1:])
    arrays = [volume] if mask is None else [volume, da.broadcast_to(mask, volume.shape)]
    arrays = [array.rechunk(chunks) for array in arrays]

    # Which slices the model needs shows only as they are read, so its task fetches them itself.
    fitted = delayed(partial(denoiser._fitted_to, volume.shape, partial(_fetch, arrays)))()
    blocks = [overlap(array, depth={0: reach}, boundary="none") for array in arrays]
    dtype = arguments.result_dtype(image.dtype)
    result = da.map_blocks(
        _denoise_block,
        *blocks,
        denoiser=fitted,
        spacing=spacing,
        reach=reach,
        depths=chunks[0],
        chunks=chunks,
        meta=da.utils.meta_from_array(volume, dtype=dtype),
    )
    return (result if image.ndim == 3 else result[0]).rechunk(image.chunks)


def _fetch(arrays: list[Any], sample: list[int]) -> list[Array]:
    return [array[sample].compute() for array in arrays]


def _denoise_block(
    block: Array,
    mask: Array | None = None,
    *,
    denoiser: "Denoiser",
    spacing: Sequence[float] | None,
    reach: int,
    depths: tuple[int, ...],
    block_id: tuple[int, ...],
) -> Array:
    first = reach if block_id[0] > 0 else 0
    return denoiser._part(block, mask, spacing, slice(first, first + depths[block_id[0]]))
