"""AutoAttend on text. Each op maps [windows, tokens, hidden] and the windows to the same shape.

No op lets padding reach a token, so a text's output does not depend on its batch.
"""

import math
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

from lrgnn.autoattend.gru import bidirectional_gru
from lrgnn.config.settings import ATTENTION_HEADS, ModelConfig
from lrgnn.core.tensors import to_device
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Schema
from lrgnn.nn.functional import dropout, in_full_precision, segment_max


class Windows(NamedTuple):
    owners: Tensor  # [windows]: each one's text
    lengths: Tensor  # [windows], on the host
    padding: Tensor | None  # [windows, tokens, 1]; None if all are full
    texts: int

    def filled(self, x: Tensor, value: float) -> Tensor:
        return x if self.padding is None else x.masked_fill(self.padding, value)


def cut_windows(batch: Batch, size: int, stride: int) -> tuple[Tensor, Windows]:
    """Each window's word codes. Windows slide over a text until one reaches its end."""
    assert batch.host_sizes is not None
    sizes, device = torch.from_numpy(batch.host_sizes), batch.codes.device
    counts = 1 + ((sizes - size).clamp(min=0) + stride - 1) // stride
    owners = torch.repeat_interleave(counts)
    offsets = stride * (torch.arange(len(owners)) - (counts.cumsum(0) - counts)[owners])
    lengths = (sizes[owners] - offsets).clamp(max=size)
    steps = torch.arange(int(lengths.max()))
    places = ((sizes.cumsum(0) - sizes)[owners] + offsets).unsqueeze(1) + steps
    is_padding = (steps >= lengths.unsqueeze(1)).unsqueeze(2)
    padding = to_device(is_padding, device) if is_padding.any() else None
    codes = batch.codes[to_device(places.clamp(max=len(batch.codes) - 1), device), 0]
    return codes, Windows(to_device(owners, device), lengths, padding, len(sizes))


class TextDomain(nn.Module):
    """How texts enter and leave the chain, and its ops on them."""

    vectors: Tensor

    def __init__(self, schema: Schema, hidden: int, rate: float, settings: ModelConfig) -> None:
        super().__init__()
        vocabulary = schema.vocabulary
        assert vocabulary is not None
        self.hidden, self.dropout, self.window = hidden, rate, (settings.window, settings.stride)
        self.embed = self.project = None
        if not vocabulary.vectors_only:
            self.embed = nn.Embedding(len(vocabulary.words) + 1, hidden)  # the last: unknown words
            # Small, so that a rare word says little until training has moved it.
            nn.init.normal_(self.embed.weight, std=0.1 / math.sqrt(hidden))
        if width := vocabulary.vector_width:  # Given vectors stay fixed; the learned are added.
            self.project = nn.Linear(width, hidden)
            self.register_buffer("vectors", torch.zeros(len(vocabulary.words) + 1, width))
            if vocabulary.vectors is not None:
                self.vectors[:-1] = torch.from_numpy(vocabulary.vectors)
        self.classifier = nn.Linear(hidden, schema.task.outputs)

    def op(self, name: str) -> nn.Module:
        if name.startswith("conv"):
            return Convolution(self.hidden, int(name[-1]))
        return {"identity": Identity, "maxpool": MaxPool, "gru": Gru}[name](self.hidden)

    def attention(self) -> nn.Module:
        return SentenceAttention(self.hidden)

    def enter(self, batch: Batch) -> tuple[Tensor, Windows]:
        codes, windows = cut_windows(batch, *self.window)
        terms = [self.embed(codes)] if self.embed else []
        terms += [self.project(self.vectors[codes])] if self.project else []
        x = sum(terms[1:], terms[0])
        return dropout(x, self.dropout, self.training), windows

    def activate(self, x: Tensor) -> Tensor:
        return x

    def leave(self, x: Tensor, windows: Windows) -> Tensor:
        peaks = windows.filled(x, -math.inf).max(dim=1).values
        return self.classifier(segment_max(peaks, windows.owners, windows.texts))


class Identity(nn.Identity):
    """The input, unchanged."""

    def forward(self, x: Tensor, *_: Windows) -> Tensor:
        return x


class Convolution(nn.Module):
    """Layer norm, a convolution over `width` tokens, and ReLU."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.width, self.norm = width, nn.LayerNorm(hidden)
        self.linear = nn.Linear(width * hidden, hidden)

    def forward(self, x: Tensor, windows: Windows) -> Tensor:
        x = self.norm(x)
        if self.width > 1:  # One product is quicker than Conv1d at ever-changing lengths.
            x = _WithNeighbours.apply(windows.filled(x, 0.0))
        return self.linear(x).relu()


class _WithNeighbours(torch.autograd.Function):
    """Each token between the one before and the one after it. Slices would copy far more."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return functional.pad(x, (0, 0, 1, 1)).unfold(1, 3, 1).mT.flatten(2).contiguous()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        as_before, own, as_after = grad.chunk(3, dim=2)
        total = own.clone()
        total[:, :-1] += as_before[:, 1:]
        total[:, 1:] += as_after[:, :-1]
        return total


class MaxPool(nn.Module):
    """Layer norm, then the maximum over three tokens."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(hidden)

    def forward(self, x: Tensor, windows: Windows) -> Tensor:
        # As an image with its channels last, which is the layout that torch pools quickly.
        image = windows.filled(self.norm(x), -math.inf).unsqueeze(2).permute(0, 3, 1, 2)
        pooled = functional.max_pool2d(image, (3, 1), stride=1, padding=(1, 0))
        return windows.filled(pooled.permute(0, 2, 3, 1).squeeze(2), 0.0)


class Gru(nn.Module):
    """Layer norm, then a bidirectional GRU (Cho et al., 2014) of half the width each way."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(hidden)
        self.gru = nn.GRU(hidden, hidden // 2, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor, windows: Windows) -> Tensor:
        if x.is_cpu:
            return bidirectional_gru(self.gru, self.norm(x), windows.padding)
        if windows.padding is None:
            return self.gru(self.norm(x))[0]
        # Sorted here, since torch would wait for the device to restore the order.
        lengths, order = windows.lengths.sort(descending=True)
        packed = rnn.pack_padded_sequence(self.norm(x)[to_device(order, x.device)], lengths, True)
        output = rnn.pad_packed_sequence(self.gru(packed)[0], batch_first=True)[0]
        return output[to_device(order.argsort(), x.device)]


class SentenceAttention(nn.Module):
    """Multi-head scaled dot product with no projections, then layer norm."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.heads, self.norm = math.gcd(ATTENTION_HEADS, hidden), nn.LayerNorm(hidden)

    def forward(self, query: Tensor, key: Tensor, value: Tensor, windows: Windows) -> Tensor:
        # In bfloat16 the CPU calls oneDNN for each head of each text, which is many times slower.
        dtype = self.norm.weight.dtype if query.is_cpu else None
        query, key, value = (
            part.to(dtype=dtype).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (query, key, value)
        )
        visible = None if windows.padding is None else ~windows.padding.transpose(1, 2).unsqueeze(1)
        with in_full_precision(query) if query.is_cpu else nullcontext():
            attended = functional.scaled_dot_product_attention(query, key, value, visible)
        return self.norm(attended.transpose(1, 2).flatten(2))
