"""The user's own parts are tried on a few graphs, so that a mistake costs seconds."""

import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any, cast

from lrgnn.core.errors import UserError
from lrgnn.core.runtime import seed_torch
from lrgnn.core.specs import blamed_on
from lrgnn.data.batching import GraphStore
from lrgnn.method.op_checks import check_own_ops
from lrgnn.run.prepared import Run
from lrgnn.train.learner import FitContext

_TRIED_EXAMPLES = 16


def try_ops(run: Run, network: Any) -> list[str]:
    config, sizes = run.config, {run.config.train.hidden}
    sizes |= {config.search.hidden} if run.strategy else set()
    sizes |= set(config.tune.hidden) if config.tune.trials else set()
    store = GraphStore(run.graphs, run.executor.compute.device)
    batch = store.batch(run.selections[0].search.train[:_TRIED_EXAMPLES])
    return check_own_ops(network, batch, run.graphs.schema, sorted(sizes))


def try_training(run: Run, learner: Any, own_parts: list[str]) -> Run:
    """A few steps of each kind of fit, which also show which callbacks each can serve."""
    config, trainer = run.config, run.supernet_trainer
    monitors, fold = trainer.monitors(), run.selections[0].search
    store = GraphStore(run.fitted[0], run.executor.compute.device)
    seed_torch(0, store.device)
    with tempfile.TemporaryDirectory() as folder, blamed_on(" or ".join(own_parts)):
        context, logged = FitContext(store, fold, 0, Path(folder)), set[str]()
        if run.strategy:
            trainer, logged = run.strategy.dry_run(run.problem(0), context)
            learner = learner.proposing(learner.space.draw(Random(0)))
        for optimizer in dict.fromkeys([*config.tune.optimizer, config.train.optimizer]):
            fitting, names = learner.with_training(optimizer=optimizer).dry_run(context)
    for name, watched in monitors.items():
        if watched not in (None, *logged, *names):
            known = ", ".join(sorted({*logged, *names}))
            raise UserError(
                f"callbacks.{name} monitors {watched}, which no fit logs. They log {known}."
            )
    fitting = fitting.proposing(None) if run.strategy else fitting
    fitting = fitting.with_training(optimizer=config.train.optimizer)
    is_portfolio = run.learner.network_learner is not run.learner
    learner = replace(cast(Any, run.learner), network=fitting) if is_portfolio else fitting
    return replace(run, learner=learner, supernet_trainer=trainer)
