"""A declaration to a model, with all of its errors at once."""

import gc
import graphlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from bnkit.errors import suggestion
from bnkit.formats.declaration import Declaration
from bnkit.formats.native.schema import (
    FILE_KEYS,
    FORMAT_VERSION,
    NODE_KEYS,
    Fault,
    as_flag,
    as_items,
    as_labels,
    as_mapping,
    as_number,
    as_text,
    as_whole,
    known_keys,
    noting,
)
from bnkit.formats.native.search import read_search
from bnkit.formats.native.tables import (
    ANY,
    read_counts,
    read_noisy,
    read_table,
    row_fields,
    split_cause,
)
from bnkit.formats.native.tree import Item, Problems, from_python, parse
from bnkit.formats.native.variables import read_variable, require_commas
from bnkit.model.formula import Formula, is_truth_word
from bnkit.model.model import STRUCTURES, Model, Structure, find_cycle
from bnkit.model.node import Node
from bnkit.model.options import OPTION_NAMES, LearnOptions, require_positive
from bnkit.model.priors import follows_from_counts
from bnkit.model.search import Search
from bnkit.model.structures import require_learnable_size, structure_parents
from bnkit.model.variable import Variable

_KINDS = ("table", "formula", "noisy_or", "noisy_max")
_COMPANIONS = {
    "strength": ("table",),
    "counts": ("table",),
    "inferred": ("counts",),
    "deterministic": ("table",),
    "cut_parents": ("table",),
    "expert_table": ("strength",),
    "leak": ("noisy_or", "noisy_max"),
    "grades": ("noisy_or", "noisy_max"),
}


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
    problems = Problems(source)
    with _collector_paused():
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
    texts, data, structure = {}, (), None  # type: tuple[dict[str, str], tuple[str, ...], Any]
    for key in keys.keys() & {"name", "description"}:
        with noting(problems, keys[key], key):
            texts[key] = as_text(keys[key])
    if "data" in keys:
        with noting(problems, keys["data"], "data"):
            data = as_labels(keys["data"])
    if "structure" in keys:
        with noting(problems, keys["structure"], "structure"):
            structure = _structure(keys["structure"], keys.get("nodes"))
    options = _options(keys["learn"], problems) if "learn" in keys else LearnOptions()
    nodes: tuple[Node, ...] = ()
    if "nodes" in keys and keys["nodes"].value:
        with noting(problems, keys["nodes"], "nodes"):
            nodes = _NodeReader(as_mapping(keys["nodes"]), structure, version, problems).read()
    elif "structure" not in keys and isinstance(root.value, dict) or root.value == "":
        problems.add(root.place, "there are no nodes; declare them under `nodes`")
    search = _search(keys, problems)
    name, description = texts.get("name", ""), texts.get("description", "")
    model = Model(nodes, name, description, options, structure, search)
    for node in () if problems else nodes:
        if node.counts is not None and not follows_from_counts(model, node):
            problems.add(
                keys["nodes"].value[node.name].value["counts"].key.place,
                f"{node.name}: its table is not what its counts and the prior give, so it was "
                "edited, and the next update would undo that. To keep the table, delete `counts`",
            )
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


def _search(keys: dict[str, Item], problems: Problems) -> Search | None:
    if "search" in keys:
        return read_search(keys["search"], keys["nodes"].value if "nodes" in keys else (), problems)
    if "learnt_arcs" in keys:
        with noting(problems, keys["learnt_arcs"], "learnt_arcs"):
            return Search() if as_flag(keys["learnt_arcs"]) else None
    return None


def _options(item: Item, problems: Problems) -> LearnOptions:
    options = LearnOptions()
    for key, entry in known_keys(item, OPTION_NAMES, problems, "learn").items():
        with noting(problems, entry, "learn"):
            readers = {float: as_number, int: as_whole}
            convert = readers.get(type(getattr(options, key)), as_text)
            options = options.changed(**{key: convert(entry)})
    return options


def _structure(item: Item, nodes: Item | None) -> Structure:
    if not isinstance(item.value, dict) or len(item.value) != 1:
        raise Fault(item, "write it as {naive_bayes: target}, {map: target} or {tan: target}")
    [(kind, entry)] = item.value.items()
    if kind not in STRUCTURES:
        raise Fault(entry.key, f"unknown structure {kind!r}{suggestion(kind, STRUCTURES)}")
    target = as_text(entry)
    if nodes and isinstance(nodes.value, dict) and nodes.value and target not in nodes.value:
        raise Fault(entry, f"the target {target!r} is not a node{suggestion(target, nodes.value)}")
    return Structure(kind, target)


def _confidence(item: Item, parents: tuple[str, ...]) -> tuple[float, ...]:
    """An arc that a person has since added is certain, and one that they removed is forgotten."""
    shares = {parent: as_number(entry) for parent, entry in as_mapping(item).items()}
    if not all(0 <= share <= 1 for share in shares.values()):
        raise Fault(item, "a confidence is between 0 and 1")
    return tuple(shares.get(parent, 1.0) for parent in parents)


class _NodeReader:
    """Variables first, then arcs, then tables. A node that failed is skipped by its children."""

    def __init__(
        self, items: dict[str, Item], structure: Structure | None, version: int, problems: Problems
    ) -> None:
        self.version = version
        self.items, self.structure, self.problems = items, structure, problems
        self.keys = {
            name: known_keys(item, NODE_KEYS, problems, name) for name, item in items.items()
        }
        self.implied = structure_parents(structure, list(items)) if structure else {}
        self.variables: dict[str, Variable] = {}
        self.parents: dict[str, tuple[str, ...]] = {}

    def read(self) -> tuple[Node, ...]:
        for name, item in self.items.items():
            with noting(self.problems, item, name):
                self._check_keys(name)
                if self.version > 1:  # the first version saved a lone state without quotes
                    require_commas(self.keys[name])
                self.variables[name] = read_variable(name, self.keys[name], self.problems)
            with noting(self.problems, self.keys[name].get("formula", item), name):
                self.parents[name] = self._read_parents(name)
        if cycle := find_cycle(self.parents):
            message = f"{cycle[0]}: the arcs form a cycle: {' -> '.join(cycle)}"
            self.problems.add(self.items[cycle[0]].key.place, message)
            order = list(self.parents)
        else:
            order = list(graphlib.TopologicalSorter(self.parents).static_order())
        for name in self.parents:
            self._name_parent_states(name)
        nodes = {}
        for name in order:
            family = [*self.parents.get(name, ()), name]
            if name in self.parents and all(member in self.variables for member in family):
                with noting(self.problems, self.keys[name].get("formula", self.items[name]), name):
                    nodes[name] = self._read_node(name)
                if name not in nodes and not self.variables[name].states:
                    del self.variables[name]
        return tuple(nodes[name] for name in self.items if name in nodes)

    def _check_keys(self, name: str) -> None:
        keys = self.keys[name]
        if name in ("states", "parents") and isinstance(self.items[name].value, list):
            raise Fault(
                self.items[name].key, "this is read as a node; indent it under its own node"
            )
        if not name.strip():
            raise Fault(self.items[name].key, "a node needs a name")
        kinds = [kind for kind in _KINDS if kind in keys]
        if len(kinds) > 1:
            raise Fault(keys[kinds[1]].key, f"give {kinds[0]} or {kinds[1]}, not both")
        for key, companions in _COMPANIONS.items():
            if key in keys and not any(companion in keys for companion in companions):
                raise Fault(keys[key].key, f"{key} goes with {' or '.join(companions)}")

    def _read_parents(self, name: str) -> tuple[str, ...]:
        keys, used = self.keys[name], None
        if "formula" in keys:
            names = Formula(as_text(keys["formula"])).names
            used = [each for each in names if each in self.items or not is_truth_word(each)]
            self._require_nodes([Item(each, keys["formula"].place) for each in used])
        for kind in keys.keys() & {"noisy_or", "noisy_max"}:
            causes = as_mapping(keys[kind]).items()
            used = list(dict.fromkeys(split_cause(e.key, key, self.items)[0] for key, e in causes))
            if not used:
                raise Fault(keys[kind], f"{kind} needs at least one cause")
        implied = self.implied.get(name, ())
        parents = tuple(implied if used is None else used)
        if "parents" in keys:
            self._require_nodes(as_items(keys["parents"]))
            parents = as_labels(keys["parents"])
            if used is not None and set(parents) != set(used):
                raise Fault(keys["parents"], f"its definition has other parents: {', '.join(used)}")
        if self.structure and set(parents) != set(implied):
            is_branch = self.structure.kind == "tan" and len(parents) == 2
            if not (is_branch and implied and implied[0] in parents):
                raise Fault(
                    self.items[name], "`structure` sets the arcs; drop it, or these parents"
                )
        return parents

    def _require_nodes(self, names: list[Item]) -> None:
        unknown = [item for item in names if as_text(item) not in self.items]
        if unknown and "," in unknown[0].value:
            raise Fault(unknown[0], f"write several nodes as a list: [{unknown[0].value}]")
        if unknown:
            faults = (
                f"{i.value!r} is not a node{suggestion(i.value, self.items)}" for i in unknown
            )
            raise Fault(unknown[0], ". ".join(faults))

    def _name_parent_states(self, name: str) -> None:
        """A parent whose states would come from the data takes them from an expert's row keys."""
        table, parents = self.keys[name].get("table"), self.parents[name]
        waiting = [p for p in parents if p in self.variables and self.variables[p].is_open]
        if not waiting or not table or not isinstance(table.value, dict):
            return
        rows = [row_fields(key) for key in table.value]
        if rows and all(len(row) == len(parents) for row in rows):
            for parent, labels in zip(parents, zip(*rows, strict=True), strict=True):
                is_named = ANY not in labels and all(labels)
                if parent in waiting and is_named and not self.variables[parent].states:
                    states = tuple(dict.fromkeys(labels))
                    self.variables[parent] = replace(
                        self.variables[parent], states=states, is_open=False
                    )

    def _read_node(self, name: str) -> Node:
        keys, variable = self.keys[name], self.variables[name]
        parents = [self.variables[parent] for parent in self.parents[name]]
        is_unrecorded = "unrecorded" in keys and as_flag(keys["unrecorded"])
        node = Node(variable, self.parents[name], is_unrecorded=is_unrecorded)
        if "confidence" in keys:
            node = replace(node, confidence=_confidence(keys["confidence"], node.parents))
        if variable.bins and variable.bins.supervised is not None:
            self._require_nodes([Item(variable.bins.supervised, keys["bins"].place)])
        kind = next((keys[kind] for kind in _KINDS if kind in keys), None)
        if kind is None:
            sizes = [len(parent.states) or 1 for parent in parents]
            require_learnable_size(self.structure, name, sizes, len(variable.states))
            return node
        is_expert = "counts" not in keys or "strength" in keys
        for member in parents if "formula" in keys else [variable, *parents]:
            is_learnt = member.is_open or (member.bins and member.bins.is_learnt)
            if not member.states or (is_learnt and is_expert):
                needed = "fixed bin edges" if member.bins else "declared `states`"
                raise Fault(kind.key, f"this definition needs {member.name} to have {needed}")
        if "formula" in keys:
            text = kind.value
            if self.version == 1:
                text = Formula(text).with_constant_tests_spelt_out(node.parents)
            states, table = Formula(text).tabulate(variable, parents)
            self.variables[name] = replace(variable, states=states)
            return replace(node, variable=self.variables[name], table=table, formula=text)
        if "table" not in keys:
            return replace(node, noisy=read_noisy(keys, variable, parents, self.problems))
        readers = {"table": read_table, "expert_table": read_table}
        readers |= {"counts": read_counts, "inferred": read_counts}
        fields: dict[str, Any] = {
            key: reader(keys[key], variable, parents, self.problems)
            for key, reader in readers.items()
            if key in keys
        }
        if "strength" in keys:
            fields["strength"] = as_number(keys["strength"])
            with noting(self.problems, keys["strength"], name):
                require_positive("strength", fields["strength"])
        if "deterministic" in keys and as_flag(keys["deterministic"]):
            if keys.keys() & {"counts", "strength"} or not np.isin(fields["table"], (0, 1)).all():
                raise Fault(kind.key, "a deterministic table has only 0 and 1, and is not learnt")
            fields["is_function"] = True
        if "cut_parents" in keys:
            self._require_nodes(as_items(keys["cut_parents"]))
            fields["cut_parents"] = as_labels(keys["cut_parents"])
        return replace(node, **fields)
