"""Rows as the network sees them: a state's code, or nothing, for every node."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bnkit.data.columns import Values
from bnkit.data.table import Chunk, ColumnFinder, Dataset, Places
from bnkit.errors import DataError, listing, suggestion, warn
from bnkit.model.labels import canonical, folded, label_of, trimmed
from bnkit.model.model import Model
from bnkit.model.numerals import number_of
from bnkit.model.variable import LARGEST_NUMBER, UNKNOWN, UNOBSERVED, Variable
from bnkit.runtime.arrays import Array

NO_NUMBERS = np.empty((0, 0))


class Cases(NamedTuple):
    codes: Array  # (nodes, rows)
    weights: Array  # (rows,)
    places: Places
    dropped: Counter[str] = Counter()
    unknown: tuple[str, ...] = ()  # for each column, a value that was taken as missing
    numbers: Array = NO_NUMBERS  # (continuous nodes, rows) NaN where the code is UNOBSERVED

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + self.numbers.nbytes + 2 * self.weights.nbytes

    def take(self, rows: Array) -> "Cases":
        codes = np.ascontiguousarray(self.codes[:, rows])
        numbers = self.numbers.take(rows, axis=1) if len(self.numbers) else NO_NUMBERS
        return Cases(codes, self.weights[rows], self.places.take(rows), numbers=numbers)


def expected_columns(model: Model, with_weights: bool = True) -> dict[str, Variable | None]:
    variables = (node.variable for node in model.nodes if not node.variable.hidden)
    expected: dict[str, Variable | None] = {v.column or v.name: v for v in variables}
    if model.structure and not model.nodes:
        expected[model.structure.target] = None
    if with_weights and model.options.weights:
        expected.setdefault(model.options.weights, None)
    return expected


def find_columns(model: Model, table: Dataset, required: Iterable[str] = ()) -> dict[str, str]:
    """The table's column for each node that has one: its `column`, or else its own name."""
    finder, required = ColumnFinder(table.names, table.label), set(required)
    columns: dict[str, str] = {}
    named = {node.variable.column or node.name for node in model.nodes}
    for node in model.nodes:
        if node.variable.hidden:
            continue
        wanted = node.variable.column or node.name
        for name in (wanted, node.name):
            position = finder.find(name)
            # A column that is exactly another node's is not a loose spelling of this one's.
            found = None if position is None else table.names[position]
            if found is not None and (found == wanted or found not in named):
                columns.setdefault(node.name, found)
        if node.name in required and node.name not in columns:
            advice = f". Give {node.name} a `column`, a table, or `hidden: true`"
            spare = [name for name in table.names if name.strip() and name not in named]
            nearest = suggestion(wanted, spare) if spare else ""
            raise DataError(f"{table.label} has no column {wanted!r}{nearest}{advice}")
    return columns


def warn_of_unmatched(
    model: Model, table: Dataset, columns: dict[str, str], spared: Collection[str] = ()
) -> None:
    """Nodes without columns beside columns without nodes suggest a name that differs.

    The `spared` nodes need no column, and nor do those that follow from others.
    """
    absent = [
        node.variable.column or node.name
        for node in model.nodes
        if not (node.name in columns or node.name in spared)
        and not (node.variable.hidden or node.rule.is_deterministic or node.name in model.forced)
    ]
    if not absent:
        return
    used = {*map(folded, columns.values()), folded(model.options.weights or ""), ""}
    if unused := [name for name in table.names if folded(name) not in used]:
        warn(
            f"{table.label} has no column {listing(map(repr, absent))}: not observed. No node reads "
            f"its {listing(map(repr, unused))}; rename any that is meant, or leave them out"
        )


class Encoder:
    """Turns chunks into cases. With `lenient`, a value that is no state counts as missing."""

    def __init__(
        self,
        variables: Sequence[Variable],
        columns: dict[str, str],
        lenient: bool = False,
        advice: str = "",
    ) -> None:
        self._variables, self._columns = variables, columns
        self._lenient, self._advice = lenient, advice
        self._translations: dict[str, tuple[Values | None, Array | None]] = {}

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys(self._columns.values()))

    def __call__(self, chunk: Chunk) -> Cases:
        codes, unknown = np.empty((len(self._variables), chunk.size), np.int16), []
        numbers = np.empty((sum(v.is_continuous for v in self._variables), chunk.size))
        free_rows = iter(numbers)
        for variable, row in zip(self._variables, codes, strict=True):
            name = self._columns.get(variable.name)
            if variable.is_continuous:
                has_strays = _measure(variable, chunk, name, row, next(free_rows))
            else:
                has_strays = self._encode(variable, chunk, name, row)
            if has_strays and name and len(strays := np.flatnonzero(row == UNKNOWN)):
                unknown.append(self._stray(variable, chunk, name, strays))
                row[strays] = UNOBSERVED
        weights = np.ones(chunk.size) if chunk.weights is None else chunk.weights
        numbers = numbers if len(numbers) else NO_NUMBERS
        return Cases(codes, weights, chunk.places, chunk.dropped, tuple(unknown), numbers)

    def _encode(self, variable: Variable, chunk: Chunk, name: str | None, codes: Array) -> bool:
        """Fill in the codes, and return whether some may be UNKNOWN."""
        translation = None if name is None else self._translation(variable, chunk, name)
        if name is None or translation is None:
            codes[:] = UNOBSERVED if name is None else chunk.columns[name].codes
            return False
        np.take(translation, chunk.columns[name].codes, out=codes, mode="wrap")
        return UNKNOWN in translation

    def _stray(self, variable: Variable, chunk: Chunk, name: str, rows: Array) -> str:
        column = chunk.columns[name]
        value = column.cell(rows[0])
        if not self._lenient:
            more = f" ({len(rows) - 1:,} more such rows nearby)" if len(rows) > 1 else ""
            why = variable.mismatch(column.values.plain(value))
            raise DataError(
                f"{chunk.places.of(rows[0])}, column {name!r}: {why}{more}{self._advice}"
            )
        return f"{name}={label_of(value)!r}"

    def _translation(self, variable: Variable, chunk: Chunk, name: str) -> Array | None:
        """The code of each value, then of a missing cell; None if the codes are right already."""
        values, translation = self._translations.get(variable.name, (None, None))
        if variable.bins:
            chunk.numbers(name)
        if values is not chunk.columns[name].values:
            values = chunk.columns[name].values
            codes = state_codes(variable, values)
            is_right = variable.blank < 0 and np.array_equal(codes, np.arange(len(codes)))
            translation = None if is_right else np.append(codes, variable.blank).astype(np.int16)
            self._translations[variable.name] = values, translation
        return translation


def _measure(variable: Variable, chunk: Chunk, name: str | None, codes: Array, row: Array) -> bool:
    """Fill in a continuous node's codes and numbers, and return whether some code is UNKNOWN."""
    if name is None:
        codes[:], row[:] = UNOBSERVED, np.nan
        return False
    chunk.numbers(name)
    column = chunk.columns[name]
    values, numbers = column.values, measurements(variable, column.values)
    own: Array | None = None
    if variable.missing_values or not values.sum_of_squares <= LARGEST_NUMBER**2:
        others, own = np.flatnonzero(~(np.abs(numbers) <= LARGEST_NUMBER)), np.zeros(len(numbers))
        own[others] = [
            min(variable.match(values.plain(v)), UNOBSERVED) for v in values.array[others]
        ]
        numbers = np.where(own < 0, np.nan, numbers)
    if column.is_by_row:
        codes[:], row[:] = 0 if own is None else own, numbers
    else:
        np.take(np.append(numbers, np.nan), column.codes, out=row, mode="wrap")
        codes[:] = np.minimum(column.codes, 0) if own is None else np.append(own, -1)[column.codes]
    return own is not None and UNKNOWN in own


def state_codes(variable: Variable, values: Values) -> Array:
    """The code of each of a column's values. A state's own spelling wins over any number."""
    if not variable.bins:
        return np.array([variable.match(spelling(variable, values, v)) for v in values.array], int)
    numbers = measurements(variable, values)
    codes = variable.bins.locate(numbers)
    others = np.flatnonzero(np.isnan(numbers))
    codes[others] = [variable.match(spelling(variable, values, v)) for v in values.array[others]]
    return codes


def spelling(variable: Variable, values: Values, value: object) -> object:
    """The value as the variable would know it: as it is written, or as every container spells it."""
    if not isinstance(value, str) or value in variable.codes or trimmed(value) in variable.codes:
        return value
    plain = values.plain(value)
    return canonical(plain) if canonical(plain) in variable.codes else plain


def measurements(variable: Variable, values: Values) -> Array:
    """Each value as a number; NaN if it is none, or if it is a marker such as -999."""
    if not variable.missing_values:
        return values.numbers
    markers = np.array([number_of(marker) for marker in variable.missing_values], float)
    return np.where(np.isin(values.numbers, markers), np.nan, values.numbers)


def name_rows(places: Places, rows: Array) -> str:
    shown = listing(places.of(row) for row in rows[:5])
    return f"{shown} and {len(rows) - 5:,} more" if len(rows) > 5 else shown
