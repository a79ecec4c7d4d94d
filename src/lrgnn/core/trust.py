"""Which classes a stored file may name. Importing any other would run someone's code."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from lrgnn.core.errors import UserError
from lrgnn.core.specs import imported

# Only names that start like this are looked up at all, so nothing foreign is ever imported.
_LOOKED_UP = re.compile(
    r"(lrgnn\.(nn|method)|torch\.(nn|optim)|torch_geometric\.(nn|transforms))(\.[A-Za-z]\w*)+"
)
# Not PyG's Sequential, which compiles its arguments, nor all models: some download.
_LAYERS = re.compile(
    r"lrgnn\.(nn|method)\.|torch\.nn\.modules\.|torch\.optim\.|torch_geometric\.transforms\."
    r"|torch_geometric\.nn\.(conv|aggr|norm|dense)\."
    r"|torch_geometric\.nn\.models\.(mlp|jumping_knowledge|basic_gnn|attentive_fp|graph_unet)$"
)
_POOLING_FUNCTIONS = "torch_geometric.nn.pool.glob"


@dataclass(frozen=True)
class Trust:
    everything: bool = False
    typed: frozenset[str] = frozenset()  # The user's own options name these.

    def check(self, names: Iterable[str], origin: str) -> None:
        if self.everything:
            return
        if foreign := [n for n in dict.fromkeys(names) if n not in self.typed and not _is_layer(n)]:
            raise UserError(
                f"{origin} names {', '.join(foreign)}, and importing that would run its code. "
                "If you trust its source, add trust=true (in Python, trust=True)."
            )


def _is_layer(name: str) -> bool:
    if name == "torch.tensor":  # an argument, such as PNAConv's histogram
        return True
    if not _LOOKED_UP.fullmatch(name):
        return False
    from torch import nn, optim
    from torch_geometric.transforms import BaseTransform

    try:
        found = imported(name)
    except (ImportError, AttributeError):
        return False
    home = getattr(found, "__module__", "")
    if isinstance(found, type):
        harmless = nn.Module, BaseTransform, optim.Optimizer, optim.lr_scheduler.LRScheduler
        return issubclass(found, harmless) and bool(_LAYERS.match(home))
    return home == _POOLING_FUNCTIONS
