"""The graph alone, as text for Graphviz and Mermaid. Names are labels, never identifiers."""

import re

from bnkit.model.model import Model


def write_dot(model: Model, rename: bool) -> str:
    def label(text: str) -> str:
        text = text.replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"')
        return '"' + "\\n".join(text.splitlines()) + '"'

    lines = ["digraph {", '  node [shape=box, style="rounded"];']
    lines += [f"  n{at} [label={label(name)}];" for at, name in enumerate(model.names)]
    lines += [f"  n{parent} -> n{child};" for parent, child in _arcs(model)]
    return "\n".join([*lines, "}", ""])


def write_mermaid(model: Model, rename: bool) -> str:
    def label(text: str) -> str:
        return re.sub(r"[^\w ]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", text)

    lines = ["flowchart TD", *(f'  n{at}["{label(name)}"]' for at, name in enumerate(model.names))]
    lines += [f"  n{parent} --> n{child}" for parent, child in _arcs(model)]
    return "\n".join([*lines, ""])


def _arcs(model: Model) -> list[tuple[int, int]]:
    return [(p, child) for child in range(len(model.nodes)) for p in model.members(child)[:-1]]
