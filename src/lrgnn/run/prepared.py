"""A run that is ready to train, and what its stages find."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from optuna.trial import FrozenTrial

from lrgnn.config.schema import Config
from lrgnn.core.ownership import Outputs
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.splits import Selection, Split
from lrgnn.nas.history import Epoch, SearchResult
from lrgnn.nas.problem import SearchProblem
from lrgnn.nas.strategy import Strategy
from lrgnn.report.tested import TestedFold
from lrgnn.run.folder import RunFolder
from lrgnn.run.monitor import Monitor
from lrgnn.train.executor import Executor
from lrgnn.train.learner import Learner
from lrgnn.train.store import FitResult
from lrgnn.train.trainer import TrainerOptions


@dataclass(frozen=True)
class Invocation:
    """How a command was started."""

    command_line: str = ""  # repeats the run in a new folder
    cores: int = 1
    name: str | None = None  # in a sweep: the options that set this job apart
    group: str | None = None  # in a sweep: the sweep's name
    number: int = 0  # in a sweep: this job's place
    shares_terminal: bool = False  # with other jobs, so it cannot draw a live display
    started: float = field(default_factory=time.time)  # A time limit counts from here.


@dataclass(frozen=True)
class Run:
    config: Config
    invocation: Invocation
    learner: Learner
    strategy: Strategy | None  # None where there is nothing to search
    supernet_trainer: TrainerOptions
    graphs: Graphs
    selections: Sequence[Selection]  # Each has one search and one tuning, and is passed by number.
    monitor: Monitor
    fingerprint: str  # of the data as read, with what this model leaves unused
    control: Learner | None = None  # It is trained as each design is, on the same splits.
    pictures: dict[str, bytes] = field(default_factory=dict)  # those drawn so far

    @property
    def folder(self) -> Path:
        return Path(self.config.out)

    @property
    def outputs(self) -> Outputs:
        return RunFolder(self.folder, self.config.overwrite).outputs

    @property
    def executor(self) -> Executor:
        return self.monitor.executor

    @property
    def splits(self) -> Mapping[int, Split]:
        return {n: split for selection in self.selections for n, split in selection.splits.items()}

    @property
    def learned_before(self) -> Indices | None:
        """The keys of the examples that the checkpoint has learned, if it knows them."""
        start = getattr(self.learner, "start", None)
        return start and start.learned

    @cached_property
    def fitted(self) -> list[Graphs]:
        """For each selection. The paper's protocol has no graphs that only test."""
        fitted, graphs = (
            [],
            self.graphs.with_source(own_columns=None),
        )  # Workers have no use for them.
        for train in (selection.search.train for selection in self.selections):
            is_paper = self.config.protocol.name == "paper"
            fitted.append(graphs.fitted_on(graphs.labelled if is_paper else train))
            # What the featurizers compute here goes to every worker with the graphs.
            fitted[-1].featurized(self.learner.featurizers(), train)
        return fitted

    def problem(self, selection: int) -> SearchProblem:
        return SearchProblem(
            self.stage_folder("search", selection),
            self.learner.network_learner,
            self.config.search,
            self.fitted[selection],
            self.selections[selection].search,
            self.config.seed,
            self.executor,
            selection,
            self.supernet_trainer,
            self.config.typed,
        )

    def stage_folder(self, stage: str, selection: int | None = None) -> Path:
        is_shared = selection is None or len(self.selections) < 2
        return self.monitor.state / stage / ("" if is_shared else f"outer{selection}")


@dataclass(frozen=True)
class Design:
    """What one search and one tuning settled on."""

    learner: Learner
    search: SearchResult | None = None
    trials: Sequence[FrozenTrial] = ()
    chosen_trial: int | None = None

    @property
    def network(self) -> Any:
        """The learner of its networks. In a portfolio it has the architecture that was found."""
        network = self.learner.network_learner
        if self.search and network.needs_search:
            return network.proposing(self.search.architecture)
        return network


@dataclass(frozen=True)
class Evaluation:
    """An entry for each split. A run that ends with its search has none."""

    folds: list[FitResult] = field(default_factory=list)
    tested: list[TestedFold] = field(default_factory=list)
    control: "Evaluation | None" = None
    further_results: dict[str, Any] = field(default_factory=dict)  # of a model's own pipeline
    stop: BaseException | None = None  # what cut it short, to be raised once all is saved


def histories(designs: Sequence[Design]) -> list[list[Epoch]]:
    """Of every search seed, numbered on through the designs."""
    return [history for each in designs if each.search for history in each.search.histories]


def supernets(designs: Sequence[Design]) -> list[dict[str, Any]]:
    """Whether each search seed's supernet learned, with the seeds numbered as in `histories`."""
    found = []
    for number, design in enumerate(designs):
        first = len(histories(designs[:number]))
        for each in design.search.supernets if design.search else ():
            found.append(each | {"seed": first + each["seed"], "design": number})
    return found
