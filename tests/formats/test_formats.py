"""What a release stored opens in every later one. Never regenerate tests/formats/: add to it."""

import shutil
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from support import ROOT, molecule_table, predict_here, read, tu_files, write_files
from torch_geometric.data import Data

import lrgnn
from lrgnn.config import compose
from lrgnn.config.compose import configure, typed
from lrgnn.core.errors import UserError
from lrgnn.core.files import read_lines
from lrgnn.core.rules import rules_of
from lrgnn.core.trust import Trust
from lrgnn.data.readers.generated import generate_rings
from lrgnn.data.splits import paper_splits
from lrgnn.predict.predictor import Predictor
from lrgnn.run.command import train
from lrgnn.run.gather import report
from lrgnn.run.prepared import Invocation
from lrgnn.train.architectures import load_architecture

SAVED, SECOND = ROOT / "tests/formats/1", ROOT / "tests/formats/2"
MODELS = {path.name: path for path in sorted(ROOT.glob("tests/formats/*/models/*/"))}
MOLECULES = "smiles\nOCC1CC1\nCc1ccncc1\nCCCC1CCCC1\nC[Se]C\n"
TABLES = {"text": "text\nThe film is good\nThis zebra was bad\nplot\n"}
TABLES |= dict.fromkeys(["regression", "multilabel", "modern"], MOLECULES)
TABLES |= dict.fromkeys(["auto_classes", "auto_regression"], MOLECULES)
OPTIONS = "ops=1", "merge=[sum,max]", "readout=gsum", "search.hidden=4", "train.hidden=4"


def run_here(out, *options):
    """The protocol is the stored one."""
    tiny = "budget=smoke", "ops=2", "dataset.batch_size=64", "logger=none", "device=cpu"
    tiny += ("search.incumbents=false",)
    train(configure(*tiny, typed("out", out), *options), Invocation())
    return read(out / "result.json")


def test_a_saved_architecture_opens():
    space, architecture = load_architecture(str(SAVED / "finished"))
    assert space.label == "Full B1C1"
    assert dict(architecture) == read(SAVED / "finished/result.json")["architecture"]["decisions"]


def test_a_saved_architecture_with_further_decisions_opens():
    _, architecture = load_architecture(str(ROOT / "tests/formats/3/architecture.json"))
    assert (architecture["node1_norm"], architecture["node2_activation"]) == ("layer", "gelu")


def first_fold_accuracy(folder):
    rings = generate_rings(SimpleNamespace(rules=rules_of(1)))
    test = paper_splits(rings)[0].test
    predicted = Predictor(folder, "cpu", Trust()).predict(rings).label_predicted[test]
    return (predicted == [rings.task.classes[target] for target in rings.targets[test]]).mean()


@pytest.mark.parametrize("kind", MODELS)
def test_a_saved_model_gives_the_answers_that_its_release_gave(tmp_path, kind):
    """expected.csv is that release's output; its probabilities have nine digits."""
    expected = pd.read_csv(MODELS[kind] / "expected.csv")
    predicted = predict_here(MODELS[kind], new_input(kind, tmp_path))
    assert expected.select_dtypes(float).std().max() > 0.01  # No constant could pass.
    if kind == "sagpool":  # This graph has nodes that tie, and rounding decides which it keeps.
        predicted, expected = predicted.drop(2), expected.drop(2)
    pd.testing.assert_frame_equal(predicted, expected, atol=1e-5, rtol=1e-4)


def new_input(kind, folder):
    if kind in TABLES:
        return write_files(folder, {"new.csv": TABLES[kind]}) / "new.csv"
    return write_files(folder / "graphs", tu_files(graphs=8))


def test_a_saved_text_model_and_its_architecture_open(tmp_path):
    write_files(tmp_path, {"new.csv": "text\nThe film is good\nThe film is bad\n"})
    predicted = predict_here(SAVED / "text", tmp_path / "new.csv")
    assert predicted.mood_predicted.tolist() == ["glad", "sad"]
    assert load_architecture(str(SAVED / "text"))[0].label == "AutoAttend(L3)"


def test_a_saved_population_is_carried_on(tmp_path):
    run_here(shutil.copytree(SAVED / "evolution", tmp_path / "run"), *OPTIONS, "search=evolution")
    before, after = (
        read(folder / "state/search/seed0.population.json")["population"]
        for folder in (SAVED / "evolution", tmp_path / "run")
    )
    assert after[: len(before)] == before != after


def test_a_saved_sweep_and_result_are_reported(tmp_path):
    report(SAVED, tmp_path)
    text = (tmp_path / "report.md").read_text()
    assert "| Full B1C1 | " in text
    assert "seed=1: failed: an example" in text


@pytest.mark.parametrize("stopped_in", ["search", "tune"])
def test_a_saved_checkpoint_or_study_is_carried_on(tmp_path, stopped_in):
    out = shutil.copytree(SAVED / stopped_in, tmp_path / "run")
    result = run_here(out, *OPTIONS)
    first_epoch = read(SAVED / stopped_in / "state/search/seed0.json")["history"][0]
    assert read(out / "state/search.json")["histories"][0][0] == first_epoch  # its time included
    assert (len(result["trials"]), len(result["test"]["folds"])) == (2, 10)
    for fit in (SAVED / stopped_in).glob("state/tune/*.json"):
        assert read(out / "state/tune" / fit.name) == read(fit)


def test_a_saved_checkpoint_of_the_default_search_is_carried_on(tmp_path):
    out = shutil.copytree(SECOND / "policy", tmp_path / "run")
    run_here(out, "ops=1", "block=modern")
    before = read(SECOND / "policy/state/search/seed0.json")["history"]
    (after,) = read(out / "state/search.json")["histories"]
    assert (after[:2], len(after)) == (before, 3)


def test_the_saved_fits_of_an_ensemble_against_the_clock_are_reused(tmp_path):
    out = shutil.copytree(SECOND / "auto", tmp_path / "run")
    assert run_here(out, "model=auto")["test"]["mean"] == 1
    kept = [path.relative_to(SECOND / "auto") for path in SECOND.glob("auto/state/*/fold*.json")]
    assert len(kept) == 2
    assert all(read(out / each) == read(SECOND / "auto" / each) for each in kept)


def test_a_saved_ensemble_with_colours_predicts_and_its_run_is_carried_on(tmp_path):
    out = shutil.copytree(SAVED / "ensemble", tmp_path / "run")
    added = "search=measured", "model.colours=3", "train.ensemble=2", "tune.trials=0"
    result = run_here(out, *OPTIONS, *added, "protocol=holdout")
    derived = read(SAVED / "ensemble/state/search/seed0.derived.json")
    assert result["architecture"]["decisions"] == derived["decisions"]
    assert first_fold_accuracy(SAVED / "ensemble") == result["test"]["mean"] > 0.5


def test_a_run_is_carried_on_under_its_own_settings_when_defaults_have_changed(
    tmp_path, monkeypatch, capsys
):
    expected = run_here(shutil.copytree(SAVED / "search", tmp_path / "before"), *OPTIONS)
    conf = shutil.copytree(compose.CONF, tmp_path / "later")
    for file, old, new in [
        ("train/base.yaml", "lr: 0.005", "lr: 0.02"),
        ("config.yaml", "search: gumbel", "search: measured"),
        ("config.yaml", "aggregator: gcn", "aggregator: gin"),
        ("train/base.yaml", "scheduler: cosine", "scheduler: none"),
        ("train/base.yaml", "gradient_clip_val: null", "gradient_clip_val: 1"),
        ("budget/smoke.yaml", "train: {epochs: 1", "train: {epochs: 3"),
    ]:
        text = (conf / file).read_text()
        assert old in text
        (conf / file).write_text(text.replace(old, new))
    monkeypatch.setattr(compose, "CONF", conf)
    out = shutil.copytree(SAVED / "search", tmp_path / "after")
    for option in (
        "train.lr=0.02",
        "search=measured",
        "aggregator=gin",
        "experiment=authors",
        "budget=brief",
    ):
        with pytest.raises(UserError, match="different configuration"):
            run_here(out, *OPTIONS, option)
    result = run_here(out, *OPTIONS, "train.lr=0.005")
    assert [result[key] for key in ("config", "test", "trials")] == [
        expected[key] for key in ("config", "test", "trials")
    ]
    assert "keeps the values that it began with" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["rings", "molecules"])
def test_a_run_that_format_3_left_unfinished_ends_as_that_release_ended_it(tmp_path, name):
    """Each was stopped between two folds. expected.json is from the same run, left alone."""
    out, options = shutil.copytree(ROOT / "tests/formats/3" / name, tmp_path / "run"), []
    if name == "molecules":  # Half of them are there twice.
        lines = molecule_table().splitlines(keepends=True)
        write_files(tmp_path, {"t.csv": "".join(lines + lines[1:31])})
        options = ["dataset=smiles", f"dataset.path='{tmp_path}/t.csv'", "dataset.targets=size"]
    splits, expected = read(out / "splits.json")["splits"], read(out / "expected.json")
    config = configure("logger=none", "device=cpu", f"out='{out}'", *options)
    train(config, Invocation())
    result = read(out / "result.json")
    assert result["test"]["folds"] == pytest.approx(expected.pop("test")["folds"], abs=1e-3)
    assert {key: result[key] for key in expected} == expected
    assert read(out / "splits.json")["splits"] == splits


def test_a_search_of_format_4_is_carried_on_and_its_supernet_opens(tmp_path):
    out = shutil.copytree(ROOT / "tests/formats/4/crossfit", tmp_path / "run")
    train(configure("logger=none", "device=cpu", f"out='{out}'"), Invocation())
    model, expected = lrgnn.load(out), read(out / "expected.json")
    assert [each["architecture"] for each in model.result["outer_folds"]] == expected["designs"]
    # Not its score, which rounding decides among graphs that so small a network hardly parts.
    assert model.supernet.loss_and_score({})[0] == pytest.approx(expected["supernet"][0], abs=1e-5)


def test_a_saved_model_of_nodes_gives_the_answers_that_its_release_gave():
    folder, path = ROOT / "tests/formats/5/nodes", torch.tensor([[0, 1, 2], [1, 2, 3]])
    graph = Data(torch.tensor([[1], [0], [0], [0]]), torch.cat([path, path.flip(0)], dim=1))
    predicted = lrgnn.load(folder).predict([graph]).filter(like="probability")
    expected = pd.read_csv(folder / "expected.csv")
    pd.testing.assert_frame_equal(predicted, expected, atol=1e-5, check_dtype=False)


def test_a_supernet_that_was_stopped_while_alpha_waited_is_carried_on(tmp_path, monkeypatch):
    monkeypatch.setattr("lrgnn.run.folder.VERSION", "a later one")
    saved = ROOT / "tests/formats/5/waiting"
    out = shutil.copytree(saved, tmp_path / "run")
    assert run_here(out, *OPTIONS, "tune.trials=0", "search.patience=4")["supernets"]
    (first_epoch,) = read_lines(saved / "state/search/seed0.progress")
    assert read(out / "state/search.json")["histories"][0][0]["metrics"] == first_epoch["metrics"]
