"""Small data, and the product driven as a user drives it."""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import lrgnn
from lrgnn.applied.inputs import predict
from lrgnn.config.builtins import builtins
from lrgnn.config.compose import configure, typed
from lrgnn.config.settings import ModelConfig
from lrgnn.data.batching import GraphStore
from lrgnn.data.features.encoding import Features
from lrgnn.data.features.vocabulary import Text
from lrgnn.data.graphs import Graphs
from lrgnn.data.groups import with_groups
from lrgnn.data.targets import class_labels
from lrgnn.method.alpha import to_mixture
from lrgnn.run.command import train
from lrgnn.run.prepared import Invocation
from lrgnn.run.splitting import choose_splits
from lrgnn.train.learner import FitContext, make_learner

ROOT = Path(__file__).parents[1]
PROGRAM = [sys.executable, str(ROOT / "run.py")]
DEFAULTS = configure()
AGGREGATORS, MERGES, READOUTS = (builtins(group) for group in ("aggregator", "merge", "readout"))
TINY = ["budget=smoke", "ops=2", "dataset.batch_size=256", "logger=none", "device=cpu"]
TINY += ["tune.trials=1", "search.incumbents=false", "protocol=holdout", "protocol.control=null"]
FEW_OPS = "merge=[sum,att]", "readout=[gsum,gmax]"  # for a test that is not about the ops
SEVERAL_STEPS = "dataset.batch_size=96"  # in an epoch, where TINY has only one


def run_here(out, *overrides, cores=1):
    """A tiny run in this process, which spares the seconds that importing torch takes."""
    config = configure(*TINY, f"out='{out}'", *overrides)
    train(config, Invocation("python run.py " + " ".join(overrides), cores))
    return read(out / "result.json") if (out / "result.json").exists() else None


def predict_here(checkpoint, source, *overrides, **reading):
    output = source.parent / "predicted.csv"
    paths = {"checkpoint": checkpoint, "input": source, "output": output}
    predict(configure("command=predict", *overrides, *(typed(*pair) for pair in paths.items())))
    return pd.read_csv(output, **reading)


def learner_of(*overrides):
    config = configure(*overrides)
    return make_learner(config.model, config.train).configured(config)


def in_space(space, architecture=None, **settings):
    """A learner of that space, with small networks."""
    name = "autoattend" if hasattr(space, "pool") else "lrgnn"
    settings = ModelConfig(**DEFAULTS.model.model_dump() | {"name": name} | settings)
    learner = replace(
        make_learner(settings, DEFAULTS.train), space=space, architecture=architecture
    )
    return learner.with_training(hidden=8)


def context_of(graphs, fold, folder=Path("unused")):
    return FitContext(GraphStore(graphs, "cpu"), fold, 0, folder)


def command(*arguments, prefix=(), **options):
    words = [*prefix, *PROGRAM, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=240, **options)


def read(path):
    return json.loads(path.read_text())


def grouped(graphs, **settings):
    return with_groups(graphs, DEFAULTS.dataset.model_copy(update=settings))


def splits_of(graphs, protocol, *options):
    """As a run draws them."""
    config = configure("dataset=memory", f"protocol={protocol}", *options)
    selections, _ = choose_splits(config, with_groups(graphs, config.dataset))
    return [split for each in selections for split in each.splits.values()]


def random_molecules(count, seed=0, pieces=("C", "CC", "N", "O", "C(C)", "C(=O)", "S", "C(F)")):
    """Different ones, with random labels."""
    from rdkit import Chem

    random, found = np.random.default_rng(seed), {}
    while len(found) < count:
        chain = "".join(random.choice(pieces, random.integers(3, 8)))
        found[Chem.CanonSmiles(f"C{chain}C")] = None
    return pd.DataFrame({"smiles": list(found), "hit": random.permutation(count) % 2})


def fit_here(data, out, **options):
    quick = {"budget": "smoke", "cores": 1, "device": "cpu", "tune.trials": 0}
    if options.get("model") == "trees":
        quick["model.learners.boosted_trees.rounds"] = 40
    return lrgnn.fit(data, out=out, **quick | options)


def parts_of(model):
    """The rows that trained, validated and tested its first split."""
    split = read(model.folder / "splits.json")["splits"][0]
    return *split["model_selection"][0].values(), split["test"]


def repeatable_result(folder):
    """A run's result, without how long it took or how it was started."""
    result = read(folder / "result.json")
    return {key: result[key] for key in result.keys() - {"seconds", "command", "cores"}}


def findings(folder):
    """All that a run with a search found."""
    return repeatable_result(folder), (folder / "alpha.csv").read_text()


def random_graph_list(seed, sizes=(1, 2, 14, 7, 3, 11), labels=3):
    """For each graph: (node labels, undirected edges [2, edges]). Some nodes are isolated."""
    random = np.random.default_rng(seed)
    return [
        (random.integers(labels, size=n), np.argwhere(np.triu(random.random((n, n)) < 0.3, 1)).T)
        for n in sizes
    ]


def colour_histogram(labels, edges, iterations):
    """The Weisfeiler-Lehman test written plainly, with colours as nested tuples."""
    pairs = [*edges.T.tolist(), *edges[::-1].T.tolist()]
    colours, histogram = labels.tolist(), Counter(labels.tolist())
    for _ in range(iterations):
        colours = [
            (colour, tuple(sorted(colours[b] for a, b in pairs if a == node)))
            for node, colour in enumerate(colours)
        ]
        histogram.update(colours)
    return histogram


def join(graph_list, targets=None):
    sizes = np.array([len(labels) for labels, _ in graph_list])
    starts = sizes.cumsum() - sizes
    edges = np.hstack([edges + start for (_, edges), start in zip(graph_list, starts, strict=True)])
    targets = np.arange(len(sizes)) % 2 if targets is None else targets
    nodes = Features.of(sizes.sum(), np.concatenate([labels for labels, _ in graph_list]))
    both_ways = np.hstack([edges, edges[::-1]])
    return Graphs.from_edges("toy", sizes, both_ways, class_labels(targets), nodes)


def chains(count, nodes):
    path = np.stack([np.arange(nodes - 1), np.arange(1, nodes)])
    return join([(np.zeros(nodes, int), path)] * count)


def join_texts(texts, size=100):
    text, sizes = Text.join([each.split() for each in texts], 100)
    labels = class_labels(np.arange(len(sizes)) % 2)
    return Graphs.from_text("toy", replace(text, vocabulary_size=size), sizes, labels)


def whole_batch(graphs, device="cpu", only=None):
    return GraphStore(graphs, device).batch(np.array(only or range(len(graphs))))


def random_architecture(space, seed):
    random = np.random.default_rng(seed)
    return space.sample(lambda decision: str(random.choice(decision.options)))


def soft_mixture(alpha, threshold=0.0):
    noise = torch.from_numpy(np.random.default_rng(0).gumbel(size=alpha.logits.shape))
    rows = alpha.by_decision((alpha.logits + noise.to(alpha.logits)) / 0.5)
    return to_mixture({k: row.softmax(0) for k, row in rows.items()}, alpha.options, threshold)


def stock_lstm_weights(scorer):
    """Our LSTM's weights under the names and gate order of JumpingKnowledge."""
    width = scorer.width
    order = torch.arange(4 * width).view(4, width)[[0, 1, 3, 2]].flatten()
    weights = {"att.weight": scorer.score_weight.view(1, -1)}
    for direction, suffix in enumerate(["l0", "l0_reverse"]):
        weights |= {
            f"lstm.weight_ih_{suffix}": scorer.input_weight.chunk(2)[direction][order],
            f"lstm.weight_hh_{suffix}": scorer.state_weight[direction][order],
            f"lstm.bias_ih_{suffix}": scorer.bias[direction, order, 0],
            f"lstm.bias_hh_{suffix}": scorer.bias.new_zeros(4 * width),
        }
    return weights


def many_tu_files():
    """No two are alike, so that a split can keep copies together."""
    return tu_files(sizes=20)


def tu_files(name="TOY", graphs=40, sizes=4):
    """Paths (class 1) and rings (class -1) of 3 to 6 nodes, as file name -> text."""
    edges, indicator, first = [], [], 1
    for graph in range(graphs):
        size = 3 + graph // 2 % sizes
        for step in range(size - graph % 2):
            a, b = first + step, first + (step + 1) % size
            edges += [f"{a}, {b}", f"{b}, {a}"]
        indicator += [graph + 1] * size
        first += size
    parts = {
        "A": edges,
        "graph_indicator": indicator,
        "graph_labels": [graph % 2 * 2 - 1 for graph in range(graphs)],
        "node_labels": [node % 3 * 5 for node in range(len(indicator))],
    }
    return {f"{name}_{part}.txt": "".join(f"{v}\n" for v in rows) for part, rows in parts.items()}


def molecule_rows():
    """60 molecules on 15 scaffolds. Those with oxygen are active; size counts the tail's atoms."""
    cores = ["C1" + "C" * size + "1" for size in range(2, 12)]
    cores += ["c1ccccc1", "c1ccncc1", "c1ccsc1", "C1CCNCC1", "c1ccc2ccccc2c1"]
    return [
        (tail + core, "active" if "O" in tail else "inactive", str(len(tail) + 0.25 * number))
        for number, core in enumerate(cores)
        for tail in ("C", "CCC", "OC", "OCCC")
    ]


def molecule_table():
    return "".join(",".join(row) + "\n" for row in [("smiles", "hit", "size"), *molecule_rows()])


def review_table():
    rows = [
        f"{article} {thing} {verb} {word},{mood}\n"
        for article in ("The", "This")
        for thing in ("film", "plot", "cast", "music", "end")
        for verb in ("is", "was", "seems so")
        for word, mood in [("good", "glad"), ("bad", "sad")]
    ]
    return "text,mood\n" + "".join(rows)


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder
