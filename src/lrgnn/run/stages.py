"""Search, tuning and evaluation. Each keeps its work on disk, and does only what is missing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError, counted
from lrgnn.core.files import MODEL
from lrgnn.core.runtime import derive_seed
from lrgnn.data.splits import Fold, with_further_folds
from lrgnn.models.saved import Description, joined_weights, save_model
from lrgnn.report.tested import TestedFold
from lrgnn.report.text import repetition
from lrgnn.run.monitor import Stage
from lrgnn.run.prepared import Design, Evaluation, Run
from lrgnn.search import baselines
from lrgnn.search.history import load_search, save_search
from lrgnn.search.problem import SearchProblem
from lrgnn.search.strategy import Strategy
from lrgnn.train.learner import Learner
from lrgnn.train.store import Fit, ensemble_logits, ensemble_result
from lrgnn.train.tuning import Tuning

_SURVIVING_TRIALS = 0.4  # a guess at the share that is not pruned, for the time left


def plan(run: Run) -> dict[str, Stage]:
    """The stages that this command works on, in order."""
    config, selections, stages = run.config, range(len(run.selections)), {}
    if strategy := run.strategy:
        words = f"{config.search.name} search of {run.learner.label}"
        work = sum(strategy.work(p) + baselines.work(p) for p in map(run.problem, selections))
        stages["search"] = Stage(f"{words} ({strategy.effort(config.search)})", work)
    if (tune := config.tune).trials and run.learner.distributions(tune):
        words = counted(tune.trials, "tuning trial")
        words += " (all of it for each fold)" * (len(selections) > 1)
        folds = sum(min(tune.folds, len(_tuning_folds(run, n))) for n in selections)
        screening = len(selections) * tune.screen_epochs * tune.prune
        survivors = _SURVIVING_TRIALS if tune.prune else 1
        stages["tune"] = Stage(words, tune.trials * (screening + survivors * folds * tune.epochs))
    epochs, networks = run.learner.epochs, config.train.ensemble
    factors = [counted(len(run.splits), repetition(config.protocol.name))]
    factors += [counted(epochs, "epoch")] * (epochs > 0) + [f"{networks} networks"] * (networks > 1)
    folds = len(run.splits) if config.fold is None else 1
    stages["evaluate"] = Stage(" x ".join(factors), folds * networks * epochs)
    is_whole = config.command in ("run", "finetune")
    return {name: stage for name, stage in stages.items() if is_whole or name == config.command}


def search(run: Run) -> list[Design]:
    """An architecture for each selection."""
    if run.strategy is None:
        return [Design(run.learner) for _ in run.selections]
    problems = [run.problem(selection) for selection in range(len(run.selections))]
    if "search" in run.monitor.plan:
        with run.monitor.stage("search"):
            for problem in problems:
                search_once(run.strategy, problem)
    return [_found(run, problem) for problem in problems]


def tune(run: Run, designs: Sequence[Design]) -> list[Design]:
    """The same designs, with the hyperparameters of their best trials."""
    if run.config.command == "search":
        return list(designs)
    tunings = [_tuning(run, selection, each.learner) for selection, each in enumerate(designs)]
    is_worker = run.config.command == "tune"  # of a study that is spread over several jobs
    if "tune" in run.monitor.plan:
        with run.monitor.stage("tune"):
            for tuning in tunings:
                tuning.study.run(run.executor, run.config.worker if is_worker else None)
    return [] if is_worker else [_tuned(run, *pair) for pair in zip(designs, tunings, strict=True)]


def evaluate(run: Run, designs: Sequence[Design]) -> Evaluation:
    """Train each design on the splits that test it, and save the first split's model."""
    if "evaluate" not in run.monitor.plan:
        return Evaluation()
    only = run.config.fold  # the one fold of a job among several
    tested = {n: fits for n, fits in _test_fits(run, designs).items() if only in (None, n)}
    for number, fits in tested.items():
        for fit in fits:  # The model is made of weights, and an ensemble's score of logits.
            if (number == 0 and not fit.weights.exists()) or (len(fits) > 1 and not fit.logits()):
                fit.path.unlink(missing_ok=True)
    with run.monitor.stage("evaluate"):
        results = run.executor.run([fit for fits in tested.values() for fit in fits])
    if any(result.test is None for result in results):
        raise UserError("Training diverged in its first epoch. Lower train.lr and tune.lr.")
    if only is not None:
        return Evaluation()
    save_fits(run.config, tested[0])
    predictions = (_tested_fold(number, fits) for number, fits in tested.items())
    return Evaluation(list(map(ensemble_result, tested.values())), list(filter(None, predictions)))


def search_once(strategy: Strategy, problem: SearchProblem) -> None:
    """Run the search and train the hand-made baselines, unless their result is on disk."""
    if not problem.result_file.exists():
        result = baselines.compare(problem, strategy.run(problem))
        ranked = [
            replace(c, parameters=problem.parameters(problem.learner_of(c))) for c in result.ranked
        ]
        save_search(problem.result_file, replace(result, ranked=ranked))


def save_fits(config: Config, members: list[Fit]) -> None:
    description = Description.of(config, members[0].learner, members[0].featurized().schema)
    save_model(Path(config.out, MODEL), description, joined_weights([m.weights for m in members]))


def _found(run: Run, problem: SearchProblem) -> Design:
    if not problem.result_file.exists():
        raise UserError(f"{run.folder} has no architecture yet. Run command=search first.")
    found = load_search(problem.result_file)
    if found.adopted:
        return Design(problem.learner.proposing(found.architecture, found.adopted[0]), found)
    best, *others = map(problem.learner_of, found.ranked[: run.config.train.ensemble])
    return Design(replace(best, partners=tuple(others)) if best.recipe else best, found)


def _tuning_folds(run: Run, selection: int) -> Sequence[Fold]:
    if len(folds := run.selections[selection].tuning) > 1:
        return folds
    return with_further_folds(run.fitted[selection], folds[0], run.config.search.folds)


def _tuning(run: Run, selection: int, learner: Learner) -> Tuning:
    ranges = run.config.tune
    if run.strategy and run.config.search.max_parameters:  # Tuning must not outgrow it.
        fits = run.problem(selection).is_within_limit
        hidden = [size for size in ranges.hidden if fits(learner.with_training(hidden=size))]
        hidden.append(learner.training.hidden)
        ranges = ranges.model_copy(update={"hidden": tuple(hidden), "virtual_node": ()})
    folder, folds = run.stage_folder("tune", selection), _tuning_folds(run, selection)
    return Tuning(folder, learner, ranges, run.fitted[selection], folds, run.config.seed)


def _tuned(run: Run, design: Design, tuning: Tuning) -> Design:
    if len(trials := tuning.study.finished_trials()) < tuning.study.trials:
        raise UserError(
            f"The tuning in {run.folder} is not finished. "
            "Run command=tune first, with each worker= that has started."
        )
    chosen = trial.number if (trial := tuning.best_trial()) else None
    return replace(design, learner=tuning.best(), trials=trials, chosen_trial=chosen)


def _test_fits(run: Run, designs: Sequence[Design]) -> dict[int, list[Fit]]:
    """Each split's fits. The first is the same whatever the size of the ensemble."""
    fits = defaultdict(list)
    for design, graphs, selection in zip(designs, run.fitted, run.selections, strict=True):
        members = range(run.config.train.ensemble)
        for (number, split), member in product(selection.splits.items(), members):
            name = f"fold{number}" + f"-member{member}" * (member > 0)
            path, learner = run.stage_folder("evaluate") / f"{name}.json", design.learner
            seed = derive_seed(run.config.seed, "evaluate", number) + member
            fit = Fit(path, learner.member(member), graphs, split.fold, seed, split.test)
            fits[number].append(fit)
    return fits


def _tested_fold(number: int, members: list[Fit]) -> TestedFold | None:
    """None for a single network that was tested under format 1, which kept no predictions."""
    fit, logits = members[0], ensemble_logits(members)
    if fit.test is None or not logits:
        return None
    return TestedFold.of(number, fit.graphs, fit.fold.train, fit.test, logits["test"])
