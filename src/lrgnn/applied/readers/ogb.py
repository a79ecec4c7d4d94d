"""OGB's graph-property archives, read directly: its own package asks questions at the terminal."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lrgnn.config.settings import DatasetConfig, TaskKind
from lrgnn.core.errors import UserError, first_line
from lrgnn.data.features.encoding import Features
from lrgnn.data.graphs import Graphs
from lrgnn.data.readers.downloads import find_file
from lrgnn.data.targets import Target, make_labels


def load_ogb(config: DatasetConfig) -> Graphs:
    folder, _, file = config.url.rpartition("/")
    path = Path(config.path or find_file("ogb", file, folder, read_ogb)).expanduser()
    return read_ogb(path, str(config.name), config.task)


def read_ogb(path: Path, name: str = "", kind: TaskKind = "auto") -> Graphs:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, name, kind)
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, OSError) as error:
        raise UserError(f"{path} is not an OGB archive ({first_line(error)}).") from None


def _read(archive: zipfile.ZipFile, name: str, kind: TaskKind) -> Graphs:
    members = {member.partition("/")[2]: member for member in archive.namelist()}

    def table(part: str, dtype: type = np.int64) -> np.ndarray:
        with archive.open(members[f"{part}.csv.gz"]) as file:
            return pd.read_csv(file, header=None, compression="gzip", dtype=dtype).to_numpy()

    sizes, edge_counts = table("raw/num-node-list")[:, 0], table("raw/num-edge-list")[:, 0]
    # Each bond is listed once, with atoms numbered within their molecule.
    edges = table("raw/edge").T + (sizes.cumsum() - sizes).repeat(edge_counts)
    columns = table("raw/graph-label", np.float64).T
    names = ["label"] if len(columns) == 1 else [f"label{n}" for n in range(len(columns))]
    labels = make_labels(dict(zip(names, map(Target, columns), strict=True)), kind)
    atoms, bonds = table("raw/node-feat", np.int16), table("raw/edge-feat", np.int16)
    features = Features.of(len(atoms), atoms), Features.of(len(bonds), bonds)
    train, valid, test = (table(f"split/scaffold/{p}")[:, 0] for p in ("train", "valid", "test"))
    graphs = Graphs.from_edges(name, sizes, edges, labels, *features)
    return replace(graphs.with_source(one_way=0), official_split=(train, valid, test))
