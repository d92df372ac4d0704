"""Measures of CT image quality, and simulated doses to take them on.

`evaluate` takes every measure that its images allow. The other functions take one each: the error
against a truth, the noise power spectrum (NPS), the task transfer function (TTF) and the
detectability index d′. `fdsc.evaluation.report.save_report` writes an evaluation as a web page, and
`fdsc.evaluation.preview.save_preview` draws a slice before and after denoising.
"""

# SciPy and scikit-image load their submodules on first use, so these imports are quick.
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
