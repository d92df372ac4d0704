"""Write the networks as cpp/src/network/weights.cpp reads them.

All numbers are little-endian. The file starts with 16 hexadecimal digits of the SHA-256 of the
rest. Chains follow: the level network's body and head, then for each preset an int32 count of
removers, whose results are averaged, and those. A chain is an int32 count of layers. A layer is six
int32 (inputs, outputs, kernel, resize, rectified, skip), its int8 weights as
[16 outputs][4 inputs][tap][output][input], its int32 biases, and its float32 scales.
"""

import copy
import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

import examples
from layers import Chain, Layer
from level import Level
from remover import Remover

ROOT = Path(__file__).resolve().parents[1]


def _chain(chain: Chain) -> Iterator[np.ndarray]:
    yield np.array([len(chain.layers)], "<i4")
    zero = 128
    for layer, input_step in zip(chain.layers, chain.input_steps(), strict=True):
        spec = layer.spec
        taps, bias, unit = layer.integers(input_step)
        fields = layer.inputs, spec.outputs, spec.kernel, spec.resize, spec.rectified, spec.skip
        yield np.array(fields, "<i4")
        ordered = taps.reshape(-1, 16, spec.kernel**2, layer.inputs // 4, 4).permute(0, 3, 2, 1, 4)
        yield ordered.numpy().astype("i1")
        # The C++ multiplies codes from 0 to 255, in which `zero` stands for 0.
        yield (bias - zero * taps.sum((1, 2, 3))).numpy().astype("<i4")
        yield (unit if layer is chain.layers[-1] else layer.scale(unit)).numpy().astype("<f4")
        zero = 0 if spec.rectified else 128


def _turned(remover: Remover, transposed: bool) -> Remover:
    """The same remover, as if the stack were transposed, or else mirrored and reversed."""
    other = copy.deepcopy(remover)
    layers = other.chain.layers
    corners = [0, 2, 1, 3] if transposed else [1, 0, 3, 2]
    neighbours = [0, 1, 2, 3] if transposed else [1, 0, 2, 3]

    def reorder_outputs(layer: Layer, order: list[int]) -> None:
        for values in (layer.weight, layer.bias):
            values.copy_(values.unflatten(0, (len(order), -1))[order].flatten(0, 1))

    for layer in layers:
        taps = layer.taps()
        taps.copy_((taps.transpose(1, 2) if transposed else taps.flip(2)).clone())
        if layer.spec.resize > 0:
            reorder_outputs(layer, corners)
    quads = layers[0].taps().unflatten(3, (8, 4))
    quads[..., :7, :] = quads[..., :7, corners]
    quads[..., 2:6, :] = quads[..., [2 + i for i in neighbours], :]
    quads[..., 7, 2 if transposed else 3] *= -1  # the streaks' cosine or sine
    pixels = [4 * quad + corner for quad in range(3) for corner in corners]
    reorder_outputs(layers[-1], pixels + [12 + i for i in neighbours])
    return other


def every_turn(remover: Remover) -> list[Remover]:
    """In all eight orientations. Their errors differ, so their mean is better than each."""
    turns = [remover]
    for i in range(7):
        turns.append(_turned(turns[-1], transposed=i % 2 == 1))
    return turns


def _examples(level: Level, presets: list[list[Remover]]) -> dict[str, np.ndarray]:
    """What the rounded networks make of a small input, for the test that holds the C++ to them."""
    torch.manual_seed(0)
    z, y, x = torch.meshgrid(*(torch.arange(n) for n in (5, 48, 56)), indexing="ij")
    slices = 150 * (torch.hypot(y - 20.0, x - 22.0 - 2 * z) < 12) + 20 * torch.randn(z.shape)
    slices, sigma = slices.round()[None], torch.tensor(20.0)
    texture = examples.white_texture()[..., None, None]
    noise = [
        torch.stack([one(slices, sigma, texture) for one in preset]).mean(0) for preset in presets
    ]
    block = slices[:, 2:3, :32, :32]
    readings, scale = level(block, torch.ones_like(block))
    return {
        "slices": slices[0].short().numpy(),
        "removed": (sigma * F.pixel_shuffle(torch.cat(noise), 2)[:, 0]).numpy(),
        "sigma": (readings[0, 0].exp2() * scale[0]).numpy(),
    }


@torch.no_grad()
def write(level: Level, small: Remover, large: Remover) -> None:
    presets = [[small], [large], every_turn(large)]
    parts = [*_chain(level.body), *_chain(level.head)]
    for preset in presets:
        parts.append(np.array([len(preset)], "<i4"))
        parts += [part for remover in preset for part in _chain(remover.chain)]
    content = b"".join(part.tobytes() for part in parts)
    digest = hashlib.sha256(content).hexdigest()[:16]
    (ROOT / "cpp/data/networks.bin").write_bytes(digest.encode() + content)
    np.savez(ROOT / "tests/python/network_outputs.npz", digest=digest, **_examples(level, presets))
