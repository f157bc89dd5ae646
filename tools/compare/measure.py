"""Times tenon and its peers on one model. Every measurement is a process of its own."""

import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from models import Feeds
from process import Failure, Finished, launch

OPTIMIZERS = ("tenon", "onnxruntime", "onnxsim", "onnxslim")
RUNTIMES = ("tenon", "onnxruntime", "openvino")
PEER = (sys.executable, Path(__file__).with_name("peer.py"))
WARM_UP_RUNS = 2
MILLISECONDS_PER_TURN = 400


@dataclass(frozen=True)
class Optimized:
    seconds: float
    nodes: int


@dataclass
class Ran:
    latency_ms: dict[int, float] = field(default_factory=dict)  # by the number of threads
    first_result_ms: float = float("inf")
    peak_mb: float = float("inf")


@dataclass(frozen=True)
class Optimizing:
    nodes_before: int
    tools: dict[str, Optimized | Failure]


@dataclass(frozen=True)
class Running:
    tools: dict[str, Ran]  # without OpenVINO if it cannot run the model
    # From onnxruntime: the largest in any output, relative to that output's largest value.
    difference: float


def count_nodes(path: Path) -> int:
    """Those in subgraphs count too. A Constant is data, and does not."""

    def count(graph: onnx.GraphProto) -> int:
        subgraphs = (a.g for node in graph.node for a in node.attribute if a.HasField("g"))
        own = [node for node in graph.node if node.op_type != "Constant"]
        return len(own) + sum(map(count, subgraphs))

    return count(onnx.load(path, load_external_data=False).graph)


def compare_outputs(ours: Path, theirs: Path) -> float:
    worst = 0.0
    for file in theirs.glob("*.npy"):
        got, wanted = (np.load(folder / file.name).astype(float) for folder in (ours, theirs))
        if got.shape != wanted.shape or not np.isfinite(got).all():
            return float("inf")
        worst = max(worst, float(np.abs(got - wanted).max() / np.abs(wanted).max()))
    return worst


@dataclass(frozen=True)
class Bench:
    tenon: Path
    scratch: Path
    threads: list[int]
    turns: int
    timeout: int

    def optimizing(self, model: Path) -> Optimizing:
        tools: dict[str, Optimized | Failure] = {}
        out = self.scratch / "optimized.onnx"
        for tool in OPTIMIZERS:
            try:
                # One that takes seconds is not disturbed enough to need more turns.
                seconds = [self._optimize(tool, model, out)]
                while len(seconds) < self.turns and seconds[0] < 2:
                    seconds.append(self._optimize(tool, model, out))
                tools[tool] = Optimized(min(seconds), count_nodes(out))
            except Failure as failure:
                tools[tool] = failure
        return Optimizing(count_nodes(model), tools)

    def running(self, model: Path, feeds: Feeds) -> Running:
        for folder in ("inputs", *RUNTIMES):
            (self.scratch / folder).mkdir()
        for name, array in feeds.items():
            np.save(self.scratch / "inputs" / f"{name}.npy", array)
        idle_mb = {
            peer: launch(*PEER, "idle", peer, timeout=self.timeout).peak_mb for peer in RUNTIMES[1:]
        }
        idle_mb["tenon"] = launch(self.tenon, "--version", timeout=self.timeout).peak_mb
        once = self._run("onnxruntime", model, 1, WARM_UP_RUNS).json()["run_ms"][-1]
        repeat = WARM_UP_RUNS + max(7, int(MILLISECONDS_PER_TURN / once))
        best = {tool: Ran() for tool in RUNTIMES}
        try:
            self._run("openvino", model, 1, 1)
        except Failure:
            del best["openvino"]
        for threads in self.threads:
            for tool in list(best) * self.turns:
                finished, ran = self._run(tool, model, threads, repeat), best[tool]
                median = statistics.median(finished.json()["run_ms"][WARM_UP_RUNS:])
                ran.latency_ms[threads] = min(median, ran.latency_ms.get(threads, median))
                first = finished.json()["load_ms"] + finished.json()["run_ms"][0]
                ran.first_result_ms = min(ran.first_result_ms, first)
                ran.peak_mb = min(ran.peak_mb, finished.peak_mb - idle_mb[tool])
        difference = compare_outputs(self.scratch / "tenon", self.scratch / "onnxruntime")
        return Running(best, difference)

    def _optimize(self, tool: str, model: Path, out: Path) -> float:
        out.unlink(missing_ok=True)
        if tool == "tenon":
            return launch(self.tenon, "optimize", model, out, timeout=self.timeout).seconds
        finished = launch(*PEER, "optimize", tool, model, out, timeout=self.timeout)
        return float(finished.json()["seconds"])

    def _run(self, tool: str, model: Path, threads: int, repeat: int) -> Finished:
        inputs, outputs = self.scratch / "inputs", self.scratch / tool
        if tool != "tenon":
            job = ("run", tool, model, inputs, outputs, threads, repeat)
            return launch(*PEER, *job, timeout=self.timeout)
        files = [f"--input={file.stem}={file}" for file in inputs.glob("*.npy")]
        files += [f"--outputs={outputs}", "--output-format=npy"]
        options = ("--threads", threads, "--repeat", repeat, "--json")
        return launch(self.tenon, "run", model, *files, *options, timeout=self.timeout)
