"""Everything that can be refused before any long work."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

from lrgnn.config.builtins import block_of, builtins
from lrgnn.config.schema import Config, unfit_model
from lrgnn.config.settings import OPTIMIZERS, DatasetConfig, TrainConfig, keys_of
from lrgnn.config.usage import notes_on_unused_keys
from lrgnn.core.errors import UserError
from lrgnn.core.parallel import limited_to
from lrgnn.core.runtime import Compute, choose_device
from lrgnn.data.datasets import load_dataset
from lrgnn.data.description import edge_features_in_words
from lrgnn.data.edges import weighted, without_loop_weights
from lrgnn.data.graphs import Graphs, Layout
from lrgnn.data.groups import with_groups
from lrgnn.data.splits import check_targets
from lrgnn.nas.strategy import make_strategy
from lrgnn.report.terminal import Display
from lrgnn.run.folder import WHOLE, RunFolder
from lrgnn.run.monitor import Monitor
from lrgnn.run.prepared import Invocation, Run
from lrgnn.run.splitting import choose_splits
from lrgnn.train.architectures import load_architecture
from lrgnn.train.executor import Executor
from lrgnn.train.learner import Learner, make_learner
from lrgnn.train.networks import NetworkLearner
from lrgnn.train.saved import Description
from lrgnn.train.trainer import TrainerOptions

Reader = Callable[[DatasetConfig], Graphs]


def prepare(
    config: Config,
    invocation: Invocation,
    read: Reader | None = None,
    saved: Description | None = None,
) -> Run:
    """Build the learner, read and split the data, and try the user's own parts on a few graphs.

    Args:
        read: It takes the place of the configured dataset's reader.
        saved: For a refit, the model whose choices are kept. A refit has no splits.
    """
    learner = make_learner(config.model, config.train).configured(config)
    if config.checkpoint:
        from lrgnn.run.checkpoints import started_from

        learner = started_from(learner, config.checkpoint, config)
    if saved:
        learner = learner.restored(saved.architecture, "The model", config.trusted)
        chosen = [name for name, key in keys_of(TrainConfig).items() if key.tuned or key.inherited]
        learner = learner.with_training(**{name: getattr(saved.training, name) for name in chosen})
    needs_search = learner.network_learner and learner.network_learner.needs_search
    strategy = make_strategy(config.search) if needs_search else None
    compute = Compute(choose_device(config.device), deterministic=config.deterministic)
    with limited_to(invocation.cores):
        graphs = load_dataset(config.dataset, read(config.dataset) if read else None)
    fingerprint = graphs.fingerprint()
    # Copies are found with every feature, so that each model gets the same splits.
    start = getattr(learner, "start", None)
    full_hashes = bool(start and not start.schema.rules.isomorphic_copies)
    graphs = with_groups(graphs, config.dataset, invocation.cores, full_hashes)
    graphs, learner = matched(graphs, learner)
    network = learner.network_learner
    trainer = TrainerOptions(config.trainer, config.callbacks)
    parts = {"tune": f"tune{config.worker}", "evaluate": f"fold{config.fold}"}
    state, role = RunFolder(Path(config.out)).state, parts.get(config.command, WHOLE)
    display = Display(invocation.name, not invocation.shares_terminal, invocation.started)
    monitor = Monitor(state, role, Executor(invocation.cores, compute, invocation.number), display)
    run = Run(config, invocation, learner, strategy, trainer, graphs, [], monitor, fingerprint)
    if saved:
        return run
    selections, notes = choose_splits(config, graphs, run.learned_before)
    run = replace(run, selections=selections, control=_control(config, learner, graphs))
    check_targets(graphs, run.splits)
    if config.fold is not None and config.fold not in run.splits:
        raise UserError(f"fold={config.fold}: the folds are 0 to {len(run.splits) - 1}.")
    notes += _notes_on_choices(run) + notes_on_unused_keys(config, graphs.example)
    if strategy and config.search.max_parameters:  # Refuse a limit that nothing can meet.
        run.problem(0).within_limit(network.space.draw(Random(0)))
    if network:
        with compute.applied():
            run, own_notes = _with_own_parts_tried(run)
            notes += own_notes
            if config.model.max_parameters:  # Refuse a limit that no width meets.
                drawn = network.proposing(network.space.draw(Random(0))) if strategy else network
                drawn.sized(graphs.schema)
    return replace(run, graphs=graphs.noting(*notes))


def matched(graphs: Graphs, learner: Learner) -> tuple[Graphs, Learner]:
    """The graphs without what the learner leaves unused, and the learner for such examples."""
    settings = learner.settings
    if problem := unfit_model(settings, graphs.kind):
        raise UserError(f"{problem}.")
    notes = learner.check(graphs)
    if settings.edge_features and graphs.entry_features is None and graphs.entry_weights is None:
        raise UserError(f"model.edge_features=true, and {graphs.name} has none.")
    use = learner.edge_features(graphs)
    able = use != "never"
    named = (graphs.layout or Layout()).edges or use == "always" or graphs.directed
    is_wanted = named if settings.edge_features is None else settings.edge_features
    if graphs.directed and not (able and is_wanted):
        raise UserError(
            f"model={settings.name} has no edge features here, which the edges' direction needs. "
            "To do without the direction, add dataset.directed=false."
        )
    if graphs.entry_features and not (able and is_wanted):
        why = f"model={settings.name} cannot use them"
        why = "model.edge_features=true would use them" if able else why
        ignored = *graphs.source.ignored, f"the edges' {edge_features_in_words(graphs)} ({why})"
        if graphs.loops is not None:
            graphs = replace(
                graphs, loops=graphs.loops[:, : 1 + (graphs.entry_weights is not None)]
            )
        layout = graphs.layout  # Transforms are given all that they were in training.
        layout = layout if graphs.transforms else layout and replace(layout, edges={})
        graphs = replace(graphs.with_source(ignored=ignored), entry_features=None, layout=layout)
    if graphs.entry_weights is not None and settings.supports.weights:
        if not able and np.isnan(graphs.entry_weights).any():
            raise UserError(f"model={settings.name} needs a weight on every edge, or on none.")
        graphs = weighted(graphs, "adjacency and feature" if able else "adjacency")
    elif graphs.entry_weights is not None:
        ignored = (
            *graphs.source.ignored,
            f"the edges' weights (model={settings.name} cannot use them)",
        )
        layout = graphs.layout and replace(graphs.layout, weight=None)
        loops = without_loop_weights(graphs.loops)
        graphs = replace(
            graphs.with_source(ignored=ignored), entry_weights=None, layout=layout, loops=loops
        )
    _ = graphs.schema  # Features past their limit are refused now.
    return graphs.noting(*notes), learner.for_examples(graphs.example)


def _control(config: Config, learner: Learner, graphs: Graphs) -> Learner | None:
    """The run's own settings of the model, around the control's architecture or baseline."""
    if not (name := config.protocol.control):
        return None
    stated = builtins("model").get(name, {})
    if is_baseline := "encoder" in stated or "node_layer" in stated:
        own = {key: stated[key] for key in ("layers", "head_activation") if key in stated}
        settings = learner.settings.under_name(name, **own)
    else:
        given = None if name.lower() == "random" else load_architecture(name, config.trusted)
        owner = given[0].describe(given[1])["model"] if given else "lrgnn"
        owner = config.model.name if not given and config.model.supports.search else owner
        settings = learner.settings.under_name(owner, block=block_of(name) or config.model.block)
    if problem := unfit_model(settings, graphs.kind):
        raise UserError(f"protocol.control={name}: {problem}.")
    control = make_learner(settings, config.train)
    lacks_features = graphs.entry_features and control.edge_features(graphs) == "never"
    if is_baseline and (lacks_features or (graphs.weighting and not settings.supports.weights)):
        raise UserError(
            f"protocol.control={name} cannot use the edges' features or weights, as "
            f"model={config.model.name} does here. Choose another control, or null."
        )
    control = control.configured(config.model_copy(update={"architecture": name}))
    return control.for_examples(graphs.example)


def _notes_on_choices(run: Run) -> list[str]:
    config, notes = run.config, []
    if (
        config.tune.trials
        and config.command != "search"
        and isinstance(run.learner, NetworkLearner)
    ):
        for name, distribution in run.learner.distributions(config.tune).items():
            value = f"train.{name}={getattr(config.train, name)}"
            if f"train.{name}" in config.typed:
                notes.append(
                    f"tuning keeps {value}, as typed"
                    if distribution.single()
                    else f"{value} is only the first trial; tuning goes on over tune.{name}"
                )
    return notes


def _with_own_parts_tried(run: Run) -> tuple[Run, list[str]]:
    """The user's own ops, checkpoint and parts of the training, and notes on them."""
    network, notes = run.learner.network_learner, []
    if getattr(getattr(network, "space", None), "has_own_ops", False):
        from lrgnn.run.dry_run import try_ops

        notes += try_ops(run, network)
    if network.start:
        from lrgnn.run.checkpoints import note_on_start

        notes.append(note_on_start(run, network))
    if parts := _own_parts(run.config):
        from lrgnn.run.dry_run import try_training

        run = try_training(run, network, parts)
    return run, notes


def _own_parts(config: Config) -> list[str]:
    """The options that bring the user's own code or arguments into a fit."""
    parts = [f"trainer.{key}" for key in config.trainer if f"trainer.{key}" in config.typed]
    parts += [f"callbacks.{name}" for name in config.callbacks]
    for name in "module", "scheduler", "scheduler_arguments", "optimizer_arguments":
        if getattr(config.train, name) != TrainConfig.model_fields[name].default:
            parts.append(f"train.{name}")
    if {config.train.optimizer, *config.tune.optimizer} - OPTIMIZERS.keys():
        parts.append("train.optimizer")
    if config.search.optimizer not in OPTIMIZERS:
        parts.append("search.optimizer")
    if "network" in config.model.definition:
        parts.append("model.network")
    return parts + (["search.module"] if "module" in (config.search.model_extra or {}) else [])
