"""Texts as numbered words, and the words that a network knows."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

# English clitics stand alone, as in SST; so does each Chinese or Japanese character.
_TOKEN = re.compile(r"n't\b|'(?:s|re|ve|ll|d|m)\b|\w+(?=n't\b)|[^\W\u3040-\u9fff]+|\S")


def tokenise(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'"))


@dataclass(frozen=True, eq=False)
class Text:
    """All the texts of a dataset, end to end."""

    words: Sequence[str]
    tokens: NDArray[np.int32]  # places in `words`
    max_length: int  # Texts were cut to it.
    vocabulary_size: int = 0
    vectors: NDArray[np.float32] | None = None  # [words, width]
    vectors_only: bool = False
    min_texts: int = 1

    @classmethod
    def join(cls, texts: Iterable[Sequence[str]], max_length: int) -> tuple[Self, np.ndarray]:
        """The texts, and the length of each."""
        places: defaultdict[str, int] = defaultdict(count().__next__)
        tokens, sizes = array("i"), array("q")
        for text in texts:
            tokens.extend(map(places.__getitem__, text[:max_length]))
            sizes.append(min(len(text), max_length))
        return cls(tuple(places), np.asarray(tokens), max_length), np.asarray(sizes)


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]
    max_length: int
    vector_width: int
    vectors_only: bool = False
    # A saved model has them among its weights.
    vectors: Annotated[Any, Field(exclude=True)] = field(default=None, compare=False)

    @classmethod
    def fit(cls, text: Text, training: NDArray[np.bool_], groups: np.ndarray) -> Self:
        """The commonest words among the tokens that `training` marks. `groups` has each token's.

        A word that is only its given vector needs no training, so the others that have one follow.
        """
        counts = np.bincount(text.tokens[training], minlength=len(text.words))
        order, usable = (-counts).argsort(kind="stable"), counts > 0
        if text.vectors_only and text.vectors is not None:
            usable = np.count_nonzero(text.vectors, axis=1) > 0
        if text.min_texts > 1:
            pairs = np.unique(groups[training] * len(counts) + text.tokens[training])
            usable &= np.bincount(pairs % len(counts), minlength=len(counts)) >= text.min_texts
            spellings = np.array(text.words)  # The order of appearance would spell out the texts.
            order = np.lexsort((spellings, -counts))
        kept = order[usable[order]][: text.vocabulary_size]
        words = tuple(text.words[place] for place in kept)
        if text.vectors is None:
            return cls(words, text.max_length, 0)
        return cls(
            words, text.max_length, text.vectors.shape[1], text.vectors_only, text.vectors[kept]
        )

    def codes(self, text: Text) -> NDArray[np.int32]:
        """Each token's place among the words. Unknown ones come after the last."""
        places = {word: place for place, word in enumerate(self.words)}
        return np.array([places.get(w, len(places)) for w in text.words], np.int32)[text.tokens]
