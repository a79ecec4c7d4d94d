"""From a dataset's settings to its graphs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from lrgnn.data.diameters import label_by_diameter
from lrgnn.data.downloads import find_file
from lrgnn.data.graphs import Graphs
from lrgnn.data.molecules import read_molecules
from lrgnn.data.ogb import read_ogb
from lrgnn.data.planetoid import planetoid_files, read_planetoid, read_planetoid_file
from lrgnn.data.pyg import load_pyg
from lrgnn.data.rings import generate_rings
from lrgnn.data.targets import with_metric
from lrgnn.data.texts import read_corpus, read_own_texts, read_sst
from lrgnn.data.tu import read_tu
from lrgnn.errors import UserError
from lrgnn.settings import DatasetConfig


def load_dataset(config: DatasetConfig, graphs: Graphs | None = None) -> Graphs:
    """`graphs` are the caller's own, in the place of the configured source."""
    graphs = _SOURCES[config.source](config) if graphs is None else graphs
    if config.by_diameter:
        graphs = label_by_diameter(graphs, config.by_diameter)
    return replace(graphs, task=with_metric(graphs.task, config.metric, config.inputs == "smiles"))


def _load_tu(config: DatasetConfig) -> Graphs:
    if config.path:
        path = Path(config.path).expanduser()
    else:
        path = find_file("tu", f"{config.name}.zip", config.url, read_tu)
    return _checked(read_tu(path, config.task, config.node_attributes), config, path)


def _load_ogb(config: DatasetConfig) -> Graphs:
    folder, _, file = config.url.rpartition("/")
    path = Path(config.path or find_file("ogb", file, folder, read_ogb)).expanduser()
    return read_ogb(path, str(config.name), config.task)


def _load_planetoid(config: DatasetConfig) -> Graphs:
    name = str(config.name)
    files = [
        find_file("planetoid", file, config.url, partial(read_planetoid_file, name=file))
        for file in planetoid_files(name)
    ]
    return _checked(read_planetoid(name, files), config, files[0].parent)


def _checked(graphs: Graphs, config: DatasetConfig, path: Path) -> Graphs:
    """Copies of one dataset differ in edge order and packing, so a checksum would not do."""
    counts = (len(graphs.sizes), graphs.nodes, graphs.edges)
    if config.counts and counts != config.counts:
        raise UserError(
            f"{path} is not {config.name}: its graphs, nodes and edges number {counts}, "
            f"not {config.counts}. Replace it, or use it as it is with dataset.counts=null."
        )
    return graphs


_SOURCES: dict[str, Callable[[DatasetConfig], Graphs]] = {
    "rings": lambda _: generate_rings(),
    "tu": _load_tu,
    "planetoid": _load_planetoid,
    "smiles": read_molecules,
    "pyg": load_pyg,
    "ogb": _load_ogb,
    "sst2": read_sst,
    "sst5": read_sst,
    "corpus": read_corpus,
    "text": read_own_texts,
}
