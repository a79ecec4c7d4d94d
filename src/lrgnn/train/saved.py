"""A trained model on disk: safetensors weights, and JSON for all else. Nothing is pickled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors
from pydantic import TypeAdapter
from torch import Tensor, nn

from lrgnn.config.schema import Config
from lrgnn.config.settings import InputKind, ModelConfig, TrainConfig
from lrgnn.core.errors import UserError, first_line
from lrgnn.core.files import DIGEST, MODEL, file_digest, read_json, write_json
from lrgnn.core.ownership import Outputs
from lrgnn.core.specs import TARGET, names_in, resolve, targets_in
from lrgnn.core.tensors import load_tensors, save_tensors
from lrgnn.core.trust import Trust
from lrgnn.data.graphs import Indices, Schema
from lrgnn.nn.ensemble import Ensemble
from lrgnn.train.learner import Learner, make_learner

_DESCRIPTION, _WEIGHTS = "model.json", "weights.safetensors"
LEARNED = "learned"  # among the weights: the keys of the examples that trained or validated
_DAMAGE = (
    *(safetensors.SafetensorError, OSError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


adapter = cache(TypeAdapter)  # One takes a moment to build.


@dataclass(frozen=True)
class Description:
    """The content of model.json."""

    inputs: InputKind
    column: str | None  # of the training table
    model: ModelConfig
    architecture: dict[str, Any]
    training: TrainConfig
    schema: Schema

    @classmethod
    def of(cls, config: Config, learner: Learner, schema: Schema) -> Self:
        reading = config.dataset.inputs, config.dataset.column
        return cls(*reading, config.model, learner.describe(), learner.training, schema)


def joined_weights(members: Sequence[Path]) -> dict[str, Tensor]:
    """Of one network's file, or of an ensemble's."""
    return {
        (f"{number}." if len(members) > 1 else "") + name: tensor
        for number, path in enumerate(members)
        for name, tensor in load_tensors(path).items()
    }


def weights_digest(folder: Path) -> str:
    return file_digest(model_folder(folder) / _WEIGHTS)[:12]


def keys_learned_by(folder: Path) -> Indices | None:
    """None for a model of nodes, or from before format 4."""
    keys = load_tensors(model_folder(folder) / _WEIGHTS).get(LEARNED, ())
    return np.asarray(keys) if len(keys) else None


def save_model(outputs: Outputs, description: Description, tensors: Mapping[str, Tensor]) -> None:
    content = adapter(Description).dump_python(description, mode="json")
    for name in "module", "optimizer_arguments", "scheduler_arguments":  # Predicting needs none.
        del content["training"][name]
    with outputs.staged(f"{MODEL}/{_DESCRIPTION}") as folder:
        save_tensors(weights := folder / MODEL / _WEIGHTS, tensors)
        write_json(folder / MODEL / _DESCRIPTION, content | {DIGEST: file_digest(weights)})


def model_folder(folder: Path) -> Path:
    """`folder` is a run's, or its model/."""
    return folder / MODEL if (folder / MODEL / _DESCRIPTION).is_file() else folder


def load_model(folder: Path, trust: Trust, to_train: bool = False) -> tuple[Description, nn.Module]:
    """Every command opens models here. Only training imports the optimiser and the scheduler."""
    folder = model_folder(folder)
    if not (path := folder / _DESCRIPTION).is_file():
        raise UserError(
            f"There is no model in {folder}. Give the folder of one finished run; "
            "command=search leaves none."
        )
    try:
        content = read_json(path)
        trust.check(names_in(content) if to_train else targets_in(content), str(path))
        if content.get(DIGEST) not in (None, file_digest(folder / _WEIGHTS)):
            raise ValueError(f"{_WEIGHTS} is not the file that was saved. Copy it again.")
        # The learner's module brings the classes of its own featurizers.
        resolve(ModelConfig.model_validate(content["model"]).spec[TARGET])
        if "palette" in content["schema"]:
            from lrgnn.formats.migrations import palette_as_featurizer

            palette_as_featurizer(content["schema"])
        saved = adapter(Description).validate_python(content)
        learner = make_learner(saved.model, saved.training)
        learner = learner.restored(saved.architecture, str(path), trust)
        members = [each.build(saved.schema) for each in learner.members]
        network = Ensemble(members) if len(members) > 1 else members[0]
        weights = load_tensors(folder / _WEIGHTS)
        network.load_state_dict({name: each for name, each in weights.items() if name != LEARNED})
    except _DAMAGE as error:
        raise UserError(f"The model in {folder} is damaged: {first_line(error)}") from None
    return saved, network.eval()
