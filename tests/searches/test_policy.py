from dataclasses import replace

import numpy as np
import pytest
import torch
from support import join, random_graph_list, read, run_here

from lrgnn.data.splits import Fold, with_further_folds
from lrgnn.method.space import make_space, used_nodes
from lrgnn.nas.problem import SearchProblem
from lrgnn.report.text import contest
from lrgnn.run.gather import report
from lrgnn.searches.policy_gradient import Policy


@pytest.mark.parametrize(("variant", "cells"), [("full", 1), ("diverse", 2)])
def test_the_shown_weights_are_the_shares_among_draws_in_which_every_op_has_an_input(
    variant, cells
):
    space, random = make_space(variant, 4, cells), np.random.default_rng(0)
    policy = Policy(space, 0.3)
    policy.logits += torch.randn_like(policy.logits) / 2
    policy.snapshot()
    draws = [policy.draw(random).architecture for _ in range(1500)]
    shares = space.shares(draws)
    for name, weights in policy.weights().items():
        assert weights == pytest.approx(shares[name], abs=0.07)
    for found in [*draws[:50], policy.derive()]:
        assert space.checked(found, "a draw") == found
        for cell in space.cells:
            assert all(n.sources(found) for n in cell if n.index in used_nodes(cell, found))


def test_an_audit_trains_the_asked_number_of_networks(tmp_path):
    result = run_here(tmp_path, "command=search", "search=policy", "search.audit=4")
    assert len(result["audit"]) == 4


def test_the_search_finds_a_network_that_reaches_far_enough_and_no_hand_made_beats_it(tmp_path):
    task = "dataset=paths", "dataset.hops=4", "dataset.graphs=600", "dataset.batch_size=32"
    effort = "search.epochs=24", "search.candidate_epochs=6", "search.incumbents=true"
    # With less, it learns only by luck.
    effort += "search.hidden=32", "train.hidden=32"
    result = run_here(tmp_path, "command=search", "ops=6", *task, *effort)
    assert result["depth"] >= 4
    assert result["candidates"][0]["validation"] > 0.95
    assert (set(result["incumbents"]), result["adopted"]) == ({"residual", "jumping"}, None)
    page = (tmp_path / "report.html").read_text()
    assert contest(result)[0] in page


@pytest.mark.parametrize(
    ("jumping", "options", "adopted"),
    [
        (0.51, "block=modern", None),
        (0.9, "block=modern", "jumping"),
        (0.9, "search=policy", None),
        (0.9, "search=gumbel", None),
    ],
)
def test_only_a_clear_lead_on_the_modern_block_unseats_the_found_network_and_is_named(
    tmp_path, monkeypatch, jumping, options, adopted
):
    def scores(_, learners):
        return {name: jumping if name == "_jumping" else 0.5 for name in learners}

    monkeypatch.setattr(SearchProblem, "score_named", scores)
    short = "search.incumbents=true", "tune.trials=0", "protocol=holdout"
    result = run_here(tmp_path / "run", *short, options)
    assert (result["incumbents"]["jumping"], result["adopted"]) == (jumping, adopted)
    report(tmp_path, tmp_path)
    for name in "report.md", "report.tex", "report.html", "report.csv":
        assert ("hand-made jumping" in (tmp_path / name).read_text()) == bool(adopted)
    assert result["method"].endswith("hand-made jumping") == bool(adopted)
    assert read(tmp_path / "run/architecture.json").get("hand_made") == adopted
    assert read(tmp_path / "run/model/model.json")["architecture"].get("hand_made") == adopted
    if adopted:
        hand_made = make_space("full", 2, 1).hand_made("jumping", aggregator="gine")
        assert result["architecture"]["decisions"] == dict(hand_made)


def test_further_folds_use_no_other_examples_and_part_no_group():
    graphs = replace(join(random_graph_list(0, [2] * 120)), groups=np.arange(120) // 3)
    folds = with_further_folds(graphs, Fold(np.arange(90), np.arange(90, 105)), 3)
    validated = np.concatenate([fold.validation for fold in folds])
    assert len(folds) == 3 and len(set(validated)) == len(validated)
    for fold in folds:
        assert sorted([*fold.train, *fold.validation]) == list(range(105))
        assert not set(graphs.groups[fold.train]) & set(graphs.groups[fold.validation])
