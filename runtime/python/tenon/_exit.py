"""Stops daemon threads that are inside tenon when the interpreter exits."""

import atexit
import sys
import threading

from . import _native


class _LastExitHandler:
    """Acts when atexit drops its handlers, since any of them may still wait for a thread's run."""

    is_exiting = False

    def notice(self) -> None:
        # A program may also run the handlers itself, and go on.
        self.is_exiting = not threading.main_thread().is_alive()

    def __del__(self) -> None:
        if self.is_exiting and len(sys._current_frames()) > 1:
            _native.abandon_other_threads()


def register() -> None:
    atexit.register(_LastExitHandler().notice)
