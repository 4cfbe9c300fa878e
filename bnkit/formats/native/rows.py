"""Rows of numbers, each keyed by the parents' states."""

import csv
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from bnkit.errors import listing
from bnkit.formats.native.schema import (
    Fault,
    as_fraction,
    as_number,
)
from bnkit.formats.native.tree import Item, Numbers, Problems, record
from bnkit.model.distributions import faulty_rows, rescaled
from bnkit.model.family import Family
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

ANY = "_"
_BY_POINT = "; write decimals with a point, as a comma separates numbers"


def read_table(
    item: Item, family: Family, problems: Problems, others: Callable[[], Array] | None = None
) -> Array:
    """A table of probabilities. Its faults are noted, and make its content meaningless.

    Rows that are not given are those of `others`, or else are a fault.
    """
    variable = family.variable
    rows, chosen = select_rows(item, family, problems, is_partial=others is not None)
    numbers = _read_rows(rows, variable, problems, filler=1 / len(variable.states))
    for row, fault in faulty_rows(numbers):
        problems.add(rows[row].place, f"{variable.name}: {fault}{_advice(numbers[row])}")
    with np.errstate(all="ignore"):
        table = rescaled(numbers)[chosen]
    if others and (chosen < 0).any():
        table[chosen < 0] = others()[chosen < 0]
    return table


def _advice(row: Array) -> str:
    if abs(row.sum() - 100) < 0.1:
        return "; for percentages, write 40%"
    return _BY_POINT if (row % 1 == 0).all() and row.max() > 1 else ""


def read_counts(item: Item, family: Family, problems: Problems) -> Array:
    rows, chosen = select_rows(item, family, problems)
    numbers = _read_rows(rows, family.variable, problems, filler=0)
    for row in np.flatnonzero((numbers < 0).any(axis=1)):
        problems.add(rows[row].place, f"{family.variable.name}: a count cannot be negative")
    return numbers[chosen]


def read_shares(item: Item, family: Family, problems: Problems) -> Array:
    """One probability for each row: the same in all, or by key, with 0 in those that are left out."""
    family.require_room()
    if not isinstance(item.value, dict) or not family.parents:
        return np.full(family.shape[0], read_chance(item))
    rows, chosen = select_rows(item, family, problems, is_partial=True)
    return np.array([*map(read_chance, rows), 0.0])[chosen]


def read_chance(item: Item) -> float:
    chance = as_number(item)
    if not 0 <= chance <= 1:
        raise Fault(item, f"{chance:g} is not a probability between 0 and 1")
    return chance


def _read_rows(rows: list[Item], variable: Variable, problems: Problems, filler: float) -> Array:
    if (plain := _plain_numbers(rows, len(variable.states))) is not None:
        return plain
    numbers = np.full((max(len(rows), 1), len(variable.states)), filler, float)
    for position, row in enumerate(rows):
        try:
            numbers[position] = _read_row(row, variable)
        except Fault as fault:
            problems.add(fault.item.place, f"{variable.name}: {fault}")
    return numbers


def _plain_numbers(rows: list[Item], size: int) -> Array | None:
    """All at once, if every row is a list of so many finite numbers."""
    texts = [r.text for r in rows if isinstance(r, Numbers) and r.text.count(",") == size - 1]
    if not rows or len(texts) < len(rows):
        return None
    try:
        numbers = np.array(",".join(texts).split(","), float).reshape(-1, size)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def _read_row(row: Item, variable: Variable) -> list[float]:
    size = len(variable.states)
    if row.value == "uniform":
        return [1 / size] * size
    if isinstance(row.value, dict):
        for key, entry in row.value.items():
            if entry.value == "":
                advice = _BY_POINT if key.isdecimal() else ""
                raise Fault(entry.key, f"{key!r} has no probability{advice}")
        given = {state_of(entry.key, key, variable): entry for key, entry in row.value.items()}
        if len(given) < len(row.value):
            raise Fault(row, "a state is given twice")
        cells = [given.get(code) or Item("0", row.place) for code in range(size)]
    elif isinstance(row.value, list) and len(row.value) == size:
        cells = row.value
    else:
        found = len(row.value) if isinstance(row.value, list) else 1
        raise Fault(
            row,
            f"expected a list of {size} numbers, for {listing(variable.states)}; found {found}"
            + (_BY_POINT if found > size else ""),
        )
    known = [cell for cell in cells if cell.value != "rest"]
    if len(known) == size:
        return [as_number(cell) for cell in cells]
    if len(known) < size - 1:
        raise Fault(row, "only one state can take the rest")
    rest = 1 - sum(as_fraction(cell) for cell in known)
    return [float(min(max(rest, 0), 2)) if c.value == "rest" else as_number(c) for c in cells]


def state_of(item: Item, label: str, variable: Variable) -> int:
    code = variable.match(label)
    if code < 0:
        raise Fault(item, variable.mismatch(label))
    return code


def row_keys(family: Family) -> list[str]:
    return [labels[0] if len(labels) == 1 else record(labels) for labels in family.row_labels()]


def row_fields(key: str) -> list[str]:
    if '"' not in key:
        return [field.strip() for field in key.split(",")]
    try:
        return next(csv.reader([key], skipinitialspace=True))
    except csv.Error:
        return [key]


def select_rows(
    item: Item, family: Family, problems: Problems, is_partial: bool = False
) -> tuple[list[Item], Array]:
    """The rows as written, and which of them each combination of the parents takes, or -1."""
    family.require_room()
    (variable, parents), sizes, count = family, family.sizes, family.shape[0]
    if not parents or item.value == "uniform":
        return [item], np.zeros(count, int)
    if not isinstance(item.value, dict):
        example = record(parent.states[0] for parent in parents)
        raise Fault(item, f"label each row with the parents' states, as in `{example}: [...]`")
    chosen, faults_before = np.full(count, -1), len(problems)
    usual = _usual_keys(family) if len(item.value) > count / 8 else []
    if usual == list(item.value) and usual:
        return list(item.value.values()), np.arange(count)
    places = dict(zip(usual, itertools.count()))
    strides = [count // span for span in itertools.accumulate(sizes, lambda a, b: a * b)]
    for position, (key, row) in enumerate(item.value.items()):
        try:
            cells = places[key] if key in places else _matching_rows(row.key, key, parents, strides)
            if isinstance(cells, int) and chosen[cells] < 0:
                chosen[cells] = position
                continue
            free = np.atleast_1d(cells)[np.atleast_1d(chosen[cells] < 0)]
            if not len(free):
                raise Fault(row.key, f"the row {key!r} can never match: rows above cover it")
            chosen[free] = position
        except Fault as fault:
            problems.add(fault.item.place, f"{variable.name}: {fault}")
    uncovered = np.flatnonzero(chosen < 0)
    if len(uncovered) and not is_partial and len(problems) == faults_before:
        examples = (
            record(
                p.states[row // stride % len(p.states)]
                for p, stride in zip(parents, strides, strict=True)
            )
            for row in uncovered[:3]
        )
        more = f" and {len(uncovered) - 3:,} more" if len(uncovered) > 3 else ""
        problems.add(
            item.key.place,
            f"{variable.name}: no row covers {listing(map(repr, examples))}{more} "
            f"(states of {listing(parent.name for parent in parents)}; {ANY} is any state)",
        )
    return list(item.value.values()), chosen


def _usual_keys(family: Family) -> list[str]:
    """Each row's key as it is saved, unless some state needs quotes."""
    states = [state for parent in family.parents for state in parent.states]
    is_plain = record(states) == ", ".join(states)
    return list(map(", ".join, family.row_labels())) if is_plain else []


def _matching_rows(
    item: Item, key: str, parents: Sequence[Variable], strides: list[int]
) -> int | Array:
    is_whole_label = len(parents) == 1 and key in parents[0].codes
    fields = [key] if is_whole_label else [ANY] * len(parents) if key == ANY else row_fields(key)
    if len(fields) != len(parents):
        names = listing(parent.name for parent in parents)
        raise Fault(item, f"the row {key!r} needs one state for each of {names}")
    rows: int | Array = 0
    for field, parent, stride in zip(fields, parents, strides, strict=True):
        code = parent.codes.get(field, -1)
        if code < 0 and field == ANY:
            rows = np.add.outer(rows, stride * np.arange(len(parent.states))).ravel()
        else:
            rows += stride * (code if code >= 0 else state_of(item, field, parent))
    return rows
