"""All the settings of a run, checked against each other."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import to_jsonable_python

from lrgnn.errors import UserError
from lrgnn.settings import (
    AGGREGATORS,
    MAX_CELL_OPS,
    MAX_LAYERS,
    MAX_OPS,
    MERGES,
    READOUTS,
    Aggregator,
    Count,
    DatasetConfig,
    Index,
    LoggerConfig,
    Merge,
    ModelConfig,
    NotEmpty,
    ProtocolConfig,
    Readout,
    SearchConfig,
    Settings,
    TrainConfig,
    TuneConfig,
    Variant,
)

# The baselines that keep a state for each node, and so can classify nodes.
_STACKS = "gcn", "resgcn", "gcnjk", "twohop", "gcnvir", "gcnfa", "gin", "mlp"
_NODES_ONLY = "gat", "arma", "appnp"

_PAPER_CELL_OPS = 4
_INCIDENTAL = (
    *("command", "input", "checkpoint", "output", "worker", "fold", "out"),
    *("logger", "device", "cores", "deterministic"),
)


class Config(Settings):
    command: Literal[
        "run", "search", "finetune", "tune", "evaluate", "describe", "report", "predict"
    ]
    dataset: DatasetConfig
    model: ModelConfig
    variant: Variant
    ops: int = Field(strict=True)
    cells: int = Field(strict=True)
    merge: tuple[Merge, ...]
    readout: tuple[Readout, ...]
    aggregator: tuple[Aggregator, ...]
    search: SearchConfig
    train: TrainConfig
    tune: TuneConfig
    budget: str
    protocol: ProtocolConfig
    logger: LoggerConfig
    architecture: str | None
    input: str | None
    checkpoint: str | None
    output: str | None
    worker: Index
    fold: Index | None
    seed: int = Field(strict=True)
    device: Literal["auto", "cpu", "cuda"]
    cores: Count | None
    deterministic: bool
    out: Annotated[str, NotEmpty]

    @model_validator(mode="before")
    @classmethod
    def _choose_cells(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Unless told, Full has one cell and the others have the paper's four ops in each."""
        if values.get("cells") is not None:
            return values
        ops, cells = values.get("ops"), 1
        if values.get("variant") != "full" and isinstance(ops, int) and ops > 1:
            sizes = range(1, min(_PAPER_CELL_OPS, ops - 1) + 1)
            cells = ops // max(size for size in sizes if ops % size == 0)
        return values | {"cells": cells}

    @model_validator(mode="before")
    @classmethod
    def _choose_protocol(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Unless told, only benchmarks that have no split of their own get the paper's."""
        dataset, protocol = values["dataset"], values["protocol"]
        benchmark = dataset["source"] == "rings" or (dataset["source"] == "tu" and dataset["name"])
        name = protocol["name"] or ("paper" if benchmark else "holdout")
        return values | {"protocol": protocol | {"name": name}}

    @field_validator("merge", "readout", "aggregator")
    @classmethod
    def _in_one_order(cls, chosen: tuple[str, ...]) -> tuple[str, ...]:
        if not chosen:
            raise ValueError("the set is empty; name at least one option, or all")
        return tuple(name for name in MERGES + READOUTS + AGGREGATORS if name in chosen)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        check_shape(self.variant, self.ops, self.cells)
        if self.command == "finetune" and not self.architecture:
            raise ValueError("command=finetune needs architecture=FILE or NAME")
        if self.command in ("run", "search") and self.architecture:
            raise ValueError("architecture= needs command=finetune")
        if self.command == "predict":
            if not (self.checkpoint and self.input and self.output):
                raise ValueError("command=predict needs checkpoint=DIR input=PATH output=FILE.csv")
        elif self.checkpoint or self.output:
            raise ValueError("checkpoint= and output= need command=predict; a run's folder is out=")
        elif (self.command == "report") != bool(self.input):
            raise ValueError("command=report and input=DIR go together")
        if (self.command == "evaluate") != (self.fold is not None):
            raise ValueError("command=evaluate and fold=NUMBER go together")
        if not self.model.is_searched and (self.command == "search" or self.architecture):
            raise ValueError(f"model={self.model.name} has no architecture to search or to give")
        if not self.trains_network and self.command in ("tune", "evaluate"):
            raise ValueError("model=wloa runs as one job")
        if self.dataset.split not in ("random", "scaffold") and self.protocol.name != "holdout":
            raise ValueError("a split column gives one split, so it needs protocol=holdout")
        if self.dataset.split != "random" and self.protocol.splits:
            raise ValueError("give either dataset.split= or protocol.splits=")
        if self.worker and self.command != "tune":
            raise ValueError("worker= needs command=tune")
        return self

    @model_validator(mode="after")
    def _model_fits(self) -> Self:
        model, search, dataset = self.model, self.search, self.dataset
        known = "node" if dataset.source == "planetoid" else None
        known = "text" if dataset.inputs == "text" else known
        if problem := unfit_model(model, known):
            raise ValueError(problem)
        if (model.name == "lrgnn") != (model.layers is None):
            raise ValueError("a baseline's depth is model.layers=, and LRGNN's size is ops=")
        if model.colours and model.name != "lrgnn":
            raise ValueError("model.colours, which experiment=best sets, is for model=lrgnn")
        if self.train.ensemble > 1 and not self.trains_network:
            raise ValueError("model=wloa has no seeds to make an ensemble of")
        if model.distance and model.name not in _STACKS + _NODES_ONLY:
            raise ValueError(f"model.distance=true needs model={', '.join(_STACKS + _NODES_ONLY)}")
        if model.name == "autoattend":
            if search.mixes_options:
                raise ValueError(
                    f"search={search.name} mixes all options, but AutoAttend's weights belong to "
                    "one path's context. Use search=evolution, random or bayes"
                )
            if (model.layers or 0) > MAX_LAYERS:
                raise ValueError(f"AutoAttend has at most {MAX_LAYERS} layers")
            if (model.pool == "text") != (known == "text"):
                raise ValueError("model.pool=text is for text, and macro and micro for graphs")
        if model.stride > model.window:
            raise ValueError("model.stride is above model.window, which would skip words")
        if search.audit and (search.name != "evolution" or search.audit > search.population):
            raise ValueError("search.audit needs search=evolution, and a population as large")
        return self

    @property
    def trains_network(self) -> bool:
        """The kernel has no epochs, and makes its few choices itself on each fold."""
        return self.model.name != "wloa"

    def decisive(self) -> dict[str, Any]:
        """The settings that decide the result, as opposed to where and in what steps it is made."""
        incidental: dict[str, Any] = dict.fromkeys(_INCIDENTAL, True)
        incidental["dataset"] = {"path", "url", "counts", "column", "vectors"}
        incidental["protocol"] = {"splits"}
        return self.model_dump(mode="json", exclude=incidental)


def unfit_model(model: ModelConfig, example: str | None) -> str | None:
    """Why it cannot learn examples that are each a graph, a node or a text; None if not known."""
    name, for_nodes = model.name, ("autoattend", *_NODES_ONLY, *_STACKS)
    if example == "text" and name != "autoattend":
        return f"model={name} needs a graph. For text use model=autoattend"
    if example == "node" and name not in for_nodes:
        return f"model={name} classifies graphs. For nodes use model={', '.join(for_nodes)}"
    if example == "graph" and name in _NODES_ONLY:
        return f"model={name} classifies nodes, and this dataset's examples are graphs"
    blind = name in ("sagpool", "mlp", "wloa", "autoattend", *_NODES_ONLY)
    if model.edge_features and (blind or (name, example) == ("gcn", "node")):
        return f"model={name} cannot use edge features here"
    return None


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under the dotted keys that users type."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat


def stored_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A stored run's settings, flat, with the keys that came after it."""
    flat = flatten(settings)
    for prefix, group in Config.model_fields.items():
        for name, field in getattr(group.annotation, "model_fields", {}).items():
            if not field.is_required():
                flat.setdefault(f"{prefix}.{name}", to_jsonable_python(field.default))
    return flat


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
            raise UserError(f"{message}.") from None
        raise UserError(f"{key}={problem['input']}: {message}.") from None
