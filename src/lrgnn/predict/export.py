"""command=export: a saved LRGNN network as one file of plain PyTorch and PyG, with its weights."""

import inspect
import re
import runpy
import tempfile
from dataclasses import asdict
from pathlib import Path
from pprint import pformat
from typing import Any

import jinja2
import torch
from torch import nn
from torch_geometric.data import Batch, Data

from lrgnn.config.builtins import USUAL_OPS
from lrgnn.config.schema import Config, op_spec
from lrgnn.core.errors import UserError
from lrgnn.core.files import write_atomically
from lrgnn.core.runtime import Compute
from lrgnn.core.specs import TARGET
from lrgnn.core.task import Classification, Regression
from lrgnn.core.tensors import save_tensors
from lrgnn.data.features import colours, walks
from lrgnn.data.graphs import Layout, Schema
from lrgnn.models.lrgnn.learner import Lrgnn
from lrgnn.models.lrgnn.space import READOUT, used_nodes
from lrgnn.models.pyg_network import PygNetwork, beyond_tensors, input_encodings
from lrgnn.models.saved import load_model
from lrgnn.nn import tensor_inputs
from lrgnn.nn.ensemble import Ensemble
from lrgnn.train.learner import make_learner

_HEADER = '"""A network found by LRGNN'
_RENAMED = {
    r"cells\.(\d+)\.nodes\.(\d+)": r"cell\1_node\2",
    r"\.candidates\.\w+": "",
    r"\.ops\.(\w+)\.op\b": r".\1",
    r"readout\.norm": "readout_norm",
    r"readout\.readout": "readout",
    r"embed_edges\.linear": "embed_edges",
    r"^(\d+)\.": r"members.\1.",
}


def export(config: Config) -> None:
    checkpoint, out = (Path(str(path)).expanduser() for path in (config.checkpoint, config.output))
    code, weights = out / "model.py", out / "weights.safetensors"
    is_ours = code.is_file() and code.read_bytes().startswith(_HEADER.encode())
    if (
        out.is_file()
        or (out / "model.json").exists()
        or (not is_ours and (code.exists() or weights.exists()))
    ):
        raise UserError(f"output={out} holds other files of those names. Choose another folder.")
    with Compute().applied(), tempfile.TemporaryDirectory() as scratch:
        saved, network = load_model(checkpoint, config.trusted)
        learner = make_learner(saved.model, saved.training)
        if not isinstance(learner, Lrgnn):
            raise UserError(f"command=export is for LRGNN, and this is model={saved.model.name}.")
        learner = learner.restored(saved.architecture, str(checkpoint), config.trusted)
        members = [learner.member(number) for number in range(saved.training.ensemble)]
        if parts := [*beyond_tensors(saved.schema), *(op for m in members for op in _own_ops(m))]:
            raise UserError(f"command=export cannot write {', '.join(dict.fromkeys(parts))}.")
        write_atomically(Path(scratch, code.name), _source(members, saved.schema))
        save_tensors(Path(scratch, weights.name), _tensors(network, saved.schema))
        gap = _compare(Path(scratch, code.name), PygNetwork(network, saved.schema))
        for path in code, weights:
            write_atomically(path, Path(scratch, path.name).read_bytes())
    print(f"Wrote {code} and {weights}. On trial graphs its outputs differ by at most {gap:.1g}.")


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
    tensors = {}
    for name, tensor in network.state_dict().items():
        for pattern, replacement in _RENAMED.items():
            name = re.sub(pattern, replacement, name)
        tensors[name if isinstance(network, Ensemble) else f"members.0.{name}"] = tensor
    known = [each.known for each in schema.featurizers if isinstance(each, colours.WlFeatures)]
    return tensors | ({"known_colours": torch.tensor(known[0], dtype=torch.int64)} if known else {})


def _source(members: list[Lrgnn], schema: Schema) -> str:
    task, layout, features = (
        schema.task,
        schema.layout or Layout(),
        {f.name: f for f in schema.featurizers},
    )
    designs = [_design(each) for each in members]
    distinct = list({repr(each): each for each in designs}.values())
    nodes = [node for design in distinct for cell in design["cells"] for node in cell]
    columns: Any = features.get("columns")
    inputs = inspect.getsource(tensor_inputs)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lrgnn.predict"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # The user's own names enter only through this filter, and so only as string literals.
    environment.filters["literal"] = lambda value: pformat(
        value, width=96, compact=True, sort_dicts=False
    )
    text = environment.get_template("model.py.jinja").render(
        designs=distinct,
        members=[distinct.index(each) for each in designs],
        used={kind: {node.get(kind) for node in nodes} for kind in ("merge", "aggregator")}
        | {"readout": {design["readout"] for design in distinct}},
        schema=schema,
        encodings=input_encodings(schema),
        outputs=task.classes if isinstance(task, Classification) else task.names,
        units=task if isinstance(task, Regression) else None,
        layout=layout,
        features=features,
        columns=columns and asdict(columns.encoding),
        faintest=walks.FAINTEST,
        reader=inputs[inputs.index("class Graph") :],
        wl="\n\n".join(
            inspect.getsource(getattr(colours, n)) for n in ("counted_colours", "mix", "look_up")
        ),
    )
    return re.sub(r"\n{4,}", "\n\n\n", text)


def _design(learner: Lrgnn) -> dict[str, Any]:
    space, chosen = learner.space, dict(learner.architecture or {})

    def constructor(kind: str, option: str) -> str:
        name = op_spec(kind, option, space.classes)[TARGET].rpartition(".")[2]
        name = {"BatchNorm": "BatchNorm1d"}.get(name, name)
        parameters = inspect.signature(getattr(nn, name)).parameters
        return f"nn.{name}({'hidden' * bool({'num_features', 'normalized_shape'} & {*parameters})})"

    def described(node: Any) -> dict[str, Any]:
        ops = USUAL_OPS | {kind: chosen[name] for kind, name in node.ops.items()}
        ops |= {kind: constructor(kind, ops[kind]) for kind in USUAL_OPS}
        return ops | {"index": node.index, "sources": node.sources(chosen)}

    return {
        "cells": [
            [described(n) for n in cell if n.index in used_nodes(cell, chosen)]
            for cell in space.cells
        ],
        "readout": chosen[READOUT],
        "modern": learner.is_modern,
        "model": learner.settings,
        "train": learner.training,
    }


def _compare(code: Path, reference: PygNetwork) -> float:
    batch = trial_graphs(reference.schema, (2, 7, 15, 31))
    try:
        exported = runpy.run_path(str(code))["load"]()
    except NameError as error:  # An op was added to conf/, and not to model.py.jinja.
        raise UserError(f"command=export has no plain form of the op {error.name}.") from None
    with torch.no_grad():
        ours, theirs = reference(batch), exported(batch)
    if not torch.allclose(ours, theirs, rtol=1e-3, atol=1e-3 * float(ours.abs().max()) + 1e-6):
        raise UserError(
            "The exported network's outputs differ from the model's, so none is written."
        )
    return float((ours - theirs).abs().max())


def trial_graphs(schema: Schema, sizes: tuple[int, ...]) -> Batch:
    """Random graphs in the form that a model reads."""

    def drawn(
        encoding: Any, rows: int, name: str, labels_name: str, ends: tuple[int, int]
    ) -> dict[str, Any]:
        vocabularies = encoding.vocabularies[: len(encoding.vocabularies) - ends[0]]
        means, scales = (
            torch.tensor(each[: len(each) - ends[1]]) for each in (encoding.means, encoding.scales)
        )
        labels = [torch.tensor(each)[torch.randint(len(each), (rows,))] for each in vocabularies]
        fields = {name: means + scales * torch.rand(rows, len(means))} if len(means) else {}
        return fields | (
            {labels_name if fields else name: torch.stack(labels, 1)} if labels else {}
        )

    def graph(size: int) -> Data:
        fields = {"edge_index": torch.randint(size, (2, 2 * size)), "num_nodes": size}
        if not schema.nodes.degrees:
            fields |= drawn(schema.nodes, size, "x", "node_labels", (0, 0))
        if schema.edges:
            added = schema.directed, schema.weights == "adjacency and feature"
            fields |= drawn(schema.edges, 2 * size, "edge_attr", "edge_labels", added)
        fields |= {"edge_weight": torch.rand(2 * size)} if schema.weights else {}
        return Data.from_dict(
            fields | {n: torch.rand(1) for n in (schema.layout or Layout()).examples}
        )

    return Batch.from_data_list(list(map(graph, sizes)))
