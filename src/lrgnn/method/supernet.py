"""LRGNN's supernet (Wei et al., 2023, Section 3.3 and Algorithm 1)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from lrgnn.config.builtins import OP_GROUPS
from lrgnn.config.schema import op_spec
from lrgnn.config.settings import ModelConfig
from lrgnn.core.space import Architecture, Decision
from lrgnn.core.specs import TARGET, Spec, arguments, resolve
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Schema
from lrgnn.method.aggregators import EdgeEmbedding
from lrgnn.method.blocks import (
    Block,
    BlockParts,
    PostprocessingBlock,
    normed_layer,
    two_layers,
)
from lrgnn.method.merges import Input, Merge
from lrgnn.method.mixed_op import MixedOp, Mixture, one_hot
from lrgnn.method.ops import make_aggregator, make_merge, make_pointwise, make_readout
from lrgnn.method.readouts import Normalised
from lrgnn.method.space import ON, READOUT, Cell, LrgnnSpace, Node, needed_nodes, used_nodes
from lrgnn.nn.functional import encoded_linear, in_full_precision
from lrgnn.nn.head import PredictionHead

# A supernet's activations grow as nodes x hidden x (nodes of a cell)^2. Past this, about 0.8 GB,
# only each node's output is kept, and the rest is computed again in the backward pass.
RECOMPUTE_ABOVE = 80_000_000


@dataclass(frozen=True)
class Blueprint:
    """All that a `Supernet` is built from. With an architecture it gives the derived network."""

    space: LrgnnSpace
    architecture: Architecture | None
    schema: Schema
    settings: ModelConfig
    hidden: int
    dropout: float
    code_dropout: float = 0.0
    virtual_node: bool = False
    encodings: bool = True

    @property
    def is_modern(self) -> bool:
        return self.settings.block == "modern"

    def mixed_op(self, name: str) -> MixedOp:
        (decision,) = (each for each in self.space.decisions if each.name == name)
        held = decision.options if self.architecture is None else [self.architecture[name]]
        return MixedOp(name, {option: self.op(decision, option) for option in held})

    def op(self, decision: Decision, option: str) -> nn.Module:
        kind, hidden = decision.kind, self.hidden
        if kind not in OP_GROUPS:
            return self.block_class.decisions[kind][option](hidden)
        spec = op_spec(kind, option, self.space.classes)
        if kind == "merge":
            (slots,) = {
                n.index for cell in self.space.cells for n in cell if n.merge == decision.name
            }
            return self.merge(spec, slots)
        if kind == "aggregator":
            edges, in_maximum = self.schema.edges is not None, self.schema.rules.maxpool_sees_edges
            return make_aggregator(spec, hidden, edges, with_edge_features=in_maximum)
        return self.readout(spec) if kind == "readout" else make_pointwise(spec, hidden)

    @property
    def block_class(self) -> type[Block]:
        return resolve(self.space.block_spec[TARGET]) if self.space.block_spec else Block

    def block(self, node: Node) -> nn.Module:
        hidden, ops = self.hidden, {kind: self.mixed_op(name) for kind, name in node.ops.items()}
        if node.aggregator is None:
            layers = normed_layer(hidden) if self.is_modern else two_layers(hidden, hidden)
            return PostprocessingBlock(ops["merge"], layers)
        optional = self.is_modern, self.settings.feed_forward, self.virtual_node
        parts = BlockParts(ops, hidden, self.dropout, *optional)
        return self.block_class(parts, **arguments(self.space.block_spec or {}))

    def merge(self, spec: Spec, slots: int) -> Merge:
        merge = make_merge(spec, slots, self.hidden, self.settings.lstm_width)
        return merge.bare() if self.is_modern else merge

    def readout(self, spec: Spec) -> nn.Module:
        readout = make_readout(spec, self.hidden)
        return Normalised(readout, self.hidden) if self.settings.readout_norm else readout


class Supernet(PredictionHead):
    """The framework of Figure 3: pre-processing, cells of blocks, a readout and a prediction head.

    Each decision is a `MixedOp` that holds all its candidates. A derived network is this same class
    with one candidate in each, so the two cannot disagree.

    Args:
        blueprint: The space, the sizes, and for a derived network its architecture.
    """

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        schema, hidden = blueprint.schema, blueprint.hidden
        self.mixture = one_hot(blueprint.architecture or {})
        # The user's own ops may not expect bfloat16.
        self.bfloat16_width = 0 if blueprint.space.has_own_ops else hidden
        self.preprocess = (
            nn.Sequential(nn.Linear(schema.node_width, hidden))
            if blueprint.is_modern
            else two_layers(schema.node_width, hidden)
        )
        self._unused_columns = 0 if blueprint.encodings else schema.node_width - schema.nodes.width
        self.embed_edges = EdgeEmbedding(schema.edges, hidden)
        self.cells = nn.ModuleList(_CellModule(cell, blueprint) for cell in blueprint.space.cells)
        self.readout = blueprint.mixed_op(READOUT) if blueprint.space.has_readout else None
        self.add_head(schema, blueprint.settings, hidden, blueprint.dropout, blueprint.code_dropout)

    def forward(self, batch: Batch, mixture: Mixture | None = None) -> Tensor:
        """Algorithm 1, from a batch of graphs to logits [examples, outputs].

        `mixture` has the weights c of Equation 1. A derived network needs none.
        """
        mixture = mixture or self.mixture
        x = self.node_states(batch, mixture)
        # A sum over a graph's nodes would lose its small terms in half precision.
        with in_full_precision(x):
            x = x.to(self.head.weight.dtype)
            if self.readout is None:  # The examples are nodes.
                return self.logits(x[batch.target_nodes], batch)
            return self.logits(self.readout(mixture, x, batch), batch)  # line 6

    def node_states(self, batch: Batch, mixture: Mixture | None = None) -> Tensor:
        """Algorithm 1, lines 1 to 5: the final state H^F of every node, [nodes, hidden]."""
        x, unused = batch.x, self._unused_columns
        x = functional.pad(x[:, :-unused], (0, unused)) if unused else x
        x = self.preprocess[1:](encoded_linear(self.preprocess[0], x, batch.codes))
        batch = self.embed_edges(batch)
        for cell in self.cells:
            x = cell(x, batch, mixture or self.mixture)
        return x

    def along(self, architecture: Architecture) -> Callable[[Batch], Tensor]:
        """One path through a supernet."""
        return partial(self, mixture=one_hot(architecture))

    def share_merges_between_cells(self) -> None:
        """Cells that make the same decisions, as Repeat's do, get the same weights for merging."""
        merges: dict[str, MixedOp] = {}
        for block in self._blocks():
            block.merge = merges.setdefault(block.merge.decision, block.merge)

    def tie_merges(self) -> None:
        """Share one linear map among a node's merges, so that their outputs are comparable."""
        for block in self._blocks():
            merges = block.merge.candidates.values()
            linears = [
                each.linear for each in merges if isinstance(each, Merge) and not each.is_bare
            ]
            square = [each for each in linears if each.in_features == each.out_features]
            for linear in square[1:]:
                linear.weight, linear.bias = square[0].weight, square[0].bias

    def _blocks(self) -> list[Block | PostprocessingBlock]:
        return [each for each in self.modules() if isinstance(each, Block | PostprocessingBlock)]


class _CellModule(nn.Module):
    """A directed acyclic graph of blocks, in which each may take the output of any earlier one."""

    def __init__(self, cell: Cell, blueprint: Blueprint) -> None:
        super().__init__()
        self.cell, architecture = cell, blueprint.architecture
        self.is_supernet = architecture is None
        held = range(len(cell) + 1) if architecture is None else used_nodes(cell, architecture)
        self.nodes = nn.ModuleDict(
            {str(node.index): blueprint.block(node) for node in cell if node.index in held}
        )

    def forward(self, first: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        """Algorithm 1, lines 2 to 5."""

        def sources(node: Node) -> list[int]:
            return [source for source, name in enumerate(node.connections) if ON in mixture[name]]

        needed = needed_nodes(self.cell, sources)
        is_mixed = self.is_supernet and any(len(options) > 1 for options in mixture.values())
        recompute = is_mixed and first.numel() * len(self.cell) ** 2 > RECOMPUTE_ABOVE
        states = {0: first}
        for node in self.cell:
            if node.index in needed:
                inputs = {  # Equation 2
                    source: Input(states[source], mixture[node.connections[source]][ON])
                    for source in sources(node)
                }
                block: Callable[..., Tensor] = self.nodes[str(node.index)]
                if recompute:
                    block = partial(checkpoint, block, use_reentrant=False)
                states[node.index] = block(inputs, batch, mixture)
        return states[len(self.cell)]
