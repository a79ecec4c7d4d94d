import csv
import io
import re
import shlex
import shutil

import pandas as pd
import pytest
from support import (
    ROOT,
    TINY,
    molecule_table,
    predict_here,
    read,
    run_here,
    tu_files,
    write_files,
)
from torch_geometric.utils import from_smiles

import lrgnn
from lrgnn.applied.explain.command import explain
from lrgnn.applied.inputs import predict
from lrgnn.applied.readers import labelled_rows
from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.run.command import train
from lrgnn.run.prepared import Invocation
from lrgnn.run.refit import refit

AWKWARD = [
    ["id", "SMILES"],
    ["007", "CCO"],
    ["méthane", "C"],
    ["-1.5", "[Na+].[Cl-]"],
    ["open", "C1CC"],
    ["empty", ""],
    ["two\nlines", "  c1ccccc1 "],
    ["=1+1", "C[Se]C"],
    ["comma", "CC", "spilled"],
]


def held_out(out):
    return read(out / "splits.json")["splits"][0]["test"]


@pytest.fixture(scope="module")
def sizes(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("sizes"), {"data.csv": molecule_table()})
    data = "dataset=smiles", f"dataset.path='{folder}/data.csv'", "dataset.targets=size"
    more = "search.seeds=2", "tune.screen_epochs=3", "tune.epochs=3", "train.epochs=3"
    more += ("tune.trials=2",)
    run_here(folder / "out", *data, "model.edge_features=true", "aggregator=all", *more)
    return folder


def test_the_guide_runs_as_written(tmp_path, monkeypatch):
    pytest.importorskip("lightgbm")
    write_files(tmp_path, {"screen.csv": molecule_table(), "new.csv": "id,smiles\na,OCC1CC1\n"})
    guide = (ROOT / "docs/own-data.md").read_text().partition("## Formats")[0]
    first, *others = map(shlex.split, re.findall(r"^python run.py (.*)", guide, re.M))
    monkeypatch.chdir(tmp_path)
    for words in [*first, *TINY, "model.networks=0"], *others:
        config = configure(*words)
        in_folder = {"run": train, "refit": refit}
        if config.command in in_folder:
            in_folder[config.command](config, Invocation())
        else:
            {"predict": predict, "explain": explain}[config.command](config)
    assert "<img" in (tmp_path / "why.html").read_text()
    header = (tmp_path / "predicted.csv").read_text("utf-8-sig").splitlines()[0]
    assert f"\n{header}\n" in guide


def test_regression_prefers_low_errors_and_predicts_what_it_scored(sizes):
    result, rows = read(sizes / "out/result.json"), predict_here(sizes / "out", sizes / "data.csv")
    errors = (rows.size_predicted - rows["size"])[held_out(sizes / "out")]
    assert (errors**2).mean() ** 0.5 == pytest.approx(result["test"]["mean"], rel=1e-5)
    first, second = (candidate["validation"] for candidate in result["candidates"])
    curve = read(sizes / "out/state/evaluate/fold0.json")["curve"]
    assert first < second
    assert result["validation"]["mean"] == min(epoch["validation_score"] for epoch in curve)
    complete = [trial for trial in result["trials"] if trial["state"] == "complete"]
    assert result["hyperparameters"]["lr"] == min(complete, key=lambda t: t["validation"])["lr"]


@pytest.mark.parametrize("chunk", [1, 1000])
def test_every_row_keeps_its_place_and_its_text(sizes, tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(labelled_rows, "_CHUNK_ROWS", chunk)
    with (tmp_path / "new.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows(AWKWARD)
    rows = predict_here(sizes / "out/model", tmp_path / "new.csv", dtype=str, na_filter=False)
    assert rows.id.tolist() == [row[0].replace("=", "'=") for row in AWKWARD[1:]]
    assert rows.SMILES.tolist() == [row[1] for row in AWKWARD[1:]]
    assert rows.index[rows.problem != ""].tolist() == [3, 4, 7]
    assert rows.index[rows.size_predicted == ""].tolist() == [3, 4, 7]
    assert "spilled" in rows.problem[7]
    assert rows.unseen[[0, 2, 3, 6]].tolist() == ["0", "2", "", "1"]


@pytest.mark.parametrize("model", ["lrgnn", "graphtrans", "diffpool", "wloa"])
def test_a_model_of_graphs_predicts_what_it_scored_in_the_users_labels(tmp_path, model):
    files = tu_files(graphs=120, sizes=20)
    write_files(tmp_path / "train", files)
    data = "dataset=tu", f"dataset.path='{tmp_path}/train'", "dataset.metric=average_precision"
    result = run_here(tmp_path / "out", *data, f"model={model}")
    truth = pd.Series(map(int, files.pop("TOY_graph_labels.txt").split()))
    rows = predict_here(tmp_path / "out", write_files(tmp_path / "new", files))
    assert rows.graph.tolist() == list(range(1, 121))
    assert rows.label_predicted.equals(2 * (rows.label_probability_1 > 0.5).astype(int) - 1)
    probabilities, hits = (
        c[held_out(tmp_path / "out")] for c in (rows.label_probability_1, truth == 1)
    )
    precisions = [hits[probabilities >= chance - 1e-7].mean() for chance in probabilities[hits]]
    assert sum(precisions) / len(precisions) == pytest.approx(result["test"]["mean"])

    del files["TOY_node_labels.txt"]
    with pytest.raises(UserError, match="needs 1 columns of node labels"):
        predict_here(tmp_path / "out", write_files(tmp_path / "bare", files))


def test_a_failed_prediction_loses_nothing(sizes, tmp_path):
    files = {"new.csv": 'smiles\nC\n"N\n', "predicted.csv": "smiles\nC\n"}
    write_files(tmp_path, files)
    with pytest.raises(UserError, match="line 3"):
        predict_here(sizes / "out", tmp_path / "new.csv", "overwrite=true")
    with pytest.raises(UserError, match="is the input"):
        predict_here(sizes / "out", tmp_path / "predicted.csv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_missing_or_damaged_model_is_named(sizes, tmp_path):
    with pytest.raises(UserError, match="no model in"):
        predict_here(tmp_path, sizes / "data.csv")
    copy = shutil.copytree(sizes / "out/model", tmp_path / "copy")
    (copy / "weights.safetensors").write_bytes(b"cut")
    with pytest.raises(UserError, match="damaged"):
        predict_here(copy, sizes / "data.csv")


def test_a_dataframe_with_rows_left_out_gives_predictions_that_score_what_was_reported(tmp_path):
    table = pd.read_csv(io.StringIO(molecule_table()))
    table.loc[[3, 50], "smiles"], table.index = "C1CC", table.index + 100
    options = {"budget": "smoke", "cores": 1, "model": "gin", "dataset": {"targets": "size"}}
    split = range(40), range(40, 48), range(48, 60)
    model = lrgnn.fit(table, split=split, out=tmp_path, tune={"trials": 0}, **options)
    tested = pd.read_csv(tmp_path / "predictions.csv")
    assert tested.smiles.tolist() == table.smiles[48:].drop(150).tolist()
    assert list(tested) == ["example", *table, "fold", "size_predicted", "unseen", "problem"]
    error = ((tested.size_predicted - tested["size"]) ** 2).mean() ** 0.5
    assert error == pytest.approx(model.result["test"]["mean"])

    predicted = model.predict(table)
    assert predicted[list(table)].equals(table) and predicted.size_predicted.isna().sum() == 2
    smiles, expected = tested.smiles[0], pytest.approx(tested.size_predicted[0], rel=1e-5)
    foreign = from_smiles(smiles)
    for form in [smiles], smiles, tmp_path / "predictions.csv", [foreign]:
        assert model.predict(form).filter(like="size_predicted").iloc[0, -1] == expected
    del foreign.smiles
    assert "from_smiles" in model.predict([foreign]).problem[0]
