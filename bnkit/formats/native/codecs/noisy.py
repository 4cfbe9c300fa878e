"""Noisy-OR and noisy-MAX, whose parents follow from their causes."""

from collections.abc import Collection
from typing import Any

import numpy as np

from bnkit.errors import suggestion
from bnkit.formats.native.codecs.codec import Block, Codec, Keys, Source
from bnkit.formats.native.rows import read_chance, read_table, state_of
from bnkit.formats.native.schema import Fault, as_labels, as_mapping, noting
from bnkit.formats.native.tree import Item
from bnkit.model.family import Family
from bnkit.model.labels import folded, split_setting
from bnkit.model.rules import NoisyMax, Rule
from bnkit.model.rules.noisy import check_grades
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

_PRESENT_AND_ABSENT = (
    *(("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("present", "absent")),
    *(("positive", "negative"), ("pos", "neg"), ("on", "off"), ("+", "-"), ("1", "0")),
)
_LIKE_PRESENT = {present for present, _ in _PRESENT_AND_ABSENT} - {"1"}
_LIKE_ABSENT = {"none", "normal", "ok", *(absent for _, absent in _PRESENT_AND_ABSENT)}


def _causes(keys: Keys) -> Item:
    return keys["noisy_or" if "noisy_or" in keys else "noisy_max"]


def _parents(keys: Keys, names: Collection[str]) -> list[str]:
    causes = as_mapping(_causes(keys))
    if not causes:
        raise Fault(_causes(keys), "a noisy node needs at least one cause")
    return list(dict.fromkeys(_cause(entry.key, key, names)[0] for key, entry in causes.items()))


def _cause(item: Item, key: str, names: Collection[str]) -> tuple[str, str | None]:
    """The node, and its state if one is named."""
    name, state = (None if key in names else split_setting(key, names)) or (key, None)
    if name in names:
        return name, state
    if name == "leak":
        raise Fault(item, "put leak beside the causes' key, not among the causes")
    raise Fault(item, f"the cause {name!r} is not a node{suggestion(name, names)}")


def _grades(keys: Keys, variable: Variable) -> list[int]:
    size = len(variable.states)
    if "noisy_or" in keys and size != 2:
        raise Fault(_causes(keys).key, "noisy_or needs two states; noisy_max is the graded form")
    if "grades" in keys:
        grades = [state_of(keys["grades"], label, variable) for label in as_labels(keys["grades"])]
        check_grades(grades, size)
        return grades
    if "noisy_or" in keys and _is_present_first(variable, keys.get("states", _causes(keys))):
        return [1, 0]
    return list(range(size))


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


def _read(source: Source) -> tuple[tuple[str, ...], Rule]:
    keys, (variable, parents), problems, _ = source
    grades = _grades(keys, variable)

    def effect_of(item: Item) -> Array:
        if "noisy_or" in keys:
            return np.array([1 - read_chance(item), read_chance(item)])
        return read_table(item, Family(variable), problems)[0, grades]

    nothing = np.eye(1, len(grades))[0]
    effects = {parent.name: np.tile(nothing, (len(parent.states), 1)) for parent in parents}
    by_name, seen = {parent.name: parent for parent in parents}, set()
    for key, entry in as_mapping(_causes(keys)).items():
        with noting(problems, entry, variable.name):
            name, label = _cause(entry.key, key, by_name)
            if label is not None:
                state = state_of(entry.key, label, by_name[name])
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
    return variable.states, NoisyMax(tuple(effects.values()), leak, tuple(grades))


def _write(rule: NoisyMax, family: Family) -> dict[str, Any]:
    links, states = rule.links, family.variable.states
    is_or = len(states) == 2 and (links[:, 0] == 1 - links[:, 1]).all()

    def effect(row: Array) -> Any:
        return float(row[1]) if is_or else row[np.argsort(rule.grades)].tolist()

    causes = Block()
    for parent, effects in zip(family.parents, rule.effects, strict=True):
        active = [state for state, row in enumerate(effects) if row[0] != 1 or row[1:].any()]
        for state in active or [0]:
            causes[f"{parent.name}={parent.states[state]}"] = effect(effects[state])
    is_usual = states == ("no", "yes") and rule.grades == (0, 1)
    return {
        "grades": None if is_usual else [states[state] for state in rule.grades],
        "noisy_or" if is_or else "noisy_max": causes,
        "leak": effect(rule.leak),
    }


def _states(keys: Keys) -> tuple[str, ...]:
    return ("no", "yes") if "noisy_or" in keys else ()


CODEC = Codec(("noisy_or", "noisy_max"), ("leak", "grades"), _read, _write, _states, _parents)
