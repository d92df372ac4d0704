"""The remover: from five slices, and the noise's level and texture, to the middle one's noise."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import examples
from bands import NARROW, WIDE, blur, coded, split
from layers import INPUT_STEP, Chain, Spec
from noise import between, chance, uniform

# In sigmas.
FINEST_KNEE, HIGH_KNEE, DETAIL_KNEE, NEIGHBOUR_KNEE = 1, 2, 4, 4
BLURRED_KNEE, ROUGH_KNEE = 1, 2


def residual_block(width: int) -> list[Spec]:
    return [Spec(width, 3, rectified=True), Spec(width, 3, skip=2)]


def _across_slices(slices: Tensor) -> Tensor:
    """The middle slice less each adjacent one; and less the cubic through all four, at two scales.

    In a smooth volume the last two are nearly pure noise, however steep its edges are.
    """
    middle = slices[:, examples.MIDDLE, None]
    far_before, before, after, far_after = (middle - slices[:, [0, 1, 3, 4]]).split(1, 1)
    rough = (4 * (before + after) - (far_before + far_after)) / 6
    planes = [before / NEIGHBOUR_KNEE, after / NEIGHBOUR_KNEE]
    return torch.cat([*planes, blur(rough, NARROW) / BLURRED_KNEE, rough / ROUGH_KNEE], 1)


class Remover(nn.Module):
    """A U-net over cells of 2×2 pixels.

    Besides a value for each pixel, it gives gains for its own inputs. So its few channels need not
    carry the noise itself, only how much of each band and each difference across slices is noise.
    """

    def __init__(self, half: int, quarter: int, eighth: int, thorough: bool) -> None:
        super().__init__()
        specs = [
            Spec(half, 3, rectified=True),
            Spec(16, 3 if thorough else 1),
            Spec(quarter, 2, resize=-1),
            *residual_block(quarter) * thorough,
            Spec(eighth, 2, resize=-1),
            *residual_block(eighth),
            Spec(quarter, 1, resize=1, skip=4),
            Spec(quarter, 3, rectified=True),
            Spec(16, 1, resize=1, skip=7 + 2 * thorough),
            *[Spec(half, 3, rectified=True)] * thorough,
            Spec(16, 3),
        ]
        self.chain = Chain(32, specs, framed=True)
        self.chain.layers[-1].weight.data *= 0.1

    def forward(self, slices: Tensor, sigma: Tensor, texture: Tensor) -> Tensor:
        """The noise in sigmas, as (n, 4, rows / 2, columns / 2)."""
        middle = slices[:, examples.MIDDLE, None]
        finest, high, detail = split(middle)
        planes = [
            high / HIGH_KNEE,
            detail / DETAIL_KNEE,
            _across_slices(slices),
            finest / FINEST_KNEE,
        ]
        cells = F.pixel_unshuffle(coded(torch.cat(planes, 1) / sigma, 1), 2)
        known = (texture / INPUT_STEP).round().clamp(-127, 127)
        out = self.chain(torch.cat([cells, known.expand(-1, -1, *cells.shape[2:])], 1))
        own, of_high, of_detail, of_neighbours = out.contiguous().split(4, 1)
        varies = cells[:, :8].abs().amax(1, True) > 0
        cells = (cells * INPUT_STEP).unflatten(1, (7, 4))
        noise = own * varies + of_high * cells[:, 0] + of_detail * cells[:, 1]
        return noise + (of_neighbours[:, :, None] * cells[:, 2:6]).sum(1)

    def loss(self, banks: examples.Banks, size: int = 16) -> Tensor:
        sigma = torch.where(chance(size, 0.8), between(size, 9, 130), between(size, 3, 400))
        batch = examples.mix(banks, sigma, for_remover=True)
        # It is told the noise about as well as the level network reads it, unless σ is given.
        misread = ~(batch.white & chance(size, 0.7))
        told = sigma * torch.exp(0.1 * misread * torch.randn_like(sigma))
        texture = batch.texture + misread[:, 0, 0] * 0.17 * torch.randn(size, 4)
        texture[:, 2:] *= uniform(size, 0.6, 1.1)[:, 0, 0]
        noisy, clean = batch.noisy, batch.clean
        # The last example is the first again, with less noise than it is told of, and is to give
        # the same picture. Or the network would ignore the level, and strength would do nothing.
        noisy[-1] = clean[0] + uniform(1, 0.1, 0.65)[0] * (noisy[0] - clean[0]).flip(1, 2)
        sigma[-1], told[-1], texture[-1] = sigma[0], told[0], texture[0]
        # The one before it is nothing but noise.
        plain = torch.randint(len(banks["noise"]), ())
        noisy[-2], clean[-2], texture[-2] = (
            sigma[-2] * banks["noise"][plain],
            0,
            banks["texture"][plain],
        )
        noisy = examples.with_poor_neighbours(noisy, clean)
        estimate = self(noisy, told, texture[..., None, None]) * (told / sigma)
        middle, truth = (
            F.pixel_unshuffle(x[:, examples.MIDDLE, None] / sigma, 2) for x in (noisy, clean)
        )
        truth[-1] = middle[0] - estimate[0].detach()
        # A loss in decibels, with a floor so that flat scenes do not take all the attention.
        error = ((middle - estimate - truth).square().mean((1, 2, 3)) + 0.06).log().mean()
        pure, removed = (F.pixel_shuffle(x[-2, None], 2) for x in (middle, estimate))
        # Spots in pure noise could pass for lesions.
        spottiness = _kurtosis(with_grain(pure, removed, texture[-2, None])) - _kurtosis(pure)
        return error + 0.05 * (spottiness - 0.08).relu()


def _kurtosis(values: Tensor) -> Tensor:
    return values.pow(4).mean() / values.square().mean().square()


def with_grain(noisy: Tensor, noise: Tensor, texture: Tensor) -> Tensor:
    """The result at a strength of 1, as cpp/src/pipeline/finish.cpp makes it."""
    softness = ((2 ** (2 * texture[:, 0] - 5) - 0.11) / 0.15).clamp(0, 1).view(-1, 1, 1, 1)
    smooth = blur(noise, NARROW)
    low = blur(smooth, WIDE)
    grain = 0.17 * (noise - smooth + (1.75 - 0.75 * softness) * (smooth - low))
    return noisy - noise + grain + (1 - 0.65 * softness) * low
