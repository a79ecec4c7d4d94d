"""Real processes, really killed."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from forked import Forked, forked
from support import (
    FEW_OPS,
    SEVERAL_STEPS,
    TINY,
    command,
    findings,
    read,
    repeatable_result,
    run_here,
)

from lrgnn.core.errors import UserError

OPTIONS = [
    SEVERAL_STEPS,
    *FEW_OPS,
    "search.seeds=2",
    "search.epochs=4",
    "tune.trials=3",
    "tune.epochs=2",
    "protocol=crossfit",
]


def kill_when(pattern, number, out, *options, whole_group=False, meanwhile=lambda: None):
    """Signal a run once a file appears. Returns its exit status and errors."""
    with Forked(*options, f"out='{out}'") as run:
        deadline, process = time.monotonic() + 120, psutil.Process(run.pid)
        while not any(out.glob(pattern)):
            assert run.wait(0.005) is None and time.monotonic() < deadline
        process.suspend()  # or it might finish before the signal
        family = process.children(recursive=True)
        meanwhile()
        (os.killpg if whole_group else os.kill)(run.pid, number)
        with suppress(ProcessLookupError):
            os.kill(run.pid, signal.SIGCONT)
        run.wait(30)
        deadline = time.monotonic() + 30
        while alive := [member for member in family if is_alive(member)]:
            assert time.monotonic() < deadline, f"outlived their parent: {alive}"
            time.sleep(0.05)
    return run.returncode, run.stderr, len(family)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.long
def test_a_run_killed_in_every_stage_ends_like_one_left_alone(tmp_path):
    alone, out = tmp_path / "alone", tmp_path / "killed"
    run_here(alone, *OPTIONS)

    def second_process_is_refused():
        with pytest.raises(UserError, match="Another process"):
            run_here(out, *OPTIONS)

    def kill(pattern, number, cores, **how):
        outcome = kill_when(pattern, number, out, *TINY, *OPTIONS, f"cores={cores}", **how)
        assert not (out / "result.json").exists()
        return outcome

    assert kill("state/search/outer0/seed?.pt", signal.SIGKILL, 1)[0] == -signal.SIGKILL
    assert not (out / "state/search/outer1.json").exists()

    # A terminal sends Ctrl-C to the workers too.
    status, errors, _ = kill("state/tune/outer0/trial2*", signal.SIGINT, 2, whole_group=True)
    assert (status, errors) == (130, "Stopped by SIGINT. Run again with its out= to resume.\n")
    assert not (out / "state/evaluate").exists()

    status, errors, _ = kill(
        "state/evaluate/fold0.json", signal.SIGTERM, 1, meanwhile=second_process_is_refused
    )
    assert (status, errors) == (143, "Stopped by SIGTERM. Run again with its out= to resume.\n")

    done = {path: path.stat().st_mtime_ns for path in out.glob("state/**/*[0-9].json")}
    run_here(out, *OPTIONS)
    assert done == {path: path.stat().st_mtime_ns for path in done}
    assert findings(out) == findings(alone)
    for fold in alone.glob("state/evaluate/*.json"):
        assert read(out / fold.relative_to(alone))["curve"] == read(fold)["curve"]


@pytest.mark.long
def test_a_parallel_sweep_killed_and_run_again_completes_what_is_missing(tmp_path):
    short = "model=gcn", "tune.trials=0"
    options = "-m", *TINY, "seed=0,1,2", "model.layers=0,1", *short
    side_by_side = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"
    _, _, workers = kill_when("*/result.json", signal.SIGKILL, tmp_path, *options, *side_by_side)
    first = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/result.json")}
    assert (workers >= 2, len(first) < 3) == (True, True)

    done = forked(*options, "cores=1", f"out='{tmp_path}'")
    assert done.returncode == 1
    failed = [f"model.layers=0 seed={seed}" for seed in range(3)]
    assert f"3 of 6 jobs did not finish: {'; '.join(failed)}" in done.stderr
    assert first == {path: path.stat().st_mtime_ns for path in first}
    results = [read(path) for path in sorted(tmp_path.glob("*/result.json"))]
    assert [result["seed"] for result in results] == [0, 1, 2]
    assert read(min(first))["cores"] <= max(1, os.cpu_count() // 2)
    assert f"{failed[1]}: failed: model.layers=0: should be" in (tmp_path / "report.md").read_text()
    run_here(tmp_path / "alone", "seed=1", "model.layers=1", *short)
    (job,) = tmp_path.glob("*seed-1/result.json")
    assert repeatable_result(job.parent) == repeatable_result(tmp_path / "alone")


def test_a_full_disk_gives_a_clear_error_and_damages_nothing(tmp_path):
    run_here(tmp_path / "alone")
    # Past this size a write fails part-way, as on a full disk.
    done = forked(*TINY, "cores=1", f"out='{tmp_path}/full'", largest_file=50_000)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert f"Could not write {tmp_path}/full/state/search/seed0.pt" in done.stderr
    assert not list(tmp_path.rglob("*.partial"))
    run_here(tmp_path / "full")
    assert findings(tmp_path / "full") == findings(tmp_path / "alone")


def test_a_read_only_folder_gives_a_clear_error(tmp_path):
    prefix = []
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root can write anywhere, and there is no setpriv to stop that")
        prefix = ["setpriv", "--bounding-set=-dac_override"]
    tmp_path.chmod(0o555)
    done = command(*TINY, f"out='{tmp_path}'", prefix=prefix)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == f"Error: Could not use {tmp_path}/state: Permission denied.\n"


def test_a_signal_that_lands_in_a_finalizer_is_not_lost():
    program = """if True:
        import os, signal, time
        from lrgnn.core.processes import stop_on_signals
        class Garbage:
            def __del__(self):
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(0.01)
        stop_on_signals()
        Garbage()
        time.sleep(20)"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.endswith("Interrupted: 15\n")
