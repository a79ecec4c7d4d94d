"""Evolution on the shared weights of a single-path supernet."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from lrgnn.files import read_json, write_json
from lrgnn.runtime import Compute, derive_seed
from lrgnn.search.history import Epoch, SearchResult, mean_entropy
from lrgnn.search.jobs import SupernetJob, pick, run_seeds
from lrgnn.search.problem import SearchProblem
from lrgnn.search.single_path import SinglePathModule
from lrgnn.settings import SearchConfig
from lrgnn.space import Architecture, SearchSpace
from lrgnn.training.workers import Workers

Scores = dict[Architecture, tuple[float, float] | None]  # the loss and the score, if finite
_TRIES = 50  # for each new architecture; a small space runs out of them


def search_by_evolution(problem: SearchProblem, workers: Workers) -> SearchResult:
    settings = problem.settings
    jobs = [EvolutionJob(problem, seed, SinglePathModule) for seed in range(settings.seeds)]
    histories = run_seeds(jobs, workers)
    found = [
        (job.index, architecture)
        for job in jobs
        for architecture in best_first(job.scores(), problem.sign)[: settings.finalists]
    ]
    ranked = pick(problem, found, workers)

    # The first generation is a random sample, and the same under every mode of sharing.
    sample = dict(islice(jobs[0].scores().items(), settings.audit))
    fits = [problem.candidate_fit(f"_audit{n}", each) for n, each in enumerate(sample)]
    audit = [
        (shared[1], anew.validation)
        for shared, anew in zip(sample.values(), workers.run(fits), strict=True)
        if shared and anew.validation is not None
    ]
    return SearchResult(ranked, histories, audit)


def best_first(scores: Scores, sign: int) -> list[Architecture]:
    keys = {each: (-sign * pair[1], pair[0]) for each, pair in scores.items() if pair}
    return sorted(keys, key=keys.__getitem__)


def evolve(
    space: SearchSpace,
    validate: Callable[[Architecture], tuple[float, float] | None],
    scores: Scores,
    settings: SearchConfig,
    sign: int,
    seed: int,
) -> Iterator[Epoch]:
    """Random architectures, then rounds that mutate the best so far. It fills in `scores`.

    What `scores` holds at the start is not validated again, which is how a search resumes.
    """
    random, parents = Random(seed), list[Architecture]()
    seen: Scores = {}
    for _ in range(settings.rounds + 1):
        for parent in parents or repeat(None, settings.population):
            for _ in range(_TRIES):
                child = (
                    space.mutate(parent, settings.mutation, random)
                    if parent
                    else space.draw(random)
                )
                if child not in seen:
                    seen[child] = scores[child] = (
                        scores[child] if child in scores else validate(child)
                    )
                    break
        if not (parents := best_first(seen, sign)[: settings.parents]):
            return
        pairs = [pair for parent in parents if (pair := seen[parent])]
        weights = space.shares(parents)
        metrics = {"validation_loss": pairs[0][0], "validation_score": pairs[0][1]}
        metrics |= {"parents_score": fmean(p[1] for p in pairs), "entropy": mean_entropy(weights)}
        yield Epoch(weights, metrics)


@dataclass(frozen=True)
class EvolutionJob(SupernetJob):
    @property
    def _population(self) -> Path:
        return self.path.with_suffix(".population.json")

    def scores(self) -> Scores:
        saved: list[Mapping[str, Any]] = []
        if self._population.exists():
            saved = read_json(self._population)["population"]
        return {Architecture(each["decisions"]): each["loss_and_score"] for each in saved}

    def run(self, compute: Compute) -> None:
        problem, module, scores = self.problem, self._trained(compute), self.scores()
        if len(module.history) == problem.settings.epochs:  # or else it diverged
            seed = derive_seed(problem.seed, "evolution", self.number)
            how = problem.settings, problem.sign, seed
            for generation in evolve(problem.model.space, module.validate, scores, *how):
                population = [
                    {"decisions": dict(a), "loss_and_score": s} for a, s in scores.items()
                ]
                write_json(self._population, {"population": population})
                module.history.append(generation)
                self._save_history(module, finished=False)
        self._finish(module)
