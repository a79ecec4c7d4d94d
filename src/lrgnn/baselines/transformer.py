"""GraphTrans, small variant: GCN layers, then a Transformer whose extra token is the readout."""

import torch
from torch import Tensor, nn

from lrgnn.baselines.stacks import StackLayer
from lrgnn.config.settings import GAT_HEADS, TrainConfig
from lrgnn.data.batching import Batch

_TRANSFORMER_LAYERS = 4


class GraphTrans(nn.Module):
    """GraphTrans (Wu et al., 2021): GCN layers, then a Transformer with a readout token."""

    def __init__(self, layers: int, training: TrainConfig) -> None:
        super().__init__()
        hidden = training.hidden
        self.blocks = nn.ModuleList(StackLayer("gcn", training) for _ in range(layers))
        self.token = nn.Parameter(torch.randn(1, 1, hidden))
        self.transformer = nn.ModuleList(_layer(training) for _ in range(_TRANSFORMER_LAYERS))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        for block in self.blocks:
            x = block(x, batch)
        # Graphs are padded only to others of about their size. Padding all to the largest is
        # what runs out of memory on DD.
        bands = (2 * batch.sizes.log2()).ceil()
        graphs = x.new_empty(len(batch), x.shape[1])
        for band in bands.unique():
            members = (bands == band).nonzero().flatten()
            read = self._read(x, batch.node_starts[members], batch.sizes[members])
            graphs[members] = read.to(x.dtype)
        return graphs

    def _read(self, x: Tensor, starts: Tensor, sizes: Tensor) -> Tensor:
        ranks = torch.arange(-1, int(sizes.max()), device=x.device)  # -1 is the token
        places = (starts.unsqueeze(1) + ranks[1:]).clamp(max=len(x) - 1)
        nodes = x.index_select(0, places.flatten()).view(*places.shape, -1)
        sequences = torch.cat([self.token.expand(len(sizes), -1, -1), nodes], dim=1).transpose(0, 1)
        for layer in self.transformer:
            sequences = layer(sequences, src_key_padding_mask=ranks >= sizes.unsqueeze(1))
        return sequences[0]


def _layer(training: TrainConfig) -> nn.Module:
    # With dropout on the attention weights, or batch_first in evaluation, torch would build the
    # whole attention matrix.
    hidden = training.hidden
    layer = nn.TransformerEncoderLayer(hidden, GAT_HEADS, 2 * hidden, training.dropout)
    layer.self_attn.dropout = 0.0
    return layer
