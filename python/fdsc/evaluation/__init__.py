"""Measures of CT image quality, and simulated doses to take them on.

SciPy and scikit-image load their submodules on first use, so importing this package is quick.
The pictures, which need more, are in `fdsc.evaluation.preview` and `fdsc.evaluation.report`.
"""

from fdsc.evaluation.fidelity import Fidelity, compare
from fdsc.evaluation.observer import Detectability, detectability
from fdsc.evaluation.simulation import simulate
from fdsc.evaluation.spectrum import NoiseSpectrum, noise_power_spectrum
from fdsc.evaluation.summary import Evaluation, evaluate
from fdsc.evaluation.transfer import TransferFunction, task_transfer_function

__all__ = [
    "Detectability",
    "Evaluation",
    "Fidelity",
    "NoiseSpectrum",
    "TransferFunction",
    "compare",
    "detectability",
    "evaluate",
    "noise_power_spectrum",
    "simulate",
    "task_transfer_function",
]
