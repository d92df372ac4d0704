"""Reconstruction kernels, and noise with the spectra that scanners leave."""

import torch
from torch import Tensor

from bands import NARROW, WIDE
from scenes import SLICES


def uniform(count: int, low: float, high: float) -> Tensor:
    """One value for each of `count` stacks of slices."""
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def between(count: int, low: float, high: float) -> Tensor:
    """Evenly spread in the logarithm."""
    return low * (high / low) ** uniform(count, 0, 1)


def chance(count: int, probability: float) -> Tensor:
    return uniform(count, 0, 1) < probability


class Frequencies:
    """Of a square image, in cycles a pixel."""

    def __init__(self, side: int) -> None:
        line = torch.fft.fftfreq(side)
        self.radius = torch.hypot(line[:, None], line)
        self.angle = torch.atan2(line[:, None], line)
        waves = torch.cos(2 * torch.pi * line[:, None] * torch.arange(-3, 4))
        narrow, wide = (torch.outer(*[waves @ torch.tensor(taps)] * 2) for taps in (NARROW, WIDE))
        self.low_band, self.high_band = narrow * wide, 1 - narrow

    def kernel(self, cutoff: Tensor, steepness: Tensor, boost: Tensor) -> Tensor:
        relative = self.radius / cutoff
        return torch.exp(-(relative**steepness)) * (1 + boost * relative**2)

    def spectra(self, kernels: Tensor, ever_filtered: bool = True) -> Tensor:
        """Noise power, with a mean of 1, for each kernel."""
        n = len(kernels)
        slope = torch.where(chance(n, 0.8), uniform(n, 0.75, 1.15), uniform(n, -0.1, 0.7))
        towards = torch.cos(2 * self.angle + uniform(n, 0, 2 * torch.pi))
        streaks = torch.exp(2.2 * uniform(n, 0, 1) ** 2 * towards)
        for _ in range(2):  # thin streaks, from a few starved views
            towards = torch.cos(2 * self.angle + uniform(n, 0, 2 * torch.pi))
            sharpness = between(n, 5, 150)
            lobe = sharpness.sqrt() * torch.exp(sharpness * (towards - 1))
            streaks = streaks + chance(n, 0.12) * between(n, 0.3, 4) * lobe
        power = (self.radius + between(n, 0.003, 0.03)) ** slope * streaks * kernels**2
        # Iterative reconstruction, and a denoiser, leave the low band and a share of the rest.
        left = self.low_band + uniform(n, 0.12, 0.6) * (1 - self.low_band)
        power = power * torch.where(chance(n, 0.1 * ever_filtered), left**2, 1)
        power = power / power.mean((2, 3), keepdim=True) + chance(n, 0.25) * between(n, 1e-4, 0.1)
        return power / power.mean((2, 3), keepdim=True)

    def texture(self, spectra: Tensor) -> Tensor:
        """The four numbers that the networks know a spectrum by; see cpp/src/noise/texture.hpp."""
        weights = (
            self.low_band**2,
            self.high_band**2,
            (2 * self.angle).cos(),
            (2 * self.angle).sin(),
        )
        low, high, cos, sin = ((spectra * weight).mean((1, 2, 3)) for weight in weights)
        return torch.stack([(low.log2() + 5) / 2, high.log2() + 1.5, 2 * cos, 2 * sin], 1)

    def measured_texture(self, noise: Tensor) -> Tensor:
        taper = torch.hann_window(len(self.radius)).sqrt()
        power = torch.fft.fft2(noise * taper * taper[:, None]).abs().square() + 1e-9
        return self.texture(power / power.mean((2, 3), keepdim=True)).clamp(-4, 4)


def filtered(images: Tensor, gains: Tensor) -> Tensor:
    side = images.shape[-1]
    return torch.fft.irfft2(torch.fft.rfft2(images) * gains[..., : side // 2 + 1], (side, side))


def noise_stacks(spectra: Tensor) -> Tensor:
    """Five slices of variance 1 for each spectrum. In half of the stacks they share noise."""
    n, side = len(spectra), spectra.shape[-1]
    offsets = torch.arange(SLICES + 4) - 2 - torch.arange(SLICES)[:, None]
    overlap = torch.where(chance(n, 0.5), 0.1, 0.35 + 1.1 * uniform(n, 0, 1) ** 2)[:, 0]
    mixing = torch.nn.functional.normalize(torch.exp(-((offsets / overlap) ** 2) / 2), dim=2)
    white = mixing @ torch.randn(n, SLICES + 4, side * side)
    return filtered(white.view(n, SLICES, side, side), spectra.sqrt())
