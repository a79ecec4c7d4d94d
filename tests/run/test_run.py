import re
import statistics
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from support import FEW_OPS, findings, many_tu_files, read, run_here, write_files

from lrgnn.core.errors import UserError
from lrgnn.run.folder import RunFolder
from lrgnn.train.architectures import load_architecture

CROSSFIT = "protocol=crossfit"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    run_here(out, CROSSFIT)
    return out


def test_a_run_leaves_the_promised_files(finished):
    result = read(finished / "result.json")
    assert (result["format"], result["protocol"], result["metric"]) == (5, "crossfit", "accuracy")
    assert (result["dataset"]["graphs"], result["seed"], result["device"]) == (240, 0, "cpu")
    test = result["test"]
    assert len(test["folds"]) == 10
    assert test["mean"] == pytest.approx(statistics.mean(test["folds"]))
    assert all(result["seconds"][key] > 0 for key in ("search", "search_epoch", "tune", "evaluate"))
    space, architecture = load_architecture(str(finished))
    assert read(finished / "architecture.json")["depth"] == space.depth(architecture)
    for picture in "alpha.png", "architecture.png", "search.png":
        assert (finished / picture).read_bytes().startswith(b"\x89PNG")

    alpha = pd.read_csv(finished / "alpha.csv").query("seed == 0")
    # Two epochs of 6 connections, 3 merges, 2 fixed aggregators and the readout.
    assert len(alpha) == 2 * (6 * 2 + 3 * 6 + 2 + 7)
    assert alpha.groupby(["epoch", "decision"]).weight.sum().sub(1).abs().max() < 1e-9
    page = (finished / "report.html").read_text()
    assert sorted(re.findall(r'(?:src|href)="(.{5})', page)) == ["alpha"] + ["data:"] * 9


def test_one_seed_gives_one_result(finished, tmp_path):
    run_here(tmp_path / "same", CROSSFIT, "command=search")
    run_here(tmp_path / "other", CROSSFIT, "seed=1", "command=search")
    assert findings(tmp_path / "same")[1] == findings(finished)[1]
    assert findings(tmp_path / "other")[1] != findings(finished)[1]
    assert "test" not in read(tmp_path / "other" / "result.json")


def test_a_finished_run_is_shown_and_not_repeated(finished, capsys):
    def written():
        return {path: path.stat().st_mtime_ns for path in finished.rglob("*.json")}

    before = written()
    run_here(finished, CROSSFIT)
    assert written() == before
    assert "Test accuracy" in capsys.readouterr().out


@pytest.mark.parametrize(
    "options",
    [
        "search=softmax search.seeds=3 variant=repeat ops=4 aggregator=all",
        "search=random search.samples=3 variant=diverse merge=[sum,lstm] readout=gsum",
        "search=bayes search.samples=6 ops=1",
    ],
)
def test_validation_picks_among_each_strategys_candidates(tmp_path, options, monkeypatch):
    monkeypatch.setattr("lrgnn.method.search.judge", lambda *_: None)  # so that no seed is dropped
    short = "command=search", "search.candidate_epochs=2", *FEW_OPS
    result = run_here(tmp_path, *short, *options.split())
    fits = sorted((tmp_path / "state/search").glob("candidate*.json"))
    scores = [read(fit)["validation"] for fit in fits]
    assert len(scores) >= 3
    assert [c["validation"] for c in result["candidates"]] == sorted(scores, reverse=True)
    assert result["architecture"]["depth"] == result["candidates"][0]["depth"]
    assert (tmp_path / "alpha.png").exists()


def test_a_given_architecture_is_tuned_and_a_diverging_trial_fails_alone(finished, tmp_path):
    source = f"architecture='{finished}/architecture.json'"
    result = run_here(tmp_path, "command=finetune", source, "tune.lr=[1e30,1e38]", "tune.trials=4")
    assert result["architecture"] == read(finished / "result.json")["architecture"]
    assert "fail" in [trial["state"] for trial in result["trials"]]
    assert (result["hyperparameters"]["lr"], result["seconds"]["search"]) == (0.005, 0)


def test_a_search_that_diverges_says_so(tmp_path):
    with pytest.raises(UserError, match="Every search seed diverged"):
        run_here(tmp_path, "search.lr=[1e30,1e30]")


def test_a_run_in_parts_ends_like_a_whole_one(finished, tmp_path):
    run = partial(run_here, tmp_path, CROSSFIT)
    with pytest.raises(UserError, match="command=search first"):
        run("command=tune")
    run("command=search")
    with pytest.raises(UserError, match="command=tune first"):
        run("command=evaluate", "fold=3")
    run("command=tune", "worker=1")
    run("command=evaluate", "fold=3")
    (fold,) = (tmp_path / "state/evaluate").glob("*.json")
    written = fold.stat().st_mtime_ns
    run()
    assert (fold.name, fold.stat().st_mtime_ns) == ("fold3.json", written)
    assert findings(tmp_path) == findings(finished)


def test_a_changed_configuration_is_refused(finished):
    with pytest.raises(UserError, match="different configuration: seed was 0 and is now 1"):
        run_here(finished, CROSSFIT, "seed=1")


def test_changed_data_is_refused_and_moved_data_is_not(tmp_path):
    def search(folder, files):
        path = write_files(tmp_path / folder, files)
        return run_here(tmp_path / "out", "command=search", "dataset=tu", f"dataset.path='{path}'")

    files = many_tu_files()
    assert search("my data, é", files) == search("moved", files)
    with pytest.raises(UserError, match="data has changed"):
        search("moved", files | {"TOY_A.txt": files["TOY_A.txt"] + "7, 9\n"})


def test_a_folder_with_someone_elses_files_is_left_alone(tmp_path):
    write_files(tmp_path, {"report.html": "mine"})
    with pytest.raises(UserError, match="not from this run"):
        run_here(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("report.html", "mine")
    ]


@pytest.mark.parametrize(
    ("first", "second"), [("run", "run"), ("run", "fold1"), ("fold1", "run"), ("tune0", "tune0")]
)
def test_only_different_parts_share_a_folder(tmp_path, first, second):
    def claim(role):
        return RunFolder(Path(tmp_path)).claimed(
            role, {"settings": {}, "data": "", "typed": {}, "source": {}, "code": {}}
        )

    with claim(first), pytest.raises(UserError, match="Another process"), claim(second):
        pass
    with claim("fold1"), claim("fold2"), claim("tune0"):
        pass


def test_tuning_keeps_what_was_typed_unless_its_range_was_typed_too(tmp_path, capsys):
    typed = "train.lr=0.002", "train.optimizer=adamw", "train.dropout=0.15", "tune.dropout=[0.5]"
    result = run_here(tmp_path, "model=mlp", "protocol=holdout", "tune.trials=5", *typed)
    assert {(trial["lr"], trial["optimizer"]) for trial in result["trials"]} == {(0.002, "adamw")}
    assert {trial["dropout"] for trial in result["trials"]} == {0.15, 0.5}
    predicted = capsys.readouterr().out
    assert "tuning keeps train.lr=0.002, as typed" in predicted
    assert "train.dropout=0.15 is only the first trial" in predicted


def test_a_run_prints_few_lines_besides_its_architecture_and_its_progress(tmp_path, capsys):
    run_here(tmp_path, "protocol.control=auto")
    lines = capsys.readouterr().out.splitlines()
    rest = [each for each in lines if not each.startswith(("  ", "search:", "tune:", "evaluate:"))]
    assert len(rest) <= 16 and rest[-1].endswith(f"Open {tmp_path / 'report.html'}")
    assert [line.split()[0] for line in rest if "  " in line] == ["Test", "Control", "Difference"]
