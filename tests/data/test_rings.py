import networkx as nx
import numpy as np
import pytest
from support import grouped

from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.data.datasets import load_dataset


def rings(*options):
    return load_dataset(configure("dataset=rings", *options).dataset)


def test_the_default_graphs_are_those_of_format_4():
    assert rings().fingerprint()[:12] == "53a30416cbbd"


@pytest.mark.parametrize(("near", "count"), [(2, 41), (9, 800), (5, 2000)])
def test_the_marks_are_as_far_apart_as_the_class_says_and_no_graph_repeats(near, count):
    graphs = rings(f"dataset.near={near}", f"dataset.graphs={count}")
    whole = nx.Graph(zip(graphs.rows.tolist(), graphs.columns.tolist(), strict=True))
    marks = np.flatnonzero(graphs.node_features.labels).reshape(count, 2).tolist()
    distances = np.array([nx.shortest_path_length(whole, *pair) for pair in marks])
    is_near = np.array(graphs.task.classes)[graphs.targets] == "near"
    assert set(distances[is_near]) == {near} and distances[~is_near].min() == near + 3
    assert grouped(graphs).groups is None


@pytest.mark.parametrize("options", ["near=1", "graphs=5", "near=2 graphs=9000"])
def test_rings_that_cannot_be_made_are_refused(options):
    with pytest.raises(UserError, match=r"dataset\."):
        rings(*(f"dataset.{each}" for each in options.split()))
