"""Any dataset class of PyG's or OGB's, with its own split and its benchmark's metric."""

import contextlib
import gzip
import inspect
import io
import logging
import pickle
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from torch_geometric.data import Data
from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
from torch_geometric.data.storage import GlobalStorage

from lrgnn.applied.readers.objects import read_pyg
from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError, first_line
from lrgnn.core.files import read_json, write_json
from lrgnn.core.metrics import METRICS
from lrgnn.core.rules import rules_of
from lrgnn.core.specs import blamed_on, resolve
from lrgnn.data.graphs import Graphs
from lrgnn.data.readers.downloads import cache_folder, own_path
from lrgnn.data.readers.pyg import masked_split
from lrgnn.data.readers.pyg_fields import MASKS, UnreadableError, has, read_fields

# What each benchmark reports, by the name of the dataset or else of its class, or in OGB's words.
_METRICS = {
    **dict.fromkeys(["zinc", "aqsol", "qm9", "qm7b", "pcqm4mv2", "peptides-struct", "mae"], "mae"),
    **dict.fromkeys(["pcba", "muv", "peptides-func", "ap"], "average_precision"),
    **dict.fromkeys(["moleculenet", "rocauc"], "roc_auc"),
}
_METRICS_OF_NODES = {
    **dict.fromkeys(["pascalvoc-sp", "coco-sp"], "macro_f1"),
    **dict.fromkeys(["pattern", "cluster"], "balanced_accuracy"),
    **dict.fromkeys(["ppi", "yelp", "amazonproducts"], "micro_f1"),
    **dict.fromkeys(["minesweeper", "tolokers", "questions"], "roc_auc"),
}
_CUT_SHORT = zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile
_PLAIN_DATA = [Data, DataEdgeAttr, DataTensorAttr, GlobalStorage, np.ndarray, np.dtype]
_PLAIN_DATA += [np.empty(0).__reduce__()[0], type(np.dtype(np.int64))]


def load_pyg(config: DatasetConfig) -> Graphs:
    with blamed_on(f"dataset.loader={config.loader}"):
        loader = resolve(str(config.loader))
    name, arguments, notes = config.name or loader.__name__, dict(config.arguments or {}), []
    with _root(config, name) as (root, stale), torch.serialization.safe_globals(_PLAIN_DATA):
        if arguments.get("force_reload") and config.path and not config.overwrite:
            raise UserError(f"force_reload would replace processed/ in {root}. Add overwrite=true.")
        if stale and "force_reload" in inspect.signature(loader).parameters:
            arguments["force_reload"] = True
        elif stale and any(root.rglob("processed/*")):
            raise UserError(f"The raw files in {root} may have changed. Delete its processed/.")
        try:
            parts = _parts(loader, root, arguments, config.reading)
        except (*_CUT_SHORT, RuntimeError, pickle.UnpicklingError):
            if not (damaged := [file for file in root.rglob("*") if _is_cut_short(file)]):
                raise
            for file in damaged:
                file.replace(file.with_name(f"{file.name}.damaged"))
                notes.append(f"{file} was cut short; it is set aside, and was made again")
            parts = _parts(loader, root, arguments, config.reading)
        whole = parts[0]
        given = (
            whole.get_idx_split() if len(parts) == 1 and hasattr(whole, "get_idx_split") else None
        )
    graphs = read_pyg(name, [item for part in parts for item in part], config)
    split = graphs.official_split
    if len(parts) > 1:
        places = np.arange(3).repeat([len(part) for part in parts])
        places = places.repeat(graphs.sizes) if graphs.example == "node" else places
        split = tuple(np.flatnonzero(places == number) for number in range(3))  # type: ignore[assignment]
    elif given:
        split = tuple(np.asarray(given[part]) for part in ("train", "valid", "test"))  # type: ignore[assignment]
    elif not config.rules.masks and all(has(whole[0], name) for name in MASKS):
        split = masked_split(list(whole), len(graphs))[0]
    if split and graphs.usable is not None:
        split = tuple(part[np.isin(part, graphs.usable)] for part in split)  # type: ignore[assignment]
    if split is None:
        chosen = [key for key in ("split", "train") if key in arguments]
        notes.append(
            f"only the part that dataset.arguments.{chosen[0]} names is read"
            if chosen
            else f"{name} has no split of its own"
        )
    task = graphs.task
    names = getattr(whole, "eval_metric", ""), arguments.get("name", ""), loader.__name__
    official = _METRICS | (_METRICS_OF_NODES if config.rules.official_metrics else {})
    metric: Any = next(
        (official[n] for n in (str(n).lower() for n in names) if n in official), None
    )
    if metric in METRICS[task.kind] and config.rules.masks:
        task = replace(task, metric=metric)
    return replace(graphs.noting(*notes), task=task, official_split=split)


def _parts(
    loader: Callable[..., Any], root: Path, arguments: dict[str, Any], reading: int
) -> list[Any]:
    """The whole dataset, or the three parts that its split= or train= argument chooses."""
    accepted = inspect.signature(loader).parameters

    def part(**which: Any) -> Any:
        return loader(root=str(root), **arguments, **which)

    if "train" in accepted and "train" not in arguments and rules_of(reading).masks:
        return [part(train=True), [], part(train=False)]
    defaults = ("train", inspect.Parameter.empty, *([None] if rules_of(reading).masks else []))
    if "split" not in accepted or "split" in arguments or accepted["split"].default not in defaults:
        return [part()]
    train, test, validation = part(split="train"), part(split="test"), list[Any]()
    if _look_alike(train, test):  # as CSL does, which has no split
        return [train]
    for word in "val", "valid", "validation":
        with contextlib.suppress(AssertionError, ValueError, KeyError):
            validation = validation or part(split=word)
    return [train, validation, test]


def _look_alike(first: Sequence[Any], second: Sequence[Any]) -> bool:
    def content(item: Any) -> list[Any]:
        return [np.asarray(part).tolist() for part in (*vars(read_fields(item)).values(), item.y)]

    with contextlib.suppress(UnreadableError):  # It is named when all the graphs are read.
        pairs = zip(first, second, strict=False)
        return len(first) == len(second) and all(
            repr(content(a)) == repr(content(b)) for a, b in pairs
        )
    return False


def _is_cut_short(file: Path) -> bool:
    if not file.is_file() or file.suffix not in (".zip", ".npz", ".pt", ".gz", ".tgz", ".tar"):
        return False
    try:
        with file.open("rb") as content:
            start = content.read(2)
        if file.suffix in (".zip", ".npz") or (file.suffix == ".pt" and start in (b"", b"PK")):
            return not zipfile.is_zipfile(file)
        if file.suffix == ".tar":
            with tarfile.open(file) as archive:
                archive.getmembers()
        elif file.suffix != ".pt":
            with gzip.open(file) as unpacked:
                unpacked.seek(0, io.SEEK_END)
    except _CUT_SHORT:
        return True
    return not start


@contextlib.contextmanager
def _root(config: DatasetConfig, name: str) -> Iterator[tuple[Path, bool]]:
    """The dataset's folder, and whether it is to be processed again."""
    root = Path(config.path).expanduser() if config.path else cache_folder() / "pyg" / name
    root.mkdir(parents=True, exist_ok=True)

    def stamps(part: str) -> dict[str, list[int]]:
        files = {str(file.relative_to(root)): file.stat() for file in root.glob(f"**/{part}/**/*")}
        return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in files.items()}

    with FileLock(root / ".lrgnn.lock"):
        if not config.path and (own := own_path("pyg", name)):  # It may be read-only.
            for file in filter(Path.is_file, own.rglob("*")):
                (copy := root / file.relative_to(own)).parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                shutil.copy2(file, copy)
        record, before, present = root / ".lrgnn.json", {}, set(root.rglob("*"))
        with contextlib.suppress(OSError, UserError):
            before = read_json(record)
        raw, processed = stamps("raw"), stamps("*processed*")
        stale = raw != before.get("raw", {})
        # What the user's own code processed is read as it is, unless the raw files are newer.
        if is_foreign := config.path and processed and processed != before.get("processed"):
            newest = [max((at for _, at in each.values()), default=0) for each in (raw, processed)]
            if (stale := newest[0] > newest[1]) and not config.overwrite:
                raise UserError(
                    f"The raw files in {root} are newer than its processed/, which lrgnn did not "
                    "write. Process them again yourself, or add overwrite=true."
                )
        try:
            with _silenced():
                yield root, stale
        except BaseException as error:
            # PyG downloads under the final name, and would take half a file for the whole.
            made = [file for file in root.rglob("*") if file.is_file() and file not in present]
            if made and (isinstance(error, OSError) or not isinstance(error, Exception)):
                max(made, key=lambda file: file.stat().st_mtime_ns).unlink()
            if isinstance(error, (OSError, *_CUT_SHORT)):
                raise UserError(
                    f"Could not get {name} ({first_line(error)}). Put PyG's raw files under "
                    f"{root}, or under pyg/{name} in the folder that LRGNN_DATA names."
                ) from None
            if isinstance(
                error, TypeError | ValueError | AssertionError | KeyError | pickle.UnpicklingError
            ):
                raise UserError(
                    f"{config.loader} refused dataset.arguments={config.arguments} or its files: "
                    f"{first_line(error)}."
                ) from None
            raise
        if stale or not is_foreign:
            write_json(record, {"raw": stamps("raw"), "processed": stamps("*processed*")})


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """PyG's own progress, and its warning that a dataset has no split."""
    logging.root.addHandler(handler := logging.NullHandler())
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.root.removeHandler(handler)
