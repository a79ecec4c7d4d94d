"""A dataset's file: in the user's own folder, or in the cache, or downloaded into it once."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs
import pooch
from filelock import FileLock

from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError
from lrgnn.data.graphs import Graphs

_RETRIES = 2


def find_file(folder: str, name: str, url: str, check: Callable[[Path], object]) -> Path:
    """`url` is that of the folder. `check` raises a UserError if a download is not the file."""
    if own := own_path(folder, name):
        return own
    cached = cache_folder() / folder / name
    if not cached.exists():
        _download(f"{url}/{name}", cached, check)
    return cached


def check_counts(graphs: Graphs, config: DatasetConfig, path: Path) -> Graphs:
    """Copies of one dataset differ in edge order and packing, so a checksum would not do."""
    counts = (len(graphs.sizes), graphs.nodes, graphs.edges)
    if config.counts and counts != config.counts:
        raise UserError(
            f"{path} is not {config.name}: its graphs, nodes and edges number {counts}, "
            f"not {config.counts}. Replace it, or use it as it is with dataset.counts=null."
        )
    return graphs


def own_path(folder: str, name: str) -> Path | None:
    root = os.environ.get("LRGNN_DATA")
    return path if root and (path := Path(root, folder, name).expanduser()).exists() else None


def cache_folder() -> Path:
    return platformdirs.user_cache_path("lrgnn")


def _download(url: str, target: Path, check: Callable[[Path], object]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)

    def download_and_check(url: str, partial: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=30)(url, partial, None)
        check(Path(partial))  # A login page or half a file must not stay in the cache.

    files: Any = {"registry": {target.name: None}, "urls": {target.name: url}}
    cache = pooch.Pooch(target.parent, "", retry_if_failed=_RETRIES, **files)
    pooch.get_logger().setLevel("WARNING")
    # Jobs of one sweep wait for the first, and then find the file.
    with FileLock(f"{target}.lock"):
        try:
            cache.fetch(target.name, downloader=download_and_check)
        except (OSError, UserError) as error:
            reason = "no connection" if "Connect" in type(error).__name__ else error
            raise UserError(
                f"Could not download {url} ({reason}). Fetch it another way and put it at "
                f"{target}, or at {Path(*target.parts[-2:])} in the folder that LRGNN_DATA names."
            ) from None
