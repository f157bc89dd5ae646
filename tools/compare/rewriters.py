"""Times one rule in Python over a large graph, in tenon and in onnxscript's rewriter.

It needs the packages tenon and onnxscript. Each side gets the model as an onnx.ModelProto, and
gives one back. tenon checks every rewrite, and also runs its own transformers.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxscript import rewriter

import tenon
from tenon import op

NODES_PER_BLOCK = 4


def make_model(nodes: int, scales: int) -> onnx.ModelProto:
    """Blocks of `Tanh(Neg(x) * scale) + x`, with that many different scales."""
    body = []
    for i in range(nodes // NODES_PER_BLOCK):
        body += [
            helper.make_node("Neg", [f"x{i}"], [f"n{i}"]),
            helper.make_node("Mul", [f"n{i}", f"s{i % scales}"], [f"m{i}"]),
            helper.make_node("Tanh", [f"m{i}"], [f"t{i}"]),
            helper.make_node("Add", [f"t{i}", f"x{i}"], [f"x{i + 1}"]),
        ]
    ends = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", 64])
        for name in ("x0", f"x{nodes // NODES_PER_BLOCK}")
    ]
    weights = [
        numpy_helper.from_array(np.array(2 + i / scales, np.float32), f"s{i}")
        for i in range(scales)
    ]
    graph = helper.make_graph(body, "blocks", ends[:1], ends[1:], weights)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


def with_tenon(model: onnx.ModelProto) -> onnx.ModelProto:
    @tenon.rule(lambda x, scale: op.Tanh(-x * scale) + x)
    def subtract(x: Any, scale: Any) -> Any:
        return x - op.Tanh(x * scale)

    result = tenon.optimize(model, transformers=[subtract], fail_on_violation=True)
    if result.report.not_validated:
        raise RuntimeError("not every rewrite was checked")
    return result.to_proto()


def with_onnxscript(model: onnx.ModelProto) -> onnx.ModelProto:
    def pattern(op: Any, x: Any, scale: Any) -> Any:
        return op.Add(op.Tanh(op.Mul(op.Neg(x), scale)), x)

    def subtract(op: Any, x: Any, scale: Any) -> Any:
        return op.Sub(x, op.Tanh(op.Mul(x, scale)))

    rule = rewriter.pattern.RewriteRule(pattern, subtract)
    result: onnx.ModelProto = rewriter.rewrite(model, pattern_rewrite_rules=[rule])
    return result


def measure(rewrite: Callable[[onnx.ModelProto], onnx.ModelProto], model: onnx.ModelProto) -> float:
    start = time.perf_counter()
    result = rewrite(model)
    seconds = time.perf_counter() - start
    blocks = len(model.graph.node) // NODES_PER_BLOCK
    counts = Counter(node.op_type for node in result.graph.node)
    if counts != dict.fromkeys(("Mul", "Tanh", "Sub"), blocks):
        raise RuntimeError(f"{rewrite.__name__} left {counts}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--turns", type=int, default=3, help="of which the best counts")
    arguments = parser.parse_args()
    print("| Different scales | tenon | onnxscript | Ratio |\n| ---: | ---: | ---: | ---: |")
    for scales in (1, arguments.nodes // NODES_PER_BLOCK):
        model = make_model(arguments.nodes, scales)
        ours, theirs = (
            min(measure(rewrite, model) for _ in range(arguments.turns))
            for rewrite in (with_tenon, with_onnxscript)
        )
        print(f"| {scales:,} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
