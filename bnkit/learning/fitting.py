"""Learn a model's tables from rows, afresh or on top of the counts that it has."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np

from bnkit.data.cases import Encoder, find_columns, warn_of_unmatched
from bnkit.data.streams import Stream
from bnkit.data.table import ColumnFinder, Table
from bnkit.data.weights import weighted_chunks
from bnkit.errors import DataError, NetworkError, listing
from bnkit.learning.em import EM, Run
from bnkit.learning.estimation import estimate
from bnkit.learning.report import Report, thin_rows
from bnkit.learning.settling import forgotten, no_rows, settle
from bnkit.learning.states import column_policy
from bnkit.learning.tally import Tallier, Tally
from bnkit.learning.trees import best_tree, pair_information
from bnkit.learning.updating import carried, require_lasting_choices
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.priors import pseudo_counts
from bnkit.model.structures import require_learnable_size, structure_parents
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

NO_VARIABLES: Mapping[str, Variable] = MappingProxyType({})


def with_options(model: Model, options: Mapping[str, Any]) -> Model:
    """Where every table is an expert's, a `strength` can only mean how much those are worth."""
    model = replace(model, options=model.options.changed(**options))
    if "strength" not in options or any(node.is_learnable for node in model.nodes):
        return model
    return model.with_nodes(
        replace(node, strength=float(model.options.strength))
        for node in model.nodes
        if node.table is not None and not node.is_deterministic and node.cut_parents is None
    )


def require_learnable(model: Model) -> None:
    if model.nodes and not any(node.is_learnable for node in model.nodes):
        raise NetworkError(
            "there is nothing to learn: every node has a table or a rule, which fit leaves alone. "
            "To let data refine the tables, pass strength=10, or however many cases a row is "
            "worth. To replace them, call without_tables() first (--relearn)"
        )


def fit(
    model: Model,
    table: Table,
    decay: float | None = None,
    named: Collection[str] | None = None,
    if_empty: Mapping[str, Variable] = NO_VARIABLES,
) -> tuple[Model, Report]:
    """With a `decay`, the model's counts are multiplied by it and the rows are added to them.

    The nodes that the user `named` are never left out. By default they are all that are declared.
    """
    require_learnable(model)
    policy = column_policy(model, model.names if named is None else named)
    nameless = {} if model.nodes else nameless_columns(table)
    before = model = model if model.nodes else one_node_for_each_column(model, table)
    if decay is None:
        model = model.with_nodes(map(as_declared, model.nodes))
    columns = find_columns(model, table, (n.name for n in model.nodes if _needs_column(n)))
    if not columns:
        raise DataError(f"{table.label} has no column for any of {listing(model.names)}")
    warn_of_unmatched(model, table, columns)
    chunks = weighted_chunks(table, columns.values(), model.options.weights)
    variables = [node.variable for node in model.nodes]
    variables, chunks, left_out = settle(variables, columns, chunks, policy, if_empty)
    columns = {v.name: columns[v.name] for v in variables if v.name in columns}
    cases = chunks.map(Encoder(variables, columns))
    is_new = not any(node.counts is not None for node in model.nodes)
    model = _with_variables(model, variables, is_new)
    if model.structure and model.structure.kind == "tan" and is_new:
        model = _with_tree(model, cases)
    for node in model.nodes:
        if not node.noisy:
            sizes = model.parent_sizes(node)
            require_learnable_size(model.structure, node.name, sizes, len(node.states))
    if decay is not None:
        require_lasting_choices(before, model)
        model = _with_old_counts(before, model, decay)
    model, report = fit_cases(model, cases, columns, table.label)
    return model, replace(report, ignored_columns=nameless | left_out)


def _needs_column(node: Node) -> bool:
    """An expert's table can do without: EM infers the node, as it does a hidden one."""
    return node.is_learnable and node.strength is None


def one_node_for_each_column(model: Model, table: Table) -> Model:
    finder, names = ColumnFinder(table.names, table.label), dict(enumerate(table.names))
    skipped = finder.require(model.options.weights) if model.options.weights else None
    if model.structure:
        names[finder.require(model.structure.target)] = model.structure.target
    kept = (name for position, name in names.items() if position != skipped and name.strip())
    return replace(model, nodes=tuple(Node(Variable(name, is_open=True)) for name in kept))


def nameless_columns(table: Table) -> dict[str, str]:
    places = (place for place, name in enumerate(table.names, start=1) if not name.strip())
    return {f"column {place}": "no name" for place in places}


def as_declared(node: Node) -> Node:
    if node.counts is None and node.is_ready:
        return node
    variable, table = forgotten(node.variable), node.expert_table
    return replace(
        node, variable=variable, table=table, counts=None, inferred=None, expert_table=None
    )


def _with_variables(model: Model, variables: list[Variable], is_new: bool) -> Model:
    nodes = [replace(model[variable.name], variable=variable) for variable in variables]
    if model.structure and is_new and not any(node.is_ready for node in nodes):
        parents = structure_parents(model.structure, [node.name for node in nodes])
        nodes = [replace(node, parents=parents[node.name]) for node in nodes]
    return replace(model, nodes=tuple(nodes))


def _with_tree(model: Model, cases: Stream) -> Model:
    assert model.structure is not None
    target = model.position(model.structure.target)
    features = [p for p, node in enumerate(model.nodes) if p != target and not node.is_ready]
    if not features:
        return model
    sizes = [len(node.states) for node in model.nodes]
    tree = best_tree(pair_information(cases, sizes, features, target))
    return model.with_nodes(
        replace(model.nodes[feature], parents=(model.names[target], model.names[features[parent]]))
        for feature, parent in zip(features, tree, strict=True)
        if parent is not None
    )


def _with_old_counts(before: Model, model: Model, decay: float) -> Model:
    def kept(position: int, counts: Array | None) -> Array | None:
        return None if counts is None else carried(before, model, position, decay * counts)

    return model.with_nodes(
        replace(node, counts=kept(position, node.counts), inferred=kept(position, node.inferred))
        for position, node in enumerate(model.nodes)
    )


def fit_cases(
    model: Model, cases: Stream, columns: dict[str, str], label: str
) -> tuple[Model, Report]:
    """Add cases to the counts that the model has, once the states and the arcs are settled."""
    tallier = Tallier(model, [model.position(name) for name in columns])
    tally, to_infer = cases.total_and_keep(tallier)
    earlier = {p: node.counts for p, node in enumerate(model.nodes) if node.counts is not None}
    if not tally.rows_used and not earlier:
        raise no_rows(label, tally.dropped)
    counted, shown = tallier.by_node(tally.counts), tallier.by_node(tally.shown_counts)
    learnt = {p: node for p, node in enumerate(model.nodes) if node.is_learnable}
    counts = {p: counted[p] + earlier.get(p, 0) for p in learnt}
    run, log_likelihood = Run(np.empty(0), np.empty(0), converged=True), tally.noisy_log_likelihood
    inferred = {p: node.inferred for p, node in learnt.items()}
    if tally.rows_to_infer:
        seen = {p: counts[p] + shown[p] for p in learnt}
        known = {p: counts[p] + pseudo_counts(model, node, seen[p]) for p, node in learnt.items()}
        em = EM(model, to_infer, known)
        # If no row shows a whole family, its states are alike to EM until chance sets them apart.
        expected, run = em.run([p for p in learnt if not (seen[p].any() or learnt[p].strength)])
        counts = {p: counts[p] + expected[p] for p in learnt}
        inferred = {p: _inferred(inferred[p], expected[p], shown[p]) for p in learnt}
        log_likelihood += em.log_likelihood(run.values)
    priors = [pseudo_counts(model, node, counts[p]) for p, node in learnt.items()]
    tables = dict(zip(learnt, estimate(list(counts.values()), priors), strict=True))
    model = _with_records(model, tally, is_update=bool(earlier))
    model = model.with_nodes(
        _learnt(model.nodes[p], tables[p], counts[p], inferred[p]) for p in learnt
    )
    for position, seen_counts in counted.items():
        with np.errstate(divide="ignore"):
            cells = model.full_table(model.nodes[position])[seen_counts > 0]
            log_likelihood += float(seen_counts[seen_counts > 0] @ np.log(cells))
    missing = {column: int(tally.missing[model.position(name)]) for name, column in columns.items()}
    return replace(model, options=model.options.for_other_files()), Report(
        tally.rows_used,
        tally.weight,
        dict(tally.dropped),
        {column: count for column, count in missing.items() if count},
        *thin_rows(model),
        log_likelihood,
        sum(model.free_parameters(model.nodes[position]) for position in learnt),
        run.objectives,
        run.converged,
    )


def _inferred(before: Array | None, expected: Array, shown: Array) -> Array | None:
    """The expected counts beyond those of the rows that showed the whole family."""
    beyond = np.where(expected - shown > 1e-9 * expected, expected - shown, 0)
    if before is None:
        return beyond if beyond.any() else None
    return np.asarray(before + beyond)


def _with_records(model: Model, tally: Tally, is_update: bool) -> Model:
    """Mark the nodes that are hidden in effect, though nobody declared them so."""
    changed = []
    for node, is_shown in zip(model.nodes, tally.shown > 0, strict=True):
        was_shown = (is_update or node.cut_parents is not None) and not node.is_unrecorded
        is_unrecorded = not (is_shown or was_shown or node.variable.hidden)
        if is_unrecorded != node.is_unrecorded:
            changed.append(replace(node, is_unrecorded=is_unrecorded))
    return model.with_nodes(changed)


def _learnt(node: Node, table: Array, counts: Array, inferred: Array | None) -> Node:
    expert = node.expert_table if node.expert_table is not None else node.table
    expert = expert if node.strength else None
    return replace(node, table=table, counts=counts, inferred=inferred, expert_table=expert)
