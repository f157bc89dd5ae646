"""Compares tenon with onnxruntime, OpenVINO, onnxsim and onnxslim, in tables and charts."""

import argparse
import platform
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import charts
import tables
from measure import OPTIMIZERS, RUNTIMES, Bench, Optimizing, Running
from models import MODELS
from process import Failure

ROOT = Path(__file__).resolve().parent.parent.parent
PARTS = ["optimizing", "running"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev compare",
        description=__doc__,
        epilog="models:\n" + "\n".join(f"  {name:14}{m.about}" for name, m in MODELS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("tenon", type=Path, help=argparse.SUPPRESS)
    add = parser.add_argument
    add("--models", nargs="+", choices=MODELS, default=list(MODELS), metavar="NAME")
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--threads", nargs="+", type=positive, default=[1, 2], metavar="N", help="default: 1 2")
    add("--turns", type=positive, default=3, metavar="N", help="of which the best counts")
    add("--timeout", type=positive, default=60, metavar="SECONDS", help="for each process")
    add("--update-docs", action="store_true", help="put the results in docs/performance.md")
    return parser.parse_args()


def describe_setup(peers: tuple[str, ...]) -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    versions = ", ".join(f"{peer} {version(peer)}" for peer in peers)
    return f"Measured on {name[1] if name else platform.machine()} against {versions}.\n"


def publish(part: str, text: str, folder: Path, update_docs: bool) -> None:
    print(f"## {part.capitalize()}\n\n{text}\nThe chart is {folder / part}.svg\n")
    if update_docs:
        page = ROOT / "docs" / "performance.md"
        begin, end = f"<!-- {part}: generated -->\n", f"<!-- end of {part} -->\n"
        before, rest = page.read_text().split(begin)
        page.write_text(before + begin + text + end + rest.split(end)[1])


def main() -> int:
    arguments = parse_arguments()
    folder = ROOT / "docs" if arguments.update_docs else ROOT / "build" / "compare"
    optimizing: dict[str, Optimizing] = {}
    running: dict[str, Running] = {}
    status = 0
    for name in arguments.models:
        print(f"compare: {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as temporary:
            scratch, tenon = Path(temporary), arguments.tenon.resolve()
            bench = Bench(tenon, scratch, arguments.threads, arguments.turns, arguments.timeout)
            try:
                model = MODELS[name].fetch(ROOT / "build" / "compare" / "models" / name)
                if "optimizing" in arguments.parts:
                    optimizing[name] = bench.optimizing(model)
                if "running" in arguments.parts:
                    running[name] = bench.running(model, MODELS[name].feeds(model))
            except (Failure, OSError) as error:
                print(f"compare: {name} is left out: {error}", file=sys.stderr)
                status = 1
    if optimizing:
        charts.optimizing(optimizing, folder / "optimizing.svg")
        text = f"{tables.optimizing(optimizing)}\n{describe_setup(OPTIMIZERS[1:])}"
        publish("optimizing", text, folder, arguments.update_docs)
    if running:
        charts.running(running, folder / "running.svg")
        text = f"{tables.running(running)}\n{describe_setup(RUNTIMES[1:])}"
        publish("running", text, folder, arguments.update_docs)
    return status


if __name__ == "__main__":
    sys.exit(main())
