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
import unearth
import yaml

ROOT = Path(__file__).resolve().parents[2]
# The conda packages whose licences go with tenon's binaries.
CARRIED = [
    *("cli11", "eigen", "libabseil", "libprotobuf", "libre2-11", "libutf8proc", "libzlib"),
    *("nlohmann_json", "xxhash"),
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


async def install_alone(packages: list[str], platform: rattler.Platform, prefix: Path) -> None:
    """Leaves out what the packages depend on."""
    gateway = rattler.Gateway()
    records = []
    for package in packages:
        (builds,) = await gateway.query(["conda-forge"], [platform], [package], recursive=False)
        # The smallest is the one without CUDA.
        records.append(min(builds, key=lambda build: build.size))
    await rattler.install(records, prefix, platform=platform, show_progress=False)


def copy_headers(packages: list[str], work: Path, destination: Path) -> None:
    asyncio.run(install_alone(packages, rattler.Platform.current(), work))
    for folder in (work / "include").iterdir():
        (destination / folder.name).mkdir()
        # The public ones are named for their library.
        for header in folder.rglob(f"{folder.name}_*.h"):
            shutil.copy(header, destination / folder.name)


def unpack_sources(requirements: list[str], work: Path) -> None:
    """Puts each archive's content in work/NAME. pip would build it, to read its metadata."""
    finder = unearth.PackageFinder(no_binary=[":all:"], ignore_compatibility=True)
    for line in requirements:
        requirement, digest = line.split(" --hash=sha256:")
        hashes = {"sha256": [digest]}
        archive = finder.find_best_match(requirement, hashes=hashes).best
        if archive is None:
            sys.exit(f"provision: found no source archive of {requirement} with its hash")
        name = requirement.partition("==")[0].replace("-", "_")
        finder.download_and_unpack(archive.link, work / name, hashes=hashes)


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
    parser.add_argument("--aarch64", action="store_true", help="also what a cross build needs")
    parser.add_argument("prefix", type=Path)
    parser.add_argument("settings", nargs=argparse.REMAINDER, help="for CMake, as -DNAME=VALUE")
    arguments = parser.parse_args()
    prefix: Path = arguments.prefix.absolute()
    pins = yaml.safe_load((ROOT / "dependencies.yml").read_text())

    development = pins["development"] if arguments.development else []
    cross_tools = pins["aarch64"]["tools"] if arguments.aarch64 else []
    asyncio.run(install_from_conda(pins["libraries"] + development + cross_tools, prefix))
    if arguments.aarch64:
        platform = rattler.Platform("linux-aarch64")
        asyncio.run(install_alone(pins["aarch64"]["libraries"], platform, prefix / "target"))
    if arguments.development:
        run(prefix / "bin" / "python", "-m", "pip", "install", *pins["development_wheels"])

    work = prefix / "work"
    asyncio.run(install_from_conda(pins["source_tools"], work / "tools"))
    unpack_sources(pins["sources"], work)
    build_sources(work, prefix / "static", arguments.settings)
    copy_headers(pins["headers"], work / "headers", prefix / "static" / "include")
    copy_licences([prefix, work / "tools"], prefix / "static" / "licenses")
    shutil.rmtree(work)


if __name__ == "__main__":
    main()
