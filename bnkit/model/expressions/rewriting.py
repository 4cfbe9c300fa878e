"""A formula's text after an edit. Where there are several ways, the most readable comes first."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bnkit.model.expressions.evaluating import Value, label_of_value, values_of
from bnkit.model.expressions.expression import (
    GRAMMAR_WORDS,
    MOST_CHARACTERS,
    QUOTED_OR_NAME,
    TRUTH,
    Expression,
    written_name,
)
from bnkit.model.family import Family
from bnkit.model.labels import label_of
from bnkit.model.variable import Variable


def with_names(text: str, names: Mapping[str, str]) -> str:
    return _with_nodes_replaced(
        text, {old: written_name(new) for old, new in names.items() if old != new}
    )


def with_names_if_spelt(text: str, names: Mapping[str, str]) -> str | None:
    """None if a formula cannot have the new names, or would be too long."""
    changed = (names.get(name, name) for name in Expression(text).names)
    return _if_spelt(with_names(text, names), changed)


def line_text(intercept: float, slopes: Mapping[str, float]) -> str | None:
    """A straight line as a formula that loses no bit, if one can hold it."""
    text = label_of(intercept) if intercept else ""
    for name, slope in slopes.items():
        term = written_name(name)
        term = term if abs(slope) == 1 else f"{label_of(abs(slope))} * {term}"
        if text:
            text += f" - {term}" if slope < 0 else f" + {term}"
        else:
            text = f"-{term}" if slope < 0 else term
    return _if_spelt(text, slopes) if text not in ("inf", "-inf", "nan", "-nan") else None


def _if_spelt(text: str, names: Iterable[str]) -> str | None:
    is_spelt = not any("`" in name or name.splitlines() != [name] for name in names)
    return text if is_spelt and len(text) <= MOST_CHARACTERS else None


def with_truths_spelt_out(text: str, words: Iterable[str]) -> str:
    """True and False are the two words that no node's name can take over."""
    return _with_nodes_replaced(text, {word: str(TRUTH[word.lower()]) for word in words})


def for_parent_states(
    text: str, old: Variable, new: Variable, origins: Sequence[int]
) -> Iterator[str]:
    """Texts in which each of a parent's new states may act as its origin did."""
    yield text
    heirs = [
        [state for state, origin in zip(new.states, origins, strict=True) if origin == code]
        for code in range(len(old.states))
    ]
    expression = Expression(text)
    for part in ast.walk(expression.tree):
        if isinstance(part, ast.Compare) and len(part.ops) == 1:
            _compare_with_heirs(expression, part, old, heirs)
    yield expression.written(expression.tree)
    name, values = written_name(old.name), values_of(old)
    if all(isinstance(value, bool) for value in values):
        true = [
            state for value, states in zip(values, heirs, strict=True) if value for state in states
        ]
        yield _with_nodes_replaced(text, {old.name: f"({_is_among(name, true)})"})
    cases = [
        (_literal(value), states) for value, states in zip(values, heirs, strict=True) if states
    ]
    yield _with_nodes_replaced(text, {old.name: f"({_by_cases(name, cases)})"})


def for_own_states(
    text: str, before: Family, after: Family, origins: Sequence[int]
) -> Iterator[str]:
    """Texts whose results may be the new names of the states that they were."""
    yield text
    old = before.variable
    heirs = dict(reversed(list(zip(origins, after.variable.states, strict=True))))
    expression = Expression(text)
    for result in _results(expression.tree):
        if isinstance(result, ast.Constant):
            result.value = heirs.get(old.match(result.value), result.value)
    yield expression.written(expression.tree)
    if min(old.match(True), old.match(False)) >= 0 and len(heirs) == 2:
        yield f"{heirs[old.match(True)]!r} if ({text}) else {heirs[old.match(False)]!r}"


def with_constant_tests_spelt_out(text: str, parents: Sequence[str]) -> str:
    """The same formula, in words that are not refused as a slip."""
    expression = Expression(text)
    tests = list(expression.constant_tests(parents))
    for part, at in tests:
        part.values[at] = ast.Compare(part.values[at], [ast.NotEq()], [ast.Constant(0)])
    return expression.written(expression.tree) if tests else text


def _with_nodes_replaced(text: str, replacements: Mapping[str, str]) -> str:
    def replaced(match: re.Match[str]) -> str:
        if match[1] is not None:
            return replacements.get(match[1], match[0])
        is_call = text[match.end() :].lstrip().startswith("(")
        if match[2] is None or is_call or match[2] in GRAMMAR_WORDS:
            return match[0]
        return replacements.get(match[2], match[0])

    return QUOTED_OR_NAME.sub(replaced, text)


def _compare_with_heirs(
    expression: Expression, part: ast.Compare, old: Variable, heirs: list[list[str]]
) -> None:
    """`wear == 'severe'` becomes `wear in ('severe', 'seized')`."""
    node, other, is_equality = (
        part.left,
        part.comparators[0],
        (ast.Eq, ast.NotEq, ast.In, ast.NotIn),
    )
    if expression.name_of(other) == old.name:
        node, other = other, node
    if expression.name_of(node) != old.name or not isinstance(part.ops[0], is_equality):
        return
    items = other.elts if isinstance(other, ast.Tuple | ast.List | ast.Set) else [other]
    codes = [
        old.match(i.value if isinstance(i, ast.Constant) else expression.name_of(i)) for i in items
    ]
    if min(codes, default=-1) < 0:
        return
    states: list[ast.expr] = [ast.Constant(state) for code in codes for state in heirs[code]]
    is_negated = isinstance(part.ops[0], ast.NotEq | ast.NotIn)
    part.left = node
    if len(states) == 1:
        part.ops, part.comparators = [ast.NotEq() if is_negated else ast.Eq()], states
    else:
        part.ops, part.comparators = [ast.NotIn() if is_negated else ast.In()], [ast.Tuple(states)]


def _results(part: ast.expr) -> Iterator[ast.expr]:
    if isinstance(part, ast.IfExp):
        yield from _results(part.body)
        yield from _results(part.orelse)
    else:
        yield part


def _is_among(name: str, states: list[str]) -> str:
    return f"{name} == {states[0]!r}" if len(states) == 1 else f"{name} in {tuple(states)!r}"


def _by_cases(name: str, cases: list[tuple[str, list[str]]]) -> str:
    tests = (f"{value} if {_is_among(name, states)} else " for value, states in cases[:-1])
    return "".join(tests) + cases[-1][0]


def _literal(value: Value) -> str:
    return repr(value) if isinstance(value, bool | str) else label_of_value(value)
