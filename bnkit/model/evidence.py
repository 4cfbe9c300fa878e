"""What is known about a case, from labels to codes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bnkit.errors import EvidenceError, UnknownNameError, listing, suggestion
from bnkit.model.labels import folded, label_of
from bnkit.model.model import Model
from bnkit.model.numerals import number_of
from bnkit.model.observations import Between, Likelihood
from bnkit.model.variable import LARGEST_NUMBER, UNKNOWN, UNOBSERVED, Variable
from bnkit.runtime.arrays import Array

Evidence = Mapping[Any, Any] | str | None  # a text names one of the network's scenarios


@dataclass(slots=True)
class Findings:
    """Evidence by node position: one state, a weight for each state, or a continuous node's value."""

    hard: dict[int, int]
    soft: dict[int, Array]
    numbers: dict[int, float] = field(default_factory=dict)

    @property
    def nodes(self) -> list[int]:
        return sorted([*self.hard, *self.soft, *self.numbers])

    def only(self, nodes: Iterable[int]) -> "Findings":
        kept = set(nodes)
        return Findings(
            {node: state for node, state in self.hard.items() if node in kept},
            {node: weights for node, weights in self.soft.items() if node in kept},
            {node: number for node, number in self.numbers.items() if node in kept},
        )

    def without(self, node: int) -> "Findings":
        fewer = Findings(self.hard.copy(), self.soft.copy(), self.numbers.copy())
        for kind in (fewer.hard, fewer.soft, fewer.numbers):
            kind.pop(node, None)
        return fewer

    def supposing(self, node: int, value: float, is_number: bool = False) -> "Findings":
        """With a state, or a number, in place of any finding on the node."""
        supposed = self.without(node)
        if is_number:
            supposed.numbers[node] = value
        else:
            supposed.hard[node] = int(value)
        return supposed

    def weights(self, model: Model, node: int) -> Array:
        """The weight that the finding on a node gives each state."""
        if node in self.soft:
            return self.soft[node]
        return (np.arange(len(model.nodes[node].states)) == self.hard[node]).astype(float)

    def labelled(self, model: Model) -> dict[str, object]:
        """The findings as evidence again, spelt as the network spells them."""
        evidence: dict[str, object] = {}
        for position in self.nodes:
            node = model.nodes[position]
            if position in self.numbers:
                evidence[node.name] = self.numbers[position]
                continue
            weights = dict(zip(node.states, self.weights(model, position).tolist(), strict=True))
            if position in self.hard:
                evidence[node.name] = node.states[self.hard[position]]
            elif set(weights.values()) <= {0, 1}:
                evidence[node.name] = [state for state, weight in weights.items() if weight]
            else:
                evidence[node.name] = Likelihood(weights)
        return evidence

    def describe(self, model: Model) -> str:
        return listing((describe_finding(*item) for item in self.labelled(model).items()), most=30)


def findings_of(model: Model, codes: Array, values: Iterable[float] = ()) -> Findings:
    """Of a row of data: a code for each node, and a value or NaN for each continuous one."""
    seen = ((node, state) for node, state in enumerate(codes.tolist()) if state >= 0)
    measured = zip(model.continuous, map(float, values), strict=False)
    return Findings(
        {node: state for node, state in seen if node not in model.continuous},
        {},
        {node: number for node, number in measured if not math.isnan(number)},
    )


def conditions(model: Model, findings: Findings) -> str:
    """What an answer is given, as it is written: do(smoke=no), xray=yes."""
    forced = listing(model.interventions, 30)
    parts = [f"do({forced})" if forced else "", findings.describe(model)]
    return ", ".join(filter(None, parts))


def question(model: Model, targets: Iterable[int], findings: Findings, state: str = "") -> str:
    """A question as it is written: P(survived | sex=female)."""
    asked = ", ".join(model.names[target] for target in targets) + (f"={state}" if state else "")
    given = conditions(model, findings)
    return f"P({asked} | {given})" if given else f"P({asked})"


def describe_finding(name: str, value: object) -> str:
    if isinstance(value, Likelihood):
        return f"{name}~({', '.join(f'{s}: {w:g}' for s, w in value.weights.items())})"
    return f"{name}={' or '.join(value) if isinstance(value, list) else label_of(value)}"


def read_evidence(model: Model, evidence: Evidence) -> Findings:
    """Check the evidence against the model, and turn its labels into codes."""
    hard: dict[int, int] = {}
    soft: dict[int, Array] = {}
    numbers: dict[int, float] = {}
    if evidence is None:
        return Findings(hard, soft, numbers)
    try:
        # Nearly all evidence is exact labels or floats, and a small query takes only microseconds.
        positions, state_codes, measured = model.positions, model.state_codes, model.take_any_number
        for name, value in evidence.items():  # type: ignore[union-attr]
            position = positions[name]
            if position in measured and isinstance(value, float) and abs(value) <= LARGEST_NUMBER:
                numbers[position] = value
            else:
                hard[position] = state_codes[position][value]
        return Findings(hard, soft, numbers)
    except (KeyError, TypeError):
        pass
    except AttributeError:
        if isinstance(evidence, str) and model.scenarios:
            return read_evidence(model, model.scenarios[scenario_name(model, evidence)])
        raise EvidenceError(
            f"evidence maps nodes to states, such as {{'sex': 'female'}}; got {evidence!r:.80}"
        ) from None
    hard, numbers = {}, {}
    names, values = zip(*evidence.items(), strict=True)  # type: ignore[union-attr]
    for position, value in zip(model.positions_of(list(names)), values, strict=True):
        variable = model.nodes[position].variable
        if variable.is_continuous:
            if (number := measured_value(variable, value)) is not None:
                numbers[position] = number
        elif isinstance(value, Likelihood):
            soft[position] = _likelihood(variable, value)
        elif isinstance(value, Between):
            soft[position] = value.weights(variable)
        elif isinstance(value, Mapping):
            raise EvidenceError(f"{variable.name}: wrap soft evidence in bnkit.Likelihood(...)")
        elif isinstance(value, Iterable) and not isinstance(value, str | bytes):
            soft[position] = _one_of(variable, value)
        elif value is not None and variable.match(value) != UNOBSERVED:
            hard[position] = state_code(variable, value)
    return Findings(hard, soft, numbers)


def measured_value(variable: Variable, value: object) -> float | None:
    """The number that a continuous node is said to have, or None if it is not observed."""
    if isinstance(value, Between):
        raise EvidenceError(
            f"{variable.name} is continuous, so evidence on it is one number, and no range. For "
            "the probability of a range, query it and use cdf"
        )
    if isinstance(value, Likelihood | Iterable) and not isinstance(value, str | bytes):
        raise EvidenceError(
            f"{variable.name} is continuous, so evidence on it is one number. For an uncertain "
            "reading, add a normal child and observe that"
        )
    code = variable.match(value)
    if code == UNKNOWN:
        raise EvidenceError(variable.mismatch(value))
    return None if code == UNOBSERVED else number_of(value)


def scenario_name(model: Model, name: object) -> str:
    """As the network spells it. Case and stray spaces are forgiven."""
    if isinstance(name, Mapping):
        raise EvidenceError("give each scenario a name, as in {'alarm': {'xray': 'yes'}}")
    text = label_of(name)
    alike = [title for title in model.scenarios if folded(title) == folded(text)]
    if text not in model.scenarios and len(alike) != 1:
        raise UnknownNameError(f"{text!r} is not a scenario{suggestion(text, model.scenarios)}")
    return text if text in model.scenarios else alike[0]


def no_states(name: str) -> str:
    return (
        f"{name} is continuous, so it has no states; its posterior has a mean, an sd, quantile(), "
        "cdf(), pdf() and components"
    )


def state_code(variable: Variable, value: object) -> int:
    """The position of the state that the value must name."""
    if variable.is_continuous:
        raise UnknownNameError(no_states(variable.name))
    if isinstance(value, Mapping):
        raise EvidenceError(f"name a state of {variable.name} first, and then the evidence")
    code = variable.match(value)
    if code in (UNKNOWN, UNOBSERVED):
        raise UnknownNameError(variable.mismatch(value))
    return code


def _one_of(variable: Variable, values: Iterable[object]) -> Array:
    weights = np.zeros(len(variable.states))
    weights[[state_code(variable, value) for value in values]] = 1
    if not weights.any():
        raise EvidenceError(f"{variable.name}: the list of possible states is empty")
    return weights


def _likelihood(variable: Variable, likelihood: Likelihood) -> Array:
    if not hasattr(likelihood.weights, "items"):
        raise EvidenceError(f"{variable.name}: a Likelihood maps each state to its weight")
    weights = np.full(len(variable.states), np.nan)
    for state, given in likelihood.weights.items():
        weight, code = number_of(given), state_code(variable, state)
        if weight is None or not 0 <= weight < math.inf:
            raise EvidenceError(
                f"{variable.name}: the likelihood of {label_of(state)!r} is {given!r}; "
                "it must be a finite number, 0 or more"
            )
        if not np.isnan(weights[code]):
            raise EvidenceError(f"{variable.name}: the likelihood names {state!r} twice")
        weights[code] = weight
    if len(lacking := np.flatnonzero(np.isnan(weights))):
        raise EvidenceError(
            f"{variable.name}: the likelihood gives no weight for {variable.states[lacking[0]]!r}; "
            "give every state one, and 0 to rule a state out"
        )
    if not weights.any():
        raise EvidenceError(f"{variable.name}: the likelihood is 0 for every state")
    return weights
