"""Whatever a user hands to a model, as chunks of the user's own cells and their predictions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lrgnn.applied.readers import edge_lists, graphml, molecules, texts
from lrgnn.applied.readers.columns import columns_named, read_features, unreadable_rows
from lrgnn.applied.readers.labelled_rows import Examples
from lrgnn.applied.readers.objects import example_features, example_table
from lrgnn.applied.readers.tables import ENDINGS, Table, ending
from lrgnn.config.builtins import stated
from lrgnn.config.compose import configure
from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError, counted, some
from lrgnn.core.ownership import Outputs
from lrgnn.core.runtime import Compute
from lrgnn.core.specs import instantiate
from lrgnn.data.edges import restricted
from lrgnn.data.graphs import Graphs, Labels, Layout
from lrgnn.data.readers.planetoid import planetoid_files, read_planetoid
from lrgnn.data.readers.pyg import from_pyg, join_fields
from lrgnn.data.readers.pyg_fields import Fields, UnreadableError, read_fields
from lrgnn.data.readers.tu import read_tu
from lrgnn.predict.predictor import Predictor
from lrgnn.report.predictions import PROBLEM, UNSEEN, joined_header, write_predictions
from lrgnn.report.terminal import Display


class Predicted(NamedTuple):
    header: list[str]  # of the user's cells
    chunks: Iterator[tuple[Sequence[Sequence[object]], pd.DataFrame]]
    notes: list[str]  # on what was changed or dropped; it grows as the chunks are read


def source_at(path: Path) -> str:
    """The `dataset=` that reads it."""
    if graphml.graphml_files(path):
        return "graphml"
    if path.is_dir():
        return "edges" if edge_lists.find_table(path, "edges") else "tu"
    return "tu" if ending(path) == ".zip" else "smiles"


def would_replace(source: Path, output: Path) -> bool:
    """The input, or one of the tables in its folder."""
    is_inside = output.parent.resolve() == source.resolve()
    is_same = output.exists() and source.exists() and output.samefile(source)
    return is_same or (is_inside and output.stem.lower() in ("edges", "nodes", "graphs"))


def predict_path(predictor: Predictor, path: Path, column: str | None = None) -> Predicted:
    if predictor.saved.inputs != "graphs":
        return predict_table(predictor, path, column)
    if path.name.startswith("ind."):
        name = path.name.split(".")[1]
        files = [path.with_name(file) for file in planetoid_files(name)]
        return _predict_numbered(predictor, read_planetoid(name, files))
    schema = predictor.saved.schema
    inputs = schema.transforms or schema
    attributes = len(inputs.nodes.means) > schema.loops * (not schema.transforms)
    if not path.exists() and stated("dataset", str(path)).get("dataset"):  # such as mutag
        dataset = configure(f"dataset={path}", f"dataset.node_attributes={attributes}").dataset
        predicted = _predict_numbered(predictor, instantiate(dataset.spec, dataset))
        return predicted._replace(notes=[])  # What it leaves unused is no input of the user's.
    if (source := source_at(path)) == "graphml":
        has_columns = bool((schema.layout or Layout()).examples)
        return predict_graph_tables(predictor, graphml.open_graphml(path, has_columns))
    if source == "edges":
        return predict_graph_tables(predictor, edge_lists.open_edge_lists(path))
    if ending(path) in ENDINGS:
        raise UserError(
            "This model was trained on graphs. Give a folder of edge lists or GraphML files, "
            "or a folder or zip in the TU format."
        )
    return _predict_numbered(predictor, read_tu(path, None, node_attributes=attributes))


def predict_table(
    predictor: Predictor, source: Path | pd.DataFrame, column: str | None = None
) -> Predicted:
    saved, table = predictor.saved, None
    if saved.inputs == "graphs":
        raise UserError("This model was trained on graphs, and cannot read SMILES or a table.")
    if saved.column and not column:
        with suppress(UserError):  # New files need not keep the training file's name for it.
            table = Table.open(source, saved.column, "dataset.column=")
    table = table or Table.open(source, column or saved.inputs, "dataset.column=")
    if vocabulary := saved.schema.vocabulary:
        return _predict_rows(predictor, texts.examples_to_predict(table, vocabulary.max_length))
    return _predict_rows(
        predictor, Examples(table, molecules.parse, molecules.join_molecules, in_workers=True)
    )


def predict_graph_tables(predictor: Predictor, tables: edge_lists.GraphTables) -> Predicted:
    schema = predictor.saved.schema
    layout, nodes = schema.layout or Layout(), (schema.transforms or schema).nodes
    if schema.example == "node" or (not layout.nodes and not nodes.degrees and nodes.width):
        raise UserError(
            "This model was not trained on named columns. Give graphs in the form that it was."
        )
    return _predict_rows(predictor, edge_lists.examples_to_predict(tables, layout))


def predict_pyg(predictor: Predictor, items: Sequence[Any]) -> tuple[pd.DataFrame, list[str]]:
    """Also notes on what was changed or dropped."""
    saved = predictor.saved
    if saved.schema.example == "node":
        whole = from_pyg("the input", items, None)
        return predictor.predict(whole), _changes(predictor, whole)
    read = [_fields_or_reason(item, saved.inputs == "smiles") for item in items]
    if kinds := (saved.schema.layout or Layout()).examples:
        places = [place for place, each in enumerate(read) if not isinstance(each, str)]
        table = example_table([items[place] for place in places], list(kinds))
        for number, problem in unreadable_rows(table, list(table.rows()), kinds).items():
            read[places[number]] = problem
    good = [each for each in read if not isinstance(each, str)]
    graphs = None
    if good:
        _refuse_unnamed_categories(predictor)
        held = [item for item, each in zip(items, read, strict=True) if not isinstance(each, str)]
        graphs = join_fields("the input", good).with_source(originals=held)
        if saved.inputs == "smiles" and all(hasattr(item, "smiles") for item in held):
            graphs = replace(graphs, smiles=[item.smiles for item in held])
        if kinds:
            graphs = replace(graphs, example_features=example_features(held, kinds))
    problems = [each if isinstance(each, str) else "" for each in read]
    return predictor.in_place(graphs, problems), _changes(predictor, graphs) if graphs else []


def _changes(predictor: Predictor, graphs: Graphs) -> list[str]:
    if predictor.saved.inputs != "graphs":  # Bonds and tokens are lrgnn's own reading.
        return []
    schema, ignored = predictor.saved.schema, list(graphs.source.ignored)
    inputs = schema.transforms or schema
    if graphs.entry_features and not inputs.edges:
        ignored.append("edge_attr")
    if graphs.entry_weights is not None and not schema.weights:
        ignored.append("edge_weight")
    if inputs.nodes.degrees and any(graphs.node_features.columns):
        ignored.append("x")
    graphs = replace(graphs, directed=schema.directed)
    notes = restricted(graphs, schema.parallel, schema.loops).notes
    return [*notes, *([f"the model ignores {some(ignored, 20)}"] if ignored else [])]


def _fields_or_reason(item: Any, molecular: bool) -> Fields | str:
    try:
        return molecules.fields_of(item) if molecular else read_fields(item)
    except UnreadableError as error:
        return str(error)


def _refuse_unnamed_categories(predictor: Predictor) -> None:
    layout = predictor.saved.schema.layout or Layout()
    if named := [
        name for name, kind in [*layout.nodes.items(), *layout.edges.items()] if kind == "category"
    ]:
        raise UserError(
            f"This model reads {', '.join(named)} by name. "
            "Give edge lists, GraphML or networkx graphs."
        )


def _predict_rows(predictor: Predictor, examples: Examples) -> Predicted:
    table, kinds = examples.table, (predictor.saved.schema.layout or Layout()).examples
    list(columns_named(table, [], kinds))  # One that it lacks is refused now.
    notes = [*examples.notes, *(f"{each} is ignored" for each in table.ignored)]

    def chunks() -> Iterator[tuple[Sequence[Sequence[object]], pd.DataFrame]]:
        for chunk in examples.parsed(table.rows(), predictor.cores):
            rows, read = map(list, zip(*chunk, strict=True))
            for place, problem in unreadable_rows(table, rows, kinds).items():
                read[place] = read[place] if isinstance(read[place], str) else problem
            good = [number for number, each in enumerate(read) if not isinstance(each, str)]
            graphs = (
                examples.join("", [read[n] for n in good], Labels.none(len(good))) if good else None
            )
            if graphs:
                notes.extend(note for note in _changes(predictor, graphs) if note not in notes)
            if graphs and kinds:
                features = read_features(table, [rows[n] for n in good], kinds, training=False)
                graphs = replace(graphs, example_features=features)
            problems = [each if isinstance(each, str) else "" for each in read]
            yield [row.cells for row in rows], predictor.in_place(graphs, problems)

    return Predicted(list(table.header), chunks(), notes)


def _predict_numbered(predictor: Predictor, graphs: Graphs) -> Predicted:
    """Graphs and nodes count from 1, as in the TU format."""
    _refuse_unnamed_categories(predictor)
    if (predictor.saved.schema.layout or Layout()).examples:
        raise UserError("This model needs dataset.features, which the TU format does not have.")
    notes = _changes(predictor, graphs)
    count = len(graphs.sizes) + len(graphs.source.skipped_lines)
    numbers = np.setdiff1d(np.arange(count) + 1, graphs.source.skipped_lines)
    if predictor.saved.schema.example == "node":
        cells = list(zip(numbers.repeat(graphs.sizes), range(1, graphs.nodes + 1), strict=True))
        return Predicted(["graph", "node"], iter([(cells, predictor.predict(graphs))]), notes)
    problems = np.where(np.isin(np.arange(count) + 1, numbers), "", "it has no nodes").tolist()
    chunk = [(number + 1,) for number in range(count)], predictor.in_place(graphs, problems)
    return Predicted(["graph"], iter([chunk]), notes)


def predict(config: Config) -> None:
    checkpoint, source, output = (
        Path(str(path)).expanduser() for path in (config.checkpoint, config.input, config.output)
    )
    if output.suffix.lower() not in (".csv", ".tsv") or output.is_dir():
        raise UserError(f"output={output} must name a .csv or .tsv file.")
    if would_replace(source, output):
        raise UserError("output= is the input. Choose another file.")
    outputs = Outputs.of("predict", output.parent, config.overwrite)
    outputs.check(output.name)
    predictor = Predictor(checkpoint, config.device, config.trusted, config.cores)
    predictor.coverage = config.coverage
    header, chunks, notes = predict_path(predictor, source, config.dataset.column)
    if "coverage" in config.typed and not any(name.endswith("_low") for name in predictor.columns):
        notes.append("coverage= is ignored: this model gives no intervals")
    # One thread, since workers that read the input have the others.
    with Compute().applied(), outputs.staged() as folder:
        header = joined_header(header, predictor.columns)
        counts = write_predictions(folder / output.name, header, chunks)
    lines = [f"Note: {note}." for note in notes] + [
        f"Wrote {counted(counts['rows'], 'row')} to {output}."
    ]
    if counts["failed"]:
        lines.append(f"No prediction for {counts['failed']:,}; the column {PROBLEM} says why.")
    if counts["far"]:
        lines.append(f"No interval for {counts['far']:,}, which are unlike the training data.")
    if counts["unseen"]:
        lines.append(f"Inputs unseen in training occur in {counts['unseen']:,}; see {UNSEEN}.")
    Display().say(*lines)
