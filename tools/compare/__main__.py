"""Starts the comparison in a virtual environment of its own, which holds the peers."""

import os
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENVIRONMENT = HERE.parent.parent / "build" / "compare" / "venv"


def prepare_python() -> Path:
    python = ENVIRONMENT / "bin" / "python"
    wanted, installed = HERE / "requirements.txt", ENVIRONMENT / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        print(f"compare: installing the peers in {ENVIRONMENT}", file=sys.stderr)
        venv.create(ENVIRONMENT, clear=True, symlinks=True, with_pip=True)
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"]
        if subprocess.run([python, *install, wanted], stdout=sys.stderr).returncode != 0:
            sys.exit("compare: pip could not install the peers")
        installed.write_text(wanted.read_text())
    return python


if __name__ == "__main__":
    python = prepare_python()
    os.execv(python, [str(python), "-B", str(HERE / "command.py"), *sys.argv[1:]])
