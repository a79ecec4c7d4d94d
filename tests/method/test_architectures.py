import json
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import random_architecture

from lrgnn.core.errors import UserError
from lrgnn.core.files import write_json
from lrgnn.method.space import make_space, used_nodes
from lrgnn.train.architectures import load_architecture


@pytest.mark.parametrize(
    ("name", "ops", "depth", "unused"),
    [
        ("NCI1", 12, 5, {7, 10, 12}),
        ("NCI109", 8, 6, {7}),
        ("DD", 12, 9, set()),
        ("PROTEINS", 8, 6, {8}),
        ("IMDB-BINARY", 8, 4, {5, 7, 8}),
    ],
)
def test_the_published_architectures_have_their_listed_depths(name, ops, depth, unused):
    space, architecture = load_architecture(name)
    assert (space.ops, space.depth(architecture)) == (ops, depth)
    assert set(range(ops + 2)) - used_nodes(space.cells[0], architecture) == unused


@pytest.mark.parametrize(
    ("shape", "connections", "merges"),
    [(("full", 8, 1), 45, 9), (("repeat", 12, 3), 15, 5), (("diverse", 12, 3), 45, 15)],
)
def test_the_size_of_each_variant(shape, connections, merges):
    kinds = [decision.kind for decision in make_space(*shape).decisions]
    assert (kinds.count("connection"), kinds.count("merge")) == (connections, merges)


@given(st.lists(st.floats(0, 0.7), min_size=15, max_size=15))
def test_derivation_connects_the_network_at_the_least_cost(on_weights):
    space = make_space(
        "repeat", 8, 2, {"merge": ["sum"], "readout": ["gsum"], "aggregator": ["gcn"]}
    )
    names = [d.name for d in space.decisions if d.kind == "connection"]
    on = dict(zip(names, on_weights, strict=True))
    weights = {d.name: {d.options[0]: 1.0} for d in space.decisions}
    architecture = space.derive(weights | {n: {"on": w, "off": 1 - w} for n, w in on.items()})

    def cost(connections):
        return sum(max(0, 1 - 2 * on[name]) for name in connections)

    paths = [
        [f"node{target}_from{source}" for source, target in pairwise([0, *middle, 5])]
        for length in range(5)
        for middle in combinations(range(1, 5), length)
    ]
    chosen = {name for name in names if architecture[name] == "on"}
    assert chosen >= {name for name in names if on[name] > 0.5}
    assert cost(chosen) == pytest.approx(min(map(cost, paths)))
    assert space.depth(architecture) == 2 * max(len(p) - 1 for p in paths if chosen >= set(p))


@pytest.mark.parametrize("shape", [("full", 3, 1), ("repeat", 4, 2), ("diverse", 6, 3)])
def test_a_saved_architecture_comes_back_the_same(tmp_path, shape):
    space = make_space(*shape)
    architecture = random_architecture(space, 0)
    write_json(tmp_path / "architecture.json", space.describe(architecture))
    for source in tmp_path, tmp_path / "architecture.json":
        loaded_space, loaded = load_architecture(str(source))
        assert (loaded_space.label, {loaded}) == (space.label, {architecture})


def test_a_genotype_is_read_by_cell_then_target_then_source():
    connections = "identity||zero||identity||identity||identity||identity"
    genotype = f"gcn||gat||{connections}||sum||lstm||max||att||mean_max"
    space, architecture = load_architecture(genotype)
    assert space.in_words(architecture) == [
        "cell 1, node 1 = gcn(sum(0))",
        "cell 1, node 2 = mlp(lstm(1))",
        "cell 2, node 1 = gat(max(0))",
        "cell 2, node 2 = mlp(att(0, 1))",
        "readout mema",
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nci110", "no architecture nci110.*nci109"),
        ("x" * 500, "There is no architecture"),
        ("gcn||identity||zero||sum||sum||global_sum", "has 6 parts; Full B1C1 has 7"),
        ("gcn||identity||zero||zero||sum||sum||global_sum", "no path of ON connections"),
        ("gcn||identity||zero||sum||identity||sum||global_sum", "node1_merge is on"),
        ("gcn||skip", "has 'skip'"),
        ("sum||global_sum", "0 aggregators"),
    ],
    ids=range(7),
)
def test_a_bad_name_or_genotype_is_explained(source, message):
    with pytest.raises(UserError, match=message):
        load_architecture(source)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "Upgrade"),
        ({"format": None}, "not written by lrgnn"),
        ({"ops": 10**9}, "must be from 1 to"),
        ({"ops": "8"}, "is not an architecture"),
        ({"ops": 7}, "has no decision"),
        ({"decisions": {}}, "node1_from0 is missing"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, change, message):
    space, architecture = load_architecture("nci109")
    saved = {"format": 1} | space.describe(architecture) | change
    (tmp_path / "a.json").write_text(json.dumps(saved))
    with pytest.raises(UserError, match=message):
        load_architecture(str(tmp_path / "a.json"))


@pytest.mark.parametrize(
    ("name", "sources"),
    [
        ("chain3", [[0], [1], [2], [3]]),
        ("residual3", [[0], [0, 1], [1, 2], [2, 3]]),
        ("jumping3", [[0], [1], [2], [1, 2, 3]]),
        ("dense3", [[0], [0, 1], [0, 1, 2], [0, 1, 2, 3]]),
    ],
)
def test_a_scheme_has_its_connections_and_depth(name, sources):
    space, architecture = load_architecture(name)
    assert [node.sources(architecture) for node in space.cells[0]] == sources
    assert space.depth(architecture) == 3
