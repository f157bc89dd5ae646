"""The `tenon` command, which here can also load plugins in Python."""

import os
import signal
import sys
from pathlib import Path

from . import _native
from ._errors import InvalidArgument
from ._plugins import Extension, add_extensions, load_plugin


def main() -> None:
    # Python's own handlers would wait until the command has ended.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    kept: list[Extension] = []

    def load(path: Path, options: _native.Options) -> str:
        try:
            extensions = load_plugin(path)
        except InvalidArgument as error:
            return str(error)
        add_extensions(extensions, options)
        kept.extend(extensions)
        return ""

    sys.exit(_native.run_command([b"tenon", *map(os.fsencode, sys.argv[1:])], load))


if __name__ == "__main__":
    main()
