"""Hugin's `normal ( 2 + 0.5 * parent, variance )`."""

import math
import re

import numpy as np

from bnkit.formats.builder import Builder
from bnkit.formats.tokens import without_brackets
from bnkit.model.family import Family
from bnkit.runtime.arrays import Array

_CALL = re.compile(r"normal\s*\(([^(),]*),([^(),]*)\)", re.IGNORECASE)
_NUMBER = r"(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?"
_NAME = r"[^\W\d]\w*+"
_TERM = re.compile(
    rf"\s*+(?P<signs>(?:[+-]\s*+)*+)(?:(?P<factor>{_NUMBER})(?:\s*+\*\s*+(?P<parent>{_NAME}))?"
    rf"|(?P<first>{_NAME})(?:\s*+\*\s*+(?P<last>{_NUMBER}))?)\s*+(?=[+-]|\Z)"
)


def read_normals(builder: Builder, name: str, parents: list[str], data: str) -> Array:
    if rest := without_brackets(_CALL.sub(" ", data)).strip():
        raise builder.error(f"expected normal ( mean, variance ), found {rest!r:.40}", name)
    regressors = [parent.name for parent in builder.family(name, parents).regressors]
    calls = _CALL.findall(data)
    numbers = np.zeros((len(calls), len(regressors) + 2))
    for row, (mean, variance) in zip(numbers, calls, strict=True):
        at = 0
        while at < len(mean) or not at:
            if not (term := _TERM.match(mean, at)):
                raise builder.error(f"the mean {mean.strip()!r:.60} is no sum of terms", name)
            parent, at = term["parent"] or term["first"], term.end()
            if parent and parent not in regressors:
                raise builder.error(f"{parent!r} is not one of its continuous parents", name)
            factor = float(term["factor"] or term["last"] or 1) * (-1) ** term["signs"].count("-")
            row[1 + regressors.index(parent) if parent else 0] += factor
        given = builder.numbers(variance, name)
        if len(given) != 1 or not given[0] >= 0:
            raise builder.error(
                f"a variance is a number, 0 or more, not {variance.strip()!r:.40}", name
            )
        row[-1] = math.sqrt(given[0])
    return numbers


def normal_text(row: list[float], family: Family) -> str:
    intercept, *slopes, sd = row
    terms = (
        f" {'-' if slope < 0 else '+'} {abs(slope)!r} * {parent.name}"
        for slope, parent in zip(slopes, family.regressors, strict=True)
    )
    return f"normal ( {intercept!r}{''.join(terms)}, {sd * sd!r} )"
