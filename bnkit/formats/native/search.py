"""The key `search`: how the arcs were learnt, where that was not the default way."""

from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

from bnkit.formats.native.schema import (
    Fault,
    as_items,
    as_labels,
    as_number,
    as_text,
    as_whole,
    known_keys,
    noting,
)
from bnkit.formats.native.tree import Item, Problems
from bnkit.model.checks import check_named
from bnkit.model.search import Search

SEARCH_KEYS = tuple(field.name for field in fields(Search))

_SINGLE_VALUES = {
    "method": as_text,
    "score": as_text,
    "max_parents": as_whole,
    "arc_cost": as_number,
}


def read_search(item: Item, nodes: Collection[str], problems: Problems) -> Search:
    search = Search()
    for key, entry in known_keys(item, SEARCH_KEYS, problems, "search").items():
        with noting(problems, entry, "search"):
            value: Any
            if key in _SINGLE_VALUES:
                value = _SINGLE_VALUES[key](entry)
            else:
                value = tuple(_nodes(part, nodes, key != "tiers") for part in as_items(entry))
            search = replace(search, **{key: value})
    return search


def _nodes(item: Item, nodes: Collection[str], is_arc: bool) -> tuple[str, ...]:
    names = tuple(map(as_text, as_items(item))) if is_arc else as_labels(item)
    if is_arc and len(names) != 2:
        raise Fault(item, "write an arc as [parent, child]")
    check_named(names, nodes, "search")
    return names
