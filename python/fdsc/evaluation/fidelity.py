"""How close an image is to the truth."""

from collections.abc import Sequence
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
    """How close an image is to the truth, as `compare` finds it.

    Attributes
    ----------
    psnr : float
        The peak signal-to-noise ratio in dB, averaged over the slices. Slices that are exact within
        the window do not count, so it is infinite only if all are.
    ssim : float
        The structural similarity index, averaged over the slices.
    rmse, bias : float
        The root mean square and the mean of the error, without clipping. They are taken in the
        object, where the truth is at least half as dense as water, so air and lung are left out.
    window : tuple of float
        The range to which both images were clipped for PSNR and SSIM.
    """

    psnr: float
    ssim: float
    rmse: float
    bias: float
    window: Window


def compare(image: Slices, truth: Slices, *, window: Window = SOFT_TISSUE) -> Fidelity:
    """Score an image against the truth by PSNR, SSIM, RMSE and bias.

    Pixels that are padding in either image are left out. If the truth is a normal-dose scan, its
    own noise counts as error.

    Parameters
    ----------
    image, truth : array_like
        Slices or volumes that match pixel for pixel.
    window : tuple of float
        The lowest and the highest value that PSNR and SSIM see. The default suits soft tissue in
        HU, so give another for lung or for other units.

    Returns
    -------
    Fidelity
        The four scores.

    Examples
    --------
    >>> import numpy as np
    >>> from fdsc.evaluation import compare
    >>> truth = np.random.default_rng(0).normal(40, 10, (32, 32))
    >>> scores = compare(truth + 4, truth)
    >>> print(f"{scores.psnr:.1f} dB, bias {scores.bias:.1f} HU")
    40.0 dB, bias 4.0 HU
    """
    return compare_alike([image], truth, window)[0]


def compare_alike(images: Sequence[Slices], truth: Slices, window: Window) -> list[Fidelity]:
    """Score several images on the same pixels: those that are padding in none."""
    window = checked_window(window)
    stacks = matching(*images, truth)
    if min(np.shape(stacks[0][0])) < SSIM_SIDE:
        raise ValueError(f"SSIM needs slices of at least {SSIM_SIDE} pixels a side")

    def score(_: int, *planes: Floats) -> list[tuple[float, ...]]:
        *tests, true = map(without_padding, planes)
        true[np.isnan(np.array(tests)).any(axis=0)] = np.nan
        inside = object_mask(true)
        errors = ((test - true)[inside] for test in tests)
        return [
            (*scores, error.size, error.sum(), np.square(error).sum())
            for scores, error in zip(_psnr_and_ssim(tests, true, window), errors, strict=True)
        ]

    tables = np.array(list(each_slice(score, *stacks))).swapaxes(0, 1)
    return [_over_slices(table, window) for table in tables]


def _over_slices(table: Floats, window: Window) -> Fidelity:
    psnrs, ssims = (column[np.isfinite(column)] for column in table.T[:2])
    if not ssims.size:
        raise ValueError("the images have no region in common that is free of padding")
    pixels, total, squares = table[:, 2:].sum(axis=0)
    psnr = psnrs.mean() if psnrs.size else np.inf
    rmse, bias = np.sqrt(squares / pixels), total / pixels
    return Fidelity(float(psnr), float(ssims.mean()), float(rmse), float(bias), window)


def _psnr_and_ssim(tests: list[Floats], true: Floats, window: Window) -> list[tuple[float, ...]]:
    true, *tests = (widened(a.clip(*window), constant_values=np.nan) for a in (true, *tests))
    data, width = np.isfinite(true), window[1] - window[0]
    clear = scipy.ndimage.minimum_filter(data, SSIM_SIDE, mode="constant")
    if not clear.any():
        return [(np.nan, np.nan)] * len(tests)
    true[~data] = 0
    scores: list[tuple[float, ...]] = []
    for test in tests:
        test[~data] = 0
        with np.errstate(divide="ignore"):
            psnr = skimage.metrics.peak_signal_noise_ratio(true[data], test[data], data_range=width)
        _, ssim = skimage.metrics.structural_similarity(
            true, test, win_size=SSIM_SIDE, data_range=width, full=True
        )
        scores.append((psnr, ssim[clear].mean()))
    return scores
