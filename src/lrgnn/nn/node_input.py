"""The input of a network that has dropout on its features, as those for citation graphs do."""

import torch
from torch import Tensor
from torch.nn import functional

from lrgnn.data.batching import Batch
from lrgnn.nn.functional import dropout


def node_input(batch: Batch, bag_of_words: bool, rate: float, training: bool) -> Tensor:
    """The features after dropout. A bag of words has length 1, and on a CPU stays sparse."""
    if not bag_of_words:
        return dropout(batch.dense_x, rate, training)
    if not batch.x.is_cpu:  # CUDA's sparse products are not repeatable, and MPS has none.
        return dropout(functional.normalize(batch.dense_x), rate, training)
    words = batch.unit_rows
    values = dropout(words.values(), rate, training)
    return torch.sparse_csr_tensor(
        words.crow_indices(), words.col_indices(), values, words.shape, check_invariants=False
    )
