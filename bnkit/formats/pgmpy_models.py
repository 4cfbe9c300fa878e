"""To and from pgmpy's DiscreteBayesianNetwork and LinearGaussianBayesianNetwork."""

from typing import Any

import numpy as np

from bnkit.errors import NetworkError
from bnkit.formats.builder import Builder
from bnkit.formats.declaration import Declaration
from bnkit.model.family import row_positions
from bnkit.model.graph import arcs
from bnkit.model.labels import label_of
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.variable import Continuous, Variable
from bnkit.runtime.arrays import Array


def to_pgmpy(model: Model) -> Any:
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    model.require_ready()
    if len(model.continuous) < len(model.nodes):
        model.require_discrete(
            "beside discrete ones, pgmpy", "save it as .yaml, or as Hugin's .net"
        )
    network = LinearGaussianBayesianNetwork() if model.continuous else DiscreteBayesianNetwork()
    network.add_nodes_from(model.names)
    network.add_edges_from(arcs(model))
    network.name = model.name
    network.latents = {node.name for node in model.nodes if node.variable.hidden}
    for node in model.nodes:
        if model.continuous:
            *line, sd = model.full_table(node)[0].tolist()
            network.cpds.append(LinearGaussianCPD(node.name, line, sd, list(node.parents)))
            continue
        network.add_cpds(
            TabularCPD(
                node.name,
                len(node.states),
                model.full_table(node).T.copy(),
                evidence=list(node.parents),
                evidence_card=model.family(node).sizes,
                state_names={name: list(model[name].states) for name in (node.name, *node.parents)},
            )
        )
    return network


def from_pgmpy(network: Any) -> Declaration:
    """A network with no tables at all comes across as a structure to fit."""
    from pgmpy.base import DAG
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import LinearGaussianBayesianNetwork

    if not isinstance(network, DAG):
        raise NetworkError(
            f"expected a pgmpy DiscreteBayesianNetwork or LinearGaussianBayesianNetwork, "
            f"not {type(network).__name__}"
        )
    builder, tables = Builder("the pgmpy model", line_of=None), getattr(network, "cpds", [])
    by_name = {table.variable: table for table in tables}
    if isinstance(network, LinearGaussianBayesianNetwork):
        return _linear_gaussian(network, by_name, builder)
    if not tables:
        return Declaration(_structure(network))
    for name in network.nodes:
        if not isinstance(by_name.get(name), TabularCPD):
            raise builder.error("the node has no discrete table (TabularCPD)", label_of(name))
        states = tuple(map(label_of, by_name[name].state_names[name]))
        builder.add_variable(Variable(label_of(name), states, hidden=name in network.latents))
    for table in by_name.values():
        name, given = label_of(table.variable), table.variables[1:]
        if set(given) != set(network.predecessors(table.variable)):
            raise builder.error("its table and the arcs have different parents", name)
        # A table may list a parent's states in another order than the parent's own table does.
        labels = [[label_of(state) for state in table.state_names[parent]] for parent in given]
        names = [label_of(parent) for parent in given]
        codes = [builder.state_codes(*pair, name) for pair in zip(names, labels, strict=True)]
        rows = row_positions([len(each) for each in codes], [np.argsort(each) for each in codes])
        builder.add_table(name, names, _numbers(table).T[rows])
    builder.name = network.name
    return builder.declaration()


def _linear_gaussian(network: Any, lines: dict[Any, Any], builder: Builder) -> Declaration:
    """A node without its numbers waits for data."""
    for name in network.nodes:
        builder.add_variable(Continuous(label_of(name), hidden=name in network.latents))
    for node in network.nodes:
        name, line, parents = label_of(node), lines.get(node), list(network.predecessors(node))
        if line is None:
            builder.add_without_table(name, list(map(label_of, parents)))
            continue
        if set(line.evidence) != set(parents) or np.size(line.beta) != len(parents) + 1:
            raise builder.error("its coefficients and the arcs have different parents", name)
        numbers = np.append(line.beta, line.std).astype(float)[None]
        builder.add_normal(name, list(map(label_of, line.evidence)), numbers)
    builder.name = network.name
    return builder.declaration()


def _structure(network: Any) -> Model:
    """pgmpy gives a latent node two states unless it is told otherwise, and so does this."""
    nodes = []
    for name in network.nodes:
        if name in network.latents:
            variable = Variable(label_of(name), ("0", "1"), hidden=True)
        else:
            variable = Variable(label_of(name), is_open=True)
        nodes.append(Node(variable, tuple(map(label_of, network.predecessors(name)))))
    return Model(tuple(nodes), network.name)


def _numbers(table: Any) -> Array:
    """A float32's shortest decimal is the number that was meant."""
    values = np.asarray(table.get_values())
    return np.array(values.astype(str) if values.dtype == np.float32 else values, float)
