from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import findings, run_here

from lrgnn.core.files import read_lines
from lrgnn.method.space import make_space
from lrgnn.searches import measured

SPACE = make_space("full", 3, 1)


@given(st.integers(0, 1000))
def test_the_measured_choice_wins_over_the_argmax(seed):
    random = Random(seed)
    right, wrong = SPACE.draw(random), SPACE.draw(random)
    right = {**right, "node4_from0": "on"}  # With this path kept, no change needs mending.
    weights, asked = SPACE.shares([{**wrong, "node4_from0": "on"}]), []

    def mistakes(architecture):
        asked.append(architecture)
        return sum(architecture[name] != option for name, option in right.items())

    assert dict(measured.derive_by_effect(SPACE, weights, mistakes, random)) == right
    assert len(asked) == len(set(asked))


def test_the_search_recovers_the_one_path_that_solves_the_rings(tmp_path):
    """The marks meet only after three aggregations, so three ops must form a chain."""
    effort = "search.seeds=2", "search.epochs=20", "search.hidden=32", "search.candidate_epochs=10"
    options = "command=search", "search=measured", "ops=3", "dataset.batch_size=32"
    result = run_here(tmp_path, *options, *effort, "merge=[sum,concat,max]", "readout=[gmax,gsum]")
    decisions = result["architecture"]["decisions"]
    assert [decisions[f"node{node}_from{node - 1}"] for node in (1, 2, 3, 4)] == ["on"] * 4
    assert result["candidates"][0]["validation"] > 0.8


def test_few_random_architectures_have_that_path():
    assert sum(SPACE.depth(SPACE.draw(Random(seed))) == 3 for seed in range(200)) < 20


def test_a_search_stopped_while_measuring_ends_alike(tmp_path, monkeypatch):
    options = "command=search", "search=measured", "search.dropout=0.2"
    run_here(tmp_path / "alone", *options)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(measured, "derive_by_effect", lambda *_: 1 / 0)
        run_here(tmp_path / "stopped", *options)
    assert len(read_lines(tmp_path / "stopped/state/search/seed0.progress")) == 2
    run_here(tmp_path / "stopped", *options)
    assert findings(tmp_path / "stopped") == findings(tmp_path / "alone")
