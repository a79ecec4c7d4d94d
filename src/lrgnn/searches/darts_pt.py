"""DARTS-PT (Wang et al., ICLR 2021): an option is chosen by what its removal costs the supernet.

The paper trains the supernet further after each decision. That is left out here, where a cell
has several times as many decisions.
"""

from random import Random

from lrgnn import AlternatingModule, TrainedSupernet


class DartsPt(AlternatingModule):
    """It trains as DARTS does, with `search.noise=false`, and derives by perturbation."""

    def derive(self, supernet: TrainedSupernet) -> dict[str, str]:
        chosen: dict[str, str] = {}
        undecided = [name for name, options in supernet.weights.items() if len(options) > 1]
        Random(self.seed).shuffle(undecided)
        for decision in undecided:
            weights, without = supernet.weights[decision], {}
            for option, weight in weights.items():
                others = [other for other in weights if other != option]
                score = supernet.score({**chosen, decision: others})
                without[option] = supernet.sign * score, -weight  # Alpha breaks a tie.
            chosen[decision] = min(without, key=without.__getitem__)
        return chosen
