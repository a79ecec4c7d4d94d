"""Architecture search for graph neural networks. The names in `__all__` are all that is public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lrgnn.core.errors import UserError

if TYPE_CHECKING:
    from lrgnn.api import Model, build, fit, load
    from lrgnn.method.blocks import Block
    from lrgnn.method.search import AlternatingModule
    from lrgnn.nas.single_path import SinglePathModule
    from lrgnn.nas.strategy import Strategy
    from lrgnn.nas.trained import TrainedSupernet
    from lrgnn.nn.norm import calibrate
    from lrgnn.searches.policy_gradient import PolicyModule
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
    "AlternatingModule": "method.search",
    "Block": "method.blocks",
    "FinetuneModule": "train.finetune",
    "PolicyModule": "searches.policy_gradient",
    "SinglePathModule": "nas.single_path",
    "Strategy": "nas.strategy",
    "TrainedSupernet": "nas.trained",
    "calibrate": "nn.norm",
}


def __getattr__(name: str) -> Any:
    """They need torch, which the command line's --help must not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'lrgnn' has no attribute '{name}'")
    return getattr(import_module(f"lrgnn.{_HOMES.get(name, 'api')}"), name)
