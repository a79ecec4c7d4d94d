"""The tables of a report, as text that the terminal and every format can show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lrgnn.reporting.comparison import Comparison, Run
from lrgnn.reporting.text import duration, mean_and_deviation


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    rows: list[list[str]]
    folders: Mapping[tuple[int, int], Path] = field(default_factory=dict)  # (row, column) -> run


def score_table(comparison: Comparison) -> Table:
    ranked, count = len(comparison.ranked_datasets), len(comparison.datasets)
    table = _by_run(
        comparison,
        comparison.caption,
        lambda run: f"{mean_and_deviation(run.test, run.metric)} [L{run.depth}]",
    )
    table.header.append("Avg. rank" + (f" ({ranked} of {count})" if ranked < count else ""))
    table.header.append("Cost")
    for cells, (method, row) in zip(table.rows, comparison.rows.items(), strict=True):
        cells.append(f"{rank:.2f}" if (rank := comparison.average_rank(method)) else "-")
        cells.append(duration(sum(run.seconds for run in row.values())))
    return table


def side_tables(comparison: Comparison) -> list[Table]:
    """What only some runs measure: the paper's Table 3, and the distances of its Figure 4."""

    def search(run: Run) -> str | None:
        if run.supernet_parameters is None:
            return None
        return f"{run.supernet_parameters / 1e6:.2f} M / {duration(run.search_seconds)}"

    def distance(run: Run) -> str | None:
        return None if run.distance is None else f"{run.distance:.3f}"

    def agreement(run: Run) -> str | None:
        return None if run.rank_correlation is None else f"{run.rank_correlation:.2f}"

    tables = [
        _by_run(
            comparison, "Spearman's correlation of shared weights with training anew.", agreement
        ),
        _by_run(comparison, "The supernet's parameters / the wall time of the search.", search),
        _by_run(comparison, "The mean distance between nodes after the last layer.", distance),
    ]
    return [table for table in tables if table.rows]


def dataset_table(results: Sequence[Mapping[str, Any]]) -> Table:
    def row(result: Mapping[str, Any]) -> list[str]:
        dataset = result["dataset"]
        counts = dataset["graphs"], dataset["features"], len(dataset["classes"])
        means = dataset["nodes"] / counts[0], dataset["edges"] / counts[0], result["diameter"]
        return [dataset["name"], *(f"{n:,}" for n in counts), *(f"{x:,.2f}" for x in means)]

    return Table(
        "Nodes, undirected edges and diameter are means over the graphs.",
        ["Dataset", "Graphs", "Features", "Classes", "Nodes", "Edges", "Diameter"],
        [row(result) for result in results],
    )


def _by_run(comparison: Comparison, caption: str, show: Callable[[Run], str | None]) -> Table:
    """Methods down and datasets across, without the methods that have nothing to show."""
    rows: list[list[str]] = []
    folders = {}
    for method, row in comparison.rows.items():
        cells = {dataset: cell for dataset, run in row.items() if (cell := show(run))}
        for dataset in cells:
            folders[len(rows), 1 + comparison.datasets.index(dataset)] = row[dataset].folder
        if cells:
            rows.append([method, *(cells.get(dataset, "-") for dataset in comparison.datasets)])
    return Table(caption, ["Method", *comparison.datasets], rows, folders)
