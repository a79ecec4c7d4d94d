"""The user's PyG transforms, applied alike in training and in prediction."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch_geometric.data import Data

from lrgnn.core.errors import UserError
from lrgnn.core.specs import TARGET, Spec, arguments, blamed_on, instantiate, resolve
from lrgnn.data.edges import restricted
from lrgnn.data.features.encoding import Encoding, Features
from lrgnn.data.graphs import Graphs, Transforms
from lrgnn.data.readers.pyg import from_pyg
from lrgnn.data.readers.pyg_fields import READ

_MAX_ENTRIES = 500_000_000  # of the one-hot features of all nodes


def with_transforms(graphs: Graphs, specs: Mapping[str, Spec]) -> Graphs:
    links = graphs.entry_features and graphs.entry_features[graphs.rows != graphs.columns]
    one_hot = partial(Encoding.one_hot, reading=graphs.reading)
    encodings = one_hot(graphs.node_features), one_hot(links) if links else None
    if graphs.nodes * encodings[0].width > _MAX_ENTRIES:
        raise UserError(
            f"Transforms need dense features, and these have over {_MAX_ENTRIES:,} entries."
        )
    return transformed(graphs, Transforms(dict(specs), *encodings))


def transformed(graphs: Graphs, transforms: Transforms) -> Graphs:
    """What a transform stores for each node under a new name joins `x`; for edges, `edge_attr`."""
    items = list(to_pyg(graphs, transforms.nodes, transforms.edges))
    before = set(items[0].keys())
    for name, spec in transforms.specs.items():
        with blamed_on(f"dataset.transforms.{name}"), torch.random.fork_rng(devices=[]):
            function = resolve(spec[TARGET])
            is_function = inspect.isfunction(function)
            apply = partial(function, **arguments(spec)) if is_function else instantiate(spec)
            for number, item in enumerate(items):
                torch.default_generator.manual_seed(0)  # whatever other graphs come with it
                items[number] = apply(item)
                if not isinstance(items[number], Data):
                    raise UserError(f"it gave a {type(items[number]).__name__}, not a Data.")
                if items[number].y is not None:
                    raise UserError(
                        "a transform cannot set y. Set it in your graphs, or choose a column of y "
                        "with dataset.targets."
                    )
    added = [key for key in sorted(items[0].keys()) if key not in (*before, *READ)]
    homes = {key: _home(key, items) for key in added}
    changed = from_pyg(graphs.name, [_joined(item, homes) for item in items], None)
    changed = restricted(changed, graphs.parallel)
    has_same_nodes = np.array_equal(changed.sizes, graphs.sizes)
    if graphs.loops is not None and not has_same_nodes:
        raise UserError(
            "dataset.transforms adds or removes nodes, which would lose the self-loops."
        )
    if graphs.example == "node" and not has_same_nodes:
        raise UserError("dataset.transforms adds or removes nodes, which are the examples here.")
    structure = "node_starts", "node_features", "row_starts", "columns", "gcn_weights"
    parts = {
        name: getattr(changed, name) for name in (*structure, "entry_features", "entry_weights")
    }
    notes = [
        f"the transforms' {key} " + (f"joins {home}" if home else "is not used")
        for key, home in homes.items()
    ]
    notes = [*(f"after the transforms, {note}" for note in changed.notes), *notes]
    return replace(
        graphs.noting(*notes).with_source(originals=()),
        **parts,
        transforms=transforms,
        computed={},
        entry_listed=None,
    )


def to_pyg(graphs: Graphs, nodes: Encoding, edges: Encoding | None) -> Iterator[Data]:
    """Labels become one-hot floats, since transforms join their columns to `x` in its type."""
    entries = torch.from_numpy(np.stack([graphs.columns, graphs.rows]))
    for number, (first, end) in enumerate(pairwise(graphs.node_starts.tolist())):
        span = np.arange(*graphs.row_starts[[first, end]])
        links = span[np.not_equal(*entries[:, span].numpy())]
        item = Data(edge_index=entries[:, links] - first, num_nodes=end - first)
        item.x = _dense(nodes, graphs.node_features[np.arange(first, end)])
        if edges and graphs.entry_features:
            item.edge_attr = _dense(edges, graphs.entry_features[links])
        if graphs.entry_weights is not None:
            item.edge_weight = torch.from_numpy(graphs.entry_weights[links]).float()
        original = graphs.source.originals[number] if graphs.source.originals else Data()
        for key in set(original.keys()) - {*READ, "batch", "ptr"}:
            if "edge" not in key:  # The edges are in another order now.
                item[key] = original[key]
        yield item


def _dense(encoding: Encoding, features: Features) -> torch.Tensor | None:
    return torch.from_numpy(encoding.dense(features)) if encoding.width else None


def _home(key: str, items: list[Data]) -> str | None:
    def has_a_row_for_each(size: str) -> bool:
        return all(getattr(i[key], "shape", ())[:1] == (getattr(i, size),) for i in items)

    if key.startswith("edge"):
        return "edge_attr" if has_a_row_for_each("num_edges") else None
    return "x" if has_a_row_for_each("num_nodes") else None


def _joined(item: Data, homes: Mapping[str, str | None]) -> Data:
    joined = Data(**{key: item[key] for key in READ if key in item} | {"num_nodes": item.num_nodes})
    for home in "x", "edge_attr":
        parts = [getattr(item, home), *(item[key] for key in homes if homes[key] == home)]
        columns = [p.unsqueeze(1) if p.dim() == 1 else p for p in parts if p is not None]
        joined[home] = torch.cat([part.float() for part in columns], dim=1) if columns else None
    return joined
