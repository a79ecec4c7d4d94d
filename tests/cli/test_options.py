import os
import re
import subprocess
import sys

import pytest
from omegaconf import OmegaConf
from support import command

from lrgnn.config.builtins import CONF
from lrgnn.config.compose import configure
from lrgnn.config.messages import explain
from lrgnn.config.schema import flatten
from lrgnn.core.errors import UserError
from lrgnn.core.specs import targets_in


@pytest.mark.parametrize(
    "file",
    [
        file
        for file in sorted(CONF.glob("*/*.yaml"))
        if "MULTIRUN" not in file.read_text()
        if file.stem not in ("base", "own", "memory", "memory_nodes")
    ],
    ids=lambda f: f"{f.parent.name}={f.stem}",
)
def test_every_config_composes_and_takes_effect(file):
    group, option = file.parent.name, file.stem
    if group in ("experiment", "tune", "block"):
        changed = configure(f"{group}={option}").decisive() != configure().decisive()
        assert changed == ((group, option) != ("block", "paper"))
        return
    needs = {"tu": ["dataset.name=TU"], "pyg": ["dataset.loader=a.B"]}
    needs |= {table: ["dataset.path=my.csv"] for table in ("smiles", "text", "edges", "graphml")}
    chosen = getattr(
        configure(f"{group}={option}", *needs.get(option, []) * (group == "dataset")), group
    )
    if option in ("all", "quick"):
        assert set(chosen) == set(OmegaConf.load(file).defaults)
    elif option != getattr(chosen, "source", None):
        name = getattr(chosen, "name", str(chosen)).lower().replace("-", "_")
        assert {"yelp_binary": "yelp_review_polarity"}.get(option, option.replace("-", "_")) in name


def test_a_groups_list_of_keys_is_no_option():
    with pytest.raises(UserError, match="only lists keys"):
        configure("search=base")


@pytest.mark.parametrize("budget", ["smoke", "brief", "standard", "paper"])
@pytest.mark.parametrize(
    ("dataset", "kind"), [("cora", "nodes"), ("sst2", "text"), ("paths", "own")]
)
def test_a_kind_of_data_takes_its_counts_from_the_budget(budget, dataset, kind):
    counts = OmegaConf.load(CONF / f"budget/by_kind/{budget}_{kind}.yaml")
    config = configure(f"dataset={dataset}", f"budget={budget}")
    assert (config.train.epochs, config.search.epochs) == (
        counts.train.epochs,
        counts.search.epochs,
    )
    assert config.search.name == ("policy" if kind == "own" else "evolution")


@pytest.mark.parametrize(
    ("options", "protocol"),
    [
        ("dataset=tu dataset.name=PTC_MR", "crossfit"),
        ("dataset=tu dataset.path=mine", "holdout"),
        ("dataset=tu dataset.path=mine dataset.name=Mine", "holdout"),
        ("dataset=nci109 dataset.path=a_copy.zip", "crossfit"),
        ("dataset=nci109 experiment=paper", "paper"),
        ("dataset=nci109 experiment=paper protocol=nested", "nested"),
        ("dataset=cora model=gcn", "holdout"),
        ("dataset=cora model=gcn protocol=nested", "nested"),
    ],
)
def test_the_default_protocol_follows_the_dataset(options, protocol):
    assert configure(*options.split()).protocol.name == protocol


@pytest.mark.parametrize(
    ("keys", "groups"),
    [
        ("merge.lstm=false ~merge.att merge.mean=null", "merge=[concat,sum,max]"),
        ("dataset=paths merge.lstm=false", "dataset=paths"),
    ],
)
def test_an_op_can_be_taken_out_of_its_set(keys, groups):
    first, second = configure(*keys.split()), configure(*groups.split())
    assert first.decisive() == second.decisive()
    assert (first.search.spec, first.model.spec) == (second.search.spec, second.model.spec)


@pytest.mark.parametrize(
    ("options", "search"),
    [
        ("dataset=nci109 variant=full ops=8", "gumbel"),
        ("dataset=paths", "policy"),
        ("dataset=paths block=paper", "gumbel"),
        ("dataset=paths model=autoattend", "evolution"),
        ("search.audit=0 search.steps=null", "gumbel"),
        ("dataset=cora search.audit=4", "evolution"),
        ("search.module._target_=lrgnn.AlternatingModule", "gumbel"),
    ],
)
def test_the_papers_block_gets_the_papers_search(options, search):
    assert configure(*options.split()).search.name == search


@pytest.mark.parametrize("dataset", ["dataset=nci109", "dataset=paths"])
def test_experiment_paper_has_the_published_settings(dataset):
    published = {
        "model": {"block": "paper", "lstm_width": "wide", "readout_norm": False},
        "search": {"name": "gumbel", "epochs": 100, "seeds": 5, "hidden": 64, "threshold": 0}
        | {"alternate": "pass", "temperature": [0.5, 0.005], "warm_up": 0, "optimizer": "adam"}
        | {"lr": [0.005, 0.0005], "alpha_lr": [0.008, 0.0005], "weight_decay": 0.005},
        "train": {"epochs": 100, "optimizer": "adam", "label_smoothing": 0, "warm_up": 0}
        | {"norm_statistics": "running"},
        "tune": {"trials": 20, "folds": 10, "prune": False, "margin": 0}
        | {"hidden": [8, 16, 32, 64, 128, 256], "optimizer": ["adam", "adagrad"]},
    }
    settings = flatten(configure("experiment=paper", dataset).decisive())
    assert {key: settings[key] for key in flatten(published)} == flatten(published)


def test_stored_settings_name_no_private_module():
    for options in [], ["model=gcn", "dataset=cora"], ["experiment=best", "variant=repeat"]:
        assert set(targets_in(configure(*options).decisive())) == {"lrgnn.FinetuneModule"}


def test_a_subset_is_a_list_in_any_order():
    assert (
        configure("merge=[max,sum]").merge == configure("merge=[sum,max]").merge == ("sum", "max")
    )


@pytest.mark.parametrize(
    ("ops", "cells"), [(1, 1), (4, 2), (6, 2), (7, 7), (8, 2), (12, 3), (16, 4)]
)
def test_cells_default_to_the_papers_size(ops, cells):
    assert configure("variant=repeat", f"ops={ops}").cells == cells


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("opz=8", "no option 'opz'"),
        ("+opz=8", "no option 'opz'"),
        ("+search.epocs=8", "no option 'search.epocs'"),
        ("dataset=NCI109", "no dataset=NCI109. Did you mean nci109?"),
        ("ops=0", "ops=0, and must be from 1"),
        ("ops=many", "ops=many: should be a valid integer"),
        ("ops=100", "at most 64 ops"),
        ("variant=repeat ops=8 cells=3", "ops=8 is not divisible by cells=3"),
        ("ops=8 cells=2", "variant=full has one cell"),
        ("merge=[]", "the set is empty"),
        ("merge=[sum,add]", "no built-in merge=add"),
        ("merge=sum,max", "add -m"),
        ("trials=3", "Did you mean tune.trials?"),
        ("search.epochs=0", "search.epochs=0: should be greater"),
        ("train.lr=nan", "train.lr=nan: should be a finite number"),
        ("train.hidden=30", "multiple of 4"),
        ("tune.lr=[0.1,0.01]", "[lowest, highest]"),
        ("command=finetune", "needs architecture="),
        ("architecture=nci1", "needs command=finetune"),
        ("command=report", "input=DIR"),
        ("dataset.name=PTC_MR", "need dataset=tu"),
        ("model=gcn command=search", "no architecture to search"),
        ("dataset=cora model=dgcnn", "classifies graphs. For nodes use model="),
        ("dataset=sst2 model=gcn", "needs a graph"),
        ("dataset=cora search=gumbel", "Use search=evolution, random or bayes"),
        ("dataset=cora model.pool=text", "is for text"),
        ("dataset=sst5 model.layers=33", "at most 32 layers"),
        ("dataset=sst5 model.stride=65", "would skip words"),
        ("model=sagpool model.distance=true", "needs model=appnp, arma, gat, gcn"),
        ("experiment=best model=gin", "needs model=lrgnn"),
        ("model.colours=17", "less than or equal to 16"),
        ("train.ensemble=0", "train.ensemble=0"),
        ("model=wloa train.ensemble=2", "train.ensemble needs model=autoattend, lrgnn"),
        ("dataset=cora search=policy", "search=policy needs model=lrgnn"),
        ("train.virtual_node=true", "need block=modern"),
        ("time_limit=60", "time_limit= needs model=auto, trees"),
        ("model=auto time_limit=5", "too short"),
        ("model=auto protocol=paper", "Use protocol=nested or holdout"),
        ("coverage=90", "coverage=90: should be less than 1"),
        ("command=refit", "needs checkpoint="),
        ("command=explain checkpoint=a input=b", "output=FILE.html"),
        ("model.layers=4", "LRGNN's size is ops="),
        (
            "train.optimizer=adamax",
            "adam, adamw, adagrad, sgd, muon, or the dotted name of your own",
        ),
        ("train.scheduler=step", "cosine, cooldown, plateau, none, or the dotted name of your own"),
        ("+trainer.max_epochs=3", "trainer.max_epochs cannot be set. Use train.epochs="),
        ("+trainer.devices=2", "trainer.devices cannot be set"),
        ("+callbacks.stop.monitor=val/loss", "callbacks.stop needs _target_="),
        ("+aggregator.mine.heads=2", "Add +aggregator.mine._target_="),
        ("search.name=policy", "Use search=policy"),
        ("model.name=gin", "Use model=gin"),
        ("model.block=modern", "Use block=modern"),
        ("+aggregator.gin=true", "List it in 'aggregator=[...]'"),
        ("+dataset.reading=2", "no option 'dataset.reading'"),
        ("search.audit=4", "search.audit needs search=evolution, policy"),
        ("dataset=tu", "needs dataset.name= or dataset.path="),
        ("dataset=tu dataset.name=../x", "dataset.name=../x"),
        ("dataset=tu dataset.path=é(1)", "inner quotes"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(options, message):
    with pytest.raises(Exception) as caught:
        configure(*options.split())
    assert message in explain(caught.value)
    assert "\n" not in explain(caught.value)


@pytest.mark.parametrize("option", ["opz=8", "ops=0", "architecture=nowhere.json"])
def test_a_mistake_ends_with_no_traceback_and_leaves_no_folder(tmp_path, option):
    done = command("command=finetune", "architecture=nci1", option, cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("option", "shown"),
    [("--help", "nci1, nci109"), ("ops=0", "ops=0"), ("model.distance=true", "needs model=")],
)
def test_help_and_mistakes_do_not_wait_for_torch(option, shown):
    script = "import sys; sys.modules['torch'] = None; from lrgnn.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, option], capture_output=True, text=True)
    assert shown in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="torch has GNU OpenMP only on Linux")
def test_openmp_loads_with_a_short_spin():
    environment = {k: v for k, v in os.environ.items() if k != "GOMP_SPINCOUNT"}
    environment["OMP_DISPLAY_ENV"] = "verbose"
    script = "from lrgnn.cli import main\ntry: main()\nfinally: import torch"
    words = sys.executable, "-c", script, "--help"
    done = subprocess.run(words, capture_output=True, text=True, env=environment)
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", done.stderr)) == {"1000"}
