"""Where a layer's slices lie: their axis, their spacing, and which one is in view."""

import math
from typing import Any

import numpy as np
from napari.components import Dims
from napari.layers import Image
from numpy.typing import NDArray

from fdsc.napari.scans import SCAN

Index = tuple[int, ...]


def likely_axis(layer: Image) -> int:
    """The axis across the slices: of the last three, the one unlike the two others."""
    if layer.ndim > 2 and SCAN not in layer.metadata:
        for sizes in (_voxel_size(layer)[-3:], layer.data.shape[-3:]):
            odd = [axis for axis in (-3, -2, -1) if _are_alike(*np.delete(sizes, axis))]
            if len(odd) == 1:
                return odd[0]
    return -3


def spacing_of(layer: Image, axis: int) -> tuple[float, ...] | None:
    """`(z, y, x)` in one unit, or None if the layer gives no distance between its slices."""
    sizes, units = _voxel_size(layer)[-3:], layer.units[-3:]
    is_unset = np.all(sizes == 1) and str(units[-1]) == "pixel"
    if layer.ndim < 3 or is_unset or len({unit.dimensionality for unit in units}) > 1:
        return None
    return sizes[axis], *np.delete(sizes, axis)


def slice_in_view(layer: Image, axis: int, dims: Dims) -> Index:
    """The index of its first pixel. Raises ValueError, with advice, if none is in view."""
    plane = np.delete([-3, -2, -1], axis)
    if dims.ndisplay != 2 or {shown - dims.ndim for shown in dims.displayed} != set(plane):
        raise ValueError("The preview needs a 2-D view of the slices. Apply works in any view.")
    point = np.array(dims.point[-layer.ndim :])
    if dims.units is not None:  # the world may have a smaller unit than the layer
        point *= _in_base_units(dims.units[-layer.ndim :]) / _in_base_units(layer.units)
    index = np.round(layer.world_to_data(point)).astype(int)
    index[plane] = 0
    if np.any((index < 0) | (index >= layer.data.shape)):
        raise ValueError("The layer has no slice here.")
    return tuple(index.tolist())


def placement(layer: Image, index: Index | None = None) -> dict[str, Any]:
    """Keywords for a layer whose first pixel lies on the pixel `index` of this one."""
    affine = layer.affine.affine_matrix.copy()
    if index is not None:
        affine[:-1, -1] += _step(layer, index)
    names = ("scale", "translate", "rotate", "shear", "units", "axis_labels")
    return {name: getattr(layer, name) for name in names} | {"affine": affine, "rgb": False}


def _are_alike(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=1e-4)  # headers round their sizes


def _voxel_size(layer: Image) -> NDArray[np.float64]:
    """Some readers put it into the affine, and not the scale."""
    steps = [_step(layer, index) for index in np.eye(layer.ndim)]
    return np.asarray(np.linalg.norm(steps, axis=1) * _in_base_units(layer.units))


def _step(layer: Image, index: Any) -> NDArray[np.float64]:
    return np.asarray(
        np.subtract(layer.data_to_world(index), layer.data_to_world(np.zeros(layer.ndim)))
    )


def _in_base_units(units: Any) -> NDArray[np.float64]:
    return np.array([(1.0 * unit).to_base_units().magnitude for unit in units])
