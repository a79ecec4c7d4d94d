"""Which file or option set each key of a composed config."""

from collections.abc import Sequence
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import OmegaConf

from lrgnn.config.schema import flatten


def files_by_key(overrides: Sequence[str]) -> dict[str, str]:
    """The last file in Hydra's defaults list that states each key, with any interpolation."""
    loader: Any = GlobalHydra.instance().config_loader()
    files = {}
    for default in loader.compute_defaults_list("config", list(overrides), RunMode.RUN).defaults:
        content: Any = OmegaConf.to_container(
            loader.repository.load_config(default.config_path).config
        )
        for key, value in flatten(content, f"{default.package}." * bool(default.package)).items():
            files[key] = f"conf/{default.config_path}.yaml" + f", as {value}" * ("${" in str(value))
    return files
