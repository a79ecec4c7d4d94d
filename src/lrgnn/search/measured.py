"""Gumbel-softmax search that ends by measuring each choice, in place of alpha's argmax.

Batch norm makes a connection of weight 0.3 as good as one of weight 1, so a supernet can depend
on connections that the argmax switches OFF.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from lrgnn.files import read_json, write_json
from lrgnn.runtime import Compute
from lrgnn.search.differentiable import AlternatingModule
from lrgnn.search.history import SearchResult
from lrgnn.search.jobs import SupernetJob, pick, run_seeds
from lrgnn.search.problem import SearchProblem
from lrgnn.space import Architecture, SearchSpace, Weights
from lrgnn.training.workers import Workers

_DRAWS = 30


def search_by_effect(problem: SearchProblem, workers: Workers) -> SearchResult:
    jobs = [MeasuringJob(problem, n, AlternatingModule) for n in range(problem.settings.seeds)]
    histories = run_seeds(jobs, workers)
    found = [
        (job.index, Architecture(read_json(job.derived)["decisions"]))
        for job in jobs
        if job.derived.exists()
    ]
    return SearchResult(pick(problem, found, workers), histories)


def derive_by_effect(
    space: SearchSpace, weights: Weights, loss: Callable[[Architecture], float], random: Random
) -> Architecture:
    """The best of the argmax and some draws from `weights`; then each decision's best option."""
    loss = cache(loss)
    draws = [
        space.sample(lambda d: random.choices(d.options, list(weights[d.name].values()))[0])
        for _ in range(_DRAWS)
    ]
    best = min([space.derive(weights), *draws], key=loss)
    for decision in reversed(space.decisions):  # The later nodes decide which earlier ones count.
        changed = ({**best, decision.name: option} for option in decision.options)
        best = min([best, *(space.derive(space.shares([each])) for each in changed)], key=loss)
    return best


@dataclass(frozen=True)
class MeasuringJob(SupernetJob):
    @property
    def derived(self) -> Path:
        return self.path.with_suffix(".derived.json")

    def run(self, compute: Compute) -> None:
        module = self._trained(compute)

        def loss(architecture: Architecture) -> float:
            return (module.validate(architecture) or [math.inf])[0]

        if len(module.history) == self.problem.settings.epochs:  # or else it diverged
            weights = module.history[-1].weights
            best = derive_by_effect(module.space, weights, loss, Random(module.seed))
            write_json(self.derived, {"decisions": dict(best)})
        self._finish(module)
