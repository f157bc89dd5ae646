"""The threads of `run_async`. They do not delay the interpreter's exit, as an executor's would."""

import os
import queue
import threading
from collections.abc import Callable

from ._errors import logger

# Each run is parallel already, so more threads would only hold more memory.
_MAX_THREADS = 4


class _Workers:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._tasks: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._unstarted = threading.Semaphore(_MAX_THREADS)

    def submit(self, task: Callable[[], None]) -> None:
        self._tasks.put(task)
        if not self._idle.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._work, name="tenon run_async", daemon=True).start()

    def _work(self) -> None:
        while True:
            try:
                self._tasks.get()()
            except BaseException:
                logger.exception("a callback of run_async failed")
            self._idle.release()


_workers = _Workers()
submit = _workers.submit
# A child has none of the threads, and the tasks that were waiting are the parent's.
os.register_at_fork(after_in_child=_workers.reset)
