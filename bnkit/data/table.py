"""What every source of rows offers: its column names, and chunks of the columns asked for."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from bnkit.data.columns import Column
from bnkit.data.streams import Stream
from bnkit.errors import DataError, suggestion
from bnkit.model.labels import folded, positions_by_folded
from bnkit.model.numerals import number_of
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

CELLS_IN_A_CHUNK = 4_000_000

# The columns that a network reads, each with its variable if it has one.
Expected = Mapping[str, Variable | None]


class Places(NamedTuple):
    """Where some rows came from, for messages."""

    describe: Callable[[Any], str]
    rows: Any  # an array or an index, of whatever `describe` takes

    def of(self, row: int) -> str:
        return self.describe(self.rows[row])

    def take(self, rows: Array | slice) -> "Places":
        return Places(self.describe, self.rows[rows])


def describe_row(label: str, number: int) -> str:
    return f"{label}, row {number}"


class Chunk(NamedTuple):
    columns: dict[str, Column]
    places: Places
    dropped: Counter[str] = Counter()  # rows that were passed over, by reason
    original: Any = None  # every column as it came, in an Arrow table
    weights: Array | None = None  # None if each row counts once

    @property
    def size(self) -> int:
        return len(self.places.rows)

    @property
    def nbytes(self) -> int:
        return 16 * self.size + sum(
            codes.nbytes + len(values) * (80 if values.array.dtype == object else 16)
            for codes, values in self.columns.values()
        )

    def take(self, rows: Array) -> "Chunk":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        weights = None if self.weights is None else self.weights[rows]
        return Chunk(columns, self.places.take(rows), weights=weights)

    def numbers(self, name: str) -> Array:
        """Each of a column's values as a number, or NaN. A number that is in doubt is an error."""
        column = self.columns[name]
        doubtful = column.values.doubtful
        if doubtful and len(rows := np.flatnonzero(np.isin(column.codes, doubtful))):
            text = str(column.cell(rows[0]))
            raise DataError(
                f"{self.places.of(rows[0])}, column {name!r}: {text!r} could have a decimal "
                f"{'comma' if ',' in text else 'point'} or a thousands separator, and the other "
                "numbers do not settle which; pass decimal='.' or decimal=','"
            )
        return column.values.numbers


class Dataset(Protocol):
    label: str
    names: list[str]
    paths: frozenset[Path]  # the files that it reads

    def chunks(self, names: Sequence[str], with_original: bool = False, results: int = 0) -> Stream:
        """`results` is how many numbers each row will give, so that chunks can leave them room."""
        ...


def rows_in_a_chunk(columns: int) -> int:
    # Not a power of two, which would map the columns of one row to the same line of the cache.
    return min(max(CELLS_IN_A_CHUNK // max(columns, 1), 1000), 250_000) // 1000 * 1000


class ColumnFinder:
    """Finds a column by its exact name, or else without regard to case and stray spaces."""

    def __init__(self, names: Iterable[str], label: str) -> None:
        self._names, self._label = list(names), label
        self._exact: dict[str, list[int]] = {}
        for position, name in enumerate(self._names):
            self._exact.setdefault(name, []).append(position)

    @cached_property
    def _alike(self) -> dict[str, list[int]]:
        return positions_by_folded(self._names)

    def find(self, name: str) -> int | None:
        found = self._exact.get(name) or self._alike.get(folded(name), [])
        if len(found) > 1:
            twins = " and ".join(f"{self._names[at]!r} (column {at + 1})" for at in found)
            advice = "rename one" if number_of(name) is None else "is the header row missing?"
            raise DataError(f"{self._label}: {name!r} could be {twins}; {advice}")
        return found[0] if found else None

    def require(self, name: str, advice: str = "") -> int:
        position = self.find(name)
        if position is None:
            nearest = suggestion(name, filter(None, self._names))
            raise DataError(f"{self._label} has no column {name!r}{nearest}{advice}")
        return position
