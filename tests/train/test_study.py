"""The study on a toy objective, with no training."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from threading import Barrier
from types import SimpleNamespace

import pytest
from optuna.distributions import FloatDistribution

from lrgnn.core.errors import UserError
from lrgnn.core.files import read_json, write_json
from lrgnn.core.runtime import Compute
from lrgnn.train.executor import Executor
from lrgnn.train.study import Study


@dataclass
class ToyFit:
    path: Path
    score: float | None
    in_workers, uses_device = True, False

    def run(self, compute):
        assert not self.path.exists(), "a fit ran twice"
        write_json(self.path, {"validation": self.score})

    def finished(self):
        return SimpleNamespace(**read_json(self.path)) if self.path.exists() else None


def toy_study(folder, trials=9, **options):
    def fits(rung, trial):
        x = trial.params["x"]
        score = None if x > 0.9 else -rung - abs(x - 0.3)  # it "diverges" past 0.9
        return [ToyFit(folder / f"{trial.number}-{rung}.json", score)]

    rungs = [partial(fits, rung) for rung in range(3)]
    options = {"first": [{"x": 0.55}], "rungs": rungs} | options
    return Study(folder, trials, 1, {"x": FloatDistribution(0, 1)}, **options)


def finish(study, worker=None):
    study.run(Executor(1, Compute()), worker)
    return [(t.number, t.params["x"], t.state.name, t.value) for t in study.finished_trials()]


def test_poor_trials_stop_at_the_first_rung_and_a_diverged_one_fails_alone(tmp_path):
    study = toy_study(tmp_path, trials=30)
    trials = finish(study)
    assert [number for number, *_ in trials] == list(range(30))
    assert trials[0][1:3] == (0.55, "COMPLETE")
    assert {state for _, _, state, _ in trials} == {"COMPLETE", "PRUNED", "FAIL"}
    for number, x, state, _ in trials:
        assert (state == "FAIL") == (x > 0.9)
        if x > 0.55:
            assert not (tmp_path / f"{number}-1.json").exists()
    assert study.ranked_trials()[0].params["x"] == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_trial_is_pruned_on_a_later_rung_whose_folds_are_harder(tmp_path, sign):
    def fits(rung, trial):
        score = [0.9, 0.6, 0.6] if trial.number == 0 else [0.95, 0.5, 0.5]
        return [ToyFit(tmp_path / f"{trial.number}-{rung}.json", sign * score[rung])]

    study = toy_study(tmp_path, 2, rungs=[partial(fits, rung) for rung in range(3)], sign=sign)
    assert [trial[2] for trial in finish(study)] == ["COMPLETE", "PRUNED"]
    assert sorted(path.stem for path in tmp_path.glob("1-*")) == ["1-0", "1-1"]


def test_tpe_learns_where_random_search_does_not(tmp_path):
    distances = {}
    for learns in True, False:
        trials = finish(toy_study(tmp_path / str(learns), 40, learns=learns))
        distances[learns] = sum(abs(x - 0.3) for _, x, _, _ in trials[20:])
    assert distances[True] < distances[False] / 1.5


def test_a_study_cut_at_any_line_of_its_journal_ends_the_same(tmp_path):
    study = toy_study(tmp_path)
    expected = finish(study)
    journal = (tmp_path / "journal.log").read_bytes()
    for end in accumulate(map(len, journal.splitlines(keepends=True))):
        (tmp_path / "journal.log").write_bytes(journal[: end - 7])  # with a torn last line
        assert finish(study) == expected


def test_workers_share_one_study_without_a_trial_too_many(tmp_path):
    study, together, waiting = toy_study(tmp_path, trials=12), Barrier(3), {0, 1, 2}
    first_rung = study.rungs[0]

    def meet(trial):  # or else one worker might take every trial
        if trial.number in waiting:
            waiting.remove(trial.number)
            together.wait(60)
        return first_rung(trial)

    study.rungs[0] = meet
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(partial(finish, study), range(3)))
    trials = study.finished_trials()
    assert [trial.number for trial in trials] == list(range(12))
    assert len({trial.params["x"] for trial in trials}) == 12
    assert {trial.user_attrs["worker"] for trial in trials} == {0, 1, 2}


def test_a_study_in_which_all_diverge_says_so(tmp_path):
    study = toy_study(tmp_path, trials=1, first=[{"x": 0.95}])
    finish(study)
    with pytest.raises(UserError, match="Every trial diverged"):
        study.ranked_trials()
