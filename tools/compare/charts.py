"""The results as pictures."""

from pathlib import Path
from typing import Any

import matplotlib
import tables
from matplotlib.figure import Figure
from measure import OPTIMIZERS, Optimized, Optimizing, Running

BLUE, ORANGE, GREEN, PINK = "#0072b2", "#d55e00", "#009e73", "#cc79a7"

# Text stays text and ids are repeatable, which keeps the files and their diffs small.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tenon", "font.size": 9})


def new_figure(title: str, rows: int) -> Any:
    figure = Figure(figsize=(8, 1.3 + 0.3 * rows), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
    return figure


def label_rows(axes: Any, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def optimizing(results: dict[str, Optimizing], path: Path) -> None:
    figure = new_figure("Seconds to read, optimize and write a model", len(results))
    axes = figure.subplots()
    for tool, color, marker in zip(OPTIMIZERS, (BLUE, ORANGE, GREEN, PINK), "os^D", strict=True):
        outcomes = (result.tools[tool] for result in results.values())
        seconds = [o.seconds if isinstance(o, Optimized) else float("nan") for o in outcomes]
        axes.plot(seconds, range(len(results)), marker, color=color, label=tool)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.grid(color="#e4e4e4")
    label_rows(axes, list(results))
    figure.legend(loc="outside lower center", ncols=len(OPTIMIZERS), frameon=False)
    figure.savefig(path, metadata={"Date": None})


def running(results: dict[str, Running], path: Path) -> None:
    figure = new_figure("tenon's cost over the better peer's: under 1 is better", len(results))
    columns = tables.figures(results)
    panels = figure.subplots(1, len(columns), sharex=True, sharey=True)
    for axes, ((title, _), measured) in zip(panels, columns.items(), strict=True):
        ratios = tables.ratios(results, measured)
        colors = [BLUE if ratio <= 1 else ORANGE for ratio in ratios]
        bars = axes.barh(range(len(ratios)), ratios, height=0.6, color=colors)
        backdrop = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
        axes.bar_label(bars, fmt="%.2f", padding=3, bbox=backdrop)
        axes.axvline(1, color="#555555", linewidth=0.8)
        axes.set_title(title, loc="left", fontsize=9)
        axes.margins(x=0.3)
        label_rows(axes, list(results))
    figure.savefig(path, metadata={"Date": None})
