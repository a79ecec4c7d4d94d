import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import join, random_graph_list, read

from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.core.files import write_json
from lrgnn.data.diameters import diameters, label_by_diameter
from lrgnn.run.describe import describe
from lrgnn.run.gather import report


@given(st.integers(0, 999))
def test_diameters_equal_those_of_networkx(seed):
    graph_list, expected = random_graph_list(seed), []
    for _, edges in graph_list:
        graph = nx.Graph(edges.T.tolist())
        parts = [nx.diameter(graph.subgraph(part)) for part in nx.connected_components(graph)]
        expected.append(max(parts, default=0))
    assert diameters(join(graph_list)).tolist() == expected


def test_a_sample_is_labelled_by_diameter():
    paths = [(np.zeros(n, int), np.array(nx.path_graph(n).edges).T) for n in (15, 6, 9, 6, 15, 15)]
    sample = label_by_diameter(join(paths), (2, 1))
    assert (sample.name, sample.edges, sample.notes) == ("toy 2:1", 5 + 5 + 14, ())
    assert [int(sample.task.classes[t]) for t in sample.targets] == (sample.sizes - 1).tolist()
    with pytest.raises(UserError, match="has 2 graphs of diameter 5, not 3"):
        label_by_diameter(join(paths), (3, 1))


def test_a_described_dataset_is_reported_and_a_run_is_left_alone(tmp_path):
    describe(configure("command=describe", f"out='{tmp_path}/a'"), None)
    report(tmp_path, tmp_path)
    # A ring's diameter is half its size, rounded down, and its two leaves may lengthen that.
    diameter = read(tmp_path / "a/result.json")["diameter"]
    assert 20.1 / 2 < diameter < 20.1 / 2 + 2
    row = f"| rings | 240 | 2 | 2 | 22.10 | 22.10 | {diameter:.2f} |"
    assert row in (tmp_path / "report.md").read_text()
    write_json(tmp_path / "b/result.json", {"test": {}})
    with pytest.raises(UserError, match="was not written by this command"):
        describe(configure("command=describe", f"out='{tmp_path}/b'"), None)
