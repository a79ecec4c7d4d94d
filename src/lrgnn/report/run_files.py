"""The files of a run that people read."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from lrgnn.core.files import write_atomically, write_json
from lrgnn.data.description import describe_reading
from lrgnn.models.lrgnn.space import LrgnnSpace
from lrgnn.models.networks import SearchedLearner
from lrgnn.report import plots
from lrgnn.report.alpha_page import COLUMNS, START, alpha_page
from lrgnn.report.alpha_plots import draw_alpha, draw_connections
from lrgnn.report.diagnostics import draw_predictions
from lrgnn.report.drawings import draw_architecture
from lrgnn.report.outcome import Outcome
from lrgnn.report.tested import worst_errors, write_tested
from lrgnn.report.text import render, repetition
from lrgnn.search.history import Epoch

Pictures = Mapping[str, bytes]


def write_search_files(folder: Path, outcome: Outcome) -> Outcome:
    """Under protocol=nested, the architecture and the pictures are those of the first fold."""
    learner, search = outcome.selected[0].network, outcome.selected[0].search
    described = outcome.selected[0].learner.describe()
    write_json(folder / "architecture.json", described)
    if not isinstance(learner, SearchedLearner) or learner.architecture is None:
        return outcome
    space = learner.space
    pictures = {"architecture": draw_architecture(space, learner.architecture, learner.label)}
    plots.write_picture(folder / "architecture.png", pictures["architecture"])
    if search is None or outcome.captions is None:
        return replace(outcome, pictures=pictures)

    rows = [
        (seed, number, decision, option, weight)
        for seed, history in enumerate(outcome.histories)
        for number, epoch in enumerate(_weighted(history), start=1)
        for decision, options in epoch.weights.items()
        for option, weight in options.items()
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    write_atomically(folder / "alpha.csv", table.to_csv(index=False))

    seed = search.ranked[0].history
    title, step, curve_step = outcome.captions
    if search.adopted:
        title += f". The hand-made {search.adopted[0]} took the place of the network found"
    pictures["alpha"] = draw_alpha(space, search, title.format(seed=seed), step)
    plots.write_picture(folder / "alpha.png", pictures["alpha"])
    extra = {
        "start": outcome.start,
        "shared_kinds": outcome.shared_kinds,
        "step": step,
        "seed": seed,
    }
    note = (
        f"The hand-made {search.adopted[0]} took the found network's place."
        if search.adopted
        else ""
    )
    write_json(folder / START, extra | {"note": note})
    name = f"{learner.label} on {outcome.graphs.name}"
    write_atomically(folder / "alpha.html", alpha_page(name, {name: folder}))
    if isinstance(space, LrgnnSpace):
        pictures["connections"] = draw_connections(space, search)
    sized = [(c.parameters, c.validation) for c in search.ranked if c.parameters]
    if len(sized) > 1:
        metric, limit = outcome.graphs.task.metric, outcome.config.search.max_parameters
        pictures["sizes"] = plots.draw_sizes(sized, metric, limit)
    curves = [[epoch.metrics for epoch in history] for history in search.histories]
    pictures["search_curves"] = plots.draw_curves(curves, "seed", curve_step)
    return replace(outcome, pictures=pictures)


def _weighted(history: Sequence[Epoch]) -> list[Epoch]:
    """Without the epochs in which a single-path supernet trains."""
    return [epoch for epoch in history if epoch.weights]


def write_run_files(folder: Path, outcome: Outcome, result: Mapping[str, Any]) -> Pictures:
    pictures = outcome.pictures
    if any(fold.curve for fold in outcome.folds):
        curves = plots.draw_curves(
            [fold.curve for fold in outcome.folds],
            repetition(outcome.config.protocol.name),
            "epoch",
        )
        pictures = {**pictures, "fold_curves": curves}
    if result.get("influence"):
        pictures = {**pictures, "influence": plots.draw_influence(result["influence"])}
    if board := result.get("leaderboard"):
        write_atomically(folder / "leaderboard.csv", pd.DataFrame(board).to_csv(index=False))
    worst = []
    if outcome.tested:
        write_tested(folder / "predictions.csv", outcome.graphs, outcome.tested)
        pictures = {**pictures, "answers": draw_predictions(outcome.tested)}
        worst = worst_errors(outcome.graphs, outcome.tested)
    embedded = {name: base64.b64encode(png).decode() for name, png in pictures.items()}
    page = render(
        "run.html",
        result=result,
        pictures=embedded,
        worst=worst,
        reading=describe_reading(outcome.graphs),
    )
    write_atomically(folder / "report.html", page)
    return pictures
