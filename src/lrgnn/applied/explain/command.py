"""command=explain: how much each prediction changes without each of its atoms or nodes."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lrgnn.applied.explain.occlusion import occluded
from lrgnn.applied.explain.page import Explained, write_explanations
from lrgnn.applied.inputs import predict_path, would_replace
from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError, counted, some
from lrgnn.core.ownership import Outputs
from lrgnn.core.runtime import Compute
from lrgnn.core.task import Classification, Regression, Task
from lrgnn.data.graphs import Graphs
from lrgnn.predict.predictor import Predictor
from lrgnn.report.predictions import UNSEEN
from lrgnn.report.terminal import Display

MAX_EXAMPLES, MAX_PAIRS = 500, 20_000_000  # the latter: the sum of the squares of their nodes
_NODES_AT_ONCE = 100_000


class _Remembering(Predictor):
    """The readers hand their graphs only to a predictor."""

    graphs: Graphs

    @cached_property
    def whole(self) -> Tensor:
        return self.logits(self.graphs)[0]

    def predict(self, graphs: Graphs) -> pd.DataFrame:
        if len(graphs) > MAX_EXAMPLES or (graphs.sizes**2).sum() > MAX_PAIRS:
            raise _too_large()
        self.graphs = graphs
        return super().predict(graphs)


def explain(config: Config) -> None:
    checkpoint, source, page = (
        Path(str(path)).expanduser() for path in (config.checkpoint, config.input, config.output)
    )
    table = page.with_suffix(".csv")
    if page.suffix.lower() != ".html" or page.is_dir():
        raise UserError(f"output={page} must name an .html file.")
    if would_replace(source, table):
        raise UserError(
            f"The numbers would go to {table}, which is the input. Choose another output=."
        )
    outputs = Outputs.of("explain", page.parent, config.overwrite)
    outputs.check(page.name, table.name)
    predictor = _Remembering(checkpoint, config.device, config.trusted, config.cores)
    predictor.coverage, schema = config.coverage, predictor.saved.schema
    if schema.example == "node" or schema.vocabulary:
        raise UserError("command=explain is for models of whole graphs and molecules.")
    names = (
        [schema.task.name] if isinstance(schema.task, Classification) else list(schema.task.names)
    )
    if (drawn := next(iter(config.dataset.targets), names[0])) not in names or len(
        config.dataset.targets
    ) > 1:
        raise UserError(f"dataset.targets= names the one target to draw: {some(names, 20)}.")
    header, chunks, notes = predict_path(predictor, source, config.dataset.column)
    with Compute(threads=config.cores or torch.get_num_threads()).applied():
        cells, predictions = next(chunks, ([], pd.DataFrame(columns=predictor.columns)))
        if len(predictions) > MAX_EXAMPLES:
            raise _too_large()
        explained = [Explained(row, predictions.iloc[n]) for n, row in enumerate(cells)]
        # A row that was read has a count of what is unseen.
        places = np.flatnonzero(predictions[UNSEEN].notna()).tolist()
        for number, place in enumerate(Display(live=True).track(places, "explain")):
            found = predictor.graphs, number, *_contributions(predictor, number)
            explained[place] = Explained(cells[place], predictions.iloc[place], *found)
    with outputs.staged(page.name) as folder:
        in_units = isinstance(schema.task, Regression)
        write_explanations(folder / page.name, header, explained, names.index(drawn), in_units)
    failed = int(predictions.iloc[:, 0].isna().sum())
    Display().say(
        *(f"Note: {note}." for note in notes),
        f"Explained {counted(len(explained) - failed, 'example')} in {page} and {table}.",
        *([f"No prediction for {failed:,}; both files say why."] if failed else []),
    )


def _too_large() -> UserError:
    return UserError(
        f"command=explain takes up to {MAX_EXAMPLES} examples, whose numbers of nodes, squared, "
        f"sum to at most {MAX_PAIRS:,}. Give fewer."
    )


def _contributions(predictor: _Remembering, number: int) -> tuple[list[str], np.ndarray]:
    """What is explained, and [nodes, those]: the graph's value, less that without the node."""
    graphs, task = predictor.graphs, predictor.saved.schema.task
    logits, size = predictor.whole[number : number + 1], int(graphs.sizes[number])
    names, whole = _values(task, logits, logits)
    found = np.full((size, len(names)), np.nan)
    for part in np.array_split(np.arange(size), 1 + size * size // _NODES_AT_ONCE):
        variants, nodes = occluded(graphs, number, part)
        if variants:
            found[nodes] = (whole - _values(task, predictor.logits(variants)[0], logits)[1]).numpy()
    return names, found


def _values(task: Task, logits: Tensor, whole: Tensor) -> tuple[list[str], Tensor]:
    """Measurements, or the log-odds of the positive class; of many classes, the predicted one."""
    if isinstance(task, Regression):
        return list(task.names), task.in_units(logits)
    if not isinstance(task, Classification):
        return [f"{n}={pair[1]}" for n, pair in zip(task.names, task.classes, strict=True)], logits
    own = 1 if task.outputs == 2 else int(whole.argmax())
    others = logits[:, torch.arange(task.outputs) != own].logsumexp(dim=1)
    return [f"{task.name}={task.classes[own]}"], (logits[:, own] - others).unsqueeze(1)
