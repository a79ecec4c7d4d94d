"""Opening the supernet that a run's search has saved."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

from lrgnn.config.builtins import OP_GROUPS
from lrgnn.config.schema import Config, unflatten
from lrgnn.config.settings import VariantConfig
from lrgnn.config.stored import stored_settings
from lrgnn.core.errors import UserError
from lrgnn.core.files import RUN_RECORD, read_json
from lrgnn.core.specs import names_in
from lrgnn.core.tensors import load_tensors
from lrgnn.core.trust import Trust
from lrgnn.data.batching import Batch
from lrgnn.nas.history import load_search
from lrgnn.nas.trained import SupernetHeader, TrainedSupernet
from lrgnn.train.learner import make_learner
from lrgnn.train.saved import adapter


def load_supernet(run: Path, trust: Trust) -> TrainedSupernet:
    """That of the search seed which gave the run's architecture."""
    search = run / RUN_RECORD.with_name("search")
    search = search / "outer0" if (search / "outer0").exists() else search
    found = search.with_suffix(".json")
    seed = load_search(found).ranked[0].history if found.exists() else 0
    if not (path := search / f"seed{seed}.supernet.safetensors").exists():
        raise UserError(
            f"{run} has no supernet. Only the whole folder of a run has one, if its search "
            "trained one and it is of format 4 or later."
        )
    with safe_open(path, "pt") as file:
        content = json.loads(file.metadata()["header"])
    stored = unflatten(stored_settings(read_json(run / RUN_RECORD)["settings"]))
    named = content["model"], content["schema"]["task"], stored["variant"], stored.get("classes")
    trust.check(names_in(named), str(path))
    header, tensors = adapter(SupernetHeader).validate_python(content), load_tensors(path)

    def part(prefix: str) -> Any:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    shape = {key: stored[key] for key in ("ops", "cells")} | {"classes": stored.get("classes", {})}
    shape |= {group: tuple(stored[group]) for group in OP_GROUPS}
    config = Config.model_construct(
        variant=VariantConfig.model_validate(stored["variant"]), **shape
    )
    learner: Any = make_learner(header.model, header.training)
    learner = learner.in_space(learner.configured_space(config), None)
    with torch.random.fork_rng(devices=[]):
        network = learner.supernet(header.schema, stored["search"]["hidden"], 0.0)
    network.load_state_dict(part("network."))
    batches = [
        Batch(
            **part(f"batch{n}."), blocks=part(f"blocks{n}."), spared_columns=header.spared_columns
        )
        for n in range(header.batches)
    ]
    for batch in batches:
        batch.host_sizes = batch.sizes.numpy()
    return TrainedSupernet(network, learner.space, header.weights, header.schema.task, batches)
