"""What is known of each node or edge, and its form for a network, fitted on training data."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lrgnn.core.errors import UserError
from lrgnn.core.rules import READING, rules_of

MAX_WIDTH = 20_000
LARGEST = float(np.finfo(np.float32).max)  # that a network can take
_BLUR = 1e-4  # of a column's span
_NARROW = 0.1  # A network hardly sees a column that spans less.
_FAR = 3  # So many spans beyond the training range, a value is cut off and counts as unseen.


@dataclass(frozen=True, eq=False)
class Features:
    labels: NDArray[np.integer]  # [rows, kinds of label], as they were read
    values: NDArray[np.floating]  # NaN where missing; [rows, kinds of value]

    @classmethod
    def of(
        cls, rows: int, labels: np.ndarray | None = None, values: np.ndarray | None = None
    ) -> Self:
        """Either part may be absent, or a single column."""

        def table(part: np.ndarray | None, empty: type) -> np.ndarray:
            if part is None:
                return np.empty((rows, 0), empty)
            return part[:, None] if part.ndim == 1 else part

        values = table(values, np.float32)
        return cls(
            table(labels, np.int64),
            values if values.dtype == np.float32 else values.astype(float, copy=False),
        )

    def narrowed(self, always: bool = False) -> "Features":
        """In single precision, unless that would blur the differences within a column."""
        if self.values.dtype == np.float32 or not self.values.size:
            return Features(self.labels, self.values.astype(np.float32, copy=False))
        with np.errstate(over="ignore", invalid="ignore"):
            single = self.values.astype(np.float32)
            errors = np.fmax.reduce(np.abs(single - self.values), axis=0)
        spans = np.fmax.reduce(self.values, axis=0) - np.fmin.reduce(self.values, axis=0)
        blurred = (errors > _BLUR * spans) & (spans > 0) | np.isinf(errors)
        return Features(self.labels, single) if always or not blurred.any() else self

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(self.labels[rows], self.values[rows])

    @property
    def columns(self) -> tuple[int, int]:
        return self.labels.shape[1], self.values.shape[1]


@dataclass(frozen=True)
class Encoding:
    """Each label one-hot, then a flag for each value that can be missing, then the values."""

    vocabularies: tuple[tuple[int, ...], ...]
    means: tuple[float, ...]
    scales: tuple[float, ...]
    degrees: bool = False  # The one label is the degree, which stands in where there is no other.

    gaps: tuple[int, ...] = ()  # the values that training had missing somewhere
    limits: tuple[tuple[float, ...], ...] = ()  # each value's lowest, and then its highest

    @classmethod
    def fit(cls, features: Features, degrees: bool = False, reading: int = READING) -> Self:
        vocabularies = tuple(tuple(np.unique(column).tolist()) for column in features.labels.T)
        values = features.values
        means, scales = np.zeros(values.shape[1]), np.ones(values.shape[1])
        # Columns within [0, 1] are flags or shares, often sparse, and best left so.
        if (wide := ~((values >= 0) & (values <= 1)).all(axis=0)).any():
            known = (
                np.ma.masked_invalid(values[:, wide]) if np.isnan(values).any() else values[:, wide]
            )
            spreads = np.ma.filled(known.std(axis=0, dtype=np.float64), 0)
            means[wide] = np.ma.filled(known.mean(axis=0, dtype=np.float64), 0)
            scales[wide] = np.where(spreads > 0, spreads, 1)
        if rules_of(reading).narrow_columns_scaled and values.size:
            lowest, spans = values.min(axis=0), np.ptp(values, axis=0)
            narrow = ~wide & (spans > 0) & (spans < _NARROW)
            means[narrow], scales[narrow] = lowest[narrow], spans[narrow]
        encoding = cls(vocabularies, tuple(means.tolist()), tuple(scales.tolist()), degrees)
        if rules_of(reading).gaps_and_limits and values.size:
            gaps = tuple(np.flatnonzero(np.isnan(values).any(axis=0)).tolist())
            encoding = replace(encoding, gaps=gaps, limits=_limits(values))
        if encoding.width > MAX_WIDTH:
            raise UserError(
                f"The features take {encoding.width:,} columns, past the limit of {MAX_WIDTH:,}. "
                "Each different label takes one; give measurements as decimal attributes."
            )
        return encoding

    @classmethod
    def one_hot(cls, features: Features, reading: int) -> Self:
        """The values stay as they are."""
        fitted, values = cls.fit(features, reading=reading), features.values.shape[1]
        return replace(fitted, means=(0.0,) * values, scales=(1.0,) * values, limits=())

    def without_last(self, values: int) -> Self:
        """Its `columns` are those of the input, to which lrgnn adds so many values."""
        return replace(self, means=self.means[: len(self.means) - values])

    @property
    def columns(self) -> tuple[int, int]:
        return len(self.vocabularies), len(self.means)

    @property
    def label_width(self) -> int:
        return sum(map(len, self.vocabularies))

    @property
    def width(self) -> int:
        return self.label_width + len(self.gaps) + len(self.means)

    def codes(self, features: Features) -> NDArray[np.int32]:
        """Each label's place among the one-hot columns.

        An unseen degree takes that of the nearest known one. Any other unseen label gets
        `label_width`, which stands for all zeros.
        """
        codes, first = np.empty(features.labels.shape, np.int32), 0
        for kind, vocabulary in enumerate(map(np.array, self.vocabularies)):
            labels = features.labels[:, kind]
            nearest = np.searchsorted((vocabulary[:-1] + vocabulary[1:]) // 2, labels)
            codes[:, kind] = first + nearest
            if not self.degrees:
                codes[~np.isin(labels, vocabulary), kind] = self.label_width
            first += len(vocabulary)
        return codes

    def standardised(self, features: Features) -> NDArray[np.float32]:
        """The flags and the values. Beside its flag, a missing value is the mean."""
        values, missing = features.values, np.isnan(features.values)
        if self._is_far(values).any():
            values = values.clip(self.limits[0], self.limits[1])
        if any(self.means) or not set(self.scales) <= {1}:
            values = (values - self.means) / self.scales
        with np.errstate(over="ignore"):  # It shows in the logits, and is reported there.
            values = values.astype(np.float32, copy=False)
        values = np.where(missing, np.float32(0), values) if missing.any() else values
        return np.hstack([missing[:, self.gaps], values]) if self.gaps else values

    def _is_far(self, values: np.ndarray) -> NDArray[np.bool_]:
        lowest, highest = self.limits or (-np.inf, np.inf)
        return (values < np.array(lowest)) | (values > np.array(highest))

    def dense(self, features: Features) -> NDArray[np.float32]:
        labels = np.zeros((len(features.labels), self.label_width + 1), np.float32)
        np.put_along_axis(labels, self.codes(features), 1, axis=1)
        return np.hstack([labels[:, :-1], self.standardised(features)])

    def unseen(self, features: Features) -> NDArray[np.bool_]:
        """For each row, whether it has a label, a gap or a far value that training had not."""
        unseen = np.delete(np.isnan(features.values), self.gaps, axis=1).any(axis=1)
        unseen |= self._is_far(features.values).any(axis=1)
        for labels, vocabulary in zip(features.labels.T, self.vocabularies, strict=True):
            unseen |= ~np.isin(labels, vocabulary)
        return unseen


def _limits(values: np.ndarray) -> tuple[tuple[float, ...], ...]:
    ends = (np.nan_to_num(each.reduce(values, axis=0)) for each in (np.fmin, np.fmax))
    lowest, highest = (end.astype(float) for end in ends)
    reach = _FAR * np.where(highest > lowest, highest - lowest, np.maximum(1, np.abs(lowest)))
    return tuple((lowest - reach).tolist()), tuple((highest + reach).tolist())
