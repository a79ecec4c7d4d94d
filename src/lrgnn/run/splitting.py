"""A run's splits: given ones with their leaks taken out, or new ones of whole groups."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lrgnn.config.schema import Config
from lrgnn.config.settings import FOLDS
from lrgnn.core.errors import UserError, counted
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.groups import related_to
from lrgnn.data.splits import (
    Fold,
    Selection,
    Split,
    groups_in_words,
    holdout_split,
    kept_apart,
    make_protocol,
    paper_splits,
)

_UNSEEN = "Give it new examples; or add dataset.group=false, and the score will measure memory."


def choose_splits(
    config: Config, graphs: Graphs, learned: Indices | None = None
) -> tuple[list[Selection], list[str]]:
    """Also notes on what was kept together or left out. `learned` are a checkpoint's keys."""
    protocol, notes = config.protocol, list[str]()
    count = len(graphs.labelled)
    if not graphs.rules.stratified_groups and (splits := _begun_with(config, graphs)):
        return make_protocol(protocol.name, splits, protocol.repeats), notes
    if graphs.groups is not None:
        groups = len(np.unique(graphs.groups[graphs.labelled]))
        finding = f"the {count:,} examples form {counted(groups, 'group')}"
        finding += f" ({groups_in_words(graphs)}), and a group always stays"
        if list(graphs.grouped_by) == ["copy"]:
            verb = "is a copy of another" if count - groups == 1 else "are copies of others"
            finding = f"{counted(count - groups, 'example')} {verb}, and copies always stay"
        notes.append(f"{finding} in the same fold")
    is_known = related_to(graphs, learned if learned is not None else np.arange(0))
    known = graphs.labelled[is_known[graphs.labelled] & bool(config.dataset.group)]
    if given := _given(config, graphs):
        splits = [kept_apart(graphs, split) for split in given]
        notes += _left_out(given, splits)
        splits = [replace(split, test=split.test[~np.isin(split.test, known)]) for split in splits]
    else:
        splits = _drawn(config, graphs, known)
    if len(known):
        notes.append(
            f"the checkpoint has learned {len(known):,} of the examples, so none is tested"
        )
        if not all(len(split.test) for split in splits):
            raise UserError(f"The checkpoint has learned every test example. {_UNSEEN}")
    selections = make_protocol(protocol.name, splits, protocol.repeats)
    if given and protocol.name == "crossfit":  # Its folds come from the given test sets.
        selections = [_without_tested_groups(graphs, each) for each in selections]
    return selections, notes


def _begun_with(config: Config, graphs: Graphs) -> list[Split]:
    """A run of an earlier release goes on with the splits that it began with."""
    from lrgnn.data.split_files import read_splits
    from lrgnn.run.damage import is_damaged

    if not (path := Path(config.out, "splits.json")).exists() or is_damaged(path):
        return []
    return read_splits(path, replace(graphs, usable=np.arange(0)))


def _given(config: Config, graphs: Graphs) -> list[Split]:
    if config.protocol.splits:
        from lrgnn.data.split_files import read_splits

        return read_splits(Path(config.protocol.splits).expanduser(), graphs)
    if not graphs.official_split:
        return []
    if config.protocol.name == "holdout":
        return [Split((Fold(*graphs.official_split[:2]),), graphs.official_split[2])]
    if config.dataset.is_table:
        raise UserError(
            f"The column split gives one split, and protocol={config.protocol.name} would train on "
            "its test rows. Use protocol=holdout, or dataset.split=random."
        )
    return []


def _drawn(config: Config, graphs: Graphs, known: Indices) -> list[Split]:
    """The `known` examples only train."""
    new = replace(graphs, usable=np.setdiff1d(graphs.labelled, known))
    by_rows = config.protocol.name == "paper" or config.dataset.source == "rings"
    if not graphs.rules.copies_together and by_rows and "scaffold" not in graphs.keys:
        new = replace(new, groups=None)  # as the release that began the run drew them
    try:
        parts = max(3, round(FOLDS * len(new.labelled) / len(graphs.labelled)))
        is_holdout = config.protocol.name == "holdout"
        splits = [holdout_split(new, parts)] if is_holdout else paper_splits(new)
    except UserError:
        if not len(known):
            raise
        left = counted(len(new.labelled), "example")
        raise UserError(f"The checkpoint has learned all but {left}. {_UNSEEN}") from None
    folds = (replace(split.fold, train=np.union1d(split.fold.train, known)) for split in splits)
    return [Split((fold,), split.test) for fold, split in zip(folds, splits, strict=True)]


def _left_out(given: list[Split], splits: list[Split]) -> list[str]:
    def used(each: list[Split]) -> int:
        return sum(len(split.fold.train) + len(split.fold.validation) for split in each)

    notes, place = [], (f", over the {len(splits)} splits" if len(splits) > 1 else "")
    if gone := used(given) - used(splits):
        why = "because a copy or a relative is in the test set"
        notes.append(f"training and validation lose {counted(gone, 'example')}{place}, {why}")
    pairs = zip(given, splits, strict=True)
    if moved := sum(np.isin(a.fold.validation, b.fold.train).sum() for a, b in pairs):
        why = "because a copy or a relative trains"
        notes.append(f"{counted(moved, 'validation example')} moved to training{place}, {why}")
    return notes


def _without_tested_groups(graphs: Graphs, selection: Selection) -> Selection:
    tested = np.concatenate([split.test for split in selection.splits.values()])
    folds = kept_apart(graphs, Split(tuple(selection.tuning), tested)).folds
    return replace(selection, search=folds[0], tuning=folds)
