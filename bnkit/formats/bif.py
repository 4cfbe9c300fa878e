"""BIF, in the dialects of JavaBayes (Cozman's version 0.15), bnlearn and aGrUM."""

import re

from bnkit.formats.builder import Builder
from bnkit.formats.declaration import Declaration
from bnkit.formats.names import with_allowed_names
from bnkit.formats.tokens import (
    SLASH_COMMENTS,
    STRING,
    Tokens,
    names_in,
    quoted,
    statements,
    unquoted,
)
from bnkit.model.model import Model
from bnkit.model.variable import Variable

_HOLDS = r'[^"\\\x00-\x1f]+'
_BARE = re.compile(r"(?!.*//)[\w.+<>=/%?-]+")
_KEYWORDS = {
    "network",
    "variable",
    "probability",
    "property",
    "type",
    "discrete",
    "table",
    "default",
}
# Some writers forget the semicolon, so the start of the next statement ends a property too.
_PROPERTY = re.compile(rf'(?:[^";}}\n]++|{STRING}|\n(?!\s*+(?:property|type)\b))*+;?', re.DOTALL)


def read(text: str, source: str) -> Declaration:
    tokens = Tokens(text, source, SLASH_COMMENTS, "{}()[],;|")
    builder, tables = tokens.builder, []
    in_network = False  # its braces may hold only properties, or everything
    while in_network or tokens.peek():
        others = ("property", "}") if in_network else ("network",)
        keyword = tokens.expect(*others, "variable", "probability")
        start = builder.at
        if keyword == "probability":
            family = _family(tokens)
            tokens.expect("{")
            tables.append((start, family, tokens.through("}")))
        elif keyword == "variable":
            name = unquoted(tokens.through("{"))
            states, properties = _block(tokens, name)
            title, description = properties.get("label", ""), properties.get("description", "")
            builder.at = start
            builder.add_variable(Variable(name, states, title=title, description=description))
        elif keyword == "property":
            builder.description = _property(tokens).get("description", builder.description)
        elif in_network := keyword == "network":
            builder.name = unquoted(tokens.through("{"))
        tokens.accept(";")
    for builder.at, (name, *parents), body in tables:
        _add_table(builder, name, parents, body)
    return builder.declaration()


def _family(tokens: Tokens) -> list[str]:
    tokens.expect("(")
    child = tokens.until("|)")
    parents = tokens.until(")") if tokens.accept("|") else ""
    tokens.expect(")")
    family = names_in(child) + names_in(parents)
    if not family:
        raise tokens.unexpected(")", "a node's name")
    return family


def _block(tokens: Tokens, name: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """The states and the properties between a pair of braces."""
    states: list[str] = []
    properties: dict[str, str] = {}
    while (keyword := tokens.expect("type", "property", "}")) != "}":
        if keyword == "property":
            properties |= _property(tokens)
            continue
        if (kind := tokens.name()).lower() != "discrete":
            raise tokens.builder.unsupported(f"a {kind} variable", name)
        tokens.expect("[")
        size = tokens.through("]").strip()
        tokens.expect("{")
        text = tokens.through("}")
        states = _labels(text, int(size) if size.isdecimal() and len(size) < 9 else 0)
        if str(len(states)) != size:
            raise tokens.builder.error(
                f"it declares {size:.20} states and lists {len(states)}", name
            )
        tokens.accept(";")
    return tuple(states), properties


def _property(tokens: Tokens) -> dict[str, str]:
    match = _PROPERTY.match(tokens.text, tokens.position)
    assert match is not None
    tokens.position = match.end()
    key, _, value = unquoted(match[0].removesuffix(";")).partition("=")
    return {key.strip().lower(): unquoted(value)}


def _labels(text: str, expected: int) -> list[str]:
    """Some writers leave out the commas, and others leave spaces in a name without quotes."""
    by_commas = [label.strip() for label in text.split(",")]
    return by_commas if len(by_commas) == expected and '"' not in text else names_in(text)


def _add_table(builder: Builder, name: str, parents: list[str], body: str) -> None:
    keys, rows, whole = [], [], {}
    for statement in statements(body):
        if statement[0] == "(":
            key, _, row = statement.rpartition(")")
            keys.append(key[1:])
            rows.append(row)
            continue
        keyword, rest = [*statement.split(None, 1), ""][:2]
        keyword = keyword.lower()
        if keyword == "property":
            if rest.split()[:1] == ["function"]:
                raise builder.error(
                    f"`property {rest:.40}` builds the table by a rule that BIF does not define "
                    "(noisy-MAX tools differ on whether its rows include the leak)",
                    name,
                )
        elif keyword in ("table", "default") and keyword not in whole:
            whole[keyword] = rest
        else:
            raise builder.error(
                f"expected a row, `table` or `default`, found {keyword!r:.40}", name
            )
    if "table" in whole:
        if keys:
            raise builder.error("it has both a `table` and labelled rows", name)
        builder.add_table(name, parents, builder.numbers(whole["table"], name), child_slowest=True)
    else:
        codes = _row_codes(builder, name, parents, keys)
        builder.add_rows(name, parents, codes, rows, whole.get("default"))


def _row_codes(builder: Builder, name: str, parents: list[str], keys: list[str]) -> list[list[int]]:
    # Splitting all keys at once is much the quicker way. A semicolon marks where each one ends.
    joined, width = " ; ".join([*keys, ""]), len(parents) + 1
    labels = joined.replace(",", " ").split()
    if '"' in joined or len(labels) != len(keys) * width or set(labels[width - 1 :: width]) - {";"}:
        labels = []
        for key in keys:
            labels += [*_labels(key, len(parents)), ";"]
            if len(_labels(key, len(parents))) != len(parents):
                raise builder.error(f"the row ({key:.60}) needs a state for each parent", name)
    return [builder.state_codes(p, labels[at::width], name) for at, p in enumerate(parents)]


def write(model: Model, rename: bool) -> str:
    model = with_allowed_names(model, "BIF", _HOLDS, _HOLDS, rename)
    lines = [f"network {_word(model.name or 'unknown')} {{"]
    lines += [*_properties(description=model.description), "}"]
    for node in model.nodes:
        states = ", ".join(map(_word, node.states))
        lines.append(f"variable {_word(node.name)} {{")
        lines.append(f"  type discrete [ {len(node.states)} ] {{ {states} }};")
        lines += [
            *_properties(label=node.variable.title, description=node.variable.description),
            "}",
        ]
    for node in model.nodes:
        given = f" | {', '.join(map(_word, node.parents))}" if node.parents else ""
        lines.append(f"probability ( {_word(node.name)}{given} ) {{")
        for labels, row in zip(
            model.family(node).row_labels(), model.full_table(node).tolist(), strict=True
        ):
            key = f"({', '.join(map(_word, labels))})" if labels else "table"
            lines.append(f"  {key} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _word(name: str) -> str:
    return name if _BARE.fullmatch(name) and name not in _KEYWORDS else quoted(name)


def _properties(**texts: str) -> list[str]:
    return [
        f"  property {key} = {quoted(text, by_code=';')};" for key, text in texts.items() if text
    ]
