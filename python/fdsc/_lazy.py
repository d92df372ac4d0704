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
    denoiser: "Denoiser", image: Any, mask: Any, spacing: Sequence[float] | None, noise_level: Any
) -> Any:
    """The same pixels as for the array in memory, in the image's own chunks."""
    # A stand-in of the same dtype and dimensions shows wrong arguments now, not on a worker.
    arguments.samples("image", np.empty((0,) * image.ndim, image.dtype))
    arguments.check_shape("image", image.shape)
    arguments.check_order(image.shape)
    maps = {}
    if mask is not None:
        maps["mask"] = da.asarray(mask)
        arguments.check_mask(maps["mask"], image.shape)
        if not isinstance(mask, da.Array):
            arguments.check_not_empty(mask)
    if np.ndim(noise_level) > 0:
        maps["level"], noise_level = da.asarray(noise_level), None
        arguments.check_fit("noise_level", maps["level"].shape, image.shape)

    reach = denoiser.reach(spacing)
    volume = (image if image.ndim == 3 else image[np.newaxis]).rechunk(("auto", -1, -1))
    depths = volume.chunks[0]
    if image.ndim == 3 and image.chunksize[0] < max(depths):
        depths = image.chunks[0]
    reach = min(reach, len(volume) - 1)
    chunks = (ensure_minimum_chunksize(reach, depths), *volume.chunks[1:])
    arrays = {"image": volume} | {name: da.broadcast_to(maps[name], volume.shape) for name in maps}
    arrays = {name: array.rechunk(chunks) for name, array in arrays.items()}

    # Which slices the model needs shows only as they are read, so its task fetches them itself.
    fitted = delayed(partial(denoiser._fitted_to, volume.shape, partial(_fetch, arrays)))()
    blocks = [overlap(array, depth={0: reach}, boundary="none") for array in arrays.values()]
    dtype = arguments.result_dtype(image.dtype)
    result = da.map_blocks(
        _denoise_block,
        *blocks,
        names=tuple(arrays),
        denoiser=fitted,
        noise_level=arguments.optional_number("noise_level", noise_level),
        spacing=spacing,
        reach=reach,
        depths=chunks[0],
        chunks=chunks,
        meta=da.utils.meta_from_array(volume, dtype=dtype),
    )
    return (result if image.ndim == 3 else result[0]).rechunk(image.chunks)


def _fetch(arrays: dict[str, Any], sample: list[int]) -> tuple[Array, Array | None]:
    mask = arrays["mask"][sample].compute() if "mask" in arrays else None
    return arrays["image"][sample].compute(), mask


def _denoise_block(
    *blocks: Array,
    names: tuple[str, ...],
    denoiser: "Denoiser",
    noise_level: float | None,
    spacing: Sequence[float] | None,
    reach: int,
    depths: tuple[int, ...],
    block_id: tuple[int, ...],
) -> Array:
    first = reach if block_id[0] > 0 else 0
    given, wanted = dict(zip(names, blocks, strict=True)), slice(first, first + depths[block_id[0]])
    level = given.get("level", noise_level)
    return denoiser._part(given["image"], given.get("mask"), level, spacing, wanted)
