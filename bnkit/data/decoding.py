"""From codes back to cells, in the type that the states spell or that the input's column has."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from bnkit.model.labels import canonical, label_of
from bnkit.model.numerals import number_of
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_TRUTHS = {"false": False, "true": True}


def typed_states(variable: Variable) -> Array | None:
    """The states as integers or as booleans, if they all spell such."""
    if all(map(_INTEGER.fullmatch, variable.states)):
        return np.array(list(map(int, variable.states)))
    truths = [_TRUTHS.get(canonical(state)) for state in variable.states]
    return None if None in truths or len(set(truths)) < len(truths) else np.array(truths)


def decoded(variable: Variable, codes: Array, has_gaps: bool = False) -> Any:
    """Integers, booleans, or else a categorical of the states. Only `has_gaps` allows a code of -1."""
    typed = typed_states(variable)
    if typed is None:
        return pd.Categorical.from_codes(codes, pd.Index(variable.states), validate=False)
    if has_gaps:
        return pd.array(typed).take(codes, allow_fill=True)
    return codes == int(typed.argmax()) if typed.dtype == bool and typed.any() else typed[codes]


def decoded_like(column: pd.Series, variable: Variable, codes: Array, has_gaps: bool) -> Any:
    """As `decoded`, but comparable with the column, if its type can hold the states themselves."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = {canonical(level): at for at, level in enumerate(column.cat.categories)}
        found = [levels.get(canonical(state), -1) for state in variable.states]
        if min(found) >= 0 and len(set(found)) == len(found):
            return pd.Categorical.from_codes(np.array([*found, -1])[codes], dtype=column.dtype)
        column = pd.Series(column.cat.categories)
    values = _values_like(column, variable)
    if values is None:
        return decoded(variable, codes, has_gaps)
    if types.is_string_dtype(values) or values.dtype == object:
        return pd.Categorical.from_codes(codes, values, validate=False)
    return values.array.take(codes, allow_fill=has_gaps)


def _values_like(column: pd.Series, variable: Variable) -> pd.Index | None:
    """Each state as a value of the column's type, whose label it is."""
    is_text = types.is_string_dtype(column.dropna()) and column.notna().any()
    if is_text or isinstance(column.dtype, pd.StringDtype):
        written = {canonical(text): text for text in column.dropna().unique()}
        own = set(written.values())
        texts = [s if s in own else written.get(canonical(s), s) for s in variable.states]
        return pd.Index(texts if len(set(texts)) == len(texts) else variable.states)
    if typed_states(variable) is not None or variable.bins:
        return None
    if types.is_float_dtype(column) or types.is_datetime64_any_dtype(column):
        try:
            values = pd.Index(variable.states).astype(column.dtype)
        except (ValueError, TypeError):
            return None
        is_faithful = list(map(variable.match, values.to_numpy())) == list(range(len(values)))
        return values if is_faithful or tuple(map(label_of, values)) == variable.states else None
    by_label = {label_of(value): value for value in column.dropna().unique()}
    if column.dtype == object and by_label:  # such as dates and decimals
        return pd.Index([by_label.get(state, state) for state in variable.states], object)
    return None


def with_gaps_filled(column: pd.Series, variable: Variable, codes: Array) -> pd.Series:
    """Write each state as the column does, and keep the column's type where that can be done.

    Where it cannot, as when a bin's label joins measurements, the whole column becomes text.
    """
    spellings, gaps = np.array(_spellings(column, variable), object), codes >= 0
    if isinstance(column.dtype, pd.CategoricalDtype):
        filled_in = _with_codes_filled(column.array, spellings, codes)
        if filled_in is not None:
            return pd.Series(filled_in, column.index, copy=False)
    cells = column.to_numpy(object, copy=True)
    cells[gaps] = spellings[codes[gaps]]
    filled = pd.Series(cells, column.index, object)
    if _is_mixed(filled.dropna().unique()):
        return as_text(filled)
    try:
        typed = filled.astype(column.dtype)
    except (ValueError, TypeError):
        return filled.infer_objects()
    read_back = [variable.match(value) for value in typed[gaps].unique()]
    is_faithful = read_back == pd.unique(codes[gaps]).tolist()
    return typed if is_faithful else filled.infer_objects()


def with_numbers_filled(column: pd.Series, numbers: Array, has_gaps: bool) -> Any:
    """A mean is seldom whole, so a column that gets one holds floats. Text becomes its numbers."""
    if types.is_numeric_dtype(column) and not has_gaps:
        return column
    if types.is_float_dtype(column) and column.dtype != np.float64:
        return pd.Series(numbers, column.index).astype(column.dtype)
    return numbers


def _with_codes_filled(
    cells: pd.Categorical, spellings: Array, codes: Array
) -> pd.Categorical | None:
    """None if the levels would be text and numbers at once."""
    levels = {level: at for at, level in enumerate(cells.categories.tolist())}
    new = [s for at, s in enumerate(spellings) if s not in levels and (codes == at).any()]
    if _is_mixed([*levels, *new]):
        return None
    if new:
        levels |= {level: at for at, level in enumerate(new, start=len(levels))}
        cells = cells.add_categories(new)
    places = np.array([levels.get(spelling, -1) for spelling in spellings], cells.codes.dtype)
    is_same = np.array_equal(places, np.arange(len(places)))
    own = codes.astype(places.dtype) if is_same else places[codes]
    # Gaps fall at random, so a choice for each cell would be several times slower.
    own = cells.codes + (codes >= 0) * (own - cells.codes)
    return pd.Categorical.from_codes(own, dtype=cells.dtype, validate=False)


def as_text(column: pd.Series) -> pd.Series:
    if column.dtype == np.float32:  # its shortest decimal is the number that was meant
        column = pd.Series(list(column.to_numpy()), column.index, object)
    return column.astype(object).map(label_of, na_action="ignore").astype(object).infer_objects()


def _is_mixed(values: Iterable[object]) -> bool:
    return len({isinstance(value, str) for value in values}) > 1


def _spellings(column: pd.Series, variable: Variable) -> list[Any]:
    """The value to write for each state."""
    spellings: list[Any] = list(variable.states)
    if variable.bins:
        return spellings
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    present = column.dtype.categories if is_categorical else pd.Series(column.dropna().unique())
    # A float32 is known by its shortest decimal, which it loses as a Python float.
    values = list(present.to_numpy()) if present.dtype == np.float32 else present.tolist()
    values = [value for value in values if variable.match(value) >= 0]
    kind = types.infer_dtype(values if values or column.dtype == object else present[:0])
    written: list[Any] = [own[0] for own in variable.values if own]
    if kind == "boolean":
        written = [False, True]
    elif kind in ("integer", "floating", "mixed-integer-float") and values:
        written = [_number(spelling) for spelling in reversed(variable.codes)]
    elif types.is_datetime64_any_dtype(column):
        moments = _values_like(column, variable)
        written = [] if moments is None else moments.tolist()
    elif not values and (typed := typed_states(variable)) is not None:
        written = written or typed.tolist()
    for value in [*written, *values[::-1]]:
        if value is not None and (code := variable.match(value)) >= 0:
            spellings[code] = value
    return spellings


def _number(text: str) -> int | float | None:
    return int(text) if _INTEGER.fullmatch(text) else number_of(text)
