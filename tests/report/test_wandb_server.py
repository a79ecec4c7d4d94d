"""W&B's real client against a server on loopback."""

import json
import re
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest
import wandb
from support import many_tu_files, read, run_here, write_files
from wandb_server import WandbServer

from lrgnn.config.compose import configure
from lrgnn.report.wandb_logger import WandbLogger
from lrgnn.report.wandb_workspace import save_dashboard
from lrgnn.run.command import train
from lrgnn.run.prepared import Invocation

SHORT = "logger=wandb", "tune.trials=0", "merge=[sum,max,att]", "readout=gsum", "ops=1"


@pytest.fixture
def server(tmp_path, monkeypatch):
    with WandbServer() as server:
        own = {"BASE_URL": server.url, "API_KEY": "k" * 40, "MODE": "online"}
        own |= {f"{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "CACHE", "DATA")}
        for name, value in own.items():
            monkeypatch.setenv(f"WANDB_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        wandb.teardown()  # It reads the environment once.
        yield server
        server.is_open.set()
        wandb.teardown()
        server.shutdown()


def run_id(folder):
    return read(folder / "state/run.json")["id"]


def panels(spec):
    sections = json.loads(spec)["section"]["panelBankConfig"]["sections"]
    return {each["config"]["chartTitle"]: each["config"] for each in sections[0]["panels"]}


def epochs(rows):
    return Counter((key, row[key]) for row in rows for key in row if key.endswith("/epoch"))


def test_runs_share_one_view_with_a_colour_for_each_option(server, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(WandbLogger, "_movement", lambda _: 1 / 0)  # Only that chart is lost.
    for seed in 0, 1:
        run_here(tmp_path / str(seed), *SHORT, f"seed={seed}")
    first, second = (run_id(tmp_path / seed) for seed in "01")
    said, rows = capsys.readouterr().out, server.history(second)
    assert f"/me/lrgnn/runs/{second}" in said and "/me/lrgnn?nw=lrgnn" in said
    (spec,) = server.views.values()
    merge = panels(spec)["node2_merge"]
    assert len(panels(spec)) == 5 and merge["xAxis"] == "search_seed0/epoch"
    colours = [
        [merge["overrideColors"][f"{run}:{key}"]["color"] for key in merge["metrics"]]
        for run in (first, second)
    ]
    assert colours[0] == colours[1] and len(set(colours[0])) == 3
    named = set(re.findall(r'"((?:alpha\w*|pictures|search_\w+|evaluate)/[\w/]+)"', spec))
    assert named - {"alpha/movement_table"} <= {key for row in rows for key in row}
    assert len(named) > 15 and "ZeroDivision" not in said and "division by zero" in said


def test_the_dashboard_is_one_view_under_the_entity_of_the_runs(server, monkeypatch):
    monkeypatch.setenv("WANDB_ENTITY", "lab")
    for ops in 1, 2:
        save_dashboard(configure("command=dashboard", "logger.project=new", f"ops={ops}"))
    assert (server.projects, [*server.views]) == ({("lab", "new")}, [("lab", "new", "nw-lrgnn-v")])
    assert "node3_from2" in panels(*server.views.values())


def test_own_data_stays_offline_and_its_attempts_upload_each_epoch_once(server, tmp_path, capsys):
    data = write_files(tmp_path / "toy", many_tu_files())
    options = "dataset=tu", f"dataset.path='{data}'", "budget=smoke", "device=cpu", *SHORT[1:]
    for step in "search", "run":
        config = configure(
            *options, f"command={step}", "protocol.control=null", f"out='{tmp_path}'"
        )
        train(config, Invocation())
    assert "unless you add logger=wandb. To upload this run: wandb sync" in capsys.readouterr().out
    assert not server.lines
    parts = sorted(tmp_path.glob("wandb/offline-run-*"))
    sync = sys.executable, "-m", "wandb", "sync", *parts
    subprocess.run(sync, cwd=tmp_path, capture_output=True, check=True)  # It logs where it runs.
    counts = epochs(server.history(run_id(tmp_path)))
    assert set(counts.values()) == {1}
    assert {("search_seed0/epoch", 2), ("evaluate/fold0/epoch", 1)} < counts.keys()


def test_training_does_not_wait_for_a_server_that_hangs(server, tmp_path):
    def open_after_the_result():
        while not (tmp_path / "result.json").exists() and time.time() < deadline:
            time.sleep(0.05)
        server.is_open.set()

    server.is_open.clear()
    deadline = time.time() + 60  # After 20 seconds of waiting the client would go offline.
    threading.Thread(target=open_after_the_result, daemon=True).start()
    run_here(tmp_path, *SHORT)
    assert ("evaluate/fold0/epoch", 1) in epochs(server.history(run_id(tmp_path)))
