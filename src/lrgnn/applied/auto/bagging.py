"""A portfolio's members, cross-validated on one set of rows, and the ensemble of the best."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lrgnn.applied.learners.blending import Blended, kept_residuals
from lrgnn.applied.learners.neighbours import Neighbours
from lrgnn.applied.learners.portfolio import Member, Portfolio, nearest
from lrgnn.applied.learners.whole_graphs import (
    Descriptors,
    Fingerprints,
    Statistics,
    WholeGraph,
    WlCounts,
)
from lrgnn.applied.readers.molecule_numbers import describe, descriptor_names
from lrgnn.core.runtime import derive_seed
from lrgnn.core.task import Regression
from lrgnn.core.tensors import load_tensors, save_tensors
from lrgnn.data.features.featurizer import Featurizer
from lrgnn.data.features.walks import RandomWalkEncoding
from lrgnn.data.graphs import Graphs, Indices
from lrgnn.data.splits import Fold, scorable_folds
from lrgnn.nn.ensemble import mean_logits
from lrgnn.run.prepared import Run
from lrgnn.train.networks import NetworkLearner
from lrgnn.train.saved import Description, save_model
from lrgnn.train.store import Fit

_SAMPLE, _FAR = 500, 0.02  # So large a share of familiar examples gets no interval.
_FOLDS = 6  # It keeps two, three or six cores busy.
_VALIDATIONS = 4  # in a network's training. Each epoch that it may choose flatters its score.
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
        fingerprints = Fingerprints(ring_stereo=self.graphs.rules.ring_stereo)
        featurizer = Descriptors(names=names) if name == "descriptors" else fingerprints
        for values in saved.values():
            featurizer.once(self.graphs, featurizer.key(self.graphs), values.numpy)
        if not saved:
            values = torch.from_numpy(featurizer.raw(self.graphs, self.cores))
            save_tensors(path, {" ".join(names): values})
        return featurizer

    def _path(self, name: str) -> Path:
        return self.folder / f"features-{name}.safetensors"


@dataclass(frozen=True)
class Bagging:
    portfolio: Portfolio
    cache: FeatureCache
    rows: Indices
    test: Indices | None
    folder: Path
    seed: int
    _featurizers: dict[str, Featurizer] = field(default_factory=dict)

    @cached_property
    def graphs(self) -> Graphs:
        """Encodings see no labels, so those of all its rows serve every fold."""
        return self.cache.graphs.fitted_on(self.rows)

    @cached_property
    def folds(self) -> list[Fold]:
        return scorable_folds(self.graphs, self.rows, _FOLDS)

    @cached_property
    def targets(self) -> Tensor:
        """In the order of `out_of_fold`."""
        rows = np.concatenate([fold.validation for fold in self.folds])
        return torch.from_numpy(self.graphs.targets[rows])

    def featurized(self, names: Sequence[str]) -> Graphs:
        known, schema = self._featurizers, self.graphs.schema
        known |= {each.name: each for each in schema.featurizers}
        for name in names:
            known[name] = known.get(name) or self.cache.fitted(name, self.graphs, self.rows)
        seen = tuple(known[name] for name in sorted(set(names)))
        # All that has been computed goes with the graphs to every worker.
        computed = {key: value for key, value in self.graphs.computed.items() if key[0] in names}
        return replace(self.graphs, fitted=replace(schema, featurizers=seen), computed=computed)

    def fits(self, member: Member, to_run: bool = False) -> list[Fit]:
        """What is finished can be read without its features."""
        learner = self.portfolio.learner_of(member)
        if isinstance(learner, NetworkLearner) and not learner.trainer.callbacks:
            learner = learner.validating_every(max(1, learner.epochs // _VALIDATIONS))
        graphs = self.featurized(member.features) if to_run else self.graphs
        fits = []
        for number, fold in enumerate(self.folds):
            path = self.folder / f"fold{number}-{member.name}.json"
            seed = derive_seed(self.seed, member.name, number)
            fits.append(Fit(path, learner, graphs, fold, seed, self.test))
        return fits

    def out_of_fold(self, member: Member) -> Tensor | None:
        """None unless every fold has finished, with finite predictions."""
        saved = [fit.logits() if fit.finished() else {} for fit in self.fits(member)]
        if not all(each and all(part.isfinite().all() for part in each.values()) for each in saved):
            return None
        return torch.cat([each["validation"] for each in saved]).float()

    def status(self, member: Member) -> str:
        if not all(fit.finished() for fit in self.fits(member)):
            return "unfinished"
        return "diverged" if self.out_of_fold(member) is None else "finished"

    def tested(self, member: Member) -> Tensor:
        return mean_logits(fit.logits()["test"].float() for fit in self.fits(member))

    def counts(self, rows: Indices) -> Tensor:
        graphs = self.featurized([self.cache.counts])
        return graphs.schema.featurizers[0].block(graphs)[rows]

    @cached_property
    def least_similarity(self) -> float:
        """Few of the examples that calibrate the intervals were further from their training set."""
        if not isinstance(self.graphs.task, Regression):
            return math.nan
        fold = self.folds[0]
        sample = self.counts(fold.validation[:: 1 + len(fold.validation) // _SAMPLE])
        return float(np.quantile(nearest(Neighbours.of(self.counts(fold.train)), sample), _FAR))

    def chosen(self, members: Sequence[Member], blended: Blended) -> Portfolio:
        pairs = zip(members, blended.weights, strict=True)
        kept = [replace(member, fits=len(self.folds)) for member, weight in pairs if weight]
        return replace(self.portfolio, chosen=kept)

    def save(self, run: Run, members: Sequence[Member], blended: Blended, logits: Tensor) -> None:
        """`logits` are the ensemble's, out of fold."""
        portfolio = self.chosen(members, blended)
        names = [self.cache.counts, *(name for each in portfolio.chosen for name in each.features)]
        schema = self.featurized(names).schema
        tensors = {
            "factors": blended.factors[blended.weights > 0],
            "bias": blended.bias,
            "least_similarity": torch.tensor(self.least_similarity, dtype=torch.float64),
            "residuals": kept_residuals(schema.task, logits, self.targets),
            **Neighbours.of(self.counts(self.rows)).state_dict(prefix="neighbours."),
        }
        for place, member in enumerate(portfolio.chosen):
            for number, fit in enumerate(self.fits(member)):
                own = load_tensors(fit.weights).items()
                tensors |= {f"bags.{place}.{number}.{name}": tensor for name, tensor in own}
        save_model(run.outputs, Description.of(run.config, portfolio, schema), tensors)
