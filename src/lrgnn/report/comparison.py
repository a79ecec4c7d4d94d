"""Many runs as the paper's kind of table: methods down, datasets across."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, mean, pstdev
from typing import Any, Self

from lrgnn.config.builtins import OP_GROUPS, stated
from lrgnn.config.schema import Config
from lrgnn.config.settings import keys_of
from lrgnn.config.stored import stored_settings
from lrgnn.config.usage import why_unused
from lrgnn.core.errors import as_typed
from lrgnn.core.metrics import sign
from lrgnn.report.labels import option_in_words
from lrgnn.report.text import repetition, substitution, unit

_BUDGET_KEYS = [name for name, key in keys_of(Config).items() if key.budget]
_IN_METHOD_NAME = {"variant", "ops", "cells", "model.name", "model.layers", "model.block"}
_IN_METHOD_NAME.add("model.network._target_")
_NO_PART_OF_IT = "dataset.", "classes.", "protocol.control"
_SET_BY_DATASET = "search.hidden", "search.batch_size", "train.batch_size", "model.pool"


@dataclass(frozen=True)
class Entry:
    """A finished run, as a table needs it."""

    name: str
    folder: Path
    model: str  # or the label, if the user gave one
    is_labelled: bool
    method: str
    dataset: str
    fingerprint: str
    protocol: str
    metric: str
    sign: int
    budget: str
    effort: Mapping[str, str]  # the values of the budget's keys
    settings: Mapping[str, str]
    options: Mapping[str, str]  # those on its command line
    unused: frozenset[str]  # the settings that played no part
    test: Mapping[str, Any]
    assessment: Mapping[str, Any]
    members: Sequence[float]  # of an ensemble: the mean test score of each
    validation: float
    depth: float
    parameters: int
    distance: float | None
    rank_correlation: float | None
    supernet_parameters: int | None
    search_seconds: float
    seconds: float
    hand_made: str  # any baselines that took the found network's place, in words
    pooled: Sequence["Entry"] = ()  # the runs that this one is the mean of, if several

    @property
    def runs(self) -> Sequence["Entry"]:
        return self.pooled or [self]

    @classmethod
    def from_result(cls, name: str, folder: Path, result: Mapping[str, Any]) -> Self:
        stored = stored_settings(result["config"]) | {"time_limit": result.get("time_limit")}
        settings = {key: _typed(value) for key, value in stored.items()}
        effort = {key: settings[key] for key in _BUDGET_KEYS}
        unused = why_unused(stored | {"checkpoint": result.get("pretrained")})
        return cls(
            name=name,
            folder=folder,
            model=result.get("label") or settings["model.name"],
            is_labelled=bool(result.get("label")),
            method=result["method"].partition(", hand-made ")[0],
            dataset=result["dataset"]["name"],
            # Scores on other folds are not comparable either.
            fingerprint=result.get("tested_on")
            or (result["fixed_splits"] or "") + result["dataset"]["fingerprint"],
            protocol=result["protocol"],
            metric=result["metric"],
            sign=result.get("sign") or sign(result["metric"]),
            budget=result["budget"],
            effort=effort,
            settings=settings,
            options=_options_in(result["command"]),
            unused=frozenset({*unused, *(key for key in settings if key.split(".")[0] in unused)}),
            test={key: result["test"][key] for key in ("mean", "std", "folds")},
            assessment=result.get("assessment") or {},
            members=[member["mean"] for member in result.get("members", [])],
            validation=result["validation"]["mean"],
            depth=result["depth"],
            parameters=result["parameters"],
            distance=result["distance"],
            rank_correlation=result["rank_correlation"],
            supernet_parameters=result["supernet_parameters"],
            search_seconds=result["seconds"]["search"],
            seconds=result["seconds"]["total"],
            hand_made=substitution(result),
        )


@dataclass(frozen=True)
class Comparison:
    """Runs with one protocol, metric and budget: the only ones that may be ranked."""

    metric: str
    sign: int
    protocol: str
    repetition: str
    budget: str
    datasets: list[str]
    rows: dict[str, dict[str, Entry]]  # method -> dataset -> run
    seeds: dict[str, dict[str, list[Entry]]]  # dataset -> method -> runs that differ in seed alone

    def pooled(self) -> Self:
        """With one row for the runs of a method that differ in their seed alone."""
        pooled = {
            id(run) for methods in self.seeds.values() for runs in methods.values() for run in runs
        }
        rows = {
            m: own
            for m, row in self.rows.items()
            if (own := {d: r for d, r in row.items() if id(r) not in pooled})
        }
        for dataset, methods in self.seeds.items():
            for method, runs in methods.items():
                rows.setdefault(method, {})[dataset] = mean_of(runs)
        return replace(
            self, rows={name: rows[name] for name in sorted(rows, key=_numbers_in_order)}
        )

    @property
    def measure(self) -> str:
        return self.metric + (" in %" if unit(self.metric) else "")

    @property
    def runs(self) -> list[Entry]:
        return [run for row in self.rows.values() for run in row.values()]

    @property
    def ranked_datasets(self) -> list[str]:
        return [d for d in self.datasets if all(d in row for row in self.rows.values())]

    def average_rank(self, method: str) -> float | None:
        """Over the datasets that every method has. Tied methods share their ranks."""
        ranks = []
        for dataset in self.ranked_datasets:
            signed = {
                name: round(self.sign * row[dataset].test["mean"], 12)
                for name, row in self.rows.items()
            }
            scores, own = list(signed.values()), signed[method]
            ranks.append(sum(score > own for score in scores) + (scores.count(own) + 1) / 2)
        return fmean(ranks) if ranks else None


def _options_in(command: str) -> dict[str, str]:
    words = [] if command.startswith("lrgnn.") else shlex.split(command)
    pairs = (word.lstrip("+").partition("=") for word in words)
    return {key: value for key, equals, value in pairs if equals}


def mean_of(runs: Sequence[Entry]) -> Entry:
    if len(runs) == 1:
        return runs[0]
    scores = [score for run in runs for score in run.test["folds"]]
    hand_made = sum(bool(run.hand_made) for run in runs)
    return replace(
        runs[0],
        test={"mean": fmean(r.test["mean"] for r in runs), "std": pstdev(scores), "folds": scores},
        depth=round(mean(run.depth for run in runs), 1),
        parameters=round(fmean(run.parameters for run in runs)),
        seconds=sum(run.seconds for run in runs),
        search_seconds=fmean(run.search_seconds for run in runs),
        hand_made=(f"hand-made in {hand_made} of {len(runs)} seeds" if hand_made else ""),
        pooled=runs,
    )


def compare(runs: Sequence[Entry]) -> list[Comparison]:
    groups = grouped(runs, lambda run: (run.protocol, run.metric, run.budget, *run.effort.values()))
    return [_comparison(group) for group in groups]


def _comparison(runs: list[Entry]) -> Comparison:
    # Models differ in many settings by their nature, which their names already say.
    keys = {
        group[0].model: _distinguishing_keys(group) for group in grouped(runs, lambda r: r.model)
    }
    versions = Counter(dataset for dataset, _ in {(run.dataset, run.fingerprint) for run in runs})
    rows: dict[str, dict[str, Entry]] = defaultdict(dict)
    seeds: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        dataset = run.dataset + (f" ({run.fingerprint[:6]})" if versions[run.dataset] > 1 else "")
        differences = {
            key: option_in_words(key.removesuffix(".name"), _shortest(run, key))
            for key in keys[run.model]
            if run.settings.get(key, "null") != "null" and key not in run.unused
        }
        method = ", ".join([run.method, *differences.values()])
        if dataset in rows[method]:  # the same configuration twice: show both
            method += f" ({run.name})"
        else:
            differences.pop("seed", None)
            seeds[dataset][", ".join([run.method, *differences.values()])].append(run)
        rows[method][dataset] = run
    first = runs[0]
    used = {key: {r.effort[key] for r in runs if key not in r.unused} for key in first.effort}
    shared = [f"{key}={min(values)}" for key, values in used.items() if len(values) == 1]
    return Comparison(
        first.metric,
        first.sign,
        first.protocol,
        repetition(first.protocol),
        f"budget={first.budget}" + (f" ({' '.join(shared)})" if shared else ""),
        sorted({dataset for row in rows.values() for dataset in row}),
        {method: rows[method] for method in sorted(rows, key=_numbers_in_order)},
        seeds,
    )


def _shortest(run: Entry, key: str) -> str:
    """A set of ops goes by the name of its file, if it has one."""
    value, ops = run.settings[key], run.settings[key].strip("[]").split(",")
    for name in ("all", "quick") if key in OP_GROUPS else ():
        if sorted(ops) == sorted(stated(key, name)[key].get("defaults", ())):
            return name
    return value


def _numbers_in_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(6), name.casefold())


def _distinguishing_keys(runs: list[Entry]) -> list[str]:
    def varies(key: str) -> bool:
        """Beyond what the dataset, or the name of the search, already implies."""
        if runs[0].is_labelled:  # Only what parts two runs of one label on one dataset is added.
            on_one = grouped([r for r in runs if key not in r.unused], lambda r: r.fingerprint)
            return any(len({run.settings.get(key) for run in group}) > 1 for group in on_one)
        if key == "train.ensemble" and any(run.members for run in runs):
            return True  # An ensemble never passes for a single network.
        if key == "time_limit":
            return True  # It is the budget of model=auto.
        by_dataset = key in _SET_BY_DATASET
        by_search = key.startswith("search.") and key != "search.name"
        peers = grouped(
            [run for run in runs if key not in run.unused],
            lambda r: (
                by_dataset and r.fingerprint,
                by_search and r.settings.get("search.name"),
                key not in ("seed", "search.name", "architecture") and r.settings["model.block"],
            ),
        )
        return any(len({run.settings.get(key) for run in group}) > 1 for group in peers)

    return [
        key
        for key in dict.fromkeys(key for run in runs for key in run.settings)
        if (runs[0].is_labelled or key not in _IN_METHOD_NAME)
        and not key.startswith(_NO_PART_OF_IT)
        and varies(key)
    ]


def grouped(runs: Sequence[Entry], key: Callable[[Entry], Hashable]) -> list[list[Entry]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return list(groups.values())


def _typed(value: object) -> str:
    return as_typed(value[0] if isinstance(value, list) and len(value) == 1 else value)
