"""Guesses at the seconds that one fit takes on one core, and the order that they suggest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lrgnn.config.schema import Config
from lrgnn.models.portfolio import Member
from lrgnn.models.ridge import KernelRidge
from lrgnn.models.tabular import by_missing_values
from lrgnn.models.trees import BoostedTrees, ExtraTrees
from lrgnn.run.auto.bagging import Bagging

_MEASURES, _COLUMNS = 150, 3_000  # about so many descriptors, and counts
_LARGE = 8_000  # training rows, of which the small kernels see half


@dataclass(frozen=True)
class Costs:
    bagging: Bagging

    def in_order(self, members: list[Member]) -> tuple[list[Member], list[Member]]:
        """The cheap learners that go before the networks, and those that go after them.

        On a large table the quickest go first, so that a short limit still has several kinds. A
        kernel on a small sample adds next to nothing beside a larger one, so it goes last.
        """
        if len(self.bagging.folds[0].train) <= _LARGE:
            return members, []
        learners = {each.name: self.bagging.portfolio.learner_of(each) for each in members}
        supports = {n: k.support for n, k in learners.items() if isinstance(k, KernelRidge)}
        small = {name for name in supports if supports[name] < max(supports.values())}
        early = sorted((each for each in members if each.name not in small), key=self.of_learner)
        return early, [each for each in members if each.name in small]

    def at_least(self, member: Member, begun: Sequence[Member]) -> float:
        """Its guess, lowered as far as any finished learner has beaten its own."""
        ratios = [
            result.seconds / guess
            for each in begun
            if each.kind != "network" and (guess := self.of_learner(each))
            if (result := self.bagging.fits(each)[0].finished())
        ]
        return self.of_learner(member) * min([1, *ratios])

    def of_learner(self, member: Member) -> float:
        graphs, train = self.bagging.graphs, self.bagging.folds[0].train
        learner, rows, task = self.bagging.portfolio.learner_of(member), len(train), graphs.task
        targets = task.outputs - (task.kind == "classification" and task.outputs == 2)
        # With missing values, each target is a problem of its own.
        problems = len(by_missing_values(graphs.targets[train].reshape(rows, -1).astype(float)))
        if isinstance(learner, BoostedTrees):
            return 7e-9 * learner.rounds * targets * rows * (self._nonzero_counts + _MEASURES)
        if isinstance(learner, ExtraTrees):
            kept = min(rows, learner.support)
            return 7e-8 * learner.trees * problems * kept * learner.share * _COLUMNS
        if isinstance(learner, KernelRidge):
            kept = min(rows, learner.support)
            compared = kept + len(graphs) - rows
            return 7e-10 * self._nonzero_counts * compared * kept + 1e-11 * problems * kept**3
        return 1e-7 * rows**2  # the assignment kernel

    def of_epoch(self, config: Config) -> float:
        """Of a network: for each op, the arithmetic on its nodes and the overhead of its steps."""
        sizes = self.bagging.graphs.sizes[self.bagging.folds[0].train]
        arithmetic = 3e-6 * sizes.sum() * (config.train.hidden / 64) ** 1.5
        return config.ops * (arithmetic + 3e-3 * len(sizes) / config.train.batch_size)

    @cached_property
    def _nonzero_counts(self) -> float:
        """In a row, on average."""
        rows = self.bagging.rows
        counts = self.bagging.counts(rows[:: 1 + len(rows) // 1000])
        return float(counts.count_nonzero() / len(counts))
