"""The settings of a run, typed and checked. Their defaults are in conf/, and nowhere else."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from lrgnn.errors import UserError

Variant = Literal["full", "repeat", "diverse"]
Merge = Literal["concat", "lstm", "att", "sum", "mean", "max"]
Readout = Literal["gmean", "gmax", "gsum", "gsort", "gatt", "set2set", "mema"]
Aggregator = Literal["gcn", "gin", "sage", "gat"]
Optimizer = Literal["adam", "adagrad"]
Pooling = Literal["gmean", "gsum"]
TaskKind = Literal["auto", "classification", "multilabel", "regression"]
Metric = Literal["accuracy", "roc_auc", "average_precision", "micro_f1", "rmse", "mae"]
METRICS = {
    "classification": ("accuracy", "roc_auc", "average_precision"),
    "multilabel": ("roc_auc", "average_precision", "micro_f1", "accuracy"),
    "regression": ("rmse", "mae"),
}
VARIANTS: tuple[str, ...] = get_args(Variant)
MERGES: tuple[str, ...] = get_args(Merge)
READOUTS: tuple[str, ...] = get_args(Readout)
AGGREGATORS: tuple[str, ...] = get_args(Aggregator)

# The models that keep a state for each node, and so can classify nodes.
STACKS = "gcn", "resgcn", "gcnjk", "twohop", "gcnvir", "gcnfa", "gin", "mlp"
_STACK_CHOICES = f"model={', '.join(STACKS[:-1])} or {STACKS[-1]}"

FOLDS = 10
GAT_HEADS = 4
MAX_OPS = 256
MAX_CELL_OPS = 64
MAX_HIDDEN = 4096
_PAPER_CELL_OPS = 4
_INCIDENTAL = (
    *("command", "input", "checkpoint", "output", "worker", "fold", "out"),
    *("logger", "device", "cores", "deterministic"),
)


def sign(metric: str) -> int:
    """Scores times this are better the higher they are."""
    return -1 if metric in METRICS["regression"] else 1


def _splits_into_heads(hidden: int) -> int:
    if hidden % GAT_HEADS:
        raise ValueError(f"must be a multiple of {GAT_HEADS}, the number of GAT heads")
    return hidden


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("must be [lowest, highest]")
    return bounds


Count = Annotated[int, Field(ge=1, strict=True)]
Index = Annotated[int, Field(ge=0, strict=True)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Hidden = Annotated[Count, Field(le=MAX_HIDDEN), AfterValidator(_splits_into_heads)]
NotEmpty = Field(min_length=1)


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class DatasetConfig(Settings):
    source: Literal["rings", "tu", "planetoid", "smiles", "pyg", "ogb", "memory"]
    inputs: Literal["graphs", "smiles"]  # what a saved model reads
    name: Annotated[str, Field(pattern=r"^\w[\w.+-]*$")] | None
    path: str | None
    url: str
    counts: tuple[int, int, int] | None  # graphs, nodes, undirected edges
    by_diameter: tuple[Count, Count] | None
    node_attributes: bool
    column: str | None
    targets: tuple[str, ...]
    split: str
    task: TaskKind
    metric: Metric | None
    loader: str | None
    arguments: dict[str, Any] | None
    batch_size: Count
    search_hidden: Hidden

    @field_validator("targets", mode="before")
    @classmethod
    def _one_or_several(cls, targets: Any) -> Any:
        return targets if isinstance(targets, list | tuple) else [targets]

    @property
    def is_table(self) -> bool:
        return self.source == "smiles"

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if self.source == "tu" and not (self.name or self.path):
            raise ValueError("dataset=tu needs dataset.name= or dataset.path=")
        if self.source == "rings" and (self.name or self.path):
            raise ValueError("dataset.name= and dataset.path= need dataset=tu, smiles or pyg")
        if self.is_table and not self.path:
            raise ValueError(f"dataset={self.source} needs dataset.path=FILE.csv")
        if not self.is_table and (self.column or self.targets or self.split != "random"):
            raise ValueError("dataset.column=, targets= and split= are for a table")
        if (self.source == "pyg") != bool(self.loader):
            raise ValueError("dataset=pyg and dataset.loader=MODULE.CLASS go together")
        if self.source in ("rings", "planetoid") and self.task not in ("auto", "classification"):
            raise ValueError("this dataset's task is classification")
        if self.source == "planetoid" and (self.path or self.by_diameter):
            raise ValueError(f"{self.name} takes no dataset.path= or dataset.by_diameter=")
        return self


class ModelConfig(Settings):
    name: Literal[
        "lrgnn", "gcn", "resgcn", "gcnjk", "dgcnn", "sagpool", "diffpool",
        "twohop", "gcnvir", "gcnfa", "graphtrans", "gin", "mlp", "wloa",
    ]  # fmt: skip
    layers: Annotated[Count, Field(le=MAX_OPS)] | None  # of a baseline
    lstm_width: Annotated[Count, Field(le=MAX_HIDDEN)] | Literal["wide"]
    readout_norm: bool
    distance: bool
    edge_features: bool


class SearchConfig(Settings):
    name: Literal["gumbel", "softmax", "random", "bayes"]
    hidden: Hidden
    batch_size: Count
    dropout: Fraction
    candidate_epochs: Count
    # Supernet search
    epochs: Count
    seeds: Count
    alternate: Literal["batch", "pass"]
    threshold: Fraction
    temperature: tuple[Positive, Positive]
    lr: tuple[Positive, NonNegative]
    weight_decay: NonNegative
    alpha_lr: tuple[Positive, NonNegative]
    alpha_weight_decay: NonNegative
    # Random and Bayesian search
    samples: Count

    @property
    def trains_supernet(self) -> bool:
        return self.name in ("gumbel", "softmax")


class TrainConfig(Settings):
    """How one derived network is trained."""

    hidden: Hidden
    dropout: Fraction
    lr: Positive
    weight_decay: NonNegative
    optimizer: Optimizer
    pooling: Pooling  # of a baseline
    norm_statistics: Literal["measured", "running"]
    batch_size: Count
    epochs: Count


class TuneConfig(Settings):
    trials: Index
    folds: Count
    epochs: Count
    screen_epochs: Count
    hidden: Annotated[tuple[Hidden, ...], NotEmpty]
    dropout: Annotated[tuple[Fraction, ...], NotEmpty]
    optimizer: Annotated[tuple[Optimizer, ...], NotEmpty]
    pooling: tuple[Pooling, ...]  # empty where the model has its own readout
    lr: Annotated[tuple[Positive, Positive], AfterValidator(_ascending)]
    weight_decay: Annotated[tuple[NonNegative, NonNegative], AfterValidator(_ascending)]


class ProtocolConfig(Settings):
    name: Literal["paper", "nested", "holdout"]
    splits: str | None


class LoggerConfig(Settings):
    name: Literal["wandb", "none"]
    project: Annotated[str, Field(pattern=r"^[^/\\#?%:]{1,128}$")]
    entity: str | None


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
        searched = self.model.name == "lrgnn"
        if not searched and (self.command == "search" or self.architecture):
            raise ValueError(f"model={self.model.name} has no architecture to search or to give")
        if searched != (self.model.layers is None):
            raise ValueError("a baseline's depth is model.layers=, and LRGNN's size is ops=")
        if not self.trains_network and self.command in ("tune", "evaluate"):
            raise ValueError("model=wloa runs as one job")
        if self.model.name not in STACKS:
            if self.dataset.source == "planetoid" and self.command != "describe":
                raise ValueError(for_graphs_only(self.model.name))
            if self.model.distance:
                raise ValueError(f"model.distance=true needs {_STACK_CHOICES}")
        if self.model.edge_features and self.model.name in ("sagpool", "mlp", "wloa"):
            raise ValueError(f"model={self.model.name} cannot use edge features")
        if self.dataset.split not in ("random", "scaffold") and self.protocol.name != "holdout":
            raise ValueError("a split column gives one split, so it needs protocol=holdout")
        if self.dataset.split != "random" and self.protocol.splits:
            raise ValueError("give either dataset.split= or protocol.splits=")
        if self.worker and self.command != "tune":
            raise ValueError("worker= needs command=tune")
        return self

    @property
    def trains_network(self) -> bool:
        """The kernel has no epochs, and makes its few choices itself on each fold."""
        return self.model.name != "wloa"

    def decisive(self) -> dict[str, Any]:
        """The settings that decide the result, as opposed to where and in what steps it is made."""
        incidental: dict[str, Any] = dict.fromkeys(_INCIDENTAL, True)
        incidental["dataset"] = {"path", "url", "counts", "column"}
        incidental["protocol"] = {"splits"}
        return self.model_dump(mode="json", exclude=incidental)


def for_graphs_only(model: str) -> str:
    return f"model={model} classifies graphs. For nodes use {_STACK_CHOICES}"


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under the dotted keys that users type."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value}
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
