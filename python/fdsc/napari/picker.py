"""The choice of a layer, and of the axis across its slices."""

from typing import Any

from napari.components import LayerList
from napari.layers import Image
from qtpy.QtCore import QObject, QSignalBlocker, Signal
from qtpy.QtWidgets import QComboBox

from fdsc.napari.display import PREVIEW
from fdsc.napari.geometry import likely_axis, spacing_of
from fdsc.napari.volume import Volume

_PIXELS_AND_PLACE = ("data", "scale", "translate", "rotate", "shear", "affine", "units")


class Picker(QObject):
    """Two boxes that keep up with the viewer's layers."""

    changed = Signal()  # the choice, or the chosen layer's pixels or geometry

    def __init__(self, layers: LayerList) -> None:
        super().__init__()
        self._layers = layers
        self._listed: list[Image] = []
        self._shape: tuple[int, ...] = ()
        self.source: Image | None = None
        self.layer, self.slices = QComboBox(), QComboBox()
        # A long name must not widen the dock.
        self.layer.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.layer.currentIndexChanged.connect(self._choose)
        self.slices.currentIndexChanged.connect(self.changed)
        for event in (layers.events.inserted, layers.events.removed, layers.events.renamed):
            event.connect(self._list_layers)
        self._list_layers()

    @property
    def axis(self) -> int:
        """The one across the slices, counted from the end."""
        return int(self.slices.currentData() or -3)

    def volume(self) -> Volume:
        """The chosen pixels. Raises ValueError, with advice, if they cannot be denoised."""
        if (source := self.source) is None:
            raise ValueError("Open a scan, or add an image layer.")
        if source.rgb:
            raise ValueError("This layer is RGB, and fdsc needs grey values. Split its channels.")
        if source.multiscale:
            raise ValueError(
                "This layer is multiscale. Add its full resolution, layer.data[0], as a layer."
            )
        return Volume(source.data, self.axis, spacing_of(source, self.axis))

    def _list_layers(self) -> None:
        images = [layer for layer in self._layers if isinstance(layer, Image)]
        self._listed = [layer for layer in reversed(images) if PREVIEW not in layer.metadata]
        visible = [layer for layer in self._listed if layer.visible]
        liked = [self.source, self._layers.selection.active, *visible, *self._listed]
        if self.source is None:  # a reader adds its hidden layers first
            liked = [layer for layer in liked if layer in visible]
        chosen = next((self._listed.index(one) for one in liked if one in self._listed), -1)
        with QSignalBlocker(self.layer):
            self.layer.clear()
            self.layer.addItems([layer.name for layer in self._listed])
            self.layer.setCurrentIndex(chosen)
        self._choose(chosen)

    def _choose(self, place: int) -> None:
        source = self._listed[place] if place >= 0 else None
        if source == self.source:
            return
        for name in _PIXELS_AND_PLACE:
            if self.source is not None:
                getattr(self.source.events, name).disconnect(self._source_changed)
            if source is not None:
                getattr(source.events, name).connect(self._source_changed)
        self.source, self._shape = source, (0,)
        self._source_changed()

    def _source_changed(self, _: Any = None) -> None:
        source = self.source
        shape = () if source is None or source.rgb else tuple(source.data.shape)
        if shape != self._shape:
            self._shape = shape
            with QSignalBlocker(self.slices):
                self.slices.clear()
                for axis in (-3, -2, -1) if len(shape) > 2 else ():
                    rows, columns = (shape[other] for other in (-3, -2, -1) if other != axis)
                    self.slices.addItem(f"{shape[axis]} of {rows}×{columns}, axis {axis}", axis)
                if self.slices.count():
                    self.slices.setCurrentIndex(self.slices.findData(likely_axis(source)))
            self.slices.setEnabled(len(shape) > 2)
        self.changed.emit()
