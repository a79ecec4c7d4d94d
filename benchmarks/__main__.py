"""Print the tables of time and memory: python -m benchmarks [--device cuda] [PART ...]"""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import torch

from benchmarks import measure

PROGRAM = sys.executable, str(Path(__file__).parents[1] / "run.py")
AUTHORS = ("experiment=authors",)
COLD = "search.temperature=[0.25,0.25]", "search.patience=0"  # as in most epochs of a search
Rows = Iterator[tuple[str, ...]]


def search(device: str) -> Rows:
    yield "Search epoch, Full B8C1", "Seconds", "Against the baseline", "Peak GB"
    plain = _apart(measure.plain_search, device)

    def row(name: str, figures: measure.Figures) -> tuple[str, ...]:
        seconds, peak = figures["seconds"], figures["gigabytes"]
        return name, f"{seconds:.1f}", f"{plain['seconds'] / seconds:.1f}x", f"{peak:.1f}"

    yield row(f"Baseline, {plain['parameters'] / 1e6:.2f} M parameters", plain)
    yield row("The same model", _apart(measure.search_steps, device, *AUTHORS))
    yield row(
        "`search=gumbel`, every option computed",
        _apart(measure.search_steps, device, "search.threshold=0"),
    )
    default = _apart(measure.search_epochs, device)
    ends = f"from {default['first']:.1f} s when hot to {default['last']:.1f} s when cold"
    yield row(f"`search=gumbel` ({ends})", default)
    yield row("`search=policy`", _apart(measure.search_epochs, device, "search=policy"))


def finetune(device: str) -> Rows:
    yield "Fine-tuning epoch, published NCI109 architecture", "Seconds", "Against the baseline"
    plain = _apart(measure.plain_finetune, device)["seconds"]
    folds = _apart(measure.finetune_folds, device)
    for name, seconds in {
        "Baseline": plain,
        "The same model": _apart(measure.finetune_steps, device, AUTHORS[0])["seconds"],
        "Default model, one fold at a time": _apart(measure.finetune_steps, device)["seconds"],
        f"Ten folds side by side, in {folds['ratio']:.1f} times the time of one": folds["seconds"],
    }.items():
        yield name, f"{seconds:.2f}", f"{plain / seconds:.1f}x"


def memory(device: str) -> Rows:
    yield "Searching Full on DD", "Peak GB of host memory, all processes"
    # The first epoch is the hottest, and so computes most.
    one_epoch = "search.epochs=1", "search.patience=0"
    search = "dataset=dd", "command=search", *one_epoch, f"device={device}"
    for name, ops, seeds in ("gumbel", 16, 2), ("gumbel", 32, 1), ("policy", 32, 1):
        options = f"search={name}", f"ops={ops}", f"search.seeds={seeds}"
        _, peak = _cost(*search, *options, "search.candidate_epochs=1")
        yield f"`{' '.join(options)}`", f"{peak:.2f}"


def graphs(device: str) -> Rows:
    yield "Graphs", "Seconds a search epoch", "Ratio", "Peak GB"
    still = *COLD, "search.alpha_lr=[1e-9,0]"
    once = _apart(measure.search_epochs, device, *still, "search.epochs=10")
    tenfold = _apart(measure.search_epochs, device, *still, "search.epochs=1", copies=10)
    for name, figures in ("NCI109", once), ("NCI109 ten times over", tenfold):
        seconds, peak = figures["seconds"], figures["gigabytes"]
        yield name, f"{seconds:.1f}", f"{seconds / once['seconds']:.1f}", f"{peak:.2f}"


def growth(device: str) -> Rows:
    yield "`ops`", "Full", "Repeat", "Diverse"

    def cell(variant: str, ops: int) -> str:
        options = f"variant={variant}", f"ops={ops}", *COLD, "search.epochs=1"
        figures = _apart(measure.search_epochs, device, *options)
        return f"{figures['seconds']:.1f} s, {figures['gigabytes']:.2f} GB"

    for ops in 4, 8, 16, 32:
        yield str(ops), *(cell(variant, ops) for variant in ("full", "repeat", "diverse"))


def arithmetic(device: str) -> Rows:
    yield "Matrix products", "GFLOP/s"
    default = _apart(measure.arithmetic, device)
    yield "The machine, on 2048 x 2048 matrices", f"{default['large']:.0f}"
    yield "The machine, on one layer's 3800 x 64 by 64 x 64", f"{default['layer']:.0f}"
    same = _apart(measure.arithmetic, device, *AUTHORS)
    yield "Whole search steps, the same model", f"{same['steps']:.0f}"
    yield "Whole search steps, default", f"{default['steps']:.0f}"


def startup(device: str) -> Rows:
    yield "Command", "Seconds, median of 5"
    for option in "--help", "opz=8", "dataset=nci190", "ops=0":
        seconds = []
        for _ in range(5):
            started = time.perf_counter()
            done = subprocess.run([*PROGRAM, option], capture_output=True, text=True, check=False)
            seconds.append(time.perf_counter() - started)
            if done.returncode and not done.stderr.startswith("Error: "):
                raise RuntimeError(done.stderr)
        yield f"`python run.py {option}`", f"{median(seconds):.2f}"


def _apart(function: Callable[..., measure.Figures], *args: Any, **kwargs: Any) -> measure.Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def _cost(*options: str) -> tuple[float, float]:
    """Seconds, and the peak GB of all its processes."""
    peak, started = 0, time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        words = [*PROGRAM, *options, "logger=none", "protocol=holdout", f"out='{scratch}'"]
        process = psutil.Popen(words, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = process, *process.children(recursive=True)
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.25)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return time.perf_counter() - started, peak / 1e9


def main() -> None:
    parts = {f.__name__: f for f in (search, finetune, memory, graphs, growth, arithmetic, startup)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    print(f"torch {torch.__version__}, {measure.CORES} cores, device {arguments.device}")
    for part in arguments.parts or parts:
        print()
        for number, row in enumerate(parts[part](arguments.device)):
            print(
                f"| {' | '.join(row)} |" + ("" if number else "\n|" + " --- |" * len(row)),
                flush=True,
            )


if __name__ == "__main__":
    main()
