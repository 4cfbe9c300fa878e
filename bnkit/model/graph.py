"""Questions about the arcs alone."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from bnkit.model.model import Model
from bnkit.model.search import Arc, Search

if TYPE_CHECKING:
    import networkx


def arcs(model: Model) -> list[tuple[str, str]]:
    return [(parent, node.name) for node in model.nodes for parent in node.parents]


def to_networkx(model: Model) -> "networkx.DiGraph":
    import networkx

    graph = networkx.DiGraph(name=model.name)
    graph.add_nodes_from((node.name, {"states": node.states}) for node in model.nodes)
    graph.add_edges_from(arcs(model))
    return graph


def independent(model: Model, first: object, second: object, given: object) -> bool:
    import networkx

    one, other, known = (
        {model.names[position] for position in model.positions_of(names)}
        for names in (first, second, given)
    )
    one, other = one - known, other - known
    if one & other:
        return False
    return bool(networkx.is_d_separator(to_networkx(model), one, other, known))


def markov_blanket(model: Model, name: str) -> list[str]:
    centre = model[name]
    blanket = set(centre.parents)
    for node in model.nodes:
        if centre.name in node.parents:
            blanket |= {node.name, *node.parents}
    return [other for other in model.names if other in blanket and other != centre.name]


def ancestry(model: Model, names: Iterable[str]) -> set[str]:
    """The nodes, and all their ancestors."""
    found = set(names)
    waiting = list(found)
    while waiting:
        new = set(model[waiting.pop()].parents) - found
        found |= new
        waiting += new
    return found


def reversible_arcs(model: Model, search: Search | None = None) -> set[Arc]:
    """The arcs that point the other way in some graph with the same independences.

    No amount of observation tells their direction, unless the constraints of a `search` do.
    """
    reversible = _reversible_by_independences(model)
    if search is None:
        return reversible
    experts = {node.name for node in model.nodes if node.rule.needs_fixed_states}
    given = search.directed(list(reversible)) | {arc for arc in reversible if experts & set(arc)}
    return _still_reversible(model, reversible - given) if given else reversible


def _still_reversible(model: Model, reversible: set[Arc]) -> set[Arc]:
    """Those whose direction does not follow from that of the others, by Meek's rules (1995)."""
    near: dict[str, set[str]] = {name: set() for name in model.names}
    into: dict[str, set[str]] = {name: set() for name in model.names}  # by arcs that are settled
    for parent, child in arcs(model):
        near[parent].add(child)
        near[child].add(parent)
        if (parent, child) not in reversible:
            into[child].add(parent)

    def follows(parent: str, child: str) -> bool:
        shared = into[child] & near[parent]
        return bool(
            into[parent] - near[child]
            or any(parent in into[middle] for middle in into[child])
            or any(shared - near[other] - {other} for other in shared)
            or any(into[other] & near[parent] - near[child] for other in shared)
        )

    while settled := {arc for arc in reversible if follows(*arc)}:
        reversible = reversible - settled
        for parent, child in settled:
            into[child].add(parent)
    return reversible


def _reversible_by_independences(model: Model) -> set[Arc]:
    """The labelling is Chickering's (1995)."""
    rank = {model.names[position]: rank for rank, position in enumerate(model.order)}
    compelled: dict[str, set[str]] = {}
    for name in rank:
        parents = set(model[name].parents)
        compelled[name] = set()
        if parents:
            last = max(parents, key=rank.__getitem__)
            is_forced = compelled[last] - parents or parents - {last, *model[last].parents}
            compelled[name] = parents if is_forced else compelled[last]
    return {(parent, child) for parent, child in arcs(model) if parent not in compelled[child]}
