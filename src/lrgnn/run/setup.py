"""What the steps of a run work on. All that they find is read back from the run's folder.

Search and tuning happen once for each selection of the protocol, which is passed by its number.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError
from lrgnn.core.runtime import derive_seed
from lrgnn.data.graphs import Graphs
from lrgnn.data.scaffolds import grouped_as_split
from lrgnn.data.splits import Fold, Selection, Split, with_further_folds
from lrgnn.search.history import load_search
from lrgnn.search.problem import SearchProblem
from lrgnn.search.strategy import Strategy
from lrgnn.train.executor import Executor
from lrgnn.train.learner import Learner
from lrgnn.train.store import Fit
from lrgnn.train.trainer import TrainerOptions
from lrgnn.train.tuning import Tuning


@dataclass(frozen=True)
class Setup:
    config: Config
    learner: Learner
    strategy: Strategy | None  # None where there is nothing to search
    supernet_trainer: TrainerOptions
    graphs: Graphs
    protocol: Sequence[Selection]
    state: Path
    executor: Executor

    @property
    def selections(self) -> range:
        return range(len(self.protocol))

    @property
    def splits(self) -> Mapping[int, Split]:
        return {n: split for selection in self.protocol for n, split in selection.splits.items()}

    @cached_property
    def fitted(self) -> list[Graphs]:
        """For each selection. The paper's protocol has no graphs that only test."""
        everything = self.graphs.labelled if self.config.protocol.name == "paper" else None
        fitted, graphs = [], replace(self.graphs, own_columns=None)  # Workers have no use for them.
        if len(with_further_folds(graphs, self.protocol[0].search, self.config.search.folds)) > 1:
            graphs = grouped_as_split(graphs, self.executor.cores)
        for selection in self.protocol:
            fitted.append(
                graphs.fitted_on(selection.search.train if everything is None else everything)
            )
            # What the featurizers compute here goes to every worker with the graphs.
            fitted[-1].featurized(self.learner.featurizers(), selection.search.train)
        return fitted

    def problem(self, selection: int) -> SearchProblem:
        return SearchProblem(
            self.stage_folder("search", selection),
            self.learner.network_learner,
            self.config.search,
            self.fitted[selection],
            self.protocol[selection].search,
            self.config.seed,
            self.executor,
            selection,
            self.supernet_trainer,
            self.config.typed,
        )

    def searched(self, selection: int) -> Learner:
        if self.strategy is None:
            return self.learner
        problem = self.problem(selection)
        if not problem.result_file.exists():
            raise UserError(f"{self.config.out} has no architecture yet. Run command=search first.")
        search = load_search(problem.result_file)
        if search.adopted:
            return problem.learner.proposing(search.architecture, search.adopted[0])
        best, *others = map(problem.learner_of, search.ranked[: self.config.train.ensemble])
        return replace(best, partners=tuple(others)) if best.recipe else best

    def tuning_folds(self, selection: int) -> Sequence[Fold]:
        if len(folds := self.protocol[selection].tuning) > 1:
            return folds
        return with_further_folds(self.fitted[selection], folds[0], self.config.search.folds)

    def tuning(self, selection: int) -> Tuning:
        learner, tune = self.searched(selection), self.config.tune
        if self.strategy and self.config.search.max_parameters:  # Tuning must not outgrow it.
            fits, own = self.problem(selection).is_within_limit, learner.training
            hidden = [size for size in tune.hidden if fits(learner.with_training(hidden=size))]
            tune = tune.model_copy(update={"hidden": (*hidden, own.hidden), "virtual_node": ()})
        return Tuning(
            self.stage_folder("tune", selection),
            learner,
            tune,
            self.fitted[selection],
            self.tuning_folds(selection),
            self.config.seed,
        )

    def tuned(self, selection: int) -> Learner:
        tuning = self.tuning(selection)
        if len(tuning.study.finished_trials()) < tuning.study.trials:
            raise UserError(
                f"The tuning in {self.config.out} is not finished. "
                "Run command=tune first, with each worker= that has started."
            )
        return tuning.best()

    def tested(self) -> dict[int, list[Fit]]:
        """Each split's fits. The first is the same whatever the size of the ensemble."""
        learners = [self.tuned(selection) for selection in self.selections]
        return {
            number: [
                Fit(
                    self.state
                    / "evaluate"
                    / f"fold{number}{f'-member{member}' * (member > 0)}.json",
                    learner.member(member),
                    graphs,
                    split.fold,
                    derive_seed(self.config.seed, "evaluate", number) + member,
                    split.test,
                )
                for member in range(self.config.train.ensemble)
            ]
            for learner, graphs, selection in zip(learners, self.fitted, self.protocol, strict=True)
            for number, split in selection.splits.items()
        }

    def stage_folder(self, stage: str, selection: int) -> Path:
        folder = self.state / stage
        return folder / f"outer{selection}" if len(self.protocol) > 1 else folder
