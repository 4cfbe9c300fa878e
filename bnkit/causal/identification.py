"""Whether the observed joint determines an effect, from the graph alone (Tian and Pearl, 2002).

The joint is a product of one factor for each district: a set of nodes that hidden causes join. An
effect is identified if each factor that it needs can be had from the district around it.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

Nodes = frozenset[str]
Member = TypeVar("Member")


@dataclass(frozen=True)
class CausalGraph:
    """The recorded nodes, with the hidden ones projected away."""

    parents: Mapping[str, Nodes]  # also through chains of hidden nodes
    confounders: Mapping[str, Nodes]  # the hidden nodes that reach each one by such a chain

    def ancestors(self, nodes: Iterable[str], within: Collection[str]) -> Nodes:
        """The nodes themselves, and all that reach them along arcs inside `within`."""
        found, waiting = set(nodes), list(nodes)
        while waiting:
            new = [p for p in self.parents[waiting.pop()] if p in within and p not in found]
            found.update(new)
            waiting += new
        return frozenset(found)

    def districts(self, within: Collection[str]) -> list[Nodes]:
        return linked({node: self.confounders[node] for node in within})


class Hedge(NamedTuple):
    """The witness against an effect: a factor that cannot be had from the nodes confounded with it."""

    needed: Nodes
    confounded: Nodes


def project(parents: Mapping[str, Collection[str]], hidden: Collection[str]) -> CausalGraph:
    recorded, confounders = {}, {}
    for node in parents.keys() - set(hidden):
        above, waiting = set(parents[node]), [p for p in parents[node] if p in hidden]
        while waiting:
            new = set(parents[waiting.pop()]) - above
            above |= new
            waiting += [parent for parent in new if parent in hidden]
        confounders[node] = frozenset(parent for parent in above if parent in hidden)
        recorded[node] = frozenset(above) - confounders[node]
    return CausalGraph(recorded, confounders)


def find_hedge(
    graph: CausalGraph, outcomes: Nodes, treatments: Nodes, given: Nodes = frozenset()
) -> Hedge | None:
    """What keeps P(outcomes | do(treatments), given) from being identified; None if nothing does."""
    untreated = graph.parents.keys() - treatments
    reached = graph.ancestors((outcomes | given) - treatments, untreated)
    # A factor that shares only given nodes with the outcomes' cancels in the ratio (Tian, 2004).
    varying = reached - given
    scopes = {
        district: varying & district.union(*(graph.parents[node] for node in district))
        for district in graph.districts(reached)
    }
    for factors in linked(scopes):
        if any(scopes[district] & outcomes for district in factors):
            for district in sorted(factors, key=sorted):
                if hedge := _hedge_around(graph, district):
                    return hedge
    return None


def _hedge_around(graph: CausalGraph, needed: Nodes) -> Hedge | None:
    """Narrow the nodes around a factor by turns to its district and to its ancestors."""
    around = frozenset(graph.parents)
    while True:
        [district] = (each for each in graph.districts(around) if needed <= each)
        around = graph.ancestors(needed, district)
        if around == needed:
            return None
        if around == district:
            return Hedge(needed, district)


def linked(links: Mapping[Member, Iterable[str]]) -> list[frozenset[Member]]:
    """The members in groups, where two that share a link are in one group."""
    holders: dict[str, list[Member]] = {}
    for member, own in links.items():
        for link in own:
            holders.setdefault(link, []).append(member)
    groups, placed = [], set()
    for first in links:
        if first in placed:
            continue
        group, waiting = {first}, [first]
        while waiting:
            for link in links[waiting.pop()]:
                new = set(holders.pop(link, ())) - group
                group |= new
                waiting += new
        groups.append(frozenset(group))
        placed |= group
    return groups
