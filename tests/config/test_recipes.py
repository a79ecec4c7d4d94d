import functools

import hydra
import pandas as pd
import pytest
from forked import forked
from hydra.core.override_parser.overrides_parser import OverridesParser

from lrgnn.cli.multirun import expand
from lrgnn.config.builtins import CONF
from lrgnn.config.compose import configure

# Datasets x methods, counted from the paper.
JOBS = {
    "table1": (5, 1),
    "table2": (5, 3 + 12 + 7 + 4),
    "table3": (2, 8),
    "table6": (5, 12),
    "figure2": (1, 3 * 6),
    "figure4": (2, 4),
    "figure5": (2, 12),
    "figure6": (2, 1),
    "figure7": (3, 7 + 3),
    "figure9": (3, 5),
    "figure10": (3, 4),
    "figures11_15": (5, 4),
    "sharing": (1, 4 * 3),
    "versus_random": (1, 4 * 5 + 10 + 5),
}


@functools.cache
def grids_of(recipe):
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        config = hydra.compose("config", [f"experiment={recipe}"], return_hydra_config=True)
    return hydra.utils.instantiate(config.hydra.sweeper).grids


def jobs(recipe, *typed):
    return expand(OverridesParser.create(), grids_of(recipe), [f"experiment={recipe}", *typed])[1]


@pytest.mark.parametrize(
    "recipe", [f.stem for f in sorted(CONF.glob("experiment/*")) if "MULTIRUN" in f.read_text()]
)
def test_a_recipe_has_its_jobs_and_each_is_a_different_valid_run(recipe):
    datasets, methods = JOBS[recipe]
    assert len(jobs(recipe)) == datasets * methods
    settings = [repr(configure(*job).decisive()) for job in jobs(recipe, "dataset=nci1")]
    assert len(set(settings)) == len(settings) == methods


def test_a_recipe_is_one_command_that_ends_in_its_table_and_plot(tmp_path):
    small = "dataset=rings", "model.layers=1,2", "budget=smoke", "tune.trials=0", "protocol=holdout"
    done = forked("experiment=figure4", *small, "logger=none", f"out='{tmp_path}'", pictures=True)
    assert (done.returncode, done.stderr) == (0, "")
    table = pd.read_csv(tmp_path / "report.csv")
    assert table.method.tolist() == ["GCN(L1)", "GCN(L2)"]
    assert table.distance.between(0, 1, inclusive="neither").all()
    assert 'src="report_chart1.png"' in (tmp_path / "report.html").read_text()
    assert (tmp_path / "report_chart1.png").read_bytes().startswith(b"\x89PNG")
