from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    fit_here,
    grouped,
    join,
    join_texts,
    parts_of,
    random_graph_list,
    random_molecules,
    splits_of,
)

from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.data.groups import with_groups
from lrgnn.data.readers.generated import generate_rings
from lrgnn.data.splits import scorable_folds, with_further_folds
from lrgnn.run.splitting import choose_splits


def as_arrays(graph, random):
    order = random.permutation(len(graph))
    labels = np.array([graph.nodes[node].get("label", 0) for node in order])
    return labels, order.argsort()[np.array(graph.edges, int).reshape(-1, 2).T]


@given(st.integers(0, 999))
def test_graphs_are_copies_exactly_when_networkx_finds_them_isomorphic(seed):
    """Colour refinement alone cannot tell regular graphs apart."""
    random = np.random.default_rng(seed)
    graphs = [nx.random_regular_graph(3, 8, seed + number) for number in range(5)]
    graphs += [nx.gnm_random_graph(4, 3, seed + number) for number in range(6)]
    graphs += [nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))]
    for graph in graphs[3:8]:
        graph.nodes[random.integers(4)]["label"] = 1
    kinds = grouped(join([as_arrays(graph, random) for graph in graphs])).group_numbers
    for a, b in combinations(range(len(graphs)), 2):
        same = nx.is_isomorphic(graphs[a], graphs[b], node_match=dict.__eq__)
        assert (kinds[a] == kinds[b]) == same


def test_strongly_regular_graphs_with_equal_distances_are_no_copies():
    rook = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))
    steps = (0, 1), (1, 0), (1, 1)
    shrikhande = nx.Graph(((a, b), ((a + i) % 4, (b + j) % 4)) for a, b in rook for i, j in steps)
    graphs = map(nx.convert_node_labels_to_integers, [rook, shrikhande] * 2)
    random = np.random.default_rng(0)
    assert grouped(join([as_arrays(g, random) for g in graphs])).groups.tolist() == [0, 1, 0, 1]


def test_copies_are_not_looked_for_without_groups():
    assert not grouped(single_nodes([0, 0, 1, 1]), group=False).keys


def test_graphs_that_differ_only_far_apart_and_reordered_texts_are_no_repeats():
    path = np.stack([np.arange(59), np.arange(1, 60)])
    marked = [(np.isin(np.arange(60), [20, mark]).astype(int), path) for mark in (39, 40)]
    assert grouped(join(marked)).groups is None
    assert grouped(join_texts(["a b", "b a", "a b"])).groups.tolist() == [0, 1, 0]


def single_nodes(kinds, targets=None):
    return join([(np.array([kind]), np.empty((2, 0), int)) for kind in kinds], targets)


def test_a_key_does_not_depend_on_the_other_graphs():
    graph_list = random_graph_list(0, sizes=(3, 9, 30, 30))
    together = grouped(join(graph_list)).keys["copy"]
    assert [grouped(join([each, each])).keys["copy"][0] for each in graph_list] == [*together]


@given(
    seed=st.integers(0, 999),
    protocol=st.sampled_from(["holdout", "nested", "crossfit"]),
    is_given=st.booleans(),
)
def test_no_group_is_on_two_sides_of_any_split(seed, protocol, is_given):
    """Copies and subjects overlap, so they chain into groups. networkx finds those."""
    random = np.random.default_rng(seed)
    kinds, subjects = random.integers(900, size=300), random.integers(500, size=300)
    graphs = replace(single_nodes(kinds), keys={"named": subjects})
    if is_given := is_given and protocol == "holdout":
        given = tuple(np.split(random.permutation(300), [220, 220 + seed % 2 * 40]))
        graphs = replace(graphs, official_split=given)
    links = nx.Graph(zip(kinds, subjects + 900, strict=True))
    group_of = {key: n for n, keys in enumerate(nx.connected_components(links)) for key in keys}
    config = CONFIGS[protocol]
    graphs = with_groups(graphs, config.dataset)
    for selection in choose_splits(config, graphs)[0]:
        inner = with_further_folds(graphs, selection.search, 3)
        for split in selection.splits.values():
            bagged = scorable_folds(graphs, np.r_[split.fold.train, split.fold.validation], 6)
            for fold in split.fold, *selection.tuning, *inner, *bagged:
                parts = fold.train, fold.validation, split.test
                sides = [{group_of[kind] for kind in kinds[part]} for part in parts]
                assert all(sides) and sum(map(len, sides)) == len(set.union(*sides))
            assert not is_given or split.test.tolist() == given[2].tolist()


CONFIGS = {
    name: configure("dataset=memory", "dataset.group=subject", f"protocol={name}")
    for name in ("holdout", "nested", "crossfit")
}


def test_a_few_groups_give_fewer_folds():
    graphs = single_nodes(np.arange(5).repeat(20))
    splits = splits_of(graphs, "nested")
    assert sorted(split.test.tolist() for split in splits) == np.arange(100).reshape(5, 20).tolist()


def test_folds_keep_the_classes_shares_where_large_groups_hold_both():
    random = np.random.default_rng(0)
    kinds = np.r_[np.arange(30).repeat(random.integers(2, 30, 30)), 100 + np.arange(500)]
    graphs = single_nodes(kinds, random.permutation(len(kinds)) % 2)
    shares = [graphs.targets[split.test].mean() for split in splits_of(graphs, "crossfit")]
    assert shares == pytest.approx([0.5] * 10, abs=0.02)


def test_a_large_group_can_be_the_one_that_tests():
    def is_tested(place):
        kinds = np.insert(np.arange(1, 181), place, np.zeros(20, int))
        return 0 in kinds[splits_of(single_nodes(kinds), "holdout")[0].test]

    assert 1 <= sum(map(is_tested, range(40))) <= 12


def test_too_few_groups_are_refused_unless_nothing_is_to_be_kept_together():
    graphs = single_nodes([0, 1] * 20)
    with pytest.raises(UserError, match=r"form 2 groups \(copies\).*dataset.group=false"):
        splits_of(graphs, "holdout")
    assert len(splits_of(graphs, "holdout", "dataset.group=false")[0].test) == 4
    assert len(splits_of(graphs, "paper")) == 10


def test_rare_hits_in_triplicate_reach_every_part():
    graphs = single_nodes(np.arange(300).repeat(3), (np.arange(300) < 4).repeat(3))
    (split,) = splits_of(graphs, "holdout")
    hits = [graphs.targets[part].sum() for part in (split.test, *vars(split.fold).values())]
    assert hits == [3, 6, 3]


def test_a_given_split_says_what_it_left_out_and_is_exact_on_request():
    given = np.arange(30), np.arange(30, 35), np.arange(35, 45)
    graphs = replace(single_nodes([*range(40), *range(5)]), official_split=given)
    (selection,), notes = choose_splits(configure("dataset=memory"), grouped(graphs))
    assert selection.search.train.tolist() == list(range(5, 30))
    why = "because a copy or a relative is in the test set"
    assert f"training and validation lose 5 examples, {why}" in notes
    assert len(splits_of(graphs, "holdout", "dataset.group=false")[0].fold.train) == 30


def test_a_column_called_split_is_used_and_one_of_subjects_is_no_feature(tmp_path):
    table = random_molecules(80).assign(split=["train"] * 60 + ["test"] * 20)
    table["subject"] = np.arange(80) // 3
    model = fit_here(table, tmp_path / "a", model="wloa", dataset={"group": "subject"})
    train, validation, test = parts_of(model)
    assert test == list(range(60, 80)) and model.result["dataset"]["ignored"][0].startswith(
        "the edges'"
    )
    assert not {n // 3 for n in train} & {n // 3 for n in validation}
    with pytest.raises(UserError, match="would train on its test rows"):
        fit_here(table, tmp_path / "b", model="wloa", protocol="nested", dataset={"targets": "hit"})
    with pytest.raises(UserError, match="has no such column"):
        fit_here("rings", tmp_path / "c", model="wloa", dataset={"group": "subject"})


def test_fine_tuning_tests_only_on_what_no_earlier_checkpoint_learned(tmp_path):
    table, learned, options = random_molecules(400), set(), {"architecture": "chain1"}
    for size in 200, 300, 400:
        rows = table[:size].sample(frac=1, random_state=size, ignore_index=True)
        model = fit_here(rows, tmp_path / str(size), **options)
        train, validation, test = parts_of(model)
        assert len(test) >= 20 and not learned & set(rows.smiles[test])
        assert learned <= set(rows.smiles[train])
        learned |= set(rows.smiles[train + validation])
        options = {"checkpoint": str(model.folder)}
    with pytest.raises(UserError, match="has learned all but 0 examples"):
        fit_here(rows.iloc[train], tmp_path / "again", **options)


def test_the_built_in_rings_are_all_different():
    assert grouped(generate_rings()).groups is None
