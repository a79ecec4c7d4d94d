"""Each group of settings, typed and checked, with the names and limits that they allow."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

Variant = Literal["full", "repeat", "diverse"]
Merge = Literal["concat", "lstm", "att", "sum", "mean", "max"]
Readout = Literal["gmean", "gmax", "gsum", "gsort", "gatt", "set2set", "mema"]
Aggregator = Literal["gcn", "gin", "sage", "gat"]
Optimizer = Literal["adam", "adagrad"]
Pooling = Literal["gmean", "gsum"]
Inputs = Literal["graphs", "smiles", "text"]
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

FOLDS = 10
GAT_HEADS = 4
ATTENTION_HEADS = 8
MAX_LAYERS = 32  # of AutoAttend, whose supernet grows with their square
MAX_OPS = 256
MAX_CELL_OPS = 64
MAX_HIDDEN = 4096
MAX_COLOURS = 16
MAX_ENSEMBLE = 100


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
UpToOne = Annotated[float, Field(ge=0, le=1)]
Hidden = Annotated[Count, Field(le=MAX_HIDDEN), AfterValidator(_splits_into_heads)]
NotEmpty = Field(min_length=1)


class Settings(BaseModel):
    """Defaults are in conf/. One here stands in where a config or a stored run lacks the key."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class DatasetConfig(Settings):
    source: Literal[
        "rings", "tu", "planetoid", "smiles", "pyg", "ogb", "memory",
        "sst2", "sst5", "corpus", "text",
    ]  # fmt: skip
    inputs: Inputs  # what a saved model reads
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
    max_length: Count
    vocabulary: Count
    vectors: str | None
    batch_size: Count
    search_hidden: Hidden
    train_hidden: Hidden | None = None  # only where Table A1 gives one

    @field_validator("targets", mode="before")
    @classmethod
    def _one_or_several(cls, targets: Any) -> Any:
        return targets if isinstance(targets, list | tuple) else [targets]

    @property
    def is_table(self) -> bool:
        return self.source in ("smiles", "text")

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
        if self.vectors and self.inputs != "text":
            raise ValueError("dataset.vectors= is for text")
        if self.inputs == "text" and (self.split == "scaffold" or self.by_diameter):
            raise ValueError("texts have no scaffolds and no diameters")
        fixed = self.source in ("rings", "planetoid", "sst2", "sst5", "corpus")
        if fixed and self.task not in ("auto", "classification"):
            raise ValueError("this dataset's task is classification")
        if self.source == "planetoid" and (self.path or self.by_diameter):
            raise ValueError(f"{self.name} takes no dataset.path= or dataset.by_diameter=")
        return self


class ModelConfig(Settings):
    name: Literal[
        "lrgnn", "gcn", "resgcn", "gcnjk", "dgcnn", "sagpool", "diffpool",
        "twohop", "gcnvir", "gcnfa", "graphtrans", "gin", "mlp", "wloa",
        "autoattend", "gat", "arma", "appnp",
    ]  # fmt: skip
    layers: Annotated[Count, Field(le=MAX_OPS)] | None  # of all but LRGNN
    lstm_width: Annotated[Count, Field(le=MAX_HIDDEN)] | Literal["wide"]
    readout_norm: bool
    distance: bool
    edge_features: bool
    bag_of_words: bool
    colours: Annotated[Index, Field(le=MAX_COLOURS)] = 0
    # AutoAttend
    pool: Literal["macro", "micro", "text"]
    sharing: Literal["full", "source", "target", "none"]
    window: Count
    stride: Count

    @property
    def is_searched(self) -> bool:
        return self.name in ("lrgnn", "autoattend")


class SearchConfig(Settings):
    name: Literal["gumbel", "softmax", "measured", "random", "bayes", "evolution"]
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
    warm_up: Fraction = 0.0
    # Random and Bayesian search
    samples: Count
    # Evolution
    steps: Count | None
    paths: Count
    population: Count
    parents: Count
    rounds: Index
    mutation: Annotated[float, Field(gt=0, le=1)]
    finalists: Count
    audit: Index

    @property
    def mixes_options(self) -> bool:
        return self.name in ("gumbel", "softmax", "measured")

    @property
    def trains_supernet(self) -> bool:
        return self.mixes_options or self.name == "evolution"


class TrainConfig(Settings):
    """How derived networks are trained."""

    hidden: Hidden
    dropout: Fraction
    lr: Positive
    weight_decay: NonNegative
    label_smoothing: Fraction
    consistency: NonNegative
    optimizer: Optimizer
    pooling: Pooling  # of a baseline
    norm_statistics: Literal["measured", "running"]
    batch_size: Count
    epochs: Count
    colour_dropout: UpToOne = 0.0  # 1 leaves the colours out
    ensemble: Annotated[Count, Field(le=MAX_ENSEMBLE)] = 1


class TuneConfig(Settings):
    trials: Index
    folds: Count
    epochs: Count
    screen_epochs: Count
    hidden: Annotated[tuple[Hidden, ...], NotEmpty]
    dropout: Annotated[tuple[Fraction, ...], NotEmpty]
    optimizer: Annotated[tuple[Optimizer, ...], NotEmpty]
    pooling: tuple[Pooling, ...]  # empty where the model has its own readout
    colour_dropout: tuple[UpToOne, ...] = ()
    lr: Annotated[tuple[Positive, Positive], AfterValidator(_ascending)]
    weight_decay: Annotated[tuple[NonNegative, NonNegative], AfterValidator(_ascending)]


class ProtocolConfig(Settings):
    name: Literal["paper", "nested", "holdout"]
    splits: str | None
    repeats: Count


class LoggerConfig(Settings):
    name: Literal["wandb", "none"]
    project: Annotated[str, Field(pattern=r"^[^/\\#?%:]{1,128}$")]
    entity: str | None
