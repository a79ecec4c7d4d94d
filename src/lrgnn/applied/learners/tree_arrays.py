"""Growing trees, and reading them out of their libraries. Nothing here imports torch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from lrgnn.core.errors import UserError, first_line

_COMPARED = 100  # rows on which the trees must predict as LightGBM does


class Tree(NamedTuple):
    """A row for each node, depth first."""

    features: np.ndarray  # negative in a leaf
    thresholds: np.ndarray
    rights: np.ndarray
    values: np.ndarray  # [nodes, outputs]


def boost(
    x: Any, y: np.ndarray, rounds: int, settings: dict[str, Any], pace: Callable[[float], None]
) -> list[Tree]:
    try:
        import lightgbm
    except OSError as error:
        raise UserError(
            f"LightGBM does not load ({error}). On macOS: brew install libomp"
        ) from None
    fixed = {"num_threads": 1, "verbose": -1, "force_col_wise": True, "use_missing": False}
    callbacks: Any = [lambda state: pace((state.iteration + 1) / rounds)]
    try:
        booster = lightgbm.train(
            settings | fixed, lightgbm.Dataset(x, y), rounds, callbacks=callbacks
        )
        trees = [
            from_lightgbm(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]
        ]
    except (lightgbm.basic.LightGBMError, ValueError) as error:
        raise UserError(f"These LightGBM parameters cannot be used: {first_line(error)}") from None
    rows = x[:: max(1, x.shape[0] // _COMPARED)].toarray()
    ours = sum(_predict(tree, rows) for tree in trees)
    ours = expit(ours) if settings["objective"] == "binary" else ours
    if not np.allclose(ours, np.asarray(booster.predict(rows, num_threads=1)), atol=1e-5):
        raise UserError(
            "With these parameters LightGBM's predictions are not the plain sum of its "
            "trees, which "
            "is what a saved model holds. Leave out boosting=rf, linear_tree, sigmoid and the like."
        )
    return trees


def _predict(tree: Tree, rows: np.ndarray) -> np.ndarray:
    at = np.zeros(len(rows), int)
    while (inner := tree.features[at] >= 0).any():
        lower = rows[np.arange(len(rows)), tree.features[at]] <= tree.thresholds[at]
        at = np.where(inner, np.where(lower, at + 1, tree.rights[at]), at)
    return tree.values[at, 0]


def from_lightgbm(root: dict[str, Any]) -> Tree:
    rows: list[list[float]] = []

    def visit(node: dict[str, Any]) -> None:
        row = [
            node.get("split_feature", -1),
            node.get("threshold", 0),
            0,
            node.get("leaf_value", 0),
        ]
        rows.append(row)
        if "left_child" in node:
            visit(node["left_child"])
            row[2] = len(rows)
            visit(node["right_child"])

    visit(root)
    table = np.array(rows, float)
    return Tree(table[:, 0].astype(int), table[:, 1], table[:, 2].astype(int), table[:, 3:])


def from_sklearn(tree: Any, weight: float) -> Tree:
    return Tree(tree.feature, tree.threshold, tree.children_right, weight * tree.value[:, :, 0])
