"""The tested examples of a run, with the predictions that they got."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lrgnn.core.metrics import Answers
from lrgnn.core.task import Classification, MultiLabel, Predictions, Regression, Task
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.unseen import count_unseen
from lrgnn.report.predictions import joined_header, prediction_table, write_predictions

_WORST, _SHOWN_COLUMNS = 10, 4


@dataclass(frozen=True, eq=False)
class TestedFold:
    __test__ = False  # for pytest

    number: int
    task: Task  # as fitted for this fold
    examples: Indices
    logits: Tensor
    targets: Tensor
    training_targets: np.ndarray
    unseen: np.ndarray
    groups: Indices
    extras: Predictions = field(default_factory=dict)  # intervals and similarity

    @classmethod
    def of(cls, number: int, graphs: Graphs, train: Indices, test: Indices, logits: Tensor) -> Self:
        schema, targets = graphs.schema, graphs.targets
        unseen = count_unseen(graphs, schema, schema.nodes, schema.edges)[test]
        truth = torch.from_numpy(targets[test])
        groups = graphs.group_numbers[test]
        return cls(number, schema.task, test, logits, truth, targets[train], unseen, groups)

    @property
    def answers(self) -> Answers:
        return self.task.answers(self.logits, self.targets)


def tested_table(graphs: Graphs, folds: Sequence[TestedFold]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The user's own columns with the true targets, and the predictions; both by example."""
    own = graphs.source.own_columns
    own = pd.DataFrame(index=range(len(graphs))) if own is None else own.copy()
    # As splits.json counts them. The user's own ids follow.
    own.insert(0, joined_header(own.columns, ["example"])[-1], np.arange(len(graphs)))
    names = {str(name).strip() for name in own.columns}
    truth = {name: each for name, each in _truth(graphs).items() if name not in names}
    own = pd.concat([own.reset_index(drop=True), pd.DataFrame(truth)], axis=1)
    predictions = pd.concat(
        prediction_table(fold.task, fold.logits, fold.unseen, fold.extras)
        .set_index(fold.examples)
        .assign(fold=fold.number)
        for fold in folds
    ).sort_index(kind="stable")
    return own.iloc[predictions.index], predictions[["fold", *predictions.columns[:-1]]]


def write_tested(path: Path, graphs: Graphs, folds: Sequence[TestedFold]) -> None:
    own, predictions = tested_table(graphs, folds)
    cells = own.astype(object).where(own.notna(), "").itertuples(index=False, name=None)
    write_predictions(path, joined_header(own.columns, predictions.columns), [(cells, predictions)])


def worst_errors(graphs: Graphs, folds: Sequence[TestedFold]) -> list[list[str]]:
    """A header, and the examples with the highest loss."""
    own, _ = tested_table(graphs, folds)
    own = own[~own.index.duplicated()]
    errors = pd.concat(_errors(fold) for fold in folds).sort_values("loss", ascending=False)
    errors = errors[~errors.index.duplicated()][:_WORST]
    shown = [p for p, name in enumerate(own.columns) if str(name).strip() not in _truth(graphs)]
    rows = own.loc[errors.index].iloc[:, shown[:_SHOWN_COLUMNS]]
    table = pd.concat([rows, errors.drop(columns="loss")], axis=1)
    return [list(map(str, row)) for row in [table.columns, *table.itertuples(index=False)]]


def _errors(fold: TestedFold) -> pd.DataFrame:
    """Each example's worst target."""
    task, logits, targets = fold.task, fold.logits.double(), fold.targets
    rows = torch.arange(len(logits))
    if isinstance(task, Classification):
        probabilities, predicted = logits.softmax(dim=1), logits.argmax(dim=1)
        columns = {
            "loss": 1 - probabilities[rows, targets].numpy(),
            "true": [task.classes[each] for each in targets],
            "predicted": [
                f"{task.classes[s]} ({p:.0%})"
                for s, p in zip(predicted, probabilities[rows, predicted], strict=True)
            ],
        }
        return pd.DataFrame(columns, fold.examples)[(predicted != targets).numpy()]
    values = task.in_units(logits) if isinstance(task, Regression) else logits.sigmoid()
    scales = torch.tensor(task.scales) if isinstance(task, Regression) else 1
    loss, worst = ((values - targets).abs() / scales).nan_to_num(-1).max(dim=1)
    truth, given = targets[rows, worst].tolist(), values[rows, worst].tolist()
    columns = {"loss": loss.numpy(), "target": [task.names[each] for each in worst]}
    if isinstance(task, MultiLabel):
        columns["true"] = [task.classes[w][int(t == 1)] for w, t in zip(worst, truth, strict=True)]
        columns["predicted"] = [
            f"{task.classes[w][1]} ({p:.0%})" for w, p in zip(worst, given, strict=True)
        ]
    else:
        columns |= {"true": [f"{t:.6g}" for t in truth], "predicted": [f"{p:.6g}" for p in given]}
    return pd.DataFrame(columns, fold.examples)


def _truth(graphs: Graphs) -> dict[str, np.ndarray]:
    task, targets = graphs.task, graphs.targets
    if isinstance(task, Classification):
        return {task.name: np.array(task.classes)[targets]}
    if isinstance(task, Regression):
        return dict(zip(task.names, targets.T, strict=True))
    return {
        name: np.where(np.isnan(column), "", np.where(column > 0, pair[1], pair[0]))
        for name, pair, column in zip(task.names, task.classes, targets.T, strict=True)
    }
