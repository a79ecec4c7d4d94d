"""experiment=best, and the ensembles that it makes."""

import shutil

import numpy as np
import pytest
from support import findings, molecule_table, predict_here, read, run_here, write_files

from lrgnn.train.store import Fit

BEST = "experiment=best", "dataset=smiles", "dataset.targets=size", "tune.trials=0"


def run_best(folder, name, *overrides):
    return run_here(folder / name, *BEST, f"dataset.path='{folder}/data.csv'", *overrides)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("best"), {"data.csv": molecule_table()})
    run_best(folder, "two", "train.ensemble=2")
    return folder


def test_an_ensemble_predicts_what_it_scored_from_its_model_folder_alone(folder, tmp_path):
    result, split = read(folder / "two/result.json"), read(folder / "two/splits.json")["splits"][0]
    rows = predict_here(shutil.copytree(folder / "two/model", tmp_path / "m"), folder / "data.csv")
    errors = rows.size_predicted - rows["size"]
    parts = {"test": split["test"], "validation": split["model_selection"][0]["validation"]}
    for name, part in parts.items():
        assert (errors[part] ** 2).mean() ** 0.5 == pytest.approx(result[name]["mean"], rel=1e-5)
    assert "ensemble of 2" in (folder / "two/report.html").read_text()


def test_an_ensembles_first_member_is_the_single_model(folder):
    single, both = run_best(folder, "one", "train.ensemble=1"), read(folder / "two/result.json")
    first, second = both["members"]
    assert (single["test"], single["members"]) == (first, [])
    assert both["parameters"] == 2 * single["parameters"]
    # The error of a mean is below the mean error, unless the members are the same.
    assert both["test"]["mean"] < (first["mean"] + second["mean"]) / 2


def test_the_recipes_label_smoothing_leaves_a_regression_alone_and_says_so(folder, capsys):
    given = "command=finetune", "architecture=chain1", "train.ensemble=1"
    plain = run_best(folder, "plain", *given, "train.label_smoothing=0")
    assert "label_smoothing" not in capsys.readouterr().out.replace(str(folder), "")
    assert run_best(folder, "smoothed", *given)["test"] == plain["test"]
    assert "Note: train.label_smoothing has no effect" in capsys.readouterr().out


def test_dropping_every_colour_gives_the_network_without_them(folder):
    given = "command=finetune", "architecture=chain1", "train.ensemble=1"
    dropped = run_best(folder, "dropped", *given, "train.colour_dropout=1")
    assert dropped["test"] == run_best(folder, "none", *given, "model.colours=0")["test"]
    assert predict_here(folder / "dropped", folder / "data.csv").size_predicted.notna().all()


def test_a_run_stopped_between_members_ends_alike(folder, monkeypatch):
    run = Fit.run
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            Fit, "run", lambda fit, c: 1 / 0 if "member" in fit.path.name else run(fit, c)
        )
        run_best(folder, "stopped", "train.ensemble=2")
    run_best(folder, "stopped", "train.ensemble=2")
    assert findings(folder / "stopped") == findings(folder / "two")


def test_even_under_the_papers_protocol_the_known_colours_are_of_training_graphs_alone(folder):
    lines = molecule_table().splitlines()
    given = "command=finetune", "architecture=random", "protocol=paper", "train.ensemble=1"
    run_best(folder, "paper", *given)
    for row in np.array(read(folder / "paper/splits.json")["splits"][0]["test"]) + 1:
        lines[row] = "CCCCCCCCCC" + lines[row]  # known atoms, in new surroundings
    other = write_files(folder / "other", {"data.csv": "\n".join(lines)})
    run_best(other, "paper", *given)
    first, second = (read(f / "paper/model/model.json")["schema"] for f in (folder, other))
    assert first["featurizers"][0]["known"]
    assert first["featurizers"] == second["featurizers"]
