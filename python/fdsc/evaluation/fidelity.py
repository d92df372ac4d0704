"""How close an image is to the truth."""

from dataclasses import dataclass

import numpy as np
import scipy
import skimage

from fdsc.evaluation.images import (
    Floats,
    Slices,
    each_slice,
    matching,
    object_mask,
    widened,
    without_padding,
)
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

    def score(_: int, *planes: Floats) -> tuple[float, ...]:
        test, true = map(without_padding, planes)
        true[np.isnan(test)] = np.nan
        error = (test - true)[object_mask(true)]
        scores = _windowed_scores(test.clip(*window), true.clip(*window), window[1] - window[0])
        return *scores, error.size, error.sum(), np.square(error).sum()

    table = np.array(list(each_slice(score, images, truths)))
    psnrs, ssims = (column[np.isfinite(column)] for column in table.T[:2])
    if not ssims.size:
        raise ValueError("the images have no region in common that is free of padding")
    pixels, total, squares = table[:, 2:].sum(axis=0)
    psnr = psnrs.mean() if psnrs.size else np.inf
    rmse, bias = np.sqrt(squares / pixels), total / pixels
    return Fidelity(float(psnr), float(ssims.mean()), float(rmse), float(bias), window)


def _windowed_scores(test: Floats, true: Floats, width: float) -> tuple[float, float]:
    test, true = (widened(image, constant_values=np.nan) for image in (test, true))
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
