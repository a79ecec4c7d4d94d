from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import colour_histogram, join, join_texts, random_graph_list

from lrgnn.config.compose import configure
from lrgnn.data.groups import find_repeats
from lrgnn.run.splitting import choose_splits


@given(st.integers(0, 999))
def test_repeats_are_the_graphs_that_a_plain_wl_test_cannot_tell_apart(seed):
    graph_list = random_graph_list(seed, sizes=(3, 3, 3, 4, 4, 4, 6), labels=2)
    order = np.random.default_rng(seed).permutation(6)
    graph_list.append((graph_list[6][0][order], order.argsort()[graph_list[6][1]]))
    kinds, plain = find_repeats(join(graph_list)), [colour_histogram(*g, 6) for g in graph_list]
    for a, b in combinations(range(8), 2):
        assert (kinds[a] == kinds[b]) == (plain[a] == plain[b])


def test_graphs_that_differ_only_far_apart_and_reordered_texts_are_no_repeats():
    path = np.stack([np.arange(59), np.arange(1, 60)])
    marked = [(np.isin(np.arange(60), [20, mark]).astype(int), path) for mark in (39, 40)]
    assert find_repeats(join(marked)) is None
    assert find_repeats(join_texts(["a b", "b a", "a b"])).tolist() == [0, 1, 0]


def copies(kinds, times=3):
    graphs = join([(np.array([n]), np.empty((2, 0), int)) for n in list(range(kinds)) * times])
    return replace(graphs, repeats=find_repeats(graphs))


@pytest.mark.parametrize("protocol", ["holdout", "nested", "paper"])
@pytest.mark.parametrize("official", [False, True])
def test_no_drawn_split_parts_repeats(protocol, official):
    graphs = copies(40)
    if official:  # Only the validation set is drawn.
        tests = graphs.repeats >= 34
        graphs = replace(
            graphs, official_split=(np.flatnonzero(~tests), np.arange(0), np.flatnonzero(tests))
        )
    splits, (note,) = choose_splits(
        configure("dataset=tu", "dataset.path=mine", f"protocol={protocol}"), graphs
    )
    for split in splits:
        parts = [
            set(graphs.repeats[p]) for p in (split.fold.train, split.fold.validation, split.test)
        ]
        assert all(parts) and sum(map(len, parts)) == 40
    assert "120 examples are 40 different ones. No test example repeats" in note


def test_repeats_that_cannot_be_kept_apart_are_counted():
    config = configure("dataset=tu", "dataset.path=mine")
    assert "too few to keep them apart" in choose_splits(config, copies(4, 10))[1][0]
    own = replace(copies(40), official_split=(np.arange(30), np.arange(30, 35), np.arange(35, 45)))
    assert "In this split 5 of 10 test examples repeat" in choose_splits(config, own)[1][0]
