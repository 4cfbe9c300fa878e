"""The rules that are written as a table: learnt or an expert's, deterministic, or forced."""

from typing import Any

from bnkit.formats.native.codecs.codec import Codec, Keys, Rows, Source
from bnkit.formats.native.rows import ANY, read_counts, read_table, row_keys
from bnkit.formats.native.schema import Fault, as_flag, as_labels, as_number, key_labels
from bnkit.formats.native.tree import Numbers, record
from bnkit.model.family import Family
from bnkit.model.rules import Deterministic, Forced, Rule, Table
from bnkit.runtime.arrays import Array

_NEEDS = {
    "strength": "table",
    "counts": "table",
    "stand_in": "table",
    "inferred": "counts",
    "expert_table": "strength",
}

Read = tuple[tuple[str, ...], Rule]


def _states(keys: Keys) -> tuple[str, ...]:
    """A table that labels its probabilities names the states: a root's keys, or its rows'."""
    if "table" not in keys or not isinstance(keys["table"].value, dict):
        return ()
    rows = [row for row in keys["table"].value.values() if not isinstance(row, Numbers)]
    if len(rows) == len(keys["table"].value) and all(
        isinstance(row.value, str) and row.value != "uniform" for row in rows
    ):
        return key_labels(keys["table"])
    labelled = [key_labels(row) for row in rows if isinstance(row.value, dict)]
    return max(labelled, key=len, default=())


def _table_of(source: Source, beside: str) -> Array:
    if "table" not in source.keys:
        raise Fault(source.keys[beside].key, f"{beside} goes with table")
    return read_table(source.keys["table"], source.family, source.problems)


def _read(source: Source) -> Read:
    keys, family, problems, _ = source
    for key, needed in _NEEDS.items():
        if key in keys and needed not in keys:
            raise Fault(keys[key].key, f"{key} goes with {needed}")
    return family.variable.states, Table(
        probabilities=read_table(keys["table"], family, problems) if "table" in keys else None,
        counts=read_counts(keys["counts"], family, problems) if "counts" in keys else None,
        inferred=read_counts(keys["inferred"], family, problems) if "inferred" in keys else None,
        strength=as_number(keys["strength"]) if "strength" in keys else None,
        expert=read_table(keys["expert_table"], family, problems)
        if "expert_table" in keys
        else None,
        is_stand_in="stand_in" in keys and as_flag(keys["stand_in"]),
    )


def _write(rule: Table, family: Family) -> dict[str, Any]:
    tables = {
        "table": rule.probabilities,
        "expert_table": rule.expert,
        "counts": rule.counts,
        "inferred": rule.inferred,
    }
    written = {key: _rows(table, family) for key, table in tables.items() if table is not None}
    return {"strength": rule.strength, "stand_in": rule.is_stand_in or None, **written}


def _read_deterministic(source: Source) -> Read:
    kind = Deterministic if as_flag(source.keys["deterministic"]) else Table
    return source.family.variable.states, kind(_table_of(source, "deterministic"))


def _write_deterministic(rule: Deterministic, family: Family) -> dict[str, Any]:
    return {"deterministic": True, "table": _rows(rule.choices, family)}


def _read_forced(source: Source) -> Read:
    cut_parents = as_labels(source.keys["cut_parents"])
    return source.family.variable.states, Forced(_table_of(source, "cut_parents"), cut_parents)


def _write_forced(rule: Forced, family: Family) -> dict[str, Any]:
    return {"cut_parents": list(rule.cut_parents), "table": _rows(rule.distribution, family)}


def _rows(table: Array, family: Family) -> list[float] | Rows:
    if not family.parents:
        return list(table[0].tolist())
    rows = Rows(zip(row_keys(family), table.tolist(), strict=True))
    if all(ANY not in parent.codes for parent in family.parents):
        rows.wildcard = record([ANY] * len(family.parents))
    return rows


TABLE = Codec(("table",), tuple(_NEEDS), _read, _write, _states)
DETERMINISTIC = Codec(
    ("deterministic",), ("table",), _read_deterministic, _write_deterministic, _states
)
FORCED = Codec(("cut_parents",), ("table",), _read_forced, _write_forced, _states)
