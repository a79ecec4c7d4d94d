"""From a dataset's settings to its graphs: generated, found on disk, or downloaded once."""

import os
from pathlib import Path

import platformdirs
import pooch
from filelock import FileLock

from lrgnn.config import DatasetConfig
from lrgnn.data.graphs import Graphs
from lrgnn.data.rings import generate_rings
from lrgnn.data.tu import read_tu
from lrgnn.errors import UserError


def load_dataset(config: DatasetConfig) -> Graphs:
    if config.source == "rings":
        return generate_rings()
    path = Path(config.path).expanduser() if config.path else _find_archive(config)
    graphs = read_tu(path)
    # Copies of one dataset differ in edge order and packing, so a checksum would not do.
    counts = (len(graphs), graphs.nodes, graphs.edges)
    if config.counts and counts != config.counts:
        raise UserError(
            f"{path} is not {config.name}: its graphs, nodes and edges number {counts}, "
            f"not {config.counts}. Replace it, or use it as it is with dataset=tu."
        )
    return graphs


def _find_archive(config: DatasetConfig) -> Path:
    relative = Path("tu", f"{config.name}.zip")
    own_folder = os.environ.get("LRGNN_DATA")
    if own_folder and (own := Path(own_folder).expanduser() / relative).exists():
        return own
    cached = platformdirs.user_cache_path("lrgnn") / relative
    if not cached.exists():
        _download(f"{config.url}/{config.name}.zip", cached)
    return cached


def _download(url: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)

    def download_and_check(url: str, partial: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=30)(url, partial, None)
        read_tu(Path(partial))  # A login page or half a file must not stay in the cache.

    pooch.get_logger().setLevel("WARNING")
    # Jobs of one sweep wait for the first, and then find the file.
    with FileLock(target.with_suffix(".lock")):
        try:
            pooch.retrieve(url, None, target.name, target.parent, downloader=download_and_check)
        except (OSError, UserError) as error:
            reason = "no connection" if "Connect" in type(error).__name__ else error
            raise UserError(
                f"Could not download {url} ({reason}). Fetch it another way and put it at "
                f"{target}, or at tu/{target.name} in the folder that LRGNN_DATA names."
            ) from None
