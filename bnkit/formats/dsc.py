"""Microsoft's DSC, as MSBNx, GeNIe and bnlearn write it. Rows are labelled by state numbers."""

from bnkit.formats.builder import Builder
from bnkit.formats.declaration import Declaration
from bnkit.formats.tokens import SLASH_COMMENTS, Tokens, names_in, statements, unquoted
from bnkit.model.variable import Variable


def read(text: str, source: str) -> Declaration:
    tokens = Tokens(text, source, SLASH_COMMENTS, "{}()[],;|=:")
    builder, tables = tokens.builder, []
    while tokens.peek():
        keyword = tokens.expect("belief", "network", "properties", "node", "probability")
        start = builder.at
        if keyword == "node":
            variable = _variable(tokens)
            builder.at = start
            builder.add_variable(variable)
        elif keyword == "probability":
            tokens.expect("(")
            family = names_in(tokens.through(")").replace("|", " ")) or [""]
            tokens.expect("{")
            tables.append((start, family, tokens.through("}")))
        elif keyword != "belief":
            if keyword == "network" and tokens.peek() not in ("{", "node"):
                builder.name = tokens.name()
            if tokens.accept("{"):
                tokens.through("}")
    for builder.at, (name, *parents), body in tables:
        _add_table(builder, name, parents, body)
    return builder.declaration()


def _variable(tokens: Tokens) -> Variable:
    name, states, texts = tokens.name(), [], {}
    tokens.expect("{")
    while not tokens.accept("}"):
        key = tokens.name().lower()
        tokens.expect(":", "=", "is")
        if key != "type":
            texts[key] = unquoted(tokens.through(";"))
            continue
        if (kind := tokens.name()).lower() != "discrete":
            raise tokens.builder.unsupported(f"a {kind} node", name)
        tokens.expect("[")
        size = tokens.through("]").strip()
        tokens.through("{")
        states = names_in(tokens.through("}"))
        if str(len(states)) != size:
            raise tokens.builder.error(
                f"it declares {size:.20} states and lists {len(states)}", name
            )
        tokens.accept(";")
    title, description = texts.get("name", name), texts.get("description", "")
    return Variable(name, tuple(states), title=title * (title != name), description=description)


def _add_table(builder: Builder, name: str, parents: list[str], body: str) -> None:
    sizes = [len(builder.variable(parent).states) for parent in parents]
    codes: list[list[int]] = [[] for _ in parents]
    rows, default = [], None
    for statement in statements(body):
        key, _, row = statement.replace("=", ":").rpartition(":")
        if key.strip() == "function":
            raise builder.unsupported(f"a table that is built by the function {row.strip()}", name)
        if key.strip() == "default":
            default = row
            continue
        numbers = names_in(key)
        if len(numbers) != len(parents) or not all(
            number.isdecimal() and len(number) < 9 and int(number) < size
            for number, size in zip(numbers, sizes, strict=True)
        ):
            raise builder.error(
                f"the row {key.strip()!r:.60} must number each parent's state", name
            )
        for states, number in zip(codes, numbers, strict=True):
            states.append(int(number))
        rows.append(row)
    builder.add_rows(name, parents, codes, rows, default)
