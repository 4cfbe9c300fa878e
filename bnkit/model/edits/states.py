"""Adding, removing, reordering and renaming a node's states."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnkit.errors import ModelError
from bnkit.model.checks import about
from bnkit.model.edits.finishing import finished, new_name
from bnkit.model.edits.rules import with_probabilities
from bnkit.model.evidence import state_code
from bnkit.model.labels import label_of
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.numerals import number_of
from bnkit.model.observations import Between, Likelihood
from bnkit.model.rules.rule import Restatement
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array


def with_state(model: Model, name: str, state: Any, like: Any, shares: Array | None) -> Model:
    """A last state, which acts on the children as the state `like` does.

    `shares` is its probability in each row, which the other states make room for. Without, it is 0.
    """
    node = _with_listed_states(model, name)
    children = model.ready_children(node.name)
    if like is None and children:
        raise ModelError(
            f"say which state {label_of(state)!r} is like for {children[0].name}, as in "
            f"like={node.states[-1]!r}",
            node=node.name,
        )
    origin = len(node.states) - 1 if like is None else state_code(node.variable, like)
    variable = replace(
        node.variable.fixed(),
        states=(*node.states, new_name(state)),
        values=(*node.variable.values, ()) if node.variable.values else (),
    )
    edited = restated(model, variable, [*range(len(node.states)), origin])
    if shares is None or not shares.any():
        return finished(model, edited)
    table = edited.full_table(edited[node.name]) * (1 - shares[:, None])
    table[:, -1] = shares
    return with_probabilities(edited, node.name, table)


def without_state(model: Model, name: str, state: Any) -> Model:
    """The other states share its probability, in their own proportions."""
    node = _with_listed_states(model, name)
    gone = state_code(node.variable, state)
    origins = [code for code in range(len(node.states)) if code != gone]
    if not origins:
        raise ModelError("a node needs at least one state", "states", node.name)
    return finished(model, reordered(model, node.name, origins))


def reordered(model: Model, name: str, origins: Sequence[int]) -> Model:
    """`origins` lists the node's old states in their new order."""
    old = model[name].variable.fixed()
    values = tuple(old.values[origin] for origin in origins) if old.values else ()
    states = tuple(old.states[origin] for origin in origins)
    return restated(model, replace(old, states=states, values=values, bins=None), origins)


def with_states_renamed(model: Model, name: str, names: Mapping[Any, Any]) -> Model:
    """In a network that learns from data, the node still reads the old names there."""
    node = model[name]
    old, states = node.variable, list(node.states)
    for state, new in names.items():
        states[state_code(old, state)] = new_name(new)
    with about(node.name):
        Variable(node.name, tuple(states)).check()
    reused = [state for code, state in enumerate(states) if 0 <= old.match(state) != code]
    keeps_values = model.is_learnable and not old.hidden
    if reused and (keeps_values or old.values) and not old.bins:
        raise ModelError(
            f"{reused[0]!r} is what the data calls another of its states, so the next rows could "
            "mean either; choose other names, or recode the data and declare the node afresh",
            node=node.name,
        )
    if old.bins:
        bins = replace(old.bins, labels=tuple(states), supervised=None)
        bins = bins if bins.quantiles == len(states) else replace(bins, quantiles=None)
        variable = replace(old, states=tuple(states), bins=bins)
    else:
        values = old.values or ((),) * len(states)
        if keeps_values:
            values = tuple((*own, state) for own, state in zip(values, old.states, strict=True))
        values = tuple(tuple(value for value in own if value not in states) for own in values)
        variable = replace(old.fixed(), states=tuple(states), values=values if any(values) else ())
    return finished(model, restated(model, variable, range(len(states))))


def restated(model: Model, variable: Variable, origins: Sequence[int]) -> Model:
    """The model with a node's new variable, each of whose states has its origin in an old one."""
    with about(variable.name):
        variable.check()
    old = model[variable.name]
    after, nodes = model.with_nodes([replace(old, variable=variable)]), []
    for node, new in zip(model.nodes, after.nodes, strict=True):
        if node is old or old.name in node.parents:
            change = Restatement(model.family(node), after.family(new), origins)
            with about(node.name):
                if node is old:
                    rule = node.rule.with_states(change)
                else:
                    rule = node.rule.with_parent_states(change, node.parents.index(old.name))
            nodes.append(replace(new, rule=rule))
    scenarios = {
        title: {
            name: _finding(value, old.variable, variable, origins) if name == old.name else value
            for name, value in evidence.items()
        }
        for title, evidence in model.scenarios.items()
    }
    return replace(after.with_nodes(nodes), scenarios=scenarios)


def _finding(value: Any, old: Variable, new: Variable, origins: Sequence[int]) -> Any:
    """A scenario's finding, in the new states' names."""

    def heir(label: Any) -> Any:
        is_number_to_bin = (
            old.bins is not None and number_of(label) is not None and label not in old.states
        )
        code = old.match(label)
        return label if is_number_to_bin or code not in origins else new.states[origins.index(code)]

    if isinstance(value, Between):
        if old.bins:
            return value
        value = tuple(np.array(old.states)[value.weights(old) > 0].tolist())
    if isinstance(value, Likelihood):
        weights = {old.match(label): weight for label, weight in value.weights.items()}
        pairs = zip(new.states, origins, strict=True)
        return Likelihood({state: weights[origin] for state, origin in pairs if origin in weights})
    if isinstance(value, tuple):
        return tuple(heir(label) for label in value if old.match(label) in origins)
    return heir(value)


def _with_listed_states(model: Model, name: str) -> Node:
    node = model[name]
    if node.variable.is_continuous:
        raise ModelError("it is continuous, so it has no states", node=node.name)
    if node.variable.bins or not node.states:
        source = "its bins" if node.variable.bins else "the data"
        raise ModelError(
            f"its states come from {source}; declare it afresh with with_node", node=node.name
        )
    return node
