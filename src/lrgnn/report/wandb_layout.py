"""What the saved view in W&B shows. Each search space has its own, so that no panel is empty."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from lrgnn.config.schema import Config
from lrgnn.core.space import kind_of, place_of
from lrgnn.report.loggers import HEADLINES, SEARCH_AXIS, alpha_key, shown_options
from lrgnn.report.wandb_logger import MATRIX, SEEDS
from lrgnn.train.learner import make_learner

Decisions = Mapping[str, Sequence[str]]


def open_decisions(config: Config, example: str = "graph") -> Decisions:
    """Those that a run with these settings searches."""
    if not config.model.supports.search or config.architecture or config.checkpoint:
        return {}
    decisions = _space(config, example).decisions
    return {each.name: each.options for each in decisions if len(each.options) > 1}


def new_view(config: Config, entity: str, decisions: Decisions) -> Any:
    from wandb_workspaces.workspaces import Section, SectionLayoutSettings, Workspace

    designs = {"crossfit": 2, "nested": 10}.get(config.protocol.name, 1)
    per_design = config.search.seeds if config.search.supports.supernet else 1
    seeds = range(designs * per_design if decisions else 0)
    sections = {"The search": _first_screen(config, seeds)} if decisions else {}
    sections |= {f"Alpha of search seed {seed}": _alpha(seed, decisions) for seed in seeds}
    sections["Results"] = _results()
    name = f"lrgnn {_space(config).label}" if decisions else "lrgnn"
    view = Workspace(name=name, entity=entity, project=config.logger.project)
    view.sections = [
        Section(title, panels, is_open=place < 2, layout_settings=SectionLayoutSettings(3, 2))
        for place, (title, panels) in enumerate(sections.items())
    ]
    shape = repr([decisions, seeds, config.search.supports.mixing]).encode()
    # This is the library's only way to give a view a lasting address.
    view._internal_name = f"nw-lrgnn{hashlib.sha256(shape).hexdigest()[:8]}-v"
    return view


def _space(config: Config, example: str = "graph") -> Any:
    learner: Any = make_learner(config.model, config.train).configured(config)
    return learner.for_examples(example).space


def _first_screen(config: Config, seeds: range) -> list[Any]:
    from wandb_workspaces.reports.v2 import LinePlot, MediaBrowser

    def of_seeds(title: str, *metrics: str, **style: Any) -> Any:
        keys: Any = [HEADLINES[name].format(seed) for name in metrics for seed in seeds]
        return LinePlot(title=title, x=SEARCH_AXIS, y=keys, title_x="epoch", **style)

    learning, depth = [], []
    if config.search.supports.mixing:  # The other searches have no one supernet loss or argmax.
        title = "Did the supernet learn? Its loss against a constant guess"
        learning = [of_seeds(title, "supernet_loss", "constant_loss")]
        depth = [of_seeds("Depth of the heaviest options", "depth", range_y=(0, None))]
    return [
        *learning,
        MediaBrowser(title="What is alpha choosing?", media_keys=[MATRIX.format(0)]),
        *depth,
        of_seeds("Entropy: 1 is undecided, and 0 is decided", "entropy", range_y=(0, 1)),
        MediaBrowser(title="Do the seeds agree?", media_keys=[SEEDS]),
        of_seeds("Validation score", "validation_score"),
    ]


def _alpha(seed: int, decisions: Decisions) -> list[Any]:
    """A panel for each node's inputs, and one for each other decision."""
    from wandb_workspaces.reports.v2 import LinePlot, MediaBrowser

    panels: dict[str, Any] = defaultdict(list)
    for decision, options in decisions.items():
        title = f"{place_of(decision)}_inputs" if kind_of(decision) == "connection" else decision
        panels[title] += [alpha_key(seed, decision, o) for o in shown_options(decision, options)]
    axis = f"search_seed{seed}/epoch"
    lines = [
        LinePlot(title=title.replace("_", " "), x=axis, y=keys, range_y=(0, 1), title_x="epoch")
        for title, keys in panels.items()
    ]
    if seed == 0:  # Its picture is on the first screen.
        return lines
    return [MediaBrowser(title="All decisions", media_keys=[MATRIX.format(seed)]), *lines]


def _results() -> list[Any]:
    from wandb_workspaces.reports import v2 as panels

    losses: Any = ["evaluate/fold0/train/loss", "evaluate/fold0/val/loss"]
    depth, test = map(panels.SummaryMetric, ("depth", "test/mean"))
    return [
        panels.BarPlot(title="Scores", metrics=["test/mean", "control/mean", "validation/mean"]),
        panels.ScatterPlot(title="Test score by depth", x=depth, y=test),
        panels.LinePlot(title="Losses of the first fold", x="evaluate/fold0/epoch", y=losses),
        panels.MediaBrowser(title="The network", media_keys=["pictures/architecture"]),
    ]
