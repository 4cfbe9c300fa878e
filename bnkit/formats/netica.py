"""Netica's DNE, after Norsys's "DNET-1 File Format"."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from bnkit.formats.builder import Builder
from bnkit.formats.declaration import Declaration
from bnkit.formats.levels import with_intervals, with_values
from bnkit.formats.tokens import SLASH_COMMENTS, Tokens, names_in, unquoted, without_brackets
from bnkit.model.labels import label_of
from bnkit.model.numerals import exact_number
from bnkit.model.variable import MOST_STATES, Variable

_MOST_DEPTH = 20
_IMPOSSIBLE = re.compile(r"@imposs\b")
_UNDEFINED = re.compile(r"@undef\b|\*")
_UNSUPPORTED = {
    "DECISION": "a decision node",
    "UTILITY": "a utility node",
    "ADVERSARY": "an adversary's decision node",
    "DISCONNECTED": "a disconnected node, which stands for a parent in another network",
}


@dataclass
class _Block:
    kind: str
    name: str
    at: int
    fields: dict[str, str] = field(default_factory=dict)
    blocks: list["_Block"] = field(default_factory=list)

    def text(self, key: str) -> str:
        return unquoted(self.fields.get(key, ""))

    def names(self, key: str) -> list[str]:
        return names_in(self.fields.get(key, ""))


def read(text: str, source: str) -> Declaration:
    tokens = Tokens(text, source, SLASH_COMMENTS, "{}(),;=")
    builder = tokens.builder
    net = _block(tokens, tokens.expect("bnet"), {}, depth=0)
    if tokens.peek():
        raise tokens.unexpected(tokens.take(), "the end of the file after one network")
    builder.name, builder.description = net.text("title") or net.name, net.text("comment")
    nodes = [block for block in net.blocks if block.kind in ("node", "param")]
    used = {parent for node in nodes for parent in node.names("parents")}
    for node in nodes:
        builder.at, kind = node.at, node.text("kind").upper() or "NATURE"
        if kind in _UNSUPPORTED:
            raise builder.unsupported(_UNSUPPORTED[kind], node.name)
        if kind != "NATURE" and (kind not in ("CONSTANT", "ASSUME") or node.name in used):
            raise builder.unsupported(f"a node of kind {kind} with children", node.name)
        if any(exact_number(delay) != 0 for delay in node.names("delays")):
            raise builder.unsupported("time-delay links", node.name)
    # Constants are notes, or numbers in equations whose tables the file holds.
    nodes = [node for node in nodes if node.text("kind").upper() in ("", "NATURE")]
    for node in nodes:
        builder.at = node.at
        builder.add_variable(_variable(builder, node))
    for node in nodes:
        builder.at = node.at
        _add_table(builder, node)
    return builder.declaration()


def _block(tokens: Tokens, kind: str, classes: dict[str, _Block], depth: int) -> _Block:
    if depth > _MOST_DEPTH:
        raise tokens.builder.error(f"blocks nest more than {_MOST_DEPTH} deep")
    name, *bases = names_in(tokens.through("{")) or [""]
    block = _Block(kind, name, tokens.builder.at)
    for base in bases if kind in ("node", "param") else ():
        if base not in classes:
            raise tokens.builder.error(f"it inherits from {base!r}, which is not defined", name)
        block.fields |= classes[base].fields
    while not tokens.accept("}"):
        word = tokens.name()
        if word == "define":
            defined = _block(tokens, tokens.name(), classes, depth + 1)
            classes[defined.name] = defined
        elif tokens.accept("="):
            block.fields[word] = tokens.until(";{")
            if tokens.peek() == "{":
                _block(tokens, word, classes, depth + 1)
            else:
                tokens.expect(";")
        else:
            block.blocks.append(_block(tokens, word, classes, depth + 1))
    tokens.accept(";")
    return block


def _variable(builder: Builder, node: _Block) -> Variable:
    states = node.names("states") or node.names("statetitles")
    levels = builder.numbers(without_brackets(node.fields.get("levels", "")), node.name).tolist()
    is_continuous = node.text("discrete").upper() == "FALSE"
    if is_continuous:
        if len(levels) < 2:
            raise builder.unsupported(
                "a continuous node that is not divided into levels", node.name
            )
        states = states or [
            f"{label_of(low)} to {label_of(high)}" for low, high in pairwise(levels)
        ]
    count = node.text("numstates")
    if not states and not levels and count.isdecimal() and len(count) < 9:
        levels = list(range(min(int(count), MOST_STATES + 1)))
    title = node.text("title")
    variable = Variable(
        node.name,
        tuple(states or map(label_of, levels)),
        title="" if title == node.name else title,
        description=node.text("comment"),
    )
    return (with_intervals if is_continuous else with_values)(variable, levels)


def _add_table(builder: Builder, node: _Block) -> None:
    name, parents = node.name, node.names("parents")
    rows, size = builder.shape(name, parents)
    if "probs" in node.fields:
        text = _IMPOSSIBLE.sub("0", without_brackets(node.fields["probs"]))
        numbers = builder.numbers(_UNDEFINED.sub("nan", text), name)
        if numbers.size == rows * (size - 1):  # each row's last probability may be left out
            given = numbers.reshape(rows, size - 1)
            with np.errstate(all="ignore"):
                numbers = np.column_stack([given, np.maximum(1 - given.sum(axis=1), 0)])
        builder.add_table(name, parents, numbers[:0] if np.isnan(numbers).all() else numbers)
        if node.text("chance").upper() == "DETERMIN":
            builder.mark_deterministic(name)
    elif "functable" in node.fields:
        variable, levels = builder.variable(name), node.names("levels")
        results = [_result(variable, levels, result) for result in node.names("functable")]
        builder.add_choices(name, parents, results)
    elif "equation" in node.fields:
        raise builder.unsupported("an equation that has not been turned into a table", name)
    else:
        builder.add_without_table(name, parents)


def _result(variable: Variable, levels: list[str], result: str) -> str | None:
    """The state that an entry of a function table gives: by name, by #number or by value."""
    if result in variable.codes:
        return result
    if _IMPOSSIBLE.fullmatch(result) or _UNDEFINED.fullmatch(result):
        return None
    numbered = {f"#{code}": state for code, state in enumerate(variable.states)}
    value = exact_number(result)
    if value is not None and variable.bins and math.isfinite(value):
        state = int(variable.bins.locate(float(value)))
        return variable.states[state] if state >= 0 else result
    if value is not None and len(levels) == len(variable.states):
        by_level = dict(zip(map(exact_number, levels), variable.states, strict=True))
        return by_level.get(value, result)
    return numbered.get(result, result)
