"""Where settings come from, and that none is dropped in silence."""

import importlib
import re
import shutil

import hydra
import pytest
import yaml
from hydra._internal import defaults_list
from hydra._internal.config_repository import ConfigRepository
from support import FEW_OPS, TINY, command, molecule_table, read, run_here

from lrgnn.config import schema as config_module
from lrgnn.config.builtins import CONF
from lrgnn.config.compose import configure
from lrgnn.config.schema import Config, flatten
from lrgnn.config.settings import Settings, keys_of
from lrgnn.config.usage import notes_on_unused_keys, why_unused
from lrgnn.run.command import train
from lrgnn.run.prepared import Invocation


def test_the_printed_config_is_the_one_that_runs():
    options = "dataset=paths", "command=finetune", "architecture=nci109", "train.lr=0.02"
    printed = flatten(yaml.safe_load(command(*options, "--cfg", "job").stdout))
    used = flatten(configure(*options).model_dump(mode="json"))
    assert (printed["model.block"], used["tune.lr"]) == ("paper", [0.02, 0.02])
    differing = {key for key in used if key in printed and used[key] != printed[key]}
    settled = {key for key in differing if printed[key] in ("auto", None)}
    assert differing - settled == {"tune.lr"}  # It follows from the typed train.lr.


@pytest.mark.parametrize("file", [*CONF.glob("search/*"), *CONF.glob("model/*.yaml")], ids=str)
def test_a_renamed_copy_of_a_part_is_the_same_part(file, request):
    group = file.parent.name
    data = ["dataset=cora"] * (file.stem in ("appnp", "arma", "gat"))
    if file.stem not in ("own", "base"):
        original = configure(*data, f"{group}={file.stem}")
        shutil.copy(file, request.getfixturevalue("own_conf") / group / "mine.yaml")
        assert configure(*data, f"{group}=mine").decisive() == original.decisive()


def test_a_copy_with_a_name_of_its_own_finds_the_same(tmp_path, own_conf):
    text = (CONF / "search/gumbel.yaml").read_text().replace("name: gumbel", "name: mine")
    (own_conf / "search/mine.yaml").write_text(text)
    for name in "gumbel", "mine":
        run_here(tmp_path / name, "command=search", f"search={name}")
    assert len({(tmp_path / name / "alpha.csv").read_text() for name in ("gumbel", "mine")}) == 1


@pytest.mark.parametrize("dataset", ["nci109", "paths", "cora"])
def test_every_network_on_a_dataset_gets_the_same_recipe(dataset):
    methods = "model=autoattend", "model=gin", "model=gcn search=halving"
    methods += ("model=lrgnn", "block=modern", "search=policy") * (dataset != "cora")
    configs = [configure(f"dataset={dataset}", *each.split()) for each in methods]
    assert len({repr((each.train, each.tune, each.trainer)) for each in configs}) == 1


@pytest.mark.parametrize("dataset", ["nci109", "paths", "cora", "sst2"])
def test_each_budget_spends_less_than_the_next(dataset):
    spent = [
        flatten(configure(f"dataset={dataset}", f"budget={name}").decisive())
        for name in ("brief", "standard")
    ]
    counts = [name for name, key in keys_of(Config).items() if key.budget and spent[0][name]]
    assert all(spent[0][key] <= spent[1][key] for key in counts)
    assert spent[0]["train.epochs"] < spent[1]["train.epochs"]


def test_a_run_records_the_values_of_its_parts():
    assert len(configure("search=halving").decisive()["search"]["recipes"]) == 8
    assert configure("model=trees").decisive()["model"]["learners"]["boosted_trees"]["rounds"]


def test_command_config_names_the_origin_of_each_setting(tmp_path):
    printed = command("command=config", "dataset=dd", "train.lr=0.01", cwd=tmp_path).stdout
    origins = dict(re.findall(r"^(\S+) +# (.*)$", printed, re.M))
    assert origins["search.epochs=16"] == "conf/budget/standard.yaml"
    assert origins["train.lr=0.01"] == "the command line"
    assert origins["tune.lr=[0.01,0.01]"] == "implied by another option"
    assert origins["train.batch_size=auto"] == "conf/train/base.yaml, as ${dataset.batch_size}"
    assert origins["dataset.name=DD"] == "conf/dataset/dd.yaml"
    assert origins["aggregator=[gcn]"] == "conf/aggregator/gcn.yaml"
    assert "search.population" not in printed and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ("model=auto", "tune.trials=20"),
        ("search.hidden=8", "dataset.search_hidden=128"),
        ("search=random", "search.epochs=3"),
        ("model=wloa", "train.lr=0.1"),
        ("model=mlp", "model.walks=4"),
        ("search=gumbel", "search.steps=null"),
        ("experiment=sst", "train.validations=2"),
        ("command=finetune architecture=nci1", "ops=4"),
        ("command=predict checkpoint=a input=b output=c", "seed=1"),
    ],
)
def test_a_typed_key_that_plays_no_part_is_named(options, key):
    (note,) = notes_on_unused_keys(configure(*options.split(), key))
    assert note.endswith(": " + key.partition("=")[0])


@pytest.mark.parametrize("budget", ["smoke", "brief", "standard", "paper"])
def test_a_typed_search_hidden_holds_under_every_budget(budget):
    config = configure("dataset=paths", f"budget={budget}", "dataset.search_hidden=128")
    assert config.search.hidden == 128 and not notes_on_unused_keys(config)


# These act before a run starts: in composing, in checking the settings, or on the command line.
ACT_EARLIER = {
    *("budget", "cores", "trust", "typed", "input", "output", "worker", "variant.name"),
    *("dataset.batch_size", "dataset.search_hidden", "dataset.train_hidden", "dataset.loader"),
    *("dataset.vectors", "dataset.name", "dataset.targets", "dataset.features", "dataset.task"),
    *("dataset.vectors_only", "debug", "dataset.missing"),
    *("search.momentum", "train.momentum"),  # read only by Muon
    "tune.margin",  # read only when another trial leads
}
# Where these do not apply, the checks of the settings refuse any value but the default.
REFUSED = {
    *("model.colours", "model.distance", "model.feed_forward", "model.head_layers", "model.layers"),
    *("search.audit", "dataset.split", "train.ensemble", "classes"),
}


@pytest.mark.parametrize(
    "options",
    [
        "search=gumbel",
        "search=policy block=modern model.colours=1",
        "search=evolution",
        "search=random",
        "model=autoattend",
        "command=finetune architecture=chain2",
        "model=gcn",
        "model=wloa",
        "model=trees dataset.graphs=40",
        "model=auto time_limit=600 model.networks=1 dataset.graphs=40",
    ],
)
def test_every_key_is_read_or_known_to_be_unused(tmp_path, monkeypatch, options):
    """It records which fields a whole run reads, apart from the checks of the settings."""
    config = configure(*TINY, *FEW_OPS, "tune.trials=2", f"out='{tmp_path}'", *options.split())
    groups = {field.annotation: f"{name}." for name, field in Config.model_fields.items()}
    seen = set()

    def recording(settings, name):
        seen.add(groups.get(type(settings), "") + name)
        return object.__getattribute__(settings, name)

    monkeypatch.setattr(Settings, "__getattribute__", recording)
    monkeypatch.setattr(config_module.Config, "decisive", lambda self: {"protocol": {}})
    monkeypatch.setattr("lrgnn.run.folder.stored_settings", dict)
    train(config, Invocation())
    unused = why_unused(flatten(config.model_dump()), "graph")
    assert keys_of(Config).keys() - seen - unused.keys() - ACT_EARLIER - REFUSED == set()


def test_the_search_of_model_auto_is_timed_drawn_and_listed(tmp_path):
    (tmp_path / "t.csv").write_text(molecule_table())
    data = "dataset=smiles", f"dataset.path='{tmp_path}/t.csv'", "dataset.targets=size"
    run_here(out := tmp_path / "run", "model=auto", "model.networks=1", *data)
    result = read(out / "result.json")
    assert 0 < result["seconds"]["search"] < result["seconds"]["total"]
    assert result["candidates"] and (out / "alpha.png").exists()


@pytest.mark.parametrize("group", ["block", "budget", "dataset", "experiment", "model", "search"])
def test_hydra_itself_gives_what_the_tests_cache_of_groups_gives(group, monkeypatch):
    options = [each.stem for each in sorted((CONF / group).glob("*.yaml")) if each.stem != "base"]
    usual = {"dataset": "mutag", "experiment": "paper", "model": "gin"}
    words = [f"{group}={usual.get(group, name)}" for name in options[-1:]]
    words += ["train.epochs=7", "dataset.batch_size=9", "out=unused"]
    cached = configure(*words)
    monkeypatch.setattr(hydra, "compose", importlib.import_module("hydra.compose").compose)
    monkeypatch.setattr(ConfigRepository, "load_config", ConfigRepository.load_config.__wrapped__)
    choices = defaults_list._create_interpolation_map.__wrapped__
    monkeypatch.setattr(defaults_list, "_create_interpolation_map", choices)
    assert configure(*words) == cached and cached.train.batch_size == 9
