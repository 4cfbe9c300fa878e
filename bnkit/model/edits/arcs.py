"""Adding and removing arcs, and removing nodes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from bnkit.errors import NetworkError, listing
from bnkit.model.checks import about, check_arcs, check_kinds, check_parents
from bnkit.model.edits.finishing import finished
from bnkit.model.family import Family
from bnkit.model.graph import ancestry
from bnkit.model.model import Model
from bnkit.model.moments import Moments
from bnkit.model.node import Node
from bnkit.model.rules import Forced
from bnkit.model.rules.rule import Removal
from bnkit.runtime.arrays import Array


class Averaging(NamedTuple):
    """What only a solver can give."""

    joint_of: Callable[[Model, Sequence[str]], Array]  # of some discrete nodes, flat
    moments_of: Callable[[Model, str], Moments]  # of a continuous node's family


def with_arc(model: Model, parent: str, child: str) -> Model:
    """The child's rows are repeated for each state of the parent, so no answer changes."""
    source, node = model[parent], model[child]
    before, parents = model.family(node), (*node.parents, source.name)
    after = Family(node.variable, (*before.parents, source.variable))
    with about(node.name):
        check_parents(parents, model.positions)
        check_arcs({other.name: other.parents for other in model.nodes} | {node.name: parents})
        check_kinds(after)
        if not source.variable.size:
            node.rule.check(after)
        rule = node.rule.with_parent(before, after)
    confidence = (*node.confidence, 1.0) if node.confidence else None
    edited = replace(node, parents=parents, rule=rule, confidence=confidence)
    return finished(model, model.with_nodes([edited]))


def without_arc(model: Model, parent: str, child: str, averaging: Averaging) -> Model:
    source, node = model[parent], model[child]
    if source.name not in node.parents:
        has = f"its parents are {listing(node.parents)}" if node.parents else "it has no parents"
        raise NetworkError(f"{node.name}: there is no arc from {source.name}; {has}")
    return finished(model, model.with_nodes([_averaged_out(model, source.name, node, averaging)]))


def without_node(model: Model, name: str, averaging: Averaging) -> Model:
    gone, nodes = model[name].name, []
    for node in model.nodes:
        if gone in node.parents:
            node = _averaged_out(model, gone, node, averaging)
        if node.variable.bins and node.variable.bins.supervised == gone:
            if not node.states:
                raise NetworkError(
                    f"{node.name}: its bins are to predict {gone}; give it other bins first"
                )
            node = replace(node, variable=node.variable.fixed())
        if isinstance(node.rule, Forced):
            cut_parents = tuple(parent for parent in node.rule.cut_parents if parent != gone)
            node = replace(node, rule=replace(node.rule, cut_parents=cut_parents))
        if node.name != gone:
            nodes.append(node)
    scenarios = {
        title: {node: value for node, value in evidence.items() if node != gone}
        for title, evidence in model.scenarios.items()
    }
    structure = model.structure if nodes else None
    return finished(
        model, replace(model, nodes=tuple(nodes), scenarios=scenarios, structure=structure)
    )


def _averaged_out(model: Model, parent: str, node: Node, averaging: Averaging) -> Node:
    """Given its other parents, the node keeps the distribution that the network gives it."""
    axis = node.parents.index(parent)
    others = node.parents[:axis] + node.parents[axis + 1 :]
    is_independent = ancestry(model, [parent]).isdisjoint(ancestry(model, others))
    joint_of, moments = averaging.joint_of, partial(averaging.moments_of, model, node.name)
    joint = None if is_independent else cache(partial(joint_of, model, node.parents))
    removal = Removal(axis, cache(partial(joint_of, model, [parent])), joint, moments)
    with about(node.name):
        rule = node.rule.without_parent(model.family(node), removal)
    confidence = node.confidence and node.confidence[:axis] + node.confidence[axis + 1 :]
    return replace(node, parents=others, rule=rule, confidence=confidence or None)
