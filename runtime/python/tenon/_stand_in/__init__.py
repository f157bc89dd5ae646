"""What `import onnxruntime` gives after `replace_onnxruntime`."""
