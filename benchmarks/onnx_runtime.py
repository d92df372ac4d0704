"""The default's network in ONNX Runtime, in 8 bits, against the whole of fdsc's call."""

import struct
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import fdsc
from results import print_table
from timing import duration, seconds

WEIGHTS = Path(__file__).resolve().parents[1] / "cpp" / "data" / "networks.bin"
SLICES = 8


def default_layers() -> list[tuple[int, ...]]:
    """Each layer's fields, from the file that training/export.py describes."""
    content, at, chains = WEIGHTS.read_bytes(), 16, []
    for before in (0, 0, 4, 4):  # the level's two chains, then one remover for each of two presets
        (count,) = struct.unpack_from("<i", content, at + before)
        at += before + 4
        chains.append([])
        for _ in range(count):
            fields = inputs, outputs, kernel, resize, *_ = struct.unpack_from("<6i", content, at)
            at += 24 + outputs * (4 if resize > 0 else 1) * (inputs * kernel**2 + 8)
            chains[-1].append(fields)
    return chains[-1]


def session() -> onnxruntime.InferenceSession:
    """Layers of the same shapes, with random weights."""
    nodes, random = [], np.random.default_rng(0)
    constants = {"scale": np.float32(0.01), "zero": np.uint8(128), "none": np.int8(0)}
    coding = ["scale", "zero"]
    layers = default_layers()
    for i, (inputs, outputs, kernel, resize, _, skip) in enumerate(layers):
        constants[f"w{i}"] = random.integers(
            -30, 30, (outputs * (4 if resize > 0 else 1), inputs, kernel, kernel), np.int8
        )
        steps = [
            (
                "QLinearConv",
                [*coding, f"w{i}", "scale", "none", *coding],
                {"strides": [1 + (resize < 0)] * 2, "pads": [kernel // 3] * 4},
            )
        ]
        steps += [("DepthToSpace", [], {"blocksize": 2})] * (resize > 0)
        steps += [
            (
                "QLinearAdd",
                [*coding, f"x{i + 1 - skip}", *coding, *coding],
                {"domain": "com.microsoft"},
            )
        ] * (skip > 0)
        names = [f"x{i}", *(f"x{i}.{j}" for j in range(len(steps) - 1)), f"x{i + 1}"]
        for (kind, others, options), source, target in zip(steps, names, names[1:], strict=False):
            nodes.append(helper.make_node(kind, [source, *others], [target], **options))
    ends = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.UINT8, [1, n, 256, 256])
        for i, n in ((0, 32), (len(layers), 16))
    )
    tensors = [
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    ]
    graph = helper.make_graph(nodes, "remover", *([end] for end in ends), tensors)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = fdsc.default_threads()
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


if __name__ == "__main__":
    volume = np.random.default_rng(0).normal(size=(SLICES, 512, 512)).astype(np.float32)
    runtime, codes = session(), {"x0": np.full((1, 32, 256, 256), 100, np.uint8)}
    ours, theirs = seconds(
        lambda: fdsc.denoise(volume, neighbours=True),
        lambda: [runtime.run(None, codes) for _ in range(SLICES)],
    )
    print_table(
        "Time for a slice",
        ["fdsc, the whole call", "ONNX Runtime, the remover's layers alone", "Ratio"],
        [[duration(ours / SLICES), duration(theirs / SLICES), f"{theirs / ours:.1f}×"]],
    )
