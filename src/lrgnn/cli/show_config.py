"""command=config: the settings that a run would use, and where each comes from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import OmegaConf

from lrgnn.config.schema import Config, flatten
from lrgnn.config.settings import TUNED
from lrgnn.config.stored import resumed
from lrgnn.config.usage import notes_on_unused_keys, why_unused
from lrgnn.core.errors import as_typed
from lrgnn.core.files import RUN_RECORD, read_json


def show_config(config: Config, words: Sequence[str]) -> None:
    """`words` are the options that Hydra composed, with those that others imply."""
    settings, files = _flat(config), _files_by_key(words)
    files |= {word.lstrip("+").partition("=")[0]: "implied by another option" for word in words}
    settled = [f"tune.{name}" for name in TUNED if f"train.{name}" in config.typed]
    files |= dict.fromkeys(settled, "implied by another option")
    origins = {}
    for key, value in settings.items():
        # A set of ops has a file for each of them.
        members = [f"{key}.{name}._target_" for name in value] if isinstance(value, list) else []
        origin = ", ".join(files[each] for each in members if each in files) or files.get(key)
        origins[key] = "the command line" if key in config.typed else origin or "lrgnn itself"

    def note_changes(origin: str) -> None:
        for key, value in _flat(config).items():
            if settings.get(key) != value:
                settings[key], origins[key] = value, origin

    if config.checkpoint:
        from lrgnn.run.checkpoints import with_checkpoints_settings  # It needs torch.

        config = with_checkpoints_settings(config)
        note_changes(f"the checkpoint {config.checkpoint}")
    if (record := Path(config.out, RUN_RECORD)).is_file():
        config = resumed(config, read_json(record), config.out)[0]
        note_changes(f"the run in {config.out}")
    unused = why_unused(settings)
    for key, value in settings.items():
        if not {key, key.partition(".")[0]} & unused.keys() and key != "command":
            print(f"{f'{key}={as_typed(value)}':44} # {origins[key]}")
    print("Keys that play no part in this run are left out.")
    for note in notes_on_unused_keys(config):
        print(f"Note: {note}.")


def _flat(config: Config) -> dict[str, Any]:
    return flatten(config.model_dump(mode="json", exclude={"typed"}))


def _files_by_key(words: Sequence[str]) -> dict[str, str]:
    """The last file in Hydra's defaults list that states each key, with any interpolation."""
    loader: Any = GlobalHydra.instance().config_loader()
    files = {}
    for default in loader.compute_defaults_list("config", list(words), RunMode.RUN).defaults:
        stated = loader.repository.load_config(default.config_path).config
        content: Any = OmegaConf.to_container(stated)
        for key, value in flatten(
            content, (f"{default.package}." if default.package else "")
        ).items():
            files[key] = f"conf/{default.config_path}.yaml" + (
                f", as {value}" if "${" in str(value) else ""
            )
    return files
