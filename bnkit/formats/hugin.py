"""Hugin's NET language, as Hugin, SamIam, UnBBayes, bnlearn and aGrUM write it."""

import math

import numpy as np

from bnkit.formats.builder import Builder, without_negative_rounding
from bnkit.formats.declaration import Declaration
from bnkit.formats.hugin_normals import normal_text, read_normals
from bnkit.formats.levels import with_intervals, with_values
from bnkit.formats.names import with_allowed_names
from bnkit.formats.tokens import Tokens, names_in, quoted, unquoted, without_brackets
from bnkit.model.distributions import rescaled
from bnkit.model.model import Model
from bnkit.model.variable import Continuous, Variable

_KEYWORDS = "net|node|potential|class|discrete|continuous|decision|utility|data|experience"
_NODE_NAME = rf"(?!({_KEYWORDS})$)[A-Za-z_]\w*"
_STATE = r'[^"\\\x00-\x20](?:[^"\\\x00-\x1f]*[^"\\\x00-\x20])?'
_UNSUPPORTED = {
    "decision": "a decision node",
    "utility": "a utility node",
    "function": "a function node",
    "instance": "an instance of another class",
    "temporal": "time slices",
}


def read(text: str, source: str) -> Declaration:
    tokens = Tokens(text, source, r"%[^\n]*", "{}()|;=,:")
    builder, potentials, in_class = tokens.builder, [], False
    while tokens.peek():
        word = tokens.take()
        keyword, start = word.lower(), builder.at
        if keyword in _UNSUPPORTED:
            tokens.accept("node")
            raise builder.unsupported(_UNSUPPORTED[keyword], tokens.name())
        if keyword in ("node", "continuous"):
            if keyword == "continuous":
                tokens.expect("node")
            name = tokens.name()
            attributes = _attributes(tokens)
            builder.at = start
            variable = _variable(builder, name, attributes)
            if keyword == "continuous":
                variable = Continuous(name, title=variable.title, description=variable.description)
            builder.add_variable(variable)
        elif keyword == "potential":
            tokens.expect("(")
            children, _, parents = tokens.through(")").partition("|")
            if len(names_in(children)) != 1:
                raise builder.unsupported("a potential that is not for one node", children.strip())
            potentials.append(
                (start, names_in(children)[0], names_in(parents), _attributes(tokens))
            )
        elif keyword == "net":
            attributes = _attributes(tokens)
            builder.name = unquoted(attributes.get("name", ""))
            builder.description = unquoted(attributes.get("hr_desc", ""))
        elif keyword == "class" and not in_class:
            builder.name, in_class = unquoted(tokens.through("{")), True
        elif keyword == "}" and in_class:
            in_class = False
        elif in_class and tokens.accept("="):
            tokens.through(";")
        elif keyword != "discrete":
            raise tokens.unexpected(word, "'net', 'node' or 'potential'")
    if in_class:
        raise tokens.unexpected(tokens.take(), "'}'")
    for builder.at, name, parent_names, attributes in potentials:
        _add_potential(builder, name, parent_names, attributes)
    return builder.declaration()


def _attributes(tokens: Tokens) -> dict[str, str]:
    tokens.expect("{")
    attributes = {}
    while not tokens.accept("}"):
        key = tokens.name().lower()
        tokens.expect("=")
        attributes[key] = tokens.until(";}")
        tokens.accept(";")
    return attributes


def _variable(builder: Builder, name: str, attributes: dict[str, str]) -> Variable:
    states = [state.strip() for state in names_in(attributes.get("states", ""))]
    values = names_in(attributes.get("state_values", ""))
    levels = builder.numbers(" ".join(values), name).tolist()
    if not any(states):  # Hugin lets numbered and interval states go without labels
        if len(values) == len(states) + 1:
            values = [f"{low} - {high}" for low, high in zip(values, values[1:], strict=False)]
        states = values or [str(number) for number in range(len(states))]
    title = unquoted(attributes.get("label", ""))
    description = unquoted(attributes.get("hr_desc", ""))
    variable = Variable(
        name, tuple(states), title="" if title == name else title, description=description
    )
    return (with_values if len(levels) == len(states) else with_intervals)(variable, levels)


def _add_potential(
    builder: Builder, name: str, parents: list[str], attributes: dict[str, str]
) -> None:
    """Hugin treats the numbers of a row as weights, and a table that is left out as all ones.

    Beside an expression, `data` is the table that Hugin made of it, and Hugin takes it as right.
    """
    shape = builder.shape(name, parents)
    if builder.variable(name).is_continuous:
        if not without_brackets(attributes.get("data", "")).strip():
            builder.add_without_table(name, parents)
        else:
            builder.add_normal(
                name, parents, read_normals(builder, name, parents, attributes["data"])
            )
        return
    if "data" in attributes:
        numbers = without_negative_rounding(
            builder.numbers(without_brackets(attributes["data"]), name)
        )
    elif "model_data" in attributes:
        raise builder.unsupported("a table that is given only by an expression", name)
    elif attributes.keys() - {"experience", "fading"}:
        raise builder.error("the potential has no `data`", name)
    else:
        numbers = np.ones(shape)
    if numbers.size == math.prod(shape) and not (numbers < 0).any():
        with np.errstate(all="ignore"):
            table = numbers.reshape(shape)
            numbers = np.where(table.any(axis=1, keepdims=True), rescaled(table), 0)
    builder.add_table(name, parents, numbers)


def write(model: Model, rename: bool) -> str:
    model = with_allowed_names(model, "NET", f"(?a){_NODE_NAME}", _STATE, rename)
    lines = ["net", "{", *_texts(name=model.name, HR_Desc=model.description), "}"]
    for node in model.nodes:
        if node.variable.is_continuous:
            lines += [f"continuous node {node.name}", "{"]
        else:
            states = " ".join(map(quoted, node.states))
            lines += [f"node {node.name}", "{", f"  states = ( {states} );"]
        lines += [*_texts(label=node.variable.title, HR_Desc=node.variable.description), "}"]
    for node in model.nodes:
        rows, family = model.full_table(node).tolist(), model.family(node)
        if node.variable.is_continuous:
            groups = [normal_text(row, family) for row in rows]
        else:
            groups = [f"({' '.join(map(repr, row))})" for row in rows]
        for size in reversed(family.switches.sizes):
            starts = range(0, len(groups), size)
            groups = ["(" + "\n    ".join(groups[at : at + size]) + ")" for at in starts]
        parents = [parent.name for parent in (*family.switches.parents, *family.regressors)]
        given = f" | {' '.join(parents)}" if parents else ""
        lines += [f"potential ( {node.name}{given} )", "{", f"  data = {groups[0]};", "}"]
    return "\n".join(lines) + "\n"


def _texts(**texts: str) -> list[str]:
    escaped = {key: quoted(text, by_code='"') for key, text in texts.items() if text}
    return [f"  {key} = {text};" for key, text in escaped.items()]
