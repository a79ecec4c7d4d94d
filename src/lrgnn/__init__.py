"""Architecture search for graph neural networks. The names in `__all__` are all that is public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lrgnn.core.errors import UserError

if TYPE_CHECKING:
    from lrgnn.api import Model, build, fit, load
    from lrgnn.nn.blocks import Block
    from lrgnn.nn.norm import calibrate
    from lrgnn.search.differentiable import AlternatingModule
    from lrgnn.search.policy_gradient import PolicyModule
    from lrgnn.search.strategy import Strategy
    from lrgnn.search.trained import TrainedSupernet
    from lrgnn.search.weight_sharing import SinglePathModule
    from lrgnn.train.finetune import FinetuneModule

__all__ = [
    "AlternatingModule",
    "Block",
    "FinetuneModule",
    "Model",
    "PolicyModule",
    "SinglePathModule",
    "Strategy",
    "TrainedSupernet",
    "UserError",
    "build",
    "calibrate",
    "fit",
    "load",
]
_HOMES = {
    "AlternatingModule": "search.differentiable",
    "Block": "nn.blocks",
    "FinetuneModule": "train.finetune",
    "PolicyModule": "search.policy_gradient",
    "SinglePathModule": "search.weight_sharing",
    "Strategy": "search.strategy",
    "TrainedSupernet": "search.trained",
    "calibrate": "nn.norm",
}


def __getattr__(name: str) -> Any:
    """They need torch, which the command line's --help must not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'lrgnn' has no attribute '{name}'")
    return getattr(import_module(f"lrgnn.{_HOMES.get(name, 'api')}"), name)
