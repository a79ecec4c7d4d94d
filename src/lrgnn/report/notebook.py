"""How a model shows itself in a notebook."""

import html
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lrgnn.report.text import embedded, mean_and_deviation, unit


class DrawnArchitecture(dict[str, Any]):
    def __init__(self, described: Mapping[str, Any], folder: Path) -> None:
        super().__init__(described)
        self.folder, self._picture = folder, folder / "architecture.png"

    def _repr_png_(self) -> bytes | None:
        return self._picture.read_bytes() if self._picture.exists() else None


def headline(result: Mapping[str, Any]) -> str:
    words, metric = f"{result['method']} on {result['dataset']['name']}", result["metric"]
    if "test" not in result:
        return f"{words}, with no test score"
    score = mean_and_deviation(result["test"], metric) + unit(metric)
    return f"{words}, test {metric} {score} under protocol={result['protocol']}"


def notebook_view(folder: Path, title: str) -> str:
    paths = filter(Path.exists, (folder / "architecture.png", folder / "alpha.png"))
    image = '<img alt="{}" style="max-width:100%" src="{}">'
    images = (image.format(path.stem, embedded(path.read_bytes())) for path in paths)
    return "<br>".join([f"<b>{html.escape(title)}</b>", *images])
