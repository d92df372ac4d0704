"""Chains of convolutions that train in floats, and then with the 8-bit rounding of the C++."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

INPUT_STEP = 1 / 32
# Without VNNI, a pair of channels is summed over all taps in 16 bits: 128 × 255 still fits.
LARGEST_PAIR_SUM = 128


@dataclass(frozen=True)
class Spec:
    outputs: int
    kernel: int
    resize: int = 0  # −1 halves the image, and 1 doubles it
    rectified: bool = False
    skip: int = 0  # adds the output of the layer so many before this one


def rounded(values: Tensor) -> Tensor:
    return values + (values.round() - values).detach()


class Layer(nn.Module):
    def __init__(self, inputs: int, spec: Spec) -> None:
        super().__init__()
        self.spec, self.inputs = spec, inputs
        rows, depth = spec.outputs * (4 if spec.resize > 0 else 1), inputs * spec.kernel**2
        gain = 1.4 if spec.rectified else 0.4 if spec.skip else 1
        self.weight = nn.Parameter(torch.randn(rows, depth) * gain / depth**0.5)
        self.bias = nn.Parameter(torch.zeros(rows))
        self.register_buffer("step", torch.zeros(spec.outputs))  # of its 8-bit outputs

    def taps(self) -> Tensor:
        """(outputs, rows, columns, inputs)"""
        return self.weight.view(len(self.weight), self.spec.kernel, self.spec.kernel, self.inputs)

    def integers(self, input_step: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Whole weights and biases, and the value of one unit of each output's sum."""
        taps = self.taps() * input_step

        def worst(values: Tensor) -> Tensor:
            pairs = values.view(len(values), self.spec.kernel**2, -1, 2)
            return (pairs.abs().sum((1, 3)) + pairs.sum((1, 3)).abs()).amax(1) / 2

        with torch.no_grad():
            unit = worst(taps).clamp(min=1e-7) / (LARGEST_PAIR_SUM - 1.5)
            while (over := worst((taps / unit.view(-1, 1, 1, 1)).round()) > LARGEST_PAIR_SUM).any():
                unit = torch.where(over, unit * 1.015, unit)
        return rounded(taps / unit.view(-1, 1, 1, 1)), rounded(self.bias / unit), unit

    def scale(self, unit: Tensor) -> Tensor:
        """From sums to codes."""
        return unit / self.step.repeat(len(unit) // len(self.step))

    def convolve(self, x: Tensor, taps: Tensor, bias: Tensor, framed: bool) -> Tensor:
        stride, frame = 2 if self.spec.resize < 0 else 1, (self.spec.kernel - 1) // 2 * framed
        return F.conv2d(x, taps.permute(0, 3, 1, 2), bias, stride, frame)

    def placed(self, x: Tensor) -> Tensor:
        """A doubling layer's outputs are those of four pixels, one pixel after the other."""
        if self.spec.resize <= 0:
            return x
        n, _, rows, columns = x.shape
        x = x.permute(0, 2, 3, 1).reshape(n, rows, columns, 2, -1).transpose(2, 3)
        return x.reshape(n, 2 * rows, 2 * columns, -1).permute(0, 3, 1, 2)


class Chain(nn.Module):
    """Takes whole numbers. The last layer's outputs are not rounded."""

    def __init__(self, inputs: int, specs: list[Spec], *, framed: bool) -> None:
        super().__init__()
        widths = [inputs, *(spec.outputs for spec in specs)]
        self.layers = nn.ModuleList(map(Layer, widths, specs, strict=False))
        self.framed = framed
        self.calibrating = False

    def is_rounded(self) -> bool:
        return bool(self.layers[0].step[0] > 0)

    def forward(self, codes: Tensor) -> Tensor:
        codes = codes.contiguous(memory_format=torch.channels_last)
        if self.is_rounded():
            return self._in_integers(codes)
        outputs = [codes * INPUT_STEP]
        for layer in self.layers:
            x = layer.placed(layer.convolve(outputs[-1], layer.taps(), layer.bias, self.framed))
            x = x + outputs[-layer.spec.skip] if layer.spec.skip else x
            outputs.append(x.relu() if layer.spec.rectified else x)
        if self.calibrating:
            self._choose_steps(outputs[1:])
        return outputs[-1]

    def _choose_steps(self, outputs: list[Tensor]) -> None:
        """Layers that are added to each other share their steps, so that codes add."""
        clipped_share, headroom = 2e-4, 1.15
        streams: list[int] = []
        for index, layer in enumerate(self.layers):
            streams.append(streams[-layer.spec.skip] if layer.spec.skip else index)
        for layer, stream in zip(self.layers, streams, strict=True):
            members = [x for x, other in zip(outputs, streams, strict=True) if other == stream]
            values = torch.cat([x.transpose(0, 1).flatten(1) for x in members], 1).abs()
            reach = values.topk(1 + int(clipped_share * values.shape[1])).values[:, -1]
            reach = reach.clamp(min=0.2 * reach.median().item() + 1e-3)
            layer.step.copy_(headroom * reach / (255 if layer.spec.rectified else 127))

    def input_steps(self) -> list[Tensor]:
        return [torch.tensor(INPUT_STEP), *(layer.step for layer in self.layers[:-1])]

    def _in_integers(self, codes: Tensor) -> Tensor:
        outputs = [codes]
        for layer, input_step in zip(self.layers, self.input_steps(), strict=True):
            taps, bias, unit = layer.integers(input_step)
            sums = layer.convolve(outputs[-1], taps, bias, self.framed)
            if layer is self.layers[-1]:
                break
            x = layer.placed(sums * layer.scale(unit).view(-1, 1, 1))
            x.data.round_()  # the gradient passes as if there were no rounding
            x = x + outputs[-layer.spec.skip] if layer.spec.skip else x
            outputs.append(F.hardtanh(x, *((0, 255) if layer.spec.rectified else (-128, 127))))
        values = sums * unit.view(-1, 1, 1)
        return values.relu() if layer.spec.rectified else values
