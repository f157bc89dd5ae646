"""What tenon says of its work. The fields are those of the C++ structs of the same names."""

import os
import threading
import weakref
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _native


class ModelStats(NamedTuple):
    ops: dict[str, int]
    nodes: int
    weight_bytes: int


@dataclass(frozen=True)
class Violation:
    """A rewrite that the checker undid."""

    transformer: str
    path: str
    report: str


class PassReport(NamedTuple):
    name: str
    rewrites: int
    nodes_reinferred: int
    milliseconds: float


class Attempt(NamedTuple):
    transformer: str
    path: str
    reason: str


class PipelineReport:
    """What the transformers did. `rewrites` and `declined` need the option `list_rewrites`."""

    def __init__(self, fields: tuple[Any, ...]) -> None:
        self.passes = [PassReport(*parts) for parts in fields[0]]
        self.violations = [Violation(*parts) for parts in fields[1]]
        self.validated: int = fields[2]
        self.not_validated: int = fields[3]
        self.rewrites = [Attempt(*parts) for parts in fields[4]]
        self.declined = [Attempt(*parts) for parts in fields[5]]
        self.doubted = [Attempt(*parts) for parts in fields[6]]
        self.stood_down = [Attempt(*parts) for parts in fields[7]]
        self.compared: bool = fields[8]
        self.not_compared: str = fields[9]
        self.kept_in_float = [Attempt(*parts) for parts in fields[10]]
        self.precision_error: float | None = fields[11]


class Layer(NamedTuple):
    path: str
    op: str
    flops: int | str
    share: float
    parameters: int


class ModelInfo(NamedTuple):
    """What it takes to run a model. A string is an expression over the inputs' dims."""

    parameters: int
    flops: int | str
    peak_bytes: int | str
    layers: list[Layer]
    uncounted: list[str]


class Difference(NamedTuple):
    before: ModelStats
    after: ModelStats
    changes: list[tuple[str, str, str]]  # what, and its types before and after
    agreed_on: list[str]
    mismatch: str
    not_compared: str

    @property
    def agree(self) -> bool:
        return not self.mismatch and not self.not_compared


class Profile:
    """When each node ran, over the runs that had it as `RunOptions.profile`."""

    def __init__(self) -> None:
        self._profile = _native.Profile()
        self._lock = threading.Lock()
        _profiles.add(self)

    def totals(self) -> list[tuple[str, int, float]]:
        """Each operator with its calls and milliseconds, the slowest first."""
        with self._lock:
            return self._profile.totals()

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """For chrome://tracing and Perfetto."""
        with self._lock:
            self._profile.write_trace(path)


_profiles: weakref.WeakSet[Profile] = weakref.WeakSet()
# Those that a run was writing at a fork. They are in no state to be read, or even freed.
_torn: list[_native.Profile] = []


def _restart_profiles_in_use() -> None:
    for profile in _profiles:
        if profile._lock.locked():
            _torn.append(profile._profile)
            profile._profile, profile._lock = _native.Profile(), threading.Lock()


os.register_at_fork(after_in_child=_restart_profiles_in_use)
