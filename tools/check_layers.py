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
OUR_FOLDERS = {*MAY_USE, "tests", ".."}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^/">]+)/')


def find_faults(root: Path) -> Iterator[str]:
    for folder, allowed in MAY_USE.items():
        for path in sorted([*(root / folder).rglob("*.h"), *(root / folder).rglob("*.cc")]):
            for number, line in enumerate(path.read_text().splitlines(), start=1):
                match = INCLUDE.match(line)
                if match and match[1] in OUR_FOLDERS - allowed - {folder}:
                    yield f"{path.relative_to(root)}:{number}: {folder}/ may not use {match[1]}/"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    faults = list(find_faults(root))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
