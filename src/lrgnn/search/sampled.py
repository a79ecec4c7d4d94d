"""Random and Bayesian search: sample architectures and train each from scratch."""

from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial

from lrgnn.runtime import derive_seed
from lrgnn.search.history import Candidate, Epoch, SearchResult, mean_entropy
from lrgnn.search.problem import SearchProblem
from lrgnn.space import Architecture
from lrgnn.training.study import Study
from lrgnn.training.workers import Workers


def search_by_sampling(problem: SearchProblem, workers: Workers) -> SearchResult:
    space = problem.model.space

    def architecture(trial: FrozenTrial) -> Architecture:
        return space.sample(lambda decision: trial.params[decision.name])

    study = Study(
        problem.folder,
        problem.settings.samples,
        derive_seed(problem.seed, "search"),
        {decision.name: CategoricalDistribution(decision.options) for decision in space.decisions},
        rungs=[lambda trial: [problem.candidate_fit(trial.number, architecture(trial))]],
        learns=problem.settings.name == "bayes",
        sign=problem.sign,
    )
    study.run(workers)
    scored = {
        trial.number: Candidate(architecture(trial), trial.values[0], history=0)
        for trial in study.ranked_trials()
    }
    in_order = [scored[number] for number in sorted(scored)]
    history = [_leaders(problem, in_order[: count + 1]) for count in range(len(in_order))]
    return SearchResult(list(scored.values()), [history])


def _leaders(problem: SearchProblem, candidates: list[Candidate]) -> Epoch:
    """With no alpha to show, an option's weight is its share of the best quarter so far."""
    best = problem.best_first(candidates)[: (len(candidates) + 3) // 4]
    weights = problem.model.space.shares([candidate.architecture for candidate in best])
    metrics = {"entropy": mean_entropy(weights), "validation_score": candidates[-1].validation}
    return Epoch(weights, metrics)
