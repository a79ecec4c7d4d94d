"""Features that are computed from the graphs, as opposed to read with them."""

import pkgutil
from abc import abstractmethod
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator
from torch import Tensor

if TYPE_CHECKING:
    from lrgnn.data.graphs import Graphs, Indices


class Featurizer(BaseModel):
    """It computes once for a dataset, is fitted on a training fold, and gives a named block.

    Its fields are all that it has learned, and are saved with the model. What it `gives` is
      node:  [nodes, width] numbers, which join the nodes' features;
      graph: [graphs, width] numbers, which join the readout;
      codes: [nodes, any] places below `width`, or `width` for none, embedded beside the readout.
    """

    model_config = ConfigDict(frozen=True)
    gives: ClassVar[Literal["node", "graph", "codes"]]
    name: str

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def block(self, graphs: "Graphs") -> Tensor: ...

    def fitted(self, graphs: "Graphs", training: "Indices") -> Self:
        return self

    def once(self, graphs: "Graphs", key: object, compute: Callable[[], Any]) -> Any:
        """The result stays with the graphs, for every fold and worker."""
        if (self.name, key) not in graphs.computed:
            graphs.computed[self.name, key] = compute()
        return graphs.computed[self.name, key]

    @model_validator(mode="wrap")
    @classmethod
    def _of_its_own_class(cls, saved: Any, validate: Callable[[Any], Self]) -> Any:
        if cls is not Featurizer or not isinstance(saved, dict):
            return validate(saved)
        for module in pkgutil.iter_modules([str(Path(__file__).parent)], f"{__package__}."):
            import_module(module.name)  # Nothing else may have needed it yet.
        kinds = {kind.model_fields["name"].default: kind for kind in _descendants(cls)}
        if saved.get("name") not in kinds:
            raise ValueError(f"this lrgnn has no featurizer {saved.get('name')}")
        return kinds[saved["name"]].model_validate(saved)


def _descendants(kind: type[Featurizer]) -> list[type[Featurizer]]:
    return [each for child in kind.__subclasses__() for each in (child, *_descendants(child))]
