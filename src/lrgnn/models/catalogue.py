"""The model that some settings name."""

from lrgnn.config import Config
from lrgnn.errors import UserError
from lrgnn.models.autoattend import AutoAttend
from lrgnn.models.autoattend_space import AutoAttendSpace
from lrgnn.models.baselines import Baseline
from lrgnn.models.lrgnn import Lrgnn
from lrgnn.models.lrgnn_space import LrgnnSpace
from lrgnn.settings import ModelConfig

Searched = Lrgnn | AutoAttend
Model = Searched | Baseline


def configured_model(config: Config) -> Model:
    settings = config.model
    if settings.name == "autoattend":
        return AutoAttend(AutoAttendSpace(settings.pool, settings.layers or 0), settings)
    return Lrgnn.from_config(config) if settings.name == "lrgnn" else Baseline(settings)


def model_of_space(space: LrgnnSpace | AutoAttendSpace, settings: ModelConfig) -> Searched:
    """For a given architecture, whose space takes the place of the configured one."""
    name = "lrgnn" if isinstance(space, LrgnnSpace) else "autoattend"
    if name != settings.name:
        raise UserError(f"The architecture is one of model={name}, not of model={settings.name}.")
    if isinstance(space, LrgnnSpace):
        return Lrgnn(space, settings)
    if (space.pool == "text") != (settings.pool == "text"):
        raise UserError("An architecture for text cannot take graphs, nor one for graphs text.")
    return AutoAttend(space, settings)
