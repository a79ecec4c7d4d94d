import gc
import os
from pathlib import Path

import hypothesis
import pytest
import torch
from matplotlib.figure import Figure
from PIL import Image

os.environ |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
torch.set_num_threads(1)
hypothesis.settings.register_profile(
    "quick", max_examples=30, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Spare the garbage collector the libraries, as the command line does."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    torch.manual_seed(0)
    # Rendering takes most of a tiny run. Commands and module fixtures still render theirs.
    monkeypatch.setattr(
        Figure, "savefig", lambda _, file, **__: Image.new("1", (1, 1)).save(file, "png")
    )


@pytest.fixture
def real_data():
    folder = Path(os.environ.get("LRGNN_DATA", "unset"))
    if not (folder / "tu").is_dir():
        pytest.skip("LRGNN_DATA does not name a folder with the TU archives")
    return folder
