"""Files as other programs write them give the clean file's result, or name the cause."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import grouped, molecule_rows, molecule_table, write_files

from lrgnn.applied.readers.graphml import read_graphml
from lrgnn.applied.readers.molecule_numbers import count_fingerprint
from lrgnn.applied.readers.tables import Table
from lrgnn.config.compose import configure, typed
from lrgnn.core.errors import UserError
from lrgnn.data.datasets import load_dataset
from lrgnn.data.edges import restricted
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs, Labels


def load(path, *options, source="smiles"):
    return load_dataset(
        configure(f"dataset={source}", typed("dataset.path", path), *options).dataset
    )


def record(smiles, properties, title="m"):
    from rdkit import Chem

    return title + Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)) + properties + "$$$$\n"


@pytest.mark.parametrize(
    "second",
    [
        record("CCN", "> <y>\n2\n"),
        record("CCN", "> <note>\none\n\ntwo\n\n> <y>\n2\n\n"),
        record("CCN", "> 25\nx\n\n>  <y>  (7)\n2\n\n"),
        record("CCN", "> <bound>\n>100\n\n\n\n> <y>\n2\n\n"),
        record("CCN", "> <unit>\n\xb5M\n\n> <y>\n2\n\n"),
        "\n\n" + record("CCN", "> <y>\n2\n\n"),
        record("CCN", "> <y>\n2\n\n", title="")[1:],
        record("CCN", "> <y>\n2\n\n").replace("\n", "\r\n"),
    ],
)
def test_every_record_of_an_sdf_is_read(tmp_path, second):
    text = record("CCO", "> <y>\n1\n\n") + second + record("CCC", "> <y>\n3\n\n")[:-5]
    (path := tmp_path / "a.sd").write_bytes(text.encode("latin-1"))
    table = Table.open(path, "smiles")
    rows = [(row.cells[0], row.cells[table.column("y")]) for row in table.rows()]
    assert rows == [("CCO", "1"), ("CCN", "2"), ("CCC", "3")]


def test_a_broken_structure_keeps_its_record_and_its_cause(tmp_path):
    records = [record(smiles, f"> <y>\n{size}\n\n") for smiles, _, size in molecule_rows()[:5]]
    records[2] = records[2].replace("V2000\n", "V2000\nrubbish\n")
    (path := tmp_path / "a.sdf").write_text("".join(records))
    assert "1 row with no readable smiles (record 3)" in load(path, "dataset.targets=y").notes[0]


PLAIN = '<node id="a"/><node id="b"/><edge source="a" target="b"/>'


def graphml(tmp_path, body, keys=""):
    (path := tmp_path / "g.graphml").write_text(f"<graphml>{keys}<graph>{body}</graph></graphml>")
    return read_graphml(path)


@pytest.mark.parametrize(
    "folder", ["", ' yfiles.foldertype="folder"', ' yfiles.foldertype="group"']
)
def test_nested_groups_are_opened(tmp_path, folder):
    inner = f'<node id="g"{folder}><graph><node id="h"><graph>{PLAIN}</graph></node></graph></node>'
    graph, groups = graphml(tmp_path, f'<node id="c"/>{inner}<edge source="c" target="a"/>')
    assert (set(graph), groups) == ({"a", "b", "c"}, 2)
    assert set(map(frozenset, graph.edges)) == {frozenset("ab"), frozenset("ac")}


def test_keys_may_be_undeclared_padded_mistyped_or_left_to_their_default(tmp_path):
    keys = (
        '<key id="k" for="graph" attr.name="kind"><default> ill </default></key>'
        '<key id="n" for="node" attr.name="n" attr.type="int"><default/></key>'
        '<key id="f" for="node" attr.name="f" attr.type="boolean"><default>true</default></key>'
    )
    node = '<node id="c"><data key="n">2.5</data><data key="f"> false\n</data>'
    node += '<data key="u">x</data></node>'
    graph, _ = graphml(tmp_path, PLAIN + node, keys)
    assert graph.graph["kind"] == "ill" and graph.nodes["a"] == {"f": True}
    assert graph.nodes["c"] == {"n": "2.5", "f": False, "u": "x"}


def test_ids_written_as_floats_are_the_whole_numbers_and_no_edge_is_one_way(tmp_path):
    edges = "graph,source,target\n0.0,0,1.0\n0.0,1,2.0\n0.0,5,\n1.0,0,1.0\n"
    write_files(tmp_path, {"edges.csv": edges, "graphs.csv": "graph,y\n0,a\n1,b\n"})
    graphs = load(tmp_path, source="edges")
    assert (graphs.sizes.tolist(), graphs.edges, graphs.notes) == ([4, 2], 3, ())


@given(st.permutations([(0, 1, 1.0, 5), (0, 1, 2.0, 4), (0, 1, 2.0, 7), (1, 2, 3.0, 1)]))
def test_parallel_edges_give_one_graph_in_any_order(edges):
    sources, targets, weights, labels = map(np.array, zip(*edges, strict=True))
    parts = np.stack([sources, targets]), Labels.none(1), Features.of(3), Features.of(4, labels)
    graphs = Graphs.from_edges("", np.array([3]), *parts, weights)
    upper = graphs.rows < graphs.columns
    assert graphs.entry_weights[upper].tolist() == [2, 2, 1, 3]
    assert graphs.entry_features.labels[upper, 0].tolist() == [7, 4, 5, 1]
    graphs = restricted(graphs)  # as stored models read them
    assert graphs.entry_features.labels[graphs.rows < graphs.columns, 0].tolist() == [7, 1]


def test_a_zipped_table_with_descriptions_and_a_long_cell_is_the_plain_one(tmp_path):
    header, *rows = molecule_table().splitlines()
    lines = [f"{header},note", ",,FLOAT,", "the structure,,in grams,", f"{rows[0]},{'x' * 200_000}"]
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("data/t.csv", "\n".join([*lines, *rows[1:]]))
    write_files(tmp_path, {"t.csv": molecule_table()})
    odd, clean = (load(tmp_path / name, "dataset.targets=size") for name in ("t.zip", "t.csv"))
    assert odd.fingerprint() == clean.fingerprint() and odd.source.skipped_lines == (2, 3)


def workbook(tmp_path, rows, *merged):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def test_a_merged_cell_fills_its_rows_and_a_title_does_not(tmp_path):
    rows = [["SMILES of the screen"], ["smiles", "kind"], ["C", "rat"], ["N"], ["O", "dog"]]
    table = Table.open(workbook(tmp_path, rows, "A1:B1", "B3:B4"), "smiles")
    assert [row.cells[1] for row in table.rows()] == ["rat", "rat", "dog"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("=1+1", "formula"), ("1,500", "thousands"), ("1.500", "thousands"), (">5", "not a number")],
)
def test_a_workbook_names_the_cell_that_it_cannot_read(tmp_path, cell, cause):
    with pytest.raises(UserError, match=f"row 3.*{cause}"):
        load(workbook(tmp_path, [["smiles", "y"], ["C", 1200], ["N", cell], ["O", 30]]))


def test_salts_tautomers_and_stereoisomers_are_one_group(tmp_path):
    smiles = ["CCN", "CCN.Cl", "CC[NH3+].[Br-]", "OS(=O)(=O)O.CCN", "CC(=O)O", "CC(=O)[O-].[Na+]"]
    smiles += ["Cc1cc(F)[nH]n1", "Cc1cc(F)n[nH]1", "C[C@H](N)O", "C[C@@H](N)O"]
    pd.DataFrame({"smiles": smiles, "y": [0, 1] * 5}).to_csv(tmp_path / "t.csv", index=False)
    assert grouped(load(tmp_path / "t.csv")).groups.tolist() == [0, 0, 0, 0, 1, 1, 2, 2, 3, 3]


def test_fingerprints_tell_cis_from_trans_across_a_ring_however_it_is_written():
    cis, trans, again = "C[C@H]1CC[C@@H](O)CC1", "C[C@H]1CC[C@H](O)CC1", "O[C@H]1CC[C@@H](C)CC1"
    first, second, third = (count_fingerprint(each, True) for each in (cis, trans, again))
    assert (first != second).any() and (first == third).all()
