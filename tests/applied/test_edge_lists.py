import networkx as nx
import pandas as pd
import pytest
from support import predict_here, read, run_here, whole_batch, write_files

import lrgnn
from lrgnn.applied.readers.objects import read_objects
from lrgnn.config.compose import configure, typed
from lrgnn.core.errors import UserError
from lrgnn.data.datasets import load_dataset

FILES = {
    "graphs.csv": "graph,kind,pH,comment\n007,ring,7.5,\n7,path,2.25,x\nnone,path,1,\n",
    "edges.csv": "graph,source,target,bond,weight\n7,a,b,single,0.5\n007,é,=b,double,2\n"
    "007,=b,c,single,1\nother,a,b,single,1\n",
    "nodes.csv": "graph,node,atom,mass\n007,é,Co,58.9\n7,a,CO,28\n007,=b,C,12\n7,b,C,12\n"
    "007,c,C,12\nother,a,C,1\nother,b,C,1\n",
}
OPTIONS = "dataset.targets=kind", "dataset.features=[ph]"


def load(folder, files=FILES, *options, source="edges"):
    path = typed("dataset.path", write_files(folder, files))
    return load_dataset(configure(f"dataset={source}", path, *OPTIONS, *options).dataset)


def test_a_hand_worked_folder(tmp_path):
    graphs = load(tmp_path)
    links = graphs.rows < graphs.columns
    assert (graphs.sizes.tolist(), graphs.source.own_columns.graph.tolist()) == (
        [3, 2],
        ["007", "7"],
    )
    assert [graphs.task.classes[target] for target in graphs.targets] == ["ring", "path"]
    assert whole_batch(graphs).links[:, ::2].tolist() == [[1, 2, 4], [0, 1, 3]]
    assert graphs.entry_weights[links].tolist() == [2, 1, 0.5]
    assert pd.factorize(graphs.entry_features.labels[links, 0])[0].tolist() == [0, 1, 1]
    assert pd.factorize(graphs.node_features.labels[:, 0])[0].tolist() == [0, 1, 1, 2, 1]
    assert graphs.node_features.values[:, 0].tolist() == pytest.approx([58.9, 12, 12, 28, 12])
    assert graphs.example_features.values[:, 0].tolist() == [7.5, 2.25]
    assert graphs.source.ignored == ("the column comment",)
    assert graphs.notes == (
        "left out: 1 graph that the table of graphs lacks (other)",
        "left out: 1 row with no nodes (line 4)",
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "An export of graph data\n\n" + text.replace(",", "\t"),
        lambda text: text.replace("graph,", "Graph ID,").replace(",", " , "),
    ],
)
def test_the_way_the_tables_were_saved_changes_nothing(tmp_path, save):
    saved = {name.title(): save(text) for name, text in FILES.items()}
    assert load(tmp_path / "a", saved).fingerprint() == load(tmp_path / "b").fingerprint()


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("edges.csv", "7,a,z,single,1", "edges.csv, line 6: .*has no node z in graph 7"),
        ("edges.csv", "7,,b,single,1", "line 6: source is empty"),
        ("nodes.csv", "7,a,C,1", "line 9: graph 7 has the node a twice"),
        ("nodes.csv", "7,c,C,heavy", r"line 9: 'heavy' in mass .*dataset.categorical=\[mass\]"),
        ("graphs.csv", "7,ring,1,", "line 5: the graph 7 is listed twice"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, name, row, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, FILES | {name: FILES[name] + row})


def test_graphml_and_networkx_give_what_the_tables_do(tmp_path):
    first, second = (
        nx.Graph(name="007", kind="ring", pH=7.5),
        nx.Graph(name="7", kind="path", pH=2.25),
    )
    carbon = {"atom": "C", "mass": 12.0}
    first.add_nodes_from([("é", {"atom": "Co", "mass": 58.9}), ("=b", carbon), ("c", carbon)])
    first.add_edges_from(
        [
            ("é", "=b", {"bond": "double", "weight": 2.0}),
            ("=b", "c", {"bond": "single", "weight": 1.0}),
        ]
    )
    second.add_nodes_from([("a", {"atom": "CO", "mass": 28.0}), ("b", carbon)])
    second.add_edge("a", "b", bond="single", weight=0.5)
    for graph in first, second:
        nx.write_graphml(graph, write_files(tmp_path / "xml", {}) / f"{graph.name}.graphml")
    config = configure("dataset=memory", *OPTIONS).dataset
    read_ = (
        load(tmp_path / "xml", {}, source="graphml"),
        load_dataset(config, read_objects(config, [first, second])),
    )
    assert {each.fingerprint() for each in read_} == {load(tmp_path / "csv").fingerprint()}
    with pytest.raises(UserError, match=r"cut\.graphml is not valid GraphML"):
        load(tmp_path / "xml", {"cut.graphml": "<graphml"}, source="graphml")


@pytest.mark.parametrize("carrier", ["pH", "weight", "bond"])
def test_what_only_one_column_says_is_learned_and_predicted_under_the_users_ids(tmp_path, carrier):
    graphs = [nx.path_graph(3 + number // 2 % 20) for number in range(120)]
    for number, graph in enumerate(graphs):
        predicted = {"pH": 0, "weight": 0, "bond": 0} | {carrier: number % 2}
        graph.graph = {
            "name": f"=<g{number}>",
            "kind": ("ham", "spam")[number % 2],
            "pH": 1e-9 * predicted["pH"],
        }
        nx.set_edge_attributes(graph, 1.0 + predicted["weight"], "weight")
        nx.set_edge_attributes(graph, "ab"[predicted["bond"]], "bond")
    options = {"budget": "smoke", "cores": 1, "architecture": "chain1", "tune": {"trials": 0}}
    options |= {"train": {"epochs": 20, "batch_size": 32}, "dataset": {"features": ["pH"]}}
    model = lrgnn.fit(graphs, out=tmp_path / "out", **options)
    predicted = model.predict(graphs)
    assert (
        predicted.graph[0] == "=<g0>" and (predicted.kind_predicted == predicted.kind).mean() > 0.9
    )

    tested = pd.read_csv(tmp_path / "out/predictions.csv").set_index("graph")
    edges = pd.concat(nx.to_pandas_edgelist(g).assign(graph=g.name) for g in graphs)
    table = pd.DataFrame([{"graph": g.name, "pH": g.graph["pH"]} for g in graphs])
    new = write_files(tmp_path / "new", {"edges.csv": edges.to_csv(), "graphs.csv": table.to_csv()})
    again = predict_here(model.folder, new).set_index("graph").loc[tested.index]
    assert tested.index[0].startswith("'=<g")
    assert again.kind_probability_spam.tolist() == pytest.approx(
        tested.kind_probability_spam.tolist(), abs=1e-5
    )
    assert "<g" not in (tmp_path / "out/report.html").read_text()


def test_start_up_names_what_a_model_does_not_use(tmp_path, capsys):
    edges = "".join(f"g{n},{k},{k + 1},x,2\n" for n in range(40) for k in range(n + 1))
    files = {"edges.csv": "graph,source,target,bond,weight\n" + edges, "old.csv": ""}
    files["graphs.csv"] = "graph,y,lab\n" + "".join(
        f"g{n},{'ab'[n % 4 == 0]},\n" for n in range(40)
    )
    data = (
        "dataset=edges",
        typed("dataset.path", write_files(tmp_path / "in", files)),
        "dataset.targets=y",
    )
    run_here(tmp_path / "out", *data, "model=wloa")
    predicted = capsys.readouterr().out
    assert (
        "Each node has only its degree.\n"
        "The target 'y' has the classes a (30 examples, 75%), b (10 examples, 25%). "
        "The positive class is b." in predicted
    )
    assert read(tmp_path / "out/result.json")["dataset"]["ignored"] == [
        "the column lab",
        "the file old.csv",
        "the edges' bond (category) (model=wloa cannot use them)",
        "the edges' weights (model=wloa cannot use them)",
    ]
    assert "Ignored: the column lab, the file old.csv, the edges' bond" in predicted
