"""`optimize` under the names and arguments of onnxsim and onnxslim. Both need the package onnx."""
