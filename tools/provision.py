"""Creates a conda environment with py-rattler, for a machine that has no conda-like program.

Usage: provision.py ENVIRONMENT_FILE PREFIX
"""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def provision(environment_file: Path, prefix: Path) -> None:
    environment = yaml.safe_load(environment_file.read_text())
    records = await rattler.solve(
        environment["channels"],
        environment["dependencies"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(provision(Path(sys.argv[1]), Path(sys.argv[2])))
