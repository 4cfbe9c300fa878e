"""Replacing nodes' rules: by a table, by nothing, or by an intervention."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bnkit.errors import EvidenceError
from bnkit.model.distributions import faulty_rows, rescaled
from bnkit.model.edits.finishing import finished, without_structure
from bnkit.model.evidence import read_evidence, state_code
from bnkit.model.model import Model
from bnkit.model.node import Node, unlearnt
from bnkit.model.numerals import number_of
from bnkit.model.rules import Forced, ForcedNumber, Table
from bnkit.model.rules.normal import faulty_row
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array


def with_probabilities(model: Model, name: str, probabilities: Array) -> Model:
    """The table is now an expert's, so it has no counts. A strength stays."""
    node = model[name]
    strength = node.rule.strength if isinstance(node.rule, Table) else None
    edited = replace(node, rule=Table(probabilities, strength=strength))
    return finished(model, model.with_nodes([edited]))


def without_tables(model: Model, positions: list[int] | None = None) -> Model:
    """The named nodes wait for data again; by default, all but those that are mechanisms."""
    if positions is None:
        nodes = [node for node in model.nodes if not node.rule.is_mechanism]
    else:
        nodes = [model.nodes[position] for position in positions]
    for node in nodes:
        model.family(node).require_room()
    return model.with_nodes(unlearnt(node.variable, node.parents) for node in nodes)


def intervene(model: Model, settings: Any) -> Model:
    """The model in which each named node has a state or a distribution, whatever its parents."""
    model.require_ready()
    drawn = {}
    if hasattr(settings, "items"):
        drawn = {name: value for name, value in settings.items() if _is_distribution(value)}
        settings = {name: value for name, value in settings.items() if name not in drawn}
    findings = read_evidence(model, settings)
    if findings.soft:
        raise EvidenceError(
            f"{model.names[min(findings.soft)]}: an intervention sets exactly one state, or gives "
            "the probability of each, as in {'t': 0.25, 'f': 0.75}"
        )
    rows = {position: findings.weights(model, position)[None] for position in findings.hard}
    rows |= {position: np.array([[number, 0.0]]) for position, number in findings.numbers.items()}
    for name, given in drawn.items():
        variable = model[name].variable
        read = _normal_row if variable.is_continuous else _row
        rows[model.position(name)] = read(variable, given)
    forced = []
    for position, row in rows.items():
        node = model.nodes[position]
        cut_parents = node.rule.cut_parents if isinstance(node.rule, Forced) else node.parents
        rule = (ForcedNumber if node.variable.is_continuous else Forced)(row, cut_parents)
        forced.append(Node(node.variable.fixed(), rule=rule, is_unrecorded=node.is_unrecorded))
    edited = model.with_nodes(forced)
    return without_structure(edited) if edited.structure and forced else edited


def _is_distribution(value: Any) -> bool:
    return hasattr(value, "items")


def _normal_row(variable: Variable, given: Mapping[Any, Any]) -> Array:
    numbers = [number_of(given[key]) for key in ("mean", "sd") if key in given]
    if len(given) != 2 or len(numbers) != 2 or None in numbers:
        raise EvidenceError(
            f"{variable.name} is continuous, so force it to a number, or to {{'mean': 0, 'sd': 1}}"
        )
    if fault := faulty_row(row := np.array([numbers])):
        raise EvidenceError(f"{variable.name}: {fault[1]}")
    return row


def _row(variable: Variable, shares: Mapping[Any, Any]) -> Array:
    """A state that is left out has 0."""
    row, named, rest = np.zeros((1, len(variable.states))), set(), None
    for state, share in shares.items():
        code, number = state_code(variable, state), number_of(share)
        if code in named:
            raise EvidenceError(f"{variable.name}: the state {state!r} is given twice")
        if isinstance(share, str) and share == "rest" and rest is None:
            number, rest = 0.0, code
        if number is None:
            raise EvidenceError(f"{variable.name}: the probability of {state!r} is {share!r}")
        row[0, code] = number
        named.add(code)
    if rest is not None:
        row[0, rest] = max(1 - row.sum(), 0)
    if faults := faulty_rows(row):
        raise EvidenceError(f"{variable.name}: {faults[0][1]}")
    return rescaled(row)
