from random import Random

import pytest

from lrgnn.learners.autoattend.space import POOLS, AutoAttendSpace
from lrgnn.reporting import plots
from lrgnn.search.history import Epoch


@pytest.mark.parametrize("pool", ["text", "macro"])
def test_each_op_has_a_look_of_its_own_in_every_panel(pool, monkeypatch):
    monkeypatch.setattr(plots, "to_png", lambda figure: figure)
    space = AutoAttendSpace(pool, 2)
    history = [Epoch(space.shares([space.draw(Random(0))]), {})]
    looks = {
        (line.get_label(), (line.get_color(), line.get_linestyle()))
        for axes in plots.draw_alpha(space, history, "", "round").axes
        for line in axes.lines
        if line.get_label() in POOLS[pool]
    }
    assert len(looks) == len({look for _, look in looks}) == len(POOLS[pool])
