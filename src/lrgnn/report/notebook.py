"""How a model shows itself in a notebook."""

import base64
import html
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lrgnn.report.text import mean_and_deviation, unit


class DrawnArchitecture(dict[str, Any]):
    def __init__(self, described: Mapping[str, Any], picture: Path) -> None:
        super().__init__(described)
        self._picture = picture

    def _repr_png_(self) -> bytes | None:
        return self._picture.read_bytes() if self._picture.exists() else None


def headline(result: Mapping[str, Any]) -> str:
    words, metric = f"{result['method']} on {result['dataset']['name']}", result["metric"]
    if "test" not in result:
        return f"{words}, with no test score"
    score = mean_and_deviation(result["test"], metric) + unit(metric)
    return f"{words}, test {metric} {score} under protocol={result['protocol']}"


def notebook_view(folder: Path, title: str) -> str:
    pictures = [
        path for name in ("architecture", "alpha") if (path := folder / f"{name}.png").exists()
    ]
    images = (
        f'<img alt="{path.stem}" style="max-width:100%" '
        f'src="data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}">'
        for path in pictures
    )
    return "<br>".join([f"<b>{html.escape(title)}</b>", *images])
