"""A declaration to a model, with all of its errors at once."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from bnkit.errors import NetworkError, suggestion
from bnkit.formats.declaration import Declaration
from bnkit.formats.native.nodes import NodeReader
from bnkit.formats.native.scenarios import with_scenarios
from bnkit.formats.native.schema import (
    FILE_KEYS,
    FORMAT_VERSION,
    Fault,
    as_flag,
    as_labels,
    as_mapping,
    as_number,
    as_text,
    as_whole,
    known_keys,
    noting,
)
from bnkit.formats.native.search import read_search
from bnkit.formats.native.tree import Item, Problems, from_python, parse, parse_quickly
from bnkit.model.checks import NO_NODES, check_counts
from bnkit.model.model import Model
from bnkit.model.options import OPTION_NAMES, Learning, Reading
from bnkit.model.search import Search
from bnkit.model.structures import STRUCTURES, Structure


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large file makes a million small objects, and collecting among them doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def read(text: str, source: str) -> Declaration:
    with _collector_paused():
        with suppress(NetworkError):
            problems = Problems(source)
            return _declaration(parse_quickly(text, problems), problems)
        problems = Problems(source)
        return _declaration(parse(text, problems), problems)


def read_python(schema: Any) -> Declaration:
    problems = Problems("the declaration")
    with _collector_paused():
        return _declaration(from_python(schema, problems), problems)


def _declaration(root: Item, problems: Problems) -> Declaration:
    version = FORMAT_VERSION
    if isinstance(root.value, dict) and "bnkit" in root.value:
        version = _version(root.value["bnkit"], problems)
    keys = known_keys(root, FILE_KEYS, problems)

    def value_of(key: str, read: Callable[[Item], Any], default: Any) -> Any:
        if key in keys:
            with noting(problems, keys[key], key):
                return read(keys[key])
        return default

    items = value_of("nodes", lambda item: as_mapping(item) if item.value else {}, None)
    is_mapping = isinstance(root.value, dict) or root.value == ""
    if is_mapping and "structure" not in keys and not ("nodes" in keys and keys["nodes"].value):
        problems.add(root.place, NO_NODES)
    structure = value_of("structure", lambda item: _structure(item, items or {}), None)
    options, reading = value_of(
        "learn", lambda item: _options(item, problems), (Learning(), Reading())
    )
    search = Search() if value_of("learnt_arcs", as_flag, False) else None
    model = Model(
        tuple(NodeReader(items or {}, problems, structure, version).read()),
        name=value_of("name", as_text, ""),
        description=value_of("description", as_text, ""),
        options=options,
        structure=structure,
        search=value_of("search", lambda item: read_search(item, items or {}, problems), search),
        reading=reading,
    )
    data = value_of("data", as_labels, ())
    if not problems:  # what follows needs the whole model
        for node in model.nodes:
            if node.has_learnt:
                key = "counts" if node.moments is None else "moments"
                with noting(problems, items[node.name].value[key].key, node.name):
                    check_counts(model, node)
        model = value_of("scenarios", lambda item: with_scenarios(model, item, problems), model)
    if problems:
        raise problems.error()
    return Declaration(model, data)


def _version(item: Item, problems: Problems) -> int:
    """A newer file is refused by itself, as its other keys may mean anything."""
    with noting(problems, item, "bnkit"):
        if 1 <= as_whole(item) <= FORMAT_VERSION:
            return as_whole(item)
        raise Fault(
            item,
            f"this file has format version {item.value}, and this bnkit reads versions 1 to "
            f"{FORMAT_VERSION}; upgrade bnkit to open a newer file",
        )
    raise problems.error()


def _options(item: Item, problems: Problems) -> tuple[Learning, Reading]:
    options, reading = Learning(), Reading()
    readers = {float: as_number, int: as_whole}
    for key, entry in known_keys(item, OPTION_NAMES, problems, "learn").items():
        with noting(problems, entry, "learn"):
            given = {key: readers.get(type(getattr(options, key, "")), as_text)(entry)}
            options, reading = options.changed(given), reading.changed(given)
    return options, reading


def _structure(item: Item, nodes: dict[str, Item]) -> Structure:
    if not isinstance(item.value, dict) or len(item.value) != 1:
        raise Fault(item, "write it as {naive_bayes: target}, {map: target} or {tan: target}")
    [(kind, entry)] = item.value.items()
    if kind not in STRUCTURES:
        raise Fault(entry.key, f"unknown structure {kind!r}{suggestion(kind, STRUCTURES)}")
    target = as_text(entry)
    if nodes and target not in nodes:
        raise Fault(entry, f"the target {target!r} is not a node{suggestion(target, nodes)}")
    return Structure(kind, target)
