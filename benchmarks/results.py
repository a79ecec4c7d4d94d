"""Run what docs/results.md shows, and write its tables: python -m benchmarks.results [TABLE ...]

Runs resume from outputs/results; delete that folder to measure anew. Timings need a quiet machine.
"""

import argparse
import os
import re
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, pstdev

import pandas as pd

from benchmarks.records import ROOT, Record, Records
from lrgnn.core.files import write_atomically
from lrgnn.report.text import mean_and_range, shown, signed, span

PAGES = ROOT / "docs/results.md", ROOT / "README.md"
DATASETS = {
    "NCI1": "nci1",
    "NCI109": "nci109",
    "DD": "dd",
    "PROTEINS": "proteins",
    "IMDB-BINARY": "imdb_binary",
}
OF_THE_PAPER = "81.82", "81.39", "78.01", "75.39", "76.20"  # Wei et al. (2023), Table 2
SEARCH = "dataset={} variant=full ops=8"
RINGS = (
    "dataset=rings dataset.near=9 dataset.graphs=800 protocol=holdout search.folds=1 "
    "tune.trials=0 cores=1"
)
RING_SEARCHES = "gumbel", "softmax", "drnas", "darts_pt", "random search.samples=28"
SOLVED = 0.95  # the test accuracy from which a run counts as solving the rings
DISTANCES = "dataset=distances cores=1"
CORA = "dataset=cora tune.trials=0 protocol.repeats=3 cores=1"
SEEDS = range(3)
PEPTIDES = (
    "dataset=smiles dataset.path=$LRGNN_DATA/suite/peptides_func.csv dataset.targets=[y*] "
    "dataset.group=false"
)
CITATIONS = {"Cora": "dataset=cora", "Citeseer": "dataset=citeseer"}
VECTORS = "dataset.vectors=sentence-transformers/all-mpnet-base-v2 dataset.vectors_only=true"
TEXTS = {"SST-5": f"dataset=sst5 {VECTORS}", "SST-2": f"dataset=sst2 {VECTORS}"}
NOT_RUN = "not run"


def rings(records: Records) -> str:
    def row(name: str, runs: list[Record], scored: list[Record], depths: str) -> list[str]:
        scores = [each["test"]["mean"] for each in scored]
        solved = f"{sum(score >= SOLVED for score in scores)} of {len(scores)}"
        minutes = _minutes(runs, "search") if runs else ""
        return [name, solved, _each(scored, "accuracy"), depths, minutes]

    rows, controls = [], list[Record]()
    for search in RING_SEARCHES:
        if runs := _seeds(records, f"{RINGS} search={search}"):
            depths = ", ".join(str(run["depth"]) for run in runs)
            rows.append(row(f"`search={search}`", runs, runs, depths))
            controls = controls or [run["control"] for run in runs]
    rows.append(row("The control, `residual4`", [], controls, "4"))
    header = "Search", "Seeds that solved it", "Test accuracy, %", "Depths", "Minutes of search"
    return _table(header, rows)


def nodes(records: Records) -> str:
    rows = []
    for name, options, baseline in [
        ("`distances`", DISTANCES, "model=gin model.layers=8"),
        ("Cora", CORA, "model=gcn"),
    ]:
        seeds = SEEDS if options == DISTANCES else [0]
        found = _seeds(records, f"{options} model=lrgnn", seeds)
        cells = [_each(runs, "accuracy") for runs in (found, [run["control"] for run in found])]
        verdicts = ", ".join(
            _verdict(run) + (" (hand-made)" if run["adopted"] else "") for run in found
        )
        fixed = _each(_seeds(records, f"{options} {baseline}", seeds), "accuracy")
        rows.append([name, *cells, verdicts, f"{fixed} (`{baseline}`)"])
    return _table(["Test accuracy, %", "LRGNN", "Its control", "Verdict", "Baseline"], rows)


def datasets(records: Records) -> str:
    twice = [records.run(SEARCH.format("nci109") + seed) for seed in ("", " seed=1")]
    found = [
        [*filter(None, twice if name == "nci109" else [records.run(SEARCH.format(name))])]
        for name in DATASETS.values()
    ]

    def row(options: str) -> list[str]:
        runs = (records.run(options.format(name)) for name in DATASETS.values())
        return [_score([run]) if run else NOT_RUN for run in runs]

    def of_search(cell: Callable[[list[Record]], str]) -> list[str]:
        return [cell(runs) if runs else NOT_RUN for runs in found]

    rows = {
        "LRGNN, Full B8C1": of_search(_score),
        "Its control, `residual4`": of_search(lambda runs: _score([r["control"] for r in runs])),
        "The search's verdict": of_search(lambda rs: ", ".join(dict.fromkeys(map(_verdict, rs)))),
        "Minutes, with the control": of_search(lambda runs: _minutes(runs, "total")),
        "WL-OA kernel": row("dataset={} model=wloa"),
        "GIN, same recipe": row("dataset={} model=gin"),
        "LRGNN, `protocol=paper`": row(SEARCH + " protocol=paper protocol.control=null"),
        "The paper's figure": OF_THE_PAPER,
    }
    return _table(["Test accuracy, %", *DATASETS], ([name, *cells] for name, cells in rows.items()))


def verdicts(records: Records) -> str:
    rows = []
    for title, name in DATASETS.items():
        for seed in ["", " seed=1"][: 1 + (name == "nci109")]:
            if run := records.run(SEARCH.format(name) + seed):
                gap, ends = run["control"]["difference"], run["control"]["interval"]
                cells = _score([run]), signed(gap, "accuracy"), span(ends, "accuracy")
                rows.append(
                    [title + seed, *cells, str(run["depth"]), f"{run['seconds']['total']:.0f}"]
                )
    return _table(
        ["Run", "Accuracy, %", "Minus the control", "95% interval", "Depth", "Seconds"], rows
    )


def best(records: Records) -> str:
    names = "NCI1", "NCI109"
    runs = [records.run(f"experiment=best dataset={DATASETS[name]}") for name in names]

    def alone(run: Record) -> str:
        return mean_and_range([member["mean"] for member in run["members"]], "accuracy")

    cells: dict[str, Callable[[Record], str]] = {
        "The ensemble of five": lambda run: _score([run]),
        "Each of its networks alone": alone,
        "Its control, an ensemble of `residual4`": lambda run: _score([run["control"]]),
        "The search's verdict": _verdict,
    }
    rows = (
        [name, *(cell(run) if run else NOT_RUN for run in runs)] for name, cell in cells.items()
    )
    return _table(["Test accuracy, %", *names], rows)


def auto(records: Records) -> str:
    rows = []
    for peers in pd.read_csv(ROOT / "benchmarks/peers/scores.csv", dtype=str).itertuples():
        table = f"dataset=smiles dataset.path=$LRGNN_DATA/suite/{peers.table}.csv"
        run = records.run(f"model=auto time_limit=300 {table} dataset.group=false")
        own = shown(run["test"]["mean"], run["metric"]) if run else NOT_RUN
        rows.append([peers.name, own, peers.Chemprop, peers.LightGBM])
    return _table(["Table", "`model=auto`", "Chemprop", "LightGBM"], rows)


def peptides(records: Records) -> str:
    def row(name: str, scored: Record, metric: str) -> list[str]:
        scores = (shown(scored[part]["mean"], metric) for part in ("validation", "test"))
        return [name, *scores, f"{scored['parameters']:,}"]

    rows = []
    if run := records.run(f"experiment=peptides {PEPTIDES}"):
        rows.append(row("The searched network", run, run["metric"]))
        rows.append(row("Its control, GCN+ with the same recipe", run["control"], run["metric"]))
        gap, ends = run["control"]["difference"], run["control"]["interval"]
        verdict = f"{signed(gap, run['metric'])} ({span(ends, run['metric'])})"
        rows.append([f"The difference: {_verdict(run)}", "", verdict, ""])
        rows.append(["Minutes for both", "", _minutes([run], "total"), ""])
    if run := records.run(f"experiment=gcnplus train.epochs=100 cores=1 {PEPTIDES}"):
        rows.append(row("GCN+ with its own settings, for 100 epochs", run, run["metric"]))
    return _table(["Average precision, %", "Validation", "Test", "Parameters"], rows)


def autoattend(records: Records) -> str:
    def cell(data: str, method: str) -> str:
        run = records.run(f"{data} {method} cores=1")
        return _score([run]) if run else NOT_RUN

    search, gru = "model=autoattend protocol.control=null", "command=finetune architecture=bigru"
    rows = [
        [name, *(cell(data, method) for method in (search, "model=gcn", "model=appnp")), ""]
        for name, data in CITATIONS.items()
    ]
    rows += [[name, cell(data, search), "", "", cell(data, gru)] for name, data in TEXTS.items()]
    return _table(["Test accuracy, %", "AutoAttend", "GCN", "APPNP", "One GRU layer"], rows)


def speed(records: Records) -> str:
    run = records.printed("-m", "benchmarks", "search", "finetune")
    return run["text"].partition("\n\n")[2].strip() if run else "This has not been run."


def _seeds(records: Records, options: str, seeds: Iterable[int] = SEEDS) -> list[Record]:
    return [*filter(None, (records.run(f"{options} seed={seed}") for seed in seeds))]


def _each(runs: Sequence[Record], metric: str) -> str:
    return ", ".join(shown(run["test"]["mean"], metric) for run in runs) or NOT_RUN


def _verdict(run: Record) -> str:
    return run["control"]["verdict"].replace("tie", "undecided")  # as format 4 stored it


def _score(runs: Sequence[Record]) -> str:
    folds = [score for run in runs for score in run["test"]["folds"]]
    mean = f"{100 * fmean(folds):.1f}"
    return f"{mean} ± {100 * pstdev(folds):.1f}" if len(folds) > 1 else mean


def _minutes(runs: Sequence[Record], stage: str) -> str:
    return f"{fmean(run['seconds'][stage] for run in runs) / 60:.1f}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


TABLES = {
    each.__name__: each
    for each in (rings, datasets, verdicts, best, nodes, auto, peptides, autoattend, speed)
}


def filled(page: str) -> str:
    """With each table between its two marks, from the figures on record."""

    def block(marks: re.Match[str]) -> str:
        table = TABLES[marks[1]](records := Records(lambda _: False))
        commits, machines = (
            " and ".join(dict.fromkeys(run[key] for run in records.used))
            for key in ("commit", "hardware")
        )
        origin = f"\n\n`make results ONLY={marks[1]}`, at {commits}, on {machines}."
        return f"<!-- table {marks[1]} -->\n{table}{origin if commits else ''}\n<!-- end -->"

    return re.sub(r"<!-- table (\w+) -->.*?<!-- end -->", block, page, flags=re.S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)}; by default all")
    parser.add_argument("--missing", action="store_true", help="skip figures that are on record")
    parser.add_argument("--write", action="store_true", help="run nothing, and write the pages")
    asked = parser.parse_args()
    if unknown := set(asked.tables) - set(TABLES):
        parser.error(f"there is no table {min(unknown)}; choose from {', '.join(TABLES)}")
    names = [] if asked.write else asked.tables or list(TABLES)
    has_suite = os.path.isdir(os.path.expandvars("$LRGNN_DATA/suite"))  # noqa: PTH112
    if {"auto", "peptides"} & {*names} and not has_suite:
        parser.error("auto and peptides need suite/ in LRGNN_DATA. ONLY= names the other tables")
    try:
        for name in names:
            TABLES[name](Records(lambda record: not (asked.missing and record)))
    finally:
        for page in PAGES:
            write_atomically(page, filled(page.read_text()))


if __name__ == "__main__":
    main()
