"""The page of alpha, the range of a task, and the notebook."""

import shutil

import pandas as pd
import pytest
import torch
from support import FEW_OPS, ROOT, fit_here, many_tu_files, read, run_here, write_files
from torch_geometric.data import Data

import lrgnn
from lrgnn.config.compose import configure
from lrgnn.method.schedule import Check
from lrgnn.report.alpha_page import trajectories
from lrgnn.run.gather import report
from lrgnn.run.prepared import Invocation
from lrgnn.run.range import find_range

SHORT = "protocol=holdout", "tune.trials=0"


def test_movement_counts_from_the_start_and_a_shared_choice_is_shown_once():
    weights = {
        "node1_from0": (0.98, 0.98),
        "node1_aggregator": (0.5, 0.9),
        "node2_aggregator": (0.5, 0.88),
    }
    rows = [
        (0, 1, d, o, w) for d, (_, end) in weights.items() for o, w in (("a", end), ("b", 1 - end))
    ]
    start = {name: {"a": first, "b": 1 - first} for name, (first, _) in weights.items()}
    table = pd.DataFrame(rows, columns=["seed", "epoch", "decision", "option", "weight"])
    found = [(each["name"], each["moved"]) for each in trajectories(table, start, ["aggregator"])]
    assert found == [("aggregator, shared by 2 nodes", 0.39), ("node1_from0", 0)]


def test_the_page_of_a_sweep_works_in_a_browser_without_a_network(tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    for name, search in ("<b>one", "gumbel"), ("two", "policy"):
        run_here(
            tmp_path / name,
            "command=search",
            f"search={search}",
            "search.seeds=2",
            "search.epochs=3",
        )
    report(tmp_path, tmp_path)
    last = pd.read_csv(tmp_path / "two/alpha.csv").query(
        "seed == 0 and epoch == 3 and option == 'on'"
    )
    with sync_playwright() as playwright:
        page = (
            playwright.chromium.launch(executable_path=browser).new_context(offline=True).new_page()
        )
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "alpha.html").as_uri())
        assert page.locator("#run option").all_text_contents() == ["<b>one", "two"]
        page.select_option("#run", "two")
        page.select_option("#seed", index=0)
        arcs = page.locator("#supernet path title")
        shown = {
            text.partition(":")[0]: float(text.split()[1][:-1]) for text in arcs.all_text_contents()
        }
        assert shown == pytest.approx(dict(zip(last.decision, last.weight, strict=True)), abs=0.006)
        page.locator("#epoch").fill("0")
        assert "node1_from0: 0.98, from 0.98" in arcs.all_text_contents()  # the prior
        page.locator("#least").fill("0.05")
        assert not arcs.count()  # Nothing has moved at the start.
        assert page.locator("#heat button").count() == 10
        (row := page.locator("#heat button").last).click()
        assert row.text_content().startswith(page.locator("figcaption").first.text_content())
    assert not errors


def test_the_page_marks_the_seeds_that_did_not_learn(tmp_path, monkeypatch):
    leads = iter([50.0, 50.0, 0.0, 0.0])  # two epochs of each seed
    monkeypatch.setattr(
        lrgnn.AlternatingModule, "against_constant_guess", lambda _: Check(0.1, 0.7, next(leads))
    )
    run_here(tmp_path, "command=search", "search.seeds=2", *FEW_OPS)
    assert '"unlearned": [1]' in (tmp_path / "alpha.html").read_text()


def range_of(folder, *options):
    find_range(configure("command=range", f"out='{folder}'", *options), Invocation())
    return read(folder / "result.json")["range"]


def test_the_range_of_paths_is_its_hops(tmp_path):
    found = range_of(
        tmp_path,
        "dataset=paths",
        "dataset.hops=3",
        "dataset.graphs=300",
        "ops=5",
        "dataset.batch_size=16",
        "train.epochs=6",
    )
    scores = {each["depth"]: each["mean"] for each in found["scores"]}
    assert found["depth"] in (3, 4) and max(scores[depth] for depth in (0, 1, 2)) < 0.75
    assert (tmp_path / "range.pdf").exists()


def test_the_range_is_0_where_the_labels_of_the_nodes_decide(tmp_path, capsys):
    files = many_tu_files()
    files["TOY_node_labels.txt"] = "".join(
        f"{int(n) % 2}\n" for n in files["TOY_graph_indicator.txt"].split()
    )
    path = write_files(tmp_path / "data", files)
    assert (
        range_of(
            tmp_path / "run",
            "dataset=tu",
            f"dataset.path='{path}'",
            "ops=2",
            "dataset.batch_size=8",
        )["depth"]
        == 0
    )
    assert "The edges do not help" in capsys.readouterr().out


def test_influence_ends_at_the_depth(tmp_path):
    shares = run_here(tmp_path, *SHORT, "command=finetune", "architecture=chain3")["influence"]
    assert len(shares) == 4 and sum(shares) == pytest.approx(1) and min(shares) > 0


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit, names = lrgnn.fit, {}
    monkeypatch.setattr(
        lrgnn,
        "fit",
        lambda data, **o: fit(data, **o | {"budget": "smoke", "cores": 1}),
        raising=False,
    )
    for cell in read(ROOT / "examples/search.ipynb")["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    model = names["model"]
    assert "test accuracy" in model._repr_html_() and model._repr_html_().count("<img") == 2
    assert model.architecture._repr_png_().startswith(b"\x89PNG") and len(model.alpha)


def test_a_search_alone_has_an_architecture_and_no_model_until_its_run_is_finished(tmp_path):
    options = {"ops": 2, "protocol": "holdout"}
    found = fit_here("rings", tmp_path, command="search", **options)
    assert found.architecture["ops"] == 2 and "no test score" in repr(found)
    with pytest.raises(lrgnn.UserError, match="trains no model"):
        found.predict([])
    fit_here("rings", tmp_path, **options)
    pair = Data(torch.zeros(2, 1).long(), torch.tensor([[0, 1], [1, 0]]))
    assert found.predict([pair]).label_predicted[0] in ("far", "near")
