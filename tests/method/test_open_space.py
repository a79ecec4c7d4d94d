"""Decisions of the user's own, penalties on alpha, and the limit on parameters."""

import pandas as pd
import pytest
import torch
from support import FEW_OPS, read, run_here

import lrgnn
from lrgnn.config.compose import configure
from lrgnn.core import specs
from lrgnn.data.readers.generated import generate_rings

SHORT = *FEW_OPS, "tune.trials=0"


class Scaled(lrgnn.Block):
    decisions = {"scale": {"same": torch.nn.Identity, "learned": lambda n: torch.nn.Linear(n, n)}}

    def update(self, x, residual, batch, mixture):
        return self.choose("scale", mixture, super().update(x, residual, batch, mixture))


@pytest.mark.parametrize(
    "search", ["gumbel", "measured", "policy", "evolution", "bayes", "halving"]
)
def test_further_decisions_reach_every_strategy_and_the_saved_model(tmp_path, monkeypatch, search):
    monkeypatch.setitem(specs.handed_over, "own.Scaled", Scaled)
    options = "block._target_=own.Scaled", "norm=[layer,none]", "activation=[relu,gelu]"
    result = run_here(tmp_path, *SHORT, *options, f"search={search}")
    decisions = read(tmp_path / "architecture.json")["decisions"]
    assert decisions["node2_scale"] in ("same", "learned") and decisions["node1_norm"] != "batch"
    assert {"node1_scale", "node2_activation"} <= set(pd.read_csv(tmp_path / "alpha.csv").decision)
    with pytest.raises(lrgnn.UserError, match="trust"):
        lrgnn.load(tmp_path)
    rings, test = generate_rings(), read(tmp_path / "splits.json")["splits"][0]["test"]
    logits = lrgnn.load(tmp_path, trust=True)._predictor.logits(rings)[0]
    assert (logits.argmax(1).numpy() == rings.targets)[test].mean() == result["test"]["mean"]


def test_the_usual_norm_and_activation_are_no_decisions(tmp_path):
    decisions = run_here(tmp_path, "command=search")["architecture"]["decisions"]
    assert not [name for name in decisions if name.endswith(("norm", "activation"))]


@pytest.mark.parametrize("search", ["gumbel", "softmax", "measured", "policy"])
@pytest.mark.parametrize("wanted", ["gmean", "gmax"])
def test_a_penalty_steers_alpha(tmp_path, monkeypatch, search, wanted):
    class Steered(lrgnn.PolicyModule if search == "policy" else lrgnn.AlternatingModule):
        def architecture_loss(self, weights):
            assert all(len(weights[name]) == len(each) for name, each in self.options.items())
            return -50 * weights["readout"][self.options["readout"].index(wanted)].log()

    monkeypatch.setitem(specs.handed_over, "own.Steered", Steered)
    options = f"search={search}", "search.module._target_=own.Steered", "search.alpha_lr=[0.3,0.3]"
    result = run_here(tmp_path, "command=search", "merge=sum", *options)
    assert result["architecture"]["decisions"]["readout"] == wanted


@pytest.mark.parametrize("search", ["gumbel", "policy", "random", "halving"])
def test_no_larger_network_is_returned_even_by_tuning(tmp_path, search):
    options = (
        "ops=3",
        "merge=[sum,concat]",
        "readout=gsum",
        "tune.trials=2",
        "tune.hidden=[64]",
        "tune.try_widest=true",
    )
    result = run_here(tmp_path, *options, f"search={search}", "search.max_parameters=2600")
    assert result["parameters"] <= 2600
    assert all(each["parameters"] <= 2600 for each in result["candidates"])
    assert {trial["hidden"] for trial in result["trials"]} == {16}


def test_a_limit_that_nothing_meets_is_refused_before_the_search(tmp_path):
    with pytest.raises(lrgnn.UserError, match="too few"):
        run_here(tmp_path, "search.max_parameters=50")
    assert not (tmp_path / "state").exists()


def test_a_key_of_a_block_needs_the_block():
    with pytest.raises(lrgnn.UserError, match=r"block\._target_"):
        configure("+block.rate=2")
