"""The keys of a node that describe its variable: states, column, bins."""

import re
from collections.abc import Callable

from bnkit.formats.native.codecs.codec import Keys
from bnkit.formats.native.schema import (
    BINS_KEYS,
    Fault,
    as_flag,
    as_items,
    as_labels,
    as_mapping,
    as_number,
    as_text,
    as_texts,
    as_whole,
    known_keys,
)
from bnkit.formats.native.tree import Item, Problems, Quoted
from bnkit.model.bins import UNBOUNDED, Bins
from bnkit.model.numerals import exact_number, number_of
from bnkit.model.variable import MOST_STATES, Variable

_RANGE = re.compile(r"(-?[0-9]{1,18}) *\.\. *(-?[0-9]{1,18})")


VARIABLE_KEYS = (
    *("title", "description", "states", "open_states"),
    *("column", "missing_values", "bins", "hidden"),
)


def read_variable(
    name: str, keys: Keys, implied: Callable[[Keys], tuple[str, ...] | None], problems: Problems
) -> Variable:
    """The variable as declared. Its states stay empty if its rule or the data will give them."""
    bins = _bins(name, keys["bins"], problems) if "bins" in keys else None
    values: tuple[tuple[str, ...], ...] = ()
    states: tuple[str, ...] | None
    if bins and "states" in keys:
        raise Fault(keys["states"].key, "with bins, name the states in its `labels`")
    if bins:
        states = bins.states
    elif "states" in keys:
        states, values = _states(keys["states"])
    else:
        states = implied(keys)
    is_open = "open_states" in keys and as_flag(keys["open_states"])
    return Variable(
        name,
        states or (),
        is_open=not bins and (is_open or states == ()),
        column=as_text(keys["column"]) if "column" in keys else None,
        values=values,
        missing_values=as_labels(keys["missing_values"]) if "missing_values" in keys else (),
        bins=bins,
        hidden="hidden" in keys and as_flag(keys["hidden"]),
        title=as_text(keys["title"]) if "title" in keys else "",
        description=as_text(keys["description"]) if "description" in keys else "",
    )


def require_commas(keys: dict[str, Item]) -> None:
    """A list of one text that looks like several is a slip, and would give wrong answers quietly."""
    for key in keys.keys() & {"states", "missing_values"}:
        parts = keys[key].value
        if not isinstance(parts, list) or len(parts) != 1 or isinstance(parts[0], Quoted):
            continue
        text, words = as_text(parts[0]), re.split(r"\s*[;|]\s*|\s+", parts[0].value)
        if key == "states" and _RANGE.fullmatch(text):
            meant = f"{key}: {text}, without brackets"
        elif len(words) > 1 and (key == "states" or None not in map(exact_number, words)):
            meant = f"[{', '.join(words)}]"
        else:
            continue
        raise Fault(parts[0], f'this is one text; did you mean {meant}? If not, write ["{text}"]')


def _states(item: Item) -> tuple[tuple[str, ...], tuple[tuple[str, ...], ...]]:
    if isinstance(item.value, str):
        limits = _RANGE.fullmatch(item.value)
        if not limits or not 0 <= int(limits[2]) - int(limits[1]) < MOST_STATES:
            raise Fault(
                item,
                "write states as a list, such as [no, yes], or as a rising range of at most "
                f"{MOST_STATES:,} numbers, such as 1..6",
            )
        return tuple(map(str, range(int(limits[1]), int(limits[2]) + 1))), ()
    if not item.value:
        raise Fault(item, "a node needs at least one state")
    if isinstance(item.value, list):
        return as_texts(item), ()
    values = []
    for entry in as_mapping(item).values():
        has_none = entry.value == "" and not isinstance(entry, Quoted)
        values.append(() if has_none else as_labels(entry, allows_blank=True))
    return tuple(item.value), tuple(values)


def _bins(name: str, item: Item, problems: Problems) -> Bins:
    if not isinstance(item.value, dict):
        raise Fault(item, "write bins as {edges: [13, 60]}, {quantiles: 4} or {supervised: node}")
    keys = known_keys(item, BINS_KEYS, problems, name)
    return Bins(
        edges=tuple(map(as_number, as_items(keys["edges"]))) if "edges" in keys else None,
        labels=as_texts(keys["labels"]) if "labels" in keys else None,
        quantiles=as_whole(keys["quantiles"]) if "quantiles" in keys else None,
        supervised=as_text(keys["supervised"]) if "supervised" in keys else None,
        bounds=_bounds(keys["bounds"]) if "bounds" in keys else UNBOUNDED,
        descending="descending" in keys and as_flag(keys["descending"]),
    )


def _bounds(item: Item) -> tuple[float, float]:
    ends = [number_of(as_text(end).replace(".inf", "inf")) for end in as_items(item)]
    if len(ends) != 2 or ends[0] is None or ends[1] is None or ends[0] > ends[1]:
        raise Fault(item, "write bounds as the least and the greatest number: [0, 100] or [0, inf]")
    return ends[0], ends[1]
