"""The files of a run that people read."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from lrgnn.files import write_atomically, write_json
from lrgnn.models.baselines import Baseline
from lrgnn.models.lrgnn_space import LrgnnSpace
from lrgnn.reporting import plots
from lrgnn.reporting.drawings import draw_architecture
from lrgnn.reporting.outcome import Outcome
from lrgnn.reporting.text import render, repetition
from lrgnn.search.history import Epoch

Pictures = Mapping[str, bytes]


def write_search_files(folder: Path, outcome: Outcome) -> Pictures:
    """Under protocol=nested, the architecture and the pictures are those of the first fold."""
    architecture, search = outcome.choices[0].architecture, outcome.choices[0].search
    write_json(folder / "architecture.json", outcome.model.describe(architecture))
    if isinstance(outcome.model, Baseline):
        return {}
    space = outcome.model.space
    pictures = {"architecture": draw_architecture(space, architecture)}
    write_atomically(folder / "architecture.png", pictures["architecture"])
    if search is None:
        return pictures

    rows = [
        (seed, number, decision, option, weight)
        for seed, history in enumerate(outcome.histories)
        for number, epoch in enumerate(_weighted(history), start=1)
        for decision, options in epoch.weights.items()
        for option, weight in options.items()
    ]
    table = pd.DataFrame(rows, columns=["seed", "epoch", "decision", "option", "weight"])
    write_atomically(folder / "alpha.csv", table.to_csv(index=False))

    seed = search.ranked[0].history
    title, step = f"Architecture weights of search seed {seed}, the one chosen", "epoch"
    if not outcome.config.search.trains_supernet:
        title, step = "Each option's share of the best quarter of the samples so far", "sample"
    if outcome.config.search.name == "measured":
        title += ". Measuring each choice may then have overruled them"
    shown = title, step
    if outcome.config.search.name == "evolution":
        shown, step = (
            (f"Each option's share of the parents, search seed {seed}", "round"),
            "epoch, then round",
        )
    history = _weighted(search.histories[seed])
    pictures["alpha"] = plots.draw_alpha(space, history, *shown)
    write_atomically(folder / "alpha.png", pictures["alpha"])
    if isinstance(space, LrgnnSpace):
        pictures["connections"] = plots.draw_connections(space, history[-1].weights)
    curves = [[epoch.metrics for epoch in history] for history in search.histories]
    pictures["search_curves"] = plots.draw_curves(curves, "seed", step)
    return pictures


def _weighted(history: Sequence[Epoch]) -> list[Epoch]:
    """Without the epochs in which a single-path supernet trains."""
    return [epoch for epoch in history if epoch.weights]


def write_run_files(folder: Path, outcome: Outcome, pictures: Pictures) -> Pictures:
    if any(fold.curve for fold in outcome.folds):
        curves = plots.draw_curves(
            [fold.curve for fold in outcome.folds],
            repetition(outcome.config.protocol.name),
            "epoch",
        )
        pictures = {**pictures, "fold_curves": curves}
    embedded = {name: base64.b64encode(png).decode() for name, png in pictures.items()}
    page = render("run.html", result=outcome.result(), pictures=embedded)
    write_atomically(folder / "report.html", page)
    return pictures
