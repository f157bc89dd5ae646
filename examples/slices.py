"""A transformer with a bug that the checker names, and its fix.

tenon optimize slice.onnxtxt --plugin slices.py
"""

import tenon
from tenon import Node, Outcome, Rewriter


@tenon.transformer("Slice")
def drop_slice_carelessly(node: Node, rewriter: Rewriter) -> Outcome:
    """Takes x[0:-1] for all of x"""
    x, starts, ends = node.inputs[:3]
    if starts.elements != (0,) or ends.elements != (-1,):
        return tenon.decline("it does not go from the start to the end")
    return rewriter.replace(node.outputs[0], x)


@tenon.transformer("Slice")
def drop_slice(node: Node, rewriter: Rewriter) -> Outcome:
    """Removes a Slice that keeps every element in its place"""
    x, y = node.inputs[0], node.outputs[0]
    if x.shape is None or x.shape != y.shape:
        return tenon.decline("it may drop elements")
    if node.input(4) is not None:
        return tenon.decline("its steps may reverse an axis")
    return rewriter.replace(y, x)
