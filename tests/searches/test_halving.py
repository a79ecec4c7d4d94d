import pytest
import torch
from support import read, run_here

import lrgnn
from lrgnn.core.tensors import load_tensors
from lrgnn.data.readers.generated import generate_rings
from lrgnn.train.finetune import FinetuneModule
from lrgnn.train.store import Fit

HALVING = "search=halving", "block=modern", "protocol=holdout", "tune.trials=0", "ops=6"


def test_a_deep_network_that_starts_last_can_win_and_survivors_continue(tmp_path, monkeypatch):
    def scores(fit, logits):
        is_deep, is_late = fit.learner.describe()["depth"] == 6, "rung2" in fit.path.name
        return dict.fromkeys(logits, (0.9 if is_late else 0.1) if is_deep else 0.5)

    def check_start(module):
        starts.append(module.network.classifier.weight.detach().clone())

    starts = []
    monkeypatch.setattr(Fit, "scores", scores)
    monkeypatch.setattr(FinetuneModule, "on_train_start", check_start)
    result = run_here(tmp_path, *HALVING, "command=search", "train.hidden=8")
    assert (result["depth"], result["candidates"][0]["validation"]) == (6, 0.9)
    rungs = [list(tmp_path.glob(f"state/search/*rung{n}-fold0.json")) for n in range(3)]
    assert len(rungs[1]) > len(rungs[2])
    for path in rungs[2]:
        before = load_tensors(
            path.with_name(path.name.replace("rung2", "rung1")).with_suffix(".safetensors")
        )
        assert any(torch.equal(before["classifier.weight"], each) for each in starts)


def test_recipes_and_mutations_stay_within_what_was_typed(tmp_path):
    options = (
        "ops=3",
        "aggregator=[gin,sage]",
        "readout=gsum",
        "train.hidden=8",
        "search.mutations=6",
    )
    run_here(tmp_path, *HALVING, *options, "command=search")
    ranked = read(tmp_path / "state/search.json")["ranked"]
    assert sum(" with " in each["recipe"]["name"] for each in ranked) == 6
    for each in ranked:
        assert "hidden" not in each["recipe"] and each["architecture"]["readout"] == "gsum"
        assert each["architecture"]["node3_aggregator"] in ("gin", "sage")


def test_an_ensemble_is_of_different_recipes_and_predicts_what_it_scored(tmp_path):
    result = run_here(tmp_path, *HALVING, "ops=3", "train.ensemble=3")
    best = result["architecture"]
    names = [each["recipe"]["name"] for each in (best, *best["partners"])]
    assert names == [each["recipe"] for each in result["candidates"][:3]] and len(set(names)) == 3
    members = [f"state/evaluate/fold0{n}.logits.safetensors" for n in ("", "-member1", "-member2")]
    scored = torch.stack([load_tensors(tmp_path / each)["test"] for each in members]).mean(0)
    test = read(tmp_path / "splits.json")["splits"][0]["test"]
    predictor = lrgnn.load(tmp_path)._predictor
    logits = predictor.logits(generate_rings())[0] / predictor.saved.schema.calibration.slope
    torch.testing.assert_close(logits[test], scored, atol=1e-4, rtol=1e-4)


def test_a_bad_recipe_is_refused(tmp_path):
    with pytest.raises(lrgnn.UserError, match="a recipe's connections"):
        run_here(tmp_path, *HALVING, "+search.recipes.mine.depth=3")


def test_a_perfect_score_ends_the_search_with_the_shallowest_that_has_it(tmp_path, monkeypatch):
    def scores(fit, logits):
        return dict.fromkeys(logits, 1.0 if fit.learner.describe()["depth"] > 2 else 0.5)

    monkeypatch.setattr(Fit, "scores", scores)
    assert run_here(tmp_path, *HALVING, "command=search", "train.hidden=8")["depth"] == 4
    assert not list(tmp_path.glob("state/search/*rung1*"))
