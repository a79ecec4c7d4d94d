"""The tables of a report, as text that the terminal and every format can show."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np

from lrgnn.core.errors import counted
from lrgnn.report.comparison import Comparison, Entry
from lrgnn.report.paired import Difference, difference, difference_on_one_test_set, holm
from lrgnn.report.text import (
    PROTOCOL_NOTES,
    duration,
    mean_and_deviation,
    mean_and_range,
    repetition,
    shown,
    signed,
)

_LEVEL = 0.05
_OBVIOUS = {"seed", "model.title"}
_OWN_PARTS = "classes.", "callbacks.", "search.module.", "train.module.", "dataset.transforms."


@dataclass(frozen=True)
class ReportTable:
    caption: str
    header: list[str]
    rows: list[list[str]]
    folders: Mapping[tuple[int, int], Path] = field(default_factory=dict)  # (row, column) -> run
    place: Literal["paper", "appendix", "screen"] = "appendix"  # the first is what \input gives
    best: frozenset[tuple[int, int]] = frozenset()  # (row, column)


class Gap(NamedTuple):
    """A method's score minus the reference's, on one dataset."""

    reference: str
    difference: float
    low: float
    high: float
    p: float
    p_holm: float


def gaps_to(comparison: Comparison, reference: str | None) -> dict[str, Gap]:
    """By the name of each run. `reference` is a row of the pooled table, or else the first is."""
    name = reference if reference in comparison.rows else next(iter(comparison.rows))
    others, found = (row for method, row in comparison.rows.items() if method != name), []
    for row in others:
        for dataset in filter(comparison.rows[name].__contains__, row):
            if gap := tested_difference(row[dataset].runs, comparison.rows[name][dataset].runs):
                found.append((row[dataset], gap))
    adjusted = holm([gap.p for _, gap in found])
    return {
        each.name: Gap(name, mean, mean - reach, mean + reach, p, p_holm)
        for (run, (mean, reach, p)), p_holm in zip(found, adjusted, strict=True)
        for each in run.runs
    }


def tested_difference(first: Sequence[Entry], second: Sequence[Entry]) -> Difference | None:
    """Between two methods' runs on one dataset. None where no valid test can be made."""
    ours, theirs = ([run.test["folds"] for run in runs] for runs in (first, second))
    if repetition(first[0].protocol) == "fold":
        if len(ours[0]) != len(theirs[0]):
            return None
        # One part tests, one validates, and the rest train.
        return difference(ours, theirs, 1 / max(1, len(ours[0]) - 2))
    assessments = [run.assessment for run in (*first, *second)]
    groups = {each.get("groups") for each in assessments}
    if len(groups) > 1 or not all(each.get("resampled") for each in assessments):
        return None
    means = [np.mean([r.assessment["resampled"] for r in runs], axis=0) for runs in (first, second)]
    # A search's repeats share its architecture, so of several runs each counts once.
    a, b = (each[0] if len(each) == 1 else list(map(fmean, each)) for each in (ours, theirs))
    return difference_on_one_test_set(a, b, means[0] - means[1], assessments[0]["groups"])


def comparison_tables(comparison: Comparison, gaps: Mapping[str, Gap]) -> list[ReportTable]:
    pooled = comparison.pooled()
    tables = [score_table(pooled, gaps), reference_table(pooled, gaps), seed_table(pooled)]
    tables += [*side_tables(comparison), settings_table(pooled)]
    return [table for table in tables if table.rows]


def score_table(comparison: Comparison, gaps: Mapping[str, Gap]) -> ReportTable:
    seeds = {len(run.runs) for run in comparison.runs}

    def cell(run: Entry) -> str:
        mark, gap = "", gaps.get(run.name)
        if gap and gap.p_holm < _LEVEL:
            mark = " ↑" if comparison.sign * gap.difference > 0 else " ↓"
        return (
            f"{mean_and_deviation(run.test, run.metric)}{mark} [L{run.depth}]"
            + (f" ({len(run.pooled)} seeds)" if bool(run.pooled) and len(seeds) > 1 else "")
            + (f" ({run.hand_made})" if run.hand_made else "")
        )

    table = _by_run(comparison, _caption(comparison, gaps, seeds), cell)
    ranked, count = len(comparison.ranked_datasets), len(comparison.datasets)
    rank_header = "Avg. rank" + (f" ({ranked} of {count})" if ranked < count else "")
    table.header.extend(["Parameters", *([rank_header] if ranked > 1 else []), "Time"])
    for cells, (method, row) in zip(table.rows, comparison.rows.items(), strict=True):
        sizes = sorted(run.parameters for run in row.values())
        ends = map(_rounded, (sizes[0], sizes[-1]))
        cells.append(" to ".join(dict.fromkeys(ends)) if sizes[-1] else "-")
        if ranked > 1:
            cells.append(f"{comparison.average_rank(method):.2f}")
        cells.append(duration(sum(run.seconds for run in row.values())))
    best, rows = set(), list(comparison.rows.values())
    for column, dataset in enumerate(comparison.datasets, start=1):
        means = {n: row[dataset].test["mean"] for n, row in enumerate(rows) if dataset in row}
        scores = {n: comparison.sign * float(shown(s, comparison.metric)) for n, s in means.items()}
        best |= {
            (n, column) for n in scores if len(scores) > 1 and scores[n] == max(scores.values())
        }
    return replace(table, best=frozenset(best), place="paper")


def _rounded(count: int) -> str:
    return f"{count / 1e3:.3g}k" if count < 999_500 else f"{count / 1e6:.3g}M"


def _caption(comparison: Comparison, gaps: Mapping[str, Gap], seeds: set[int]) -> str:
    folds = {len(run.runs[0].test["folds"]) for run in comparison.runs}
    over = f"the {comparison.repetition}s"
    if comparison.repetition == "fold" and len(folds) == len(seeds) == 1:
        over = counted(min(folds), "fold") + (f" and {min(seeds)} seeds" if min(seeds) > 1 else "")
    caption = (
        f"Test {comparison.measure}: mean ± standard deviation over {over}, with the mean "
        "depth in brackets and the best in bold. Where the networks differ in size, the range "
        "of their parameters is given. The time is the total, with any controls. "
        f"The protocol is {comparison.protocol} "
        f"({PROTOCOL_NOTES[comparison.protocol]})."
    )
    if gap := next(iter(gaps.values()), None):
        caption += (
            f" ↑ and ↓ mark scores that are significantly better or worse than {gap.reference} "
            f"(p < {_LEVEL}, t-tests with Holm's correction)."
        )
    return caption + (
        " These runs had budget=smoke, and mean nothing."
        if comparison.runs[0].budget == "smoke"
        else ""
    )


def settings_table(comparison: Comparison) -> ReportTable:
    """Each setting in which two methods that read it differ on one dataset."""
    rows = []
    for key in sorted({key for run in comparison.runs for key in run.settings} - _OBVIOUS):
        by_dataset: dict[str, set[str]] = defaultdict(set)
        methods: dict[str, dict[str, None]] = defaultdict(dict)
        for method, row in comparison.rows.items():
            for dataset, run in row.items():
                is_read = key not in run.unused and key.partition(".")[0] not in run.unused
                if is_read and (key in run.settings or key.startswith(_OWN_PARTS)):
                    by_dataset[dataset].add(value := run.settings.get(key, "not set"))
                    methods[value][method] = None
        if any(len(values) > 1 for values in by_dataset.values()):
            rows += [[key, value, "; ".join(names)] for value, names in methods.items()]
    caption = f"The settings in which these runs differ. All have {comparison.budget}."
    return ReportTable(caption, ["Setting", "Value", "Methods"], rows, place="screen")


def side_tables(comparison: Comparison) -> list[ReportTable]:
    """What only some runs measure: the paper's Table 3, and the distances of its Figure 4."""

    def search(run: Entry) -> str | None:
        if run.supernet_parameters is None:
            return None
        return f"{_rounded(run.supernet_parameters)} / {duration(run.search_seconds)}"

    def distance(run: Entry) -> str | None:
        return None if run.distance is None else f"{run.distance:.3f}"

    def agreement(run: Entry) -> str | None:
        return None if run.rank_correlation is None else f"{run.rank_correlation:.2f}"

    def single(run: Entry) -> str | None:
        return mean_and_range(run.members, run.metric) if run.members else None

    captions = {
        single: "An ensemble's networks, each alone: mean (lowest to highest).",
        agreement: "Spearman's correlation of shared weights with training anew.",
        search: "The supernet's parameters / the mean wall time of a run's search.",
        distance: "The mean distance between nodes after the last layer.",
    }
    rows = {show: comparison.pooled() if show is search else comparison for show in captions}
    return [_by_run(rows[show], caption, show) for show, caption in captions.items()]


def seed_table(comparison: Comparison) -> ReportTable:
    def spread(run: Entry) -> str | None:
        means = [each.test["mean"] for each in run.pooled]
        return mean_and_range(means, run.metric) if means else None

    return _by_run(comparison, "The seeds' scores, as mean (lowest to highest).", spread)


def reference_table(comparison: Comparison, gaps: Mapping[str, Gap]) -> ReportTable:
    def cell(run: Entry) -> str | None:
        if (gap := gaps.get(run.name)) is None:
            return None
        p = "p < 0.001" if gap.p_holm < 0.001 else f"p = {gap.p_holm:.3f}"
        reach = shown(gap.high - gap.difference, run.metric)
        return f"{signed(gap.difference, run.metric)} ± {reach} ({p})"

    how = "paired by test example, and count the seeds' variance too"
    if comparison.repetition == "fold":
        how = "paired by fold, with Nadeau and Bengio's correction for overlapping training sets"
    name = next((gap.reference for gap in gaps.values()), "")
    caption = (
        f"Test {comparison.measure} minus that of {name}, ± half its 95% interval. The "
        f"t-tests are {how}. Holm's method adjusts p, but not the intervals, for all comparisons."
    )
    return _by_run(comparison, caption, cell)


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
        place="paper",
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
