from dataclasses import replace

import numpy as np
import pytest
from support import colour_histogram, grouped

from lrgnn.config.compose import configure
from lrgnn.core.rules import READING
from lrgnn.data.datasets import load_dataset
from lrgnn.data.features.walks import return_probabilities
from lrgnn.data.splits import paper_splits


def paths(*options, reading=READING):
    settings = configure("dataset=paths", "dataset.hops=3", *options).dataset
    return load_dataset(settings.model_copy(update={"reading": reading}))


def test_no_graph_repeats():
    assert grouped(paths()).groups is None


def test_with_walk_encodings_it_still_takes_hops_layers_to_see_the_class():
    graphs = paths("dataset.graphs=20")
    marks, walks = (
        graphs.node_features.labels[:, 0],
        return_probabilities(graphs.row_starts, graphs.columns, 12).round(5),
    )
    shapes = np.unique(walks, axis=0, return_inverse=True)[1]
    for start, end in zip(graphs.node_starts, graphs.node_starts[1:], strict=False):
        inside = (graphs.rows >= start) & (graphs.rows < end) & (graphs.rows < graphs.columns)
        edges = np.stack([graphs.rows[inside], graphs.columns[inside]]) - start
        own, other = marks[start:end], marks[start:end].copy()
        far_ends = np.flatnonzero(own)[[1, 3]]
        other[far_ends] = own[far_ends[::-1]]  # the same graph in the other class

        def seen(marks, layers, edges=edges, shapes=shapes[start:end]):
            return colour_histogram(3 * shapes + marks, edges, layers)

        assert seen(own, 2) == seen(other, 2)
        assert seen(own, 3) != seen(other, 3)


def test_a_stored_run_gets_the_graphs_that_it_began_with():
    assert paths(reading=2).fingerprint()[:12] == "834cde6611ce"


def test_folds_of_data_that_repeat_much_keep_the_classes_even():
    graphs = grouped(replace(paths(reading=2), reading=READING))
    for split in paper_splits(graphs):
        assert np.bincount(graphs.targets[split.test]) == pytest.approx([100, 100], abs=15)
        assert not set(graphs.groups[split.test]) & set(graphs.groups[split.fold.train])
