"""The file that `SessionOptions.enable_profiling` asks for, with onnxruntime's fields."""

import contextlib
import datetime
import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import _native
from ._errors import InvalidArgument
from ._providers import CPU_PROVIDER

Event = dict[str, Any]


class _Span(NamedTuple):
    name: str
    thread: int
    start: float
    end: float
    nodes: _native.Profile


def _create_file(prefix: str) -> str:
    while True:
        now = datetime.datetime.now()
        path = f"{prefix}_{now:%Y-%m-%d_%H-%M-%S}_{now.microsecond // 1000:03}.json"
        try:
            with open(path, "x") as file:
                file.write("[]\n")
            return path
        except FileExistsError:
            time.sleep(0.001)
        except OSError as error:
            raise InvalidArgument(f"cannot write the profile {path}: {error.strerror}") from None


class SessionProfiler:
    """Each run has a profile of its own, so runs need not take turns."""

    def __init__(self, prefix: str | os.PathLike[str]) -> None:
        self.start_time_ns = time.time_ns()
        self._origin = time.perf_counter()
        self._prefix = os.fspath(prefix)
        self._spans: list[_Span] = []
        self._create_file()

    def _create_file(self) -> None:
        self._process = os.getpid()
        self._path = _create_file(self._prefix)
        self._absolute_path = os.path.abspath(self._path)

    @contextlib.contextmanager
    def span(self, name: str) -> Iterator[_native.Profile]:
        nodes, start = _native.Profile(), self._microseconds()
        try:
            yield nodes
        finally:
            thread = threading.get_native_id()
            self._spans.append(_Span(name, thread, start, self._microseconds(), nodes))

    def write(self) -> str:
        """Gives the file's name. A forked child gets a file of its own."""
        if self._process != os.getpid():
            self._create_file()
        with tempfile.TemporaryDirectory() as folder:
            scratch = os.path.join(folder, "trace.json")
            events = [event for span in self._spans[:] for event in self._events(span, scratch)]
        with open(self._absolute_path, "w") as file:
            file.write("[\n" + ",\n".join(map(json.dumps, events)) + "\n]\n")
        return self._path

    def write_unless_inherited(self) -> None:
        # The folder may have been a temporary one.
        if self._process == os.getpid() and os.path.exists(self._absolute_path):
            self.write()

    def _microseconds(self) -> float:
        return (time.perf_counter() - self._origin) * 1e6

    def _events(self, span: _Span, scratch: str) -> Iterator[Event]:
        def event(category: str, name: str, start: float, duration: float, args: Event) -> Event:
            where = {"cat": category, "pid": self._process, "tid": span.thread}
            when = {"ph": "X", "ts": round(start), "dur": round(duration)}
            return {**where, **when, "name": name, "args": args}

        span.nodes.write_trace(scratch)
        with open(scratch, encoding="utf-8") as file:
            nodes = json.load(file)["traceEvents"]
        for node in nodes:
            name = f"{node['args']['path']}_kernel_time"
            args = {"op_name": node["name"], "provider": CPU_PROVIDER, **node["args"]}
            yield event("Node", name, span.start + node["ts"], node["dur"], args)
        yield event("Session", span.name, span.start, span.end - span.start, {})
