"""What a run writes and shows for people to read."""

import time
from collections.abc import Sequence

import pandas as pd

from lrgnn.core.errors import counted
from lrgnn.core.files import RESULT, read_json, write_atomically, write_json
from lrgnn.data.description import describe_reading
from lrgnn.method.space import LrgnnSpace
from lrgnn.nas.history import all_failed, alpha_table
from lrgnn.report import plots
from lrgnn.report.alpha_page import START, alpha_page
from lrgnn.report.alpha_plots import draw_alpha, draw_connections, draw_search
from lrgnn.report.diagnostics import draw_predictions
from lrgnn.report.drawings import draw_architecture
from lrgnn.report.tested import worst_errors, write_tested
from lrgnn.report.text import learned_nothing, render, repetition, size
from lrgnn.run.prepared import Design, Evaluation, Run, histories, supernets
from lrgnn.run.result import describe_run
from lrgnn.train.networks import SearchedLearner
from lrgnn.train.store import shed_large_weights


def announce(run: Run, plan: Sequence[str]) -> None:
    graphs, say, device = run.graphs, run.monitor.display.say, run.executor.compute.device
    place = counted(run.invocation.cores, "core") if device == "cpu" else device
    features, *rest = describe_reading(graphs)
    say(f"{graphs.name}: {size(graphs.summary())}. {features}", *rest)
    say(*(f"Note: {note}." for note in graphs.notes))
    say(f"Plan, on {place}: {', then '.join(plan)}.")
    if not run.invocation.name:  # A sweep is resumed as a whole.
        say(f"If the run is stopped, repeat the command with out={run.config.out} to resume it.")


def report_search(run: Run, designs: Sequence[Design]) -> None:
    """The architecture and its alpha are those of the first design."""
    learner, pictures, search = designs[0].network, run.pictures, designs[0].search
    with run.outputs.staged() as folder:
        write_json(folder / "architecture.json", designs[0].learner.describe())
        if isinstance(learner, SearchedLearner) and learner.architecture:
            pictures["architecture"] = draw_architecture(learner)
            plots.write_picture(folder / "architecture.png", pictures["architecture"])
        if search is None or (strategy := run.strategy) is None:
            return
        table = alpha_table(histories(designs))
        write_atomically(folder / "alpha.csv", table.to_csv(index=False))
        (title, step, curve_step), seed = strategy.captions, search.ranked[0].history
        notes = learned_nothing({"supernets": supernets(designs)})
        if all_failed(search.supernets):
            title = f"The search learned nothing. {title}"
        if search.adopted:
            notes.append(f"The hand-made {search.adopted[0]} took the found network's place.")
        pictures["alpha"] = draw_alpha(learner.space, search, title, step)
        plots.write_picture(folder / "alpha.png", pictures["alpha"])
        if search.supernets:
            pictures["search"] = draw_search(learner.space, search)
            plots.write_picture(folder / "search.png", pictures["search"])
    start = {"start": strategy.starting_weights(learner), "shared_kinds": strategy.shared_kinds}
    unlearned = [each["seed"] for each in supernets(designs) if not each["learned"]]
    shown = {"step": step, "seed": seed, "unlearned": unlearned, "note": " ".join(notes)}
    write_json(run.folder / START, start | shown)
    name = f"{run.config.label or learner.label} on {run.graphs.name}"
    with run.outputs.staged() as folder:
        write_atomically(folder / "alpha.html", alpha_page(name, {name: run.folder}))
    if len(designs) == 2 and designs[1].network.architecture:
        pictures["second_architecture"] = draw_architecture(designs[1].network)
    if isinstance(learner.space, LrgnnSpace):
        pictures["connections"] = draw_connections(learner.space, search)
    if len(sized := [(c.parameters, c.validation) for c in search.ranked if c.parameters]) > 1:
        metric, limit = run.graphs.task.metric, run.config.search.max_parameters
        pictures["sizes"] = plots.draw_sizes(sized, metric, limit)
    curves = [[epoch.metrics for epoch in history] for history in search.histories]
    pictures["search_curves"] = plots.draw_curves(curves, "seed", curve_step)
    run.monitor.tracker.search_ended(histories(designs), pictures)


def report_result(run: Run, designs: Sequence[Design], evaluation: Evaluation) -> None:
    trained, result = time.time(), describe_run(run, designs, evaluation)
    pictures, tested = run.pictures, evaluation.tested
    if any(curves := [fold.curve for fold in evaluation.folds]):
        pictures["fold_curves"] = plots.draw_curves(curves, repetition(result["protocol"]), "epoch")
    if result.get("influence"):
        pictures["influence"] = plots.draw_influence(result["influence"])
    with run.outputs.staged(RESULT) as folder:  # before a logger can fail or wait
        if board := result.get("leaderboard"):
            write_atomically(folder / "leaderboard.csv", pd.DataFrame(board).to_csv(index=False))
        if tested:
            write_tested(folder / "predictions.csv", run.graphs, tested)
            pictures["answers"] = draw_predictions(tested)
        worst = worst_errors(run.graphs, tested) if tested else []
        reading = describe_reading(run.graphs)
        page = render("run.html", result=result, pictures=pictures, worst=worst, reading=reading)
        write_atomically(folder / "report.html", page)
        result["seconds"]["total"] += time.time() - trained
        write_json(folder / RESULT, result)
    if not board:  # A portfolio keeps all weights, which a longer time limit would need.
        shed_large_weights(run.monitor.state)
    stored = read_json(run.folder / RESULT)
    run.monitor.display.summarise(stored, run.folder, run.config.trusted.typed)
    run.monitor.tracker.ended(result, pictures)
    if evaluation.stop:
        raise evaluation.stop
