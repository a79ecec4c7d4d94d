"""Evolution on the shared weights of a single-path supernet."""

import math
from collections.abc import Callable, Iterator
from itertools import islice, repeat
from random import Random
from statistics import fmean

from lrgnn.config.settings import SearchConfig
from lrgnn.core.files import read_json, write_json
from lrgnn.core.runtime import derive_seed
from lrgnn.core.space import Architecture, SearchSpace
from lrgnn.data.batching import batch_size
from lrgnn.nas.history import Epoch, SearchResult, mean_entropy
from lrgnn.nas.jobs import SupernetJob, SupernetStrategy
from lrgnn.nas.problem import SearchProblem
from lrgnn.nas.single_path import SinglePathModule
from lrgnn.nas.strategy import Captions
from lrgnn.nas.weight_sharing import MAX_VALIDATION, SupernetModule

Scores = dict[Architecture, tuple[float, float] | None]  # the loss and the score, if finite
_TRIES = 50  # for each new architecture; a small space runs out of them
_SCORING_STEP = 0.3  # roughly, in training steps


class Evolution(SupernetStrategy):
    base = SinglePathModule
    captions = Captions("Each option's share of the parents", "round", "epoch, then round")

    def run(self, problem: SearchProblem) -> SearchResult:
        settings, jobs = problem.settings, self.train_seeds(problem)
        found = [
            (job.index, architecture)
            for job in jobs
            for architecture in best_first(_scores(job), problem.sign)[: settings.finalists]
        ]
        ranked = problem.pick(found)

        # The first generation is a random sample, and the same under every mode of sharing.
        sample = islice(_scores(jobs[0]).items(), settings.audit)
        audit = problem.audit({each: shared[1] for each, shared in sample if shared})
        return SearchResult(ranked, [job.history() for job in jobs], audit)

    def finish(self, job: SupernetJob, module: SupernetModule, history: list[Epoch]) -> None:
        problem, scores = job.problem, _scores(job)
        how = problem.settings, problem.sign, derive_seed(problem.seed, "evolution", job.number)
        for generation in evolve(problem.space, module.trained().loss_and_score, scores, *how):
            population = [{"decisions": dict(a), "loss_and_score": s} for a, s in scores.items()]
            write_json(job.path.with_suffix(".population.json"), {"population": population})
            job.record(generation)

    def steps(self, problem: SearchProblem) -> list[float]:
        settings, fold = problem.settings, problem.fold
        sizes = len(fold.train), min(len(fold.validation), MAX_VALIDATION)
        batch = batch_size(settings, problem.graphs, fold.train)
        steps, scoring = (math.ceil(size / batch) for size in sizes)
        epochs = [settings.paths * (settings.steps or steps) / steps] * settings.epochs
        rounds = settings.population, *[settings.parents] * settings.rounds
        return epochs + [count * _SCORING_STEP * scoring / steps for count in rounds]

    def work(self, problem: SearchProblem) -> float:
        settings = problem.settings
        more_fits = settings.seeds * (settings.finalists - 1) + settings.audit
        return super().work(problem) + more_fits * problem.candidate_work


def _scores(job: SupernetJob) -> Scores:
    path = job.path.with_suffix(".population.json")
    saved = read_json(path)["population"] if path.exists() else []
    return {Architecture(each["decisions"]): each["loss_and_score"] for each in saved}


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
                rate = settings.mutation
                child = space.mutate(parent, rate, random) if parent else space.draw(random)
                if child not in seen:
                    scores[child] = scores[child] if child in scores else validate(child)
                    seen[child] = scores[child]
                    break
        if not (parents := best_first(seen, sign)[: settings.parents]):
            return
        pairs = [pair for parent in parents if (pair := seen[parent])]
        weights = space.shares(parents)
        metrics = {"validation_loss": pairs[0][0], "validation_score": pairs[0][1]}
        metrics |= {"parents_score": fmean(p[1] for p in pairs), "entropy": mean_entropy(weights)}
        yield Epoch(weights, metrics)
