"""A comparison of runs as HTML, Markdown, LaTeX and CSV."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from lrgnn.files import write_atomically
from lrgnn.reporting.comparison import Comparison, Run
from lrgnn.reporting.text import render, spreadsheet


def write_sweep_files(
    out: Path, title: str, comparisons: Sequence[Comparison], problems: Mapping[str, str]
) -> None:
    def link(run: Run) -> str:
        return quote(Path(os.path.relpath(run.folder / "report.html", out)).as_posix())

    for ending in "html", "md", "tex":
        text = render(
            f"sweep.{ending}", title=title, comparisons=comparisons, problems=problems, link=link
        )
        write_atomically(out / f"report.{ending}", text)

    rows: list[dict[str, object]] = [
        {
            "run": run.name,
            "status": "finished",
            "table": number,
            "protocol": run.protocol,
            "budget": run.budget,
            "method": method,
            "dataset": dataset,
            "metric": run.metric,
            "mean": run.test["mean"],
            "std": run.test["std"],
            "depth": run.depth,
            "average_rank": comparison.average_rank(method),
            "ranked_datasets": len(comparison.ranked_datasets),
            "seconds": round(run.seconds, 1),
        }
        for number, comparison in enumerate(comparisons, start=1)
        for method, row in comparison.rows.items()
        for dataset, run in row.items()
    ]
    rows += [{"run": name, "status": problem} for name, problem in problems.items()]
    cells = [{column: spreadsheet(value) for column, value in row.items()} for row in rows]
    # The byte-order mark tells Excel that the names are UTF-8.
    content = pd.DataFrame(cells, dtype=object).to_csv(index=False).encode("utf-8-sig")
    write_atomically(out / "report.csv", content)
