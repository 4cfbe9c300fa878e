"""A formula, whose parents and states follow from its text."""

from collections.abc import Collection
from typing import Any

from bnkit.formats.native.codecs.codec import Codec, Keys, Source
from bnkit.formats.native.schema import as_text
from bnkit.model.checks import check_named
from bnkit.model.expressions.expression import TRUTH, Expression
from bnkit.model.expressions.rewriting import with_constant_tests_spelt_out
from bnkit.model.expressions.tabulating import tabulate
from bnkit.model.family import Family
from bnkit.model.rules import Formula, Rule
from bnkit.model.variable import Variable


def _parents(keys: Keys, names: Collection[str]) -> list[str]:
    read = Expression(as_text(keys["formula"])).names
    parents = [name for name in read if name in names or name.lower() not in TRUTH]
    check_named(parents, names, "formula")
    return parents


def _read(source: Source) -> tuple[tuple[str, ...], Rule]:
    text, family = source.keys["formula"].value, source.family
    if source.version == 1:
        text = with_constant_tests_spelt_out(text, [parent.name for parent in family.parents])
    states, diagram = tabulate(Expression(text), family)
    rule = Formula(text, diagram, len(states))
    rule.require_room(Family(Variable(family.variable.name, states), family.parents))
    return states, rule


def _write(rule: Formula, family: Family) -> dict[str, Any]:
    return {"formula": rule.text}


CODEC = Codec(("formula",), (), _read, _write, states=lambda keys: None, parents=_parents)
