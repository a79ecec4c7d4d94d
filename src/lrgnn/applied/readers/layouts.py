"""Which columns of the nodes and the edges are features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lrgnn.applied.readers import cells
from lrgnn.applied.readers.columns import Column, kinds_of
from lrgnn.applied.readers.tables import Row, Table
from lrgnn.config.settings import DatasetConfig
from lrgnn.data.features.encoding import MAX_WIDTH
from lrgnn.data.graphs import ColumnKinds, Indices
from lrgnn.data.identifiers import are_numbered, count_within_graphs, recur
from lrgnn.data.names import plain

WEIGHT, NODE = "weight", "node"


@dataclass(frozen=True)
class Part:
    """The nodes or the edges of all graphs."""

    name: str
    table: Table
    rows: list[Row]
    ids: Sequence[int]  # the columns that name nodes
    owners: Indices  # each row's graph


def find_features(
    part: Part, config: DatasetConfig, of_graphs: Mapping[str, np.ndarray]
) -> tuple[ColumnKinds, list[str], list[str]]:
    """Also the other columns, and a note on each that a rule and not the user left out.

    `of_graphs` has each graph's targets, group and split.
    """
    notes = []
    unwanted, table = set(map(plain, config.ignore)), part.table
    wanted, kept, left = set(map(plain, (*config.keep, *config.categorical))), [], []
    for place in sorted(set(range(len(table.header))) - {table.key, *part.ids}):
        column = Column(table, part.rows, place)
        name, own = f"the {part.name}' {column.name or f'column {place + 1}'}", plain(column.name)
        if own in unwanted or not (own and any(column.cells)):
            if own or any(column.cells):
                left.append(name)
        elif (
            config.rules.checks
            and own not in wanted
            and (why := _giveaway(column, part, of_graphs))
        ):
            left.append(name)
            notes.append(f"{name} is left out, since {why}. dataset.keep would use it")
        else:
            kept.append(column)
    kinds = kinds_of(kept, config)
    if part.name == "nodes" and config.rules.checks:
        names = Column(table, part.rows, part.ids[0])
        if NODE in unwanted:
            left.append(f"the nodes' {NODE}")
        elif NODE in wanted or _are_labels(np.array(names.cells), part.owners):
            kinds[NODE] = "category"
    return kinds, left, notes


def _giveaway(column: Column, part: Part, of_graphs: Mapping[str, np.ndarray]) -> str:
    """Why it could give the class away, if it could."""
    if (own := plain(column.name)) == WEIGHT:
        return ""
    codes = column.categories()
    given = codes != cells.code("")
    codes, owners = codes[given], part.owners[given]
    if not len(codes) or len(np.unique(owners)) < 2:
        return ""
    is_constant = len(np.unique([owners, codes], axis=1).T) == len(np.unique(owners))
    for name, each in of_graphs.items() if is_constant else ():
        listed = each[owners] != cells.code("")
        is_same = np.array_equal(each[owners][listed], codes[listed]) and np.ptp(codes)
        if own == plain(name) or (is_same and 2 * len(np.unique(owners)) > len(each)):
            return f"it repeats the graphs' {name}"
    if not part.table.rules.no_guesses:
        return "it is an id" if _was_guessed_to_be_an_id(column, part.owners) else ""
    if any(column.cells == Column(part.table, part.rows, place).cells for place in part.ids):
        return "it repeats the nodes' names"
    return "it is an id or a running number" if column.is_id(part.owners) else ""


def _was_guessed_to_be_an_id(column: Column, every_owner: Indices) -> bool:
    from lrgnn.formats.guesses import are_ids

    given = column.categories() != cells.code("")
    codes, owners = column.categories()[given], every_owner[given]
    if column.is_words and column.spread() == [column]:
        words = np.array(column.cells)[given]
        is_own = len(np.unique([owners, codes], axis=1).T) == len(codes) > 2 * len(set(owners))
        return recur(codes, owners) is False or (is_own and are_numbered(words))
    numbers, name = column.readable(), plain(column.name)
    return are_ids(numbers, every_owner, name) or count_within_graphs(numbers, every_owner)


def _are_labels(names: np.ndarray, owners: Indices) -> bool:
    """Such as the regions of a brain, which every graph has."""
    is_few = len(np.unique(names)) <= MAX_WIDTH / 2
    return is_few and not are_numbered(names) and bool(recur(names, owners))
