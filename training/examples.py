"""Noisy and clean examples, mixed afresh for each step from banks of scenes and of noise."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

import scenes
from bands import NARROW, blur
from noise import Frequencies, between, chance, filtered, noise_stacks, uniform

SIDE = 64
MIDDLE = scenes.SLICES // 2
FREQUENCIES = Frequencies(SIDE)
Banks = dict[str, Tensor]


def draw_banks(count: int, seed: int) -> Banks:
    """Scenes and noise in order of sharpness, so that near entries have about the same kernel."""
    torch.manual_seed(seed)
    painter = scenes.Painter(np.random.default_rng(seed))
    of_scenes, of_noise = Frequencies(2 * scenes.SIDE), FREQUENCIES
    parts = []
    for cutoff in (between(count, 0.13, 0.5) * between(count, 1, 1.6)).sort(0).values.split(100):
        n = len(cutoff)
        kernel = cutoff, 1.8 + 3 * uniform(n, 0, 1) ** 3, chance(n, 0.25) * uniform(n, 0, 1.3)
        spot = torch.exp(-((of_scenes.radius * uniform(n, 0, 3.5)) ** 2))
        plain_blur = torch.exp(
            -2 * (torch.pi * of_scenes.radius * uniform(n, -0.2, 1.6).relu()) ** 2
        )
        gains = torch.where(chance(n, 0.55), of_scenes.kernel(*kernel) * spot, plain_blur)
        drawn = zip(*(painter.scene() for _ in range(n)), strict=True)
        clean, overlap = (torch.from_numpy(np.array(values, np.float32)) for values in drawn)
        for axis in (2, 3):  # mirrored, so that the filter does not wrap around
            clean = torch.cat([clean, clean.flip(axis)], axis)
        clean = filtered(clean, gains)[..., : scenes.SIDE, : scenes.SIDE]
        spectra = of_noise.spectra(of_noise.kernel(*kernel))
        parts.append((clean, overlap, noise_stacks(spectra), of_noise.texture(spectra)))
    names = "scenes", "overlap", "noise", "texture"
    banks = dict(zip(names, map(torch.cat, zip(*parts, strict=True)), strict=True))
    few = count // 10
    details = torch.from_numpy(np.stack([painter.faint_details() for _ in range(few)]))
    radius = of_noise.radius.expand(few, 1, SIDE, SIDE)
    blue = radius ** uniform(few, 2, 6) * torch.exp(-((radius / uniform(few, 0.45, 0.9)) ** 4))
    broad = torch.exp(-((radius / between(few, 0.015, 0.06)) ** 2)) * (radius > 0)
    return banks | {
        "details": blur(details, (0, 0.003, 0.17, 0.654, 0.17, 0.003, 0)),
        "white": noise_stacks(torch.ones_like(radius)),
        "white texture": white_texture(),
        "blue": noise_stacks(blue / blue.mean((2, 3), keepdim=True)),
        "broad": noise_stacks(broad / broad.mean((2, 3), keepdim=True))[:, :1],
    }


def white_texture() -> Tensor:
    return FREQUENCIES.texture(torch.ones(1, 1, SIDE, SIDE))


@dataclass
class Batch:
    noisy: Tensor  # (n, slices, SIDE, SIDE)
    clean: Tensor
    variance: Tensor  # (n, 1, SIDE, SIDE): of the noise, before any clipping
    texture: Tensor  # (n, 4)
    white: Tensor  # (n, 1, 1, 1)


def _crops(bank: Tensor, chosen: Tensor, slices: slice, ordered: bool = False) -> Tensor:
    corners = torch.randint(bank.shape[-1] - SIDE + 1, (len(chosen), 2)).tolist()
    places = zip(chosen.tolist(), corners, strict=True)
    crops = torch.stack([bank[i, slices, y : y + SIDE, x : x + SIDE] for i, (y, x) in places])
    crops = crops.flip([axis for axis in (1, 2, 3)[ordered:] if torch.rand(()) < 0.5])
    return crops.transpose(2, 3).contiguous() if torch.rand(()) < 0.5 else crops


def _noise(bank: Tensor, chosen: Tensor, slices: slice) -> Tensor:
    shifts = torch.randint(SIDE, (2,)).tolist()
    return bank[chosen, slices].roll(shifts, (2, 3)) * (1 if torch.rand(()) < 0.5 else -1)


def _uneven_noise(
    banks: Banks, near: Tensor, slices: slice, patchy_share: float
) -> tuple[Tensor, Tensor]:
    """CT noise and its variance, whose mean is 1."""
    n, few = len(near), near % len(banks["broad"])
    level = torch.exp(
        chance(n, 0.4) * uniform(n, 0, 0.4) * _noise(banks["broad"], few, slice(None))
    )
    noise, variance = level * _noise(banks["noise"], near, slices), level**2
    # Iterative reconstruction can leave patches of very fine noise.
    patchy = chance(n, patchy_share).flatten().nonzero()[:, 0]
    where = _noise(banks["broad"], few[patchy], slice(None)) - uniform(len(patchy), -0.5, 1.2)
    level = between(len(patchy), 0.7, 6) * torch.sigmoid(4 * where)
    noise[patchy] += level * _noise(banks["blue"], few[patchy], slices)
    variance[patchy] += level**2
    mean = variance.mean((2, 3), keepdim=True)
    return noise / mean.sqrt(), variance / mean


def _ripples(banks: Banks, few: Tensor) -> Tensor:
    """Patches of plane waves, in sigmas, so that a regular pattern is not taken for streaks."""
    n, line = len(few), torch.arange(SIDE)
    frequency, angle = 2 * torch.pi * uniform(n, 0.12, 0.5), uniform(n, 0, torch.pi)
    angle = torch.where(chance(n, 0.4), (angle * 2 / torch.pi).round() * torch.pi / 2, angle)
    waves = torch.sin(
        frequency * (line[:, None] * angle.sin() + line * angle.cos()) + uniform(n, 0, 7)
    )
    return between(n, 0.7, 8) * waves * torch.sigmoid(6 * _noise(banks["broad"], few, slice(None)))


def _overlapped(stacks: Tensor, overlap: Tensor) -> Tensor:
    """Blurred across the slices, each stack with its own σ."""
    line = torch.arange(scenes.SLICES)
    weights = (-(((line[:, None] - line) / (overlap.view(-1, 1, 1) + 0.01)) ** 2) / 2).softmax(2)
    return (weights @ stacks.flatten(2)).view_as(stacks)


def mix(banks: Banks, sigma: Tensor, *, for_remover: bool) -> Batch:
    """An example for each sigma. The level network gets only the middle slice."""
    n, count = len(sigma), len(banks["scenes"])
    slices = slice(None) if for_remover else slice(MIDDLE, MIDDLE + 1)
    chosen = torch.randint(count, (n,))
    clean = _crops(banks["scenes"], chosen, slices) * torch.where(chance(n, 0.1), -1, 1)
    near = (chosen + torch.randint(-count // 16, count // 16, (n,))).abs()
    near = torch.minimum(near, 2 * (count - 1) - near)
    few, white = torch.randint(len(banks["white"]), (n,)), chance(n, 0.16)
    # A remover that knew those patches would erase fine patterns too.
    coloured, variance = _uneven_noise(banks, near, slices, 0 if for_remover else 0.02)
    noise = torch.where(white, _noise(banks["white"], few, slices), coloured)
    variance = torch.where(white, 1, variance) * sigma**2
    texture = torch.where(white[:, 0, 0], banks["white texture"], banks["texture"][near])
    if for_remover:
        # Faint details are too small to weigh in the loss, unless there are many of them.
        contrast = chance(n, 0.4) * torch.where(chance(n, 0.6), sigma, -sigma)
        one_slice = chance(n, 0.3) & (torch.arange(scenes.SLICES).view(-1, 1, 1) != MIDDLE)
        details = _crops(banks["details"], few, slices) * ~one_slice
        overlap = banks["overlap"][chosen] * chance(n, 0.8).flatten()
        clean = clean + contrast * _overlapped(details, overlap)
        clean = clean + chance(n, 0.05) * sigma * _ripples(banks, few)
        # What white noise is added to may be a scan, whose own noise then counts as signal.
        clean = clean + white * uniform(n, 0, 1.1) ** 2 * sigma * coloured
    else:  # drawn phantoms are flat between hard edges
        step = between(n, 150, 1000)
        drawn = chance(n, 0.03) | (sigma == 0) & chance(n, 0.4)
        clean = torch.where(drawn, (clean / step + uniform(n, 0, 1)).round() * step, clean)
        clean = torch.where(drawn & chance(n, 0.5), blur(clean, NARROW), clean)
        ripples = _ripples(banks, few) * torch.where(sigma > 0, sigma, 60)
        clean = clean + chance(n, 0.04) * ripples

    # A window about some pixel's value; or a floor, such as scanners put under air.
    middle = clean.shape[1] // 2
    centre = clean[:, middle, None, SIDE // 2, None, SIDE // 2, None] + sigma * uniform(n, -1, 1)
    half = torch.maximum(between(n, 30, 600), sigma * between(n, 0.7, 3))
    windowed = chance(n, 0.13) | white & chance(n, 0.5)
    floor = clean.amin((1, 2, 3), keepdim=True) + sigma * uniform(n, -1.5, 1)
    lowest = torch.where(windowed, centre - half, torch.where(chance(n, 0.12), floor, -torch.inf))
    highest = torch.where(windowed, centre + half, torch.inf)
    truth = clean.clamp(lowest, highest)
    noisy = torch.where(
        white & chance(n, 0.7),
        truth + sigma * noise,
        (clean + sigma * noise).clamp(lowest, highest),
    )
    step = (sigma * between(n, 0.03, 1)).clamp(min=1e-3)
    noisy = torch.where(chance(n, 0.3), (noisy / step).round() * step, noisy)
    return Batch(noisy, truth, variance, texture, white)


def enlarge(batch: Batch, count: int) -> None:
    """Resample the first examples to smaller pixels, along one axis or both, as people do."""
    zooms = between(2, 1.1, 3.5).flatten().tolist()
    zooms = [(zooms[0], zooms[0]), (zooms[0], zooms[0]), (zooms[0], 1.0), (1.0, zooms[1])][
        torch.randint(4, ())
    ]
    mode = "bilinear" if torch.rand(()) < 0.75 else "bicubic"
    before = (batch.noisy - batch.clean)[:count].square().mean((1, 2, 3), keepdim=True)
    for images in (batch.noisy, batch.clean, batch.variance):
        larger = F.interpolate(images[:count], scale_factor=zooms, mode=mode)
        images[:count] = larger[..., :SIDE, :SIDE]
    noise = (batch.noisy - batch.clean)[:count]
    batch.variance[:count] *= noise.square().mean((1, 2, 3), keepdim=True) / (before + 1e-9)
    batch.variance.clamp_(min=0)
    batch.texture[:count] = FREQUENCIES.measured_texture(noise)


def add_processed(batch: Batch, bank: Tensor, some: slice, overstated: float = 1) -> None:
    """Replace some examples with images that were already denoised."""
    chosen = torch.randint(len(bank), (len(batch.noisy[some]),))
    noisy, clean = _crops(bank, chosen, slice(None), ordered=True).split(1, 1)
    batch.noisy[some], batch.clean[some] = noisy, clean
    batch.variance[some] = (overstated * (noisy - clean)).square()
    batch.texture[some] = FREQUENCIES.measured_texture(noisy - clean)


def with_poor_neighbours(noisy: Tensor, clean: Tensor) -> Tensor:
    """Some neighbours become unrelated, and some absent, which makes them copies of the middle."""
    n = len(noisy)
    offset = (torch.arange(scenes.SLICES) - MIDDLE).view(-1, 1, 1)

    def beyond(probability: float) -> Tensor:
        before, after = (
            chance(n, probability) * torch.randint(1, 3, (n, 1, 1, 1)) for _ in range(2)
        )
        return (before > 0) & (offset <= -before) | (after > 0) & (offset >= after)

    middle = noisy[:, MIDDLE, None]
    elsewhere = torch.stack(
        [plane.roll(torch.randint(2, 30, (2,)).tolist(), (1, 2)) for plane in noisy.unbind(1)], 1
    )
    other = clean.roll(1, 0)
    another_scene = noisy - clean + other + (clean - other)[:, MIDDLE, None, :1, :1]
    unrelated = torch.where(chance(n, 0.6), elsewhere, another_scene)
    noisy = torch.where(beyond(0.06) | chance(n, 0.08) & (offset != 0), unrelated, noisy)
    return torch.where(chance(n, 0.38) | beyond(0.1), middle, noisy)


def data_masks(n: int) -> Tensor:
    """False at padding, which a few examples have: outside a disc, inside one, or about a ring."""
    line = torch.arange(SIDE)
    distance = torch.hypot(line[:, None] - uniform(n, -20, 84), line - uniform(n, -20, 84))
    inner = chance(n, 0.6) * uniform(n, 0, 60)
    return chance(n, 0.88) | (distance >= inner) & (distance < inner + between(n, 4, 80))
