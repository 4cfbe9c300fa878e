"""A column as its distinct values and a code for each row, so each value is looked at once."""

import math
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bnkit.errors import DataError
from bnkit.model.numerals import is_doubtful, number_of, plain_number
from bnkit.runtime.arrays import Array

_SMALL_RANGE = 127
_SAMPLE = 32
# Digits with a comma among them, or with points where thousands would have them.
_MARKED = re.compile(
    r"^[^\S\n]*+[-+\u2212]?(?:[0-9.'\u2019 \xa0\u202f]*+,[0-9.,]++(?:[eE][+-]?[0-9]+)?"
    r"|[1-9][0-9]{0,2}(?:\.[0-9]{3})++)[^\S\n]*$",
    re.MULTILINE,
)


@dataclass(frozen=True, eq=False)
class Values:
    """A column's distinct values. Some may not occur. Measurements, which seldom repeat, may."""

    array: Array  # of numbers, or of objects
    is_categorical: bool = False  # whether the values and their order are the caller's choice
    decimal: str | None = "."  # the mark in texts such as 1.234; None if the table leaves it open
    is_respelt: bool = False  # whether 2,5 is the number 2.5 here, and not a label of its own

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def texts(self) -> list[str]:
        if self.array.dtype != object:
            return []
        return [value for value in self.array.tolist() if isinstance(value, str)]

    @property
    def depends_on_mark(self) -> bool:
        return bool(_MARKED.search("\n".join(self.texts)))

    @cached_property
    def numbers(self) -> Array:
        """Each value as a number, or NaN. Whoever relies on them must look at `doubtful` first."""
        if self.array.dtype == np.float32:  # its shortest decimal is the number that was meant
            return np.array(pa.array(self.array).cast(pa.string()).cast(pa.float64()))
        if self.array.dtype != object:
            return self.array.astype(float, copy=False)
        decimal = self.decimal or "."
        return np.array([number_of(value, decimal) for value in self.array.tolist()], float)

    @cached_property
    def sum_of_squares(self) -> float:
        """NaN if a value is no number. One quick pass tells that, and that none is huge."""
        return float(np.einsum("i,i", self.numbers, self.numbers))

    @property
    def doubtful(self) -> list[int]:
        """The values that are one number or another, by a decimal mark that nothing settles."""
        if self.decimal:
            return []
        return [at for at, v in enumerate(self.array) if isinstance(v, str) and is_doubtful(v)]

    def plain(self, value: object) -> object:
        """The value, or its number with a decimal point if that is what the column's text means."""
        if not (self.is_respelt and isinstance(value, str) and _MARKED.fullmatch(value)):
            return value
        return plain_number(value, self.decimal) or value


class Column(NamedTuple):
    codes: Array  # -1 where the cell is missing
    values: Values

    @property
    def is_by_row(self) -> bool:
        """Whether each row has a value of its own, in order."""
        return self.codes is _row_numbers(len(self.codes))

    def take(self, rows: Array | slice) -> "Column":
        return Column(self.codes[rows], self.values)

    def cell(self, row: int) -> object:
        return None if self.codes[row] < 0 else self.values.array[self.codes[row]]

    def tally(self, weights: Array | None) -> Array:
        """The weight of the rows that have each value."""
        shifted = self.codes.astype(np.intp) + 1
        return np.bincount(shifted, weights, len(self.values) + 1)[1:]


def column_of(cells: pd.Series) -> Column:
    if (numbers := measurements_in(cells)) is not None:
        return column_of_numbers(numbers)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = _plain(cells.dtype.categories)
        return Column(cells.array.codes, Values(levels, is_categorical=True))
    if cells.dtype == bool:
        return Column(cells.to_numpy().astype(np.int8), Values(np.array([False, True], object)))
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i" and len(cells):
        numbers = np.ascontiguousarray(cells.to_numpy())
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < _SMALL_RANGE:
            values = low + np.arange(high - low + 1)
            return Column((numbers - low).astype(np.int8), Values(values))
    try:
        codes, values = pd.factorize(cells)
    except (TypeError, pa.ArrowException) as error:
        raise DataError(
            f"column {cells.name!r} has cells that are not single values: {error}"
        ) from None
    return Column(narrowed(codes, len(values)), Values(_plain(values)))


def measurements_in(cells: pd.Series) -> Array | None:
    """Floats that seldom repeat. Only speed rests on this: finding the distinct ones would save nothing."""
    numbers = cells.values
    if type(numbers) is not np.ndarray or numbers.dtype != np.float64:
        return None
    first = numbers[:_SAMPLE].tolist()
    is_filled = not math.isnan(sum(first)) or 2 * sum(map(math.isnan, first)) < _SAMPLE
    is_varied = len(set(first)) == _SAMPLE and any(number % 1 > 0 for number in first)
    return numbers if is_filled and is_varied else None


def column_of_numbers(numbers: Array) -> Column:
    """NaN is a missing cell."""
    numbers = np.ascontiguousarray(numbers)
    if not math.isnan((values := Values(numbers)).sum_of_squares):
        return Column(_row_numbers(len(numbers)), values)
    filled, codes = np.flatnonzero(~np.isnan(numbers)), np.full(len(numbers), -1, np.int32)
    codes[filled] = np.arange(len(filled))
    return Column(codes, Values(numbers[filled]))


@lru_cache(maxsize=4)
def _row_numbers(count: int) -> Array:
    numbers = np.arange(count, dtype=np.int32)
    numbers.flags.writeable = False
    return numbers


def narrowed(codes: Array, count: int) -> Array:
    return codes.astype(np.min_scalar_type(-count - 1))


def _plain(values: Any) -> Array:
    kind = getattr(values.dtype, "numpy_dtype", values.dtype)
    is_numeric = isinstance(kind, np.dtype) and kind.kind in "iuf"
    array: Array = values.to_numpy(dtype=kind if is_numeric else object)
    return array
