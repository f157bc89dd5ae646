"""Lowers a model for an imagined accelerator.

It has convolutions but no matrix product, an instruction for GELU but none for normalizing, and
leaves loops to the host.

    tenon optimize model.onnx lowered.onnx --plugin accelerator.py -v
"""

import math

import numpy as np
import numpy.typing as npt

import tenon
from tenon import Node, Rewriter, Value, op


@tenon.operator("acme.Gelu", infer=lambda context: context.inputs[0])
def gelu(x: npt.NDArray[np.float32]) -> npt.NDArray[np.float32]:
    """What the instruction computes. The checker compares it with the nodes that it replaces."""
    erf = np.vectorize(math.erf, otypes=[np.float32])
    return np.asarray(0.5 * x * (1 + erf(x / math.sqrt(2))), np.float32)


@tenon.rule(
    lambda x: 0.5 * x * (1 + op.Erf(x / math.sqrt(2))) | op.Gelu(x, approximate="none"),
    when=lambda x: x.dtype == np.float32,
)
def fuse_gelu(x: Value) -> object:
    """Uses the instruction for GELU"""
    return op.acme.Gelu(x)


@tenon.transformer("LayerNormalization", stage="last")
def spell_out_layer_norm(node: Node, rewriter: Rewriter) -> object:
    """Spells out LayerNormalization"""
    x, scale, bias = node.inputs[0], node.inputs[1], node.input(2)
    if x.dtype != np.float32 or x.rank is None or node.attributes["stash_type"] != 1:
        return tenon.decline("it needs floats of a known rank")
    if any(output.is_used for output in node.outputs[1:]):
        return tenon.decline("its statistics are used")
    axes = list(range(node.attributes["axis"] % x.rank, x.rank))

    def mean(v: Value) -> object:
        return op.ReduceMean(v, axes) if rewriter.opset() >= 18 else op.ReduceMean(v, axes=axes)

    centered = x - mean(x)
    y = centered / op.Sqrt(op.Add(mean(centered * centered), node.attributes["epsilon"])) * scale
    return y if bias is None else y + bias


@tenon.transformer("MatMul", stage="last")
def matmul_as_conv(node: Node, rewriter: Rewriter) -> object:
    """Makes a 1 x 1 Conv of a product with weights"""
    x, weights = node.inputs[0], node.inputs[1].constant
    if weights is None or weights.ndim != 2 or weights.size == 0 or weights.dtype != np.float32:
        return tenon.decline("it needs a matrix of float weights")
    if not x.rank or rewriter.opset() < 14:
        return tenon.decline("it needs a known rank, and opset 14")
    # Each row becomes an image of one pixel.
    rows = op.Unsqueeze(op.Flatten(x, axis=x.rank - 1), [2, 3])
    shape = op.Concat(op.Slice(op.Shape(x), [0], [-1]), [weights.shape[1]], axis=0)
    return op.Reshape(op.Conv(rows, weights.T[:, :, None, None]), shape, allowzero=1)


@tenon.transformer
def hoist_invariant(node: Node, rewriter: Rewriter) -> object:
    """Moves out of a Loop what is the same on every trip"""
    body, loop = node.graph, node.graph.owner
    if loop is None or loop.op != "Loop":
        return tenon.decline("it is not in a Loop")
    if node.op not in ("Cast", "Exp", "Neg", "Shape", "Tanh", "Transpose", "Unsqueeze"):
        return tenon.decline("it might fail, or draw random numbers, where the Loop makes no trip")
    if any(value is not None and value.graph == body for value in node.inputs):
        return tenon.decline("it reads a value of the body")
    with rewriter.before(loop):
        return rewriter.replace(node, rewriter.copy(node))
