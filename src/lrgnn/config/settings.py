"""Each group of settings, typed and checked, with the names and limits that they allow."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from lrgnn.config.builtins import builtins
from lrgnn.config.support import ModelSupport, SearchSupport
from lrgnn.core.metrics import KNOWN_METRICS
from lrgnn.core.rules import READING, Rules, rules_of
from lrgnn.core.specs import TARGET, Spec

Pooling = Literal["gmean", "gsum"]
InputKind = Literal["graphs", "smiles", "text"]
TaskKind = Literal["auto", "classification", "multilabel", "regression"]
OPTIMIZERS = {name.lower(): f"torch.optim.{name}" for name in ("Adam", "AdamW", "Adagrad", "SGD")}
OPTIMIZERS["muon"] = "lrgnn.train.optimizers.Muon"
_READ_BY_THE_RUN = "supports", "pipeline", "architectures", "drawing"
CODE_KEYS = TARGET, "module", "encoder", *_READ_BY_THE_RUN  # of a `Component`
SCHEDULERS = "cosine", "cooldown", "plateau", "none"

FOLDS = 10
GAT_HEADS = 4
ATTENTION_HEADS = 8
MAX_LAYERS = 32  # of AutoAttend, whose supernet grows with their square
MAX_OPS = 256
MAX_CELL_OPS = 64
MAX_HIDDEN = 4096
MAX_COLOURS = 16
MAX_WALKS = 64
MAX_HEAD_LAYERS = 8
MAX_HEAD_WIDTH = 16
MAX_ENSEMBLE = 100


@dataclass(frozen=True)
class Key:
    """Annotates a field of the settings.

    Attributes:
        needs: The activities, in `usage.py`, without which a run does not read the key.
        incidental: It says where or in what steps a run is made, and cannot change its result.
        budget: Runs that differ in it had different budgets, and are not ranked together.
        tuned: For a `train` key, how tuning draws it from the `tune` key of the same name.
        inherited: For a `train` key, whether a checkpoint fixes it or only gives its default.
        default_of: The keys that take this one's value through an interpolation.
    """

    needs: str = ""
    incidental: bool = False
    budget: bool = False
    tuned: Literal["choice", "log", "linear"] | None = None
    inherited: Literal["fixed", "default"] | None = None
    default_of: tuple[str, ...] = ()


@cache
def keys_of(settings: type[BaseModel]) -> dict[str, Key]:
    """Every dotted key in order. The keys of a group also need what the group needs."""
    keys = {}
    for name, field in settings.model_fields.items():
        keys[name] = own = next((each for each in field.metadata if isinstance(each, Key)), Key())
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            for inner, key in keys_of(field.annotation).items():
                keys[f"{name}.{inner}"] = replace(key, needs=f"{own.needs} {key.needs}")
    return keys


def _named_or_dotted(names: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if not isinstance(name, str) or (name not in names and "." not in name):
            raise ValueError(f"must be {', '.join(names)}, or the dotted name of your own")
        return name

    return AfterValidator(check)


def _has_target(spec: Spec) -> Spec:
    if not isinstance(spec.get(TARGET), str):
        raise ValueError(f"needs {TARGET}=MODULE.CLASS")
    return spec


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
BatchSize = Count | Literal["auto"]
Ascending = AfterValidator(_ascending)
NotEmpty = Field(min_length=1)
Optimizer = Annotated[str, _named_or_dotted(OPTIMIZERS)]
Buildable = Annotated[Spec, AfterValidator(_has_target)]
Specs = dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], Buildable]


class Settings(BaseModel):
    """The defaults are in conf/.

    A default here is a migration value: the key is newer than some stored runs and config files,
    and this is the value that they had in effect.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Component(Settings):
    """An option of a config group, such as `model=gin`.

    Its keys beyond the declared fields define it: `_target_`, the arguments for that, and under
    `supports` the list of what it can do. The keys that name lrgnn's own code are held only if they
    differ from the built-in definition of that name, so stored files do not depend on module paths.
    """

    model_config = ConfigDict(extra="allow")
    part: ClassVar[str]  # the name of its config group
    name_key: ClassVar[str] = "name"

    @classmethod
    def builtin(cls, name: object) -> Spec:
        stated = builtins(cls.part, cls.name_key).get(str(name), {})
        return {key: value for key, value in stated.items() if key not in cls.model_fields}

    @model_validator(mode="before")
    @classmethod
    def _without_builtin(cls, values: Any) -> Any:
        values = {"name": values} if isinstance(values, str) else values
        if not isinstance(values, dict):
            return values
        name = values.get(cls.name_key)
        builtin = cls.builtin(name)
        own = {k: v for k, v in values.items() if k not in CODE_KEYS or builtin.get(k, ...) != v}
        if TARGET not in own:
            if unknown := own.keys() - cls.model_fields.keys() - builtin.keys():
                raise ValueError(f"There is no option '{cls.part}.{min(unknown)}'. See --help")
            if not builtin:
                raise ValueError(f"There is no {cls.part} named {name}. See --help")
        return own

    @property
    def is_outside(self) -> bool:
        return TARGET in (self.model_extra or {})

    @property
    def definition(self) -> Spec:
        inherited = {} if self.is_outside else self.builtin(getattr(self, self.name_key))
        return inherited | (self.model_extra or {})

    @property
    def spec(self) -> Spec:
        """What its class is built from."""
        return {k: v for k, v in self.definition.items() if k not in _READ_BY_THE_RUN}


class VariantConfig(Component):
    part = "variant"
    name: str


class DatasetConfig(Component):
    part, name_key = "dataset", "source"
    source: Annotated[str, Key("dataset")]
    inputs: Annotated[InputKind, Key("dataset")]  # what a saved model reads
    name: Annotated[Annotated[str, Field(pattern=r"^\w[\w.+-]*$")] | None, Key("dataset")]
    path: Annotated[str | None, Key("dataset", incidental=True)]
    url: Annotated[str, Key("dataset download", incidental=True)]
    overwrite: Annotated[bool, Key("dataset loader", incidental=True)] = False
    # graphs, nodes, undirected edges
    counts: Annotated[tuple[int, int, int] | None, Key("dataset download", incidental=True)]
    by_diameter: Annotated[tuple[Count, Count] | None, Key("dataset")]
    node_attributes: Annotated[bool, Key("dataset tu")]
    column: Annotated[str | None, Key(incidental=True)]
    targets: Annotated[tuple[str, ...], Key("targets")]
    features: Annotated[tuple[str, ...], Key("dataset")] = ()
    categorical: Annotated[tuple[str, ...], Key("dataset")] = ()
    ignore: Annotated[tuple[str, ...], Key("dataset")] = ()
    keep: Annotated[tuple[str, ...], Key("dataset")] = ()
    missing: Annotated[tuple[float, ...] | None, Key("dataset")] = None
    directed: Annotated[bool | None, Key("dataset")] = False
    positive: Annotated[str | None, Key("dataset")] = None
    reading: Annotated[Count, Field(le=READING), Key("dataset")] = 1  # see core/rules.py
    group: Annotated[bool | str, Key("dataset")] = True
    split: Annotated[str, Key("dataset")]
    task: Annotated[TaskKind, Key("dataset")]
    metric: Annotated[Annotated[Any, _named_or_dotted(KNOWN_METRICS)] | None, Key("dataset")]
    loader: Annotated[str | None, Key("dataset")]
    arguments: Annotated[dict[str, Any] | None, Key("dataset loader")]
    transforms: Annotated[Specs, Key("dataset")] = {}
    max_length: Annotated[Count, Key("dataset text")]
    vocabulary: Annotated[Count, Key("dataset text")]
    min_texts: Annotated[Count, Key("dataset text")] = 1
    vectors: Annotated[str | None, Key("dataset", incidental=True)]
    vectors_only: Annotated[bool, Key("dataset text")] = False
    batch_size: Annotated[BatchSize, Key(default_of=("search.batch_size", "train.batch_size"))]
    search_hidden: Annotated[Hidden, Key(default_of=("search.hidden",))]
    train_hidden: Annotated[Hidden | None, Key(default_of=("train.hidden",))] = None

    @field_validator(
        "targets", "features", "categorical", "ignore", "keep", "missing", mode="before"
    )
    @classmethod
    def _one_or_several(cls, targets: Any) -> Any:
        return targets if isinstance(targets, list | tuple | None) else [targets]

    @field_validator("positive", mode="before")
    @classmethod
    def _as_typed(cls, positive: Any) -> Any:
        return str(positive) if isinstance(positive, bool) else positive

    @property
    def rules(self) -> Rules:
        return rules_of(self.reading)

    @property
    def is_table(self) -> bool:
        return self.source in ("smiles", "text", "edges", "graphml")

    @property
    def is_own(self) -> bool:
        """As opposed to a published or a generated dataset."""
        is_stock = (self.loader or "ogb.").startswith(("torch_geometric.", "ogb."))
        has_own_files = self.source in ("tu", "pyg") and self.path and not self.counts
        is_given = self.is_table or self.is_outside or self.source == "memory"
        return is_given or bool(has_own_files) or not is_stock

    @property
    def names_a_split(self) -> bool:
        return self.split not in ("auto", "random")

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if self.spec[TARGET] is None:
            raise ValueError(f"dataset=own needs dataset.{TARGET}=MODULE.FUNCTION")
        if self.source == "tu" and not (self.name or self.path):
            raise ValueError("dataset=tu needs dataset.name= or dataset.path=")
        is_generated = self.source in ("rings", "paths", "distances")
        if is_generated and (self.name or self.path):
            raise ValueError("dataset.name= and dataset.path= need dataset=tu, smiles or pyg")
        if self.is_table and not self.path:
            raise ValueError(f"dataset={self.source} needs dataset.path=")
        objects = self.source in ("memory", "pyg") or self.is_outside  # known only once read
        if not (self.is_table or objects) and (self.column or self.targets or self.names_a_split):
            raise ValueError("dataset.column=, targets= and split= are for a table")
        if not (self.is_table or objects) and self.features:
            raise ValueError("dataset.features= is for a table, or for PyG's graphs")
        if self.inputs == "graphs" and self.is_table and (self.column or self.split == "scaffold"):
            raise ValueError("dataset.column= and dataset.split=scaffold are for molecules")
        if (self.source == "pyg") != bool(self.loader):
            raise ValueError("dataset=pyg and dataset.loader=MODULE.CLASS go together")
        if self.directed and (self.inputs != "graphs" or is_generated):
            raise ValueError(
                "dataset.directed= is for your own graphs, whose edges have a direction"
            )
        if self.vectors and self.inputs != "text":
            raise ValueError("dataset.vectors= is for text")
        if self.vectors_only and not self.vectors:
            raise ValueError("dataset.vectors_only=true needs dataset.vectors=")
        if self.inputs == "text" and (self.split == "scaffold" or self.by_diameter):
            raise ValueError("texts have no scaffolds and no diameters")
        if self.inputs == "text" and self.transforms:
            raise ValueError("dataset.transforms is for graphs, not for text")
        fixed = self.source in ("rings", "paths", "planetoid", "sst2", "sst5", "corpus")
        if fixed and self.task not in ("auto", "classification"):
            raise ValueError("this dataset's task is classification")
        if self.source == "planetoid" and (self.path or self.by_diameter):
            raise ValueError(f"{self.name} takes no dataset.path= or dataset.by_diameter=")
        return self


class ModelConfig(Component):
    part = "model"
    name: str
    layers: Annotated[Annotated[Count, Field(le=MAX_OPS)] | None, Key("open")]  # not of LRGNN
    max_parameters: Annotated[Count | None, Key("network")] = None
    lstm_width: Annotated[
        Annotated[Count, Field(le=MAX_HIDDEN)] | Literal["wide"], Key("blocks lstm")
    ]
    readout_norm: Annotated[bool, Key("network norm")]
    distance: bool
    edge_features: bool | None
    bag_of_words: Annotated[bool, Key("words")]
    colours: Annotated[Index, Field(le=MAX_COLOURS)] = 0
    block: Annotated[Literal["paper", "modern"], Key("network")] = "paper"
    walks: Annotated[Index, Field(le=MAX_WALKS), Key("encodings")] = 0
    head_layers: Annotated[Count, Field(le=MAX_HEAD_LAYERS), Key("network head")] = 1
    head_width: Annotated[Count, Field(le=MAX_HEAD_WIDTH), Key("network head")] = 1
    head_activation: Annotated[Literal["relu", "gelu"], Key("network head")] = "relu"
    readout_dropout: Annotated[bool, Key("network head")] = False
    feed_forward: bool = False
    pool: Annotated[Literal["macro", "micro", "text"], Key("attention")]
    sharing: Annotated[Literal["full", "source", "target", "none"], Key("attention search")]
    window: Annotated[Count, Key("text")]
    stride: Annotated[Count, Key("text")]

    @property
    def supports(self) -> ModelSupport:
        return ModelSupport.of(self.definition)

    def under_name(self, name: str, **keys: Any) -> "ModelConfig":
        """The same settings for another built-in model."""
        own = self.model_dump(include=set(ModelConfig.model_fields))
        return ModelConfig.model_validate(own | {"name": name, **keys})


class SearchConfig(Component):
    """A strategy reads the keys whose activity its file in conf/search/ lists under `supports`.

    The others have the defaults below, which a strategy of the user's own may read.
    """

    part = "search"
    name: str
    candidate_epochs: Annotated[Count, Key(budget=True)]
    incumbents: Annotated[bool, Key("folds")] = False  # whether hand-made networks may be adopted
    folds: Annotated[Count, Field(le=FOLDS // 2), Key("folds")] = 1
    samples: Annotated[Count, Key("samples", budget=True)]
    audit: Index
    max_parameters: Count | None = None
    hidden: Annotated[Hidden, Key("supernet")]
    batch_size: Annotated[BatchSize, Key("supernet")]
    dropout: Annotated[Fraction, Key("supernet")]
    epochs: Annotated[Count, Key("supernet", budget=True)]
    seeds: Annotated[Count, Key("supernet", budget=True)]
    optimizer: Annotated[Optimizer, Key("supernet")] = "adam"
    lr: Annotated[tuple[Positive, NonNegative], Key("supernet")] = (0.005, 0.0005)
    weight_decay: Annotated[NonNegative, Key("supernet")] = 0.005
    alpha_lr: Annotated[tuple[Positive, NonNegative], Key("alpha")] = (0.1, 0.02)
    warm_up: Annotated[Fraction, Key("alpha")] = 0.0
    alpha_weight_decay: Annotated[NonNegative, Key("mixing")] = 0.0
    alternate: Annotated[Literal["batch", "pass"], Key("mixing")] = "batch"
    threshold: Annotated[Fraction, Key("mixing")] = 0.05
    temperature: Annotated[tuple[Positive, Positive], Key("mixing")] = (0.5, 0.05)
    patience: Annotated[Index, Key("mixing")] = 0
    restarts: Annotated[Index, Key("mixing")] = 0
    draws: Annotated[Index, Key("mixing")] = 0
    he_init: Annotated[bool, Key("mixing")] = False
    momentum: Annotated[Fraction, Key("supernet")] = 0.95
    min_steps: Count = 1
    shared_merges: Annotated[bool, Key("supernet blocks")] = False
    steps: Annotated[Count | None, Key("paths", budget=True)]
    paths: Annotated[Count, Key("paths", budget=True)]
    population: Annotated[Count, Key("population", budget=True)]
    parents: Annotated[Count, Key("population")]
    rounds: Annotated[Index, Key("population", budget=True)]
    mutation: Annotated[float, Field(gt=0, le=1), Key("population")] = 0.05
    finalists: Annotated[Count, Key("population", budget=True)]

    @property
    def supports(self) -> SearchSupport:
        return SearchSupport.of(self.definition)


# These arguments of Lightning's Trainer take the place of train.validations.
VALIDATION_TIMES = frozenset({"val_check_interval", "check_val_every_n_epoch"})


class TrainConfig(Settings):
    """How derived networks are trained. Tuning draws its keys in this order."""

    hidden: Annotated[Hidden, Key(tuned="choice", inherited="fixed")]
    dropout: Annotated[Fraction, Key(tuned="choice", inherited="default")]
    optimizer: Annotated[Optimizer, Key(tuned="choice", inherited="default")]
    lr: Annotated[Positive, Key(tuned="log", inherited="default")]
    weight_decay: Annotated[NonNegative, Key(tuned="linear", inherited="default")]
    pooling: Annotated[Pooling, Key("pooling", tuned="choice", inherited="fixed")]
    colour_dropout: Annotated[UpToOne, Key("colours", tuned="choice", inherited="default")] = 0.0
    virtual_node: Annotated[bool, Key("modern", tuned="choice", inherited="fixed")] = False
    encodings: Annotated[bool, Key("walks", inherited="fixed")] = True
    label_smoothing: Fraction
    consistency: NonNegative
    optimizer_arguments: dict[str, Any] = {}
    scheduler: Annotated[str, _named_or_dotted(SCHEDULERS)] = "cosine"
    scheduler_arguments: dict[str, Any] = {}
    module: Buildable = {TARGET: "lrgnn.FinetuneModule"}
    norm_statistics: Annotated[Literal["measured", "running"], Key("norm")]
    batch_size: BatchSize
    epochs: Annotated[Count, Key("evaluation", budget=True)]
    ensemble: Annotated[Count, Field(le=MAX_ENSEMBLE), Key("evaluation")] = 1
    warm_up: Annotated[Fraction, Key(inherited="default")] = 0.0
    validations: Annotated[Count, Key("validations")] = 1
    he_init: bool = False
    momentum: Fraction = 0.95
    averaging: UpToOne = 0.0


class TuneConfig(Settings):
    """How much is tuned, and the range of each tuned `train` key. An empty list leaves it out."""

    trials: Annotated[Index, Key(budget=True)]
    folds: Annotated[Count, Key("trials", budget=True)]
    epochs: Annotated[Count, Key("trials", budget=True)]
    screen_epochs: Annotated[Count, Key("trials pruning", budget=True)]
    prune: Annotated[bool, Key("trials")] = True
    try_widest: Annotated[bool, Key("trials")] = False
    margin: Annotated[NonNegative, Key("trials")] = 0.0
    hidden: Annotated[tuple[Hidden, ...], NotEmpty, Key("trials")]
    dropout: Annotated[tuple[Fraction, ...], NotEmpty, Key("trials")]
    optimizer: Annotated[tuple[Optimizer, ...], NotEmpty, Key("trials")]
    lr: Annotated[tuple[Positive, Positive], Ascending, Key("trials")]
    weight_decay: Annotated[tuple[NonNegative, NonNegative], Ascending, Key("trials")]
    pooling: Annotated[tuple[Pooling, ...], Key("trials pooling")]
    colour_dropout: Annotated[tuple[UpToOne, ...], Key("trials colours")] = ()
    virtual_node: Annotated[tuple[bool, ...], Key("trials modern")] = ()


TUNED = {name: key for name, key in keys_of(TrainConfig).items() if key.tuned}


class ProtocolConfig(Settings):
    name: Literal["crossfit", "paper", "nested", "holdout"]
    control: Annotated[str | None, Key("network evaluation")] = None
    splits: Annotated[str | None, Key(incidental=True)]
    repeats: Annotated[Count, Key("evaluation holdout")]


class LoggerConfig(Component):
    part = "logger"
    name: str
    project: Annotated[str, Field(pattern=r"^[^/\\#?%:]{1,128}$"), Key("wandb")]
    entity: Annotated[str | None, Key("wandb")]
