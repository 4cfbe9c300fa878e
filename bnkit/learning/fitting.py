"""Learn a model's tables from rows, afresh or on top of the counts that it has."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any

from bnkit.data.cases import Encoder, find_columns, warn_of_unmatched
from bnkit.data.streams import Stream
from bnkit.data.table import ColumnFinder, Dataset
from bnkit.data.weights import weighted_chunks
from bnkit.errors import DataError, NetworkError, listing, require_options
from bnkit.inference.solvers import solver_for
from bnkit.learning.em import Run, run_em
from bnkit.learning.estimators import Estimators
from bnkit.learning.estimators.setting import expectation
from bnkit.learning.mixed_trees import tree_parents
from bnkit.learning.report import Fit, thin_rows
from bnkit.learning.settling import forgotten, no_rows, settle
from bnkit.learning.states import column_policy
from bnkit.learning.tally import Tallier, Tally
from bnkit.learning.updating import require_counts, require_lasting_choices, with_old_counts
from bnkit.model.checks import about, check_kinds
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.options import OPTION_NAMES, Reading
from bnkit.model.rules import Normal, Table
from bnkit.model.structures import require_learnable_size, structure_parents
from bnkit.model.variable import Variable

NO_VARIABLES: Mapping[str, Variable] = MappingProxyType({})


def with_options(model: Model, options: Mapping[str, Any]) -> Model:
    """Where every table is an expert's, a `strength` can only mean how much those are worth."""
    require_options(options, OPTION_NAMES)
    model = replace(
        model, options=model.options.changed(options), reading=model.reading.changed(options)
    )
    if "strength" not in options or model.is_learnable:
        return model
    return model.with_nodes(
        replace(node, rule=replace(node.rule, strength=float(model.options.strength)))
        for node in model.nodes
        if isinstance(node.rule, Table)
    )


def require_learnable(model: Model) -> None:
    if model.nodes and not model.is_learnable:
        raise NetworkError(
            "there is nothing to learn: every node has a table or a rule, which fit leaves alone. "
            "To let data refine the tables, pass strength=10, or however many cases a row is "
            "worth. To replace them, call without_tables() first (--relearn)"
        )


def fit(
    model: Model,
    table: Dataset,
    decay: float | None = None,
    named: Collection[str] | None = None,
    if_empty: Mapping[str, Variable] = NO_VARIABLES,
) -> tuple[Model, Fit]:
    """With a `decay`, the model's counts are multiplied by it and the rows are added to them.

    The nodes that the user `named` are never left out. By default they are all that are declared.
    """
    require_learnable(model)
    if decay is not None:
        require_counts(model)
    policy = column_policy(model, model.names if named is None else named)
    nameless = {} if model.nodes else nameless_columns(table)
    before = model = model if model.nodes else one_node_for_each_column(model, table)
    if decay is None:
        model = model.with_nodes(map(as_declared, model.nodes))
    columns = find_columns(model, table, (n.name for n in model.nodes if _needs_column(n)))
    if not columns:
        raise DataError(f"{table.label} has no column for any of {listing(model.names)}")
    warn_of_unmatched(model, table, columns)
    if decay is not None and model.structure and policy.is_automatic and named is None:
        read = {*columns.values(), model.options.weights}
        nameless |= {
            name: "has no node" for name in table.names if name.strip() and name not in read
        }
    chunks = weighted_chunks(table, columns.values(), model.options.weights)
    variables = [node.variable for node in model.nodes]
    variables, chunks, left_out = settle(variables, columns, chunks, policy, if_empty)
    columns = {v.name: columns[v.name] for v in variables if v.name in columns}
    is_new = not any(node.has_learnt for node in model.nodes)
    model = with_variables(model, variables, is_new)
    cases = chunks.map(Encoder([node.variable for node in model.nodes], columns))
    if model.structure and model.structure.kind == "tan" and is_new:
        model = _with_tree(model, cases)
    for node in model.nodes:
        if node.rule.is_learnable:
            require_learnable_size(model.structure, family := model.family(node))
            if model.continuous and not node.variable.is_continuous:
                with about(node.name):
                    check_kinds(family)
    if decay is not None:
        require_lasting_choices(before, model)
        model = with_old_counts(before, model, decay)
    model, report = fit_cases(model, cases, columns, table.label)
    return model, replace(report, ignored_columns=nameless | left_out)


def _needs_column(node: Node) -> bool:
    """An expert's table can do without: EM infers the node, as it does a hidden one."""
    return not node.rule.needs_fixed_states


def one_node_for_each_column(model: Model, table: Dataset) -> Model:
    finder, names = ColumnFinder(table.names, table.label), dict(enumerate(table.names))
    skipped = finder.require(model.options.weights) if model.options.weights else None
    if model.structure:
        names[finder.require(model.structure.target)] = model.structure.target
    kept = (name for position, name in names.items() if position != skipped and name.strip())
    return replace(model, nodes=tuple(Node(Variable(name, is_open=True)) for name in kept))


def nameless_columns(table: Dataset) -> dict[str, str]:
    places = (place for place, name in enumerate(table.names, start=1) if not name.strip())
    return {f"column {place}": "no name" for place in places}


def as_declared(node: Node) -> Node:
    if isinstance(node.rule, Normal) and node.rule.is_ready and node.rule.is_learnable:
        return replace(node, rule=Normal())
    if not (isinstance(node.rule, Table) and node.rule.is_learnable):
        return node
    return replace(node, variable=forgotten(node.variable), rule=node.rule.as_declared())


def with_variables(model: Model, variables: list[Variable], is_new: bool = False) -> Model:
    """With just these, as the data has settled them."""
    nodes = [_with_variable(model[variable.name], variable) for variable in variables]
    if model.structure and is_new and not any(node.rule.is_ready for node in nodes):
        if model.structure.kind == "map":  # each feature is a parent of those after it
            nodes.sort(key=lambda node: node.variable.is_continuous)
        parents = structure_parents(model.structure, [node.name for node in nodes])
        nodes = [replace(node, parents=parents[node.name]) for node in nodes]
    return replace(model, nodes=tuple(nodes))


def _with_variable(node: Node, variable: Variable) -> Node:
    if variable is node.variable:
        return node
    is_measured = variable.is_continuous and not node.rule.is_continuous
    return replace(node, variable=variable, rule=Normal() if is_measured else node.rule)


def _with_tree(model: Model, cases: Stream) -> Model:
    assert model.structure is not None
    target = model.position(model.structure.target)
    if target in model.continuous:
        raise NetworkError(f"TAN needs a discrete target, and {model.names[target]} is continuous")
    features = [p for p, node in enumerate(model.nodes) if p != target and not node.rule.is_ready]
    sizes = [node.variable.size for node in model.nodes]
    return model.with_nodes(
        replace(model.nodes[feature], parents=(model.names[target], model.names[parent]))
        for feature, parent in tree_parents(
            cases, sizes, model.continuous, features, target
        ).items()
    )


def fit_cases(
    model: Model, cases: Stream, columns: dict[str, str], label: str
) -> tuple[Model, Fit]:
    """Add cases to the counts that the model has, once the states and the arcs are settled."""
    tallier = Tallier(model, [model.position(name) for name in columns])
    tally, to_infer = cases.total_and_keep(tallier)
    is_update = any(node.has_learnt for node in model.nodes)
    if not tally.rows_used and not is_update:
        raise no_rows(label, tally.dropped)
    estimators = Estimators(model, tallier, tally, to_infer)
    run, log_likelihood = Run(converged=True), 0.0
    if tally.rows_to_infer:
        run = run_em(estimators, to_infer, model.options)
    model, rules = _with_records(model, tally, is_update), estimators.rules(run.statistics)
    model = model.with_nodes(replace(model.nodes[p], rule=rule) for p, rule in rules.items())
    if tally.rows_to_infer:
        last = (
            partial(expectation, solver_for(model), tallier.ledger)
            if model.continuous  # their last prior may have moved the numbers a little
            else estimators.expectation(run.parameters)
        )
        log_likelihood = to_infer.total(last).log_likelihood
    missing = {column: int(tally.missing[model.position(name)]) for name, column in columns.items()}
    return replace(model, reading=Reading()), Fit(
        tally.rows_used,
        tally.weight,
        dict(tally.dropped),
        {column: count for column, count in missing.items() if count},
        *thin_rows(model),
        log_likelihood + tallier.log_likelihood(model, tally),
        sum(model.free_parameters(model.nodes[position]) for position in rules),
        run.objectives,
        run.converged,
        remarks=tuple(estimators.remarks),
    )


def _with_records(model: Model, tally: Tally, is_update: bool) -> Model:
    """Mark the nodes that are hidden in effect, though nobody declared them so."""
    changed = []
    for node, is_shown in zip(model.nodes, tally.shown > 0, strict=True):
        was_shown = (is_update or node.name in model.forced) and not node.is_unrecorded
        is_unrecorded = not (is_shown or was_shown or node.variable.hidden)
        if is_unrecorded != node.is_unrecorded:
            changed.append(replace(node, is_unrecorded=is_unrecorded))
    return model.with_nodes(changed)
