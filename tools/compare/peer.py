"""Does one job with one peer, and prints what it cost beyond starting Python and importing.

usage: peer.py optimize PEER MODEL OUT
       peer.py run PEER MODEL INPUTS OUTPUTS THREADS REPEAT
       peer.py idle PEER
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# PyPI's onnxruntime reports its use over the network unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np

# So does OpenVINO, through this module.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def open_session(model: str, threads: int, save_to: str = "") -> Any:
    ort = importlib.import_module("onnxruntime")
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if save_to:
        # The higher levels write operators that only onnxruntime has.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = save_to
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def load(peer: str, model: str, threads: int) -> Callable[[dict[str, Any]], Any]:
    if peer == "onnxruntime":
        return partial(open_session(model, threads).run, None)
    # By default it would compute in bfloat16 where the CPU has that.
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = importlib.import_module(peer).Core().compile_model(model, "CPU", settings)
    infer = partial(compiled.create_infer_request().infer, share_inputs=True, share_outputs=True)
    return lambda feeds: infer(feeds).to_tuple()


def optimize(peer: str, model: str, out: str) -> dict[str, Any]:
    onnx, module = importlib.import_module("onnx"), importlib.import_module(peer)
    start = time.perf_counter()
    if peer == "onnxruntime":
        open_session(model, 1, save_to=out)
    elif peer == "onnxsim":
        onnx.save(module.simplify(onnx.load(model))[0], out)
    else:
        onnx.save(module.slim(onnx.load(model)), out)
    return {"seconds": time.perf_counter() - start}


def run(
    peer: str, model: str, inputs: str, outputs: str, threads: str, repeat: str
) -> dict[str, Any]:
    feeds = {file.stem: np.load(file) for file in Path(inputs).glob("*.npy")}
    start = time.perf_counter()
    infer = load(peer, model, int(threads))
    load_ms, run_ms = (time.perf_counter() - start) * 1e3, []
    for _ in range(int(repeat)):
        start = time.perf_counter()
        results = infer(feeds)
        run_ms.append((time.perf_counter() - start) * 1e3)
    for index, result in enumerate(results):
        np.save(Path(outputs) / f"output_{index}.npy", result)
    return {"load_ms": load_ms, "run_ms": run_ms}


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    importlib.import_module(arguments[0])
    if job != "idle":
        print(json.dumps(optimize(*arguments) if job == "optimize" else run(*arguments)))
