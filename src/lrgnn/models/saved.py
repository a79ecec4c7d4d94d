"""A trained model on disk: safetensors weights, and JSON for all else. Nothing is pickled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
from pydantic import TypeAdapter, ValidationError
from torch import Tensor, nn

from lrgnn.data.graphs import Schema
from lrgnn.errors import UserError, first_line
from lrgnn.files import MODEL, read_json, write_atomically, write_json
from lrgnn.models.architectures import from_description
from lrgnn.models.baselines import Baseline
from lrgnn.models.catalogue import Model, model_of_space
from lrgnn.nn.ensemble import Ensemble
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


def save_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(plain))


def load_tensors(path: Path) -> dict[str, Tensor]:
    return safetensors.torch.load(path.read_bytes())


def save_model(folder: Path, description: Description, members: Sequence[Path]) -> None:
    """`members` are the files of the weights: one, or those of an ensemble."""
    tensors = {
        f"{number}." * (len(members) > 1) + name: tensor
        for number, path in enumerate(members)
        for name, tensor in load_tensors(path).items()
    }
    save_tensors(folder / _WEIGHTS, tensors)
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
        count = saved.training.ensemble
        members = [model.build(saved.schema, saved.training, architecture) for _ in range(count)]
        network = Ensemble(members) if count > 1 else members[0]
        network.load_state_dict(load_tensors(folder / _WEIGHTS))
    except (ValidationError, safetensors.SafetensorError, RuntimeError, KeyError) as error:
        raise UserError(f"The model in {folder} is damaged: {first_line(error)}") from None
    return saved, network.eval()
