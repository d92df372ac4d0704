"""Images that a remover has already worked on: once, or on each pass of a reconstruction.

Their noise is coarse, and gathers at edges. A level network that has not seen them takes it for
anatomy, and a reconstruction then lets it grow. The removers do not see them, since they would
learn to erase fine patterns.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

import examples
from bands import split
from examples import MIDDLE, Banks
from noise import between, chance, filtered, uniform
from remover import Remover, with_grain
from scenes import SLICES

AT_ONCE = 16
KEPT_PASSES = (1, 2, 4, 8, 16, 40)


def _estimate(remover: Remover, slices: Tensor, sigma: Tensor, texture: Tensor) -> Tensor:
    return sigma * F.pixel_shuffle(remover(slices, sigma, texture[..., None, None]), 2)


def _denoised(remover: Remover, banks: Banks) -> tuple[Tensor, Tensor]:
    """The default's results, and the same without their grain."""
    sigma = between(AT_ONCE, 10, 150)
    batch = examples.mix(banks, sigma, for_remover=True)
    clean = batch.clean * chance(AT_ONCE, 0.65)  # physicists measure noise where a phantom is flat
    slices = examples.with_poor_neighbours(batch.noisy - batch.clean + clean, clean)
    noisy, noise = slices[:, MIDDLE, None], _estimate(remover, slices, sigma, batch.texture)
    return with_grain(noisy, noise, batch.texture), noisy - noise


def _reconstructed(remover: Remover, banks: Banks) -> tuple[Tensor, Tensor]:
    """What a data step hands to the prior at several passes, and the truth.

    The step is a filter. It moves each frequency a share of the way to the least-squares image,
    whose noise rises steeply as the projector's response falls.
    """
    n, frequencies = AT_ONCE, examples.FREQUENCIES
    truth = examples.mix(banks, torch.zeros(n, 1, 1, 1), for_remover=False).clean
    radius = frequencies.radius
    response = torch.sinc(radius) ** uniform(n, 1, 4.5)
    share = 1 - torch.exp(-between(n, 0.02, 0.25) * response / (radius + 1e-3))
    power = frequencies.spectra(response**-0.5, ever_filtered=False)
    noise = filtered(torch.randn_like(truth), power.sqrt())
    at_first = 1 - (1 - share) ** between(n, 5, 30)
    noise *= between(n, 8, 120) / filtered(noise, at_first).std((2, 3), keepdim=True)
    image = filtered(truth + noise, at_first)
    # Readings that are too low give the states that the loop must be brought back from.
    misread = torch.where(chance(n, 0.5), between(n, 0.7, 1.3), between(n, 0.3, 0.7))
    kept = []
    for done in range(1, KEPT_PASSES[-1] + 1):
        sigma = misread * (image - truth).std((2, 3), keepdim=True)
        texture = frequencies.measured_texture(image - truth)
        estimate = _estimate(remover, image.expand(-1, SLICES, -1, -1), sigma, texture)
        image = with_grain(image, estimate, texture)
        image = image + filtered(truth + noise - image, share)
        kept += [image] * (done in KEPT_PASSES)
    return torch.cat(kept), truth.repeat(len(kept), 1, 1, 1)


@torch.no_grad()
def draw_banks(remover: Remover, banks: Banks, count: int) -> Banks:
    """Up to `count` examples of each kind. Each holds the image, then the same without noise."""
    torch.manual_seed(0)
    once = torch.cat([torch.cat(_denoised(remover, banks), 1) for _ in range(count // AT_ONCE)])
    loops = count // (AT_ONCE * len(KEPT_PASSES))
    often = torch.cat([torch.cat(_reconstructed(remover, banks), 1) for _ in range(loops)])
    # Where blur is much of the error, the network would learn to read noise in a clean picture.
    error, high = (often[:, 0] - often[:, 1]).flatten(1), split(often[:, 1])[1].flatten(1)
    return {"denoised": once, "reconstructed": often[F.cosine_similarity(error, high) > -0.3]}
