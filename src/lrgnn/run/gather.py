"""The report over the runs under a folder, as HTML, Markdown, LaTeX, CSV and pictures."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import quote

import pandas as pd

from lrgnn.config.schema import Config
from lrgnn.config.stored import stored_settings
from lrgnn.config.usage import why_unused
from lrgnn.core.errors import UserError
from lrgnn.core.files import (
    RESULT,
    RUN_RECORD,
    SWEEP_RECORD,
    read_json,
    write_atomically,
)
from lrgnn.core.ownership import Outputs
from lrgnn.report.alpha_page import alpha_page
from lrgnn.report.charts import draw_comparison, draw_ranks
from lrgnn.report.choices import choice_shares, draw_choices, searched_designs
from lrgnn.report.comparison import Comparison, Entry, compare
from lrgnn.report.curves import curve_points, draw_curves_by_key
from lrgnn.report.escaping import latex, markdown
from lrgnn.report.labels import option_in_words
from lrgnn.report.plots import write_picture
from lrgnn.report.tables import Gap, ReportTable, comparison_tables, dataset_table, gaps_to
from lrgnn.report.terminal import Display
from lrgnn.report.text import render, spreadsheet, substitution
from lrgnn.run.sweep import Sweep

_FILES = re.compile(
    r"(report|curves|choices)\.(html|md|tex|csv|png|pdf)|alpha\.html"
    r"|report_chart\d+(_ranks)?\.(png|pdf)"
)
_MARK, _WRITING_SECONDS = ".report.json", 30  # Before format 4, a report began with that file.


@dataclass
class Gathered:
    runs: list[Entry] = field(default_factory=list)  # with a test score
    datasets: list[Mapping[str, Any]] = field(default_factory=list)  # from command=describe
    drawings: dict[str, Path] = field(default_factory=dict)  # run -> its architecture.png
    searches: dict[str, Path] = field(default_factory=dict)  # run -> its folder, if it has alpha
    choices: list[dict[str, Any]] = field(default_factory=list)  # of each found network
    problems: dict[str, str] = field(default_factory=dict)  # why each other run has no score


def write_sweep_files(
    out: Path, home: Path, title: str, gathered: Gathered, reference: str | None
) -> list[ReportTable]:
    """They are written in `out`, and will be read in `home`."""

    def link(path: Path) -> str:
        return quote(Path(os.path.relpath(path, home)).as_posix())

    comparisons = compare(gathered.runs)
    pooled = [each.pooled() for each in comparisons]
    reference = reference and _method_named(reference, [n for each in pooled for n in each.rows])
    tables = [dataset_table(gathered.datasets)] if gathered.datasets else []
    charts, gaps = {}, dict[str, Gap]()  # `charts` has the pictures by the place of their table.
    for number, (each, by_seed) in enumerate(zip(pooled, comparisons, strict=True), start=1):
        pictures = {}
        if len(each.rows) > 1:
            pictures[f"report_chart{number}.png"] = draw_comparison(each)
        if len(each.rows) > 1 and len(each.ranked_datasets) > 1:
            pictures[f"report_chart{number}_ranks.png"] = draw_ranks(each)
        for name, picture in pictures.items():
            write_picture(out / name, picture)
        charts[len(tables)] = list(pictures)
        gaps |= (own := gaps_to(each, reference))
        tables += comparison_tables(by_seed, own)
    if gathered.searches:
        write_atomically(out / "alpha.html", alpha_page(title, gathered.searches))
    content = vars(gathered) | {"title": title, "tables": tables, "charts": charts, "link": link}
    content["analyses"] = _write_analyses(out, gathered)
    content["label"] = re.sub(r"[^A-Za-z0-9]+", "-", title)
    for ending in "html", "md", "tex":
        page = render(f"sweep.{ending}", filters=[latex, markdown], **content)
        write_atomically(out / f"report.{ending}", page)
    write_atomically(out / "report.csv", _csv(comparisons, gathered, gaps))
    return tables


def _write_analyses(out: Path, gathered: Gathered) -> dict[str, str]:
    """Returns the title of each that these runs allow."""
    found = {}
    if not (points := curve_points(gathered.runs)).empty:
        found["curves"] = "The score against each key that was varied"
        write_atomically(out / "curves.csv", _for_spreadsheets(points))
        write_picture(out / "curves.png", draw_curves_by_key(points))
    if gathered.choices:
        found["choices"] = "What the searches chose"
        shares = choice_shares(gathered.choices)
        write_atomically(out / "choices.csv", _for_spreadsheets(shares))
        write_picture(out / "choices.png", draw_choices(shares))
    return found


def _for_spreadsheets(table: pd.DataFrame) -> bytes:
    # The byte-order mark tells Excel that the names are UTF-8.
    safe = table.apply(lambda column: pd.Series(map(spreadsheet, column), dtype=object))
    return safe.to_csv(index=False).encode("utf-8-sig")


def _method_named(typed: str, methods: Sequence[str]) -> str:
    """By its whole name, or by a part that only one has. That may be an option, as it is typed."""
    options = re.compile(r" ?([\w.]+)=(\S+)")
    words = options.sub(lambda pair: f", {option_in_words(*pair.groups())}", typed)
    wanted = words.removeprefix(", ").casefold()
    folded = {name: name.casefold() for name in methods}
    exact = {name for name, each in folded.items() if wanted in (each, each.partition("(")[0])}
    found = {typed} & {*methods} or exact or {name for name in methods if wanted in folded[name]}
    if len(found) != 1:
        raise UserError(f"reference={typed} must name one of these: {'; '.join(folded)}.")
    return found.pop()


def _csv(comparisons: Sequence[Comparison], gathered: Gathered, gaps: Mapping[str, Gap]) -> bytes:
    ranks = {
        each.name: {
            "average_rank": pooled.average_rank(method),
            "ranked_datasets": len(pooled.ranked_datasets),
        }
        for pooled in map(Comparison.pooled, comparisons)
        for method, row in pooled.rows.items()
        for run in row.values()
        for each in run.runs
    }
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
            **(gaps[run.name]._asdict() if run.name in gaps else dict.fromkeys(Gap._fields)),
            "parameters": run.parameters,
            "depth": run.depth,
            "distance": run.distance,
            "rank_correlation": run.rank_correlation,
            "supernet_parameters": run.supernet_parameters,
            **ranks[run.name],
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
    return _for_spreadsheets(pd.DataFrame(rows, dtype=object))


def report_on_input(config: Config) -> None:
    source = Path(str(config.input)).expanduser()
    report(source, Path(config.out), config.reference, config.overwrite)


def report(source: Path, out: Path, reference: str | None = None, overwrite: bool = False) -> None:
    if not source.is_dir():
        raise UserError(f"There is no folder {source}.")
    if (out / RUN_RECORD).exists():
        raise UserError(
            f"{out} is one run, and has its own report.html. "
            "Give the folder above it, or another out=."
        )
    outputs, earlier = claim_report(out, overwrite)
    if (gathered := _gather(source)) == Gathered():
        raise UserError(f"There are no runs under {source}.")
    with outputs.staged("report.html", earlier) as folder:
        tables = write_sweep_files(folder, out, source.resolve().name, gathered, reference)
    display = Display()
    for table in tables:
        display.show_table(table)
    problems = [f"{name}: {problem}" for name, problem in gathered.problems.items()]
    display.say(*problems, f"Report: {out / 'report.html'}")


def claim_report(out: Path, overwrite: bool) -> tuple[Outputs, list[str]]:
    """Also the names of the earlier report's files, which may all be replaced."""
    outputs, mark = Outputs.of("report", out, overwrite), out / _MARK
    files = [file for file in out.glob("*") if _FILES.fullmatch(file.name)]
    if mark.exists() and not outputs.ledger.exists():
        ended = mark.stat().st_mtime + _WRITING_SECONDS
        outputs.adopt(file for file in files if file.stat().st_mtime < ended)
    outputs.check(*(names := [file.name for file in files]))
    return outputs, names


def _gather(source: Path) -> Gathered:
    gathered = Gathered()
    problems, explained = gathered.problems, set()
    for record in sorted(source.rglob(SWEEP_RECORD)):
        sweep = Sweep(record.parent)
        place = "" if sweep.folder == source else f"{sweep.folder.relative_to(source)}: "
        for name, problem in sweep.problems().items():
            problems[place + name] = problem
            explained.add(sweep.job_folder(name))

    finished = {path.parent for path in source.rglob(RESULT)}
    started = {path.parents[1] for path in source.rglob(RUN_RECORD.as_posix())}
    # A result stays true even if a later attempt in its folder was refused.
    for folder in sorted(finished | (started - explained)):
        name = folder.relative_to(source).as_posix()
        if folder not in finished:
            problems[name] = "unfinished"
            continue
        try:
            result = read_json(folder / RESULT)
            if "diameter" in result:
                gathered.datasets.append(result)
            elif "test" in result:
                gathered.runs.append(Entry.from_result(name, folder, result))
            elif "range" in result:
                problems[name] = f"command=range: depth {result['range']['depth']} suffices"
            else:
                problems[name] = "refit, with no test score" if "refit" in result else "search only"
            if result.get("candidates"):
                gathered.choices += searched_designs(result)
            if (folder / "alpha.csv").exists() and _has_alpha(result):
                gathered.searches[name] = folder
            if (drawing := folder / "architecture.png").exists():
                origin = f" ({substitution(result)})" if substitution(result) else ""
                gathered.drawings[f"{result['dataset']['name']}: {name}{origin}"] = drawing
        except UserError as error:
            problems[name] = f"unreadable: {error}"
        except (KeyError, TypeError) as error:
            problems[name] = f"unreadable: {RESULT} is not a result of lrgnn ({error})"
    return gathered


def _has_alpha(result: Mapping[str, Any]) -> bool:
    return "search.alpha_lr" not in why_unused(stored_settings(result["config"]))
