"""A normal node: a mean and an sd for all rows or for each, and the moments that they came from."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from bnkit.errors import suggestion
from bnkit.formats.native.codecs.codec import Block, Codec, Keys, Source
from bnkit.formats.native.codecs.formula import nodes_in
from bnkit.formats.native.rows import row_keys, select_rows
from bnkit.formats.native.schema import (
    LEARN,
    Fault,
    as_flag,
    as_items,
    as_labels,
    as_mapping,
    as_number,
    as_text,
    as_texts,
    noting,
)
from bnkit.formats.native.tree import Item
from bnkit.model.checks import check_named
from bnkit.model.expressions.expression import Expression
from bnkit.model.expressions.linear import linear_terms
from bnkit.model.expressions.rewriting import line_text
from bnkit.model.family import Family
from bnkit.model.moments import Moments
from bnkit.model.numerals import exact_number
from bnkit.model.rules import ForcedNumber, Normal, Rule
from bnkit.model.rules.normal import faulty_row
from bnkit.model.rules.rule import require_states
from bnkit.runtime.arrays import Array

_PARAMETERS = ("mean", "sd", "slopes")
_SHAPE = "write it as {mean: 0, sd: 1}, as such a row for each state of its parents, or as learn"


def is_keyed(item: Item) -> bool:
    """A state may be called mean, but a mean is no mapping."""
    return isinstance(item.value, dict) and any(
        isinstance(inner.value, dict) and (key != "slopes" or "sd" in inner.value)
        for key, inner in item.value.items()
    )


def _rows(item: Item) -> Iterator[dict[str, Item]]:
    for row in item.value.values() if is_keyed(item) else [item]:
        if not isinstance(row.value, dict):
            raise Fault(row, _SHAPE)
        for key, entry in row.value.items():
            if key in ("variance", "var"):
                raise Fault(entry.key, "give the `sd`, as in sd: sqrt(0.25), and not the variance")
            if key not in _PARAMETERS:
                advice = "; write decimals with a point" if key.isdecimal() else ""
                raise Fault(
                    entry.key, f"unknown key {key!r}{advice or suggestion(key, _PARAMETERS)}"
                )
        for key in ("mean", "sd"):
            if key not in row.value or row.value[key].value == "":
                raise Fault(row, f"it needs its `{key}`")
            if isinstance(row.value[key].value, dict | list):
                raise Fault(row.value[key], f"the {key} is a number or a formula; {_SHAPE}")
        yield row.value


def _parents(keys: Keys, names: Collection[str]) -> list[str]:
    used: list[str] = []
    for row in () if keys["normal"].value == LEARN else _rows(keys["normal"]):
        for item in (row["mean"], row["sd"]):
            if item.value == LEARN and LEARN not in names:
                raise Fault(item, "the mean and the sd are learnt together; write `normal: learn`")
            if not _is_number(item):
                used += nodes_in(Expression(item.value), names, "normal")
        used += as_mapping(row["slopes"]) if "slopes" in row else ()
    check_named(used, names, "normal")
    return list(dict.fromkeys(used))


def _is_number(item: Item) -> bool:
    text = as_text(item)
    return exact_number(text.removesuffix("%")) is not None or text.lstrip("+-") in (
        *("inf", ".inf", "nan", ".nan"),
    )


def _read(source: Source) -> tuple[tuple[str, ...], Rule]:
    keys, family = source.keys, source.family
    if keys["normal"].value == LEARN:
        if beside := [key for key in CODEC.companions if key in keys]:
            raise Fault(keys[beside[0]].key, f"{beside[0]} goes with a mean and an sd")
        return (), Normal()
    require_states(family.parents)
    family.require_room()
    numbers = _numbers(source)
    if "cut_parents" in keys:
        return (), ForcedNumber.of(numbers[0, 0], numbers[0, -1], as_labels(keys["cut_parents"]))
    moments = _read_moments(keys["moments"], source) if "moments" in keys else None
    is_stand_in, row = "stand_in" in keys and as_flag(keys["stand_in"]), keys["normal"].value
    is_kept = row.keys() == {"mean", "sd"} and not (is_keyed(keys["normal"]) or moments)
    texts = (row["mean"].value, row["sd"].value) if is_kept else ()
    return (), Normal(numbers, moments, is_stand_in, texts)


def _numbers(source: Source) -> Array:
    item, family, switches = source.keys["normal"], source.family, source.family.switches
    rows, chosen = [item], np.zeros(switches.shape[0], int)
    if is_keyed(item):
        keyed = _keyed_family(source)
        rows, chosen = select_rows(item, keyed, source.problems)
        chosen = np.repeat(chosen, switches.shape[0] // keyed.shape[0])
    numbers = np.ones((len(chosen), len(family.regressors) + 2))
    order = np.argsort(chosen, kind="stable")
    ends = np.searchsorted(chosen[order], np.arange(len(rows) + 1))
    for at, row in enumerate(rows):
        with noting(source.problems, row, family.variable.name):
            own = order[ends[at] : ends[at + 1]]
            found = _row(row.value, family, own)
            if len(own) and (fault := faulty_row(found)):
                given = switches.describe_row(int(own[fault[0]]))
                place = row.value["sd"] if "the sd" in fault[1] else row
                raise Fault(place, f"{fault[1]}, for {given}" if given else fault[1])
            numbers[own] = found
    return numbers


def _keyed_family(source: Source) -> Family:
    """Rows go by the discrete parents that are listed, which come before those that formulas add."""
    keys, switches = source.keys, source.family.switches
    listed = as_texts(keys["parents"]) if "parents" in keys else None
    parents = tuple(p for p in switches.parents if listed is None or p.name in listed)
    if not parents:
        raise Fault(keys["normal"], "list the discrete `parents` whose states name these rows")
    return Family(switches.variable, parents)


def _row(row: dict[str, Item], family: Family, rows: Array) -> Array:
    mean, sd = (_terms(row[key], family, rows) for key in ("mean", "sd"))
    if sd[:, 1:].any():
        raise Fault(row["sd"], "an sd cannot depend on a continuous node")
    names = [parent.name for parent in family.regressors]
    for name, slope in (as_mapping(row["slopes"]) if "slopes" in row else {}).items():
        if name not in names:
            raise Fault(slope.key, f"only a continuous parent has a slope, and {name} is discrete")
        mean[:, 1 + names.index(name)] += as_number(slope)
    return np.hstack([mean, sd[:, :1]])


def _terms(item: Item, family: Family, rows: Array) -> Array:
    if _is_number(item):
        terms = np.zeros((len(rows), 1 + len(family.regressors)))
        terms[:, 0] = as_number(item)
        return terms
    expression = Expression(item.value)
    if set(expression.names).isdisjoint(parent.name for parent in family.switches.parents):
        alike = linear_terms(expression, Family(family.variable, family.regressors))
        return np.repeat(alike, len(rows), axis=0)
    return np.asarray(linear_terms(expression, family)[rows])


def _read_moments(item: Item, source: Source) -> Moments:
    columns = len(source.family.regressors) + 1
    rows, chosen = select_rows(item, source.family.switches, source.problems)
    moments, upper = Moments.of_nothing(len(rows), columns), np.triu_indices(columns)
    for at, row in enumerate(rows):
        numbers = [as_number(cell) for cell in as_items(row)]
        if len(numbers) != 1 + columns + len(upper[0]) or numbers[0] < 0:
            raise Fault(row, "these are not the moments of its parents; delete `moments`")
        moments.cases[at], moments.means[at] = numbers[0], numbers[1 : 1 + columns]
        moments.roots[at][upper] = numbers[1 + columns :]
    return moments.take(chosen, columns)


def _write(rule: Normal, family: Family) -> dict[str, Any]:
    if rule.numbers is None:
        return {"normal": LEARN}
    written: dict[str, Any] = {"stand_in": rule.is_stand_in or None}
    if rule.texts:
        return written | {"normal": dict(zip(("mean", "sd"), map(_plain, rule.texts), strict=True))}
    written["normal"] = _by_row([_written(row, family) for row in rule.numbers.tolist()], family)
    if moments := rule.moments:
        upper = moments.roots[:, *np.triu_indices(moments.means.shape[1])]
        rows = np.column_stack([moments.cases, moments.means, upper]).tolist()
        written["moments"] = _by_row(rows, family)
    return written


def _plain(text: str) -> float | str:
    return float(text) if exact_number(text) is not None else text


def _by_row(rows: list[Any], family: Family) -> Any:
    switches = family.switches
    return Block(zip(row_keys(switches), rows, strict=True)) if switches.parents else rows[0]


def _written(row: list[float], family: Family) -> dict[str, Any]:
    intercept, *factors, sd = row
    slopes = {p.name: slope for p, slope in zip(family.regressors, factors, strict=True) if slope}
    if not slopes:
        return {"mean": intercept, "sd": sd}
    if text := line_text(intercept, slopes):
        return {"mean": text, "sd": sd}
    return {"mean": intercept, "slopes": slopes, "sd": sd}


def _write_forced(rule: ForcedNumber, family: Family) -> dict[str, Any]:
    return {"cut_parents": list(rule.cut_parents), "normal": {"mean": rule.mean, "sd": rule.sd}}


CODEC = Codec(
    ("normal",),
    ("moments", "stand_in", "cut_parents"),
    _read,
    _write,
    states=lambda keys: None,
    parents=_parents,
    is_continuous=True,
)
FORCED = CODEC._replace(write=_write_forced)
