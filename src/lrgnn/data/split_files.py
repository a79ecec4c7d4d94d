"""Fixed folds in the form that Errica et al. (2020) published theirs."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
from pydantic import BaseModel, StrictInt, TypeAdapter, ValidationError

from lrgnn.core.errors import UserError
from lrgnn.core.files import check_format
from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Fold, Split


class _SavedFold(BaseModel):
    train: list[StrictInt]
    validation: list[StrictInt]


class _SavedSplit(BaseModel):
    test: list[StrictInt]
    model_selection: list[_SavedFold]


def read_splits(path: Path, graphs: Graphs) -> list[Split]:
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict):  # a run's splits.json
            content = check_format(content, path).get("splits")
        saved = TypeAdapter(list[_SavedSplit]).validate_python(content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "/".join(map(str, problem["loc"])) or "the top"
        raise UserError(f"{path} is not a list of splits. At {place}: {problem['msg']}.") from None
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}") from None
    if not saved or not all(split.model_selection for split in saved):
        raise UserError(f"{path} needs at least one split, and a model_selection in each.")

    for number, split in enumerate(saved):
        for fold in split.model_selection:
            parts = {"train": fold.train, "validation": fold.validation, "test": split.test}
            _check(parts, graphs, f"{path}, split {number}")
    used = {i for s in saved for f in s.model_selection for i in (*s.test, *f.train, *f.validation)}
    # Nodes are often left unlabelled, and a run leaves out the copies of its test examples.
    groups = graphs.group_numbers
    if graphs.example == "graph" and not np.isin(groups[graphs.labelled], groups[[*used]]).all():
        raise UserError(
            f"{path} covers {len(used):,} of the {len(graphs):,} graphs of {graphs.name}. "
            "Is it for another dataset?"
        )
    return [
        Split(
            tuple(Fold(np.array(f.train), np.array(f.validation)) for f in split.model_selection),
            np.array(split.test),
        )
        for split in saved
    ]


def _check(parts: dict[str, list[int]], graphs: Graphs, place: str) -> None:
    for name, indices in parts.items():
        if not indices:
            raise UserError(f"{place}: {name} is empty.")
        if outside := [index for index in indices if not 0 <= index < len(graphs)]:
            raise UserError(
                f"{place}: {name} has graph {outside[0]}, "
                f"and those of {graphs.name} are numbered 0 to {len(graphs) - 1}."
            )
        if len(set(indices)) < len(indices):
            raise UserError(f"{place}: {name} has graph {np.bincount(indices).argmax()} twice.")
    for first, second in combinations(parts, 2):
        if shared := set(parts[first]) & set(parts[second]):
            raise UserError(f"{place}: graph {min(shared)} is in both {first} and {second}.")
