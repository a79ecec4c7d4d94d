import math

import numpy as np
import pytest
import torch
from support import SEVERAL_STEPS, in_space, random_graph_list, run_here
from torch_geometric.data import Data

import lrgnn
from lrgnn.config.compose import configure
from lrgnn.core.runtime import Compute
from lrgnn.core.task import Classification, Regression
from lrgnn.data.readers.generated import generate_rings
from lrgnn.method.schedule import LEAD, Check, Schedule, check, judge
from lrgnn.method.space import make_space
from lrgnn.nas import jobs
from lrgnn.nas.jobs import SupernetJob
from lrgnn.nas.weight_sharing import make_supernet
from lrgnn.run.prepare import prepare
from lrgnn.run.prepared import Invocation

TWO_CLASSES = Classification("y", ("a", "b"))
GROUPS, WIDE = ("merge", "readout", "aggregator"), {"lstm_width": "wide"}
DEAD, CLEAR = {"lead": 0.0}, {"lead": 50.0}


def schedule_of(*options):
    keys = "search.patience=30", "search.restarts=1", "search.epochs=9"
    return Schedule(configure(*keys, "search.temperature=[8,1]", *options).search, steps=10)


def temperatures(schedule, rows):
    seen = []
    for row in rows:
        if not schedule.is_over:
            seen.append((round(schedule.temperature, 2), schedule.moves_alpha))
            schedule.advance(row)
    return seen


def test_a_supernet_that_learns_at_once_cools_in_a_third_of_the_epochs():
    cooling = [(4, True), (2, True), *[(1, True)] * 7]
    assert temperatures(schedule_of(), [CLEAR] * 20) == [(8, False)] * 2 + cooling


def test_one_that_learns_late_settles_for_longer_and_cools_more_slowly():
    seen = temperatures(schedule_of(), [DEAD, DEAD, *[CLEAR] * 20])
    assert seen[:5] == [(8, False)] * 5
    cooling = [round(8 / 2 ** (n / 2), 2) for n in range(1, 7)]
    assert [each for each, _ in seen[5:]] == [*cooling, 1, 1, 1]


def test_one_that_loses_its_lead_is_warmed_again():
    seen = temperatures(schedule_of(), [*[CLEAR] * 4, DEAD, {"lead": 10.0}, *[CLEAR] * 9])
    assert [each for each, _ in seen[2:8]] == [4, 2, 1, 2, 2, 1]


def test_a_node_that_would_have_no_input_takes_its_heaviest():
    space = make_space("full", 2, 1)
    weights = dict(space.shares([space.hand_made("dense")]))
    weights["node2_from0"], weights["node2_from1"] = ({"on": w, "off": 1 - w} for w in (0.1, 0.3))
    derived = space.derive(weights)
    assert dict(space.with_inputs(derived, weights)) == dict(derived) | {"node2_from1": "on"}
    assert space.cells[0][1].sources(derived) == []


def test_a_dead_one_starts_again_and_is_then_given_up():
    schedule, renewed = schedule_of(), []
    while not schedule.is_over:
        renewed.append(schedule.needs_new_weights)
        assert not schedule.moves_alpha
        schedule.advance(DEAD)
    assert renewed == [False, False, False, True, False, False]
    rows = [Check(0.7, 0.7, 0)._asdict() | {"restarts": 1}]
    assert (judge(rows, schedule).learned, judge(rows, schedule).restarts) == (False, 1)


def test_the_papers_budget_has_the_published_schedule():
    settings = configure("budget=paper").search
    seen = temperatures(Schedule(settings, steps=10), [DEAD] * 200)
    assert [each for each, _ in seen] == pytest.approx(np.linspace(0.5, 0.005, 100), abs=0.0051)
    assert all(moves_alpha for _, moves_alpha in seen)
    assert (settings.alpha_lr, settings.draws) == ((0.008, 0.0005), 0)
    assert configure("budget=paper", "search=darts_pt").search.temperature == (1, 1)


def test_the_check_forgives_overconfidence():
    """Nine answers of ten are right, each with near certainty."""
    targets = torch.arange(100) % 2
    said = torch.where(torch.arange(100) < 90, targets, 1 - targets)
    found = check(TWO_CLASSES, 22.0 * torch.eye(2)[said], torch.zeros(2), targets)
    entropy = -0.9 * math.log(0.9) - 0.1 * math.log(0.1)
    assert found == pytest.approx((entropy, math.log(2), 100 * (math.log(2) - entropy)), abs=1e-3)


@pytest.mark.parametrize("kind", ["classes", "measurements"])
def test_noise_seldom_leads_a_constant_guess(kind):
    task = TWO_CLASSES if kind == "classes" else Regression(("y",))
    leads = []
    for _ in range(300):
        targets = torch.arange(80) % 2 if kind == "classes" else torch.randn(80, 1)
        logits = torch.randn(80, task.outputs)
        leads.append(check(task, logits, torch.zeros(task.outputs), targets).lead)
    assert 0 < np.mean(np.array(leads) >= LEAD) < 0.08


@pytest.mark.long
def test_a_supernet_of_the_plain_command_learns(tmp_path):
    """With the real defaults. One seed of the four stands for all, to save time."""
    run = prepare(configure("logger=none", "device=cpu", f"out='{tmp_path}'"), Invocation())
    (job := SupernetJob(run.strategy, run.problem(0), 0)).run(Compute())
    outcome = job.derived()["outcome"]
    assert outcome["learned"] and outcome["loss"] < 0.7 * outcome["constant_loss"]
    assert outcome["constant_loss"] == pytest.approx(math.log(2), abs=0.01)
    first = job.history()[0].weights
    assert all(max(each.values()) < 1 / len(each) + 0.01 for each in first.values())


def test_a_search_on_random_labels_says_first_that_it_learned_nothing(tmp_path, capsys):
    labels = np.random.default_rng(0).permutation(200) % 2
    graphs = [
        Data(x=torch.tensor(x), edge_index=torch.tensor(edges), y=torch.tensor([y]))
        for (x, edges), y in zip(random_graph_list(0, [9] * 200), labels, strict=True)
    ]
    search = {"patience": 4, "restarts": 1, "draws": 2}
    options = {"block": "paper", "budget": "smoke", "ops": 2, "search": search, "cores": 1}
    result = lrgnn.fit(graphs, out=tmp_path, command="search", **options).result
    assert [(each["learned"], each["restarts"]) for each in result["supernets"]] == [(False, 1)]
    assert len(result["candidates"]) == 1
    warning, printed = "no better than a random draw", capsys.readouterr().out
    assert printed.index(warning) < printed.index("Found")
    page = (tmp_path / "report.html").read_text()
    assert page.index(warning) < page.index("Search only")
    assert warning in (tmp_path / "alpha.html").read_text()


def test_a_seed_that_learned_nothing_gives_no_candidate(tmp_path, monkeypatch, capsys):
    modules = []

    def second_learns(module):
        modules.extend({module} - {*modules})
        return Check(0.1, 0.7, 50.0 * modules.index(module))

    monkeypatch.setattr(lrgnn.AlternatingModule, "against_constant_guess", second_learns)
    result = run_here(tmp_path, "command=search", "search.seeds=2", "search.draws=2")
    assert [each["learned"] for each in result["supernets"]] == [False, True]
    assert [each["seed"] for each in result["candidates"]] == [1, 1, 1]
    assert "learned nothing" not in capsys.readouterr().out


def test_a_search_that_is_stopped_around_a_restart_ends_the_same(tmp_path, monkeypatch):
    def leads_after_a_restart(module):
        return Check(0.1, 0.7, 50.0 * module.schedule.restarts)

    def save_and_stop(*state, save=jobs._save):
        save(*state)
        raise TimeoutError

    monkeypatch.setattr(lrgnn.AlternatingModule, "against_constant_guess", leads_after_a_restart)
    options = "command=search", SEVERAL_STEPS, "search.patience=4"
    run_here(tmp_path / "alone", *options)
    monkeypatch.setattr(jobs, "_save", save_and_stop)
    for _ in range(6):  # two epochs before the restart, two after it, and two of cooling
        with pytest.raises(TimeoutError):
            run_here(tmp_path / "stopped", *options)
    assert run_here(tmp_path / "stopped", *options)["supernets"][0]["restarts"] == 1
    alone, stopped = ((tmp_path / each / "alpha.csv").read_text() for each in ("alone", "stopped"))
    assert alone == stopped


def test_the_supernet_of_repeat_is_little_larger_than_one_cells():
    """The paper's Table 3 has 1.01, 1.05 and 2.79 million parameters on PROTEINS."""
    config, schema = configure("experiment=paper"), generate_rings().schema

    def size(*shape):
        learner = in_space(make_space(*shape, {g: getattr(config, g) for g in GROUPS}), **WIDE)
        return sum(
            each.numel() for each in make_supernet(learner, schema, config.search).parameters()
        )

    one, repeat, diverse = size("full", 4, 1), size("repeat", 12, 3), size("diverse", 12, 3)
    assert (repeat / one, diverse / one) == pytest.approx((1.05 / 1.01, 2.79 / 1.01), rel=0.1)
