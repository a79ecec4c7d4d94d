"""All the settings of a run, checked against each other."""

import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from lrgnn.config.builtins import OP_GROUPS, USUAL_OPS, builtins
from lrgnn.config.settings import (
    MAX_CELL_OPS,
    MAX_LAYERS,
    MAX_OPS,
    Count,
    DatasetConfig,
    Index,
    Key,
    LoggerConfig,
    ModelConfig,
    NotEmpty,
    Positive,
    ProtocolConfig,
    SearchConfig,
    Settings,
    Specs,
    TrainConfig,
    TuneConfig,
    VariantConfig,
    keys_of,
)
from lrgnn.config.support import ModelSupport, SearchSupport
from lrgnn.core.errors import UserError
from lrgnn.core.specs import TARGET, Spec, names_in
from lrgnn.core.trust import Trust

_LEAST_SECONDS = 20  # Loading the libraries takes half of it.
Command = Literal[
    "run", "search", "finetune", "tune", "evaluate", "refit",
    "describe", "report", "predict", "explain", "export", "range", "dashboard",
]  # fmt: skip
_CELLS = Key("training blocks open")
_OWNED_BY_LRGNN = {
    "max_epochs": "Use train.epochs= and search.epochs=",
    "accelerator": "Use device=",
    **dict.fromkeys(["devices", "num_nodes", "strategy"], "Each fit has one device; see cores="),
    "logger": "Use logger=",
    "callbacks": "Use +callbacks.NAME._target_=",
    "deterministic": "Use deterministic=",
    "default_root_dir": "Use out=",
    "enable_checkpointing": "Runs resume by themselves; ModelCheckpoint can be a callback",
    **dict.fromkeys(["barebones", "fast_dev_run"], "Fits must log; for a trial use budget=smoke"),
    **dict.fromkeys(["limit_val_batches", "overfit_batches"], "Choices need all validation data"),
    **dict.fromkeys(["limit_test_batches", "limit_predict_batches"], "Tests use every example"),
    "plugins": "lrgnn sets the cluster environment itself",
}


class Config(Settings):
    command: Annotated[Command, Key(incidental=True)]
    dataset: Annotated[DatasetConfig, Key("data")]
    model: Annotated[ModelConfig, Key("training")]
    variant: Annotated[VariantConfig, _CELLS]
    ops: Annotated[int, Field(strict=True), _CELLS]
    cells: Annotated[int, Field(strict=True), _CELLS]
    merge: Annotated[tuple[str, ...], _CELLS]
    readout: Annotated[tuple[str, ...], _CELLS]
    aggregator: Annotated[tuple[str, ...], _CELLS]
    norm: Annotated[tuple[str, ...], _CELLS] = (USUAL_OPS["norm"],)
    activation: Annotated[tuple[str, ...], _CELLS] = (USUAL_OPS["activation"],)
    # group -> name -> how an op departs from the built-in one, or all of an outside op
    classes: Annotated[dict[str, dict[str, Spec]], _CELLS] = {}
    search: Annotated[SearchConfig, Key("training space search")]
    train: Annotated[TrainConfig, Key("training network")]
    tune: Annotated[TuneConfig, Key("training network evaluation tuning")]
    trainer: Annotated[dict[str, Any], Key("training network")] = {}
    callbacks: Annotated[Specs, Key("training network")] = {}
    budget: Annotated[str, Key("training network")]
    protocol: Annotated[ProtocolConfig, Key("training")]
    logger: Annotated[LoggerConfig, Key("logger", incidental=True)]
    architecture: Annotated[str | None, Key("training")]
    input: Annotated[str | None, Key(incidental=True)]
    checkpoint: Annotated[str | None, Key(incidental=True)]
    output: Annotated[str | None, Key(incidental=True)]
    reference: Annotated[str | None, Key("report", incidental=True)] = None
    worker: Annotated[Index, Key(incidental=True)]
    fold: Annotated[Index | None, Key(incidental=True)]
    time_limit: Annotated[Positive | None, Key("training", incidental=True)] = None
    coverage: Annotated[float, Field(gt=0, lt=1), Key("intervals", incidental=True)] = 0.9
    seed: Annotated[int, Field(strict=True), Key("training")]
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], Key("device", incidental=True)]
    cores: Annotated[Count | None, Key("data", incidental=True)]
    deterministic: Annotated[bool, Key("training", incidental=True)]
    trust: Annotated[bool, Key(incidental=True)]
    overwrite: Annotated[bool, Key(incidental=True)] = False
    debug: Annotated[bool, Key(incidental=True)] = False
    label: Annotated[str | None, Key("training", incidental=True)] = None
    out: Annotated[str, NotEmpty, Key("folder", incidental=True)]
    typed: Annotated[dict[str, str], Key(incidental=True)] = {}  # the user's own options

    @field_validator(*OP_GROUPS)
    @classmethod
    def _in_one_order(cls, chosen: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if not chosen:
            raise ValueError("the set is empty; name at least one option, or all")
        known = [*builtins(str(info.field_name)), *sorted(chosen)]
        return tuple(sorted(chosen, key=known.index))

    @field_validator("trainer")
    @classmethod
    def _leave_ours_alone(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments = {key: value for key, value in arguments.items() if value is not None}
        for key in arguments.keys() & _OWNED_BY_LRGNN.keys():
            raise ValueError(f"trainer.{key} cannot be set. {_OWNED_BY_LRGNN[key]}")
        return arguments

    @model_validator(mode="after")
    def _ops_are_defined(self) -> Self:
        for group in OP_GROUPS:
            for name in getattr(self, group):
                if not re.fullmatch(r"[A-Za-z]\w*", name):
                    raise ValueError(f"{group}.{name}: a name has letters, digits and _")
                if not isinstance(op_spec(group, name, self.classes).get(TARGET), str):
                    raise ValueError(f"There is no {group}={name}. Add +{group}.{name}.{TARGET}=")
        return self

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        check_shape(self.variant.name, self.ops, self.cells)
        is_holdout = self.protocol.name == "holdout"
        if self.command == "finetune" and bool(self.architecture) == bool(self.checkpoint):
            raise ValueError(
                "command=finetune needs architecture=FILE or NAME, or else checkpoint=DIR"
            )
        if self.command == "refit" and not self.checkpoint:
            raise ValueError("command=refit needs checkpoint=DIR, the folder of a finished run")
        if self.command in ("run", "search") and self.architecture:
            raise ValueError("architecture= needs command=finetune")
        if self.command == "range" and (self.architecture or not self.model.supports.search):
            raise ValueError(
                "command=range builds its own networks; leave out model= and architecture="
            )
        if self.command == "export":
            if not (self.checkpoint and self.output) or self.input:
                raise ValueError("command=export needs checkpoint=DIR output=DIR, and no input=")
        elif self.command == "dashboard":
            if self.checkpoint or self.input or not (self.output or ".json").endswith(".json"):
                raise ValueError("command=dashboard takes only logger.* and output=FILE.json")
        elif ending := {"predict": "csv", "explain": "html"}.get(self.command):
            if not (self.checkpoint and self.input and self.output):
                raise ValueError(
                    f"command={self.command} needs checkpoint=DIR input=PATH output=FILE.{ending}"
                )
        elif self.output or (
            self.checkpoint and self.command in ("run", "search", "describe", "report", "range")
        ):
            raise ValueError("checkpoint= and output= need command=predict; a run's folder is out=")
        elif (self.command == "report") != bool(self.input):
            raise ValueError("command=report and input=DIR go together")
        if (self.command == "evaluate") != (self.fold is not None):
            raise ValueError("command=evaluate and fold=NUMBER go together")
        if not self.model.supports.search and (self.command == "search" or self.architecture):
            raise ValueError(f"model={self.model.name} has no architecture to search or to give")
        if self.dataset.split not in ("auto", "random", "scaffold") and not is_holdout:
            raise ValueError("a split column gives one split, so it needs protocol=holdout")
        if self.dataset.names_a_split and self.protocol.splits:
            raise ValueError("give either dataset.split= or protocol.splits=")
        if self.worker and self.command != "tune":
            raise ValueError("worker= needs command=tune")
        return self

    @model_validator(mode="after")
    def _portfolio_fits(self) -> Self:
        name, protocol = self.model.name, self.protocol
        if not self.model.supports.time_limit:
            if self.time_limit:
                raise ValueError(
                    f"time_limit= needs {ModelSupport.options_that(lambda can: can.time_limit)}"
                )
        elif self.command in ("tune", "evaluate"):
            raise ValueError(f"model={name} cannot be spread over jobs")
        elif protocol.name in ("paper", "crossfit") or protocol.repeats > 1:
            raise ValueError(
                f"model={name} cross-validates inside each split, once. "
                "Use protocol=nested or holdout, without protocol.repeats"
            )
        elif (self.time_limit or _LEAST_SECONDS) < _LEAST_SECONDS:
            raise ValueError(
                f"time_limit={self.time_limit:g} is too short. Give at least {_LEAST_SECONDS}"
            )
        return self

    @model_validator(mode="after")
    def _model_fits(self) -> Self:
        model, search, dataset = self.model, self.search, self.dataset
        known = "node" if dataset.source == "planetoid" else None
        known = "text" if dataset.inputs == "text" else known
        if problem := unfit_model(model, known):
            raise ValueError(problem)
        if model.supports.layers == (model.layers is None):
            raise ValueError("a baseline's depth is model.layers=, and LRGNN's size is ops=")
        edges = "dataset.directed=true" if dataset.directed else "model.edge_features=true"
        needs: list[tuple[str, object, Callable[[ModelSupport], bool]]] = [
            ("model.colours, which experiment=best sets,", model.colours, lambda can: can.lrgnn),
            ("model.feed_forward", model.feed_forward, lambda can: can.blocks),
            ("train.ensemble", self.train.ensemble > 1, lambda can: can.ensemble),
            ("dataset.features", dataset.features, lambda can: can.features),
            ("model.distance=true", model.distance, lambda can: can.distance),
            (edges, model.edge_features or dataset.directed, lambda can: can.edge_features),
        ]
        if dataset.directed and model.edge_features is False:
            raise ValueError(
                "dataset.directed=true needs the edge features that carry the direction"
            )
        for option, is_wanted, can in needs:
            if is_wanted and not can(model.supports):
                raise ValueError(f"{option} needs {ModelSupport.options_that(can)}")
        if model.supports.search and search.supports.mixing and not model.supports.blocks:
            raise ValueError(
                f"search={search.name} mixes all options, but the weights of model={model.name} "
                "belong to one path's context. Use search=evolution, random or bayes"
            )
        if model.supports.search and search.supports.blocks and not model.supports.blocks:
            raise ValueError(
                f"search={search.name} needs {ModelSupport.options_that(lambda can: can.blocks)}"
            )
        if model.block != "modern" and (model.feed_forward or self.train.virtual_node):
            raise ValueError("model.feed_forward and train.virtual_node need block=modern")
        if model.supports.text:  # AutoAttend's keys
            if (model.layers or 0) > MAX_LAYERS:
                raise ValueError(f"AutoAttend has at most {MAX_LAYERS} layers")
            if (model.pool == "text") != (known == "text"):
                raise ValueError("model.pool=text is for text, and macro and micro for graphs")
        if self.protocol.control and not model.supports.ensemble:
            raise ValueError(f"protocol.control needs a network, and not model={model.name}")
        if model.max_parameters and not model.supports.ensemble:
            raise ValueError(f"model.max_parameters needs a network, and not model={model.name}")
        widths = self.typed.keys() & {"train.hidden", "tune.hidden", "search.max_parameters"}
        widths |= {"search=halving"} if "recipes" in search.definition else set()
        if model.max_parameters and widths:
            raise ValueError(f"model.max_parameters sets the size, so leave out {min(widths)}")
        if model.stride > model.window:
            raise ValueError("model.stride is above model.window, which would skip words")
        if search.audit and not search.supports.audit:
            raise ValueError(
                f"search.audit needs {SearchSupport.options_that(lambda can: can.audit)}"
            )
        if search.supports.population and search.audit > search.population:
            raise ValueError("search.audit needs a search.population at least as large")
        return self

    @property
    def trusted(self) -> Trust:
        return Trust(self.trust, frozenset(names_in(self.model_dump())))

    def decisive(self) -> dict[str, Any]:
        """The settings that decide the result, as opposed to where and in what steps it is made."""
        settings = self.model_dump(mode="json")
        for group, _, key in (key.rpartition(".") for key in INCIDENTAL):
            del (settings[group] if group else settings)[key]
        return settings | ({} if self.variant.is_outside else {"variant": self.variant.name})


INCIDENTAL = [name for name, key in keys_of(Config).items() if key.incidental]


def op_spec(group: str, name: str, classes: Mapping[str, Mapping[str, Spec]]) -> Spec:
    return builtins(group).get(name, {}) | classes.get(group, {}).get(name, {})


def unfit_model(model: ModelConfig, example: str | None) -> str | None:
    """Why it cannot learn examples that are each a graph, a node or a text; None if not known."""
    if example is None or getattr(model.supports, example):
        return None
    others = ModelSupport.options_that(lambda can: getattr(can, example))
    if example == "text":
        return f"model={model.name} needs a graph. For text use {others}"
    if example == "node":
        return f"model={model.name} classifies graphs. For nodes use {others}"
    return f"model={model.name} classifies nodes, and this dataset's examples are graphs"


def flatten(
    settings: Mapping[str, Any], prefix: str = "", keep_empty: bool = False
) -> dict[str, Any]:
    """Nested settings under the dotted keys that users type."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and (value or not keep_empty):
            flat |= flatten(value, f"{prefix}{key}.", keep_empty)
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def unflatten(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *parents, last = key.split(".")
        reduce(lambda group, name: group.setdefault(name, {}), parents, nested)[last] = value
    return nested


def check_shape(variant: str, ops: int, cells: int) -> None:
    if not 1 <= ops <= MAX_OPS:
        raise ValueError(f"ops={ops}, and must be from 1 to {MAX_OPS}")
    if cells < 1:
        raise ValueError(f"cells={cells}, and must be at least 1")
    if ops % cells:
        raise ValueError(f"ops={ops} is not divisible by cells={cells}")
    if variant == "full" and cells != 1:
        raise ValueError(f"variant=full has one cell; for cells={cells} use repeat or diverse")
    if ops // cells > MAX_CELL_OPS:
        raise ValueError(f"a cell holds at most {MAX_CELL_OPS} ops, not {ops // cells}")


def parse_config(values: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        # Past the second level a location holds list positions and the members of unions.
        key = ".".join(part for part in problem["loc"][:2] if isinstance(part, str))
        message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if problem["type"] == "extra_forbidden":
            raise UserError(f"There is no option '{key}'. See --help.") from None
        if isinstance(problem["input"], dict):
            if message.startswith("needs"):
                message = f"{'.'.join(map(str, problem['loc']))} {message}"
            raise UserError(f"{message}.") from None
        raise UserError(f"{key}={problem['input']}: {message}.") from None
