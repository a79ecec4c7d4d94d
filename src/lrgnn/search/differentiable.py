"""Gumbel-softmax and softmax search: W and alpha learn in turn, as in the paper's Algorithm 2."""

from itertools import cycle
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from lrgnn.data.batching import split_into_batches
from lrgnn.data.graphs import Indices
from lrgnn.search.alpha import Alpha
from lrgnn.search.history import SearchResult, mean_entropy
from lrgnn.search.jobs import SupernetJob, pick, run_seeds
from lrgnn.search.problem import SearchProblem
from lrgnn.search.supernet import SupernetModule
from lrgnn.training.trainer import EpochSteps, evaluate, follow_cosine
from lrgnn.training.workers import Workers

Step = tuple[Literal["weights", "alpha"], Indices]


def search_differentiably(problem: SearchProblem, workers: Workers) -> SearchResult:
    seeds = range(problem.settings.seeds)
    histories = run_seeds([SupernetJob(problem, n, AlternatingModule) for n in seeds], workers)
    found = [
        (seed, problem.model.space.derive(history[-1].weights))
        for seed, history in enumerate(histories)
        if len(history) == problem.settings.epochs
    ]
    return SearchResult(pick(problem, found, workers), histories)


class AlternatingModule(SupernetModule):
    def prepare(self, device: str) -> None:
        self.alpha = Alpha(self.space).to(device)
        decay = self.settings.alpha_weight_decay
        self.adams.append(torch.optim.Adam([self.alpha.logits], weight_decay=decay, fused=True))

    @property
    def temperature(self) -> float:
        first, last = self.settings.temperature
        return first + (last - first) * len(self.history) / max(1, self.settings.epochs - 1)

    def train_dataloader(self) -> EpochSteps[Step]:
        return EpochSteps(self.plan_epoch)

    def plan_epoch(self) -> list[Step]:
        random = np.random.default_rng([self.seed, len(self.history), 0])
        size = self.settings.batch_size
        train = split_into_batches(random.permutation(self.fold.train), size)
        validation = split_into_batches(random.permutation(self.fold.validation), size)
        weight_steps: list[Step] = [("weights", indices) for indices in train]
        alpha_steps: list[Step] = [("alpha", indices) for indices in validation]
        if self.settings.alternate == "pass":
            return weight_steps + alpha_steps
        return [step for pair in zip(weight_steps, cycle(alpha_steps)) for step in pair]

    def on_train_epoch_start(self) -> None:
        settings, epoch = self.settings, len(self.history)
        super().on_train_epoch_start()
        self._losses: dict[str, list[Tensor]] = {"weights": [], "alpha": []}
        self._noise = np.random.default_rng([self.seed, epoch, 1])
        follow_cosine(self.adams[1], settings.alpha_lr, epoch / settings.epochs)
        self.alpha.snapshot()

    def training_step(self, step: Step) -> None:
        (moving, indices), settings = step, self.settings
        # Untrained ops would tell alpha only which of them learn fastest. The step is skipped here
        # and not in the plan, whose length Lightning reads once.
        if moving == "alpha" and len(self.history) < int(settings.warm_up * settings.epochs):
            return
        # Autograd then computes nothing for the side that stays still.
        for parameter in self.network_parameters:
            parameter.requires_grad = moving == "weights"
        self.alpha.logits.requires_grad = moving == "alpha"
        optimizer = self.adams[moving == "alpha"]
        batch = self.store.batch(indices)
        noise = None if settings.name == "softmax" else self._noise
        mixture = self.alpha.sample(self.temperature, settings.threshold, noise)
        loss = self.task.loss(self.network(batch, mixture), batch.targets)
        if loss.requires_grad:  # A cold sample can leave alpha with nothing to decide.
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        self._losses[moving].append(loss.detach())

    def on_train_epoch_end(self) -> None:
        named = zip(("train_loss", "alpha_loss"), self._losses.values(), strict=True)
        losses = {name: float(torch.stack(each).mean()) for name, each in named if each}
        self.alpha.snapshot()
        weights = self.alpha.weights()
        architecture = self.space.derive(weights)  # and not the last sample
        # No stored statistics fit every architecture, so each batch is normalised by its own.
        # It must mix the classes, by which datasets are often sorted.
        mixed = np.random.default_rng(self.seed).permutation(self.fold.validation)
        batches = self.store.batches(mixed, self.settings.batch_size)
        loss, score = evaluate(self.network.along(architecture), batches, self.task)
        metrics = {
            "temperature": self.temperature,
            "entropy": mean_entropy(weights),
            **losses,
            "validation_loss": loss,
            "validation_score": score,
            "depth": self.space.describe(architecture)["depth"],
        }
        self.record(weights, metrics)
