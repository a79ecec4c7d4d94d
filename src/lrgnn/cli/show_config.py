"""command=config: the settings that a run would use, and where each comes from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lrgnn.config.schema import Config, flatten
from lrgnn.config.stored import resumed
from lrgnn.config.usage import notes_on_unused_keys, why_unused
from lrgnn.core.files import RUN_RECORD, read_json
from lrgnn.core.words import as_typed


def show_config(config: Config, composed: Mapping[str, Any], files: Mapping[str, str]) -> None:
    """`composed` has Hydra's flat values, and `files` the file that last stated each of them."""
    settings, origins = _flat(config), {}
    for key, value in settings.items():
        if key in config.typed:
            origins[key] = "the command line"
        elif key in composed and composed[key] == value:
            origins[key] = files.get(key, "the command line")
        else:  # A set of ops has a file for each of them.
            members = (
                [files.get(f"{key}.{name}._target_") for name in value]
                if isinstance(value, list)
                else []
            )
            origins[key] = ", ".join(filter(None, members)) or "derived from other settings"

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
