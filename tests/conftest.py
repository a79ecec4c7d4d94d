import copy
import functools
import gc
import os
import pickle
import shutil
from pathlib import Path

import hydra
import hypothesis
import matplotlib
import pytest
from forked import skip_pictures
from hydra._internal import defaults_list
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import ConfigRepository
from hydra.core.override_parser.overrides_parser import OverridesParser

from lrgnn.config import compose
from lrgnn.core import processes

os.environ |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
# Each test has its own cache folder, in which its processes would list the fonts again.
os.environ["MPLCONFIGDIR"] = matplotlib.get_cachedir()
os.environ["OMP_NUM_THREADS"] = "1"  # The other core has tests of its own.
processes.keep_freed_memory()
processes._keeping.clear()  # Tiny jobs would spend longer on giving memory back than it is worth.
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
        gc.set_threshold(50_000)
        gc.enable()


def pytest_collection_modifyitems(items):
    """At the end, a long test would keep one core busy while the other has nothing left."""
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


@pytest.fixture(autouse=True, scope="session")
def remembered_files():
    """Parsing the files again would take half of each composition."""
    anew, parsed = ConfigRepository.load_config, {}

    @functools.wraps(anew)
    def remembering(repository, config_path):
        file = compose.CONF / f"{config_path.removesuffix('.yaml')}.yaml"
        if not file.is_file() or not any(s.path == str(compose.CONF) for s in repository.sources):
            return anew(repository, config_path)
        if (key := (config_path, file.read_bytes())) not in parsed:
            parsed[key] = pickle.dumps(anew(repository, config_path))
        return pickle.loads(parsed[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ConfigRepository, "load_config", remembering)
        yield


@pytest.fixture(autouse=True, scope="session")
def choices_on_demand():
    """For each file Hydra copies all choices so far, which only an interpolation reads."""
    always = defaults_list._create_interpolation_map

    @functools.wraps(always)
    def if_needed(overrides, defaults, self_added):
        if any(each.is_interpolation() for each in defaults):
            return always(overrides, defaults, self_added)
        return None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(defaults_list, "_create_interpolation_map", if_needed)
        yield


@pytest.fixture(autouse=True, scope="session")
def remembered_groups():
    """Merging the groups' files takes a third of a tiny run, so each choice is merged once."""
    anew, merged, parser = hydra.compose, {}, OverridesParser.create()

    def remembering(name=None, words=(), **more):
        if name is None or more:
            return anew(name, list(words), **more)
        parsed = parser.parse_overrides(words)
        plain = [each for each in parsed if not (compose.CONF / each.key_or_group).is_dir()]
        groups = [each.input_line for each in parsed if each not in plain]
        if any(each.is_sweep_override() or each.is_hydra_override() for each in parsed):
            return anew(name, words)
        if (key := (compose.CONF, *groups)) not in merged:
            merged[key] = pickle.dumps(anew(name, groups))
        config = pickle.loads(merged[key])
        try:
            ConfigLoaderImpl._apply_overrides_to_config(plain, config)
        except Exception:
            return anew(name, words)  # for Hydra's own error
        return config

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hydra, "compose", remembering)
        yield


@pytest.fixture(autouse=True, scope="session")
def remembered_rings():
    """Most tiny runs begin by generating the same graphs."""
    from lrgnn.data.readers import generated

    anew, made = generated.generate_rings, {}

    @functools.wraps(anew)
    def remembering(config=None, **sizes):
        if (key := (config and config.reading, *sizes.items())) not in made:
            made[key] = anew(config, **sizes)
        return copy.deepcopy(made[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(generated, "generate_rings", remembering)
        yield


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    import torch  # not at the top, where the process that hands out the tests would wait for it

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    torch.manual_seed(0)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    skip_pictures(monkeypatch.setattr)  # Module fixtures still draw theirs.


@pytest.fixture
def real_data():
    folder = Path(os.environ.get("LRGNN_DATA", "unset"))
    if not (folder / "tu").is_dir():
        pytest.skip("LRGNN_DATA does not name a folder with the TU archives")
    return folder


@pytest.fixture
def own_conf(tmp_path, monkeypatch):
    """A copy of conf/ that runs are composed from, to add to or to edit."""
    monkeypatch.setattr(compose, "CONF", shutil.copytree(compose.CONF, tmp_path / "conf"))
    return compose.CONF
