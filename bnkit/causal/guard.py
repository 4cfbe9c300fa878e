"""Refuses the answers after `do` that rest on what the data cannot tell.

Many tables for a hidden node fit the same rows, and EM ends on one of them by chance. They all agree
on an effect that the graph identifies, and on no other. An expert's tables are a whole model.
"""

from collections.abc import Iterable

from bnkit.causal.identification import find_hedge, linked, project
from bnkit.errors import NotIdentifiableError, listing
from bnkit.model.evidence import Findings
from bnkit.model.graph import ancestry
from bnkit.model.model import Model

_CURE = (
    "Many tables fit the same rows and differ on this. Record the hidden node, or write the tables "
    "that involve it by hand"
)


class Guard:
    def __init__(self, model: Model, doubtful: frozenset[str], blind: set[str]) -> None:
        self._model, self._doubtful, self._forced = model, doubtful, frozenset(model.forced)
        before = {node.name: node.parents for node in model.nodes}
        before |= {name: rule.cut_parents for name, rule in model.forced.items()}
        self._drawn = {name for name, rule in model.forced.items() if rule.state is None}
        self._graph = project(before, doubtful)
        self._blind = blind

    def require(self, targets: Iterable[int], findings: Findings | None = None) -> None:
        """Refuse unless the targets' joint is identified, given the findings."""
        hard, soft = ([*findings.hard, *findings.numbers], findings.soft) if findings else ([], {})
        if reason := self._doubt(self._names([*targets, *soft]), self._names(hard)):
            raise NotIdentifiableError(f"{reason}. {_CURE}")

    def require_each(self, findings: Findings) -> None:
        for node in range(len(self._model.nodes)):
            self.require([node], findings)

    def require_joint(self) -> None:
        self.require(range(len(self._model.nodes)))

    def require_some_answer(self) -> None:
        """Refuse an intervention outright, if nothing that it changes can be told."""
        reasons = [
            self._doubt(frozenset([name]), frozenset())
            for name in self._model.names
            if name not in self._forced | self._doubtful and self._above([name]) & self._forced
        ]
        if reasons and all(reasons):
            raise NotIdentifiableError(f"{reasons[0]}. {_CURE}")

    def _names(self, nodes: Iterable[int]) -> frozenset[str]:
        return frozenset(self._model.names[node] for node in nodes)

    def _above(self, names: Iterable[str]) -> frozenset[str]:
        return frozenset(ancestry(self._model, names))

    def _doubt(self, outcomes: frozenset[str], given: frozenset[str]) -> str | None:
        """A hidden outcome is passed over: its states mean only what the fit made them mean."""
        if self._drawn - given:  # a mixture of effects is conditioned as a whole
            outcomes, given = outcomes | given - self._doubtful, given & self._doubtful
        outcomes, given = outcomes - self._doubtful - self._forced - given, given - self._forced
        above = self._above(outcomes | given)
        if not (outcomes and above & self._forced and above & self._blind):
            return None
        effect = (
            f"the effect of {listing(sorted(above & self._forced))} on {listing(sorted(outcomes))}"
        )
        if named := (given | above & self._forced) & self._doubtful:
            return f"the data cannot tell {effect}, as it never showed {listing(sorted(named))}"
        hedge = find_hedge(self._graph, outcomes, self._forced - self._doubtful, given)
        if hedge is None:
            return None
        causes = {cause for node in hedge.confounded for cause in self._graph.confounders[node]}
        return (
            f"the data cannot tell {effect}: it is not identified, as the hidden "
            f"{listing(sorted(causes))} confounds {listing(sorted(hedge.confounded))}"
        )


def guard_of(model: Model) -> Guard | None:
    """None unless a node is forced, and some hidden node's tables were learnt."""
    if not any(node.is_latent for node in model.nodes) or not model.forced:
        return None
    tables_of: dict[str, set[str]] = {node.name: set() for node in model.nodes if node.is_latent}
    for node in model.nodes:
        for member in tables_of.keys() & {node.name, *node.parents}:
            tables_of[member].add(node.name)
    blind = {name for at, name in enumerate(model.names) if model.is_learnt_blind(at)}
    groups = (group for group in linked(tables_of) if any(tables_of[n] & blind for n in group))
    doubtful = frozenset().union(*groups)
    return Guard(model, doubtful, blind) if doubtful else None
