"""A table with a row for each example as a dataset: its targets, its features and its split."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, takewhile, tee
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lrgnn.applied.readers.columns import Column, kinds_of, read_features
from lrgnn.applied.readers.qualifiers import check_qualifiers
from lrgnn.applied.readers.tables import Row, Table
from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError, counted, some
from lrgnn.core.parallel import map_chunks
from lrgnn.data.graphs import Graphs, Indices, Labels, Layout
from lrgnn.data.identifiers import recur
from lrgnn.data.missing_labels import without_marks
from lrgnn.data.names import plain
from lrgnn.data.readers.streams import refuse_large
from lrgnn.data.targets import make_labels

_PARTS = {"train": 0, "training": 0, "test": 2, "testing": 2}
_PARTS |= dict.fromkeys(["valid", "validation", "val", "dev"], 1)
_OWN = "To leave that column unused, add dataset.split=random"
_CHUNK_ROWS, _DESCRIPTION_ROWS = 1_000, 10


@dataclass(frozen=True)
class Examples:
    """A table, and how the cells of its key become graphs. Training and predicting share it."""

    table: Table
    parse: Callable[[str], Any]  # a cell's example, or as a str the reason why there is none
    join: Callable[[str, Sequence[Any], Labels], Graphs]
    lack: str = ""  # what a row with such a reason has, for a message
    notes: tuple[str, ...] = ()
    in_workers: bool = False  # for a slow `parse` that needs no torch

    def parsed(
        self, rows: Iterable[Row], cores: int | None = None
    ) -> Iterator[list[tuple[Row, Any]]]:
        """A chunk at a time: each row with its example, or the reason why there is none."""
        every = iter(rows)
        kept, sent = tee(iter(lambda: list(islice(every, _CHUNK_ROWS)), []), 2)
        cells = (
            ["" if row.problem else row.cells[self.table.key] for row in each] for each in sent
        )
        read = map_chunks(self.parse, cells, cores if self.in_workers else 1)
        for examples, chunk in zip(read, kept, strict=False):
            yield [(row, row.problem or each) for row, each in zip(chunk, examples, strict=True)]


def open_table(config: DatasetConfig, frame: pd.DataFrame | None = None) -> Table:
    source = Path(str(config.path)).expanduser() if frame is None else frame
    if isinstance(source, Path):
        refuse_large(source)
    return Table.open(source, config.column or config.inputs, "dataset.column=")


class Roles(NamedTuple):
    """The places of a table's columns."""

    targets: list[int]
    features: list[int]
    group: list[int]
    split: list[int]


def find_roles(table: Table, config: DatasetConfig) -> Roles:
    """A pattern among the features takes no column that has another role."""
    named = [table.column(name) for name in config.features if table.has(name)]
    group = [table.column(config.group)] if isinstance(config.group, str) else []
    if group and group[0] in named:
        raise UserError(f"{config.group} is the group, and cannot be a feature too.")
    split = _split_place(table, config, [*named, *group])
    others = [*group, *split, *(table.column(name) for name in config.targets if table.has(name))]
    matched = dict.fromkeys(place for name in config.features for place in table.columns(name))
    features = [place for place in matched if place in named or place not in others]
    targets = _target_places(table, config, [*split, *features, *group])
    return Roles(targets, features, group, split)


def read_labelled(examples: Examples, config: DatasetConfig) -> Graphs:
    """The table's other columns are checked first, since reading the examples takes longest."""
    table, rows = replace(examples.table, reading=config.reading), examples.table.all_rows()
    # Rows with no example, such as descriptions under the header, must not spoil the columns.
    leading = takewhile(lambda row: isinstance(examples.parse(row.cells[table.key]), str), rows)
    void = set(range(sum(1 for _ in islice(leading, _DESCRIPTION_ROWS))))
    void |= {number for number, row in enumerate(rows) if not row.cells[table.key].strip()}
    void = void if len(void) < len(rows) / 2 else set()
    rows = [r._replace(cells=[""] * len(r.cells)) if n in void else r for n, r in enumerate(rows)]
    places, features, group, split = find_roles(table, config)
    parts = [-1 if n in void else _part(table, r, p) for p in split for n, r in enumerate(rows)]
    at = partial(Column, table, rows)
    features = [place for place in features if not _is_matched_id(at(place), config)]
    used = {table.key, *split, *features, *group, *places}
    unused = [at(place, strict=False) for place in range(len(table.header)) if place not in used]
    columns = [each for place in places for each in at(place).spread()]
    targets = {c.name: c.target(config.task == "classification") for c in columns}
    targets = without_marks(targets, config.task, config)

    def labels(kept: Indices) -> Labels:
        chosen = {name: each._replace(numbers=each.numbers[kept]) for name, each in targets.items()}
        return make_labels(chosen, config.task)

    labelled = np.isfinite([target.numbers for target in targets.values()]).any(axis=0)
    if labels(np.flatnonzero(labelled)).task.kind == "regression" and config.rules.no_guesses:
        unsettled = [each for each in unused if plain(each.name) not in map(plain, config.ignore)]
        for column in columns:
            check_qualifiers(column, unsettled)
    kinds = kinds_of(map(at, features), config)
    described = read_features(table, rows, kinds, training=True)

    numbers = np.flatnonzero(labelled).tolist()
    pairs = chain.from_iterable(examples.parsed(rows[number] for number in numbers))
    parsed = {number: each for number, (_, each) in zip(numbers, pairs, strict=True)}
    kept = np.array([number for number, each in parsed.items() if not isinstance(each, str)], int)
    unread = [rows[number].line for number, each in parsed.items() if isinstance(each, str)]
    unread = sorted(unread + [rows[number].line for number in void])
    unlabelled = [rows[number].line for number in np.flatnonzero(~labelled) if number not in void]
    lack = examples.lack or f"no readable {table.header[table.key]}"
    if len(unread) > len(kept):
        most = (
            f"most rows have {lack}"
            if examples.lack
            else f"most cells of {table.header[table.key]} cannot be read"
        )
        raise table.error(unread[0], most)
    name = config.name or (
        table.origin.name.split(".")[0] if isinstance(table.origin, Path) else "data"
    )
    graphs = examples.join(name, [parsed[number] for number in kept], labels(kept))

    ignored = [f"the column {c.name or c.place + 1}" for c in unused if c.name or any(c.cells)]
    skipped = {"no label": unlabelled, lack: unread}
    train, validation, test = (
        np.flatnonzero(np.array(parts)[kept] == n) if split else kept for n in range(3)
    )
    named = {"named": Column(table, rows, group[0]).group_keys()[kept]} if group else {}
    return replace(
        graphs.noting(
            *examples.notes,
            *(_skip_note(table, why, lines) for why, lines in skipped.items() if lines),
        ).with_source(
            skipped_lines=tuple(sorted(unlabelled + unread)),
            ignorable=(*(column.name for column in unused), *graphs.source.ignorable),
            ignored=(*ignored, *table.ignored, *graphs.source.ignored),
            own_columns=pd.DataFrame(
                [rows[n].cells for n in kept], kept, list(table.header), object
            ),
        ),
        keys=graphs.keys | named,
        official_split=(train, validation, test) if split else None,
        example_features=described[kept] if kinds else None,
        layout=replace(graphs.layout or Layout(), examples=kinds),
    )


def _split_place(table: Table, config: DatasetConfig, taken: Sequence[int]) -> list[int]:
    """A column that is called split is used without being named."""
    if config.split != "auto":
        return [] if config.split in ("random", "scaffold") else table.columns(config.split)[:1]
    is_target = any(plain(name) == "split" for name in config.targets)
    places = [place for place, name in enumerate(table.header) if plain(name) == "split"]
    return [] if is_target or not places or places[0] in taken else [table.column("split")]


def _is_matched_id(column: Column, config: DatasetConfig) -> bool:
    """A pattern such as * does not ask for the rows' numbers."""
    if not config.rules.checks or plain(column.name) in map(
        plain, (*config.features, *config.keep)
    ):
        return False
    owners = np.arange(len(column.rows))
    if config.rules.no_guesses:
        return plain(column.name) in map(plain, config.ignore) or column.is_id(owners)
    from lrgnn.formats.guesses import are_ids

    if column.is_words and column.spread() == [column]:
        return recur(column.categories(), owners) is False
    return are_ids(column.readable(), owners)


def _target_places(table: Table, config: DatasetConfig, taken: Sequence[int]) -> list[int]:
    names, used = config.targets, {table.key, *taken}
    used |= {table.column(name) for name in config.ignore if table.has(name) and not names}
    others = {place: name for place, name in enumerate(table.header) if name and place not in used}
    if not names and table.unit == "record" and len(table.header) == 2:  # a structure and a title
        raise UserError(f"{table.origin} has no properties, so there is nothing to predict.")
    if not names and len(others) != 1:
        choices = ", ".join(others.values()) or "no other column"
        raise UserError(f"Name what to predict with 'dataset.targets=[..]': {choices}.")
    for name in names:
        if not any(place in others for place in table.columns(name)):
            role = "the input, the split, the group or a feature"
            raise UserError(f"{name} is {role}, and cannot be a target too.")
    named = dict.fromkeys(place for name in names for place in table.columns(name))
    return [place for place in named or others if place in others]


def _part(table: Table, row: Row, place: int) -> int:
    if (word := plain(row.cells[place])) not in _PARTS:
        raise table.error(row.line, f"the split '{word}' is not train, valid or test. {_OWN}")
    return _PARTS[word]


def _skip_note(table: Table, lack: str, lines: Sequence[int]) -> str:
    places = some(list(map(table.place, lines))) if table.placer else f"{table.unit} {some(lines)}"
    return f"left out: {counted(len(lines), 'row')} with {lack} ({places})"
