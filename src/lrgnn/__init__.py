"""Architecture search for graph neural networks. The names in `__all__` are all that is public."""

from typing import TYPE_CHECKING, Any

from lrgnn.errors import UserError

if TYPE_CHECKING:
    from lrgnn.api import Model, fit, load

__all__ = ["Model", "UserError", "fit", "load"]


def __getattr__(name: str) -> Any:
    """They need torch, which the command line's --help must not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'lrgnn' has no attribute '{name}'")
    from lrgnn import api

    return getattr(api, name)
