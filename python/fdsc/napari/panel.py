"""The dock widget: a live preview of one slice, and buttons that denoise and save the rest."""

from collections.abc import Callable
from functools import partial
from typing import Any

import napari
from napari.layers import Image
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtWidgets import (
    QApplication,
    QCheckBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

import fdsc
from fdsc.napari import display, scans
from fdsc.napari.controls import Controls
from fdsc.napari.geometry import Index, placement, slice_in_view
from fdsc.napari.picker import Picker
from fdsc.napari.volume import Array, Progress, Volume
from fdsc.napari.worker import Job, Worker

_SAVE_AS = "Save as: no extension for a folder of slices, or .nii.gz, .nrrd, .mha, .tif, .npy"


class Panel(QWidget):
    """What "Denoise CT" in the Plugins menu opens."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self._dims, self._layers = napari_viewer.dims, napari_viewer.layers
        self.picker, self.controls = Picker(self._layers), Controls()
        self.preview = display.Preview(self._layers)
        self.shows_preview = QCheckBox("Preview this slice", checked=True)
        self.shows_removed = QCheckBox("Show what was removed")
        self.apply_button = QPushButton("Apply")
        self.save_button = QPushButton("Save…", toolTip="Write the selected result like its scan")
        self.cancel_button = QPushButton("Cancel")
        self.bar = QProgressBar()
        self.status, self.outcome = _plain_label(), _plain_label()
        self._lay_out()

        self._previewer, self._runner = Worker(), Worker()
        self._volume: Volume | None = None
        self._asked: tuple[Any, ...] = ()  # for the latest preview
        self._busy_with: Image | None = None
        self._knows_noise = False
        # The list of layers must not change while napari tells of a change, so updates wait.
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._connect()
        self._take_source()

    def changeEvent(self, event: QEvent) -> None:
        """napari closes a dock by taking its widget out."""
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._stop()
            self.preview.clear()
        super().changeEvent(event)

    def showEvent(self, _: QEvent) -> None:
        self._refresh_soon()

    def hideEvent(self, _: QEvent) -> None:
        self._refresh_soon()

    def _lay_out(self) -> None:
        self.controls.form.insertRow(0, "Layer", self.picker.layer)
        self.controls.form.insertRow(1, "Slices", self.picker.slices)
        buttons, column = QHBoxLayout(), QVBoxLayout(self)
        for button in (self.apply_button, self.cancel_button, self.save_button):
            buttons.addWidget(button)
        for part in (self.controls, self.shows_preview, self.shows_removed, self.status):
            column.addWidget(part)
        column.addLayout(buttons)
        column.addWidget(self.bar)
        column.addWidget(self.outcome)
        column.addStretch()

    def _connect(self) -> None:
        self._soon.timeout.connect(self._refresh)
        self.picker.changed.connect(self._take_source)
        self.controls.changed.connect(self._resume_preview)
        self.shows_preview.toggled.connect(self._refresh_soon)
        self.shows_removed.toggled.connect(self._resume_preview)
        self.apply_button.clicked.connect(self._apply)
        self.save_button.clicked.connect(self._save)
        self.cancel_button.clicked.connect(self._cancel)
        self._previewer.failed.connect(self._drop_preview)
        self._runner.advanced.connect(self._advance)
        self._runner.failed.connect(self._finish)
        for name in ("point", "order", "ndisplay"):
            getattr(self._dims.events, name).connect(self._refresh_soon)
        self._layers.events.connect(self._layer_changed)
        self._layers.selection.events.active.connect(self._enable_buttons)
        QApplication.instance().aboutToQuit.connect(self._stop)

    def _layer_changed(self, event: Any) -> None:
        if event.type in display.LOOK and self._layers[event.index] == self.picker.source:
            self.preview.follow(self.picker.source)
        elif event.type == "removed":
            if event.value == self._busy_with:
                self._cancel()
            if event.value == self.preview.denoised:
                self.shows_preview.setChecked(False)
            elif event.value == self.preview.removed:
                self.shows_removed.setChecked(False)

    def _take_source(self) -> None:
        self._previewer.cancel()
        self._volume, self._asked, self._knows_noise = None, (), False
        self._refresh_soon()

    def _resume_preview(self) -> None:
        self.shows_preview.setChecked(True)
        self._refresh_soon()

    def _refresh_soon(self) -> None:
        self._soon.start()

    def _refresh(self) -> None:
        try:
            if self._volume is None:
                self.preview.clear()
                self._volume = self.picker.volume()
            if self.shows_preview.isChecked() and self.isVisible():
                self._ask_for_preview(self._volume)
            else:
                self._drop_preview("")
        except ValueError as error:
            self._drop_preview(str(error))
        self._enable_buttons()

    def _ask_for_preview(self, volume: Volume) -> None:
        index = slice_in_view(self.picker.source, self.picker.axis, self._dims)
        options = self.controls.options()
        if self._asked != (asked := (index, options, self.shows_removed.isChecked())):
            self._asked = asked
            job = partial(_preview, volume, fdsc.Denoiser(**options), index)
            self._previewer.start(job, partial(self._show_preview, index))

    def _show_preview(self, index: Index, made: tuple[Array, Array, float, str]) -> None:
        before, after, noise, remark = made
        removed = before - after if self.shows_removed.isChecked() else None
        self.preview.show(self.picker.source, index, after, removed)
        self.status.setText(f"The noise in this slice is {noise:.3g}. {remark}")
        if noise > 0 and not self._knows_noise:
            self._knows_noise = True
            self.controls.fit_target_to(noise)

    def _drop_preview(self, reason: str) -> None:
        self._previewer.cancel()
        self._asked = ()
        self.preview.clear()
        self.status.setText(reason)

    def _apply(self) -> None:
        options, source = self.controls.options(), self.picker.source
        denoiser = fdsc.Denoiser(**options)
        job = partial(self.picker.volume().whole, denoiser, self.shows_removed.isChecked())
        self._start(source, job, partial(self._add_result, source, _describe(denoiser, options)))

    def _add_result(
        self, source: Image, description: str, made: tuple[Array, Array | None]
    ) -> None:
        (result, removed), place = made, placement(source)
        self.shows_preview.setChecked(False)
        self._drop_preview("")
        history = filter(None, [source.metadata.get(scans.DESCRIPTION), description])
        metadata = source.metadata | {scans.DESCRIPTION: "; ".join(history)}
        name = f"{source.name} denoised"
        layer = display.denoised_layer(source, result, name=name, metadata=metadata, **place)
        display.add_above_images(self._layers, layer)
        if removed is not None:
            difference = display.removed_layer(removed, name=f"{source.name} removed", **place)
            display.add_above_images(self._layers, difference)
        self._layers.selection.active = layer
        self._finish(f"Added {layer.name}.")

    def _save(self) -> None:
        layer = self._layers.selection.active
        folder = layer.metadata[scans.SCAN].path.absolute().parent
        if path := QFileDialog.getSaveFileName(self, _SAVE_AS, str(folder))[0]:
            self._start(layer, partial(scans.save, path, layer), self._finish)

    def _start(self, layer: Image, job: Job, receive: Callable[[Any], None]) -> None:
        self._busy_with = layer
        self.outcome.clear()
        self.bar.setValue(0)
        self._enable_buttons()
        self._runner.start(job, receive)

    def _advance(self, share: float) -> None:
        self.bar.setValue(round(100 * share))

    def _cancel(self) -> None:
        self._runner.cancel()
        self._finish("Cancelled.")

    def _stop(self) -> None:
        self._previewer.cancel()
        self._cancel()

    def _finish(self, outcome: str) -> None:
        self._busy_with = None
        self.outcome.setText(outcome)
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        is_busy = self._busy_with is not None
        self.apply_button.setEnabled(not is_busy and self._volume is not None)
        self.save_button.setEnabled(not is_busy and scans.can_save(self._layers.selection.active))
        self.cancel_button.setEnabled(is_busy)
        self.bar.setVisible(is_busy)


def _plain_label() -> QLabel:
    """Messages hold the names of files and layers, which must not be read as HTML."""
    return QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)


def _preview(
    volume: Volume, denoiser: fdsc.Denoiser, index: Index, progress: Progress
) -> tuple[Array, Array, float, str]:
    before, after = volume.one_slice(denoiser, index, progress)
    if volume.depth > 1 and denoiser.reach(volume.spacing):
        remark = "It is denoised with its neighbours."
    elif volume.depth > 1 and volume.spacing is None:
        remark = "It is denoised alone; the layer gives no distance between slices."
    else:
        remark = "It is denoised alone."
    return before, after, fdsc.noise_sigma([before.reshape(volume.plane)]), remark


def _describe(denoiser: fdsc.Denoiser, options: dict[str, Any]) -> str:
    choices = {"method": denoiser.method, **options, "weights": fdsc.weights_digest()}
    listed = ", ".join(f"{name} {value}" for name, value in choices.items()).replace("_", " ")
    return f"Denoised by fdsc {fdsc.__version__}: {listed}"
