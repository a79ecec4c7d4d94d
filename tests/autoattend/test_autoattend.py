import math
from dataclasses import replace
from itertools import combinations
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import in_space, join, join_texts, random_graph_list, whole_batch
from torch.nn.utils import rnn
from torch_geometric.nn import GATConv

from lrgnn.autoattend.architectures import from_layers
from lrgnn.autoattend.graph_ops import NeighbourAttention, Scored
from lrgnn.autoattend.gru import bidirectional_gru
from lrgnn.autoattend.space import POOLS, AutoAttendSpace
from lrgnn.autoattend.text_ops import Convolution, MaxPool, Windows, cut_windows
from lrgnn.nn.node_input import node_input
from lrgnn.train.architectures import from_description, load_architecture

TEXTS = ["a", "b a c", "c c a b d e a b c d e", "e d", "a b c d e"]
MODES = "full", "source", "target", "none"


def model(pool, layers=3, **settings):
    return in_space(AutoAttendSpace(pool, layers), window=4, stride=2, **settings)


@pytest.mark.parametrize("sharing", MODES)
@pytest.mark.parametrize("pool", POOLS)
def test_a_path_through_the_supernet_equals_the_derived_network(pool, sharing):
    data = join_texts(TEXTS) if pool == "text" else join(random_graph_list(0))
    built, batch = model(pool, sharing=sharing), whole_batch(data)
    supernet = built.supernet(data.schema, 8, 0.0)
    for seed in range(8):
        architecture = built.space.draw(Random(seed))
        derived = built.proposing(architecture).build(data.schema)
        names = (sum(net.op_names(derived.chain), []) for net in (derived, supernet))  # noqa: RUF017
        for own, shared in zip(*names, strict=True):
            if own in derived.ops:
                derived.ops[own].load_state_dict(supernet.ops[shared].state_dict())
        derived.ends.load_state_dict(supernet.ends.state_dict())
        torch.testing.assert_close(derived(batch), supernet.along(architecture)(batch))


@pytest.mark.parametrize("sharing", MODES)
def test_each_mode_shares_exactly_the_weights_that_it_should(sharing):
    # One linear op into layer 2 each: (its source, the source's type, its role) -> the layers.
    uses = {
        (1, "addition", "addend"): "identity 0 zero; identity 1 linear",
        (1, "addition", "query"): "identity 0 zero; linear 1 identity identity",
        (1, "addition", "key"): "identity 0 zero; identity 1 linear identity",
        (1, "addition", "value"): "identity 0 zero; identity 1 identity linear",
        (1, "attention", "addend"): "identity 0 identity identity; linear 1 zero",
        (1, "attention", "key"): "identity 0 identity identity; identity 1 linear identity",
        (0, "addition", "key"): "identity 0 zero; identity 0 linear identity",
    }
    graphs = join(random_graph_list(0))
    supernet, moved = model("macro", 2, sharing=sharing).supernet(graphs.schema, 8, 0.0), {}
    for use, listing in uses.items():
        supernet.zero_grad()
        supernet.along(from_layers("macro", listing)[1])(whole_batch(graphs)).sum().backward()
        moved[use] = {weight for weight in supernet.ops.parameters() if weight.grad is not None}
        assert len(moved[use]) == 2
    parted_by = {"full": [0, 1, 2], "source": [0, 1], "target": [0, 2], "none": [0]}[sharing]
    for one, other in combinations(uses, 2):
        alike = all(one[part] == other[part] for part in parted_by)
        assert moved[one] & moved[other] == (moved[one] if alike else set())


@given(st.sampled_from(list(POOLS)), st.integers(1, 6), st.integers(), st.floats(0, 1))
def test_sampling_and_mutation_give_only_valid_architectures(pool, layers, seed, rate):
    space, random = AutoAttendSpace(pool, layers), Random(seed)
    parent = space.draw(random)
    assert space.mutate(parent, 0, random) == parent
    for architecture in parent, space.mutate(parent, rate, random):
        assert from_description(space.describe(architecture), "")[1] == architecture
        for index, (kind, (stem, *sides)) in enumerate(space.chain(architecture), start=1):
            assert stem.op != "zero"
            assert stem.source == index - 1
            assert len(sides) == {"addition": 1, "attention": 2}[kind]
            assert {side.source for side in sides} in [{source} for source in range(index)]
            assert kind == "addition" or "zero" not in [side.op for side in sides]


def test_the_published_architecture_has_its_layers():
    space, architecture = load_architecture("sst")
    lines = space.in_words(architecture)
    assert (len(lines), sum("attend" in line for line in lines)) == (24, 13)
    assert lines[0] == "layer 1 = gru(0) + conv1(0)"
    assert lines[15] == "layer 16 = attend(maxpool(15), conv3(15), conv1(15))"


@pytest.mark.parametrize("op", POOLS["text"][1:])
def test_a_texts_output_does_not_depend_on_its_batch(op):
    texts = join_texts(TEXTS)
    _, architecture = from_layers("text", f"{op} 0 {op}; conv3 1 {op} {op}; {op} 2 maxpool")
    learner = model("text").proposing(architecture).with_training(hidden=16, dropout=0.5)
    network = learner.build(texts.schema).eval()
    alone = [network(whole_batch(texts, only=[number])) for number in range(len(TEXTS))]
    torch.testing.assert_close(network(whole_batch(texts)), torch.cat(alone))


def test_windows_slide_until_one_reaches_the_end():
    texts = join_texts(["a b c d e f g", "h", "i j k l"])
    codes, windows = cut_windows(whole_batch(texts), 4, 2)
    words = texts.schema.vocabulary.words
    cut = [
        "".join(words[c] for c in row[:n]) for row, n in zip(codes, windows.lengths, strict=True)
    ]
    assert cut == ["abcd", "cdef", "efg", "h", "ijkl"]
    assert windows.owners.tolist() == [0, 0, 0, 1, 2]


def test_attention_over_neighbours_equals_dense_attention_under_a_mask():
    batch = whole_batch(join(random_graph_list(1)))
    query, key, value = torch.randn(3, len(batch.x), 16)
    mask = torch.full((len(query), len(query)), -math.inf).fill_diagonal_(0)
    mask[tuple(batch.links)] = 0
    heads = (part.view(-1, 8, 2).transpose(0, 1) for part in (query, key, value))
    dense = torch.nn.functional.scaled_dot_product_attention(*heads, mask)
    received = NeighbourAttention()(query, key, value, batch)
    torch.testing.assert_close(received, dense.transpose(0, 1).flatten(1))


def test_the_gat_score_equals_pygs():
    batch = whole_batch(join(random_graph_list(1)))
    ours, stock, x = Scored("gat", 16), GATConv(16, 2, 8), torch.randn(len(batch.x), 16)
    torch.nn.init.zeros_(ours.linear.bias)
    stock.lin.weight.data = ours.linear.weight.data
    stock.att_dst.data, stock.att_src.data = ours.vectors.data[:2].view(2, 1, 8, 2)
    torch.testing.assert_close(ours(x, batch), stock(x, batch.links))


def test_a_bag_of_words_is_scaled_to_length_one_and_an_empty_one_stays_empty():
    words = torch.tensor([[3.0, 0, 4], [0, 0, 0]])
    batch = replace(whole_batch(join(random_graph_list(1))), x=words)
    scaled = node_input(batch, bag_of_words=True, rate=0.5, training=False)
    torch.testing.assert_close(scaled.to_dense(), torch.tensor([[0.6, 0, 0.8], [0, 0, 0]]))


@given(st.lists(st.integers(1, 6), min_size=1, max_size=4))
def test_the_gru_equals_torchs_on_packed_sequences(lengths):
    gru = torch.nn.GRU(3, 2, batch_first=True, bidirectional=True).double()
    x = torch.randn(len(lengths), max(lengths), 3, dtype=torch.double, requires_grad=True)
    padding = (torch.arange(max(lengths)) >= torch.tensor(lengths).unsqueeze(1)).unsqueeze(2)
    ours = bidirectional_gru(gru, x, padding if padding.any() else None).masked_fill(padding, 0)
    packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    stock = rnn.pad_packed_sequence(gru(packed)[0], batch_first=True)[0]
    assert_same_with_gradients(ours, stock, [x, *gru.parameters()])


@pytest.mark.parametrize("tokens", [1, 2, 5])
def test_the_convolution_and_the_pool_equal_torchs(tokens):
    x = torch.randn(2, tokens, 4, requires_grad=True)
    windows = Windows(torch.arange(2), torch.full((2,), tokens), None, 2)
    convolution, pool = Convolution(4, 3), MaxPool(4)
    kernel, bias = convolution.linear.weight.view(4, 3, 4).mT, convolution.linear.bias
    stock = torch.conv1d(convolution.norm(x).mT, kernel, bias, padding=1).mT.relu()
    assert_same_with_gradients(convolution(x, windows), stock, [x, *convolution.parameters()])
    stock = torch.nn.functional.max_pool1d(pool.norm(x).mT, 3, 1, 1).mT
    assert_same_with_gradients(pool(x, windows), stock, [x])


def assert_same_with_gradients(ours, stock, inputs):
    torch.testing.assert_close(ours, stock)
    weights = torch.randn_like(stock)
    gradients = (torch.autograd.grad(each, inputs, weights) for each in (ours, stock))
    torch.testing.assert_close(*gradients)
