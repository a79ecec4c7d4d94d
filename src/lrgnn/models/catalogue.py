"""The model that some settings name."""

from lrgnn.config import Config
from lrgnn.errors import UserError
from lrgnn.models.architectures import configured_space
from lrgnn.models.autoattend import AutoAttend
from lrgnn.models.autoattend_space import AutoAttendSpace
from lrgnn.models.baselines import Baseline
from lrgnn.models.lrgnn import Lrgnn
from lrgnn.models.lrgnn_space import LrgnnSpace
from lrgnn.settings import ModelConfig

Searched = Lrgnn | AutoAttend
Model = Searched | Baseline


def configured_model(config: Config) -> Model:
    if config.model.is_searched:
        return model_of_space(configured_space(config), config.model)
    return Baseline(config.model)


def model_of_space(space: LrgnnSpace | AutoAttendSpace, settings: ModelConfig) -> Searched:
    """A given architecture's space takes the place of the configured one, and may not fit."""
    name = "lrgnn" if isinstance(space, LrgnnSpace) else "autoattend"
    if name != settings.name:
        raise UserError(f"The architecture is one of model={name}, not of model={settings.name}.")
    if isinstance(space, LrgnnSpace):
        return Lrgnn(space, settings)
    if (space.pool == "text") != (settings.pool == "text"):
        raise UserError("An architecture for text cannot take graphs, nor one for graphs text.")
    return AutoAttend(space, settings)
