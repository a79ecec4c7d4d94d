"""The paper's Figure 1 and Proposition 2, on two isomers of C12H26 whose atoms all look alike."""

import networkx as nx
import numpy as np
import pytest
import torch
from support import join, whole_batch

from lrgnn.baselines.stacks import Stack
from lrgnn.config.compose import configure


def methylundecane(position):
    """A chain of 11 carbons, with the twelfth on the one at `position`, counted from 1."""
    molecule = nx.Graph([*nx.path_graph(11).edges, (position - 1, 11)])
    for carbon in range(12):
        while molecule.degree[carbon] < 4:
            molecule.add_edge(carbon, len(molecule))
    return molecule


ISOMERS = methylundecane(5), methylundecane(6)


def wl_tells_apart(iterations):
    colours = [dict.fromkeys(isomer, ()) for isomer in ISOMERS]
    for _ in range(iterations):
        colours = [
            {node: (old[node], tuple(sorted(old[other] for other in isomer[node]))) for node in old}
            for isomer, old in zip(ISOMERS, colours, strict=True)
        ]
    return sorted(colours[0].values()) != sorted(colours[1].values())


@pytest.mark.parametrize("layers", range(1, 7))
def test_gin_tells_them_apart_exactly_when_the_wl_test_does(layers):
    batch = whole_batch(join([(np.zeros(12 + 26, int), np.array(i.edges).T) for i in ISOMERS]))
    gin = Stack(layers, configure("train.hidden=64").train, layer="gin").double()
    first, second = gin(batch.x.double().expand(-1, 64), batch)
    assert torch.allclose(first, second, atol=1e-9, rtol=0) != wl_tells_apart(layers)
    assert wl_tells_apart(layers) == (layers >= 4)  # as the paper says
