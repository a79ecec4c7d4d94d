"""The public supernet, and the two methods that are written with it."""

import ast
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from forked import forked
from support import ROOT, TINY, findings, read, run_here, write_files

import lrgnn
from lrgnn.config.compose import configure
from lrgnn.searches.darts_pt import DartsPt
from lrgnn.searches.drnas import DrNas

SMALL = "command=search", "merge=[sum,max,att]", "readout=[gsum,gmax]", "dataset.metric=roc_auc"
BROKEN = """import lrgnn
class Typo(lrgnn.AlternatingModule):
    def derive(self, supernet):
        return supernet.wieghts
class Short(lrgnn.AlternatingModule):
    def sample(self, logits, temperature):
        return {}
class Detached(lrgnn.AlternatingModule):
    def sample(self, logits, temperature):
        return {name: row.detach().softmax(0) for name, row in logits.items()}
class Unknown(lrgnn.AlternatingModule):
    def derive(self, supernet):
        return {"readout": "nothing"}
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"broken.py": BROKEN}))
    yield tmp_path
    for name in "broken", "copied":
        sys.modules.pop(name, None)


@pytest.mark.parametrize("kind", [DrNas, DartsPt])
def test_a_method_is_short_and_public_and_a_copy_gives_the_same_result(here, kind):
    name = kind.__module__.rpartition(".")[2]
    text = (ROOT / f"src/lrgnn/searches/{name}.py").read_text()
    imports = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.ImportFrom)]
    assert text.count("\n") < 60 and "self._" not in text
    assert {n.module for n in imports if n.module.startswith("lrgnn")} == {"lrgnn"}
    Path("copied.py").write_text(text)
    run_here(here / "a", *SMALL, f"search={name}")
    run_here(here / "b", *SMALL, f"search={name}", f"search.module._target_=copied.{kind.__name__}")
    ours, copy = (findings(here / each) for each in "ab")
    assert (ours[0] | {"config": 0}, ours[1]) == (copy[0] | {"config": 0}, copy[1])
    assert lrgnn.load(here / "b").supernet.weights == lrgnn.load(here / "a").supernet.weights


def test_perturbation_keeps_the_option_that_is_missed_most():
    weights = {"a": {"x": 0.8, "y": 0.2}, "b": {"x": 0.3, "y": 0.7}, "c": {"x": 1.0}}

    def error(architecture):  # Only y in a matters, so alpha decides b.
        return float("y" not in architecture.get("a", "xy"))

    supernet = SimpleNamespace(weights=weights, sign=-1, score=error)
    assert DartsPt.derive(SimpleNamespace(seed=0), supernet) == {"a": "y", "b": "y"}


def test_dirichlet_samples_have_the_mean_of_their_concentrations():
    logits = torch.tensor([2.0, 0.0]).expand(4000, 2)  # concentrations of 3 and 1
    drawn = DrNas.sample(None, {"a": logits}, 1.0)["a"]
    assert (drawn[:, 0].mean(), drawn[:, 0].var()) == pytest.approx((3 / 4, 3 / 80), abs=0.01)


def test_the_saved_supernet_scores_as_the_search_validated(tmp_path):
    run_here(tmp_path, *SMALL, "search.seeds=2")
    model = lrgnn.load(tmp_path)
    supernet, seed = model.supernet, model.result["candidates"][0]["seed"]
    last = read(tmp_path / "state/search.json")["histories"][seed][-1]
    assert supernet.weights == last["weights"]
    assert supernet.score(model.architecture) == pytest.approx(last["metrics"]["validation_score"])

    partial = {k: v for k, v in model.architecture["decisions"].items() if k != "readout"}
    mixture = {name: {option: None} for name, option in partial.items()}
    mixture["readout"] = {k: torch.tensor(w) for k, w in supernet.weights["readout"].items()}
    (batch,) = supernet.batches
    by_hand = torch.nn.functional.cross_entropy(supernet.network(batch, mixture), batch.targets)
    assert supernet.loss_and_score(partial)[0] == pytest.approx(by_hand.item())
    with pytest.raises(lrgnn.UserError, match="has no decision node9_merge"):
        supernet.score({"node9_merge": "sum"})
    with pytest.raises(lrgnn.UserError, match="A search trains no model"):
        model.predict([])


def test_a_single_path_supernet_scores_whole_architectures(tmp_path):
    run_here(tmp_path, "command=search", "model=autoattend")
    model = lrgnn.load(tmp_path)
    population = read(tmp_path / "state/search/seed0.population.json")["population"]
    scores = [model.supernet.score(each["decisions"]) for each in population]
    assert scores == pytest.approx([each["loss_and_score"][1] for each in population])
    with pytest.raises(lrgnn.UserError, match="cannot mix options"):
        model.supernet.score({})


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Typo", "wieghts.* in broken.py, line 4"),
        ("Detached", "no gradient"),
        ("Short", "sample must return"),
        ("Unknown", "readout is"),
    ],
)
def test_a_broken_method_is_refused_before_any_work(here, name, cause):
    with pytest.raises(lrgnn.UserError, match=f"search.module.*{cause}"):
        run_here(here / "out", f"search.module._target_=broken.{name}")
    assert not (here / "out").exists()


def test_debug_shows_the_line_of_the_users_code(here):
    done = forked(*TINY, "search.module._target_=broken.Typo", "debug=true")
    assert done.returncode == 1 and 'broken.py", line 4, in derive' in done.stderr
    assert configure("debug=true", "cores=8").cores == 1
