"""Becomes tenon's stand-in, in a process that inherited `sys.path` after the replacement."""

import tenon

tenon.replace_onnxruntime()
