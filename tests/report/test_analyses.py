"""The curves and the choices of a sweep's report, against hand-worked answers."""

import pandas as pd
import pytest
from support import ROOT, read

from lrgnn.config.compose import configure
from lrgnn.core.files import write_json
from lrgnn.method.space import make_space
from lrgnn.run.gather import report

SAVED = read(ROOT / "tests/formats/1/finished/result.json")


def save(folder, options, folds=(0.5, 0.5), **changes):
    config = configure(*options.split())
    test = {"mean": sum(folds) / len(folds), "std": abs(folds[0] - folds[1]) / 2, "folds": folds}
    result = SAVED | {"config": config.decisive(), "command": f"python run.py {options}"}
    result |= {"method": f"Full B{config.ops}C1", "test": test}
    write_json(folder / options / "result.json", result | changes)


def test_curves_pool_the_seeds_and_have_a_line_for_each_method(tmp_path):
    for search in "gumbel", "random":
        for ops in 2, 16:
            for seed in 0, 1:
                score = ops / 20 + seed / 10
                save(tmp_path, f"search={search} ops={ops} seed={seed}", (score, score))
    report(tmp_path, tmp_path)
    curves = pd.read_csv(tmp_path / "curves.csv")
    assert set(curves.key) == {"ops"} and curves.value.tolist() == [2, 16] * 2
    assert curves.method.unique().tolist() == ["Full, gumbel search", "Full, random search"]
    assert curves["mean"].tolist() == pytest.approx([0.15, 0.85] * 2)
    assert curves["std"].tolist() == pytest.approx([0.05] * 4)
    assert (tmp_path / "curves.pdf").exists()
    assert "Avg. rank" not in (tmp_path / "report.md").read_text()


def test_a_key_that_sets_the_budget_has_a_curve_and_a_sweep_of_names_has_none(tmp_path):
    for options in "train.epochs=5", "train.epochs=10":
        save(tmp_path / "epochs", options)
    for options in "merge=sum ops=4", "merge=all ops=4":
        save(tmp_path / "names", options)
    report(tmp_path / "epochs", tmp_path / "epochs")
    report(tmp_path / "names", tmp_path / "names", "merge=sum")
    assert pd.read_csv(tmp_path / "epochs/curves.csv").value.tolist() == [5, 10]
    assert not (tmp_path / "names/curves.csv").exists()
    rows = pd.read_csv(tmp_path / "names/report.csv")
    assert rows.method.tolist() == ["Full B4C1, merge all", "Full B4C1, merge sum"]


def test_choices_are_shares_beside_those_of_chance(tmp_path):
    options = {"merge": ["sum", "max"], "aggregator": ["gcn"], "readout": ["gsum"]}
    space = make_space("full", 2, 1, options)
    for seed, (scheme, merge) in enumerate([("chain", "sum"), ("dense", "max")]):
        found = space.hand_made(scheme, merge=merge)
        changes = {"architecture": space.describe(found), "outer_folds": []}
        changes["certainty"] = {"all": [each.name for each in space.at_stake(found)]}
        save(tmp_path, f"ops=2 merge=[sum,max] readout=gsum seed={seed}", **changes)
    report(tmp_path, tmp_path)
    shares = pd.read_csv(tmp_path / "choices.csv").set_index("option")
    # Of the six connections, three have length 1, two length 2, and one length 3.
    assert shares.share.to_dict() == pytest.approx(
        {"1": (1 + 3 / 6) / 2, "2": 2 / 6 / 2, "3": 1 / 6 / 2, "max": 0.5, "sum": 0.5}
    )
    assert shares.chance.tolist() == pytest.approx([3 / 6, 2 / 6, 1 / 6, 0.5, 0.5])
    assert (tmp_path / "choices.pdf").exists()
