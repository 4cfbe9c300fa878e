"""A model checks itself here. Readers and edits only add the place to what is raised."""

import graphlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from bnkit.errors import EvidenceError, ModelError, suggestion
from bnkit.model.evidence import read_evidence
from bnkit.model.family import Family
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.priors import follows_from_counts, follows_from_moments
from bnkit.model.rules import Forced
from bnkit.model.structures import Structure, require_learnable_size

NO_NODES = "there are no nodes; declare them under `nodes`"


def check_model(model: Model) -> None:
    """Every check in turn. The first fault is raised."""
    if not model.nodes and not model.structure:
        raise ModelError(NO_NODES)
    for node in model.nodes:
        with about(node.name):
            node.variable.check()
            check_parents(node.parents, model.positions)
    check_arcs({node.name: node.parents for node in model.nodes})
    for node in model.nodes:
        with about(node.name):
            check_node(node, model.family(node), model.positions, model.structure)
            check_counts(model, node)
    for name, evidence in model.scenarios.items():
        check_scenario(model, name, evidence)


@contextmanager
def about(name: str) -> Iterator[None]:
    """Say which node a fault in the block is of."""
    try:
        yield
    except ModelError as error:
        raise ModelError(error.message, error.key, error.node or name) from None


def check_parents(parents: Sequence[str], names: Collection[str]) -> None:
    check_named(parents, names, "parents")
    if len(set(parents)) < len(parents):
        twice = next(name for at, name in enumerate(parents) if name in parents[:at])
        raise ModelError(f"{twice!r} is listed twice", "parents")


def check_named(used: Iterable[str], names: Collection[str], key: str) -> None:
    unknown = [name for name in used if name not in names]
    if unknown and "," in unknown[0]:
        raise ModelError(f"write several nodes as a list: [{unknown[0]}]", key)
    if unknown:
        faults = (f"{name!r} is not a node{suggestion(name, names)}" for name in unknown)
        raise ModelError(". ".join(faults), key)


def check_arcs(parents: Mapping[str, Iterable[str]]) -> None:
    if cycle := find_cycle(parents):
        raise ModelError(f"the arcs form a cycle: {' -> '.join(cycle)}", "name", cycle[0])


def find_cycle(parents: Mapping[str, Iterable[str]]) -> list[str] | None:
    """A path of arcs that returns to its start, if there is one."""
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return None


def check_node(
    node: Node, family: Family, names: Collection[str], structure: Structure | None = None
) -> None:
    bins = node.variable.bins
    if bins and bins.supervised is not None:
        check_named([bins.supervised], names, "bins")
    if isinstance(node.rule, Forced):
        check_named(node.rule.cut_parents, names, "cut_parents")
    check_kinds(family)
    if not node.rule.is_ready:
        require_learnable_size(structure, family)
    node.rule.check(family)


def check_kinds(family: Family) -> None:
    if not family.variable.is_continuous and (regressors := family.regressors):
        raise ModelError(
            f"a discrete node cannot have a continuous parent, as {regressors[0].name} is; turn "
            f"the arc round, give {regressors[0].name} `bins`, or make this node `normal` too",
            "parents",
        )


def check_counts(model: Model, node: Node) -> None:
    if node.moments is not None and not follows_from_moments(model, node):
        raise ModelError(
            "its mean and sd are not what its moments and the prior give, so they were edited, and "
            "the next update would undo that. To keep them, delete `moments`",
            "moments",
        )
    if node.counts is not None and not follows_from_counts(model, node):
        raise ModelError(
            "its table is not what its counts and the prior give, so it was edited, and the next "
            "update would undo that. To keep the table, delete `counts`",
            "counts",
        )


def check_scenario(model: Model, name: str, evidence: Mapping[str, Any]) -> None:
    """States that come from data may come and go, so those are checked when the scenario is used."""
    if not model.nodes:
        raise ModelError("a scenario needs the network's nodes to be declared")
    try:
        model.positions_of(list(evidence))
        variables = {node: model[node].variable for node in evidence}
        settled = (node for node, v in variables.items() if v.size and not v.follows_data)
        read_evidence(model, {node: evidence[node] for node in settled})
    except EvidenceError as error:
        raise ModelError(f"in the scenario {name!r}, {error}") from None
