"""Hand-made networks, trained as the search's candidates are, and held against the best of them."""

from dataclasses import replace

from lrgnn.core.metrics import standard_error
from lrgnn.nas.history import SearchResult
from lrgnn.nas.problem import SearchProblem
from lrgnn.train.learner import Learner


def work(problem: SearchProblem) -> float:
    return len(_baselines(problem)) * problem.candidate_work


def compare(problem: SearchProblem, result: SearchResult) -> SearchResult:
    """Score the hand-made networks. One of the same space that is clearly ahead may be adopted.

    That never happens on the paper's block: what is called LRGNN is what the search found.
    """
    learners = _baselines(problem)
    scored = problem.score_named({f"_{name}": each for name, each in learners.items()})
    result = replace(result, incumbents=dict(zip(learners, scored.values(), strict=True)))
    if not problem.settings.supports.yields or problem.learner.settings.block == "paper":
        return result
    found, examples = result.ranked[0].validation, sum(len(f.validation) for f in problem.folds)
    bar = problem.sign * found + standard_error(problem.graphs.task.metric, found, examples)
    for name, score in result.incumbents.items():
        architecture = getattr(learners[name], "architecture", None)
        if (
            architecture
            and problem.is_within_limit(learners[name])
            and score is not None
            and problem.sign * score > bar
        ):
            result, bar = replace(result, adopted=(name, architecture)), problem.sign * score
    return result


def _baselines(problem: SearchProblem) -> dict[str, Learner]:
    return problem.learner.baselines() if problem.settings.incumbents else {}
