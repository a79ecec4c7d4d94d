import json
import subprocess
import sys

import pandas as pd
import pytest
from forked import forked
from support import TINY, read

from lrgnn.report.wandb_logger import wandb_mode

SHORT = "logger=wandb", "protocol=holdout"


def read_back(what, run):
    words = [sys.executable, "-m", "wandb", "leet", what, "--keys", "*", str(run)]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)


def test_each_job_of_a_sweep_has_a_run_that_holds_alpha_for_each_epoch(tmp_path):
    options = [*TINY, *SHORT, "search.epochs=3", f"out='{tmp_path}'"]
    done = forked(*options, "-m", "cores=1", "merge=[sum,max],all")
    assert (done.returncode, done.stderr) == (0, "")
    jobs = [path.parent for path in tmp_path.glob("*/result.json")]
    assert len(jobs) == 2
    for job in jobs:
        (run,) = job.glob("wandb/offline-run-*")
        assert run.name.endswith(read(job / "state/run.json")["id"])
        rows = read_back("history", run)["rows"]
        epochs = [row for row in rows if "search_seed0/epoch" in row]
        assert [row["search_seed0/epoch"] for row in epochs] == [1, 2, 3]
        for line in (
            pd.read_csv(job / "alpha.csv").query("weight < 1 and option != 'off'").itertuples()
        ):
            kind = "connection" if "from" in line.decision else line.decision.split("_")[-1]
            logged = epochs[line.epoch - 1][f"alpha_seed0_{kind}/{line.decision}_{line.option}"]
            assert logged == pytest.approx(line.weight)
        summary = read_back("summary", run)
        assert "learned nothing" in summary["notes"]
        keys = sorted(key for key in epochs[0] if key[0] != "_")
        assert keys[:2] == ["1_loss/guess0", "1_loss/seed0"]
        assert not [key for key in keys if key.endswith(("_off", "validation_loss"))]

        for fit in "tune/trial0-fold0-epochs1", "evaluate/fold0":
            (epoch,) = read(job / f"state/{fit}.json")["curve"]
            (row,) = (row for row in rows if f"{fit}/epoch" in row)
            assert row[f"{fit}/val/loss"] == epoch["validation_loss"]

        assert summary["name"] in ("merge=[sum,max]", "merge=all")
        assert summary["summary"]["test/mean"] == read(job / "result.json")["test"]["mean"]
        names = "architecture", "connections", "alpha", "alpha_of_seed0"
        pictures = {f"pictures/{name}" for name in names}
        assert {*pictures, "tables/trials"} <= set(summary["summary"])
        group = read(tmp_path / "sweep.json")["group"]
        assert group.encode() in next(run.glob("*.wandb")).read_bytes()


def test_without_credentials_wandb_is_offline(tmp_path, monkeypatch):
    for name in "WANDB_MODE", "WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("WANDB_CONFIG_DIR", str(tmp_path))  # as `wandb login --host` leaves it
    (tmp_path / "settings").write_text("[default]\nbase_url = http://127.0.0.1:8080\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert wandb_mode() == "offline"
    (tmp_path / "netrc").write_text("machine 127.0.0.1:8080 login user password " + "k" * 40)
    assert wandb_mode() is None
