import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import MERGES, stock_lstm_weights
from torch_geometric.nn import JumpingKnowledge

from lrgnn.method.merges import Input
from lrgnn.method.ops import make_merge

HIDDEN, NODES = 4, 7


def stock_lstm(scorer, slots):
    """PyG's JumpingKnowledge as a function of our weights, so that gradients reach them."""
    stock = JumpingKnowledge("lstm", HIDDEN, slots).double()
    width = scorer.width
    stock.lstm = torch.nn.LSTM(HIDDEN, width, bidirectional=True, batch_first=True).double()
    stock.att = torch.nn.Linear(2 * width, 1).double()
    weights = stock_lstm_weights(scorer)
    return lambda inputs: torch.func.functional_call(stock, weights, (inputs,))


def plain_merge(name, merge, inputs):
    """The definition, with OFF inputs as real zeros."""
    stacked = torch.stack(inputs)
    if name == "lstm" and len(inputs) > 1:
        combined = stock_lstm(merge.scorer, len(inputs))(inputs)
    elif name == "att":
        combined = ((stacked @ merge.scorer).softmax(0).unsqueeze(2) * stacked).sum(0)
    elif name in ("concat", "max"):
        combined = JumpingKnowledge({"concat": "cat", "max": "max"}[name])(inputs)
    else:
        combined = stacked.mean(0) if name == "mean" else stacked.sum(0)
    return merge.linear(combined.relu()).relu()


@pytest.mark.parametrize("name", MERGES)
@given(
    connections=st.lists(st.sampled_from(["on", "off", "soft"]), min_size=1, max_size=5),
    lstm_width=st.sampled_from([3, "wide"]),
)
def test_a_merge_equals_its_plain_form_in_values_and_gradients(name, connections, lstm_width):
    torch.manual_seed(0)
    slots = len(connections)
    merge = make_merge(MERGES[name], slots, HIDDEN, lstm_width).double()
    states = torch.randn(slots, NODES, HIDDEN, dtype=torch.double, requires_grad=True)
    gates = torch.rand(slots, dtype=torch.double, requires_grad=True)
    inputs = {
        slot: Input(states[slot], gates[slot] if kind == "soft" else None)
        for slot, kind in enumerate(connections)
        if kind != "off"
    }
    factors = [{"on": 1, "off": 0, "soft": gates[s]}[kind] for s, kind in enumerate(connections)]
    fast = merge(inputs, NODES)
    plain = plain_merge(name, merge, [f * state for f, state in zip(factors, states, strict=True)])

    def gradients(output):
        leaves = [states, gates, *merge.parameters()]
        return torch.autograd.grad(output.sin().sum(), leaves, materialize_grads=True)

    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(gradients(fast), gradients(plain))


def test_the_wide_lstm_has_jumping_knowledges_width():
    stock = JumpingKnowledge("lstm", 64, 5)
    assert make_merge(MERGES["lstm"], 5, 64, "wide").scorer.width == stock.lstm.hidden_size
