"""Well-known architectures with random weights, spelled the way that exporters write them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Dims = Sequence[int | str | None]


class Builder:
    def __init__(self) -> None:
        self.graph = onnx.GraphProto(name="generated")
        self.random = np.random.default_rng(0)

    def input(self, name: str, dims: Dims, kind: int = TensorProto.FLOAT) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, kind, dims))
        return name

    def output(self, value: str, rank: int) -> None:
        dims = [None] * rank
        self.graph.output.append(helper.make_tensor_value_info(value, TensorProto.FLOAT, dims))

    def constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant_{len(self.graph.initializer)}"
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def weight(self, *dims: int, fan_in: int) -> str:
        return self.constant(self.random.standard_normal(dims, np.float32) / fan_in**0.5)

    def near_one(self, size: int) -> str:
        return self.constant(self.random.uniform(0.8, 1.2, size))

    def __call__(self, op: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node. An input that is not a name becomes a constant."""
        name = f"{op}_{len(self.graph.node)}"
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.graph.node.append(helper.make_node(op, names, [name], name, **attributes))
        return name

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", 17)]
        return helper.make_model(self.graph, ir_version=8, opset_imports=opsets)


def conv_norm(
    b: Builder, x: str, before: int, after: int, size: int = 1, stride: int = 1, groups: int = 1
) -> str:
    depth = before // groups
    weight = b.weight(after, depth, size, size, fan_in=depth * size * size)
    y = b("Conv", x, weight, strides=[stride] * 2, pads=[size // 2] * 4, group=groups)
    shift, mean = (b.weight(after, fan_in=100) for _ in range(2))
    return b("BatchNormalization", y, b.near_one(after), shift, mean, b.near_one(after))


def classify(b: Builder, x: str, width: int) -> onnx.ModelProto:
    features = b("Flatten", b("GlobalAveragePool", x))
    weight, bias = b.weight(1000, width, fan_in=width), b.weight(1000, fan_in=100)
    b.output(b("Gemm", features, weight, bias, transB=1), 2)
    return b.model()


def resnet50() -> onnx.ModelProto:
    b, width = Builder(), 64
    x = b("Relu", conv_norm(b, b.input("image", ["batch", 3, 224, 224]), 3, width, 7, 2))
    x = b("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for narrow, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and narrow > 64 else 1
            y = b("Relu", conv_norm(b, x, width, narrow))
            y = b("Relu", conv_norm(b, y, narrow, narrow, 3, stride))
            y = conv_norm(b, y, narrow, 4 * narrow)
            shortcut = conv_norm(b, x, width, 4 * narrow, 1, stride) if block == 0 else x
            x, width = b("Relu", b("Add", y, shortcut)), 4 * narrow
    return classify(b, x, width)


def mobilenet_v2() -> onnx.ModelProto:
    def layer(x: str, *sizes: int) -> str:
        return b("Clip", conv_norm(b, x, *sizes), 0.0, 6.0)

    b, width = Builder(), 32
    x = layer(b.input("image", ["batch", 3, 224, 224]), 3, width, 3, 2)
    stages = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for after, blocks, stride in stages:
        for block in range(blocks):
            wide = width if after == 16 else 6 * width
            y = x if wide == width else layer(x, width, wide)
            y = layer(y, wide, wide, 3, 1 if block else stride, wide)
            y = conv_norm(b, y, wide, after)
            x, width = b("Add", x, y) if block else y, after
    return classify(b, layer(x, width, 1280), 1280)


DECODER_LAYERS, DECODER_HEADS, DECODER_HEAD_SIZE = 6, 8, 64


def decoder() -> onnx.ModelProto:
    """A step of a Llama-like model: each new token attends to the cache and to all new tokens."""
    b, width, vocabulary = Builder(), DECODER_HEADS * DECODER_HEAD_SIZE, 8000
    half = DECODER_HEAD_SIZE // 2

    def linear(x: str, before: int = width, after: int = width) -> str:
        return b("MatMul", x, b.weight(before, after, fan_in=before))

    def normalize(x: str) -> str:
        square = b("ReduceMean", b("Pow", x, 2.0), axes=[-1])
        return b("Mul", b("Div", x, b("Sqrt", b("Add", square, 1e-6))), b.near_one(width))

    def reshape(x: str, *tail: int) -> str:
        lead = (b("Unsqueeze", b("Gather", b("Shape", x), axis), [0]) for axis in (0, 1))
        return b("Reshape", x, b("Concat", *lead, tail, axis=0))

    def heads(x: str) -> str:
        split = reshape(linear(x), DECODER_HEADS, DECODER_HEAD_SIZE)
        return b("Transpose", split, perm=[0, 2, 1, 3])

    def rotate(x: str) -> str:
        low, high = (b("Slice", x, [start], [start + half], [3]) for start in (0, half))
        turned = b("Concat", b("Neg", high), low, axis=3)
        return b("Add", b("Mul", x, cosine), b("Mul", turned, sine))

    def cached(name: str, new: str) -> str:
        past = b.input(name, ["batch", DECODER_HEADS, "past", DECODER_HEAD_SIZE])
        b.output(present := b("Concat", past, new, axis=2), 4)
        return present

    tokens = b.input("tokens", ["batch", "new"], TensorProto.INT64)
    positions = b.input("positions", ["new"], TensorProto.INT64)
    angles = np.outer(np.arange(1024), np.tile(1e4 ** -(np.arange(half) / half), 2))
    cosine, sine = (b("Gather", wave(angles), positions) for wave in (np.cos, np.sin))
    x = b("Gather", b.weight(vocabulary, width, fan_in=1), tokens)
    for layer in range(DECODER_LAYERS):
        y = normalize(x)
        keys, values = (
            cached(f"keys_{layer}", rotate(heads(y))),
            cached(f"values_{layer}", heads(y)),
        )
        scores = b("MatMul", rotate(heads(y)), b("Transpose", keys, perm=[0, 1, 3, 2]))
        weights = b("Softmax", b("Div", scores, DECODER_HEAD_SIZE**0.5), axis=-1)
        mixed = b("Transpose", b("MatMul", weights, values), perm=[0, 2, 1, 3])
        x = b("Add", x, linear(reshape(mixed, width)))
        y = normalize(x)
        gate, up = linear(y, after=3 * width), linear(y, after=3 * width)
        gated = b("Mul", b("Mul", gate, b("Sigmoid", gate)), up)
        x = b("Add", x, linear(gated, before=3 * width))
    b.output(linear(normalize(x), after=vocabulary), 3)
    return b.model()


def chain() -> onnx.ModelProto:
    """6,000 nodes over a tiny tensor, of which half do nothing. Overhead is all that it costs."""
    b = Builder()
    x = y = b.input("x", ["batch", "length", 8])
    while len(b.graph.node) < 6000:
        y = b("Identity", b("Sigmoid", y))
        y = b("Slice", b("Tanh", y), [0], [2**63 - 1], [1])
        y = b("Cast", b("Add", y, x), to=TensorProto.FLOAT)
    b.output(y, 3)
    return b.model()
