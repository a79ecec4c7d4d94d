"""The paper's command does not depend on the add-ons."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT

ADD_ONS = "applied", "autoattend"
RUN = """
import json, sys
from lrgnn.cli import main
main()
ours = [name for name in sys.modules if name.startswith("lrgnn")]
print(json.dumps({name: sys.modules[name].__file__ for name in ours}))
"""


@pytest.mark.long
def test_the_papers_command_runs_without_the_add_ons_and_loads_no_earlier_format(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "src")
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    for package in ADD_ONS:
        shutil.rmtree(tmp_path / "src/lrgnn" / package)
        for file in (tmp_path / "conf").rglob("*.yaml"):
            if f"lrgnn.{package}." in file.read_text():
                file.unlink()
    options = "variant=full", "ops=2", "budget=smoke", "protocol=holdout", "cores=1", "out=run"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    how = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", RUN, *options], **how)
    assert done.returncode == 0, done.stderr
    loaded = json.loads(done.stdout.splitlines()[-1])
    assert loaded["lrgnn.method.search"].startswith(str(tmp_path))
    assert not [name for name in loaded if name.startswith(("lrgnn.formats", "lrgnn.baselines"))]
    assert (tmp_path / "run/report.html").exists()
