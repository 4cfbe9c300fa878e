"""The edits that take what a file would have, so that a mistake gets the error that it would there."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from bnkit.errors import ModelError, NetworkError, listing
from bnkit.formats.native.codecs import codec_for
from bnkit.formats.native.document import keys_of
from bnkit.formats.native.nodes import NodeReader
from bnkit.formats.native.rows import read_shares, read_table
from bnkit.formats.native.scenarios import with_scenarios, written_evidence
from bnkit.formats.native.schema import as_texts, noting
from bnkit.formats.native.tree import Item, Problems, from_python
from bnkit.model.checks import about, check_parents
from bnkit.model.edits.finishing import finished, new_name, with_room_for
from bnkit.model.edits.rules import with_probabilities
from bnkit.model.expressions.expression import Expression
from bnkit.model.expressions.tabulating import tabulate
from bnkit.model.family import Family
from bnkit.model.labels import label_of
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.rules import Formula
from bnkit.model.rules.rule import require_states
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array


@contextmanager
def _reading(value: Any, path: str, subject: str) -> Iterator[tuple[Item, Problems]]:
    problems = Problems("the edit")
    item = from_python(value, problems, path)
    with noting(problems, item, subject):
        yield item, problems
    if problems:
        raise problems.error()


def with_node(model: Model, given: Any, keys: Mapping[str, Any]) -> Model:
    """Add a node, or replace all that was declared of it. Its children follow its new states."""
    position = model.find(given)
    name = new_name(given) if position is None else model.names[position]
    model = with_room_for(model, [name])
    keys = dict(keys)
    if "table" in keys:
        keys["table"] = _keyed(keys["table"], _likely_family(model, name, keys))
    if position is not None and _would_lack_states(model, name, keys):
        own = keys_of(model, replace(model[name], variable=model[name].variable.fixed()))
        keys |= {key: own[key] for key in ("states", "bins") if key in own}
    # A classifier's new feature gets the arcs that the structure gives it, unless it names its own.
    is_feature = model.structure and codec_for(keys).parents == codec_for(()).parents
    structure = model.structure if is_feature and "parents" not in keys else None
    return finished(model, _with_declared(replace(model, structure=structure), name, keys, model))


def _with_declared(model: Model, name: str, keys: Mapping[str, Any], before: Model) -> Model:
    others = [
        replace(node, variable=node.variable.fixed()) if node.states else node
        for node in model.nodes
        if node.name != name
    ]
    with _reading({name: keys}, "nodes", "") as (item, problems):
        reader = NodeReader(item.value, problems, model.structure, others=others)
        nodes = reader.read()
    named = (replace(n, variable=reader.variables[n.name]) for n in others if not n.states)
    edited = replace(model.with_nodes(named), structure=before.structure)
    if name not in model.positions:
        return replace(edited, nodes=(*edited.nodes, *nodes))
    return _with_children_following(edited, nodes[0])


def _with_children_following(model: Model, node: Node) -> Model:
    """A child's rows follow their labels. One that lacks a row for a new state is an error."""
    old = model[node.name]
    kinds = [(n.states, n.variable.bins, n.variable.is_continuous) for n in (node, old)]
    if kinds[0] == kinds[1]:
        return model.with_nodes([node])
    children = model.ready_children(node.name)
    declared = {child.name: _declared(model, child) for child in children}
    edited = model.with_nodes([node])
    for child in children:
        try:
            edited = _with_declared(
                replace(edited, structure=None), child.name, declared[child.name], model
            )
        except NetworkError as error:
            raise NetworkError(
                f"{error}\n{child.name} relies on the states that {node.name} had; change them with "
                f"with_state, without_state or renamed, or call without_tables({child.name!r}) first"
            ) from None
    return edited


def _declared(model: Model, node: Node) -> dict[str, Any]:
    """A node's keys, but for a formula's states if they only follow from it."""
    keys: dict[str, Any] = keys_of(model, node)
    if isinstance(node.rule, Formula) and not node.variable.values:
        family = Family(Variable(node.name), model.family(node).parents)
        if tabulate(Expression(node.rule.text), family)[0] == node.states:
            del keys["states"]
    return keys


def _would_lack_states(model: Model, name: str, keys: Mapping[str, Any]) -> bool:
    """Whether the new keys name no states, though a table needs them."""
    if keys.keys() & {"states", "bins"} or not model[name].states:
        return False
    is_needed = "table" in keys or bool(model.ready_children(name))
    with _reading(keys, f"nodes.{name}", name) as (item, _):
        return is_needed and codec_for(keys).states(item.value) == ()


def _likely_family(model: Model, name: str, keys: Mapping[str, Any]) -> Family:
    """Enough of the node's family to label an array's rows. The reader finds any fault in it."""
    parents: tuple[str, ...] = ()
    if keys.get("parents") is not None:
        with _reading(keys["parents"], f"nodes.{name}.parents", name) as (item, _):
            parents = as_texts(item)
            check_parents(parents, [*model.names, name])
    known = (model[parent].variable for parent in parents if parent in model.positions)
    return Family(Variable(name), tuple(known))


def with_table(model: Model, name: str, table: Any) -> Model:
    """Rows that are not given stay as they are."""
    node = model[name]
    family = model.family(node)
    with about(node.name):
        if node.variable.is_continuous:
            raise ModelError("it is continuous, so it has no table; use with_node(..., normal=...)")
        require_states([family.variable, *family.parents])
    keyed = _keyed(table, family)
    with _reading(keyed, f"nodes.{node.name}.table", node.name) as (item, problems):
        others = (lambda: node.rule.table(family)) if node.rule.is_ready else None
        probabilities = read_table(item, family, problems, others)
    return with_probabilities(model, node.name, probabilities)


def shares_of_rows(model: Model, name: str, given: Any) -> Array:
    """One probability for each row of a node's table: the same for all, or by key, or in order."""
    node = model[name]
    family = model.family(node)
    if not hasattr(given, "items") and np.array(given, object).ndim:
        given = _by_row(np.array(given, object).ravel().tolist(), family)
    elif hasattr(given, "to_dict"):
        given = given.to_dict()
    with _reading(given, f"nodes.{node.name}.probability", node.name) as (item, problems):
        return read_shares(item, family, problems)


def with_scenario(model: Model, name: Any, evidence: Any) -> Model:
    written = written_evidence(evidence) if hasattr(evidence, "items") else evidence
    with _reading({name: written}, "scenarios", "") as (item, problems):
        return with_scenarios(model, item, problems)


def _keyed(table: Any, family: Family) -> Any:
    """A DataFrame or an array as a file has it: one row, or rows by key."""
    if hasattr(table, "columns"):
        return _frame_by_key(table, family)
    if not isinstance(table, list | tuple | np.ndarray):
        return table
    array = np.array(table, object)
    if array.ndim < 2 or not array.size or (family.parents and not all(family.sizes)):
        return table
    rows = array.reshape(-1, array.shape[-1]).tolist()
    if array.ndim > 2 and list(array.shape[:-1]) != family.sizes:
        raise _wrong_shape(family, f"axes of {listing(array.shape)}")
    return _by_row(rows, family)


def _by_row(rows: list[Any], family: Family) -> Any:
    if len(rows) != family.shape[0]:
        raise _wrong_shape(family, f"{len(rows):,} rows")
    return dict(zip(_row_keys(family), rows, strict=True)) if family.parents else rows[0]


def _row_keys(family: Family) -> list[Any]:
    return [labels[0] if len(labels) == 1 else labels for labels in family.row_labels()]


def _wrong_shape(family: Family, found: str) -> ModelError:
    parents = listing(f"{parent.name} ({len(parent.states)})" for parent in family.parents)
    return ModelError(
        f"expected {family.shape[0]:,} rows, one for each combination of {parents or 'no parents'} "
        f"with the last varying fastest, and a column for each state; found {found}",
        node=family.variable.name,
    )


def _frame_by_key(frame: Any, family: Family) -> Any:
    """Rows and columns go by their labels, and levels by their names, in whatever order they are."""
    names, levels = [parent.name for parent in family.parents], list(frame.index.names)
    if frame.index.has_duplicates or frame.columns.has_duplicates:
        raise ModelError("the frame has a row or a column twice", node=family.variable.name)
    rows = frame.to_dict("records")
    if not names or (
        levels == [None] and len(names) > 1 and frame.index.inferred_type == "integer"
    ):
        return _by_row(rows, family)
    if None not in levels and levels != names:
        if sorted(map(label_of, levels)) != sorted(names):
            raise ModelError(
                f"the frame's rows go by {listing(levels)}, but its parents are {listing(names)}",
                node=family.variable.name,
            )
        frame = frame.reorder_levels(names)
    return dict(zip(frame.index, rows, strict=True))
