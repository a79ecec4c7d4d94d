"""The strategies by name."""

from collections.abc import Callable

from lrgnn.search.differentiable import search_differentiably
from lrgnn.search.evolution import search_by_evolution
from lrgnn.search.history import SearchResult
from lrgnn.search.measured import search_by_effect
from lrgnn.search.problem import SearchProblem
from lrgnn.search.sampled import search_by_sampling
from lrgnn.training.workers import Workers

STRATEGIES: dict[str, Callable[[SearchProblem, Workers], SearchResult]] = {
    "gumbel": search_differentiably,
    "softmax": search_differentiably,
    "measured": search_by_effect,
    "random": search_by_sampling,
    "bayes": search_by_sampling,
    "evolution": search_by_evolution,
}
