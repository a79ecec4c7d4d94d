"""W&B's real client against a server on loopback."""

import json
import re
import shlex
import subprocess
import sys
import threading
import time
from collections import Counter
from functools import partial
from pathlib import Path

import psutil
import pytest
import wandb
from forked import Forked
from support import TINY, many_tu_files, read, run_here, write_files
from wandb_server import WandbServer

from lrgnn.config.compose import configure
from lrgnn.core.files import read_lines
from lrgnn.report.wandb_layout import open_decisions
from lrgnn.report.wandb_logger import WandbLogger
from lrgnn.report.wandb_workspace import save_dashboard, update_view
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


def sections(spec):
    return json.loads(spec)["section"]["panelBankConfig"]["sections"]


def panels(spec, section=1):
    configs = [each["config"] for each in sections(spec)[section]["panels"]]
    return {each["chartTitle"]: each for each in configs}


def epochs(rows):
    return Counter((key, row[key]) for row in rows for key in row if key.endswith("/epoch"))


def test_runs_share_one_view_with_a_colour_for_each_option(server, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(WandbLogger, "_alpha_table", lambda _: 1 / 0)  # Only that table is lost.
    for seed in 0, 1:
        run_here(tmp_path / str(seed), *SHORT, f"seed={seed}")
    first, second = (run_id(tmp_path / seed) for seed in "01")
    said, rows = capsys.readouterr().out, server.history(second)
    assert f"/me/lrgnn/runs/{second}" in said and "/me/lrgnn?nw=lrgnn" in said
    (spec,) = server.views.values()
    merge = panels(spec)["node2 merge"]
    assert len(panels(spec)) == 4 and merge["xAxis"] == "search_seed0/epoch"
    colours = [
        [merge["overrideColors"][f"{run}:{key}"]["color"] for key in merge["metrics"]]
        for run in (first, second)
    ]
    assert colours[0] == colours[1] and len(set(colours[0])) == 3
    named = set(re.findall(r'"((?:alpha\w*|pictures|search_\w+|\d_\w+|evaluate)/[\w/]+)"', spec))
    assert named <= {key for row in rows for key in row}
    assert len(named) > 15 and "ZeroDivision" not in said and "division by zero" in said


def test_each_space_has_a_view_with_a_small_first_screen_and_every_seed(server, monkeypatch):
    monkeypatch.setenv("WANDB_ENTITY", "lab")
    for ops in 1, 32, 1:
        options = "logger.project=new", f"ops={ops}", "search.seeds=3"
        save_dashboard(configure("command=dashboard", *options))
    assert server.projects == {("lab", "new")} == {place[:2] for place in server.views}
    for spec, nodes in zip(server.views.values(), (2, 33), strict=True):
        assert len(panels(spec, 0)) == 6
        assert sum(each["name"].startswith("Alpha") for each in sections(spec)) == 6
        lines = panels(spec)
        assert len(lines) == 2 * nodes + 1
        assert {(each["yAxisMin"], each["yAxisMax"]) for each in lines.values()} == {(0, 1)}
        assert [key[-8:] for key in lines["node2 inputs"]["metrics"]] == ["from0_on", "from1_on"]


def test_a_view_keeps_what_its_user_added_and_an_unreadable_one_is_left_alone(server):
    config = configure("ops=1")
    update = partial(update_view, config, "me", open_decisions(config))
    update(["first"])
    ((place, spec),) = server.views.items()
    edited, own = json.loads(spec), {"viewType": "Future", "config": {"unknown": None}}
    edited["section"]["panelBankConfig"]["sections"][0]["panels"].append(own)
    server.views[place] = json.dumps(edited | {"mine": [1]})
    update(["second"])
    spec = server.views[place]
    assert sections(spec)[0]["panels"][-1] == own
    assert json.loads(spec)["mine"] == [1] and '"second:' in spec and '"first:' in spec
    for unreadable in '{"section": ', '{"section": {"version": 99}}':
        server.views[place] = unreadable
        assert "left as it is" in update(["third"]) and server.views[place] == unreadable


@pytest.mark.parametrize("mode", ["online", "offline"])
def test_a_run_that_is_killed_and_resumed_has_every_epoch_once(server, tmp_path, monkeypatch, mode):
    """The kill takes the client's service too, with the rows that it had not yet written."""
    monkeypatch.setenv("WANDB_MODE", mode)
    options = *SHORT, "search.epochs=12"
    with Forked(*TINY, *options, "cores=1", f"out='{tmp_path}'") as first:
        while len(read_lines(tmp_path / "state/wandb.log")) < 3:
            assert first.wait(0.02) is None
        for process in psutil.Process(first.pid).children(recursive=True):
            process.kill()
    assert not (tmp_path / "result.json").exists()
    run_here(tmp_path, *options)
    if mode == "offline":
        monkeypatch.setenv("WANDB_MODE", "online")
        upload(tmp_path, "sync", *tmp_path.glob("wandb/offline-run-*"))
    counts = epochs(server.history(run_id(tmp_path)))
    assert [counts["search_seed0/epoch", number] for number in range(1, 13)] == [1] * 12
    assert counts["evaluate/fold0/epoch", 1] == 1


def upload(folder, *words):
    """It logs where it runs."""
    subprocess.run([sys.executable, "-m", "wandb", *words], cwd=folder, check=True)


def test_after_an_outage_the_printed_command_uploads_the_run(server, tmp_path, capsys, monkeypatch):
    def log_and_lose_the_server(*arguments, log=WandbLogger._log_epoch, **picture):
        server.is_open.clear()
        log(*arguments, **picture)

    monkeypatch.setattr(WandbLogger, "_log_epoch", log_and_lose_the_server)
    monkeypatch.setattr("lrgnn.report.wandb_logger._FINISH_SECONDS", 1)
    run_here(tmp_path, *SHORT)
    (printed,) = re.findall(r"whole copy of it: wandb (.*)", capsys.readouterr().out)
    server.is_open.set()
    wandb.teardown()
    command, pattern, *options = shlex.split(printed)
    upload(tmp_path, command, *Path(pattern).parent.glob(Path(pattern).name), *options)
    counts = epochs(server.history(f"{run_id(tmp_path)}-whole"))
    assert counts == {(f"{fit}/epoch", n): 1 for fit, n in EPOCHS_OF_A_SHORT_RUN}


EPOCHS_OF_A_SHORT_RUN = (
    ("search_seed0", 1),
    ("search_seed0", 2),
    ("search/candidate0", 1),
    ("evaluate/fold0", 1),
)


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
    upload(tmp_path, "sync", *parts)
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
