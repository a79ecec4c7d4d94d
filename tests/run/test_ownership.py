"""No command loses a file that lrgnn did not write, or that was changed since."""

import os
import shutil
from pathlib import Path

import pytest
from support import molecule_table, run_here, tu_files, write_files
from torch_geometric.datasets import TUDataset
from torch_geometric.transforms import OneHotDegree

from lrgnn.applied.explain.command import explain
from lrgnn.applied.inputs import predict
from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.core.ownership import Outputs
from lrgnn.data.datasets import load_dataset
from lrgnn.predict.export import export
from lrgnn.report.wandb_workspace import save_dashboard
from lrgnn.run.describe import describe
from lrgnn.run.gather import report_on_input

DATA = "dataset=smiles", "dataset.path=t.csv", "dataset.targets=[s*]", "tune.trials=0"
DATA += "command=finetune", "architecture=chain1"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    files = {"t.csv": molecule_table(), "new.csv": "smiles\nCCO\n"}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := write_files(tmp_path_factory.mktemp("owned"), files))
        run_here(folder / "runs/a", *DATA)
    return folder


@pytest.fixture(autouse=True)
def here(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "here"))


@pytest.mark.parametrize(
    ("command", "options", "file"),
    [
        (predict, "command=predict checkpoint=runs/a input=new.csv output=o.csv", "o.csv"),
        (explain, "command=explain checkpoint=runs/a input=new.csv output=o.html", "o.csv"),
        (export, "command=export checkpoint=runs/a output=o", "o/model.py"),
        (save_dashboard, "command=dashboard ops=1 output=o.json", "o.json"),
        (report_on_input, "command=report input=runs", "runs/report.tex"),
        (lambda config: describe(config, None), "command=describe out=o", "o/result.json"),
    ],
)
def test_a_command_replaces_only_its_own_unchanged_file(command, options, file):
    config, path = configure(*options.split()), Path(file)
    write_files(path.parent, {path.name: "mine"})
    for cause in "was not written by this command", "has been changed since":
        with pytest.raises(UserError, match=f"{path.name} {cause}.*overwrite=true"):
            command(config)
        assert path.read_text() == "mine"
        command(config.model_copy(update={"overwrite": True}))
        command(config)
        assert path.read_bytes() != b"mine"
        path.write_text("mine")


def test_files_that_belong_together_never_look_whole_when_mixed(monkeypatch):
    def write(text):
        with Outputs.of("test", Path("o"), False).staged("page") as folder:
            write_files(folder, {"page": text, "a": text, "b": text})

    def replace(source, target):
        if target == Path("o/b"):
            raise InterruptedError
        return os.rename(source, target)  # noqa: PTH104

    write("old")
    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(Path, "replace", replace)
        write("new")
    assert not Path("o/page").exists()
    write("newer")
    assert {path.read_text() for path in Path("o").glob("[!.]*")} == {"newer"}


def test_a_foreign_state_folder_is_refused_or_set_aside():
    write_files(Path("out/state/evaluate"), {"fold0.json": "mine"})
    with pytest.raises(UserError, match="holds state, which is not from this run"):
        run_here(Path("out"), *DATA)
    assert [path.name for path in Path("out/state").iterdir()] == ["evaluate"]
    run_here(Path("out"), *DATA, "overwrite=true")
    assert next(Path("out").glob("replaced-*/state/evaluate/fold0.json")).read_text() == "mine"


def test_a_run_that_goes_on_spares_an_edited_file():
    run_here(Path("out"), "command=search", "tune.trials=0")
    Path("out/architecture.json").write_text("{}")
    with pytest.raises(UserError, match=r"architecture\.json has been changed"):
        run_here(Path("out"), "tune.trials=0")


@pytest.mark.parametrize(("old", "new"), [("size", "score"), ("hit", "class"), ("inactive", "no")])
def test_a_folder_is_not_reused_under_other_names(old, new):
    Path("t.csv").write_text(molecule_table().replace(old, new))
    with pytest.raises(UserError, match="columns, ids or targets has changed"):
        run_here(Path("runs/a"), *DATA)


def test_what_the_users_own_code_processed_is_read_and_kept():
    raw = write_files(Path("root/TOY/raw"), tu_files())
    TUDataset("root", "TOY", pre_transform=OneHotDegree(2))
    before = (processed := Path("root/TOY/processed/data.pt")).read_bytes()
    options = "dataset=pyg", "dataset.loader=torch_geometric.datasets.TUDataset"
    options += "dataset.path=root", "dataset.arguments={name:TOY}"
    with pytest.warns(UserWarning, match="pre_transform"):
        assert load_dataset(configure(*options).dataset).node_features.columns == (0, 11 + 3)
    write_files(raw, tu_files(graphs=44))
    with pytest.raises(UserError, match="newer than its processed/"):
        load_dataset(configure(*options).dataset)
    assert processed.read_bytes() == before
    assert len(load_dataset(configure(*options, "overwrite=true").dataset)) == 44
