"""The report over many runs, as HTML, Markdown, LaTeX, CSV and pictures."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import quote

import pandas as pd

from lrgnn.core.errors import UserError
from lrgnn.core.files import write_atomically
from lrgnn.report.alpha_page import alpha_page
from lrgnn.report.charts import draw_comparison, draw_ranks
from lrgnn.report.comparison import Comparison, Entry, compare
from lrgnn.report.plots import write_picture
from lrgnn.report.tables import (
    ReportTable,
    dataset_table,
    reference_table,
    score_table,
    seed_table,
    side_tables,
)
from lrgnn.report.text import render, spreadsheet

CHARTS = "report_chart*.p[nd][gf]"


@dataclass
class Gathered:
    runs: list[Entry] = field(default_factory=list)  # with a test score
    datasets: list[Mapping[str, Any]] = field(default_factory=list)  # from command=describe
    drawings: dict[str, Path] = field(default_factory=dict)  # run -> its architecture.png
    searches: dict[str, Path] = field(default_factory=dict)  # run -> its folder, if it has alpha
    problems: dict[str, str] = field(default_factory=dict)  # why each other run has no score


def write_sweep_files(
    out: Path, title: str, gathered: Gathered, reference: str | None = None
) -> list[ReportTable]:
    def link(path: Path) -> str:
        return quote(Path(os.path.relpath(path, out)).as_posix())

    comparisons = compare(gathered.runs)
    pooled = [each.pooled() for each in comparisons]
    reference = reference and _method_named(
        reference, [name for each in pooled for name in each.rows]
    )
    for stale in out.glob(CHARTS):
        stale.unlink()
    tables = [dataset_table(gathered.datasets)] if gathered.datasets else []
    charts = {}  # the place of a table -> its pictures
    for number, (each, by_seed) in enumerate(zip(pooled, comparisons, strict=True), start=1):
        pictures = (
            {f"report_chart{number}.png": draw_comparison(each)} if len(each.rows) > 1 else {}
        )
        if len(each.rows) > 1 and len(each.ranked_datasets) > 1:
            pictures[f"report_chart{number}_ranks.png"] = draw_ranks(each)
        for name, picture in pictures.items():
            write_picture(out / name, picture)
        charts[len(tables)] = list(pictures)
        own = [score_table(each), reference_table(each, reference), seed_table(each)]
        tables += [table for table in own if table.rows] + side_tables(by_seed)
    if gathered.searches:
        write_atomically(out / "alpha.html", alpha_page(title, gathered.searches))
    content = {
        "title": title,
        "tables": tables,
        "charts": charts,
        "link": link,
        "label": re.sub(r"[^A-Za-z0-9]+", "-", title),
    } | vars(gathered)
    for ending in "html", "md", "tex":
        write_atomically(out / f"report.{ending}", render(f"sweep.{ending}", **content))
    write_atomically(out / "report.csv", _csv(comparisons, gathered))
    return tables


def _method_named(typed: str, methods: Sequence[str]) -> str:
    """By its whole name, or by a part that only one has."""
    exact = {
        name
        for name in methods
        if typed.casefold() in (name.casefold(), name.casefold().partition("(")[0])
    }
    found = (
        {typed} & {*methods}
        or exact
        or {name for name in methods if typed.casefold() in name.casefold()}
    )
    if len(found) != 1:
        raise UserError(
            f"reference={typed} must name one of these: {'; '.join(dict.fromkeys(methods))}."
        )
    return found.pop()


def _csv(comparisons: Sequence[Comparison], gathered: Gathered) -> bytes:
    rows: list[dict[str, object]] = [
        {
            "run": run.name,
            "status": "finished",
            "table": number,
            "protocol": run.protocol,
            "budget": run.budget,
            "method": method,
            "dataset": dataset,
            "hand_made": run.hand_made,
            "metric": run.metric,
            "mean": run.test["mean"],
            "std": run.test["std"],
            "single": fmean(run.members) if run.members else None,
            "validation": run.validation,
            "depth": run.depth,
            "distance": run.distance,
            "rank_correlation": run.rank_correlation,
            "supernet_parameters": run.supernet_parameters,
            "average_rank": comparison.average_rank(method),
            "ranked_datasets": len(comparison.ranked_datasets),
            "search_seconds": round(run.search_seconds, 1),
            "seconds": round(run.seconds, 1),
        }
        for number, comparison in enumerate(comparisons, start=1)
        for method, row in comparison.rows.items()
        for dataset, run in row.items()
    ]
    rows += [
        {
            "status": "described",
            "dataset": result["dataset"]["name"],
            "diameter": result["diameter"],
        }
        | {key: result["dataset"][key] for key in ("graphs", "nodes", "edges", "features")}
        for result in gathered.datasets
    ]
    rows += [{"run": name, "status": problem} for name, problem in gathered.problems.items()]
    cells = [{column: spreadsheet(value) for column, value in row.items()} for row in rows]
    # The byte-order mark tells Excel that the names are UTF-8.
    return pd.DataFrame(cells, dtype=object).to_csv(index=False).encode("utf-8-sig")
