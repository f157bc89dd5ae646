"""Checks that each folder includes headers only from itself and the folders that it may use."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_USE: dict[str, set[str]] = {
    "graph": set(),
    "inference": {"graph"},
    "kernels": {"graph"},
    "transformers": {"graph", "inference"},
    "runtime": {"graph", "inference", "kernels", "transformers"},
    "tools": {"graph", "inference", "kernels", "transformers", "runtime"},
}
# Each subfolder may use those before it. "." stands for the folder's loose files.
SUBFOLDERS = {
    "graph": "base tensor ir operators files onnx",
    "inference": "algebra facts constraints rules engine explain",
    "kernels": "simd base loops math product ops",
    "transformers": "rewriting matching checker passes conversion lowering pipeline",
    "runtime": "execution checking . conversion testing api onnxruntime python",
    "tools": "cli benchmarks",
}
# Clients of the public API, which reach the rest only through <tenon/...>.
CLIENTS = {("tools", "cli"), ("runtime", "onnxruntime"), ("runtime", "python")}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def layer_of(path: Path) -> tuple[str, str]:
    return path.parts[0], path.parts[1] if len(path.parts) > 2 else "."


def may_use(user: tuple[str, str], header: Path) -> bool:
    used = layer_of(header)
    if used[0] == "tenon":
        return header.name == "common.h" or user in {*CLIENTS, ("runtime", "api")}
    if used[0] not in {*MAY_USE, "tests", ".."} or used == user:
        return True
    if user in CLIENTS:
        return header == Path("tools/cli/command_line.h")  # the Python package has the command
    if used[0] != user[0]:
        return used[0] in MAY_USE[user[0]]
    order = SUBFOLDERS[user[0]].split()
    return used[1] in order[: order.index(user[1])]


def find_faults(root: Path) -> Iterator[str]:
    for folder, subfolders in SUBFOLDERS.items():
        for path in sorted([*(root / folder).rglob("*.h"), *(root / folder).rglob("*.cc")]):
            name = path.relative_to(root)
            if layer_of(name)[1] not in subfolders.split():
                yield f"{name}: it belongs in one of {folder}/'s subfolders: {subfolders}"
                continue
            for number, line in enumerate(path.read_text().splitlines(), start=1):
                match = INCLUDE.match(line)
                if match and not may_use(layer_of(name), Path(match[1])):
                    yield f"{name}:{number}: {name.parent}/ may not use {Path(match[1]).parent}/"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2]
    faults = list(find_faults(root))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
