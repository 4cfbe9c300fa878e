"""A whole network as data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from bnkit.errors import EvidenceError, NetworkError, UnknownNameError, listing, suggestion
from bnkit.model.family import Family
from bnkit.model.labels import folded, label_of, name_of, positions_by_folded
from bnkit.model.node import Node
from bnkit.model.options import Learning, Reading
from bnkit.model.rules import Forced
from bnkit.model.rules.table import not_learnt
from bnkit.model.search import Search
from bnkit.model.structures import Structure
from bnkit.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Model:
    """Nodes in declared order. Readers and edits have `checks` look at each one that they make."""

    nodes: tuple[Node, ...]
    name: str = ""
    description: str = ""
    options: Learning = field(default_factory=Learning)
    structure: Structure | None = None
    search: Search | None = None  # how the arcs were learnt, if they were
    scenarios: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # named evidence
    reading: Reading = field(default_factory=Reading)  # how its declared data must be read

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
    def continuous(self) -> dict[int, int]:
        """By a continuous node's position, its place among such nodes."""
        positions = (at for at, node in enumerate(self.nodes) if node.variable.is_continuous)
        return {position: place for place, position in enumerate(positions)}

    @cached_property
    def take_any_number(self) -> frozenset[int]:
        """The continuous nodes for which no number stands for a missing value."""
        return frozenset(at for at in self.continuous if not self.nodes[at].variable.missing_values)

    @cached_property
    def order(self) -> tuple[int, ...]:
        """The nodes' positions, parents first, and otherwise as declared."""
        placed: dict[int, None] = {}
        waiting = list(reversed(range(len(self.nodes))))
        while waiting:
            family = self.members(waiting[-1])
            unplaced = [parent for parent in family[:-1] if parent not in placed]
            if unplaced:
                waiting.extend(reversed(unplaced))
            else:
                placed.setdefault(waiting.pop())
        return tuple(placed)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        return positions_by_folded(self.names)

    @cached_property
    def forced(self) -> dict[str, Forced]:
        """The nodes that `do` has set."""
        return {node.name: node.rule for node in self.nodes if isinstance(node.rule, Forced)}

    @property
    def interventions(self) -> list[str]:
        """Each as it is written inside do(...)."""
        return [rule.describe(self.family(self[name])) for name, rule in self.forced.items()]

    @property
    def is_learnable(self) -> bool:
        return any(node.rule.is_learnable for node in self.nodes)

    def ready_children(self, name: str) -> list[Node]:
        """Those whose rules rely on the node's states."""
        return [node for node in self.nodes if name in node.parents and node.rule.is_ready]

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

    def members(self, position: int) -> list[int]:
        """The positions of a node's parents, then its own."""
        return [*(self.positions[parent] for parent in self.nodes[position].parents), position]

    def family(self, node: Node) -> Family:
        parents = (self.nodes[self.positions[parent]].variable for parent in node.parents)
        return Family(node.variable, tuple(parents))

    def is_learnt_blind(self, position: int) -> bool:
        """Whether data alone gave a node's table, though it never showed the whole family."""
        rule = self.nodes[position].rule
        has_latent = any(self.nodes[member].is_latent for member in self.members(position))
        return has_latent and rule.is_ready and not rule.needs_fixed_states

    def full_table(self, node: Node) -> Array:
        """The node's table, written out in full if it is kept factorised."""
        return node.rule.table(self.family(node))

    def free_parameters(self, node: Node) -> int:
        return node.rule.parameters(self.family(node))

    def require_ready(self) -> None:
        waiting = [node.name for node in self.nodes if not node.rule.is_ready]
        if waiting or not self.nodes:
            raise not_learnt(waiting or ["any node"])

    def require_discrete(self, subject: str, advice: str) -> None:
        if self.continuous:
            names = listing((self.names[position] for position in self.continuous), 5)
            raise NetworkError(f"{subject} cannot hold continuous nodes, such as {names}; {advice}")

    def with_nodes(self, changed: Iterable[Node]) -> "Model":
        """A model in which these nodes take the place of their namesakes."""
        by_name = {node.name: node for node in changed}
        return replace(self, nodes=tuple(by_name.get(node.name, node) for node in self.nodes))
