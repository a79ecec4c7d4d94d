import copy

import pytest
import torch
from torch import nn

from lrgnn.train.optimizers import hidden_matrices, make_optimizer, orthogonalise


def small_network():
    layers = nn.Linear(3, 8), nn.Linear(8, 16), nn.Linear(16, 8), nn.Linear(8, 8), nn.Linear(8, 2)
    return nn.Sequential(*layers)


def step(network, *optimizers, seed):
    x = torch.randn(32, 3, generator=torch.Generator().manual_seed(seed))
    network(x).sin().sum().backward()
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()


def test_only_maps_between_hidden_states_are_matrices():
    network = nn.Sequential(nn.Embedding(16, 8), small_network())
    assert [tuple(each.shape) for each in hidden_matrices(network, 8)] == [(16, 8), (8, 16), (8, 8)]


def test_an_input_or_output_layer_as_wide_as_the_hidden_ones_is_no_matrix():
    network = nn.ModuleDict({name: nn.Linear(8, 8) for name in ("embed", "mix", "classifier")})
    (matrix,) = hidden_matrices(network, 8)
    assert matrix is network["mix"].weight


@pytest.mark.parametrize("shape", [(3, 8, 8), (2, 4, 12), (2, 12, 4)])
def test_orthogonalising_keeps_the_singular_vectors_and_levels_the_values(shape):
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    matrices = left * torch.linspace(1, 20, left.shape[2]) @ right
    with torch.autocast("cpu"):  # which would round far more than this allows
        inner = orthogonalise(matrices, 5).double()
    inner = left.double().mT @ inner @ right.double().mT
    values = inner.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(inner, values.diag_embed(), atol=1e-4, rtol=0)
    assert values.min() > 0.65 and values.max() < 1.25


@pytest.mark.parametrize("dtype", [None, torch.bfloat16])
def test_muon_is_torchs_muon_for_the_matrices_and_adamw_for_the_rest(dtype):
    ours, stock = small_network(), small_network()
    stock.load_state_dict(ours.state_dict())
    muon = make_optimizer("muon", ours, 8, True, {"lr": 0.01, "weight_decay": 0.1})
    muon.dtype = dtype
    matrices = [layer.weight for layer in stock[1:4]]
    rest = [p for p in stock.parameters() if not any(p is each for each in matrices)]
    pair = (
        torch.optim.Muon(matrices, lr=0.03, weight_decay=0.1),
        torch.optim.AdamW(rest, lr=0.01, weight_decay=0.1),
    )
    start = nn.utils.parameters_to_vector(ours.parameters())
    for seed in range(3):
        for own, other in zip(ours.parameters(), stock.parameters(), strict=True):
            own.grad = torch.randn(own.shape, generator=torch.Generator().manual_seed(seed))
            other.grad = own.grad.clone()
        for optimizer in muon, *pair:
            optimizer.step()
    moved, expected = (nn.utils.parameters_to_vector(n.parameters()) - start for n in (ours, stock))
    assert (moved - expected).norm() < 0.05 * expected.norm()  # Torch's rounds to bfloat16.


def test_muon_resumes_exactly_from_its_state():
    first = small_network()
    optimizer = make_optimizer("muon", first, 8, True, {"lr": 0.01})
    step(first, optimizer, seed=0)
    second = copy.deepcopy(first)
    resumed = make_optimizer("muon", second, 8, True, {"lr": 0.01})
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    step(first, optimizer, seed=1)
    step(second, resumed, seed=1)
    torch.testing.assert_close(first.state_dict(), second.state_dict(), atol=0, rtol=0)
