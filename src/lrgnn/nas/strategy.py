"""What a search strategy is, and what it tells the plan and the reports of itself."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from lrgnn.config.settings import SearchConfig
from lrgnn.core.errors import UserError
from lrgnn.core.space import Weights
from lrgnn.core.specs import TARGET, arguments, blamed_on, resolve
from lrgnn.nas.history import Candidate, Epoch, SearchResult, mean_entropy
from lrgnn.nas.problem import SearchProblem
from lrgnn.train.learner import FitContext
from lrgnn.train.networks import SearchedLearner
from lrgnn.train.trainer import TrainerOptions


class Captions(NamedTuple):
    weights: str  # the title of the picture of the weights
    step: str  # what a step of that picture is
    curve_step: str  # and one of the learning curves


class Strategy:
    """A subclass defines `search`. Keys beside its `_target_` are its constructor's arguments."""

    captions = Captions("Each option's share of the best quarter", "sample", "sample")

    shared_kinds: ClassVar[tuple[str, ...]] = ()  # of decisions that nearly all nodes make alike

    def search(self, problem: SearchProblem) -> Iterable[Mapping[str, str]]:
        """The architectures to choose from. The best on validation data is taken."""
        raise NotImplementedError

    def run(self, problem: SearchProblem) -> SearchResult:
        """The built-in strategies replace this, to keep histories of their own."""
        proposed = self.search(problem)
        checked = [problem.space.checked(each, "The strategy's architecture") for each in proposed]
        found = list(map(problem.within_limit, checked))
        if not found:
            raise UserError(f"search={problem.settings.name} proposed no architecture.")
        ranked = problem.ranked([(0, each) for each in found], problem.score(found))
        in_order = sorted(ranked, key=lambda candidate: found.index(candidate.architecture))
        return SearchResult(ranked, [shares_of_leaders(problem, in_order)])

    def starting_weights(self, learner: SearchedLearner) -> Weights:
        """Those of the options before any training, against which their movement is shown."""
        return learner.space.shares([])

    def work(self, problem: SearchProblem) -> float:
        """For the time left, in epochs of a derived network."""
        return problem.settings.samples * problem.candidate_work

    def dry_run(
        self, problem: SearchProblem, context: FitContext
    ) -> tuple[TrainerOptions, set[str]]:
        """Try the user's own parts on any supernet. Returns its options, and what it logs."""
        return problem.trainer, set()

    def supernet_parameters(self, problem: SearchProblem) -> int | None:
        return None


def make_strategy(settings: SearchConfig) -> Strategy:
    spec = settings.spec
    module = {"module": spec.pop("module")} if "module" in spec else {}  # built for each seed
    with blamed_on(f"search.{TARGET}={spec[TARGET]}"):
        strategy = resolve(spec[TARGET])(**arguments(spec), **module)
        if not isinstance(strategy, Strategy):
            raise UserError("it is not a subclass of lrgnn.Strategy.")
    return strategy


def shares_of_leaders(problem: SearchProblem, candidates: Sequence[Candidate]) -> list[Epoch]:
    """With no alpha to show, an option's weight is its share of the best quarter so far."""
    history = []
    for count, latest in enumerate(candidates, start=1):
        best = problem.best_first(candidates[:count])[: (count + 3) // 4]
        weights = problem.space.shares([candidate.architecture for candidate in best])
        metrics = {"entropy": mean_entropy(weights), "validation_score": latest.validation}
        history.append(Epoch(weights, metrics))
    return history
