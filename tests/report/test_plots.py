from random import Random

import pytest

from lrgnn.autoattend.space import POOLS, AutoAttendSpace
from lrgnn.method.space import make_space
from lrgnn.nas.history import Candidate, Epoch, SearchResult, certainty
from lrgnn.report import alpha_plots


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    monkeypatch.setattr(alpha_plots, "to_png", lambda figure: figure)


@pytest.mark.parametrize("pool", ["text", "macro"])
def test_each_op_has_a_look_of_its_own_in_every_panel(pool, monkeypatch):
    monkeypatch.setattr(alpha_plots, "_MAX_LINES", 99)
    space = AutoAttendSpace(pool, 2)
    found = space.draw(Random(0))
    search = SearchResult([Candidate(found, 1, 0)], [[Epoch(space.shares([found]), {})]])
    looks = {
        (line.get_label(), (line.get_color(), line.get_linestyle()))
        for axes in alpha_plots.draw_alpha(space, search, "", "round").axes
        for line in axes.lines
        if line.get_label() in POOLS[pool]
    }
    assert len(looks) == len({look for _, look in looks}) >= len(POOLS[pool]) - 1  # but for zero


def test_the_axes_follow_the_data_and_doubts_stay_out_of_the_picture():
    space = make_space("full", 1, 1, {"merge": ["sum"], "readout": ["gsum"], "aggregator": ["gcn"]})

    def epoch(*ons):
        weights = zip(["node1_from0", "node2_from0", "node2_from1"], ons, strict=True)
        return Epoch({name: {"on": on, "off": 1 - on} for name, on in weights}, {})

    seeds = [[epoch(0.5, 0.5, 0.9), epoch(0.9, last, 0.95)] for last in (0.48, 0.52)]
    found = [Candidate(space.hand_made("chain"), 1, seed) for seed in (0, 1)]
    search = SearchResult(found, seeds)
    doubts = certainty(space, search)
    assert doubts["open"] == doubts["differing"] == ["node2_from0"]
    assert doubts["unmoved"] == ["node2_from0", "node2_from1"]
    figure = alpha_plots.draw_alpha(space, search, "Weights", "epoch")
    assert (figure.get_figwidth(), figure.get_suptitle()) == (3.4, "Weights by epoch")
    for axes in figure.axes:
        assert axes.get_ylim() == pytest.approx((0.48, 0.95), abs=0.03)
    widths = {line.get_label(): line.get_linewidth() for line in figure.axes[1].lines}
    assert widths["from 1"] > widths["from 0"]
