"""The columns that a search will model, and their distinct rows in memory."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnkit.data.cases import Cases, Encoder, find_columns
from bnkit.data.streams import Stream
from bnkit.data.table import Dataset, Places
from bnkit.data.weights import weighted_chunks
from bnkit.engine.limits import require_room
from bnkit.errors import DataError, EvidenceError, NetworkError, listing
from bnkit.learning.fitting import as_declared, one_node_for_each_column, with_variables
from bnkit.learning.settling import no_rows, settle
from bnkit.learning.states import column_policy
from bnkit.learning.tally import merge_repeats
from bnkit.model.checks import about
from bnkit.model.edits.rules import without_tables
from bnkit.model.model import Model
from bnkit.model.node import unlearnt
from bnkit.model.variable import Continuous, Variable

MOST_COLUMNS = 2000

_QUANTILES = 4


def candidates(start: Model, table: Dataset, chosen: Sequence[str] | None) -> Model:
    """The nodes that `start` declares, or else one for each chosen column or for every column."""
    model = start if start.nodes else one_node_for_each_column(start, table)
    if chosen is not None:
        if start.nodes:
            raise NetworkError("give columns or start, not both: start's nodes choose the columns")
        model = replace(model, nodes=tuple(model.nodes[at] for at in model.targets(chosen)))
    if len(model.nodes) > MOST_COLUMNS:
        raise DataError(
            f"a search takes at most {MOST_COLUMNS:,} columns, not {len(model.nodes):,}"
        )
    if hidden := [node.name for node in model.nodes if node.variable.hidden]:
        raise NetworkError(
            f"a search needs a column for every node, but {listing(hidden)} is hidden"
        )
    options = replace(model.options, bins=model.options.bins or _QUANTILES)
    model = model.with_nodes(map(as_declared, model.nodes))
    model = replace(model, structure=None, options=options)
    return model if model.is_learnable else without_tables(model)


def with_continuous(model: Model, names: Sequence[str]) -> Model:
    try:
        nodes = [model.nodes[position] for position in model.positions_of(names)]
    except EvidenceError as error:
        raise NetworkError(f"in continuous, {error}") from None
    changed = []
    for node in nodes:
        if not node.variable.is_continuous:
            with about(node.name):
                changed.append(unlearnt(Continuous.like(node.variable), node.parents))
    return model.with_nodes(changed)


def prepare(
    model: Model, table: Dataset, named: Collection[str], if_empty: Mapping[str, Variable]
) -> tuple[Model, Stream, dict[str, str], dict[str, str]]:
    """The model with its states, its cases, its columns, and why other columns were left out."""
    columns = find_columns(
        model, table, (n.name for n in model.nodes if not n.rule.is_deterministic)
    )
    chunks = weighted_chunks(table, columns.values(), model.options.weights)
    policy = column_policy(model, named, drops_constants=True)
    variables = [node.variable for node in model.nodes]
    variables, chunks, left_out = settle(variables, columns, chunks, policy, if_empty)
    if not variables:
        reasons = listing(f"{name} is {why}" for name, why in left_out.items())
        raise DataError(f"{table.label} has no column to model: {reasons}")
    model = with_variables(model, variables)
    columns = {name: columns[name] for name in model.names if name in columns}
    _, cases = chunks.map(Encoder(variables, columns)).total_and_keep(lambda cases: (0, cases))
    return model, cases, columns, left_out


def gather(cases: Stream, model: Model, reordered: Model, label: str) -> Cases:
    """The distinct rows in memory, with the nodes in another order."""
    order, missing = [model.positions[name] for name in reordered.names], model.options.missing
    places = [model.continuous[position] for position in order if position in model.continuous]
    sizes = [node.variable.size for node in reordered.nodes]

    def usable(chunk: Cases) -> Cases:
        shown = chunk.codes >= 0
        is_used = shown.all(axis=0) if missing == "skip" else shown.any(axis=0)
        chunk = chunk._replace(codes=chunk.codes[order], numbers=chunk.numbers[places])
        return merge_repeats(chunk if is_used.all() else chunk.take(np.flatnonzero(is_used)), sizes)

    parts, cells = [], 0
    for part in cases.map(usable):
        parts.append(part)
        cells += part.nbytes // 8
        require_room(2 * cells)
    weights = np.concatenate([part.weights for part in parts])
    if not len(weights):
        raise no_rows(label, {})
    if weights.sum() <= 1 + 1e-9 < len(weights):
        raise DataError(
            "the weights sum to 1 or less, but a score needs numbers of cases; scale them up"
        )
    gathered = parts[0]._replace(weights=weights, places=Places(str, np.arange(len(weights))))
    if len(parts) > 1:
        codes, numbers = np.hstack([p.codes for p in parts]), np.hstack([p.numbers for p in parts])
        gathered = gathered._replace(codes=codes, numbers=numbers)
    return merge_repeats(gathered, sizes) if len(parts) > 1 else gathered


def in_standard_order(cases: Cases) -> Cases:
    """Random draws and rounding go row by row, so the order in which the rows came must not show."""
    if not len(cases.numbers):
        return cases.take(np.lexsort(cases.codes))
    keys, factors = (
        np.zeros(cases.size),
        np.random.default_rng(0).uniform(1, 2, len(cases.codes) * 2),
    )
    for factor, row in zip(factors, [*cases.codes, *cases.numbers], strict=False):
        low, high = np.fmin.reduce(row), np.fmax.reduce(row)
        if low < high:
            keys += np.fmax(row - low, 0) * (factor / (float(high) - float(low)))
    return cases.take(np.argsort(keys))
