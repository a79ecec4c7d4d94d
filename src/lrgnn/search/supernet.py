"""What the two ways of training a supernet share."""

import math
import time
from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import nn

from lrgnn.data.batching import Batch, GraphStore
from lrgnn.data.graphs import Graphs
from lrgnn.data.splits import Fold
from lrgnn.models.catalogue import Searched
from lrgnn.nn.norm import set_momentum
from lrgnn.runtime import derive_seed
from lrgnn.search.history import Epoch
from lrgnn.search.problem import MAX_VALIDATION
from lrgnn.settings import SearchConfig
from lrgnn.space import Architecture, Weights
from lrgnn.training.trainer import StoreModule, evaluate, follow_cosine


class SupernetModule(StoreModule):
    """Everything random in an epoch is seeded from the epoch, so a resumed search is exact."""

    def __init__(
        self,
        model: Searched,
        settings: SearchConfig,
        graphs: Graphs,
        fold: Fold,
        seed: int,
        device: str,
        after_epoch: Callable[["SupernetModule"], None] = lambda module: None,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.space, self.settings, self.task = model.space, settings, graphs.schema.task
        self.fold, self.seed, self.after_epoch = fold, seed, after_epoch
        self.store = GraphStore(graphs, device)
        torch.manual_seed(seed)
        self.network = model.network(graphs.schema, settings.hidden, settings.dropout).to(device)
        self.network_parameters: list[nn.Parameter] = list(self.network.parameters())
        self.adams = [
            torch.optim.Adam(
                self.network_parameters, weight_decay=settings.weight_decay, fused=True
            )
        ]
        self.history: list[Epoch] = []
        self.prepare(device)

    def prepare(self, device: str) -> None:
        """What a subclass adds on construction."""

    def configure_optimizers(self) -> list[torch.optim.Adam]:
        return self.adams

    def on_train_epoch_start(self) -> None:
        self._started, epoch = time.perf_counter(), len(self.history)
        torch.manual_seed(derive_seed(self.seed, epoch))
        follow_cosine(self.adams[0], self.settings.lr, epoch / self.settings.epochs)

    def record(self, weights: Weights, metrics: dict[str, float]) -> None:
        """End an epoch, or the training if it has diverged."""
        numbers = [*metrics.values(), *(w for each in weights.values() for w in each.values())]
        if math.isfinite(sum(numbers)):
            seconds = time.perf_counter() - self._started
            self.history.append(Epoch(weights, metrics | {"seconds": seconds}))
            self.after_epoch(self)
        else:
            self.trainer.should_stop = True

    @cached_property
    def _validation(self) -> list[Batch]:
        # No stored statistics fit every architecture, so each batch is normalised by its own.
        set_momentum(self.network.to(self.store.device).eval(), 1.0)
        random = np.random.default_rng(self.seed)
        chosen = random.permutation(self.fold.validation)[:MAX_VALIDATION]
        return list(
            map(self.store.batch, self.store.shuffled(chosen, self.settings.batch_size, random))
        )

    def validate(self, architecture: Architecture) -> tuple[float, float] | None:
        """The loss and the score with the shared weights, if finite. It ends the training."""
        loss, score = evaluate(self.network.along(architecture), self._validation, self.task)
        return (loss, score) if math.isfinite(loss) else None
