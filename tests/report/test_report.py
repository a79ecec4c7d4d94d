import html
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ROOT, read, write_files

from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.core.files import write_json
from lrgnn.report.text import render
from lrgnn.run.gather import report
from lrgnn.run.sweep import Sweep

SAVED = read(ROOT / "tests/formats/1/finished/result.json")


def save_result(folder, dataset, mean, *overrides):
    config = configure(*overrides)
    result = SAVED | {
        "dataset": SAVED["dataset"] | {"name": dataset, "fingerprint": dataset},
        "method": config.variant.name,
        "budget": config.budget,
        "config": config.decisive(),
        "depth": 2,
        "parameters": 52_000,
        "test": SAVED["test"] | {"mean": mean, "std": 0.0125},
        "seconds": SAVED["seconds"] | {"search": 30, "total": 90},
        "supernet_parameters": 1_234_567,
    }
    write_json(folder / "result.json", result)
    return result


def table_rows(folder):
    report(folder, folder)
    return [
        line
        for line in (folder / "report.md").read_text().splitlines()
        if line.startswith("| ") and "±" in line and "(p " not in line
    ]


def test_a_hand_worked_table(tmp_path):
    scores = {"full": (0.8, 0.7, 0.1), "repeat": (0.8, 0.6), "diverse": (0.5, 0.9, 0.2)}
    for variant, means in scores.items():
        for dataset, mean in zip(["dd", "nci1", "proteins"], means, strict=False):
            options = f"variant={variant}", f"dataset={dataset}"
            save_result(tmp_path / f"{variant}-{dataset}", dataset, mean, *options)
    # Full and Repeat share ranks 1 and 2 on dd. Repeat lacks proteins, so that is not ranked.
    assert [row.replace("\\", "").replace(" ± 1.25 [L2]", "") for row in table_rows(tmp_path)] == [
        "| diverse | 50.00 | 90.00 | 20.00 | 52k | 2.00 | 4.5 min |",
        "| full | 80.00 | 70.00 | 10.00 | 52k | 1.75 | 4.5 min |",
        "| repeat | 80.00 | 60.00 | - | 52k | 2.25 | 3.0 min |",
    ]
    assert "Avg. rank (2 of 3)" in (tmp_path / "report.md").read_text()
    assert "| repeat | 1.23M / 30 s | 1.23M / 30 s | - |" in (tmp_path / "report.md").read_text()
    row = r"repeat & \textbf{80.00 $\pm$ 1.25 {[}L2]} & 60.00 $\pm$ 1.25 {[}L2] & - & 52k & 2.25"
    latex = (tmp_path / "report.tex").read_text()
    assert (row in latex, latex.count("textbf"), latex.count(r"\label{tab:")) == (True, 4, 3)
    assert "over 10 folds, with" in latex and "The protocol is paper (optimistic" in latex


def test_runs_are_never_ranked_across_budgets_or_protocols(tmp_path):
    result = save_result(tmp_path / "a", "dd", 0.9)
    save_result(tmp_path / "b", "dd", 0.8, "budget=smoke")
    save_result(tmp_path / "c", "dd", 0.7, "train.epochs=7")
    write_json(tmp_path / "d/result.json", result | {"protocol": "nested"})
    report(tmp_path, tmp_path)
    table = pd.read_csv(tmp_path / "report.csv")
    assert (table.table.tolist(), table.average_rank.tolist()) == ([1, 2, 3, 4], [1] * 4)


def test_rows_say_what_differs_and_no_run_is_hidden(tmp_path):
    for name, options in {"a": [], "b": [], "c": ["aggregator=gin"]}.items():
        save_result(tmp_path / name, "dd", 0.5, *options)
    assert [row.split(" | ")[0] for row in table_rows(tmp_path)] == [
        "| full, aggregator gcn",
        "| full, aggregator gcn (b)",
        "| full, aggregator gin",
    ]


def test_labels_name_rows_and_the_table_marks_and_lists_what_differs(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.01, (4, 10))
    runs = {"Ours": (0.9, "search=drnas"), "Base": (0.8, "search=gumbel")}
    runs |= {"Same \u03b1 \u4e2d": (0.8, "train.lr=0.1"), "Worse": (0.7, "search=gumbel")}
    for (label, (mean, option)), errors in zip(runs.items(), noise, strict=True):
        result = save_result(tmp_path / label, "dd", mean, option)
        named = {"method": label, "label": label}
        test = {"mean": mean, "std": 0.01, "folds": (mean + errors).tolist()}
        write_json(tmp_path / label / "result.json", result | named | {"test": test})
    report(tmp_path, tmp_path, "base")
    latex, text = ((tmp_path / f"report.{ending}").read_text() for ending in ("tex", "md"))
    assert r"Ours & \textbf{90.00 $\pm$ 1.00 $\uparrow$" in latex
    assert r"Worse & 70.00 $\pm$ 1.00 $\downarrow$" in latex
    assert r"Same $\alpha$ U+4E2D & 80.00 $\pm$ 1.00 {[}L2]" in latex
    assert "| search.name | drnas | Ours |" in text and "| train.lr | 0.1 | Same" in text
    assert "| train.epochs |" not in text
    ours = pd.read_csv(tmp_path / "report.csv").set_index("method").loc["Ours"]
    gaps = 0.1 + noise[0] - noise[1]
    t = gaps.mean() / (gaps.var(ddof=1) * (1 / 10 + 1 / 8)) ** 0.5
    assert (ours.reference, ours.difference) == ("Base", pytest.approx(gaps.mean()))
    assert ours.low < 0.1 < ours.high and ours.p == pytest.approx(2 * stats.t.sf(t, 9))
    if shutil.which("pdflatex"):  # alone, and inside a paper
        paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{report} x"
        (tmp_path / "paper.tex").write_text(paper + r"\end{document}")
        for name in "report", "paper":
            words = "pdflatex", "-interaction=batchmode", name
            assert subprocess.run(words, cwd=tmp_path, capture_output=True).returncode == 0


def test_runs_without_a_score_are_listed_with_the_reason(tmp_path):
    sweep = Sweep(tmp_path)
    with sweep.opened(["seed"], [[f"seed={seed}"] for seed in range(5)]):
        for seed in 0, 1:  # The second has a result, but of another configuration.
            save_result(tmp_path / f"seed-{seed}", "dd", 0.5)
        sweep.record_failure("seed=1", "it was refused")
        write_json(tmp_path / "seed-2/state/run.json", {})
        write_files(tmp_path / "seed-3", {"result.json": "{"})
        with pytest.raises(UserError, match="Another sweep"), Sweep(tmp_path).opened([], [[]]):
            pass
    report(tmp_path, tmp_path)
    table = pd.read_csv(tmp_path / "report.csv")
    assert dict(zip(table.run, table.status.str.split(":").str[0], strict=True)) == {
        "seed-0": "finished",
        "seed-1": "finished",
        "seed=1": "failed",
        "seed=2": "unfinished",
        "seed-3": "unreadable",
        "seed=4": "missing",
    }


def test_a_sweep_can_be_narrowed_but_not_given_a_new_axis(tmp_path):
    sweep = Sweep(tmp_path)
    with sweep.opened(["seed"], [["seed=0", "ops=2"], ["seed=1", "ops=2"]]):
        pass
    with sweep.opened([], [["seed=1", "ops=2"]]):
        assert sweep.jobs == ["seed=1"]
    with pytest.raises(UserError, match="does not vary ops"), sweep.opened(["ops"], [["ops=2"]]):
        pass


def test_users_names_stay_text(tmp_path, capsys):
    name = r"=1+1 <script>[/b]|*_é_* & \x{%}"
    save_result(tmp_path / "z", r"$\x$", 0.5, "variant=repeat")  # a second row, so a chart too
    result = save_result(tmp_path / "@run #1", name, 0.5)
    report(tmp_path, tmp_path)
    pages = (
        (tmp_path / "report.html").read_text(),
        render("run.html", result=result, pictures={}, worst=[[name], [name]], reading=[name]),
    )
    for page in pages:
        assert html.escape(name) in page
        assert "<script" not in page
    assert 'href="%40run%20%231/report.html"' in pages[0]
    assert r"=1+1 \<script\>\[/b\]\|\*\_é\_\* \& \\x{%}" in (tmp_path / "report.md").read_text()
    latex = r"\textless{}script\textgreater{}{[}/b]\textbar{}{*}\_é\_{*} \& \textbackslash{}x\{\%\}"
    assert latex in (tmp_path / "report.tex").read_text()
    table = pd.read_csv(tmp_path / "report.csv")
    assert (table.run[0], table.dataset[0]) == ("'@run #1", "'" + name)
    assert "[/b]" in capsys.readouterr().out


def test_job_folders_stay_inside_the_sweep_and_apart(tmp_path):
    names = ["a=../x", "a=.._x", "a=.. x", "a=..=x", "a=..-x", "a=X", "a=x", "a=" + "y" * 300]
    folders = [Sweep(tmp_path).job_folder(name) for name in names]
    assert {folder.parent for folder in folders} == {tmp_path}
    assert len({folder.name.lower() for folder in folders}) == len(names)
    assert max(len(folder.name) for folder in folders) < 255


def test_seeds_are_pooled_and_paired_by_fold(tmp_path):
    drawn = "command=finetune", "architecture=random"
    folds = {("search=measured",): [0.8, 0.7], ("search=gumbel",): [0.7, 0.6], drawn: [0.5, 0.6]}
    for number, (options, scores) in enumerate(folds.items()):
        for seed in 0, 1:
            folder = tmp_path / f"{number}-{seed}"
            result = save_result(folder, "dd", 0, *options, f"seed={seed}")
            test = {"mean": sum(scores) / 2, "std": 0.05, "folds": scores}
            write_json(folder / "result.json", result | {"test": test})
    report(tmp_path, tmp_path, "measured")
    text = (tmp_path / "report.md").read_text()
    assert "| full, gumbel search | 65.00 ± 5.00 ↓ \\[L2\\] | 52k |" in text
    assert "over 2 folds and 2 seeds" in text
    # The gaps of 30 and 10 have a variance of 200, times 1/2 + 1 for the overlap. t is 12.706.
    assert "| full, architecture random | -20.00 ± 220.08 (p = 0.454) |" in text
    assert "| full, measured search | 75.00 (75.00 to 75.00) |" in text
    assert sorted(pd.read_csv(tmp_path / "report.csv").average_rank) == [1, 1, 2, 2, 3, 3]
    with pytest.raises(UserError, match="must name one of"):
        report(tmp_path, tmp_path, "search")


def test_an_ensemble_is_named_and_its_single_networks_are_shown(tmp_path):
    result = save_result(tmp_path / "a", "dd", 0.8, "train.ensemble=2")
    write_json(tmp_path / "a/result.json", result | {"members": [{"mean": 0.7}, {"mean": 0.76}]})
    assert table_rows(tmp_path)[0].startswith("| full, ensemble of 2 | 80.00")
    assert "| 73.00 (70.00 to 76.00) |" in (tmp_path / "report.md").read_text()
