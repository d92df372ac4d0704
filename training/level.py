"""The level network: it reads the level and the texture of the noise in a block of 32×32 pixels."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import examples
from bands import coded, split
from layers import Chain, Spec, rounded
from noise import between, chance

BLOCK = 32
FEATURES = 64
# Noise under this share of a block's mean high band is read as this much: in effect, as none.
FAINTEST = 1 / 32


def blocks(images: Tensor) -> Tensor:
    return images.unfold(2, BLOCK, BLOCK).unfold(3, BLOCK, BLOCK).reshape(-1, 1, BLOCK, BLOCK)


class Level(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        body = [
            Spec(32, 2, 0, True),
            Spec(32, 2, -1, True),
            Spec(32, 3, 0, True),
            Spec(FEATURES, 1, 0, True),
        ]
        head = [Spec(96, 1, 0, True), Spec(64, 1, 0, True), Spec(16, 1)]
        self.body = Chain(16, body, framed=False)
        self.head = Chain(FEATURES, head, framed=False)
        self.head.layers[-1].weight.data *= 0.1

    def forward(self, images: Tensor, data: Tensor) -> tuple[Tensor, Tensor]:
        """Each block's log2(σ / scale), log2 of its likely error, and texture; and its scale."""
        finest, high, detail, data = (blocks(band * data) for band in (*split(images), 1.0))
        scale = high.abs().sum((1, 2, 3), True) / data.sum((1, 2, 3), True).clamp(min=1) + 1e-20
        knees = [(finest, 0.2), (high, 1.5), (detail, 5), (detail, 0.8)]
        planes = [coded(band / scale, knee) for band, knee in knees]
        pooled = self.body(F.pixel_unshuffle(torch.cat(planes, 1), 2)).mean((2, 3), True)
        # In logarithms the head can take ratios, such as to the share of the block that has data.
        codes = (16 * torch.log2(pooled + 1 / 16) + 16).clamp(max=127)
        readings = self.head(rounded(codes) if self.body.is_rounded() else codes)
        return readings[:, :6, 0, 0], scale.flatten()

    def loss(self, banks: examples.Banks, size: int = 32) -> Tensor:
        sigma = torch.where(chance(size, 0.9), between(size, 8, 220), between(size, 0.3, 10))
        sigma = sigma * chance(size, 0.93)
        batch = examples.mix(banks, sigma, for_remover=False)
        examples.enlarge(batch, size // 10)
        examples.add_processed(batch, banks["denoised"], slice(-size // 10, None))
        # A loop's error gathers at edges, where it must be held down or it spreads.
        some = slice(-size // 5, -size // 10)
        examples.add_processed(batch, banks["reconstructed"], some, overstated=1.35)
        noisy = batch.noisy - batch.noisy.mean((2, 3), True)
        readings, scale = self(noisy, examples.data_masks(size))
        per_example = len(scale) // size
        truth = (blocks(batch.variance).mean((1, 2, 3)).sqrt() / scale).clamp(FAINTEST, 64).log2()
        doubt = readings[:, 1].clamp(min=-4.5)
        level = (readings[:, 0] - truth).abs() / doubt.exp2() + doubt * 0.693
        # Each block counts a little less as its doubt falls, or the easy ones would take all.
        level = level * (doubt.detach() / 2).exp2() * 2
        error = (readings[:, 2:] - batch.texture.repeat_interleave(per_example, 0)).abs().sum(1)
        texture = error * (truth > -1.5) * (-doubt.detach() / 2).exp2()
        return (
            (level + 0.25 * texture + 0.1 * (readings[:, 1] - doubt) ** 2) * (scale > 1e-3)
        ).mean()
