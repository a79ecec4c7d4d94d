"""From a dataset's settings to its graphs."""

from dataclasses import replace

from lrgnn.core.specs import TARGET, blamed_on, instantiate, resolve
from lrgnn.data.diameters import label_by_diameter
from lrgnn.data.graphs import Graphs
from lrgnn.data.readers.pyg import from_pyg
from lrgnn.data.targets import with_metric
from lrgnn.data.transforms import with_transforms
from lrgnn.options.settings import DatasetConfig


def load_dataset(config: DatasetConfig, graphs: Graphs | None = None) -> Graphs:
    """`graphs` are the caller's own, in the place of the configured source."""
    if graphs is None and config.is_outside:
        with blamed_on(f"dataset.{TARGET}={config.spec[TARGET]}"):
            items = list(instantiate(config.spec))
        graphs = from_pyg(config.name or config.source, items, config.task)
    elif graphs is None:
        graphs = resolve(config.spec[TARGET])(config)
    if config.by_diameter:
        graphs = label_by_diameter(graphs, config.by_diameter)
    graphs = with_transforms(graphs, config.transforms)
    return replace(graphs, task=with_metric(graphs.task, config.metric, config.inputs == "smiles"))
