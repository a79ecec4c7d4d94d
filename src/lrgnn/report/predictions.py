"""Predictions as a table for a spreadsheet: the user's own columns, then the predictions."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from lrgnn.core.files import atomic_file
from lrgnn.core.task import Predictions, Task
from lrgnn.report.text import spreadsheet

UNSEEN, PROBLEM = "unseen", "problem"
_NO_INTERVAL = "no interval: it is unlike the examples that the intervals were calibrated on"


def prediction_table(
    task: Task, logits: Tensor, unseen: np.ndarray, extras: Predictions
) -> pd.DataFrame:
    predictions = pd.DataFrame(task.decode(logits) | extras)
    finite = logits.isfinite().all(dim=1).numpy()
    predictions.loc[~finite] = None
    problems = np.where(predictions.isna().any(axis=1), _NO_INTERVAL, "")
    problems = np.where(finite, problems, "its features are too far from those in training")
    return predictions.assign(**{UNSEEN: unseen, PROBLEM: problems})


def joined_header(own: Iterable[Any], added: Iterable[str]) -> list[Any]:
    header = list(own)
    for name in added:  # The input may be an earlier output.
        while name in header:
            name += "_new"
        header.append(name)
    return header


def write_predictions(
    path: Path,
    header: Sequence[object],
    chunks: Iterable[tuple[Iterable[Sequence[object]], pd.DataFrame]],
) -> Counter[str]:
    """Counts the `rows`, and those that `failed`, are `far` or have something `unseen`."""
    counts: Counter[str] = Counter()
    with atomic_file(path) as file:
        # The byte-order mark tells Excel that the text is UTF-8.
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        writer = csv.writer(text, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerow(map(spreadsheet, header))
        for cells, predictions in chunks:
            columns = [_written(column) for _, column in predictions.items()]
            writer.writerows(
                [*map(spreadsheet, own), *rest] for own, *rest in zip(cells, *columns, strict=True)
            )
            failed, problems = predictions.iloc[:, 0].isna(), predictions[PROBLEM] != ""
            counts.update(rows=len(predictions), failed=int(failed.sum()))
            counts.update(far=int((problems & ~failed).sum()))
            counts.update(unseen=int((predictions[UNSEEN] > 0).sum()))
        text.detach()
    return counts


def _written(column: pd.Series) -> list[object]:
    # A measurement may be large, and differ from the next only in its last digits.
    digits = 9 if "_probability_" in str(column.name) else 15
    return [
        "" if missing else f"{value:.{digits}g}" if isinstance(value, float) else spreadsheet(value)
        for value, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]
