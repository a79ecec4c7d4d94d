"""Changes to the content of files from earlier formats."""

from typing import Any


def palette_as_featurizer(schema: dict[str, Any]) -> None:
    """In format 1 the WL features were the only featurizer, under a key of their own."""
    if colours := schema.pop("palette"):
        colours |= {"name": "colours", "known": colours.pop("marks")}
        schema["featurizers"] = [colours]
