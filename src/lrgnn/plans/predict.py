"""command=predict: one row out for each example in, a chunk at a time."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrgnn.core.errors import UserError
from lrgnn.core.files import atomic_file
from lrgnn.data.features.vocabulary import Text
from lrgnn.data.graphs import Graphs, Labels
from lrgnn.data.readers import molecules, texts
from lrgnn.data.readers.planetoid import planetoid_files, read_planetoid
from lrgnn.data.readers.tables import Row, Table
from lrgnn.data.readers.tu import read_tu
from lrgnn.options.config import Config
from lrgnn.plans.predictor import PROBLEM, UNSEEN, Predictor
from lrgnn.reporting.terminal import Display
from lrgnn.reporting.text import spreadsheet

_CHUNK_ROWS = 1_000
Chunks = Iterator[tuple[Sequence[Sequence[object]], pd.DataFrame]]  # the user's cells, the answers


def predict(config: Config) -> None:
    checkpoint, source, output = (
        Path(str(path)).expanduser() for path in (config.checkpoint, config.input, config.output)
    )
    if output.suffix.lower() not in (".csv", ".tsv") or output.is_dir():
        raise UserError(f"output={output} must name a .csv or .tsv file.")
    if output.exists() and source.exists() and output.samefile(source):
        raise UserError("output= is the input. Choose another file.")
    predictor = Predictor(checkpoint, config.device, config.trusted)
    if predictor.saved.inputs == "graphs":
        header, chunks = _from_graphs(predictor, source)
    else:
        table = _open_table(predictor, source, config.dataset.column)
        header, chunks = list(table.header), _from_table(predictor, table)
    for name in predictor.columns:  # The input may be an earlier output.
        while name in header:
            name += "_new"
        header.append(name)

    counts: Counter[str] = Counter()
    with atomic_file(output) as file:
        # The byte-order mark tells Excel that the text is UTF-8.
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        writer = csv.writer(text, delimiter="\t" if output.suffix.lower() == ".tsv" else ",")
        writer.writerow(map(spreadsheet, header))
        for cells, answers in chunks:
            for own, answer in zip(cells, answers.itertuples(index=False), strict=True):
                writer.writerow(map(spreadsheet, [*own, *map(_written, answer)]))
            failed, unseen = (answers[PROBLEM] != "").sum(), (answers[UNSEEN] > 0).sum()
            counts.update(rows=len(answers), failed=int(failed), unseen=int(unseen))
        text.detach()
    lines = [f"Wrote {counts['rows']:,} rows to {output}."]
    if counts["failed"]:
        lines.append(f"No prediction for {counts['failed']:,}; the column {PROBLEM} says why.")
    if counts["unseen"]:
        lines.append(f"Inputs unseen in training occur in {counts['unseen']:,}; see {UNSEEN}.")
    Display().say(*lines)


def _written(value: object) -> object:
    if pd.isna(value):
        return ""
    return f"{value:.9g}" if isinstance(value, float) else value


def _from_graphs(predictor: Predictor, source: Path) -> tuple[list[str], Chunks]:
    if source.suffix.lower() in (".csv", ".tsv"):
        raise UserError("This model was trained on graphs. Give a folder or zip in the TU format.")
    if source.name.startswith("ind."):
        name = source.name.split(".")[1]
        graphs = read_planetoid(name, [source.with_name(file) for file in planetoid_files(name)])
    else:
        schema = predictor.saved.schema
        graphs = read_tu(
            source, None, node_attributes=bool((schema.transforms or schema).nodes.means)
        )
    for note in graphs.notes:
        Display().say(f"Note: {note}.")
    names = {"graph": np.arange(len(graphs.sizes)) + 1}
    if predictor.saved.schema.example == "node":
        names = {"graph": names["graph"].repeat(graphs.sizes), "node": np.arange(graphs.nodes) + 1}
    return list(names), iter([(list(zip(*names.values(), strict=True)), predictor.predict(graphs))])


def _open_table(predictor: Predictor, source: Path, column: str | None) -> Table:
    saved = predictor.saved
    if saved.column and not column:
        try:
            return Table.open(source, saved.column, "dataset.column=")
        except UserError:
            pass  # New files need not keep the training file's name for it.
    return Table.open(source, column or saved.inputs, "dataset.column=")


def _from_table(predictor: Predictor, table: Table) -> Chunks:
    rows = table.rows()
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        yield [row.cells for row in chunk], _answer(predictor, chunk, table.key)


def _answer(predictor: Predictor, rows: Sequence[Row], key: int) -> pd.DataFrame:
    vocabulary = predictor.saved.schema.vocabulary
    parse = texts.parse if vocabulary else molecules.parse
    read: list[Any] = [row.problem or parse(row.cells[key]) for row in rows]
    good, graphs = [each for each in read if not isinstance(each, str)], None
    if good and vocabulary:
        graphs = Graphs.from_text(
            "", *Text.join(good, vocabulary.max_length), Labels.none(len(good))
        )
    elif good:
        graphs = molecules.join_molecules("", good, Labels.none(len(good)))
    return predictor.in_place(graphs, [each if isinstance(each, str) else "" for each in read])
