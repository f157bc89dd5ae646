"""Runs a command, and takes its time and its peak memory."""

import json
import signal
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

# A child's peak counts from the size of the process that starts it, so a small one does that.
LAUNCHER = """
import os, signal, sys, time
start = time.perf_counter()
if (child := os.fork()) == 0:
    signal.alarm(int(sys.argv[1]))
    os.execv(sys.argv[2], sys.argv[2:])
_, status, usage = os.wait4(child, 0)
print("\\n", os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss)
"""


class Failure(Exception):
    """A tool did not finish. What launch raises is short enough for a table's cell."""


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_mb: float

    def json(self) -> Any:
        """The object that the output ends with. Some peers print messages before it."""
        return json.loads(self.output[f"\n{self.output}".rindex("\n{") :])


def launch(*command: object, timeout: int) -> Finished:
    words = [sys.executable, "-S", "-c", LAUNCHER, str(timeout), *map(str, command)]
    result = subprocess.run(words, capture_output=True, text=True, check=True)
    output, _, last = result.stdout.rstrip().rpartition("\n")
    status, seconds, kilobytes = last.split()
    if int(status) == -signal.SIGALRM:
        raise Failure(f"over {timeout} s")
    if int(status) != 0:
        print(f"{' '.join(words[5:])} failed:\n{result.stderr[-1000:]}", file=sys.stderr)
        raise Failure("failed")
    return Finished(output, float(seconds), int(kilobytes) / 1024)
