"""What a release stored opens in every later one. Never regenerate tests/formats/: add to it."""

import shutil

import pytest
from support import ROOT, predict_here, read, run_here, write_files

from lrgnn.data.rings import generate_rings
from lrgnn.data.splits import paper_splits
from lrgnn.models.architectures import load_architecture
from lrgnn.workflows.predictor import Predictor
from lrgnn.workflows.report import report

SAVED = ROOT / "tests/formats/1"
OPTIONS = "ops=1", "merge=[sum,max]", "readout=gsum", "search.hidden=4", "train.hidden=4"


def test_a_saved_architecture_opens():
    space, architecture = load_architecture(str(SAVED / "finished"))
    assert space.label == "Full B1C1"
    assert dict(architecture) == read(SAVED / "finished/result.json")["architecture"]["decisions"]


def first_fold_accuracy(folder):
    rings = generate_rings()
    test = paper_splits(rings)[0].test
    said = Predictor(folder, "cpu").predict(rings).label_predicted[test]
    return (said == [rings.task.classes[target] for target in rings.targets[test]]).mean()


def test_a_saved_model_predicts_what_it_scored():
    scored = read(SAVED / "finished/result.json")["test"]["folds"][0]
    assert first_fold_accuracy(SAVED / "finished") == scored


def test_a_saved_text_model_and_its_architecture_open(tmp_path):
    write_files(tmp_path, {"new.csv": "text\nThe film is good\nThe film is bad\n"})
    said = predict_here(SAVED / "text", tmp_path / "new.csv")
    assert said.mood_predicted.tolist() == ["glad", "sad"]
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


def test_a_saved_ensemble_with_colours_predicts_and_its_run_is_carried_on(tmp_path):
    out = shutil.copytree(SAVED / "ensemble", tmp_path / "run")
    added = "search=measured", "model.colours=3", "train.ensemble=2", "tune.trials=0"
    result = run_here(out, *OPTIONS, *added, "protocol=holdout")
    derived = read(SAVED / "ensemble/state/search/seed0.derived.json")
    assert result["architecture"]["decisions"] == derived["decisions"]
    assert first_fold_accuracy(SAVED / "ensemble") == result["test"]["mean"] > 0.5
