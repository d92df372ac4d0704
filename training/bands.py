"""The filters and the 8-bit coding of the networks' inputs, as cpp/src/kernels has them."""

import math
from functools import cache

import torch
from torch import Tensor


def _gaussian(sigma: float) -> tuple[float, ...]:
    weights = [math.exp(-(x**2) / (2 * sigma**2)) for x in range(-3, 4)]
    return tuple(weight / sum(weights) for weight in weights)


NARROW, WIDE = _gaussian(1), _gaussian(3)
# Passes all but the frequencies near Nyquist's, where noise shows even in dense structure.
FLAT = tuple(weight / 64 for weight in (1, -6, 15, 44, 15, -6, 1))


@cache
def _blur_matrix(length: int, taps: tuple[float, ...], step: int) -> Tensor:
    places = (torch.arange(length)[:, None] + step * torch.arange(-3, 4)) % (2 * length)
    mirrored = torch.minimum(places, 2 * length - 1 - places)
    weights = torch.tensor(taps).expand(length, 7)
    return torch.zeros(length, length).scatter_add_(1, mirrored, weights)


def blur(images: Tensor, taps: tuple[float, ...], step: int = 1) -> Tensor:
    """A 7×7 filter with taps `step` pixels apart, mirrored at the borders."""
    down, across = (_blur_matrix(length, taps, step) for length in images.shape[-2:])
    return down @ images @ across.T


def split(images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The finest frequencies, the high band, and all but the broadest variation."""
    smooth = blur(images, NARROW)
    return images - blur(images, FLAT), images - smooth, images - blur(smooth, WIDE, step=2)


def octaves(values: Tensor) -> Tensor:
    """log2(1 + value), in straight lines between the powers of two: a float's own bits."""
    return ((1 + values).view(torch.int32) - 0x3F800000).float() / 2**23


def coded(values: Tensor, knee: float) -> Tensor:
    """Whole numbers from −127 to 127: 32 steps up to the knee, and 32 for each octave after it."""
    return (32 * octaves(values.abs() / knee)).round().clamp(max=127).copysign(values)
