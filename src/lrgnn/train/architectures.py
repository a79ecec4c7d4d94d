"""What `architecture=` names. A searched model's file says which module reads its own."""

from collections.abc import Iterator, Mapping
from typing import Any

from lrgnn.config.builtins import builtins
from lrgnn.config.schema import Config
from lrgnn.core.errors import UserError
from lrgnn.core.files import architecture_file, read_json
from lrgnn.core.space import Architecture
from lrgnn.core.specs import TARGET, resolve, targets_in
from lrgnn.core.trust import Trust

InSpace = tuple[Any, Architecture]
_NO_TRUST = Trust()


def given_architecture(config: Config) -> InSpace | None:
    """What `architecture=` names, unless that is a draw from the learner's own space."""
    if not config.architecture or config.architecture.lower() == "random":
        return None
    return load_architecture(config.architecture, config.trusted)


def load_architecture(source: str, trust: Trust = _NO_TRUST) -> InSpace:
    """`source` is a published name, a scheme, a genotype, a saved file, or a run's folder."""
    for reader in _readers("lrgnn"):
        if found := reader.from_name(source):
            return found
    if not (path := architecture_file(source)):
        names = ", ".join(name for reader in _readers("lrgnn") for name in reader.NAMES)
        raise UserError(
            f"There is no architecture {source}. Give a saved architecture.json, a genotype, "
            f"random, or one of {names}. The hand-made ones take any depth."
        )
    return from_description(read_json(path), str(path), trust)


def from_description(saved: Mapping[str, Any], origin: str, trust: Trust = _NO_TRUST) -> InSpace:
    trust.check(targets_in(saved), origin)
    return next(_readers(saved.get("model"))).from_description(saved, origin)


def _readers(first: object) -> Iterator[Any]:
    """That of this model, and then LRGNN's. Each is imported only when it is reached."""
    models = builtins("model")
    for name in sorted(models, key=lambda name: (name != first, name != "lrgnn")):
        if "architectures" in models[name]:
            yield resolve(models[name]["architectures"][TARGET])
