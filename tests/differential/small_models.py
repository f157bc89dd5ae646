"""Models in text with random weights, and inputs for them."""

import numpy as np
import oracle
from onnx import numpy_helper


def parse(graph, opset=18, **weights):
    """`weights` are the shapes of random initializers."""
    model = oracle.parse(graph, opset)
    random = np.random.default_rng(0)
    for name, shape in weights.items():
        values = random.standard_normal(shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model


def shapes_of(model):
    return {
        value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in model.graph.input
    }


def draw(shapes, seed):
    random = np.random.default_rng(seed)
    return {name: random.standard_normal(s).astype(np.float32) for name, s in shapes.items()}
