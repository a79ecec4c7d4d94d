"""Vectors for a dataset's words: from a GloVe file, or a Hugging Face model's embedding table."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from lrgnn.core.errors import UserError, first_line

_TABLES = "word_embeddings.weight", "wte.weight", "embed_tokens.weight", "shared.weight"
_FILES = "tokenizer.json", "model.safetensors"


def load_vectors(source: str, words: Sequence[str]) -> NDArray[np.float32]:
    """[words, width], scaled so that the entries have variance 1. A word without one has zeros."""
    path = Path(source).expanduser()
    is_file = path.is_file() or path.suffix in (".txt", ".vec", ".zip")
    vectors = _read_glove(path, words) if is_file else _read_model(source, words)
    if not (known := vectors.any(axis=1)).any():
        raise UserError(f"{source} has a vector for none of the dataset's words.")
    return vectors / vectors[known].std()


def _read_glove(path: Path, words: Sequence[str]) -> NDArray[np.float32]:
    places = {word: place for place, word in enumerate(words)}
    vectors = np.zeros((len(words), 0), np.float32)
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                word, _, rest = line.rstrip().partition(" ")
                if not vectors.size and " " in rest:  # word2vec's form starts with two counts
                    vectors = np.zeros((len(words), len(rest.split())), np.float32)
                place = places.get(word.lower())  # Of its spellings, the first is the commonest.
                if place is None or not vectors.size or vectors[place].any():
                    continue
                if len(cells := rest.split()) > vectors.shape[1]:
                    continue  # The largest GloVe has entries of several words.
                try:
                    vectors[place] = np.asarray_chkfinite(cells, np.float32).reshape(
                        vectors.shape[1]
                    )
                except ValueError:
                    wanted = f"a word and {vectors.shape[1]} finite numbers"
                    raise UserError(f"{path}, line {number}: expected {wanted}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. If it is an archive, unpack it.") from None
    return vectors


def _read_model(name: str, words: Sequence[str]) -> NDArray[np.float32]:
    """A word's vector is the mean of those of its pieces. None of the model's code is run."""
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer
    except ImportError:
        raise UserError("A model's vectors need: pip install '.[hub]' in the checkout.") from None
    folder = Path(name).expanduser()
    try:
        files = [folder / f if folder.is_dir() else hf_hub_download(name, f) for f in _FILES]
        tokenizer = Tokenizer.from_file(files[0]).compile()
        with safe_open(files[1], "pt") as weights:
            keys = [key for key in list(weights.keys()) if key.endswith(_TABLES)]
            table = weights.get_tensor(keys[0]).float().numpy()
    except Exception as error:  # The hub, its HTTP client and the tokenizer share no base class.
        raise UserError(
            f"dataset.vectors={name} is not a GloVe file, nor a model with {' and '.join(_FILES)} "
            f"that holds an embedding table ({first_line(error)})."
        ) from None
    spaced = [f" {word}" for word in words]  # as within a sentence
    pieces = tokenizer.encode_batch(spaced, add_special_tokens=False, padding=None)
    return np.stack([table[each.ids].sum(axis=0) / max(1, len(each.ids)) for each in pieces])
