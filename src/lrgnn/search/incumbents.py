"""Hand-made networks, trained as the search's candidates are, and held against the best of them."""

from dataclasses import replace

from lrgnn.engine.learner import Learner
from lrgnn.learners.networks import SearchedLearner
from lrgnn.search.history import SearchResult
from lrgnn.search.problem import SearchProblem

_NOISE = 0.25  # over the root of the examples: about a standard error of a paired difference


def work(problem: SearchProblem) -> float:
    return len(_incumbents(problem)) * problem.candidate_work


def challenge(problem: SearchProblem, result: SearchResult) -> SearchResult:
    """Where the strategy `yields`, one from its own space that is clearly ahead is adopted."""
    learners = _incumbents(problem)
    scored = problem.score_named({f"_{name}": each for name, each in learners.items()})
    result = replace(result, incumbents=dict(zip(learners, scored.values(), strict=True)))
    found, examples = result.ranked[0].validation, sum(len(f.validation) for f in problem.folds)
    bar = problem.sign * found + _NOISE / examples**0.5 * (1 if problem.sign > 0 else 2 * found)
    for (name, learner), score in zip(learners.items(), scored.values(), strict=True):
        architecture = learner.architecture if isinstance(learner, SearchedLearner) else None
        ahead = score is not None and problem.sign * score > bar
        if problem.settings.supports("yields") and architecture and score is not None and ahead:
            result, bar = replace(result, adopted=(name, architecture)), problem.sign * score
    return result


def _incumbents(problem: SearchProblem) -> dict[str, Learner]:
    return problem.learner.incumbents() if problem.settings.incumbents else {}
