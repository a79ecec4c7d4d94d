"""Trying the user's own ops and block on one batch, before any long work."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from lrgnn.config.builtins import OP_GROUPS, USUAL_OPS
from lrgnn.config.schema import op_spec
from lrgnn.core.errors import UserError
from lrgnn.core.specs import blamed_on
from lrgnn.data.batching import Batch
from lrgnn.data.graphs import Schema
from lrgnn.method.aggregators import EdgeEmbedding
from lrgnn.method.merges import Input
from lrgnn.method.mixed_op import Mixture
from lrgnn.method.ops import make_aggregator, make_merge, make_pointwise, make_readout
from lrgnn.method.space import LrgnnSpace
from lrgnn.train.networks import SearchedLearner


def check_own_ops(
    learner: SearchedLearner, batch: Batch, schema: Schema, sizes: Sequence[int]
) -> list[str]:
    """At each of these hidden sizes. Returns notes on what the ops will not use."""
    notes = []
    for hidden in sizes if learner.space.block_spec else ():
        with blamed_on(f"block._target_={learner.space.block_spec['_target_']}"):
            supernet = learner.supernet(schema, hidden, 0.0).to(batch.x.device)
            supernet(batch, _every_option(learner.space, batch.x)).sum().backward()
    for group in OP_GROUPS:
        specs = learner.space.classes.get(group, {})
        for name, hidden in ((name, hidden) for name in specs for hidden in sizes):
            with blamed_on(f"{group}.{name} at hidden size {hidden}"):
                op = _try_op(
                    group, op_spec(group, name, learner.space.classes), hidden, batch, schema
                )
                nn.ModuleDict({name: op})
            if schema.edges and not getattr(op, "takes_edges", True):
                notes.append(
                    f"{group}.{name} takes no edge_attr, and so ignores the edges' features"
                )
    return list(dict.fromkeys(notes))


def _every_option(space: LrgnnSpace, like: torch.Tensor) -> Mixture:
    return {d.name: dict.fromkeys(d.options, like.new_tensor(0.5)) for d in space.decisions}


def _try_op(
    group: str, spec: dict[str, Any], hidden: int, batch: Batch, schema: Schema
) -> nn.Module:
    device = batch.x.device
    x = torch.rand(len(batch.x), hidden, device=device, requires_grad=True)
    batch = EdgeEmbedding(schema.edges, hidden).to(device)(batch)
    if group == "merge":
        op: nn.Module = make_merge(spec, 2, hidden).to(device)
        output = op({0: Input(x, None), 1: Input(x, x.mean())}, len(x))
    else:
        if group == "readout":
            op = make_readout(spec, hidden)
        elif group in USUAL_OPS:
            op = make_pointwise(spec, hidden)
        else:
            op = make_aggregator(spec, hidden, schema.edges is not None)
        output = op.to(device)(x, batch)
    found, wanted = list(output.shape), [len(batch if group == "readout" else x), hidden]
    if found != wanted:
        raise UserError(f"it gives {found} where {wanted} is needed.")
    if not output.isfinite().all():
        raise UserError("its output is not finite.")
    output.sum().backward()
    return op
