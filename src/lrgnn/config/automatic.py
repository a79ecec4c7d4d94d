"""The values that follow from others: those that conf/ gives as `auto`, and tuned ones."""

from collections.abc import Collection
from typing import Any

from lrgnn.config.settings import TUNED, SearchConfig
from lrgnn.config.support import ModelSupport

_PAPER_CELL_OPS = 4


def settle(values: dict[str, Any], typed: Collection[str]) -> None:
    """Change the composed settings in place. `typed` has the keys that the user gave."""
    model, protocol = ModelSupport.of(values["model"]), values["protocol"]
    ten_folds, controls = protocol.pop("ten_folds"), values.pop("controls")
    if values["cells"] == "auto":
        values["cells"] = _cells(values["variant"]["name"], values["ops"])
    if protocol["name"] == "auto":
        # A portfolio makes all its choices inside each split.
        ten_folds = "nested" if model.time_limit else ten_folds
        protocol["name"] = ten_folds if _has_ten_folds(values["dataset"]) else "holdout"
    if protocol["control"] == "auto":
        is_searched = model.search and not (values["architecture"] or values["checkpoint"])
        kind = "text" if values["model"]["pool"] == "text" else "autoattend"
        protocol["control"] = controls["lrgnn" if model.blocks else kind] if is_searched else None
    if values["dataset"]["group"] == "auto":
        values["dataset"]["group"] = protocol["name"] != "paper"
    for name, key in TUNED.items():
        if f"train.{name}" in typed and f"tune.{name}" not in typed:  # Tuning keeps its value.
            values["tune"][name] = [values["train"][name]] * (1 if key.tuned == "choice" else 2)
    for name, field in SearchConfig.model_fields.items():
        if values["search"].get(name) is None and not field.is_required():
            values["search"].pop(name, None)  # This search does not read it.


def _cells(variant: str, ops: object) -> int:
    """Full has one cell, and the others have the paper's four ops in each."""
    if variant == "full" or not isinstance(ops, int) or ops < 2:
        return 1
    return ops // max(n for n in range(1, min(_PAPER_CELL_OPS, ops - 1) + 1) if ops % n == 0)


def _has_ten_folds(dataset: dict[str, Any]) -> bool:
    """Only published graphs that have no split of their own. `counts` vouches for a path."""
    is_published = dataset["name"] and (not dataset["path"] or dataset["counts"])
    return dataset["source"] == "rings" or bool(dataset["source"] == "tu" and is_published)
