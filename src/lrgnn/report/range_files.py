"""The picture and the page of command=range."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lrgnn.core.files import write_atomically
from lrgnn.report.plots import BLUE, RED, literal, to_png, write_picture
from lrgnn.report.text import render


def range_in_words(result: Mapping[str, Any]) -> str:
    depth, deepest = result["range"]["depth"], result["range"]["scores"][-1]["depth"]
    if depth == 0:
        return f"The edges do not help: no depth up to {deepest} is clearly better than depth 0."
    more = " That is the limit, so try a larger ops=." * (depth == result["config"]["ops"])
    return f"Depth {depth} is the smallest that is as good as any.{more}"


def write_range_files(folder: Path, result: Mapping[str, Any]) -> None:
    found, figure = result["range"], Figure(figsize=(6, 3.6), layout="constrained")
    depths, means, intervals, _ = zip(*(each.values() for each in found["scores"]), strict=True)
    axes = figure.add_subplot(title=literal(result["dataset"]["name"]), xticks=depths)
    axes.fill_between(depths, *np.array(intervals).T, color=BLUE, alpha=0.2, label="95% interval")
    axes.plot(depths, means, "o-", color=BLUE, label=f"chain of {found['aggregator'].upper()}")
    enough = found["depth"]
    axes.axvline(enough, color=RED, linestyle="--", label=f"depth {enough} suffices")
    axes.set(xlabel="depth", ylabel=f"validation {result['metric']}")
    axes.legend(fontsize=8)
    write_picture(folder / "range.png", picture := to_png(figure))
    page = render("range.html", result=result, verdict=range_in_words(result), picture=picture)
    write_atomically(folder / "report.html", page)
