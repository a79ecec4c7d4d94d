import json

import pandas as pd
import pytest
from support import many_tu_files, read, run_here, write_files

from lrgnn.applied.learners import kernel
from lrgnn.config.builtins import builtins
from lrgnn.core.errors import UserError
from lrgnn.run.gather import report

PARTS = [list(range(start, start + 10)) for start in (0, 10, 20, 30)]
SPLITS = [
    {"test": PARTS[t], "model_selection": [{"train": PARTS[a] + PARTS[b], "validation": PARTS[v]}]}
    for t, v, a, b in [(0, 1, 2, 3), (1, 0, 2, 3)]
]


def run_toy(folder, *options, flip_first_test=False):
    files = many_tu_files() | {"splits.json": json.dumps(SPLITS)}
    if flip_first_test:
        labels = enumerate(map(int, files["TOY_graph_labels.txt"].split()))
        files["TOY_graph_labels.txt"] = "\n".join(
            str(-y if i in PARTS[0] else y) for i, y in labels
        )
    write_files(folder, files)
    data = "dataset=tu", f"dataset.path='{folder}'", f"protocol.splits='{folder}/splits.json'"
    return run_here(folder / "out", *data, *options)


@pytest.mark.parametrize(
    ("protocol", "leaks"), [("nested", False), ("holdout", False), ("paper", True)]
)
def test_test_labels_change_no_choice_except_under_the_papers_protocol(tmp_path, protocol, leaks):
    choices, scores = [], []
    for flip in False, True:
        folder = tmp_path / str(flip)
        options = f"protocol={protocol}", "search.seeds=2", "tune.trials=2"
        result = run_toy(folder, *options, flip_first_test=flip)
        alpha = pd.read_csv(folder / "out/alpha.csv").query("seed < 2").weight.tolist()
        chosen = [
            result[key] for key in ("architecture", "candidates", "trials", "hyperparameters")
        ]
        choices.append([alpha, *chosen, read(folder / "out/state/evaluate/fold0.json")["curve"]])
        scores.append(result["test"]["folds"][0])
    assert (choices[0] != choices[1]) == leaks
    assert leaks or scores[0] == pytest.approx(1 - scores[1])
    assert len(result["test"]["folds"]) == (1 if protocol == "holdout" else 2)
    assert len(result["outer_folds"]) == (2 if protocol == "nested" else 0)


ON_GRAPHS = [name for name, stated in builtins("model").items() if "graph" in stated["supports"]]


# Most baselines are the same learner, which only builds another network.
LEARNERS = {builtins("model")[name]["_target_"]: name for name in ON_GRAPHS if name != "trees"}


@pytest.mark.parametrize("name", sorted({*ON_GRAPHS} - {*LEARNERS.values()}))
def test_each_further_model_runs_to_the_end(tmp_path, name):
    result = run_toy(tmp_path, "tune.trials=0", f"model={name}")
    assert (result["config"]["model"]["name"], len(result["test"]["folds"])) == (name, 1)


@pytest.mark.parametrize(
    "option",
    [f"model={name}" for name in LEARNERS.values()]
    + [f"search={name}" for name in builtins("search")],
)
def test_no_learner_and_no_strategy_sees_test_labels(tmp_path, option):
    """All that is stored, down to each weight, is the same but for the test scores."""
    runs, options = [], ["protocol=holdout", "tune.trials=1", option]
    if option == "model=auto":
        options.append("model.networks=2")
    for flip in False, True:
        folder = tmp_path / str(flip)
        result = run_toy(folder, *options, flip_first_test=flip)
        tensors = {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.safetensors")}
        chosen = [result[key] for key in ("architecture", "candidates", "trials", "validation")]
        runs.append((tensors, chosen, result["test"]["mean"]))
    assert runs[0][0] and runs[0][:2] == runs[1][:2]
    assert runs[0][2] == pytest.approx(1 - runs[1][2])


def test_a_runs_saved_splits_repeat_it_and_other_splits_are_refused(tmp_path):
    first = run_here(tmp_path / "a", "model=mlp", "tune.trials=2")
    saved = f"protocol.splits='{tmp_path}/a/splits.json'"
    second = run_here(tmp_path / "b", "model=mlp", "tune.trials=2", saved)
    assert (first["trials"], first["test"]) == (second["trials"], second["test"])
    with pytest.raises(UserError, match=r"protocol\.splits was"):
        run_here(tmp_path / "b", "model=mlp", "tune.trials=2")


def test_baselines_share_the_tuning_and_the_table(tmp_path):
    results = {m: run_toy(tmp_path / m, f"model={m}") for m in ("lrgnn", "resgcn", "dgcnn", "wloa")}
    tunes_pooling = {m for m, result in results.items() if "pooling" in result["hyperparameters"]}
    assert tunes_pooling == {"resgcn"}
    assert results["wloa"]["test"]["mean"] == 1  # Only paths have ends.
    report(tmp_path, tmp_path)
    table = pd.read_csv(tmp_path / "report.csv")
    assert table.method.tolist() == ["DGCNN(L8)", "Full B2C1 (modern)", "ResGCN(L8)", "WL-OA"]
    assert table.table.tolist() == [1] * 4


def test_the_kernel_refuses_too_many_graphs(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel, "MAX_GRAPHS", 239)
    with pytest.raises(UserError, match="up to 239 graphs"):
        run_here(tmp_path, "model=wloa")
