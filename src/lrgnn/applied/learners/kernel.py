"""The Weisfeiler-Lehman optimal-assignment kernel (Kriege, Giscard and Wilson, 2016).

It counts the counted colours that two graphs share, so a trained SVM is a weight for each.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from lrgnn.core.errors import UserError
from lrgnn.data.batching import Batch
from lrgnn.data.features.colours import WlFeatures, counted_colours, flag_columns, look_up
from lrgnn.data.graphs import Graphs, Indices, Schema
from lrgnn.nn.sized import SizedByData
from lrgnn.train.learner import FitContext, Learner, Trained

MAX_GRAPHS = 12_000
MAX_ENTRIES = 4 * MAX_GRAPHS**2  # A matrix of all pairs is kept for each number of iterations.
_PENALTIES = 0.3, 1, 3, 10
_ROWS_AT_ONCE = 1_000
_DENSE_FROM = 0.02  # A colour that this share of the graphs has is quicker in a dense product.


class AssignmentKernel(Learner):
    """Each fold chooses its odd number of iterations and its penalty on its own validation set."""

    in_workers = False

    @property
    def label(self) -> str:
        return "WL-OA"

    def check(self, graphs: Graphs) -> list[str]:
        tried = ((self.settings.layers or 0) + 1) // 2
        if len(graphs) > (limit := min(MAX_GRAPHS, int((MAX_ENTRIES / tried) ** 0.5))):
            raise UserError(f"wloa takes up to {limit:,} graphs, not {len(graphs):,}.")
        if (kind := graphs.task.kind) != "classification":
            raise UserError(f"wloa does classification, and {graphs.name} is {kind}.")
        values = graphs.node_features.values
        if unused := values.shape[1] - len(flag_columns(values)):
            return [f"wloa ignores the node attributes that are not just 0 or 1, {unused:,} here"]
        return []

    def build(self, schema: Schema) -> nn.Module:
        return KernelMachine()

    def fit(self, context: FitContext) -> Trained:
        graphs, fold = context.store.graphs, context.fold
        nodes, sizes = graphs.schema.nodes, graphs.sizes
        flags = flag_columns(graphs.node_inputs(nodes.degrees).values)
        colours = WlFeatures(iterations=self.settings.layers or 0, flags=flags).compute(graphs)
        if graphs.computed.get("kernels", [None])[0] is not colours:
            graphs.computed["kernels"] = None, None  # One set of matrices at a time.
            graphs.computed["kernels"] = colours, dict(shared_counts(colours, sizes))
        targets, tried = torch.from_numpy(graphs.targets[fold.validation]), []
        kernels, classes = graphs.computed["kernels"][1], graphs.task.outputs
        # A refit trains on its validation set too, but only once that has chosen.
        train = fold.train[~np.isin(fold.train, fold.validation)]
        for iteration, counts in kernels.items():
            among, across = (
                normalised(counts, sizes, iteration, rows, train)
                for rows in (train, fold.validation)
            )
            for penalty in _PENALTIES:
                duals, biases = _train(among, graphs.targets[train], classes, penalty)
                logits = torch.from_numpy(across) @ duals + biases
                score = graphs.task.sign * graphs.task.score(logits, targets)
                tried.append((score, logits, iteration, penalty, duals, biases))
                context.pace(len(tried) / (len(kernels) * len(_PENALTIES)))
            del among
        _, logits, iteration, penalty, duals, biases = max(tried, key=lambda machine: machine[0])
        if len(train) < len(fold.train):
            among = normalised(kernels[iteration], sizes, iteration, fold.train, fold.train)
            duals, biases = _train(among, graphs.targets[fold.train], classes, penalty)
        every_dual = duals.new_zeros(len(graphs), len(biases))
        every_dual[fold.train] = duals
        machine = KernelMachine().take(
            colours[:, : iteration + 1], torch.from_numpy(sizes), every_dual, biases
        )
        machine.flags = torch.tensor(flags, dtype=torch.int64) - len(nodes.means)
        return Trained(machine, logits)


def shared_counts(colours: Tensor, sizes: Indices) -> Iterator[tuple[int, np.ndarray]]:
    """For each odd iteration: how many colours up to it each two graphs share."""
    owners = np.arange(len(sizes)).repeat(sizes)
    total = np.zeros((len(sizes),) * 2, np.min_scalar_type(int(sizes.max()) * colours.shape[1]))
    for iteration, column in enumerate(colours.t()):
        _, places, holders = np.unique(column.numpy(), return_inverse=True, return_counts=True)
        has = sparse.csc_array((np.ones(len(places), np.float32), (owners, places)))
        common = holders > _DENSE_FROM * len(sizes)
        dense, rare = has[:, common].toarray(), has[:, ~common].tocsr()
        for start in range(0, len(sizes), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            total[rows] += (dense[rows] @ dense.T + rare[rows] @ rare.T).astype(total.dtype)
        if iteration % 2:
            yield iteration, total if iteration + 1 == colours.shape[1] else total.copy()


def normalised(
    counts: np.ndarray, sizes: Indices, iteration: int, rows: Indices, columns: Indices
) -> np.ndarray:
    """A part of the kernel, in which each graph has 1 with itself."""
    scale, kernel = (sizes**-0.5).astype(np.float32), np.empty((len(rows), len(columns)))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        factors = np.outer(scale[part] / (iteration + 1), scale[columns])
        kernel[start : start + len(part)] = counts[part][:, columns].astype(np.float32) * factors
    return kernel


def _train(
    kernel: np.ndarray, targets: np.ndarray, classes: int, penalty: float
) -> tuple[Tensor, Tensor]:
    """An SVM for each class against the rest. Of two classes, the first keeps a margin of 0."""
    from sklearn.svm import SVC  # not at the top: predicting has no need of it

    duals, biases = np.zeros((len(targets), classes)), np.zeros(classes)
    for label in range(1 if classes == 2 else 0, classes):
        biases[label] = -1  # for a class that the training set lacks
        if label in targets:
            machine = SVC(C=penalty, kernel="precomputed").fit(kernel, targets == label)
            duals[machine.support_, label] = machine.dual_coef_[0]
            biases[label] = machine.intercept_[0]
    return torch.from_numpy(duals), torch.from_numpy(biases)


class KernelMachine(SizedByData):
    """A trained SVM in the shape of a network. Its logits are margins, and not calibrated."""

    iterations: Tensor
    features: Tensor  # ascending
    weights: Tensor  # [features, classes]
    biases: Tensor
    flags: Tensor  # the columns of x that count as labels, from its end

    def take(self, colours: Tensor, sizes: Tensor, duals: Tensor, biases: Tensor) -> Self:
        """`duals` is [graphs, classes]: what the SVM multiplies each graph's kernel by."""
        rounds = colours.shape[1]
        shares = (duals / (sizes.sqrt() * rounds).unsqueeze(1)).repeat_interleave(sizes, dim=0)
        used = shares.any(dim=1)
        self.features, places = colours[used].t().flatten().unique(return_inverse=True)
        self.weights = shares.new_zeros(len(self.features), len(biases))
        self.weights.index_add_(0, places, shares[used].repeat(rounds, 1))
        self.iterations, self.biases = torch.tensor(rounds - 1), biases
        return self

    def forward(self, batch: Batch) -> Tensor:
        codes = torch.cat([batch.codes, (batch.x[:, self.flags] == 1).long()], dim=1)
        colours = counted_colours(
            codes, batch.edge_index, batch.graph_of_node, int(self.iterations)
        )
        total = self.weights.new_zeros(len(batch), len(self.biases))
        weights = functional.pad(self.weights, (0, 0, 0, 1))  # zeros for an unknown colour
        for places in look_up(self.features, colours.t()):
            total.index_add_(0, batch.graph_of_node, weights[places])
        return total / batch.sizes.sqrt().unsqueeze(1) + self.biases

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *_: Any) -> None:
        no_flags = {f"{prefix}flags": torch.empty(0, dtype=torch.int64)}  # as in format 1
        super()._load_from_state_dict(no_flags | state_dict, prefix)
