"""The same distribution, with some nodes' states listed in another order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.noisy import NoisyMax
from bnkit.runtime.arrays import Array


def row_positions(sizes: Sequence[int], states: Sequence[Array]) -> Array:
    """The rows of a table over parents of these sizes, for each combination of their `states`."""
    rows = np.zeros(1, np.int64)
    for size, chosen in zip(sizes, states, strict=True):
        rows = np.add.outer(rows * size, chosen).ravel()
    return rows


def with_states_reordered(model: Model, orders: Mapping[str, Sequence[int]]) -> Model:
    """`orders[name]` lists a node's old states in their new order. Only probabilities are kept."""

    def order_of(name: str) -> Array:
        return np.array(orders.get(name, range(len(model[name].states))))

    nodes = []
    for node in model.nodes:
        own, of_parents = order_of(node.name), [order_of(parent) for parent in node.parents]
        variable = replace(node.variable, states=tuple(node.states[state] for state in own))
        if noisy := node.noisy:
            effects = tuple(effect[o] for effect, o in zip(noisy.effects, of_parents, strict=True))
            grades = tuple(np.argsort(own)[list(noisy.grades)].tolist())
            nodes.append(Node(variable, node.parents, noisy=NoisyMax(effects, noisy.leak, grades)))
        else:
            rows = row_positions(model.parent_sizes(node), of_parents)
            table = model.full_table(node)[rows][:, own]
            nodes.append(Node(variable, node.parents, table, is_function=node.is_deterministic))
    return model.with_nodes(nodes)
