"""A formula, whose parents and states follow from its text."""

from collections.abc import Collection
from typing import Any

import numpy as np

from bnkit.formats.native.codecs.codec import Codec, Keys, Source
from bnkit.formats.native.schema import as_text
from bnkit.model.checks import check_named
from bnkit.model.expressions.expression import TRUTH, Expression
from bnkit.model.expressions.linear import linear_terms
from bnkit.model.expressions.rewriting import with_constant_tests_spelt_out
from bnkit.model.expressions.tabulating import tabulate
from bnkit.model.family import Family
from bnkit.model.rules import Formula, LinearFormula, Rule
from bnkit.model.variable import Continuous, Variable


def nodes_in(expression: Expression, names: Collection[str], key: str) -> list[str]:
    parents = [name for name in expression.names if name in names or name.lower() not in TRUTH]
    check_named(parents, names, key)
    return parents


def _parents(keys: Keys, names: Collection[str]) -> list[str]:
    return nodes_in(Expression(as_text(keys["formula"])), names, "formula")


def _read(source: Source) -> tuple[tuple[str, ...], Rule]:
    text, family = source.keys["formula"].value, source.family
    if family.regressors:
        Family(Continuous(family.variable.name), family.parents).require_room()
        terms = linear_terms(Expression(text), family)
        return (), LinearFormula(np.pad(terms, [(0, 0), (0, 1)]), texts=(text,))
    if source.version == 1:
        text = with_constant_tests_spelt_out(text, [parent.name for parent in family.parents])
    states, diagram = tabulate(Expression(text), family)
    rule = Formula(text, diagram, len(states))
    rule.require_room(Family(Variable(family.variable.name, states), family.parents))
    return states, rule


def _write(rule: Formula | LinearFormula, family: Family) -> dict[str, Any]:
    return {"formula": rule.text}


CODEC = Codec(("formula",), (), _read, _write, states=lambda keys: None, parents=_parents)
