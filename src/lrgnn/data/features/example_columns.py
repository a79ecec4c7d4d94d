"""What the user says of a whole example, such as its pH."""

from typing import Literal, Self

import torch
from torch import Tensor

from lrgnn.data.features.encoding import Encoding
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.graphs import Graphs, Indices


class ExampleColumns(Featurizer):
    gives = "graph"
    name: Literal["columns"] = "columns"
    encoding: Encoding = Encoding((), (), ())

    @property
    def width(self) -> int:
        return self.encoding.width

    def fitted(self, graphs: Graphs, training: Indices) -> Self:
        assert graphs.example_features is not None
        encoding = Encoding.fit(graphs.example_features[training], reading=max(2, graphs.reading))
        return self.model_copy(update={"encoding": encoding})

    def block(self, graphs: Graphs) -> Tensor:
        assert graphs.example_features is not None
        return torch.from_numpy(self.encoding.dense(graphs.example_features))
