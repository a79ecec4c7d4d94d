"""The featurizers of a portfolio, computed when first needed. The slow ones are kept on disk."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from lrgnn.core.tensors import load_tensors, save_tensors
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.features.walks import RandomWalkEncoding
from lrgnn.data.features.whole_graphs import (
    Descriptors,
    Fingerprints,
    Statistics,
    WholeGraph,
    WlCounts,
)
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.readers.molecule_numbers import describe, descriptor_names

_TIMED = 24  # molecules


@dataclass(frozen=True)
class FeatureCache:
    graphs: Graphs
    folder: Path
    cores: int
    walks: int

    @property
    def counts(self) -> str:
        return "fingerprints" if self.graphs.smiles else "colour_counts"

    def measures(self, seconds: float) -> str:
        """Descriptors, if these are molecules and that is time enough."""
        quick = self.graphs.smiles and (self._path("descriptors").exists() or self._cost < seconds)
        return "descriptors" if quick else "statistics"

    @cached_property
    def _cost(self) -> float:
        smiles, names = self.graphs.smiles or [], descriptor_names()
        describe("CCO", names)  # RDKit loads its tables.
        sample, started = np.linspace(0, len(smiles) - 1, _TIMED).astype(int), time.time()
        for row in sample:
            describe(smiles[row], names)
        return (time.time() - started) / _TIMED * len(smiles) / self.cores

    def fitted(self, name: str, graphs: Graphs, training: Indices) -> Featurizer:
        """`graphs` are its own, with the schema of one split."""
        if name in ("fingerprints", "descriptors"):
            return self._kept(name).fitted(graphs, training)
        others = WlCounts(), Statistics(), RandomWalkEncoding(steps=self.walks)
        (featurizer,) = (each for each in others if each.name == name)
        fitted = featurizer.fitted(graphs, training)
        fitted.block(graphs)  # here, and not again in every worker
        return fitted

    def _kept(self, name: str) -> WholeGraph:
        saved = load_tensors(path) if (path := self._path(name)).exists() else {}
        # The tensor's name lists the descriptors, which another RDKit may have more of.
        names = tuple(next(iter(saved)).split()) if saved else descriptor_names()
        fingerprints = Fingerprints(ring_stereo=self.graphs.reading > 2)
        featurizer = Descriptors(names=names) if name == "descriptors" else fingerprints
        for values in saved.values():
            featurizer.once(self.graphs, featurizer.key(self.graphs), values.numpy)
        if not saved:
            values = torch.from_numpy(featurizer.raw(self.graphs, self.cores))
            save_tensors(path, {" ".join(names): values})
        return featurizer

    def _path(self, name: str) -> Path:
        return self.folder / f"features-{name}.safetensors"


def with_features_only(graphs: Graphs, names: tuple[str, ...]) -> Graphs:
    """All that has been computed goes with the graphs to every worker."""
    computed = {key: value for key, value in graphs.computed.items() if key[0] in names}
    return replace(graphs, computed=computed)
