"""Optimizes a model and runs it.

Usage: run_model.py examples/classifier.onnxtxt
"""

import sys

import numpy as np

import tenon

model = tenon.optimize(sys.argv[1])
print(f"{model.nodes_before} nodes became {model.nodes_after}")
print("scores has the shape", model.outputs[0].shape)

session = tenon.InferenceSession(model)
image = np.array([[[1, 2], [3, 4]]], dtype=np.float32)
(scores,) = session.run(None, {"image": image})
print("scores:", *(f"{score:.3g}" for score in scores[0]))
