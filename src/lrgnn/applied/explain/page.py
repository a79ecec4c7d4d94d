"""Each node's contribution to a prediction, as a page of pictures and as a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from lrgnn.applied.explain.occlusion import own_edges
from lrgnn.applied.readers import chemistry
from lrgnn.core.files import write_atomically
from lrgnn.data.graphs import Graphs
from lrgnn.report.plots import literal, to_png
from lrgnn.report.predictions import PROBLEM, joined_header
from lrgnn.report.text import render, short, spreadsheet

_COLUMNS = "example", "node", "atom", "target", "contribution", "rank", PROBLEM
_NAMED_NODES, _LISTED, _SHOWN_CELLS = 60, 3, 3


class Explained(NamedTuple):
    cells: Sequence[object]  # the user's
    prediction: pd.Series
    graphs: Graphs | None = None  # None for a row that could not be read
    number: int = 0
    targets: Sequence[str] = ()
    contributions: np.ndarray = np.empty((0, 0))  # [nodes, targets]


def write_explanations(
    page: Path, header: Sequence[str], explained: Sequence[Explained], drawn: int, in_units: bool
) -> None:
    """`drawn` is the number of the target that the pictures show."""
    rows: list[list[Any]] = []
    cards = []
    for example, each in enumerate(explained, start=1):
        own = [*map(spreadsheet, each.cells), example]
        cells, failed = [*zip(header, each.cells, strict=False)], pd.isna(each.prediction.iloc[0])
        card: dict[str, Any] = {"cells": cells[:_SHOWN_CELLS]}
        card["problem"] = each.prediction[PROBLEM] if failed else ""
        cards.append(card)
        if each.graphs is None or card["problem"]:
            rows.append([*own, *[""] * (len(_COLUMNS) - 2), card["problem"]])
            continue
        names, atoms, draw = _nodes(each.graphs, each.number)
        for target, values in zip(each.targets, each.contributions.T, strict=True):
            ranks = pd.Series(values).rank(ascending=False, method="first").astype("Int64")
            for name, atom, value, rank in zip(names, atoms, values, ranks, strict=True):
                problem = "nothing valid is left without it" if np.isnan(value) else ""
                rows.append(
                    [*own, spreadsheet(name), atom, spreadsheet(target), value, rank, problem]
                )
        values, target = np.nan_to_num(each.contributions[:, drawn]), each.targets[drawn]
        reach, strongest = np.abs(values).max() or 1.0, np.argsort(-np.abs(values))[:_LISTED]
        colours = colormaps["RdBu_r"](0.5 + 0.4 * values / reach)
        prefix = target if in_units else target.rpartition("=")[0]
        predicted = [
            (k, v)
            for k, v in each.prediction.items()
            if (str(k).startswith(f"{prefix}_") or k == "similarity") and pd.notna(v)
        ]
        card |= {
            "picture": draw(colours),
            "predicted": [(name, short(value)) for name, value in predicted[:6]],
            "target": target,
            "strongest": ", ".join(f"{atoms[n]}{names[n]} ({values[n]:+.2g})" for n in strongest),
        }
    table = pd.DataFrame(rows, columns=list(map(spreadsheet, joined_header(header, _COLUMNS))))
    write_atomically(
        page.with_suffix(".csv"), table.to_csv(index=False, float_format="%.6g").encode("utf-8-sig")
    )
    write_atomically(
        page,
        render(
            "explanations.html", cards=cards, in_units=in_units, table=page.with_suffix(".csv").name
        ),
    )


def _nodes(graphs: Graphs, number: int) -> tuple[list[str], list[str], Any]:
    """Their names, their elements, and a function from their colours to a picture."""
    first, end = graphs.node_starts[number : number + 2]
    if graphs.smiles:
        with chemistry.rdkit()[1]():
            molecule = chemistry.rdkit()[0].MolFromSmiles(graphs.smiles[number])
        atoms = [atom.GetSymbol() for atom in molecule.GetAtoms()]
        return list(map(str, range(len(atoms)))), atoms, lambda c: _draw_molecule(molecule, c)
    # Nodes of the TU format count from 1, through the whole file.
    names = list(
        graphs.source.node_names[first:end]
        if graphs.source.node_names
        else map(str, range(first + 1, end + 1))
    )
    edges = own_edges(graphs, number)[0]
    return names, [""] * len(names), lambda colours: _draw_graph(edges, names, colours)


def _draw_molecule(molecule: Any, colours: np.ndarray) -> bytes:
    from rdkit.Chem.Draw import rdMolDraw2D

    drawer = rdMolDraw2D.MolDraw2DCairo(
        *((520, 380) if len(colours) <= _NAMED_NODES else (1040, 760))
    )
    options: Any = drawer.drawOptions()
    options.useBWAtomPalette()
    options.addAtomIndices = len(colours) <= _NAMED_NODES
    shades = {atom: tuple(colour[:3]) for atom, colour in enumerate(colours.tolist())}
    rdMolDraw2D.PrepareAndDrawMolecule(
        drawer, molecule, highlightAtoms=list(shades), highlightAtomColors=shades, highlightBonds=[]
    )
    drawer.FinishDrawing()
    return drawer.GetDrawingText()


def _draw_graph(edges: np.ndarray, names: Sequence[str], colours: np.ndarray) -> bytes:
    graph, is_small = nx.empty_graph(len(names)), len(names) <= _NAMED_NODES
    graph.add_edges_from(edges.T.tolist())
    figure = Figure(figsize=(5.2, 3.8), layout="constrained")
    nx.draw_networkx(
        graph,
        nx.kamada_kawai_layout(graph)
        if is_small and nx.is_connected(graph)
        else nx.spring_layout(graph, seed=0),
        ax=(axes := figure.add_subplot()),
        with_labels=is_small,
        labels={node: literal(name[:12]) for node, name in enumerate(names)},
        node_color=colours,
        node_size=260 if is_small else 25,
        edgecolors="grey",
        edge_color="grey",
        font_size=7,
    )
    axes.axis("off")
    return to_png(figure)
