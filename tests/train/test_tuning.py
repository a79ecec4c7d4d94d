import pytest
from support import run_here

from lrgnn.train.store import Fit


@pytest.mark.parametrize(
    ("other", "margin", "chosen"), [(0.69, 0, 0), (0.71, 0, 1), (0.71, 1, 0), (0.8, 1, 1)]
)
def test_a_trial_takes_the_place_of_the_first_only_if_it_leads_by_the_margin(
    tmp_path, monkeypatch, other, margin, chosen
):
    def scores(fit, logits):
        return dict.fromkeys(logits, other if "trial1" in fit.path.name else 0.7)

    monkeypatch.setattr(Fit, "scores", scores)
    options = "model=mlp", "tune.trials=2", "tune.prune=false", f"tune.margin={margin}"
    result = run_here(tmp_path, *options)
    assert [trial["state"] for trial in result["trials"]] == ["complete"] * 2
    assert [trial["chosen"] for trial in result["trials"]] == [chosen == 0, chosen == 1]
    assert result["hyperparameters"]["lr"] == result["trials"][chosen]["lr"]


def test_the_second_trial_can_be_the_first_at_the_largest_hidden_size(tmp_path):
    options = "model=mlp", "tune.trials=2", "tune.try_widest=true", "tune.hidden=[8,24]"
    first, second = run_here(tmp_path, *options)["trials"]
    assert (first["hidden"], second["hidden"]) == (16, 24)
    assert all(first[key] == second[key] for key in ("lr", "dropout", "optimizer"))
