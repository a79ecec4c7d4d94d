"""Hydra takes sweepers only from this namespace, which every Hydra program imports at its start."""

from collections.abc import Mapping, Sequence
from typing import Any

from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper


class GridSweeper(Sweeper):
    """Like Hydra's basic sweeper, over the union of several grids."""

    def __init__(self, params: Mapping[str, Any], grids: Sequence[str]) -> None:
        common = [f"{key}={values}" for key, values in params.items()]
        self.grids = [[*common, *grid.split()] for grid in grids or [""]]

    def setup(self, **setting: Any) -> None:
        self.hydra_context, self.config = setting["hydra_context"], setting["config"]
        self.launcher = Plugins.instance().instantiate_launcher(**setting)

    def sweep(self, arguments: list[str]) -> None:
        from lrgnn.cli.multirun import run_sweep

        run_sweep(self, self.grids, arguments)
