"""With no option, users' data is read rightly, or refused with the cause."""

import os
import runpy

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import chains, fit_here, grouped, random_molecules, tu_files, whole_batch, write_files
from torch_geometric.data import Data

from lrgnn.applied.readers.cells import entries, number
from lrgnn.applied.readers.chemistry import parse
from lrgnn.applied.readers.molecules import read_molecules
from lrgnn.applied.readers.objects import read_objects
from lrgnn.applied.readers.texts import read_own_texts
from lrgnn.config.compose import configure, typed
from lrgnn.core.errors import UserError
from lrgnn.data.batching import batch_size
from lrgnn.data.datasets import load_dataset
from lrgnn.data.features.encoding import Encoding, Features
from lrgnn.data.features.walks import return_probabilities
from lrgnn.predict.export import export

OWN = configure("dataset=memory").dataset
REGIONS = "amygdala", "insula", "thalamus", "caudate", "putamen"


def read(graphs, **settings):
    config = OWN.model_copy(update=settings)
    return load_dataset(config, read_objects(config, graphs))


def table(rows=60, source=read_molecules, settings=(), **columns):
    frame = pd.DataFrame(columns).assign(smiles=["C" * (n + 1) for n in range(rows)])
    config = OWN.model_copy(update={"inputs": "smiles", "targets": ("y",)} | dict(settings))
    return load_dataset(config, source(config, frame))


def paths(attribute=lambda graph, node: {}, name=lambda node: node):
    graphs = [nx.Graph(kind="ab"[number < 10]) for number in range(20)]
    for place, graph in enumerate(graphs):
        graph.add_nodes_from((name(node), attribute(place, node)) for node in range(5))
        nx.add_path(graph, list(graph))
    return graphs


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("copy", lambda graph, node: "ab"[graph < 10], "repeats the graphs' kind"),
        ("kind", lambda graph, node: int(graph < 10), "repeats the graphs' kind"),
        ("SUID", lambda graph, node: 30 * graph + node, "an id"),
        ("row", lambda graph, node: 5 * graph + node, "an id"),
        ("index", lambda graph, node: node, "repeats the nodes' names"),
        ("subject", lambda graph, node: 1000 + graph, "an id"),
        ("uuid", lambda graph, node: f"u-{graph}-{node}", "an id"),
        ("label", lambda graph, node: f"n{node}", "an id"),
        ("rank", lambda graph, node: (5 * graph + node) * 37 % 100, None),
        ("atom_type_id", lambda graph, node: (graph + node) % 3, None),
        ("year", lambda graph, node: 1990 + graph * 7 % 20, None),
        ("kind", lambda graph, node: "CNO"[node % 3], None),
        ("amount", lambda graph, node: (5 * graph + node) ** 3 % 9973, None),
        ("age", lambda graph, node: graph + 0.5, None),
    ],
)
def test_the_target_and_ids_are_no_features(name, value, cause):
    graphs = paths(lambda *place: {name: value(*place)})
    found = read(graphs)
    assert list(found.layout.nodes) == [name] * (cause is None)
    assert not cause or cause in found.notes[0]
    assert list(read(graphs, keep=(name,)).layout.nodes) == [name]


@pytest.mark.parametrize(
    "value", [lambda graph, node: graph**2, lambda graph, node: f"word{graph}x{node}"]
)
def test_what_may_be_an_id_or_a_feature_is_refused_until_an_option_says_which(value):
    graphs = paths(lambda *place: {"code": value(*place)})
    with pytest.raises(UserError, match=r"may be an id or a feature.*dataset.keep"):
        read(graphs)
    assert list(read(graphs, keep=("code",)).layout.nodes) == ["code"]
    assert not read(graphs, ignore=("code",)).layout.nodes


@pytest.mark.parametrize(
    "columns",
    [
        {"business_unit": ["retail", "trade"] * 30},
        {"dose": [1, 2, 3] * 20, "dose_unit": ["mg", "g"] * 30},
        {"dose": [1, 2, 3] * 20, "dose relation": [">", "="] * 30},
    ],
)
def test_a_column_about_something_else_does_not_qualify_the_target(columns):
    assert len(table(y=np.arange(60) / 7, **columns)) == 60


def pyg_graphs(y):
    edges = torch.tensor([[0, 1], [1, 0]])
    return [Data(torch.randn(2, 2), edges, y=y(number)) for number in range(40)]


def test_whole_floats_in_y_are_a_measurement_if_they_are_many():
    assert read(pyg_graphs(lambda n: torch.tensor([float(n)]))).task.kind == "regression"
    assert read(pyg_graphs(lambda n: torch.tensor([n % 2.0]))).task.kind == "classification"


def test_one_column_of_a_wide_y_is_the_target():
    graphs = pyg_graphs(lambda n: n / 3 + torch.arange(9.0)[None])
    found = read(graphs, targets=("y7",))
    assert found.targets[:, 0] == pytest.approx(np.arange(40) / 3 + 7)
    with pytest.raises(UserError, match="y0 to y8"):
        read(graphs, targets=("y9",))


def test_graphs_that_differ_only_in_the_attribute_of_a_loop_stay_different():
    edges = torch.tensor([[0, 1, 0], [1, 0, 0]])
    graphs = [
        Data(torch.ones(2, 1), edges, torch.tensor([[0.5], [0.5], [n % 2 + 0.25]]), y=n % 2)
        for n in range(40)
    ]
    assert grouped(read(graphs)).groups.tolist() == [0, 1] * 20


def test_pygs_own_folder_holds_the_same_graphs_as_the_plain_files(tmp_path):
    plain = write_files(tmp_path / "plain", tu_files())
    write_files(tmp_path / "root/TOY/raw", tu_files())
    folders = plain, tmp_path / "root", tmp_path / "root/TOY"
    read_from = [configure("dataset=tu", typed("dataset.path", f)).dataset for f in folders]
    assert len({load_dataset(each).fingerprint() for each in read_from}) == 1


def test_a_running_number_in_a_tensor_is_refused_and_a_pattern_takes_none():
    graphs = [Data(torch.arange(5.0).view(5, 1) + 5 * n, y=n % 2) for n in range(20)]
    with pytest.raises(UserError, match=r"Column 0 of the nodes' attributes is a running number"):
        read(graphs)
    assert read(graphs, ignore=("x",)).node_features.columns == (0, 0)
    columns = {"y": [0, 1] * 30, "row": range(60), "ph": np.arange(60) / 7}
    assert list(table(settings={"features": ("*",)}, **columns).layout.examples) == ["ph"]


@pytest.mark.parametrize(
    ("names", "are_labels"),
    [(REGIONS, True), (["Fp1", "Fp2", "Cz", "O1", "O2"], True), ("ABCDE", False)]
    + [([form.format(n) for n in range(5)], False) for form in ("n{}", "{}", "ROI_{}")],
)
def test_names_that_recur_are_labels(names, are_labels):
    assert read(paths(name=names.__getitem__)).schema.nodes.degrees != are_labels


@given(st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=4))
def test_numbers_are_read_however_they_were_printed(values):
    assert [number(each.hex()) for each in values] == values
    assert number(repr(np.float64(values[0]))) == values[0]
    for text in str(values), str(tuple(values)), ", ".join(each.hex() for each in values):
        assert list(map(number, entries(text))) == values


def test_a_list_as_text_is_the_vector_and_what_is_ignored_is_not_read():
    def vector(graph, node):
        return [graph / 3, node / 7]

    as_text = read(paths(lambda *place: {"pos": str(vector(*place))}))
    assert as_text.fingerprint() == read(paths(lambda *p: {"pos": vector(*p)})).fingerprint()
    assert list(as_text.layout.nodes) == ["pos0", "pos1"]
    odd = paths(lambda *place: {"pos": vector(*place), "rings": [[1, 2], [np.inf]]})
    assert read(odd, ignore=("pos", "rings")).source.ignored == (
        "the nodes' pos",
        "the nodes' rings",
    )


def test_a_missing_value_has_a_flag_and_a_far_one_is_cut_off_and_unseen():
    encoding = Encoding.fit(Features.of(3, values=np.array([[2, 2], [4, 4], [np.nan, 3]])))
    new = Features.of(4, values=np.array([[3, 3], [np.nan, 3], [3, np.nan], [1e30, 3]]))
    assert encoding.dense(new).tolist() == [[0, 0, 0], [1, 0, 0], [0, 0, 0], [0, 7, 0]]
    assert encoding.unseen(new).tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("columns", "cause", "option"),
    [
        (
            {"y": [1.5, 2.5] * 30, "Units": ["nM", "uM"] * 30},
            "several units",
            {"ignore": ("units",)},
        ),
        ({"y": [1.5, 2.5] * 30, "op": ["'>'", "="] * 30}, "30 of the 60", {"ignore": ("op",)}),
        ({"y": [0, 1, -1] * 20}, "-1 in the target y may mark", {"missing": (-1,)}),
        ({"y": [0.5, 1.5, -999] * 20}, "-999 in the target y", {"missing": ()}),
        ({"y": list(range(12)) * 5}, "classes or counts", {"task": "regression"}),
        ({"y": ["(4.33)", "(1.20)"] * 30}, "is not a number", {"task": "classification"}),
        ({"y": [f"{n} nM" for n in range(60)]}, "is not a number", {"task": "classification"}),
        ({"y": ["5%", "0.5"] * 30}, "per cent sign", None),
        ({"y": [1.5, 8e162] * 30}, "not finite, or past", None),
        ({"y": ["EU", "NA", "AS"] * 20}, "may be a class or missing", None),
    ],
)
def test_an_ambiguous_target_is_refused_until_an_option_settles_it(columns, cause, option):
    with pytest.raises(UserError, match=cause):
        table(**columns)
    assert not option or len(table(settings=option, **columns)) >= 40


def test_targets_that_are_not_ambiguous_are_read():
    assert table(y=["Li", "Na", "K"] * 20).task.classes == ("K", "Li", "Na")
    assert table(y=["1.5", "None", "2"] * 20).targets[:, 0].tolist() == [1.5, 2] * 20
    assert table(y=["45%", "7 %"] * 30).targets[:2, 0].tolist() == [45, 7]
    other = {"dose": range(60), "dose_unit": ["mg", "g"] * 30}
    assert table(y=[0.5, 1.5] * 30, **other).task.kind == "regression"


def test_parallel_edges_and_self_loops_count_as_in_the_adjacency_matrix():
    graph = nx.MultiGraph([(0, 1), (1, 0), (1, 2), (2, 2), (2, 2)], kind="a")
    graphs = read([graph, nx.MultiGraph([(0, 1)], kind="b")])
    batch = whole_batch(graphs, only=[0])
    matrix = torch.zeros(3, 3).index_put_(tuple(batch.links), torch.ones(1), accumulate=True)
    assert matrix.tolist() == [[0, 2, 0], [2, 0, 1], [0, 1, 0]]
    assert graphs.loops[:, 0].tolist() == [0, 0, 2, 0, 0]
    for each in (looped := paths()):
        each.add_edges_from((node, node) for node in range(5))
    assert read(looped).fingerprint() == read(paths()).fingerprint()


def test_a_digraph_keeps_its_direction_unless_told():
    graphs = [nx.DiGraph([(0, 1), (0, 2)], kind="a"), nx.DiGraph([(1, 0), (2, 0)], kind="b")]
    assert grouped(read(graphs)).groups is None
    assert grouped(read(graphs, directed=False)).groups.tolist() == [0, 0]


def test_a_graph_predicts_the_same_alone_in_a_batch_and_in_the_export(tmp_path):
    """It has parallel edges, self-loops, directions, and missing weights and attributes."""
    random, graphs, tensors = np.random.default_rng(0), [], []
    for place in range(30):
        links = random.integers(5, size=(2, 12))
        x, weights = (np.where(random.random(n) < 0.7, random.random(n), np.nan) for n in (5, 12))
        x, weights = (x * np.nan, weights * np.nan) if place == 0 else (x, weights)
        graphs.append(graph := nx.MultiDiGraph(y=place + 0.5))
        graph.add_nodes_from((n, {"a": a} if a > 0 else {}) for n, a in enumerate(x))
        for source, target, weight in zip(*links.tolist(), weights, strict=True):
            graph.add_edge(source, target, **{"weight": weight} if weight > 0 else {})
        x, links, weights = map(torch.from_numpy, (x[:, None], links, weights))
        tensors.append(Data(x.float(), links, edge_weight=weights.float()))
    model = fit_here(graphs, tmp_path / "run", architecture="chain2")
    export(
        configure("command=export", typed("checkpoint", model.folder), typed("output", tmp_path))
    )
    plain, together = runpy.run_path(f"{tmp_path}/model.py")["load"](), model.predict(graphs)
    for place in range(4):
        found = [network(tensors[place]).item() for network in (model.network, plain)]
        found.append(model.predict([graphs[place]]).y_predicted[0])
        assert found == pytest.approx([together.y_predicted[place]] * 3, abs=1e-3)


def test_a_format_that_is_not_read_gets_the_list_of_those_that_are(tmp_path):
    write_files(tmp_path / "in", {"a.gexf": "<gexf/>", "b.pkl": b"\x80\x04"})
    for path in "in", "in/a.gexf", "in/b.pkl":
        with pytest.raises(UserError, match="GraphML files, folders with edges"):
            fit_here(tmp_path / path, tmp_path / "out")
    assert "reaction" in parse("CCO>>CC=O")


def test_a_header_may_hold_a_line_break_and_a_huge_file_is_not_read(tmp_path):
    write_files(tmp_path, {"t.csv": 'smiles,"log\nS"\nC,1.5\nN,2\n'})
    config = configure("dataset=smiles", typed("dataset.path", tmp_path / "t.csv")).dataset
    assert load_dataset(config).targets[:, 0].tolist() == [1.5, 2]
    os.truncate(tmp_path / "t.csv", 3 * 2**30)
    with pytest.raises(UserError, match="past the limit"):
        load_dataset(config)


def test_a_text_model_knows_no_rare_word():
    texts = [f"{'good' if n % 2 else 'bad'} day {n}" for n in range(20)] + ["jane roe"] * 9
    config = configure("dataset=text", "dataset.path=unused").dataset
    graphs = read_own_texts(config, pd.DataFrame({"text": texts, "y": np.arange(29) % 2}))
    assert grouped(graphs).schema.vocabulary.words == ("day", "bad", "good")


def test_walks_do_not_cross_a_hub_and_still_see_it():
    graphs = read([nx.Graph(nx.star_graph(500), y=0), nx.Graph(nx.path_graph(2), y=1)])
    found, exact = (return_probabilities(graphs.row_starts, graphs.columns, 4, n) for n in (4, 3))
    assert found[1].tolist() == pytest.approx([0, 1 / 500, 0, 0])
    assert abs(found - exact).max() <= 1 / 500 + 1e-6


def test_a_limit_that_the_first_learner_cannot_keep_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("lrgnn.applied.auto.scheduler._GRACE", 0)
    monkeypatch.setattr("lrgnn.applied.auto.pipeline._CLOSING_SHARE", 1)
    with pytest.raises(UserError, match="too short for boosted_trees"):
        fit_here(random_molecules(60), tmp_path, model="trees", time_limit=100)


def test_two_spellings_of_a_category_are_refused_unless_it_is_named():
    columns, named = {"y": np.arange(60) / 7}, {"features": ("medium",)}
    assert len(table(settings=named, medium=["Co", "CO"] * 30, **columns)) == 60
    with pytest.raises(UserError, match="has both Water and water"):
        table(settings=named, medium=["water", "Water"] * 30, **columns)
    named["categorical"] = ("medium",)
    assert len(table(settings=named, medium=["water", "Water"] * 30, **columns)) == 60


def test_an_empty_file_of_edges_is_refused(tmp_path):
    path = typed("dataset.path", write_files(tmp_path, tu_files() | {"TOY_A.txt": ""}))
    with pytest.raises(UserError, match="no edges at all"):
        load_dataset(configure("dataset=tu", path).dataset)


def test_a_hundred_own_graphs_get_several_steps_in_an_epoch():
    assert batch_size(configure("dataset=memory").train, chains(100, 10), np.arange(100)) == 32
