"""An Optuna study whose trials are fits, and which ends the same however often it is killed.

Trials are proposed in waves of a fixed size, each from a seed of its own, and climb a ladder of
ever dearer rungs together; the pruner speaks between rungs. No choice depends on which fit ends
first, and a killed trial picks up where it was, because its fits are kept on disk.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Any, Literal

import optuna
from filelock import FileLock
from optuna.distributions import BaseDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from lrgnn.core.errors import UserError
from lrgnn.core.runtime import derive_seed
from lrgnn.train.executor import Executor
from lrgnn.train.store import Fit

_WAVE = 4


@dataclass(frozen=True)
class Study:
    folder: Path
    trials: int
    seed: int
    distributions: Mapping[str, BaseDistribution]
    # Each rung gives a trial's fits; its score there is the mean of their validation scores.
    rungs: Sequence[Callable[[FrozenTrial], list[Fit]]]
    first: Sequence[Mapping[str, Any]] = ()  # the first wave, which gives the pruner a bar
    learns: bool = True  # TPE, or else random
    sign: int = 1  # of the metric

    def run(self, executor: Executor, worker: int | None = None) -> None:
        """With a `worker` number, share the study with other processes, a trial at a time."""
        study = self._open()
        while wave := self._next_wave(study, worker):
            self._climb(study, wave, executor)

    def finished_trials(self) -> list[FrozenTrial]:
        return [trial for trial in self._open().trials if trial.state.is_finished()]

    def ranked_trials(self) -> list[FrozenTrial]:
        """The complete trials, best first; of equal ones the earlier."""
        complete = self._open().get_trials(states=[TrialState.COMPLETE])
        if not complete:
            raise UserError("Every trial diverged. Lower the learning rates (train.lr, tune.lr).")
        return sorted(complete, key=lambda trial: -self.sign * trial.values[0])

    @property
    def _direction(self) -> Literal["maximize", "minimize"]:
        return "maximize" if self.sign > 0 else "minimize"

    def _open(self) -> optuna.Study:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.folder.mkdir(parents=True, exist_ok=True)
        journal = self.folder / "journal.log"
        lock: Any = _JournalLock(journal)
        return optuna.create_study(
            storage=JournalStorage(JournalFileBackend(str(journal), lock)),
            study_name=self.folder.name,
            direction=self._direction,
            load_if_exists=True,
        )

    def _next_wave(self, study: optuna.Study, worker: int | None) -> list[FrozenTrial]:
        def unfinished() -> list[FrozenTrial]:
            running = study.get_trials(states=[TrialState.RUNNING])
            return [trial for trial in running if worker in (None, trial.user_attrs["worker"])]

        with FileLock(self.folder / "proposals.lock"):
            proposed = len(study.trials)
            start = min((trial.number for trial in unfinished()), default=proposed)
            end = self._end_of_wave(start) if worker is None else start + 1
            for number in range(proposed, min(end, self.trials)):
                trial = optuna.trial.create_trial(
                    state=TrialState.RUNNING,
                    params=self._propose(study, number),
                    distributions=dict(self.distributions),
                    user_attrs={"worker": worker or 0},
                )
                study.add_trial(trial)  # one line of the journal, so never half a trial
            return unfinished()

    def _end_of_wave(self, number: int) -> int:
        if not self.learns:
            return self.trials
        if number < len(self.first):
            return len(self.first)
        return number + _WAVE - (number - len(self.first)) % _WAVE

    def _propose(self, study: optuna.Study, number: int) -> dict[str, Any]:
        if number < len(self.first):
            return dict(self.first[number])
        seed = derive_seed(self.seed, number)
        sampler: optuna.samplers.BaseSampler = optuna.samplers.RandomSampler(seed)
        if self.learns:
            warm_up = max(_WAVE, self.trials // 10)
            # The constant liar keeps the trials of one wave apart.
            sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=warm_up, constant_liar=True
            )
        scratch = optuna.create_study(direction=self._direction, sampler=sampler)
        for trial in study.trials:
            if trial.state == TrialState.FAIL:  # TPE would forget it, and go there again.
                trial.state, trial.intermediate_values = TrialState.PRUNED, {}
            scratch.add_trial(trial)
        return scratch.ask(dict(self.distributions)).params

    def _climb(self, study: optuna.Study, wave: list[FrozenTrial], executor: Executor) -> None:
        for height, rung in enumerate(self.rungs):
            executor.run([fit for trial in wave for fit in rung(trial)])
            survivors = []
            for trial in wave:
                scores = [result.validation for result in executor.run(rung(trial))]
                if None in scores:
                    study.tell(trial.number, state=TrialState.FAIL)
                    continue
                score = fmean(each or 0.0 for each in scores)
                if height not in trial.intermediate_values:
                    optuna.Trial(study, trial.number).report(score, height)
                # A trial that was on a higher rung before a kill has been judged here already.
                judged = height + 1 in trial.intermediate_values or height + 1 == len(self.rungs)
                if not judged and self._is_behind(study, score, height):
                    study.tell(trial.number, state=TrialState.PRUNED)
                else:
                    survivors.append(trial)
            wave = survivors
        # Only now do they raise the pruner's bar.
        for trial in wave:
            study.tell(trial.number, study.trials[trial.number].intermediate_values[height])

    def _is_behind(self, study: optuna.Study, score: float, height: int) -> bool:
        """Of the median on this rung. MedianPruner takes a trial's best rung, but rungs differ."""
        complete = study.get_trials(states=[TrialState.COMPLETE])
        bar = [trial.intermediate_values[height] for trial in complete]
        return bool(bar) and self.sign * score < self.sign * median(bar)


class _JournalLock:
    """Unlike Optuna's own lock it dies with its holder, and it drops a line torn by a kill."""

    def __init__(self, journal: Path) -> None:
        self._journal = journal
        self._lock = FileLock(journal.with_suffix(".lock"))

    def acquire(self) -> bool:
        self._lock.acquire()
        with self._journal.open("rb+") as file:
            content = file.read()
            if not content.endswith(b"\n"):
                file.truncate(content.rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self._lock.release()
