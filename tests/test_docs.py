"""Every link, path, key and function that the manual names exists."""

import importlib
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from functools import cache, reduce

import hydra
import pandas as pd
import pytest
import yaml
from support import ROOT, TINY, write_files

from benchmarks import records
from benchmarks.results import filled
from lrgnn.cli.job import launch
from lrgnn.config.schema import Config, flatten
from lrgnn.config.settings import keys_of

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CONF = ROOT / "conf"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def quoted(page):
    """The words in backticks, and those of the commands."""
    text = page.read_text()
    spans = re.findall(r"`([^`\n]+)`", text) + re.findall(r"^python run.py ([^#\n]*)", text, re.M)
    return [word.strip("'\"") for span in spans for word in span.split()]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", each).lower().replace(" ", "-") for each in headings}


@cache
def keys():
    found = set(keys_of(Config))
    for path in CONF.rglob("*.yaml"):
        text = path.read_text()
        is_global = path.parent == CONF or "@package _global_" in text
        found |= {
            key if is_global else f"{path.parent.name}.{key}"
            for key in flatten(yaml.safe_load(text) or {})
        }
    return found


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@each_page
def test_paths_exist(page):
    for word in quoted(page):
        if re.fullmatch(r"(conf|tests|benchmarks|examples|docs|src|\.ci)/[a-z\d_./]*", word):
            assert (ROOT / word).exists(), word
        if re.fullmatch(r"benchmarks(\.\w+)+", word):
            assert (ROOT / word.replace(".", "/")).with_suffix(".py").exists(), word


@each_page
def test_keys_and_the_options_of_groups_exist(page):
    groups = "dataset|model|search|train|tune|trainer|protocol|logger"
    for word in quoted(page):
        key, _, value = word.partition("=")
        if re.fullmatch(rf"({groups})(\.[a-z_]+)+", key) and not key.endswith(
            (".py", ".jinja", ".json", ".csv", "._target_", ".load", ".safetensors", ".png")
        ):
            assert key in keys(), word
        if key.isalpha() and (CONF / key).is_dir() and re.fullmatch(r"\[?[a-z\d_,-]+\]?", value):
            for option in value.strip("[]").split(","):
                assert (CONF / key / f"{option}.yaml").exists(), word


def test_each_part_of_the_papers_is_where_the_table_says():
    text = (ROOT / "docs/method.md").read_text()
    rows = re.findall(r"\| `([\w.]+)` \| `([\w/]+)\.py` \|", text)
    assert len(rows) > 10
    for name, path in rows:
        module = importlib.import_module(f"lrgnn.{path.replace('/', '.')}")
        assert reduce(getattr, name.split("."), module).__doc__, name


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_the_reference_of_keys_is_that_of_the_config():
    keys = runpy.run_path(ROOT / "docs/keys.py")
    assert keys["PAGE"].read_text().endswith(keys["MARK"] + keys["generated"]()), "Run make docs."


@pytest.mark.long
def test_the_tutorials_walk_from_a_new_method_to_a_table(tmp_path, monkeypatch):
    """On the built-in data, in one small space and on one split."""
    walk = (ROOT / "docs/tutorial.md").read_text().partition("## Write your own")[2]
    (code,) = re.findall(r"```python\n(.*?)```", walk, re.S)
    monkeypatch.chdir(write_files(tmp_path, {"mine.py": code}))
    small = [*TINY, "dataset=rings", "ops=1", "merge=[sum,max]", "tune.trials=0", "cores=1"]
    for line in re.findall(r"^python run.py (.*)", walk, re.M):
        words = [each for each in shlex.split(line) if not each.startswith(("dataset=", "budget="))]
        words = sorted([*small * ("report" not in line), *words], key=lambda word: word != "-m")
        monkeypatch.setattr(sys, "argv", ["run.py", *words])
        hydra.main(str(CONF), "config", version_base="1.3")(launch)()
    del sys.modules["mine"]
    table = pd.read_csv("outputs/paper/report.csv")
    methods = ["GIN(L4)", "Ours", "darts_pt", "drnas", "gumbel", "random"]
    assert table.method.str.replace(r", seed \d", "", regex=True).tolist() == sorted(
        methods * 2, key=str.lower
    )
    assert (set(table.table), table.p.notna().sum()) == ({1}, 10)
    if shutil.which("pdflatex"):
        words = shlex.split(re.search("pdflatex .*", walk)[0])
        subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=True)


@each_page
def test_the_tables_show_the_figures_on_record(page):
    assert filled(page.read_text()) == page.read_text(), "Run python -m benchmarks.results --write."


def test_a_figure_is_recorded_with_its_origin_and_measured_once(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "FILE", tmp_path / "results.json")
    monkeypatch.setattr(records, "OUT", tmp_path)
    monkeypatch.setattr(records, "_commit", lambda: "abc")
    words = "-c", "import time; print(time.time())"
    assert records.Records(lambda _: False).printed(*words) is None
    first, again, kept = (records.Records(lambda _, b=b: b).printed(*words) for b in (1, 1, 0))
    assert first == again == kept and first["commit"] == "abc" and "cores of" in first["hardware"]
