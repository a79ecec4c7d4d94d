"""model=auto, and what can be done with a finished run: refit, fine-tune and explain."""

import shutil
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from support import (
    many_tu_files,
    molecule_rows,
    molecule_table,
    predict_here,
    read,
    run_here,
    write_files,
)

import lrgnn
from lrgnn.applied.explain.command import explain
from lrgnn.applied.learners.trees import BoostedTrees, ExtraTrees
from lrgnn.config.compose import configure, typed
from lrgnn.core.errors import Interrupted, UserError
from lrgnn.core.tensors import load_tensors
from lrgnn.run.command import train
from lrgnn.run.prepared import Invocation
from lrgnn.run.refit import refit
from lrgnn.train.networks import NetworkLearner

pytest.importorskip("lightgbm")
QUICK = "model.learners.boosted_trees.rounds=30", "model.networks=2"


def molecules(folder, target="size"):
    write_files(folder, {"data.csv": molecule_table()})
    return "dataset=smiles", f"dataset.path='{folder}/data.csv'", f"dataset.targets={target}"


@pytest.fixture(scope="module")
def sizes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("auto")
    run_here(folder / "out", "model=auto", *QUICK, *molecules(folder))
    return folder


def explain_here(checkpoint, source, *options):
    paths = {"checkpoint": checkpoint, "input": source, "output": source.parent / "why.html"}
    explain(configure("command=explain", *options, *(typed(*pair) for pair in paths.items())))
    return pd.read_csv(source.parent / "why.csv"), paths["output"].read_text()


def refit_here(checkpoint, out):
    config = configure("command=refit", typed("checkpoint", checkpoint), typed("out", out))
    refit(config, Invocation())
    return read(out / "result.json")


def test_the_saved_ensemble_gives_the_answers_that_were_tested(sizes):
    board, tested = (pd.read_csv(sizes / f"out/{n}.csv") for n in ("leaderboard", "predictions"))
    assert list(board) == ["learner", "validation", "seconds", "weight", "status"]
    assert board.weight.sum() == pytest.approx(1, abs=1e-4)
    assert board.learner.str.contains("searched_network").sum() == 2
    assert read(sizes / "out/result.json")["validation"]["mean"] <= board.validation.min() + 1e-6
    predicted = predict_here(sizes / "out/model", sizes / "data.csv").set_index("smiles")
    columns = ["size_predicted", "size_low", "size_high", "similarity"]
    assert predicted.loc[tested.smiles, columns].to_numpy() == pytest.approx(
        tested[columns], abs=1e-4
    )
    assert (predicted.drop(tested.smiles).similarity == 1).all() and (tested.similarity < 1).any()
    narrow = lrgnn.load(sizes / "out").predict(["CCC1CC1", "no"], coverage=0.5)
    assert (narrow.size_high - narrow.size_low)[0] < (
        predicted.size_high - predicted.size_low
    ).min()
    assert narrow.size_low.isna().tolist() == [False, True]


def test_a_stop_keeps_the_best_so_far_and_carrying_on_reuses_every_fit(tmp_path, monkeypatch):
    def stop(*_):
        raise Interrupted(2)

    options = "model=auto", "model.networks=0", QUICK[0], *molecules(tmp_path, "hit")
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(BoostedTrees, "fit", stop)
        run_here(tmp_path / "out", *options, "time_limit=200")
    predicted = predict_here(tmp_path / "out", tmp_path / "data.csv")
    assert (predicted.hit == predicted.hit_predicted).all()
    assert "boosted_trees (unfinished)" in (tmp_path / "out/report.html").read_text()
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/state/evaluate/f*.json")}

    with monkeypatch.context() as patch:  # It would take a thousand times its allowance.
        patch.setattr(ExtraTrees, "fit", lambda _, context: replace(context.pace, started=0)(0.5))
        result = run_here(tmp_path / "out", *options, "time_limit=200")
    assert [row["learner"] for row in result["leaderboard"] if not row["validation"]] == [
        "extra_trees"
    ]
    assert run_here(tmp_path / "out", *options, "time_limit=200") == result
    longer = run_here(tmp_path / "out", *options, "time_limit=300")
    assert all(row["validation"] for row in longer["leaderboard"])
    assert len(done) == 12 and done == {path: path.stat().st_mtime_ns for path in done}


def test_a_large_table_leaves_small_kernels_to_the_end_and_begins_nothing_hopeless(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("lrgnn.applied.auto.scheduler._LARGE", 10)
    options = "model=auto", "model.networks=1", "model.learners.large_joint_kernel.rows=10"
    options += "model.learners.boosted_trees.rounds=1000000000", "time_limit=600"
    result = run_here(tmp_path / "out", *options, *molecules(tmp_path))
    begun = read(tmp_path / "out/state/evaluate/members.json")["members"]
    assert [member["name"] for member in begun] == [
        *("similarity_kernel", "large_joint_kernel", "extra_trees"),
        *("searched_network1_with_measures", "joint_kernel", "distance_kernel"),
    ]
    assert result["not_begun"] == ["boosted_trees"]


def test_a_network_that_runs_out_of_time_is_listed_as_unfinished(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(NetworkLearner, "fit", lambda _, fit: replace(fit.pace, started=0)(0.5))
    run_here(tmp_path / "out", "model=auto", QUICK[0], "model.networks=1", *molecules(tmp_path))
    board = pd.read_csv(tmp_path / "out/leaderboard.csv", index_col="learner")
    ((name, status),) = board.status[board.status != "finished"].items()
    assert "network1" in name and status == "unfinished"
    assert f"Left out: {name} (unfinished)." in capsys.readouterr().out


def test_with_no_limit_networks_that_diverge_cost_no_other_learner(tmp_path, capsys):
    options = "model=auto", "time_limit=null", "train.lr=1e12", "search.lr=[1e12,1e12]"
    result = run_here(tmp_path / "out", *options, *QUICK, *molecules(tmp_path))
    assert "the search is left out: Every search seed diverged" in capsys.readouterr().out
    assert result["test"]["mean"] < 0.6


def test_another_coverage_for_a_finished_run_is_named(sizes, capsys):
    run_here(sizes / "out", "model=auto", *QUICK, *molecules(sizes), "coverage=0.5")
    assert "Give coverage=0.5 to command=predict" in capsys.readouterr().out


def test_a_limit_that_is_too_short_is_refused_before_the_molecules_are_read(tmp_path):
    write_files(tmp_path, {"data.csv": "smiles,y\n" + "not read,1\n" * 30_000})
    with pytest.raises(UserError, match=r"time_limit=30 is too short.* at least \d+"):
        run_here(
            tmp_path / "out",
            "model=auto",
            "time_limit=30",
            "dataset=smiles",
            f"dataset.path='{tmp_path}/data.csv'",
        )
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_gives_the_line_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"pip install '\.\[auto\]'"):
        run_here(tmp_path, "model=trees")


@pytest.mark.parametrize("task", ["multilabel", "regression"])
def test_several_targets_with_gaps_are_learned_from_the_users_columns(tmp_path, task):
    table = pd.DataFrame({"smiles": [row[0] for row in molecule_rows()] * 2})
    table["ph"] = np.random.default_rng(0).normal(size=len(table))
    table["acid"], table["oxygen"] = (table.ph < 0) * 1.0, table.smiles.str.contains("O") * 1.0
    table.loc[::7, "acid"] = table.loc[::5, "oxygen"] = None
    dataset = {"targets": ["acid", "oxygen"], "features": "ph", "task": task}
    options = {"model.networks": 0, "model.learners.boosted_trees.rounds": 30}
    result = lrgnn.fit(
        table, model="auto", dataset=dataset, out=tmp_path, cores=1, **options
    ).result
    assert result["test"]["mean"] > 0.95 if task == "multilabel" else result["test"]["mean"] < 0.25
    assert all(row["validation"] for row in result["leaderboard"])


def test_a_planted_atom_is_ranked_first_and_the_users_text_stays_text(tmp_path):
    run_here(tmp_path / "out", "model=trees", QUICK[0], *molecules(tmp_path, "hit"))
    write_files(tmp_path, {"new.csv": "id,smiles\n=<b>,C1CCCC1CCCO\nb,no\nc,c1ccc(CO)cc1\n"})
    table, page = explain_here(tmp_path / "out", tmp_path / "new.csv")
    first = table[table["rank"] == 1]
    assert first[["id", "node", "atom"]].to_numpy().tolist() == [["'=<b>", 8, "O"], ["c", 5, "O"]]
    assert "not a valid" in table.problem[table.id == "b"].item()
    assert "<b>" not in page and page.count("<img") == 2
    with pytest.raises(UserError, match="which is the input"):
        explain_here(
            tmp_path / "out", write_files(tmp_path, {"why.csv": "smiles\nC\n"}) / "why.csv"
        )


def test_a_planted_triangle_is_ranked_first_under_the_users_ids(tmp_path):
    rows = []
    for number in range(80):
        graph = nx.random_labeled_tree(8 + number % 5, seed=number)
        graph.add_edges_from([(0, "a"), ("a", "b"), ("b", "c"), *[("c", "a")] * (number % 2)])
        rows += [f"g{number},{a},{b}\n" for edge in graph.edges for a, b in [edge]]
    files = {"edges.csv": "graph,source,target\n" + "".join(rows)}
    labels = "graph,y\n" + "".join(f"g{n},{n % 2}\n" for n in range(80))
    data = write_files(tmp_path / "data", files | {"graphs.csv": labels})
    run_here(tmp_path / "out", "model=trees", QUICK[0], "dataset=edges", f"dataset.path='{data}'")
    new = write_files(tmp_path / "new", files | {"graphs.csv": "graph\ng1\ng3\n"})
    table, _ = explain_here(tmp_path / "out", new)
    assert (
        table[table["rank"] <= 3].groupby("graph").node.agg(set).tolist() == [{"a", "b", "c"}] * 2
    )


def test_a_refit_has_learned_the_test_rows_too_and_claims_no_score(sizes, tmp_path):
    result = refit_here(sizes / "out", tmp_path / "all")
    assert "test" not in result and "no test score" in result["refit"]["note"]
    predicted = predict_here(
        tmp_path / "all", shutil.copy(sizes / "data.csv", tmp_path / "data.csv")
    )
    assert (predicted.similarity == 1).all() and predicted.size_predicted.corr(
        predicted["size"]
    ) > 0.95


@pytest.mark.parametrize("model", ["lrgnn", "wloa"])
def test_one_learner_is_refitted_with_its_chosen_settings(tmp_path, model):
    data = "dataset=tu", f"dataset.path='{write_files(tmp_path / 'toy', many_tu_files())}'"
    run_here(tmp_path / "out", f"model={model}", *data)
    assert refit_here(tmp_path / "out/model", tmp_path / "all")["refit"]["examples"] == 40
    before, after = (read(tmp_path / name / "model/model.json") for name in ("out", "all"))
    assert (before["architecture"], before["training"]) == (
        after["architecture"],
        after["training"],
    )
    predicted = [predict_here(tmp_path / name, tmp_path / "toy") for name in ("out", "all")]
    assert predicted[1].notna().label_predicted.all() and not predicted[0].equals(predicted[1])


def test_fine_tuning_starts_from_the_saved_weights_of_each_label(tmp_path, sizes, capsys):
    run_here(tmp_path / "first", *molecules(tmp_path), "tune.trials=0")
    rows = [
        row for row in molecule_table().splitlines(True) if "n" not in row.split(",")[0].lower()
    ]
    write_files(tmp_path, {"other.csv": "".join(rows)})  # Without nitrogen, the columns shift.
    options = "command=finetune", "dataset=smiles", f"dataset.path='{tmp_path}/other.csv'"
    options += "dataset.targets=hit", "budget=smoke", "tune.trials=0", "logger=none"
    options += ("dataset.group=false",)  # The checkpoint has learned these molecules.

    def fine_tune(checkpoint, *more):
        places = f"checkpoint='{checkpoint}'", f"out='{tmp_path}/second'"
        train(configure(*options, *more, *places), Invocation())

    fine_tune(tmp_path / "first", "train.lr=1e-9")
    predicted = capsys.readouterr().out
    assert "but anew in classifier" in predicted and "only if that never learned" in predicted
    old, new = (
        load_tensors(tmp_path / n / "model/weights.safetensors") for n in ("first", "second")
    )
    torch.testing.assert_close(new["head.weight"], old["head.weight"])
    # C, N, O and S; then C, O and S.
    torch.testing.assert_close(
        new["preprocess.0.weight"][:, :3], old["preprocess.0.weight"][:, [0, 2, 3]]
    )
    with pytest.raises(UserError, match=r"leave out train\.hidden="):
        fine_tune(tmp_path / "first", "train.hidden=8")
    with pytest.raises(UserError, match="needs one network"):
        fine_tune(sizes / "out")
    assert refit_here(tmp_path / "second", tmp_path / "all")["refit"]["examples"] == len(rows) - 1
    (tmp_path / "first").rename(tmp_path / "moved")
    with pytest.raises(UserError, match=r"fine-tuned from .*first, which is gone"):
        refit_here(tmp_path / "second", tmp_path / "again")


def test_fine_tuning_finds_columns_by_name_in_any_order(tmp_path):
    rows = [
        (g, n, g / 9, (g * n) % 4 / 2, "xy"[n % 2], "pq"[g % 2])
        for g in range(40)
        for n in range(3)
    ]
    nodes = pd.DataFrame(rows, columns=["graph", "node", "mass", "charge", "element", "kind"])
    graphs = pd.DataFrame({"graph": range(40), "y": [0, 1] * 20})
    edges = graphs[["graph"]].assign(source=0, target=1)
    start = ["ops=2"]
    for name, order in ("first", [0, 1, 2, 3, 4, 5]), ("second", [0, 1, 3, 2, 5, 4]):
        tables = {"nodes.csv": nodes.iloc[:, order], "graphs.csv": graphs, "edges.csv": edges}
        data = write_files(tmp_path / "data", {n: t.to_csv(index=False) for n, t in tables.items()})
        options = "dataset=edges", typed("dataset.path", data), typed("out", tmp_path / name)
        quick = "budget=smoke", "tune.trials=0", "logger=none", "search.incumbents=false"
        train(configure(*options, *quick, *start), Invocation())
        start = ["command=finetune", typed("checkpoint", tmp_path / name), "train.lr=1e-9"]
    old, new = (
        load_tensors(tmp_path / name / "model/weights.safetensors")["preprocess.0.weight"]
        for name in ("first", "second")
    )
    torch.testing.assert_close(new[:, :6], old[:, [2, 3, 0, 1, 5, 4]])


def test_a_refit_validates_on_both_classes_when_one_is_on_few_scaffolds(tmp_path):
    rows = [
        f"{smiles},{int(row in (1, 5, 9))},{['train', 'valid', 'test'][row // 4 % 3]}\n"
        for row, (smiles, *_) in enumerate(molecule_rows())
    ]
    write_files(tmp_path, {"data.csv": "smiles,hit,part\n" + "".join(rows)})
    data = "dataset=smiles", typed("dataset.path", tmp_path / "data.csv"), "dataset.split=part"
    run_here(tmp_path / "out", "model=wloa", *data)
    assert refit_here(tmp_path / "out", tmp_path / "all")["refit"]["examples"] == 60
