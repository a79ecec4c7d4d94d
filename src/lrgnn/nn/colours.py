"""A graph's Weisfeiler-Lehman colours as a vector, beside the readout."""

import torch
from torch import Tensor, nn

from lrgnn.data.batching import Batch
from lrgnn.data.colours import Palette
from lrgnn.nn.norm import BatchNorm


class ColourBag(nn.Module):
    """The sum of the embeddings of a graph's marks: [graphs, hidden].

    Divided by the root of the graph's size, it is a linear map of the kernel's own features.
    """

    def __init__(self, palette: Palette, hidden: int, dropout: float) -> None:
        super().__init__()
        self.unknown, self.dropout = len(palette.marks), dropout
        self.embed = nn.EmbeddingBag(self.unknown + 1, hidden, mode="sum", padding_idx=self.unknown)
        nn.init.normal_(self.embed.weight[:-1], std=0.01)  # Rare marks must start out silent.
        self.norm = BatchNorm(hidden)

    def forward(self, batch: Batch) -> Tensor:
        marks = batch.marks
        assert marks is not None
        scale = batch.sizes.sqrt()
        if self.training:
            dropped = torch.rand(marks.shape, device=marks.device) < self.dropout
            marks, scale = marks.masked_fill(dropped, self.unknown), scale * (1 - self.dropout)
        total = self.embed(marks.flatten(), batch.node_starts * marks.shape[1])
        return self.norm(total / scale.unsqueeze(1))
