"""A trained model on disk: safetensors weights, and JSON for all else. Nothing is pickled."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
from pydantic import TypeAdapter, ValidationError
from torch import nn

from lrgnn.data.graphs import Schema
from lrgnn.errors import UserError, first_line
from lrgnn.files import MODEL, read_json, write_atomically, write_json
from lrgnn.models.architectures import from_description
from lrgnn.models.baselines import Baseline
from lrgnn.models.catalogue import Model, model_of_space
from lrgnn.settings import Inputs, ModelConfig, TrainConfig
from lrgnn.space import Architecture

_DESCRIPTION, _WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class Description:
    """The content of model.json."""

    inputs: Inputs
    column: str | None  # of the training table
    model: ModelConfig
    architecture: dict[str, Any]
    training: TrainConfig
    schema: Schema


def save_weights(path: Path, network: nn.Module) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    write_atomically(path, safetensors.torch.save(tensors))


def save_model(folder: Path, description: Description, weights: Path) -> None:
    write_atomically(folder / _WEIGHTS, weights.read_bytes())
    write_json(
        folder / _DESCRIPTION, TypeAdapter(Description).dump_python(description, mode="json")
    )


def load_model(folder: Path) -> tuple[Description, nn.Module]:
    """`folder` is a run's, or its model/."""
    folder = folder / MODEL if (folder / MODEL / _DESCRIPTION).is_file() else folder
    if not (path := folder / _DESCRIPTION).is_file():
        raise UserError(
            f"There is no model in {folder}. Give the folder of one finished run; "
            "command=search leaves none."
        )
    try:
        saved = TypeAdapter(Description).validate_python(read_json(path))
        model: Model = Baseline(saved.model)
        architecture = Architecture({})
        if saved.model.is_searched:
            space, architecture = from_description(saved.architecture, str(path))
            model = model_of_space(space, saved.model)
        network = model.build(saved.schema, saved.training, architecture)
        network.load_state_dict(safetensors.torch.load((folder / _WEIGHTS).read_bytes()))
    except (ValidationError, safetensors.SafetensorError, RuntimeError, KeyError) as error:
        raise UserError(f"The model in {folder} is damaged: {first_line(error)}") from None
    return saved, network.eval()
