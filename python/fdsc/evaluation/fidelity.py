"""How close an image is to the truth."""

from dataclasses import dataclass

import numpy as np
import scipy
import skimage

from fdsc.evaluation.images import Floats, Slices, matching, object_mask, without_padding
from fdsc.evaluation.windows import SOFT_TISSUE, Window, checked_window

SSIM_SIDE = 7  # scikit-image's default


@dataclass(frozen=True)
class Fidelity:
    """Scores against a truth.

    Attributes
    ----------
    psnr, ssim : float
        Means over slices, with both images clipped to `window`. PSNR is in dB.
    rmse, bias : float
        The root mean square and the mean of the error inside the object, without clipping.
    window : (float, float)
    """

    psnr: float
    ssim: float
    rmse: float
    bias: float
    window: Window


def compare(image: Slices, truth: Slices, *, window: Window = SOFT_TISSUE) -> Fidelity:
    """Score an image against the truth, leaving padding out.

    Parameters
    ----------
    image, truth : array_like
        Slices or volumes of one shape.
    window : (float, float)
        The range that PSNR and SSIM see. The default suits soft tissue in HU.

    Returns
    -------
    Fidelity
        Slices that are exact within the window do not count towards PSNR, which is infinite only
        if all are.
    """
    window = checked_window(window)
    images, truths = matching(image, truth)
    if min(np.shape(images[0])) < SSIM_SIDE:
        raise ValueError(f"SSIM needs slices of at least {SSIM_SIDE} pixels a side")
    psnrs, ssims, moments = [], [], np.zeros(3)
    for z in range(len(images)):
        test, true = without_padding(images[z]), without_padding(truths[z])
        true[np.isnan(test)] = np.nan
        error = (test - true)[object_mask(true)]
        moments += error.size, error.sum(), np.square(error).sum()
        psnr, ssim = _windowed_scores(test.clip(*window), true.clip(*window), window[1] - window[0])
        psnrs += [psnr] if np.isfinite(psnr) else []
        ssims += [ssim] if np.isfinite(ssim) else []
    if not ssims:
        raise ValueError("the images have no region in common that is free of padding")
    bias, mean_square = moments[1:] / moments[0]
    psnr = float(np.mean(psnrs)) if psnrs else np.inf
    return Fidelity(psnr, float(np.mean(ssims)), float(np.sqrt(mean_square)), float(bias), window)


def _windowed_scores(test: Floats, true: Floats, width: float) -> tuple[float, float]:
    data = np.isfinite(true)
    clear = scipy.ndimage.minimum_filter(data, SSIM_SIDE, mode="constant")
    if not clear.any():
        return np.nan, np.nan
    with np.errstate(divide="ignore"):
        psnr = skimage.metrics.peak_signal_noise_ratio(true[data], test[data], data_range=width)
    _, ssim = skimage.metrics.structural_similarity(
        np.nan_to_num(true), np.nan_to_num(test), win_size=SSIM_SIDE, data_range=width, full=True
    )
    return psnr, ssim[clear].mean()
