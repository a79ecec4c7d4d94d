"""command=export: a saved LRGNN network as one file of plain PyTorch and PyG, with its weights."""

import inspect
import json
import re
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch_geometric.data import Batch, Data

from lrgnn.config.builtins import USUAL_OPS
from lrgnn.config.schema import Config, op_spec
from lrgnn.core.errors import UserError
from lrgnn.core.files import write_atomically
from lrgnn.core.ownership import Outputs
from lrgnn.core.runtime import Compute
from lrgnn.core.specs import TARGET, blamed_on
from lrgnn.core.task import Classification, Regression
from lrgnn.core.tensors import save_tensors
from lrgnn.data.graphs import Layout, Schema
from lrgnn.method.learner import Lrgnn
from lrgnn.method.space import READOUT, Node, used_nodes
from lrgnn.nn.ensemble import Ensemble
from lrgnn.predict import plain
from lrgnn.predict.pyg_network import PygNetwork, beyond_tensors, input_design, known_colours
from lrgnn.train.learner import make_learner
from lrgnn.train.saved import load_model

_RENAMED = {
    r"\.nodes\.": ".",
    r"\.candidates\.\w+": "",
    r"\.ops\.(\w+)\.op\b": r".\1",
    r"(readout|colours)\.(norm|embed)": r"\1_\2",
    r"columns\.linear": "columns_linear",
    r"readout\.readout": "readout",
    r"embed_edges\.linear": "embed_edges",
}


def export(config: Config) -> None:
    checkpoint, out = (Path(str(path)).expanduser() for path in (config.checkpoint, config.output))
    code, weights = out / "model.py", out / "weights.safetensors"
    if out.is_file() or (out / "model.json").exists():
        raise UserError(f"output={out} is a file or a saved model. Choose another folder.")
    outputs = Outputs.of("export", out, config.overwrite)
    outputs.check(code.name, weights.name)
    with Compute().applied():
        saved, network = load_model(checkpoint, config.trusted)
        learner = make_learner(saved.model, saved.training)
        if not isinstance(learner, Lrgnn):
            raise UserError(f"command=export is for LRGNN, and this is model={saved.model.name}.")
        learner = learner.restored(saved.architecture, str(checkpoint), config.trusted)
        members = learner.members
        if parts := [*beyond_tensors(saved.schema), *(op for m in members for op in _own_ops(m))]:
            raise UserError(f"command=export cannot write {', '.join(dict.fromkeys(parts))}.")
        design, tensors = (
            json.dumps(_design(members, saved.schema)),
            _tensors(network, saved.schema),
        )
        exported, reference = plain.Model(json.loads(design)), PygNetwork(network, saved.schema)
        batch = trial_graphs(saved.schema, (2, 7, 15, 31))
        with blamed_on("The plain form of this network"), torch.no_grad():
            exported.load_state_dict(tensors)
            ours, theirs = reference(batch), exported.eval()(batch)
    if not (gap := float((ours - theirs).abs().max())) <= 2e-3 * float(ours.abs().max()) + 1e-6:
        raise UserError(
            "The export's outputs differ from the model's, so none is written. "
            "An op that you added to lrgnn also needs its plain form in predict/plain.py."
        )
    with outputs.staged(code.name) as folder:
        save_tensors(folder / weights.name, tensors, {"design": design})
        write_atomically(folder / code.name, Path(plain.__file__).read_bytes())
    print(f"Wrote {code} and {weights}. On sample graphs it matches the model to {gap:.1g}.")


def _own_ops(learner: Lrgnn) -> list[str]:
    """Norms and activations of torch.nn with plain arguments can be written by name."""
    return [
        f"{group} {spec.get(TARGET, name)}"
        for group, specs in learner.describe().get("classes", {}).items()
        for name, spec in specs.items()
        if group not in USUAL_OPS
        or spec.keys() != {TARGET}
        or not re.fullmatch(r"torch\.nn\.[\w.]+", spec[TARGET])
    ]


def _tensors(network: nn.Module, schema: Schema) -> dict[str, torch.Tensor]:
    tensors = {"known_colours": known_colours(schema)}
    for name, tensor in network.state_dict().items():
        for pattern, replacement in _RENAMED.items():
            name = re.sub(pattern, replacement, name)
        tensors["members." + ("0." if not isinstance(network, Ensemble) else "") + name] = tensor
    return tensors


def _design(members: list[Lrgnn], schema: Schema) -> dict[str, Any]:
    task, layout = schema.task, schema.layout or Layout()
    return input_design(schema) | {
        "outputs": task.classes if isinstance(task, Classification) else task.names,
        "scales": task.scales if isinstance(task, Regression) else schema.calibration.slope,
        "shifts": task.means if isinstance(task, Regression) else schema.calibration.bias,
        "columns": {"nodes": layout.nodes, "edges": layout.edges},
        "one_hot": _one_hot_forms(schema),
        "node_width": schema.node_width,
        "edge_width": schema.edges and schema.edges.width,
        "maxpool_sees_edges": schema.rules.maxpool_sees_edges,
        "members": list(map(_member, members)),
    }


def _one_hot_forms(schema: Schema) -> list[tuple[Any, ...]]:
    """The fields whose labels PyG may give one-hot, with their ranges and the other columns."""
    forms: list[tuple[Any, ...]] = []
    layout, nodes, edges = schema.layout or Layout(), schema.nodes, schema.edges
    if nodes.vocabularies and not (nodes.degrees or layout.nodes):
        ranges = schema.label_ranges or [(known[0], known[-1]) for known in nodes.vocabularies]
        forms.append(("x", "node_labels", ranges, len(nodes.means) - schema.loops))
    if edges and not layout.edges:
        own = edges.vocabularies[: len(edges.vocabularies) - schema.directed]
        attributes = len(edges.means) - (schema.weights == "adjacency and feature")
        if own:
            ranges = [(known[0], known[-1]) for known in own]
            forms.append(("edge_attr", "edge_labels", ranges, attributes))
    return forms


def _member(learner: Lrgnn) -> dict[str, Any]:
    space, chosen, settings = learner.space, dict(learner.architecture or {}), learner.settings

    def pointwise(kind: str, option: str) -> tuple[str, bool]:
        name = op_spec(kind, option, space.classes)[TARGET].rpartition(".")[2]
        name = {"BatchNorm": "BatchNorm1d"}.get(name, name)
        parameters = inspect.signature(getattr(nn, name)).parameters
        return name, bool({"num_features", "normalized_shape"} & {*parameters})

    def described(node: Node) -> dict[str, Any]:
        ops: dict[str, Any] = USUAL_OPS | {kind: chosen[name] for kind, name in node.ops.items()}
        ops["pointwise"] = [pointwise(kind, ops.pop(kind)) for kind in USUAL_OPS]
        return ops | {"index": node.index, "sources": node.sources(chosen)}

    cells = [[described(n) for n in c if n.index in used_nodes(c, chosen)] for c in space.cells]
    return {
        **learner.training.model_dump(include={"hidden", "dropout", "encodings", "virtual_node"}),
        **settings.model_dump(
            include={"readout_norm", "readout_dropout", "head_width", "feed_forward"}
        ),
        "lstm_width": None if settings.lstm_width == "wide" else settings.lstm_width,
        "head_activation": settings.head_activation,
        "deeper": settings.head_layers - 1,
        "modern": learner.is_modern,
        "cells": cells,
        "readout": chosen.get(READOUT),
    }


def trial_graphs(schema: Schema, sizes: tuple[int, ...]) -> Batch:
    """Random graphs in the form that a model reads."""

    def drawn(own: Any, rows: int, name: str, labels_name: str, added: tuple[int, int]) -> Any:
        vocabularies = own.vocabularies[: len(own.vocabularies) - added[0]]
        means, scales = torch.tensor([own.means, own.scales])[:, : len(own.means) - added[1]]
        labels = [torch.tensor(each)[torch.randint(len(each), (rows,))] for each in vocabularies]
        fields = {name: means + scales * torch.rand(rows, len(means))} if len(means) else {}
        if labels:
            fields[labels_name if fields else name] = torch.stack(labels, 1)
        return fields

    def graph(size: int) -> Data:
        fields = {"edge_index": torch.randint(size, (2, 2 * size)), "num_nodes": size}
        if not schema.nodes.degrees:
            fields |= drawn(schema.nodes, size, "x", "node_labels", (0, schema.loops))
        if schema.edges:
            added = schema.directed, schema.weights == "adjacency and feature"
            fields |= drawn(schema.edges, 2 * size, "edge_attr", "edge_labels", added)
        fields |= {"edge_weight": torch.rand(2 * size)} if schema.weights else {}
        fields |= {name: torch.rand(1) for name in (schema.layout or Layout()).examples}
        return Data.from_dict(fields)

    return Batch.from_data_list(list(map(graph, sizes)))
