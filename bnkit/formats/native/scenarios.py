"""The key `scenarios`: named evidence, kept as it was written until it is used."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bnkit.errors import EvidenceError
from bnkit.formats.native.schema import (
    Fault,
    as_items,
    as_mapping,
    as_number,
    as_text,
    as_texts,
    noting,
)
from bnkit.formats.native.tree import Item, Problems, Quoted
from bnkit.model.checks import check_scenario
from bnkit.model.model import Model
from bnkit.model.observations import Between, Likelihood

_OPEN_ENDS = ("", "null", "~", "none", "inf", "-inf", ".inf", "-.inf")


def with_scenarios(model: Model, item: Item, problems: Problems) -> Model:
    """The model with these scenarios beside its own, or in their place."""
    scenarios = dict(model.scenarios)
    for name, entry in as_mapping(item).items():
        with noting(problems, entry, "scenarios"):
            findings = {} if entry.value == "" else as_mapping(entry)
            evidence = {node: _finding(value) for node, value in findings.items()}
            check_scenario(model, name, evidence)
            scenarios[name] = {model[node].name: value for node, value in evidence.items()}
    return replace(model, scenarios=scenarios)


def _finding(item: Item) -> Any:
    if isinstance(item.value, str):
        return None if item.value == "" and not isinstance(item, Quoted) else item.value
    if isinstance(item.value, list):
        return as_texts(item)
    if list(item.value) == ["likelihood"]:
        weights = as_mapping(item.value["likelihood"])
        return Likelihood({state: as_number(weight) for state, weight in weights.items()})
    if list(item.value) == ["between"] and len(ends := as_items(item.value["between"])) == 2:
        try:
            return Between(
                *(None if as_text(e).lower() in _OPEN_ENDS else as_number(e) for e in ends)
            )
        except EvidenceError as error:
            raise Fault(item, str(error)) from None
    raise Fault(
        item,
        "a finding is a state, a number, a list of states, {between: [low, high]} or "
        "{likelihood: {state: weight, ...}}",
    )


def written_evidence(evidence: Mapping[Any, Any]) -> dict[Any, Any]:
    """Evidence in the shape that a file gives it."""
    return {node: _written(value) for node, value in evidence.items() if value is not None}


def _written(value: Any) -> Any:
    if isinstance(value, Likelihood):
        return {
            "likelihood": dict(value.weights) if hasattr(value.weights, "items") else value.weights
        }
    if isinstance(value, Between):
        return {"between": [end if math.isfinite(end) else str(end) for end in value.ends]}
    return list(value) if isinstance(value, tuple | set | frozenset) else value
