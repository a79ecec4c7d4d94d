"""Labelled texts: SST's trees, the corpora of Zhang, Zhao and LeCun (2015), and users' tables."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from lrgnn.applied.readers.labelled_rows import Examples, open_table, read_labelled
from lrgnn.applied.readers.tables import Table
from lrgnn.applied.readers.word_vectors import load_vectors
from lrgnn.config.settings import DatasetConfig
from lrgnn.core.errors import UserError, counted
from lrgnn.core.task import Classification
from lrgnn.data.features.vocabulary import Text, tokenise
from lrgnn.data.graphs import Graphs, Labels
from lrgnn.data.readers.downloads import find_file, own_path

_SST_FILE = "trainDevTestTrees_PTB.zip"
_SENTIMENTS = "very negative", "negative", "neutral", "positive", "very positive"
_TREE = re.compile(r"\(([0-4]) ([^()]*)|\)")
_Span = tuple[tuple[str, ...], int]


def parse(text: str) -> list[str] | str:
    """The tokens, or why there are none."""
    return tokenise(text) or "the text is empty"


def read_own_texts(config: DatasetConfig, frame: pd.DataFrame | None = None) -> Graphs:
    def join(name: str, texts: Sequence[list[str]], labels: Labels) -> Graphs:
        return _finish(config, name, *Text.join(texts, config.max_length), labels)

    return read_labelled(Examples(open_table(config, frame), parse, join), config)


def examples_to_predict(table: Table, max_length: int) -> Examples:
    def join(name: str, texts: Sequence[list[str]], labels: Labels) -> Graphs:
        return Graphs.from_text(name, *Text.join(texts, max_length), labels)

    return Examples(table, parse, join)


def read_sst(config: DatasetConfig) -> Graphs:
    """Every distinct span of the training trees trains. Whole sentences validate and test."""
    path = Path(config.path or find_file("sst", _SST_FILE, config.url, _read_trees)).expanduser()
    train, *others = _read_trees(path)
    parts = [list(dict.fromkeys(span for tree in train for span in tree))]
    parts += [[tree[-1] for tree in trees] for trees in others]
    classes: tuple[str, ...] = _SENTIMENTS
    if config.source == "sst2":
        parts = [[(words, int(y > 2)) for words, y in part if y != 2] for part in parts]
        classes = _SENTIMENTS[1::2]
    spans = [span for part in parts for span in part]
    labels = Labels(Classification("label", classes), np.array([y for _, y in spans]))
    joined = Text.join((words for words, _ in spans), config.max_length)
    return _split(_finish(config, str(config.name), *joined, labels), list(map(len, parts)))


def _read_trees(path: Path) -> list[list[list[_Span]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            parts = [archive.read(f"trees/{p}.txt").decode() for p in ("train", "dev", "test")]
        return [[list(_spans(t)) for t in part.split("\n") if t.strip()] for part in parts]
    except (zipfile.BadZipFile, zlib.error, LookupError, ValueError) as error:
        raise UserError(f"{path} is not SST's {_SST_FILE} ({error}). Replace it.") from None


def _spans(tree: str) -> Iterator[_Span]:
    """Each subtree with its label, the whole last."""
    words: list[str] = []
    opened = []
    for label, leaf in _TREE.findall(tree):
        if label:
            opened.append((len(words), int(label)))
            words += _leaf_tokens(leaf)
        else:
            start, sentiment = opened.pop()
            yield tuple(words[start:]), sentiment


@cache
def _leaf_tokens(leaf: str) -> list[str]:
    for escape, character in {"-LRB-": "(", "-RRB-": ")", "``": '"', "''": '"', "\\": ""}.items():
        leaf = leaf.replace(escape, character)
    return tokenise(leaf)


def read_corpus(config: DatasetConfig) -> Graphs:
    """train.csv and test.csv, with no header: a class number from 1, then columns of text."""
    name = str(config.name)
    folder = Path(config.path).expanduser() if config.path else own_path(f"{name}_csv", "")
    if folder is None or not folder.is_dir():
        raise UserError(
            f"{name} is not downloaded for you. Give the folder with its train.csv and test.csv "
            f"as dataset.path=, or put it at {name}_csv in the folder that LRGNN_DATA names."
        )
    numbers: list[list[int]] = [[], [], []]

    def texts() -> Iterable[list[str]]:
        for file, found in ("train.csv", numbers[0]), ("test.csv", numbers[2]):
            table = Table.without_header(folder / file)
            for line, (label, *cells), problem in table.rows():
                if problem or not re.fullmatch(r"\s*[1-9][0-9]{0,2}\s*", label):
                    raise table.error(line, problem or "expected a class number from 1, then text")
                found.append(int(label) - 1)
                # The files write a line break as a backslash, with or without an n.
                yield tokenise(re.sub(r"\\n?", " ", " ".join(cells))) or ["."]

    joined = Text.join(texts(), config.max_length)
    targets, names = np.array(numbers[0] + numbers[2]), folder / "classes.txt"
    classes = [str(number + 1) for number in range(targets.max() + 1)]
    if names.exists():
        named = [name.strip() for name in names.read_text("utf-8-sig").strip().splitlines()]
        if len(named) < len(classes):
            raise UserError(f"{names} names {len(named)} classes, and there are {len(classes)}.")
        classes = named
    labels = Labels(Classification("label", tuple(classes)), targets)
    return _split(_finish(config, name, *joined, labels), list(map(len, numbers)))


def _finish(
    config: DatasetConfig, name: str, text: Text, sizes: np.ndarray, labels: Labels
) -> Graphs:
    vectors = load_vectors(config.vectors, text.words) if config.vectors else None
    text = replace(text, vocabulary_size=config.vocabulary, min_texts=config.min_texts)
    text = replace(text, vectors=vectors, vectors_only=config.vectors_only)
    cut = int((sizes == config.max_length).sum())
    note = f"{counted(cut, 'text')} reached dataset.max_length={config.max_length}; the rest is cut"
    return Graphs.from_text(name, text, sizes, labels).with_source(notes=((note,) if cut else ()))


def _split(graphs: Graphs, sizes: Sequence[int]) -> Graphs:
    train, validation, test = np.split(np.arange(len(graphs)), np.cumsum(sizes[:2]))
    return replace(graphs, official_split=(train, validation, test))
