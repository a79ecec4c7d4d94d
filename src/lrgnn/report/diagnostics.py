"""The test set's predictions as a picture: parity plots, or ROC curves and a confusion matrix."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn import metrics

from lrgnn.core.metrics import Answers
from lrgnn.core.task import Classification, MultiLabel, Regression
from lrgnn.report.plots import BLUE, literal, to_png
from lrgnn.report.tested import TestedFold

_MAX_PANELS, _COLUMNS, _MAX_CURVES, _MAX_NAMED_CLASSES = 12, 3, 12, 15


def draw_predictions(folds: Sequence[TestedFold]) -> bytes:
    """All folds together; of seeds that share a test set, the first."""
    shared = len(folds) > 1 and np.array_equal(folds[0].examples, folds[1].examples)
    folds, task = folds[:1] if shared else folds, folds[0].task
    _, *parts = zip(*(fold.answers for fold in folds), strict=True)
    answers = Answers(task.kind, *map(np.concatenate, parts))
    count = min(task.outputs, _MAX_PANELS) if isinstance(task, Regression) else 2
    columns, rows = min(count, _COLUMNS), math.ceil(count / _COLUMNS)
    figure = Figure(figsize=(4.8 * columns, 4.3 * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    if isinstance(task, Regression):
        for axes, *parts in zip(
            panels, task.names, answers.truth.T, answers.predicted.T, strict=False
        ):
            _draw_parity(axes, *parts)
        return to_png(figure)
    (margins, truth), said = answers.questions(), answers.decisions()
    names = task.names if isinstance(task, MultiLabel) else task.classes[-len(truth.T) :]
    _draw_roc(panels[0], names, margins, truth)
    if isinstance(task, Classification):
        _draw_confusion(panels[1], task.classes, answers.truth.argmax(axis=1), said.argmax(axis=1))
    else:
        known = np.isfinite(truth)
        _draw_confusion(panels[1], ("negative", "positive"), truth[known] == 1, said[known])
        panels[1].set_title("confusion, over all labels")
    return to_png(figure)


def _draw_parity(axes: Axes, name: str, truth: np.ndarray, predicted: np.ndarray) -> None:
    axes.scatter(truth, predicted, s=12, color=BLUE, alpha=0.6, linewidths=0)
    ends = min(*axes.get_xlim(), *axes.get_ylim()), max(*axes.get_xlim(), *axes.get_ylim())
    axes.plot(ends, ends, color="grey", linewidth=1)
    axes.set(xlim=ends, ylim=ends, xlabel="true", ylabel="predicted", title=literal(name[:50]))


def _draw_roc(axes: Axes, names: Sequence[str], margins: np.ndarray, truth: np.ndarray) -> None:
    for name, predicted, true in list(zip(names, margins.T, truth.T, strict=True))[:_MAX_CURVES]:
        if len(np.unique(true[known := np.isfinite(true)])) == 2:
            false_rate, true_rate, _ = metrics.roc_curve(true[known], predicted[known])
            axes.plot(false_rate, true_rate, label=f" {literal(name[:30])}")  # _ would hide it
    axes.plot([0, 1], [0, 1], color="grey", linewidth=1, linestyle=":", label=" chance")
    title = "ROC" + (f", the first {_MAX_CURVES}" if len(names) > _MAX_CURVES else "")
    axes.set(xlabel="false positive rate", ylabel="true positive rate", title=title)
    axes.legend(fontsize=8, loc="lower right")


def _draw_confusion(
    axes: Axes, classes: Sequence[str], truth: np.ndarray, predicted: np.ndarray
) -> None:
    pair = truth.astype(int), predicted.astype(int)
    counts = metrics.confusion_matrix(*pair, labels=range(len(classes)))
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="predicted", ylabel="true", title="confusion")
    if len(classes) <= _MAX_NAMED_CLASSES:
        labels = [literal(name[:20]) for name in classes]
        axes.set_xticks(range(len(classes)), labels, rotation=45 * (len(classes) > 3))
        axes.set_yticks(range(len(classes)), labels)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
