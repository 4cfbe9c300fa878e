"""The nodes of a declaration: variables first, then arcs, then rules."""

import graphlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from bnkit.formats.native.codecs import CODECS, RULE_KEYS, codec_for
from bnkit.formats.native.codecs.codec import Codec, Source
from bnkit.formats.native.codecs.normal import is_keyed
from bnkit.formats.native.rows import ANY, row_fields
from bnkit.formats.native.schema import (
    FORMAT_VERSION,
    LEARN,
    Fault,
    as_flag,
    as_mapping,
    as_number,
    as_texts,
    known_keys,
    noting,
)
from bnkit.formats.native.tree import Item, Problems
from bnkit.formats.native.variables import VARIABLE_KEYS, read_variable, require_commas
from bnkit.model.checks import check_arcs, check_kinds, check_node, check_parents, find_cycle
from bnkit.model.family import Family
from bnkit.model.node import Node
from bnkit.model.rules.rule import require_states
from bnkit.model.structures import Structure, structure_parents, suits_structure
from bnkit.model.variable import Continuous, Variable

NODE_KEYS = (*VARIABLE_KEYS, "parents", *RULE_KEYS, "confidence", "unrecorded")


class NodeReader:
    """Reads `items`, beside any `others` that a model has already.

    A node that failed is skipped by its children, so each fault is told once.
    """

    def __init__(
        self,
        items: dict[str, Item],
        problems: Problems,
        structure: Structure | None = None,
        version: int = FORMAT_VERSION,
        others: Sequence[Node] = (),
    ) -> None:
        self._items, self._problems = items, problems
        self._structure, self._version = structure, version
        self._keys = {
            name: known_keys(item, NODE_KEYS, problems, name) for name, item in items.items()
        }
        for keys in self._keys.values():
            if "table" in keys and keys["table"].value == LEARN:  # as if it were left out
                del keys["table"]
        self._parents = {node.name: node.parents for node in others}
        self.variables: dict[str, Variable] = {node.name: node.variable for node in others}
        self._names = dict.fromkeys([*self._parents, *items])
        self._implied = structure_parents(structure, list(self._names)) if structure else {}

    def read(self) -> list[Node]:
        codecs = {}
        for name in self._items:
            with self._noting(name):
                codecs[name] = self._codec(name)
                self.variables[name] = self._read_variable(name, codecs[name])
            if name in codecs:
                with self._noting(name, codecs[name]):
                    self._parents[name] = self._read_parents(name, codecs[name])
        placed = [name for name in self._items if name in self._parents]
        for name in placed:
            self._name_parent_states(name)
        nodes = {}
        for name in self._parents_first(placed):
            if all(member in self.variables for member in (*self._parents[name], name)):
                with self._noting(name, codecs[name]):
                    nodes[name] = self._read_node(name, codecs[name])
                if name not in nodes and not self.variables[name].size:
                    del self.variables[name]
        return [nodes[name] for name in self._items if name in nodes]

    def _noting(self, name: str, codec: Codec | None = None) -> AbstractContextManager[None]:
        """A fault is placed at the key that it names, or else at the rule or at the node."""
        item, keys = self._items[name], self._keys[name]
        rule = next((keys[key] for key in codec.keys if key in keys), item) if codec else item
        return noting(self._problems, rule, name, {"name": item.key, "rule": rule.key, **keys})

    def _codec(self, name: str) -> Codec:
        keys = self._keys[name]
        if name in ("states", "parents") and isinstance(self._items[name].value, list):
            raise Fault(
                self._items[name].key, "this is read as a node; indent it under its own node"
            )
        codec = codec_for(keys)
        chosen = [key for key in codec.keys if key in keys][:1]
        for key in keys:
            if key in RULE_KEYS and key not in (*chosen, *codec.companions):
                owners = [c.keys for c in CODECS.values() if key in c.companions]
                if any(key in other.keys for other in CODECS.values()):
                    raise Fault(keys[key].key, f"give {chosen[0]} or {key}, not both")
                raise Fault(keys[key].key, f"{key} goes with {' or '.join(owners[0])}")
        return codec

    def _read_variable(self, name: str, codec: Codec) -> Variable:
        if self._version > 1:  # the first version saved a lone state without quotes
            require_commas(self._keys[name])
        variable = read_variable(name, self._keys[name], codec.states, self._problems)
        variable = Continuous.like(variable) if codec.is_continuous else variable
        # A hidden node's rule may yet say what it can be.
        is_to_come = variable.hidden and not variable.size and not variable.is_open
        (
            replace(variable, hidden=False) if is_to_come and "formula" in codec.keys else variable
        ).check()
        return variable

    def _read_parents(self, name: str, codec: Codec) -> tuple[str, ...]:
        keys, implied = self._keys[name], self._implied.get(name, ())
        used = codec.parents(keys, self._names)
        parents = tuple(implied if used is None or codec.is_continuous else used)
        if "parents" in keys:
            parents = as_texts(keys["parents"])
            check_parents(parents, self._names)
        if codec.is_continuous:
            parents = tuple(dict.fromkeys([*parents, *(used or ())]))
        elif used is not None and set(parents) != set(used):
            raise Fault(keys["parents"], f"its definition has other parents: {', '.join(used)}")
        if self._structure and not suits_structure(self._structure, parents, implied):
            raise Fault(self._items[name], "`structure` sets the arcs; drop it, or these parents")
        return parents

    def _parents_first(self, names: list[str]) -> list[str]:
        if cycle := find_cycle(self._parents):
            first = next(name for name in cycle if name in self._items)
            with self._noting(first):
                check_arcs(self._parents)
            return names
        order, wanted = graphlib.TopologicalSorter(self._parents).static_order(), set(names)
        return [name for name in order if name in wanted]

    def _name_parent_states(self, name: str) -> None:
        """A parent whose states would come from the data takes them from an expert's row keys."""
        keys, parents = self._keys[name], self._parents[name]
        table = keys.get("table")
        if "normal" in keys and "parents" in keys and is_keyed(keys["normal"]):
            listed = (self.variables.get(parent) for parent in as_texts(keys["parents"]))
            table, parents = (
                keys["normal"],
                tuple(v.name for v in listed if v and not v.is_continuous),
            )
        known = [self.variables[parent] for parent in parents if parent in self.variables]
        waiting = {parent.name for parent in known if parent.is_open and not parent.states}
        if not waiting or not table or not isinstance(table.value, dict):
            return
        rows = [row_fields(key) for key in table.value]
        if rows and all(len(row) == len(parents) for row in rows):
            for parent, labels in zip(parents, zip(*rows, strict=True), strict=True):
                if parent in waiting and ANY not in labels and all(labels):
                    states = tuple(dict.fromkeys(labels))
                    self.variables[parent] = replace(
                        self.variables[parent], states=states, is_open=False
                    )

    def _read_node(self, name: str, codec: Codec) -> Node:
        keys, parents = self._keys[name], self._parents[name]
        family = Family(self.variables[name], tuple(map(self.variables.__getitem__, parents)))
        if "formula" not in codec.keys:
            check_kinds(family)
        if any(key in keys for key in codec.keys) and not codec.is_continuous:
            gives_own = not family.variable.states and codec.states(keys) is None
            require_states(family.parents if gives_own else [family.variable, *family.parents])
        states, rule = codec.read(Source(keys, family, self._problems, self._version))
        if rule.is_continuous and not family.variable.is_continuous:
            self.variables[name] = Continuous.like(family.variable)
        elif states != family.variable.states:
            self.variables[name] = replace(family.variable, states=states)
        if self.variables[name].hidden:
            self.variables[name].check()
        node = Node(
            self.variables[name],
            parents,
            rule,
            _confidence(keys["confidence"], parents) if "confidence" in keys else None,
            is_unrecorded="unrecorded" in keys and as_flag(keys["unrecorded"]),
        )
        check_node(node, Family(node.variable, family.parents), self._names, self._structure)
        return node


def _confidence(item: Item, parents: tuple[str, ...]) -> tuple[float, ...]:
    """An arc that a person has since added is certain, and one that they removed is forgotten."""
    shares = {parent: as_number(entry) for parent, entry in as_mapping(item).items()}
    if not all(0 <= share <= 1 for share in shares.values()):
        raise Fault(item, "a confidence is between 0 and 1")
    return tuple(shares.get(parent, 1.0) for parent in parents)
