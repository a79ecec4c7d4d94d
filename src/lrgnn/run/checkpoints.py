"""command=finetune checkpoint=: a saved network's shape and weights, for a run on other data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from lrgnn.config.builtins import OP_GROUPS
from lrgnn.config.schema import Config, parse_config
from lrgnn.config.settings import TrainConfig, keys_of
from lrgnn.core.errors import UserError, some
from lrgnn.nn.ensemble import Ensemble
from lrgnn.run.prepared import Run
from lrgnn.train.learner import Learner, make_learner
from lrgnn.train.pretrained import Pretrained
from lrgnn.train.saved import keys_learned_by, load_model

_FIXED = "model", "block", "ops", "cells", "variant", *OP_GROUPS


def with_checkpoints_settings(config: Config) -> Config:
    """Its model and shape, and its way of training where the user has typed no other."""
    saved, _ = load_model(Path(str(config.checkpoint)).expanduser(), config.trusted, to_train=True)
    if not make_learner(saved.model, saved.training).epochs:
        raise UserError(
            f"Fine-tuning needs one network, and the checkpoint is model={saved.model.name}."
        )
    inherited = {name: key.inherited for name, key in keys_of(TrainConfig).items() if key.inherited}
    fixed = [f"{g}.{k}" for g in ("train", "tune") for k in inherited if inherited[k] == "fixed"]
    for key in config.typed:
        if key in fixed or (key.partition(".")[0] in _FIXED and key != "model.edge_features"):
            raise UserError(f"The checkpoint fixes the network's shape, so leave out {key}=.")
    values, training = config.model_dump(), saved.training
    keys = [key for key in inherited if f"train.{key}" not in config.typed]
    values["train"] |= {key: getattr(training, key) for key in keys}
    values["tune"] |= {"hidden": [training.hidden], "pooling": [], "virtual_node": []}
    if "tune.optimizer" not in config.typed:
        values["tune"]["optimizer"] = [values["train"]["optimizer"]]
    values["model"] = saved.model.model_dump()
    if "model.edge_features" in config.typed:
        values["model"]["edge_features"] = config.model.edge_features
    return parse_config(values)


def started_from(learner: Learner, checkpoint: str, config: Config) -> Learner:
    """Of an ensemble, from its first network."""
    saved, network = load_model(Path(checkpoint).expanduser(), config.trusted)
    weights = (network[0] if isinstance(network, Ensemble) else network).state_dict()
    first = {key: value for key, value in saved.architecture.items() if key != "partners"}
    learner = learner.restored(first, checkpoint, config.trusted)
    start = Pretrained(weights, saved.schema, keys_learned_by(Path(checkpoint).expanduser()))
    return replace(learner.network_learner, start=start)


def note_on_start(run: Run, learner: Any) -> str:
    graphs = run.fitted[0].featurized(learner.featurizers(), run.selections[0].search.train)
    left = learner.start.load_into(learner.build(graphs.schema), graphs.schema)
    anew = f", but anew in {some(left)}" if left else ""
    return f"training starts from the checkpoint's weights{anew}"
