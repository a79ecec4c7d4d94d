"""AutoAttend's network, which serves as supernet and as derived model."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

from torch import Tensor, nn

from lrgnn.autoattend.graph_ops import GraphDomain
from lrgnn.autoattend.space import ADD, ATTEND, POOLS, ZERO, AutoAttendSpace, Branch, Layer
from lrgnn.autoattend.text_ops import TextDomain
from lrgnn.core.space import Architecture
from lrgnn.data.batching import Batch
from lrgnn.nn.functional import dropout


class Network(nn.Module):
    """A chain of addition and attention layers (Guan et al., 2021).

    Args:
        architecture: None gives the supernet, with weights for every op in every context.
        domain: What differs between graphs and text: the input, the ops and the output.
        sharing: Which context gives an op its own weights; see `_shared`.
    """

    def __init__(
        self,
        space: AutoAttendSpace,
        architecture: Architecture | None,
        domain: GraphDomain | TextDomain,
        sharing: str,
    ) -> None:
        super().__init__()
        self.space, self.sharing = space, sharing
        self.ends = domain  # the name under which its weights are stored
        self.bfloat16_width = domain.hidden if isinstance(domain, TextDomain) else 0
        self.chain = None if architecture is None else space.chain(architecture)
        names = (
            dict(self._every_op())
            if self.chain is None
            else {
                name: branch.op
                for layer, names in zip(self.chain, self.op_names(self.chain), strict=True)
                for branch, name in zip(layer.branches, names, strict=True)
            }
        )
        self.ops = nn.ModuleDict({name: domain.op(op) for name, op in names.items() if op != ZERO})
        self.attentions = nn.ModuleList(domain.attention() for _ in range(space.layers))

    def forward(self, batch: Batch, chain: Sequence[Layer] | None = None) -> Tensor:
        """Logits [examples, outputs]. A supernet needs a chain; a derived network has its own."""
        chain = chain or self.chain
        assert chain is not None
        context: Any  # the batch, or a text's windows
        first, context = self.ends.enter(batch)
        states = [first]
        for index, (layer, names) in enumerate(zip(chain, self.op_names(chain), strict=True)):
            outputs = [
                self.ops[name](states[branch.source], context)
                for branch, name in zip(layer.branches, names, strict=True)
                if branch.op != ZERO
            ]
            if layer.kind == ADD:
                joined = sum(outputs[1:], outputs[0])
            else:
                joined = self.attentions[index](*outputs, context)
            states.append(dropout(self.ends.activate(joined), self.ends.dropout, self.training))
        return self.ends.leave(states[-1], context)

    def along(self, architecture: Architecture) -> Callable[[Batch], Tensor]:
        """One path through a supernet."""
        return partial(self, chain=self.space.chain(architecture))

    def op_names(self, chain: Sequence[Layer]) -> list[list[str]]:
        """Whose weights each branch of each layer uses. A derived network shares none."""
        kinds = [ADD, *(layer.kind for layer in chain)]
        return [
            [
                f"{target}_{place}" if self.chain else self._shared(b, target, kinds[b.source])
                for place, b in enumerate(layer.branches)
            ]
            for target, layer in enumerate(chain, start=1)
        ]

    def _shared(self, branch: Branch, target: int, source_kind: str) -> str:
        """Context-aware sharing: ops share weights only where their contexts agree too."""
        source_context = source_kind if self.sharing in ("full", "source") else ""
        target_context = branch.role if self.sharing in ("full", "target") else ""
        return f"{branch.op}_{branch.source}{source_context}_{target}{target_context}"

    def _every_op(self) -> Iterator[tuple[str, str]]:
        roles = "addend", "query", "key", "value"
        for target in range(1, self.space.layers + 1):
            for source, kind, role in product(range(target), (ADD, ATTEND), roles):
                if (source or kind == ADD) and (role != "query" or source == target - 1):
                    for op in POOLS[self.space.pool]:
                        yield self._shared(Branch(op, source, role), target, kind), op
