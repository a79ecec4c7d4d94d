"""Gradient-boosted and extremely randomised trees."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor
from scipy import sparse
from torch import Tensor, nn

from lrgnn.applied.learners.forest import Forest
from lrgnn.applied.learners.tabular import (
    RowLearner,
    RowNetwork,
    as_logits,
    by_missing_values,
    drawn,
    in_parts,
    target_columns,
)
from lrgnn.applied.learners.tree_arrays import Tree, boost, from_sklearn
from lrgnn.core.errors import UserError
from lrgnn.core.processes import follow_parent
from lrgnn.core.task import Regression
from lrgnn.data.batching import GraphStore
from lrgnn.data.graphs import Indices, Schema
from lrgnn.train.learner import FitContext, Trained

# There LightGBM and torch each bring an OpenMP, and a process that loads both can crash.
BOOSTS_APART = sys.platform == "darwin"
_GROWN_AT_ONCE = 4


class TreeNetwork(RowNetwork):
    def __init__(self, schema: Schema, are_shares: bool) -> None:
        super().__init__(schema)
        self.forest, self.are_shares = Forest(), are_shares

    def of_rows(self, blocks: dict[str, Tensor]) -> Tensor:
        return as_logits(self.task, self.forest(self.joined(blocks)), self.are_shares)


@dataclass(frozen=True, kw_only=True)
class BoostedTrees(RowLearner):
    """LightGBM, for each target or class on its own."""

    rounds: int = 500
    parameters: dict[str, Any] = field(default_factory=dict)

    def build(self, schema: Schema) -> TreeNetwork:
        return TreeNetwork(schema, are_shares=False)

    def fit(self, context: FitContext) -> Trained:
        store, fold = context.store, context.fold
        network, columns = self.build(store.graphs.schema), target_columns(store, fold.train)
        parts = (sparse.csr_matrix(network.joined(b).numpy()) for b in in_parts(store, fold.train))
        x = sparse.vstack(list(parts), "csr")
        if typed := self.parameters.keys() & {"objective", "loss", "application", "seed"}:
            raise UserError(
                f"LightGBM's {min(typed)} cannot be set: it follows the task and seed=."
            )
        objective = "regression" if isinstance(network.task, Regression) else "binary"
        settings, groups = (
            self.parameters | {"objective": objective, "seed": context.seed % 2**31},
            [],
        )
        for number, column in enumerate(columns.T):
            rows = np.flatnonzero(~np.isnan(column))
            pace = replace(context.pace, first=number / columns.shape[1], span=1 / columns.shape[1])
            grow = partial(boost, x[rows], column[rows], self.rounds, settings)
            groups.append(_boosted(grow, pace) if len(rows) > 1 else [_stump(1)])
        network.forest = Forest.of(groups)
        return Trained(network, self.logits(network, store, fold.validation))


def _boosted(grow: Callable[..., list[Tree]], pace: Callable[[float], None]) -> list[Tree]:
    if not BOOSTS_APART:
        return grow(pace)
    with ProcessPoolExecutor(1, initializer=follow_parent, initargs=(os.getpid(),)) as pool:
        return pool.submit(grow, pace).result()


@dataclass(frozen=True, kw_only=True)
class ExtraTrees(RowLearner):
    trees: int = 100
    share: float = 0.1  # of the columns, for each split
    support: int = 12_000  # They need their rows dense. Each fold draws its own.

    def build(self, schema: Schema) -> nn.Module:
        return TreeNetwork(schema, are_shares=True)

    def fit(self, context: FitContext) -> Trained:
        from sklearn.ensemble import ExtraTreesRegressor  # Predicting has no need of it.

        store, fold = context.store, context.fold
        network = TreeNetwork(store.graphs.schema, are_shares=True)
        columns = target_columns(store, fold.train)
        kept = drawn(columns, self.support, context.seed, network.task)
        parts = (network.joined(blocks).numpy() for blocks in in_parts(store, fold.train[kept]))
        first = network.joined(store.graph_blocks(fold.train[kept[:1]])).numpy()
        differing = sum((part != first).sum(axis=0) for part in parts)
        varied = np.flatnonzero(differing >= min(5, len(kept) // 10))
        problems, groups = by_missing_values(columns[kept]), []
        for number, (rows, y) in enumerate(problems):
            if not (len(rows) and len(varied)):
                groups.append([_stump(y.shape[1])])
                continue
            own = _dense(network, store, fold.train[kept[rows]], varied)
            forest = ExtraTreesRegressor(
                max_features=self.share,
                min_samples_leaf=2,
                warm_start=True,
                random_state=context.seed % 2**31,
            )
            for count in range(_GROWN_AT_ONCE, self.trees + 1, _GROWN_AT_ONCE):
                forest.set_params(n_estimators=count).fit(own, y if y.shape[1] > 1 else y[:, 0])
                context.pace((number + count / self.trees) / len(problems))
            trees = [from_sklearn(each.tree_, 1 / len(forest)) for each in forest]
            groups.append([t._replace(features=np.r_[varied, -1, -1][t.features]) for t in trees])
        network.forest = Forest.of(groups)
        return Trained(network, self.logits(network, store, fold.validation))


def _dense(network: RowNetwork, store: GraphStore, rows: Indices, columns: Indices) -> np.ndarray:
    """In the order that trees read fastest, and part by part, so that it is held only once."""
    table, filled = np.empty((len(rows), len(columns)), np.float32, order="F"), 0
    for blocks in in_parts(store, rows):
        part = network.joined(blocks).numpy()[:, columns]
        table[filled : (filled := filled + len(part))] = part
    return table


def _stump(outputs: int) -> Tree:
    """For a target that this fold has no labels of."""
    return Tree(np.array([-1]), np.zeros(1), np.zeros(1, int), np.zeros((1, outputs)))
