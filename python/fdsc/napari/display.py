"""The layers that show a preview or a result over their source."""

from typing import Any

import numpy as np
from napari.components import LayerList
from napari.layers import Image
from vispy.gloo import get_current_canvas

from fdsc.evaluation.windows import removed_window
from fdsc.napari.geometry import Index, placement
from fdsc.napari.volume import Array

PREVIEW = "fdsc_preview"  # a key of the metadata
LOOK = ("contrast_limits", "colormap", "gamma", "interpolation2d")


def denoised_layer(source: Image, values: Array, **keywords: Any) -> Image:
    """A layer in the window of its source."""
    layer = Image(values, **{name: getattr(source, name) for name in LOOK}, **keywords)
    layer.contrast_limits_range = source.contrast_limits_range
    return layer


def removed_layer(values: Array, **keywords: Any) -> Image:
    """A layer in a window about zero."""
    return Image(values, contrast_limits=_window_about_zero(values), **keywords)


def add_above_images(layers: LayerList, layer: Image) -> None:
    """No image then hides it, and it hides no labels or shapes."""
    images = [place for place, other in enumerate(layers) if isinstance(other, Image)]
    layers.insert(images[-1] + 1, layer)


def guard_removals(layers: LayerList) -> None:
    """napari frees a layer's buffers in whichever OpenGL context is current. Unless that is the
    canvas's own, Mesa crashes at the next change of size, such as a closing dock makes."""
    layers.events.removing.connect(_enter_canvas_context)


def _enter_canvas_context() -> None:
    if (canvas := get_current_canvas()) is not None:
        canvas.set_current()


class Preview:
    """Layers of one slice, which lie where that slice does, and so never show over another."""

    def __init__(self, layers: LayerList) -> None:
        self._layers = layers
        self.denoised: Image | None = None
        self.removed: Image | None = None
        guard_removals(layers)

    def show(self, source: Image, index: Index, denoised: Array, removed: Array | None) -> None:
        place, selection = placement(source, index), set(self._layers.selection)
        keywords = place | {"metadata": {PREVIEW: True}}
        if self.denoised is None:
            self.denoised = denoised_layer(source, denoised, name="fdsc preview", **keywords)
            self._add(self.denoised, selection)
        else:
            _update(self.denoised, denoised, place["affine"])
        if removed is None:
            self._remove(self.removed)
            self.removed = None
        elif self.removed is None:
            self.removed = removed_layer(removed, name="fdsc preview, removed", **keywords)
            self._add(self.removed, selection)
        else:
            # Otherwise the window stays, so that a change of strength shows.
            if not np.any(self.removed.data > 0):
                self.removed.contrast_limits = _window_about_zero(removed)
            _update(self.removed, removed, place["affine"])

    def follow(self, source: Image) -> None:
        """Take over its window and colours."""
        if self.denoised is not None:
            for name in LOOK:
                setattr(self.denoised, name, getattr(source, name))

    def clear(self) -> None:
        shown = self.removed, self.denoised
        self.denoised = self.removed = None
        for layer in shown:
            self._remove(layer)

    def _add(self, layer: Image, selection: set[Any]) -> None:
        add_above_images(self._layers, layer)
        self._layers.selection = selection  # the user's controls stay where they were

    def _remove(self, layer: Image | None) -> None:
        if layer is not None and layer in self._layers:
            self._layers.remove(layer)


def _update(layer: Image, values: Array, affine: Array) -> None:
    layer.data = values
    if not np.array_equal(layer.affine.affine_matrix, affine):
        layer.affine = affine


def _window_about_zero(removed: Array) -> tuple[float, float]:
    sample = 2**16  # values
    return removed_window(removed.flat[:: max(1, removed.size // sample) | 1])
