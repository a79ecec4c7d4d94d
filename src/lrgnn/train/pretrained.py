"""A saved network's weights as the start of a training on other data."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from lrgnn.data.features.encoding import Encoding
from lrgnn.data.graphs import ColumnKinds, Indices, Layout, Schema


@dataclass(frozen=True, eq=False)
class Pretrained:
    weights: dict[str, Tensor]
    schema: Schema
    learned: Indices | None = None  # the keys of the examples that it has learned, if known

    @torch.no_grad()
    def load_into(self, network: nn.Module, schema: Schema) -> list[str]:
        """Labels, words and WL features keep their weights by name. Returns the layers left new."""
        unfit = ["vectors"] + (["classifier"] if _outputs(schema) != _outputs(self.schema) else [])
        if _example_columns(schema) != _example_columns(self.schema):
            unfit.append("columns")
        left, before, after = [], _named_axes(self.schema), _named_axes(schema)
        for name, new in network.state_dict().items():
            old = None if set(name.split(".")) & set(unfit) else self.weights.get(name)
            ending = next((each for each in after if name.endswith(each)), None)
            if old is not None and ending in before and ending is not None:
                axis, places = after[ending][0], {k: p for p, k in enumerate(before[ending][1])}
                pairs = [(p, places[k]) for p, k in enumerate(after[ending][1]) if k in places]
                here, there = torch.tensor(pairs, dtype=torch.int64).view(-1, 2).T
                new.index_copy_(axis, here, old.index_select(axis, there))
                if not pairs:
                    left.append(name.rpartition(".")[0])
            elif old is not None and old.shape == new.shape:
                new.copy_(old)
            elif name != "vectors":
                left.append(name.rpartition(".")[0])
        return list(dict.fromkeys(left))


def _outputs(schema: Schema) -> tuple[object, ...]:
    return tuple(getattr(schema.task, key, None) for key in ("name", "names", "classes"))


def _example_columns(schema: Schema) -> list[tuple[str, str]]:
    return list((schema.layout or Layout()).examples.items())


def _named_axes(schema: Schema) -> dict[str, tuple[int, Sequence[Hashable]]]:
    """For the end of a weight's name: its axis that follows the data, and what each place means."""
    axes: dict[str, tuple[int, Sequence[Hashable]]] = {
        f"{each.name}.embed.weight": (0, getattr(each, "known", ()))
        for each in schema.featurizers
        if each.gives == "codes"
    }
    layout = schema.layout or Layout()
    if schema.edges:
        axes["embed_edges.linear.weight"] = 1, _columns(schema.edges, layout.edges)
    if schema.vocabulary:
        return axes | {"embed.weight": (0, [*schema.vocabulary.words, None])}
    computed = [
        (f.name, n) for f in schema.featurizers if f.gives == "node" for n in range(f.width)
    ]
    nodes = 1, [*_columns(schema.nodes, layout.nodes), *computed]
    return axes | {"preprocess.0.weight": nodes, "embed.weight": nodes}


def _columns(encoding: Encoding, kinds: ColumnKinds) -> list[Hashable]:
    """Each is known by its name, or by its place where the source gave none."""

    def names(kind: str, count: int) -> Sequence[Hashable]:
        named = [name for name in kinds if kinds[name] == kind]
        return named if len(named) == count else range(count)

    vocabularies = encoding.vocabularies
    categories = zip(names("category", len(vocabularies)), vocabularies, strict=True)
    labels = [(encoding.degrees, name, label) for name, known in categories for label in known]
    numbers = names("number", len(encoding.means))
    return [*labels, *(("missing", numbers[place]) for place in encoding.gaps), *numbers]
