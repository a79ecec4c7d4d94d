"""Files cut short by a crash or a copy, and loggers that fail."""

import shutil

import pytest
import wandb
from forked import skip_pictures
from support import FEW_OPS, findings, read, run_here

from lrgnn.searches.measured import Measured

SHORT = "protocol=holdout", "search=measured", *FEW_OPS


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        skip_pictures(patch.setattr)
        run_here(out := tmp_path_factory.mktemp("whole"), *SHORT)
    return out


@pytest.mark.parametrize(
    "names",
    [
        "state/search.json state/search/seed0.derived.json state/search/threads.json",
        "state/tune/journal.log state/tune/trial0-fold0-epochs1.json state/seconds/run.json",
        "state/run.json model/weights.safetensors state/evaluate/fold0.safetensors",
        "state/run.json state/run.copy.json",
    ],
)
def test_a_damaged_file_is_named_and_the_run_ends_alike(whole, tmp_path, capsys, names):
    out = shutil.copytree(whole, tmp_path / "run")
    for number, name in enumerate([*names.split(), "result.json"]):
        (out / name).write_bytes((out / name).read_bytes()[: 20 * ((number + 1) % 2)])
    run_here(out, *SHORT)
    predicted = capsys.readouterr().out
    assert all(f"{out / name} was" in predicted for name in names.split() if "copy" not in name)
    assert findings(out) == findings(whole)
    assert (out / "predictions.csv").read_text() == (whole / "predictions.csv").read_text()


def test_a_search_whose_checkpoint_is_cut_starts_again(whole, tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Measured, "finish", lambda *_: 1 / 0)
        run_here(tmp_path, *SHORT)
    checkpoint = tmp_path / "state/search/seed0.pt"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    run_here(tmp_path, *SHORT)
    assert "seed0.pt was damaged" in capsys.readouterr().out
    assert findings(tmp_path) == findings(whole)


def test_no_failure_of_wandb_costs_the_result(whole, tmp_path, monkeypatch, capsys):
    started, had_result = [], []

    class Run:
        step, offline, dir = 0, True, tmp_path / "wandb/files"

        def define_metric(self, *_, **__):
            raise OSError("Read-only file system")

        def finish(self, exit_code):
            had_result.append((tmp_path / "result.json").exists())
            raise TimeoutError

    def init(id, **_):
        started.append(id)
        if len(started) == 1:
            raise wandb.errors.CommError("no network")
        return Run()

    monkeypatch.setattr(wandb, "init", init)
    run_here(tmp_path, *SHORT, "logger=wandb")
    assert (len(set(started)), had_result) == (2, [True])
    assert "logger=wandb failed, and the run goes on: Read-only" in capsys.readouterr().out
    assert read(tmp_path / "result.json")["test"] == read(whole / "result.json")["test"]
