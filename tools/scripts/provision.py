"""Installs what dependencies.yml lists into PREFIX, with the static libraries in PREFIX/static."""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rattler
import yaml

ROOT = Path(__file__).resolve().parents[2]
# The conda packages whose licences go with tenon's binaries.
CARRIED = [
    *("cli11", "eigen", "libabseil", "libhwy", "libprotobuf", "libre2-11", "libutf8proc"),
    *("miniz", "nlohmann_json"),
]


def run(*command: str | Path) -> None:
    """Shows the output only of a command that fails."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}\nprovision: {command[0]} failed")


async def install_from_conda(packages: list[str], prefix: Path) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


def unpack_sources(requirements: list[str], work: Path) -> None:
    """Puts each archive's content in work/NAME."""
    listing = work / "sources.txt"
    listing.write_text("\n".join(requirements))
    names = ",".join(requirement.partition("==")[0] for requirement in requirements)
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={names}"]
    run(*pip, "--requirement", listing, "--dest", work)
    for archive in list(work.glob("*.tar.gz")):
        shutil.unpack_archive(archive, work)
        folder = archive.name.removesuffix(".tar.gz")
        (work / folder).rename(work / folder.rpartition("-")[0])


def build_sources(work: Path, destination: Path, settings: list[str]) -> None:
    tools = work / "tools" / "bin"
    run(
        tools / "cmake",
        *("-S", ROOT / "cmake" / "static", "-B", work / "build", "-G", "Ninja"),
        f"-DCMAKE_MAKE_PROGRAM={tools / 'ninja'}",
        f"-DCMAKE_INSTALL_PREFIX={destination}",
        f"-DONNX_CUSTOM_PROTOC_EXECUTABLE={tools / 'protoc'}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        f"-DSOURCES={work}",
        *settings,
    )
    run(tools / "ninja", "-C", work / "build", f"-j{os.cpu_count()}", "install")


def copy_licences(prefixes: list[Path], destination: Path) -> None:
    for prefix in prefixes:
        for path in (prefix / "conda-meta").glob("*.json"):
            record = json.loads(path.read_text())
            if record["name"] in CARRIED:
                texts = Path(record["extracted_package_dir"]) / "info" / "licenses"
                shutil.copytree(texts, destination / record["name"], dirs_exist_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true", help="also what ./dev needs")
    parser.add_argument("prefix", type=Path)
    parser.add_argument("settings", nargs=argparse.REMAINDER, help="for CMake, as -DNAME=VALUE")
    arguments = parser.parse_args()
    prefix: Path = arguments.prefix.absolute()
    pins = yaml.safe_load((ROOT / "dependencies.yml").read_text())

    development = pins["development"] if arguments.development else []
    asyncio.run(install_from_conda(pins["libraries"] + development, prefix))
    if arguments.development:
        run(prefix / "bin" / "python", "-m", "pip", "install", *pins["development_wheels"])

    work = prefix / "work"
    asyncio.run(install_from_conda(pins["source_tools"], work / "tools"))
    unpack_sources(pins["sources"], work)
    build_sources(work, prefix / "static", arguments.settings)
    copy_licences([prefix, work / "tools"], prefix / "static" / "licenses")
    shutil.rmtree(work)


if __name__ == "__main__":
    main()
