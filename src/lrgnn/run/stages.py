"""Search, tuning and evaluation. Each keeps its work on disk, and does only what is missing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch

from lrgnn.core.calibration import Calibration, fit_calibration
from lrgnn.core.errors import UserError, counted
from lrgnn.core.runtime import derive_seed
from lrgnn.data.groups import learned_keys
from lrgnn.data.splits import Fold, with_further_folds
from lrgnn.nas import incumbents as baselines
from lrgnn.nas.history import load_search, save_search
from lrgnn.nas.problem import SearchProblem
from lrgnn.nas.strategy import Strategy
from lrgnn.report.tested import TestedFold
from lrgnn.report.text import repetition
from lrgnn.run.monitor import Stage
from lrgnn.run.prepared import Design, Evaluation, Run
from lrgnn.train.learner import Learner
from lrgnn.train.networks import NetworkLearner
from lrgnn.train.saved import LEARNED, Description, joined_weights, save_model
from lrgnn.train.store import Fit, ensemble_logits, ensemble_result
from lrgnn.train.tuning import Tuning

_SURVIVING_TRIALS = 0.4  # a guess at the share that is not pruned, for the time left


def plan(run: Run) -> dict[str, Stage]:
    """The stages that this command works on, in order."""
    config, selections, stages = run.config, range(len(run.selections)), {}
    share = len(run.selections[0].search.train) / len(run.splits[0].fold.train)  # of an epoch
    subject = f"the given {run.learner.label}" if config.architecture else run.learner.label
    if strategy := run.strategy:
        subject = "it"
        words = f"search {run.learner.label} with {config.search.name}"
        work = sum(strategy.work(p) + baselines.work(p) for p in map(run.problem, selections))
        stages["search"] = Stage(words, share * work)
    if (tune := config.tune).trials and run.learner.network_learner:
        words = f"tune {subject} in {counted(tune.trials, 'trial')}"
        subject = "it"
        folds = sum(min(tune.folds, len(_tuning_folds(run, n))) for n in selections)
        screening = len(selections) * tune.screen_epochs * tune.prune
        survivors = _SURVIVING_TRIALS if tune.prune else 1
        work = tune.trials * (screening + survivors * folds * tune.epochs)
        stages["tune"] = Stage(words, share * work)
    epochs, networks = run.learner.epochs, config.train.ensemble
    words = f"train and test {subject}" + (f" as an ensemble of {networks}" if networks > 1 else "")
    if len(run.splits) > 1:
        words += f" over {counted(len(run.splits), repetition(config.protocol.name))}"
    if run.control:
        words += " beside a control"
    folds = len(run.splits) if config.fold is None else 1
    stages["evaluate"] = Stage(words, folds * networks * epochs * (2 if run.control else 1))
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
    if run.config.command == "search" or not run.learner.network_learner:
        return list(designs)
    tunings = [_tuning(run, selection, each.network) for selection, each in enumerate(designs)]
    is_worker = run.config.command == "tune"  # of a study that is spread over several jobs
    if "tune" in run.monitor.plan:
        with run.monitor.stage("tune"):
            for tuning in tunings:
                tuning.study.run(run.executor, run.config.worker if is_worker else None)
    return [] if is_worker else [_tuned(run, *pair) for pair in zip(designs, tunings, strict=True)]


def evaluate(run: Run, designs: Sequence[Design]) -> Evaluation:
    """Train each design and the control on the splits that test it. The first gives the model."""
    if "evaluate" not in run.monitor.plan:
        return Evaluation()
    learners, control = [design.learner for design in designs], {}
    tested = _test_fits(run, learners)
    if run.control:
        alike = [replace(run.control, training=each.training) for each in learners]
        control = _test_fits(run, alike, "-control")
    for number, fits in tested.items():
        for fit in fits:  # The model is made of weights, and an ensemble's score of logits.
            if (number == 0 and not fit.weights.exists()) or (len(fits) > 1 and not fit.logits()):
                fit.path.unlink(missing_ok=True)
    with run.monitor.stage("evaluate"):  # One queue, so that no core waits for another.
        results = run.executor.run(list(chain(*tested.values(), *control.values())))
    if any(result.test is None for result in results):
        raise UserError("Training diverged in its first epoch. Lower train.lr and tune.lr.")
    if run.config.fold is not None:
        return Evaluation()
    save_fits(run, tested[0], _calibration(tested[0]))
    return replace(_scored(tested), control=_scored(control) if control else None)


def search_once(strategy: Strategy, problem: SearchProblem) -> None:
    """Run the search and train the hand-made baselines, unless their result is on disk."""
    if not problem.result_file.exists():
        result = baselines.compare(problem, strategy.run(problem))
        ranked = [
            replace(c, parameters=problem.parameters(problem.learner_of(c))) for c in result.ranked
        ]
        save_search(problem.result_file, replace(result, ranked=ranked))


def save_fits(run: Run, members: list[Fit], calibration: Calibration) -> None:
    first, before = members[0], run.learned_before
    schema = replace(first.featurized().schema, calibration=calibration)
    keys = learned_keys(run.graphs, np.r_[first.fold.train, first.fold.validation])
    tensors = joined_weights([each.weights for each in members])
    tensors[LEARNED] = torch.from_numpy(keys if before is None else np.union1d(keys, before))
    learner = first.sized_learner(schema)
    save_model(run.outputs, Description.of(run.config, learner, schema), tensors)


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


def _tuning(run: Run, selection: int, learner: NetworkLearner) -> Tuning:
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


def _test_fits(run: Run, learners: Sequence[Learner], ending: str = "") -> dict[int, list[Fit]]:
    """Each split's fits. The first is the same whatever the size of the ensemble."""
    fits: dict[int, list[Fit]] = defaultdict(list)
    for learner, graphs, selection in zip(learners, run.fitted, run.selections, strict=True):
        for number, split in selection.splits.items():
            if run.config.fold not in (None, number):
                continue
            # The search saw half of the graphs, which may lack some labels of the split's own.
            is_half = run.config.protocol.name == "crossfit"
            own = graphs.fitted_on(split.fold.train) if is_half else graphs
            for member, each in enumerate(learner.members):
                name = f"fold{number}{ending}" + (f"-member{member}" if member else "")
                path = run.stage_folder("evaluate") / f"{name}.json"
                seed = derive_seed(run.config.seed, "evaluate", number) + member
                fits[number].append(Fit(path, each, own, split.fold, seed, split.test))
    return fits


def _calibration(members: list[Fit]) -> Calibration:
    graphs, rows = members[0].graphs, members[0].fold.validation
    if not (logits := ensemble_logits(members)):
        return Calibration()
    targets, groups = torch.from_numpy(graphs.targets[rows]), np.unique(graphs.group_numbers[rows])
    return fit_calibration(graphs.schema.task, logits["validation"], targets, len(groups))


def _scored(fits: Mapping[int, list[Fit]]) -> Evaluation:
    evaluation = Evaluation()
    for number, members in fits.items():
        fit, result = members[0], ensemble_result(members)
        # A single network that was tested under format 1 kept no predictions.
        if fit.test is not None and (logits := ensemble_logits(members)):
            calibrated = _calibration(members)(logits["test"])
            tested = TestedFold.of(number, fit.graphs, fit.fold.train, fit.test, calibrated)
            evaluation.tested.append(tested)
            result = replace(result, test=tested.task.score(calibrated, tested.targets))
        evaluation.folds.append(result)
    return evaluation
