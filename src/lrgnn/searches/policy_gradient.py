"""search=policy, which is not in the paper: W learns on sampled networks, and alpha by REINFORCE.

A mixture of options is no network that could be derived, and batch norm undoes its weights. So
here every pass is of a real network.
"""

from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional

from lrgnn.config.settings import SearchConfig
from lrgnn.core.space import Architecture, Weights
from lrgnn.core.task import squared_error
from lrgnn.core.tensors import to_device
from lrgnn.data.batching import Batch
from lrgnn.method.search import Differentiable
from lrgnn.method.space import OFF, ON, Cell, LrgnnSpace, used_nodes
from lrgnn.nas.history import Epoch, SearchResult, mean_entropy
from lrgnn.nas.jobs import SupernetJob, SupernetStrategy
from lrgnn.nas.problem import SearchProblem
from lrgnn.nas.single_path import SinglePathModule
from lrgnn.nas.weight_sharing import SupernetModule
from lrgnn.train.finetune import cosine
from lrgnn.train.learner import FitContext
from lrgnn.train.networks import SearchedLearner

_SAMPLES, _EVERY = 4, 2  # networks in a step of alpha, and steps of W before each
_DEPTH_COST = 0.004  # An op must earn this share of what the best sample gains on a constant guess.
_LEVEL = 0.02  # Errors within this share of each other are hardly told apart.
_LEARNED = (
    0.05  # Alpha moves at its full learning rate once the supernet gains this much on that guess.
)
_STEP = 1.6  # roughly, in training steps of a derived network
_CHAIN = 0.98  # the prior probability that a node takes the one before it
_TO_OUTPUT = 0.4  # and that the output takes an op before the last
_SUM = 4.0  # how many times as likely as another merge SUM starts out
_LEAD = 5.0  # what the preferred aggregator adds to its logit in every node
_HASTE = 2.0  # The last op and the preferred aggregator shape every sample, so learn faster.
_SAFE_DEPTH = 0.7  # The derived depth is this quantile: too shallow costs more than too deep.


class Draw(NamedTuple):
    architecture: Architecture
    gradient: (
        np.ndarray
    )  # of its log-probability by the logits; 0 for decisions that play no part in it


class Policy(nn.Module):
    """A distribution over architectures, as rows of logits that are added to a fixed prior.

    There is a row for each decision, and two more kinds. One row for each cell chooses its last
    op, or nearly every sample would be as deep as the cell. One row chooses an aggregator that all
    nodes then prefer, or no sample would use the same one throughout.

    Samples come from the copy that `snapshot` took, so that no step waits for the device.
    """

    logits: Tensor

    def __init__(self, space: LrgnnSpace, skips: float) -> None:
        """`skips` is the prior probability that a node takes the one before the last."""
        super().__init__()
        self.space, self._rows = space, {d.name: row for row, d in enumerate(space.decisions)}
        self._exits = {cell: len(self._rows) + n for n, cell in enumerate(space.distinct_cells)}
        self._led = [row for row, d in enumerate(space.decisions) if d.kind == "aggregator"]
        odds = {d.name: [_SUM if o == "sum" else 1.0 for o in d.options] for d in space.decisions}
        for node in (node for cell in space.distinct_cells for node in cell):
            for source, name in enumerate(node.connections):
                gap = node.index - source - 1
                on = _TO_OUTPUT if node.aggregator is None else skips / gap if gap else _CHAIN
                odds[name] = [on, 1 - on]
        rows = list(odds.values())
        rows += [[float(k * k) for k in range(1, len(cell))] for cell in self._exits]
        rows.append(rows[self._led[0]])  # the leader's
        self._prior = np.full((len(rows), max(map(len, rows))), -np.inf)
        for row, each in zip(self._prior, rows, strict=True):
            row[: len(each)] = np.log(each)
        self.register_buffer("logits", torch.zeros(self._prior.shape))  # added to the prior's
        self.snapshot()

    def snapshot(self) -> None:
        self.learned = self.logits.cpu().double().numpy()

    def draw(self, random: np.random.Generator, learned: bool = True) -> Draw:
        logits, noise = self._prior + self.learned * learned, random.gumbel(size=self._prior.shape)
        logits = self._led_by(int((logits + noise)[-1].argmax()), logits)
        return self._made((logits + noise).argmax(axis=1), softmax(logits, axis=1))

    def derive(self) -> Architecture:
        logits = self._prior + self.learned
        probabilities = softmax(self._led_by(int(logits[-1].argmax()), logits), axis=1)
        picks = probabilities.argmax(axis=1)
        for row in self._exits.values():
            picks[row] = np.searchsorted(probabilities[row].cumsum(), _SAFE_DEPTH)
        return self._made(picks, probabilities).architecture

    def weights(self) -> Weights:
        """Each option's probability in a sample."""
        rows = self.probabilities(torch.from_numpy(self.learned))
        return {
            d.name: dict(zip(d.options, rows[d.name].tolist(), strict=True))
            for d in self.space.decisions
        }

    def probabilities(self, learned: Tensor) -> dict[str, Tensor]:
        """The same as a differentiable function of `learned`, which has the shape of `logits`."""
        logits, columns = learned + torch.from_numpy(self._prior), range(learned.shape[1])
        leads = torch.from_numpy(
            np.stack([self._led_by(n, np.zeros(logits.shape)) for n in columns])
        )
        rows = (logits[-1].softmax(0).view(-1, 1, 1) * (logits + leads).softmax(2)).sum(0)
        found = {
            d.name: row[: len(d.options)]
            for d, row in zip(self.space.decisions, rows, strict=False)
        }
        for cell, row in self._exits.items():
            last_ops = functional.pad(rows[row], (1, 0))
            for source, name in enumerate(cell[-1].connections):
                on = (last_ops[source] + last_ops[source + 1 :].sum() * found[name][0]).clamp(max=1)
                found[name] = torch.stack([on, 1 - on])
        return found

    def _led_by(self, leader: int, logits: np.ndarray) -> np.ndarray:
        logits = logits.copy()
        logits[self._led, leader] += _LEAD
        return logits

    def _made(self, picks: np.ndarray, probabilities: np.ndarray) -> Draw:
        gradient = np.eye(probabilities.shape[1])[picks] - probabilities
        choices = {d.name: d.options[p] for d, p in zip(self.space.decisions, picks, strict=False)}
        for cell, row in self._exits.items():
            idle = _finish_cell(cell, choices, int(picks[row]) + 1)
            gradient[[self._rows[name] for name in idle]] = 0
            # Depths have an order, so a draw also speaks for all that are deeper, or shallower.
            slope = np.linspace(-1, 1, ops := len(cell) - 1)
            gradient[row, :ops] += 2 * slope * (slope @ gradient[row, :ops])
        gradient[len(self._rows) :] *= _HASTE
        return Draw(Architecture(choices), gradient)


def _prior(learner: SearchedLearner) -> Policy:
    # The paper's block has no identity path, so it needs more skips to train at depth.
    return Policy(learner.space, 0.15 if learner.settings.block == "modern" else 0.55)


class PolicyModule(SinglePathModule):
    """Trains W on sampled networks, and a distribution over them by REINFORCE (Williams, 1992).

    Args:
        learner: It builds the supernet, which becomes `self.network`.
        settings: The run's `search.*` keys.
        context: The data, the fold and the seed.
    """

    def __init__(
        self, learner: SearchedLearner, settings: SearchConfig, context: FitContext
    ) -> None:
        super().__init__(learner, settings, context)
        self.network.tie_merges()
        self.network_parameters = list(self.network.parameters())
        self.alpha = _prior(learner)

    def architecture_weights(self) -> Weights:
        return self.alpha.weights()

    def val_dataloader(self) -> Any:
        return SupernetModule.val_dataloader(self)

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        self._random = np.random.default_rng([self.seed, self.current_epoch, 1])
        self._validating = cycle(self.shuffled(self.fold.validation, self._random))
        self.alpha.snapshot()

    def draw(self) -> Architecture:
        return self.alpha.draw(self._random).architecture

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        loss, settings = super().training_step(batch, batch_idx), self.settings
        warm = self.current_epoch >= int(settings.warm_up * settings.epochs)
        if warm and batch_idx % _EVERY == 0:
            precision = self.trainer.precision_plugin
            self.move_alpha(precision.convert_input(self.store.batch(next(self._validating))))
        return loss

    @torch.no_grad()
    def move_alpha(self, batch: Batch) -> None:
        """REINFORCE, with the samples on the same batch as each other's baseline."""
        samples = [self.alpha.draw(self._random) for _ in range(_SAMPLES)]
        truth = self.task.encoded(batch.targets).float()
        predictions = (self.network.along(each.architecture)(batch).float() for each in samples)
        errors = torch.stack([squared_error(self.task.expected(a), truth) for a in predictions])
        guess = squared_error(truth.nanmean(dim=0).nan_to_num(), truth) + 1e-9
        gain = (guess - errors.min()).clamp(min=0)
        depths = self._to_device([self.space.depth(each.architecture) for each in samples])
        costs = errors + _DEPTH_COST * gain * depths
        advantages = (costs.mean() - costs) / (costs.std() + _LEVEL * costs.mean() + 1e-9)
        # With their order too, or one sample that fails would hide all other differences.
        advantages = advantages / 2 + ((costs - costs.unsqueeze(1)) / (_LEVEL * guess)).tanh().mean(
            1
        )
        advantages *= (gain / (_LEARNED * guess)).clamp(max=1)
        first, last = self.settings.alpha_lr
        rate = last + (first - last) * cosine(self.current_epoch / self.settings.epochs)
        gradients = self._to_device([each.gradient for each in samples])
        self.alpha.logits += rate * (advantages.nan_to_num().view(-1, 1, 1) * gradients).mean(0)
        if self.has_penalty:
            with torch.enable_grad():
                learned = self.alpha.logits.cpu().double().requires_grad_()
                penalty = self.architecture_loss(self.alpha.probabilities(learned))
            if isinstance(penalty, Tensor) and penalty.requires_grad:
                (slope,) = torch.autograd.grad(penalty, learned)
                self.alpha.logits -= rate * to_device(slope.nan_to_num().float(), self.device)

    def _to_device(self, values: list[Any]) -> Tensor:
        return to_device(np.array(values, np.float32), self.device)

    def on_validation_epoch_start(self) -> None:
        super().on_validation_epoch_start()
        self.alpha.snapshot()
        self._derived = self.alpha.derive()

    def forward(self, batch: Batch) -> Tensor:
        return self.network.along(self._derived)(batch)

    def on_train_epoch_end(self) -> None:
        self.alpha.snapshot()
        depth = self.space.depth(self.alpha.derive())
        self.log_exactly({"entropy": mean_entropy(self.alpha.weights()), "depth": depth})
        super().on_train_epoch_end()


@dataclass(frozen=True)
class PolicyGradient(SupernetStrategy):
    base = PolicyModule
    shared_kinds = ("aggregator",)
    captions = Differentiable.captions

    def starting_weights(self, learner: SearchedLearner) -> Weights:
        return _prior(learner).weights()

    def steps(self, problem: SearchProblem) -> list[float]:
        return [_STEP] * problem.settings.epochs

    def work(self, problem: SearchProblem) -> float:
        return super().work(problem) + problem.settings.audit * problem.candidate_work

    def finish(self, job: SupernetJob, module: Any, history: list[Epoch]) -> None:
        """For an audit: draws from the prior, and how far alpha has moved in their favour."""
        alpha, random = module.alpha, np.random.default_rng(module.seed)
        alpha.snapshot()
        draws = [alpha.draw(random, learned=False) for _ in range(module.settings.audit)]
        audit = [(dict(a), float((gradient * alpha.learned).sum())) for a, gradient in draws]
        job.save_derived(alpha.derive(), audit=audit)

    def run(self, problem: SearchProblem) -> SearchResult:
        jobs = self.train_seeds(problem)
        saved = {job.index: job.derived() for job in jobs if not job.diverged}
        ranked = problem.pick([(n, Architecture(each["decisions"])) for n, each in saved.items()])
        claims = saved[ranked[0].history]["audit"]
        audit = problem.audit({Architecture(each): problem.sign * claim for each, claim in claims})
        return SearchResult(ranked, [job.history() for job in jobs], audit)


def _finish_cell(cell: Cell, choices: dict[str, str], last: int) -> list[str]:
    """End it at that op, and give each op an input. Returns the decisions that then do nothing."""
    idle = list(cell[-1].connections[last:])
    choices |= dict.fromkeys(idle, OFF) | {idle[0]: ON}
    for node in cell:
        if not node.sources(choices):
            choices[node.connections[-1]] = ON
    used = used_nodes(cell, choices)
    for node in cell:
        if node.index not in used and node.aggregator:
            idle += [*node.connections, *node.ops.values()]
    return idle
