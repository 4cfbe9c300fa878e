"""Renaming nodes, and the columns that they read."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from bnkit.errors import ModelError, NetworkError
from bnkit.model.checks import check_model
from bnkit.model.edits.finishing import new_name, require_clear_causes, with_room_for
from bnkit.model.edits.states import with_states_renamed
from bnkit.model.labels import label_of
from bnkit.model.model import Model
from bnkit.model.node import Node


def with_new_names(model: Model, nodes: Any, states: Any) -> Model:
    """`states` goes by the nodes' old names, or by their new ones."""
    nodes, states = {} if nodes is None else nodes, {} if states is None else states
    mappings = [nodes, states, *states.values()] if isinstance(states, Mapping) else [states]
    if not all(isinstance(each, Mapping) for each in mappings) or any(
        isinstance(new, Mapping) for new in nodes.values()
    ):
        raise NetworkError(
            "rename nodes as in {'a': 'b'}, and states with states={'a': {'old': 'new'}}"
        )
    old_names = {label_of(new): old for old, new in nodes.items() if model.find(new) is None}
    for name, changes in states.items():
        model = with_states_renamed(model, old_names.get(name, name), changes)
    return _renamed(model, nodes)


def _renamed(model: Model, given: Mapping[Any, Any]) -> Model:
    """In a network that learns from data, a node still reads its old column, or else one of its new name."""
    changes = {model[old].name: new_name(new) for old, new in given.items()}
    names = {name: changes.get(name, name) for name in model.names}
    taken: set[str] = set()
    for new in names.values():
        if new in taken:
            raise ModelError(f"the key {new!r} is repeated: two nodes would have that name")
        taken.add(new)

    def each(old: Iterable[str]) -> Any:
        return tuple(names[name] for name in old)

    # Every node's column matters then, as an expert's node may be a learnt one's parent.
    model, keeps_columns = with_room_for(model, taken), model.is_learnable
    structure, search = model.structure, model.search
    if structure:
        structure = structure._replace(target=names.get(structure.target, structure.target))
    if search:
        groups = ("required", "forbidden", "tiers", "start")
        renamed_groups: Any = {key: tuple(map(each, getattr(search, key))) for key in groups}
        search = replace(search, **renamed_groups)
    edited = replace(
        model,
        nodes=tuple(_renamed_node(node, names, keeps_columns) for node in model.nodes),
        structure=structure,
        search=search,
        scenarios={
            title: {names[node]: value for node, value in evidence.items()}
            for title, evidence in model.scenarios.items()
        },
    )
    check_model(edited)
    require_clear_causes(edited)
    return edited


def _renamed_node(node: Node, names: Mapping[str, str], keeps_column: bool) -> Node:
    old, name = node.variable, names[node.name]
    column = old.column or (old.name if keeps_column and not old.hidden else None)
    bins = old.bins
    if bins and bins.supervised:
        bins = replace(bins, supervised=names[bins.supervised])
    variable = replace(old, name=name, column=None if column == name else column, bins=bins)
    parents = tuple(names[parent] for parent in node.parents)
    return replace(node, variable=variable, parents=parents, rule=node.rule.renamed(names))


def with_columns(model: Model, columns: Any) -> Model:
    """`columns` maps nodes to their columns or, if only its values are nodes, the other way round."""
    if not isinstance(columns, Mapping):
        raise NetworkError("columns maps each node to its column, as in {'sex': 'gender'}")
    if not model.nodes:
        raise NetworkError("columns needs declared nodes; without them, the columns name the nodes")
    keys, values = ([model.find(name) for name in side] for side in (columns, columns.values()))
    if None in keys and None not in values:
        columns = {node: column for column, node in columns.items()}
    nodes = []
    for position, column in zip(model.positions_of(list(columns)), columns.values(), strict=True):
        node, name = model.nodes[position], label_of(column)
        nodes.append(
            replace(
                node, variable=replace(node.variable, column=None if name == node.name else name)
            )
        )
    edited = model.with_nodes(nodes)
    check_model(edited)
    return edited
