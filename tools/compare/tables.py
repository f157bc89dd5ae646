"""The results as Markdown."""

import statistics
from collections.abc import Callable, Iterable
from functools import partial

from measure import OPTIMIZERS, RUNTIMES, Optimized, Optimizing, Ran, Running
from process import Failure

Figure = Callable[[Ran], float]


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def optimizing(results: dict[str, Optimizing]) -> str:
    def cell(result: Optimized | Failure) -> str:
        if isinstance(result, Failure):
            return str(result)
        return f"{result.seconds:.2f} s → {result.nodes:,}"

    rows = (
        [name, f"{result.nodes_before:,}", *(cell(result.tools[tool]) for tool in OPTIMIZERS)]
        for name, result in results.items()
    )
    return table(["Model", "Nodes", *OPTIMIZERS], rows)


def figures(results: dict[str, Running]) -> dict[tuple[str, str], Figure]:
    """What is compared, by its title and unit."""

    def latency(threads: int, ran: Ran) -> float:
        return ran.latency_ms[threads]

    runs: dict[tuple[str, str], Figure] = {
        (f"{threads} thread{'s' * (threads > 1)}", "ms"): partial(latency, threads)
        for threads in next(iter(results.values())).tools["tenon"].latency_ms
    }
    return {
        **runs,
        ("First result", "ms"): lambda ran: ran.first_result_ms,
        ("Peak memory", "MB"): lambda ran: ran.peak_mb,
    }


def ratios(results: dict[str, Running], figure: Figure) -> list[float]:
    """tenon's figure over the better peer's."""
    return [
        figure(result.tools["tenon"])
        / min(figure(ran) for tool, ran in result.tools.items() if tool != "tenon")
        for result in results.values()
    ]


def running(results: dict[str, Running]) -> str:
    def cell(tools: dict[str, Ran], figure: Figure) -> str:
        return " / ".join(
            number(figure(tools[tool])) if tool in tools else "-" for tool in RUNTIMES
        )

    columns = figures(results)
    titles = (f"{title}, {unit}" for title, unit in columns)
    rows = [
        [
            name,
            *(cell(result.tools, figure) for figure in columns.values()),
            f"{result.difference:.0e}",
        ]
        for name, result in results.items()
    ]
    means = (statistics.geometric_mean(ratios(results, figure)) for figure in columns.values())
    rows.append(["Over the better peer, geometric mean", *(f"{mean:.2f}" for mean in means), ""])
    return table([" / ".join(RUNTIMES), *titles, "Outputs differ by"], rows)
