"""The form that chooses the denoiser's options."""

import math
from typing import Any

from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QWidget
from superqt import QLabeledDoubleSlider

_NEIGHBOURS = {"if they are near": None, "always": True, "never": False}


class Controls(QWidget):
    """Its `form` has room for further rows."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.preset = QComboBox(toolTip="The trade of time for quality")
        self.preset.addItems(["fast", "balanced", "best"])
        self.preset.setCurrentText("balanced")
        self.strength = QLabeledDoubleSlider(Qt.Orientation.Horizontal)
        self.strength.setToolTip("1 leaves a fine grain. 2 leaves none, and fades faint lesions.")
        self.strength.setRange(0, 3)
        self.strength.setSingleStep(0.05)
        self.strength.setValue(1)
        self.has_target = QCheckBox("Target noise")
        self.target = QDoubleSpinBox(maximum=1e12, value=10, enabled=False, keyboardTracking=False)
        self.target.setToolTip("The standard deviation to leave in flat tissue")
        self.target.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.neighbours = QComboBox(toolTip="Whether a slice is denoised with those beside it")
        self.neighbours.addItems(list(_NEIGHBOURS))

        self.form = QFormLayout(self)
        self.form.setContentsMargins(0, 0, 0, 0)
        self.form.addRow("Neighbours", self.neighbours)
        self.form.addRow("Preset", self.preset)
        self.form.addRow("Strength", self.strength)
        self.form.addRow(self.has_target, self.target)

        self.has_target.toggled.connect(self.target.setEnabled)
        self.has_target.toggled.connect(self.strength.setDisabled)
        for signal in (
            self.preset.currentIndexChanged,
            self.strength.valueChanged,
            self.has_target.toggled,
            self.target.valueChanged,
            self.neighbours.currentIndexChanged,
        ):
            signal.connect(self.changed)

    def options(self) -> dict[str, Any]:
        """Keywords of `fdsc.Denoiser`."""
        options: dict[str, Any] = {"preset": self.preset.currentText()}
        if self.has_target.isChecked():
            options["target_noise"] = self.target.value()
        else:
            options["strength"] = round(self.strength.value(), 2)  # as its label shows it
        if (neighbours := _NEIGHBOURS[self.neighbours.currentText()]) is not None:
            options["neighbours"] = neighbours
        return options

    def fit_target_to(self, noise: float) -> None:
        """Offer half of it, with enough decimals for HU or for attenuation."""
        decimals = max(0, 2 - math.floor(math.log10(noise)))
        with QSignalBlocker(self.target):
            if self.has_target.isChecked():
                self.target.setDecimals(max(decimals, self.target.decimals()))
            else:
                self.target.setDecimals(decimals)
                self.target.setValue(noise / 2)
