"""The files of a run that people read."""

import base64
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from lrgnn.files import write_atomically, write_json
from lrgnn.models.lrgnn import Lrgnn
from lrgnn.reporting import plots
from lrgnn.reporting.outcome import Outcome
from lrgnn.reporting.text import render

Pictures = Mapping[str, bytes]


def write_search_files(folder: Path, outcome: Outcome) -> Pictures:
    """Under protocol=nested, the architecture and the pictures are those of the first fold."""
    architecture, search = outcome.choices[0].architecture, outcome.choices[0].search
    write_json(folder / "architecture.json", outcome.model.describe(architecture))
    if not isinstance(outcome.model, Lrgnn):
        return {}
    space = outcome.model.space
    pictures = {"architecture": plots.draw_architecture(space, architecture)}
    write_atomically(folder / "architecture.png", pictures["architecture"])
    if search is None:
        return pictures

    rows = [
        (seed, number, decision, option, weight)
        for seed, history in enumerate(outcome.histories)
        for number, epoch in enumerate(history, start=1)
        for decision, options in epoch.weights.items()
        for option, weight in options.items()
    ]
    table = pd.DataFrame(rows, columns=["seed", "epoch", "decision", "option", "weight"])
    write_atomically(folder / "alpha.csv", table.to_csv(index=False))

    seed = search.ranked[0].history
    title, step = f"Architecture weights of search seed {seed}, the one chosen", "epoch"
    if not outcome.config.search.trains_supernet:
        title, step = "Each option's share of the best quarter of the samples so far", "sample"
    pictures["alpha"] = plots.draw_alpha(space, search.histories[seed], title, step)
    write_atomically(folder / "alpha.png", pictures["alpha"])
    pictures["connections"] = plots.draw_connections(space, search.histories[seed][-1].weights)
    curves = [[epoch.metrics for epoch in history] for history in search.histories]
    pictures["search_curves"] = plots.draw_curves(curves, "seed", step)
    return pictures


def write_run_files(folder: Path, outcome: Outcome, pictures: Pictures) -> Pictures:
    if any(fold.curve for fold in outcome.folds):
        curves = plots.draw_curves([fold.curve for fold in outcome.folds], "fold", "epoch")
        pictures = {**pictures, "fold_curves": curves}
    embedded = {name: base64.b64encode(png).decode() for name, png in pictures.items()}
    page = render("run.html", result=outcome.result(), pictures=embedded)
    write_atomically(folder / "report.html", page)
    return pictures
