"""A whole network as data."""

import graphlib
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnkit.errors import EvidenceError, NetworkError, UnknownNameError, listing, suggestion
from bnkit.model.labels import folded, label_of, name_of
from bnkit.model.node import Node, require_table_fits
from bnkit.model.options import LearnOptions
from bnkit.model.search import Search
from bnkit.model.variable import describe_row
from bnkit.runtime.arrays import Array

STRUCTURES = ("naive_bayes", "map", "tan")


class Structure(NamedTuple):
    """A classifier's arcs follow from its kind and its target."""

    kind: str
    target: str


@dataclass(frozen=True, eq=False)
class Model:
    """Nodes in declared order. Whoever builds one has checked the parents, tables and cycles."""

    nodes: tuple[Node, ...]
    name: str = ""
    description: str = ""
    options: LearnOptions = field(default_factory=LearnOptions)
    structure: Structure | None = None
    search: Search | None = None  # how the arcs were learnt, if they were

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(node.name for node in self.nodes)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def state_codes(self) -> list[dict[str, int]]:
        """Each node's states by label. Alike nodes share one, which keeps a large model in cache."""
        distinct = {node.states for node in self.nodes}
        shared = {states: {state: code for code, state in enumerate(states)} for states in distinct}
        return [shared[node.states] for node in self.nodes]

    @cached_property
    def order(self) -> tuple[int, ...]:
        """The nodes' positions, parents first, and otherwise as declared."""
        placed: dict[int, None] = {}
        waiting = list(reversed(range(len(self.nodes))))
        while waiting:
            family = self.family(waiting[-1])
            unplaced = [parent for parent in family[:-1] if parent not in placed]
            if unplaced:
                waiting.extend(reversed(unplaced))
            else:
                placed.setdefault(waiting.pop())
        return tuple(placed)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        alike: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            alike.setdefault(folded(name), []).append(position)
        return alike

    @cached_property
    def forced(self) -> dict[str, str]:
        """The state that `do` gave each node that it set."""
        return {
            node.name: node.states[int(node.table.argmax())]
            for node in self.nodes
            if node.cut_parents is not None and node.table is not None
        }

    def find(self, name: object) -> int | None:
        """Where the node of that name is, if there is one. Case and stray spaces are forgiven."""
        text = name if type(name) is str else name_of(name, self._by_folded_name)
        if text in self.positions:
            return self.positions[text]
        alike = self._by_folded_name.get(folded(text), [])
        return alike[0] if len(alike) == 1 else None

    def position(self, name: object) -> int:
        """As `find`, for a node that must be there."""
        if isinstance(name, Iterable) and not isinstance(name, str | tuple):
            raise EvidenceError(
                f"expected a node's name, not a {type(name).__name__}; check the order of the arguments"
            )
        position = self.find(name)
        if position is None:
            text = label_of(name)
            raise UnknownNameError(f"{text!r} is not a node{suggestion(text, self.names)}")
        return position

    def positions_of(self, names: object) -> list[int]:
        """Where one node is, or several different ones."""
        is_one = isinstance(names, str) or (
            isinstance(names, tuple) and label_of(names) in self.positions
        )
        several = names if isinstance(names, Iterable) and not is_one else [names]
        positions = [self.position(name) for name in several]
        if len(set(positions)) < len(positions):
            raise EvidenceError(
                f"a node is named twice: {listing(self.names[p] for p in positions)}"
            )
        return positions

    def targets(self, names: object) -> list[int]:
        """As `positions_of`, for a question, which must be about something."""
        if type(names) is str and names in self.positions:
            return [self.positions[names]]
        if not (positions := self.positions_of(names)):
            raise EvidenceError("name at least one node to ask about")
        return positions

    def __getitem__(self, name: str) -> Node:
        return self.nodes[self.position(name)]

    def family(self, position: int) -> list[int]:
        """The positions of a node's parents, then its own."""
        return [*(self.positions[parent] for parent in self.nodes[position].parents), position]

    def is_learnt_blind(self, position: int) -> bool:
        """Whether data alone gave a node's table, though it never showed the whole family."""
        node = self.nodes[position]
        has_latent = any(self.nodes[member].is_latent for member in self.family(position))
        return has_latent and node.counts is not None and node.strength is None

    def parent_sizes(self, node: Node) -> list[int]:
        return [len(self.nodes[self.positions[parent]].states) for parent in node.parents]

    def table_shape(self, node: Node) -> tuple[int, int]:
        return math.prod(self.parent_sizes(node)), len(node.states)

    def row_labels(self, node: Node) -> Iterator[tuple[str, ...]]:
        """The parents' states for each row of a node's table."""
        return itertools.product(*(self[parent].states for parent in node.parents))

    def describe_row(self, node: Node, row: int) -> str:
        return describe_row((self[parent].variable for parent in node.parents), row)

    def full_table(self, node: Node) -> Array:
        """The node's table, written out in full if it is kept factorised."""
        if node.noisy:
            advice = "keep it factorised, as YAML and XDSL do"
            require_table_fits(node.name, self.parent_sizes(node), len(node.states), advice)
            return node.noisy.expanded()
        if node.table is None:
            raise NetworkError(_not_learnt([node.name]))
        return node.table

    def labelled_rows(
        self, node: Node
    ) -> tuple[tuple[str, ...], Iterator[tuple[tuple[str, ...], Array]], int]:
        """For showing a node: its rows' header, each row with its labels, and how many there are."""
        if not node.noisy:
            table = self.full_table(node)
            return node.parents, zip(self.row_labels(node), table, strict=True), len(table)
        causes = [f"{parent}={state}" for parent in node.parents for state in self[parent].states]
        effects = zip(
            [*causes, "leak"], np.vstack([*node.noisy.effects, node.noisy.leak]), strict=True
        )
        rows = [
            ((cause,), row[np.argsort(node.noisy.grades)]) for cause, row in effects if row[0] < 1
        ]
        return ("cause alone",), iter(rows), len(rows)

    def free_parameters(self, node: Node) -> int:
        if node.is_deterministic or node.cut_parents is not None:
            return 0
        if node.noisy:
            rows = np.vstack([*node.noisy.effects, node.noisy.leak])
            return int((rows[:, 0] < 1).sum()) * (len(node.states) - 1)
        rows_count, size = self.table_shape(node)
        return rows_count * (size - 1)

    def require_ready(self) -> None:
        waiting = [node.name for node in self.nodes if not node.is_ready]
        if waiting or not self.nodes:
            raise NetworkError(_not_learnt(waiting or ["any node"]))

    def with_nodes(self, changed: Iterable[Node]) -> "Model":
        """A model in which these nodes take the place of their namesakes."""
        by_name = {node.name: node for node in changed}
        return replace(self, nodes=tuple(by_name.get(node.name, node) for node in self.nodes))


def _not_learnt(names: list[str]) -> str:
    return (
        f"there is no table yet for {listing(names)}; learn from data with fit() or `bnkit fit`, "
        "or add `data` or `table` to the declaration"
    )


def find_cycle(parents: Mapping[str, Iterable[str]]) -> list[str] | None:
    """A path of arcs that returns to its start, if there is one."""
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return None
