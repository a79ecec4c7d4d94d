"""Random and Bayesian search: sample architectures and train each from scratch."""

from dataclasses import dataclass
from functools import cache

from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial

from lrgnn.core.runtime import derive_seed
from lrgnn.core.space import Architecture
from lrgnn.nas.history import Candidate, SearchResult
from lrgnn.nas.problem import SearchProblem
from lrgnn.nas.strategy import Strategy, shares_of_leaders
from lrgnn.train.store import Fit
from lrgnn.train.study import Study


@dataclass(frozen=True)
class Sampled(Strategy):
    learns: bool  # by TPE

    def run(self, problem: SearchProblem) -> SearchResult:
        space = problem.space

        limited = cache(problem.within_limit)

        def architecture(trial: FrozenTrial) -> Architecture:
            return limited(space.sample(lambda decision: trial.params[decision.name]))

        def fits(trial: FrozenTrial) -> list[Fit]:
            return problem.candidate_fits(
                trial.number, problem.learner.proposing(architecture(trial))
            )

        study = Study(
            problem.folder,
            problem.settings.samples,
            derive_seed(problem.seed, "search"),
            {each.name: CategoricalDistribution(each.options) for each in space.decisions},
            rungs=[fits],
            learns=self.learns,
            sign=problem.sign,
        )
        study.run(problem.executor)
        scored = {
            trial.number: Candidate(architecture(trial), trial.values[0], history=0)
            for trial in study.ranked_trials()
        }
        history = shares_of_leaders(problem, [scored[number] for number in sorted(scored)])
        return SearchResult(list(scored.values()), [history])
