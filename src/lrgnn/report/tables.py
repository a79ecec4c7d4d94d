"""The tables of a report, as text that the terminal and every format can show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from lrgnn.core.metrics import sign
from lrgnn.report.comparison import Comparison, Entry
from lrgnn.report.paired import difference, holm
from lrgnn.report.text import duration, mean_and_deviation, mean_and_range, shown


@dataclass(frozen=True)
class ReportTable:
    caption: str
    header: list[str]
    rows: list[list[str]]
    folders: Mapping[tuple[int, int], Path] = field(default_factory=dict)  # (row, column) -> run
    title: str = ""  # a caption for a paper, where `caption` is too long
    best: frozenset[tuple[int, int]] = frozenset()  # (row, column)


def comparison_tables(comparison: Comparison, reference: str | None) -> list[ReportTable]:
    pooled = comparison.pooled()
    tables = [score_table(pooled), reference_table(pooled, reference), seed_table(pooled)]
    return [table for table in tables + side_tables(comparison) if table.rows]


def score_table(comparison: Comparison) -> ReportTable:
    ranked, count = len(comparison.ranked_datasets), len(comparison.datasets)
    table = _by_run(
        comparison,
        comparison.caption,
        lambda run: (
            f"{mean_and_deviation(run.test, run.metric)} [L{run.depth}]"
            + f" ({len(run.pooled)} seeds)" * bool(run.pooled)
            + f" ({run.hand_made})" * bool(run.hand_made)
        ),
    )
    table.header.append("Avg. rank" + (f" ({ranked} of {count})" if ranked < count else ""))
    table.header.append("Cost")
    for cells, (method, row) in zip(table.rows, comparison.rows.items(), strict=True):
        cells.append(f"{rank:.2f}" if (rank := comparison.average_rank(method)) else "-")
        cells.append(duration(sum(run.seconds for run in row.values())))
    best, rows = set(), list(comparison.rows.values())
    for column, dataset in enumerate(comparison.datasets, start=1):
        scores = {
            n: sign(comparison.metric) * float(shown(row[dataset].test["mean"], comparison.metric))
            for n, row in enumerate(rows)
            if dataset in row
        }
        best |= {
            (n, column) for n in scores if len(scores) > 1 and scores[n] == max(scores.values())
        }
    title = f"Test {comparison.measure}, mean ± deviation, with the depth in brackets."
    return replace(table, title=f"{title} {comparison.short_protocol}", best=frozenset(best))


def side_tables(comparison: Comparison) -> list[ReportTable]:
    """What only some runs measure: the paper's Table 3, and the distances of its Figure 4."""

    def search(run: Entry) -> str | None:
        if run.supernet_parameters is None:
            return None
        return f"{run.supernet_parameters / 1e6:.2f} M / {duration(run.search_seconds)}"

    def distance(run: Entry) -> str | None:
        return None if run.distance is None else f"{run.distance:.3f}"

    def agreement(run: Entry) -> str | None:
        return None if run.rank_correlation is None else f"{run.rank_correlation:.2f}"

    def single(run: Entry) -> str | None:
        return mean_and_range(run.members, run.metric) if run.members else None

    captions = {
        single: "An ensemble's networks, each alone: mean (lowest to highest).",
        agreement: "Spearman's correlation of shared weights with training anew.",
        search: "The supernet's parameters / the wall time of the search.",
        distance: "The mean distance between nodes after the last layer.",
    }
    return [_by_run(comparison, caption, show) for show, caption in captions.items()]


def seed_table(comparison: Comparison) -> ReportTable:
    def spread(run: Entry) -> str | None:
        if not run.pooled:
            return None
        search = duration(fmean(each.search_seconds for each in run.pooled))
        return (
            f"{mean_and_range([each.test['mean'] for each in run.pooled], run.metric)} / {search}"
        )

    caption = "The seeds' scores, as mean (lowest to highest) / the mean wall time of a search."
    return _by_run(comparison, caption, spread)


def reference_table(comparison: Comparison, reference: str | None) -> ReportTable:
    """Each method against one reference: the named one, or else the first row."""
    name, metric = reference or next(iter(comparison.rows)), comparison.metric
    found = {}
    for method, row in comparison.rows.items():
        for dataset in row.keys() & comparison.rows.get(name, {}).keys() if method != name else ():
            pair = row[dataset], comparison.rows[name][dataset]
            scores = [[each.test["folds"] for each in run.pooled or [run]] for run in pair]
            if (
                len(sizes := {len(folds) for seeds in scores for folds in seeds}) > 1
                and comparison.repetition == "fold"
            ):
                continue
            if (
                comparison.repetition == "fold"
            ):  # One part tests, one validates, and the rest train.
                found[id(pair[0])] = difference(
                    scores[0], scores[1], overlap=1 / max(1, min(sizes) - 2)
                )
            elif min(sum(map(len, seeds)) for seeds in scores) > 1:  # Repeats are further seeds.
                ours, theirs = ([[s] for each in seeds for s in each] for seeds in scores)
                found[id(pair[0])] = difference(ours, theirs)
    adjusted = dict(zip(found, holm([each.p for each in found.values()]), strict=True))

    def cell(run: Entry) -> str | None:
        if (gap := found.get(id(run))) is None:
            return None
        p = "p < 0.001" if adjusted[id(run)] < 0.001 else f"p = {adjusted[id(run)]:.3f}"
        return (
            f"{'+' * (gap.mean >= 0)}{shown(gap.mean, metric)} ± {shown(gap.reach, metric)} ({p})"
        )

    how = (
        "paired by fold, with Nadeau and Bengio's correction for overlapping training sets"
        if comparison.repetition == "fold"
        else "over seeds, on one test set"
    )
    caption = (
        f"Test {comparison.measure} minus that of {name}, with its 95% interval. The t-tests are "
        f"{how}. Holm's method adjusts p for the {len(found)} comparisons of this table."
    )
    table = _by_run(comparison, caption, cell)
    return replace(table, title="Differences from the reference method, with Holm's p-values.")


def dataset_table(results: Sequence[Mapping[str, Any]]) -> ReportTable:
    def row(result: Mapping[str, Any]) -> list[str]:
        dataset = result["dataset"]
        counts = dataset["graphs"], dataset["features"], len(dataset["classes"])
        means = dataset["nodes"] / counts[0], dataset["edges"] / counts[0], result["diameter"]
        return [dataset["name"], *(f"{n:,}" for n in counts), *(f"{x:,.2f}" for x in means)]

    return ReportTable(
        "Nodes, undirected edges and diameter are means over the graphs.",
        ["Dataset", "Graphs", "Features", "Classes", "Nodes", "Edges", "Diameter"],
        [row(result) for result in results],
    )


def _by_run(
    comparison: Comparison, caption: str, show: Callable[[Entry], str | None]
) -> ReportTable:
    """Methods down and datasets across, without the methods that have nothing to show."""
    rows: list[list[str]] = []
    folders = {}
    for method, row in comparison.rows.items():
        cells = {dataset: cell for dataset, run in row.items() if (cell := show(run))}
        for dataset in cells:
            folders[len(rows), 1 + comparison.datasets.index(dataset)] = row[dataset].folder
        if cells:
            rows.append([method, *(cells.get(dataset, "-") for dataset in comparison.datasets)])
    return ReportTable(caption, ["Method", *comparison.datasets], rows, folders)
