"""The keys of a node that give its numbers: labelled tables, counts and noisy causes."""

import csv
import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bnkit.errors import listing, suggestion
from bnkit.formats.native.schema import (
    Fault,
    as_fraction,
    as_labels,
    as_mapping,
    as_number,
    noting,
)
from bnkit.formats.native.tree import Item, Problems, record
from bnkit.model.labels import folded, split_setting
from bnkit.model.node import faulty_rows, require_table_fits, rescaled
from bnkit.model.noisy import NoisyMax
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

ANY = "_"
_PRESENT_AND_ABSENT = (
    *(("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("present", "absent")),
    *(("positive", "negative"), ("pos", "neg"), ("on", "off"), ("+", "-"), ("1", "0")),
)
_LIKE_PRESENT = {present for present, _ in _PRESENT_AND_ABSENT} - {"1"}
_LIKE_ABSENT = {"none", "normal", "ok", *(absent for _, absent in _PRESENT_AND_ABSENT)}
_BY_POINT = "; write decimals with a point, as a comma separates numbers"


def read_table(
    item: Item, variable: Variable, parents: Sequence[Variable], problems: Problems
) -> Array:
    """A table of probabilities. Its faults are noted, and make its content meaningless."""
    rows, chosen = _select_rows(item, variable, parents, problems)
    numbers = _read_rows(rows, variable, problems, filler=1 / len(variable.states))
    for row, fault in faulty_rows(numbers):
        advice = _BY_POINT if (numbers[row] % 1 == 0).all() and numbers[row].max() > 1 else ""
        advice = "; for percentages, write 40%" if abs(numbers[row].sum() - 100) < 0.1 else advice
        problems.add(rows[row].place, f"{variable.name}: {fault}{advice}")
    with np.errstate(all="ignore"):
        return rescaled(numbers)[chosen]


def read_counts(
    item: Item, variable: Variable, parents: Sequence[Variable], problems: Problems
) -> Array:
    rows, chosen = _select_rows(item, variable, parents, problems)
    numbers = _read_rows(rows, variable, problems, filler=0)
    for row in np.flatnonzero((numbers < 0).any(axis=1)):
        problems.add(rows[row].place, f"{variable.name}: a count cannot be negative")
    return numbers[chosen]


def _read_rows(rows: list[Item], variable: Variable, problems: Problems, filler: float) -> Array:
    numbers = np.full((max(len(rows), 1), len(variable.states)), filler, float)
    for position, row in enumerate(rows):
        try:
            numbers[position] = _read_row(row, variable)
        except Fault as fault:
            problems.add(fault.item.place, f"{variable.name}: {fault}")
    return numbers


def _read_row(row: Item, variable: Variable) -> list[float]:
    size = len(variable.states)
    if row.value == "uniform":
        return [1 / size] * size
    if isinstance(row.value, dict):
        for key, entry in row.value.items():
            if entry.value == "":
                raise Fault(entry.key, f"{key!r} has no probability" + _BY_POINT * key.isdecimal())
        given = {_state(entry.key, key, variable): entry for key, entry in row.value.items()}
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
            + _BY_POINT * (found > size),
        )
    known = [cell for cell in cells if cell.value != "rest"]
    if len(known) == size:
        return [as_number(cell) for cell in cells]
    if len(known) < size - 1:
        raise Fault(row, "only one state can take the rest")
    rest = 1 - sum(as_fraction(cell) for cell in known)
    return [float(min(max(rest, 0), 2)) if c.value == "rest" else as_number(c) for c in cells]


def _state(item: Item, label: str, variable: Variable) -> int:
    code = variable.match(label)
    if code < 0:
        raise Fault(item, variable.mismatch(label))
    return code


def row_fields(key: str) -> list[str]:
    if '"' not in key:
        return [field.strip() for field in key.split(",")]
    try:
        return next(csv.reader([key], skipinitialspace=True))
    except csv.Error:
        return [key]


def _select_rows(
    item: Item, variable: Variable, parents: Sequence[Variable], problems: Problems
) -> tuple[list[Item], Array]:
    """The rows as written, and which of them each combination of the parents takes."""
    sizes = [len(parent.states) for parent in parents]
    count = require_table_fits(variable.name, sizes, len(variable.states))
    if not parents or item.value == "uniform":
        return [item], np.zeros(count, int)
    if not isinstance(item.value, dict):
        example = record(parent.states[0] for parent in parents)
        raise Fault(item, f"label each row with the parents' states, as in `{example}: [...]`")
    chosen, faults_before = np.full(count, -1), len(problems)
    strides = [count // span for span in itertools.accumulate(sizes, lambda a, b: a * b)]
    for position, (key, row) in enumerate(item.value.items()):
        try:
            cells = _matching_rows(row.key, key, parents, strides)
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
    if len(uncovered) and len(problems) == faults_before:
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
            rows += stride * (code if code >= 0 else _state(item, field, parent))
    return rows


def split_cause(item: Item, key: str, names: Mapping[str, object]) -> tuple[str, str | None]:
    """The node and the state in `cause=state`, where either may have = in it."""
    name, state = (None if key in names else split_setting(key, names)) or (key, None)
    if name in names:
        return name, state
    if name == "leak":
        raise Fault(item, "put leak beside the causes' key, not among the causes")
    raise Fault(item, f"the cause {name!r} is not a node{suggestion(name, names)}")


def _is_present_first(variable: Variable, item: Item) -> bool:
    """Only a whole known pair is turned round. Half of one is too little to go by, either way."""
    first, second = map(folded, variable.states)
    if (first, second) in _PRESENT_AND_ABSENT:
        return True
    if first in _LIKE_PRESENT or (second in _LIKE_ABSENT and first not in _LIKE_ABSENT):
        one, other = variable.states
        raise Fault(
            item,
            f"it is ambiguous whether the causes bring about {one!r} or {other!r}; add "
            f"`grades: [{other}, {one}]` for the first, or `grades: [{one}, {other}]` for the second",
        )
    return False


def read_noisy(
    keys: dict[str, Item], variable: Variable, parents: Sequence[Variable], problems: Problems
) -> NoisyMax:
    is_or, size = "noisy_or" in keys, len(variable.states)
    causes = keys["noisy_or" if is_or else "noisy_max"]
    if is_or and size != 2:
        raise Fault(causes.key, "noisy_or needs two states; noisy_max is the graded form")
    grades = list(range(size))
    if "grades" in keys:
        grades = [_state(keys["grades"], label, variable) for label in as_labels(keys["grades"])]
        if sorted(grades) != list(range(size)):
            raise Fault(keys["grades"], "grades must list every state once, mildest first")
    elif is_or and _is_present_first(variable, keys.get("states", causes)):
        grades = [1, 0]

    def link(item: Item) -> Array:
        chance = as_number(item)
        if not 0 <= chance <= 1:
            raise Fault(item, f"{chance:g} is not a probability between 0 and 1")
        return np.array([1 - chance, chance])

    def graded(item: Item) -> Array:
        return read_table(item, variable, (), problems)[0, grades]

    effect_of: Callable[[Item], Array] = link if is_or else graded
    nothing = np.eye(1, size)[0]
    effects = {parent.name: np.tile(nothing, (len(parent.states), 1)) for parent in parents}
    by_name, seen = {parent.name: parent for parent in parents}, set()
    for key, entry in as_mapping(causes).items():
        with noting(problems, entry, variable.name):
            name, label = split_cause(entry.key, key, by_name)
            if label is not None:
                state = _state(entry.key, label, by_name[name])
            elif (state := by_name[name].match(True)) < 0:
                example = f"{name}={by_name[name].states[-1]}"
                raise Fault(
                    entry.key, f"{name} has no state yes or true; name one, as in {example}"
                )
            if (name, state) in seen:
                raise Fault(entry.key, f"the cause {key!r} is given twice")
            seen.add((name, state))
            effects[name][state] = effect_of(entry)
    leak = effect_of(keys["leak"]) if "leak" in keys else nothing
    return NoisyMax(tuple(effects.values()), leak, tuple(grades))
