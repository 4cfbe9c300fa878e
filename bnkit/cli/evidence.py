"""Evidence as it is typed on a command line."""

import csv
import math
import re
from collections.abc import Iterable
from typing import Any

from bnkit.errors import EvidenceError
from bnkit.model.evidence import scenario_name
from bnkit.model.labels import split_setting
from bnkit.model.numerals import exact_number, has_doubtful_comma, number_of
from bnkit.model.observations import Between, Likelihood
from bnkit.model.variable import UNKNOWN, Variable
from bnkit.network.network import Network, model_of

_RANGE = re.compile(r"(.+?)([<>])(=?)([^<>=]+)")


def fields_of(text: str) -> list[str]:
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])


def is_finding(network: Network, text: str) -> bool:
    return text not in network and any(sign in text for sign in "=<>")


def read_findings(
    network: Network, texts: Iterable[str], scenario: str | None = None
) -> dict[str, Any]:
    """A finding takes the place of the scenario's on the same node."""
    model = model_of(network)
    evidence: dict[str, Any] = {}
    for text in texts:
        setting, comparison = split_setting(text, network), _RANGE.fullmatch(text)
        if comparison and not (setting and setting[0] in network):
            variable = model[comparison[1]].variable
            value = _range(variable, comparison)
        elif setting:
            variable = model[setting[0]].variable
            value = _value(network, variable, text, setting[1])
        else:
            raise EvidenceError(
                f"write a finding as NAME=STATE, with no spaces round the =; got {text!r}"
            )
        if variable.name in evidence:
            value = _in_both(variable, evidence[variable.name], value)
        evidence[variable.name] = value
    if scenario is None:
        return evidence
    return {**model.scenarios[scenario_name(model, scenario)], **evidence}


def read_settings(network: Network, texts: Iterable[str]) -> dict[str, Any]:
    """What `--do` forces. Weights there are a distribution, and no likelihood."""
    findings = read_findings(network, texts).items()
    return {name: v.weights if isinstance(v, Likelihood) else v for name, v in findings}


def _value(network: Network, variable: Variable, text: str, value: str) -> Any:
    parts = fields_of(value)
    if not value.strip():
        raise EvidenceError(
            f"{text!r} gives no state; leave {variable.name} out if it is not observed"
        )
    if variable.is_continuous and "=" not in value:
        if "," in value and exact_number(value) is not None:
            raise EvidenceError(f"{text!r} could be one number or two; write a decimal point")
        if not all(":" in part for part in parts):
            return value
    if variable.bins and "," in value and exact_number(value) is not None:
        raise EvidenceError(
            f"{text!r} could be one number or two; write a decimal point, or name the bins"
        )
    if variable.match(value) != UNKNOWN:
        return value
    if any(part.partition("=")[0] in network for part in parts[1:] if "=" in part):
        raise EvidenceError(f"put spaces between findings, not commas: {text!r}")
    if len(parts) < 2 or has_doubtful_comma(value):
        return value
    if not all(":" in part and variable.match(part) == UNKNOWN for part in parts):
        return parts
    weights = dict(part.rsplit(":", 1) for part in parts)
    if len(weights) < len(parts):
        raise EvidenceError(f"{text!r} names a state twice")
    return Likelihood(weights)


def _range(variable: Variable, comparison: re.Match[str]) -> Between:
    text, is_low_end, is_closed = comparison[0], comparison[2] == ">", bool(comparison[3])
    end = None if "," in comparison[4] else number_of(comparison[4].strip())
    if end is None:
        raise EvidenceError(
            f"a range ends in a number with no comma, as in 'age>=13'; got {text!r}"
        )
    if not is_closed and not variable.bins:
        end = math.nextafter(end, math.inf if is_low_end else -math.inf)
    return Between(end, None) if is_low_end else Between(None, end)


def _in_both(variable: Variable, first: Any, second: Any) -> Between:
    if not (isinstance(first, Between) and isinstance(second, Between)):
        raise EvidenceError(
            f"{variable.name} is given twice; for one of some states, write NAME=A,B"
        )
    lows, highs = zip(first.ends, second.ends, strict=True)
    return Between(max(lows), min(highs))
