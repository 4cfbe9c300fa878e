"""GeNIe's XDSL. Submodels only group nodes on the screen, so their nodes are ordinary ones."""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from bnkit.formats.builder import Builder
from bnkit.formats.declaration import Declaration
from bnkit.formats.names import IDENTIFIER, identifier, with_allowed_names
from bnkit.formats.xml_tree import add_child, line_of, parse_xml, text_in, xml_text
from bnkit.model.edits.states import reordered
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.rules import NoisyMax
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

_UNSUPPORTED = {
    "decision": "a decision node",
    "utility": "a utility node",
    "mau": "a multi-attribute utility node",
    "equation": "a continuous equation node",
    "noisyadder": "a noisy-adder node",
}
_CHECKED_AGRUM = re.compile(r"aGrUM (1|2|3\.[0-3])\.")


def read(content: bytes, source: str) -> Declaration:
    root, builder = parse_xml(content, source, "smile"), Builder(source)
    builder.at, nodes = line_of(root), root.findall("nodes/*")
    temporal = root.findall("dynamic/*") + [n for n in nodes if n.get("dynamic") == "plate"]
    if temporal:
        builder.at = line_of(temporal[0])
        raise builder.unsupported("time slices and temporal arcs", temporal[0].get("id", ""))
    for element in nodes:
        builder.at, name = line_of(element), element.get("id", "")
        if element.tag not in ("cpt", "deterministic", "noisymax"):
            raise builder.unsupported(_UNSUPPORTED.get(element.tag, f"<{element.tag}>"), name)
        states = tuple(state.get("id", "") for state in element.findall("state"))
        builder.add_variable(Variable(name, states))
    for element in nodes:
        builder.at, name = line_of(element), element.get("id", "")
        parents = text_in(element, "parents").split()
        if element.tag == "cpt":
            parents = _in_table_order(builder, name, parents, root)
            builder.add_table(
                name, parents, builder.numbers(text_in(element, "probabilities"), name)
            )
        elif element.tag == "deterministic":
            builder.add_choices(name, parents, text_in(element, "resultingstates").split())
        else:
            _add_noisy(builder, element, name, parents)
    builder.name, names = root.get("id", ""), {element.get("id") for element in nodes}
    for genie in root.findall("extensions/genie"):
        builder.name, builder.description = genie.get("name", builder.name), _comment(genie)
        for element in genie.iter("node"):
            name, title = element.get("id", ""), text_in(element, "name")
            if name in names:
                builder.describe(name, "" if title == name else title, _comment(element))
    return builder.declaration()


def _in_table_order(builder: Builder, name: str, parents: list[str], root: Element) -> list[str]:
    """aGrUM signs its files, and lets the first parent vary fastest, where GeNIe has the last."""
    apps = (genie.get("app", "") for genie in root.findall("extensions/genie"))
    signature = next((app for app in apps if app.lower().startswith("agrum")), None)
    if signature is None or len(parents) < 2:
        return parents
    if not _CHECKED_AGRUM.match(signature):
        raise builder.error(
            f"{signature} wrote this file, and its releases have not kept to GeNIe's order of "
            "parents; export the network from it as BIF",
            name,
        )
    return parents[::-1]


def _comment(element: Element) -> str:
    return text_in(element, "comment").replace("\\n", "\n")


def _add_noisy(builder: Builder, element: Element, name: str, parents: list[str]) -> None:
    """The node's last state is its mildest. Each parent's rows come in the order of `strengths`."""
    size = len(builder.variable(name).states)
    sizes = [len(builder.variable(parent).states) for parent in parents]
    numbers = builder.numbers(text_in(element, "parameters"), name)
    strengths = builder.numbers(text_in(element, "strengths"), name)
    if not len(strengths):
        strengths = np.array([state for count in sizes for state in range(count)])
    if len(numbers) != (sum(sizes) + 1) * size or len(strengths) != sum(sizes):
        raise builder.error("the strengths or parameters do not fit the parents' states", name)
    rows = builder.distributions(name, numbers.reshape(-1, size), lambda row: f" in row {row + 1}")
    if not parents:
        builder.add_table(name, parents, rows)
        return
    effects, start = [], 0
    for parent, count in zip(parents, sizes, strict=True):
        states = strengths[start : start + count]
        if sorted(states) != list(range(count)):
            raise builder.error(f"the strengths must list each state of {parent} once", name)
        effects.append(rows[start + np.argsort(states), ::-1])
        start += count
    builder.add_noisy(name, parents, NoisyMax(tuple(effects), rows[-1, ::-1], _mildest_last(size)))


def _mildest_last(size: int) -> tuple[int, ...]:
    return tuple(reversed(range(size)))


def write(model: Model, rename: bool) -> str:
    model = with_allowed_names(model, "XDSL", IDENTIFIER, IDENTIFIER, rename)
    name = model.name or "unknown"
    root = Element("smile", version="1.0", id=identifier(name), numsamples="10000")
    nodes = add_child(root, "nodes")
    genie = add_child(add_child(root, "extensions"), "genie", version="1.0", app="bnkit", name=name)
    _add_comment(genie, model.description)
    model = _in_genie_order(model)
    depths: dict[str, int] = {}
    widths: dict[int, int] = {}
    for node in (model.nodes[position] for position in model.order):
        _add_node(nodes, model, node)
        depth = depths[node.name] = 1 + max((depths[parent] for parent in node.parents), default=-1)
        widths[depth] = widths.get(depth, -1) + 1
        left, top = 20 + 140 * widths[depth], 20 + 100 * depth
        shown = add_child(genie, "node", id=node.name)
        add_child(shown, "name", node.variable.title or node.name)
        add_child(shown, "interior", color="e5f6f7")
        add_child(shown, "outline", color="000080")
        add_child(shown, "font", color="000000", name="Arial", size="8")
        add_child(shown, "position", f"{left} {top} {left + 110} {top + 50}")
        _add_comment(shown, node.variable.description)
    return xml_text(root)


def _add_comment(element: Element, text: str) -> None:
    if text:
        add_child(element, "comment", text.replace("\n", "\\n"))


def _kept_noisy(node: Node) -> NoisyMax | None:
    """GeNIe wants each parent to have a state with no effect."""
    rule = node.rule
    if isinstance(rule, NoisyMax) and all((effect[:, 0] == 1).any() for effect in rule.effects):
        return rule
    return None


def _in_genie_order(model: Model) -> Model:
    """The same network, with the states of each noisy node listed mildest last."""
    model = replace(model, scenarios={})
    for name in model.names:
        noisy = _kept_noisy(model[name])
        if noisy and noisy.grades != _mildest_last(len(noisy.grades)):
            model = reordered(model, name, noisy.grades[::-1])
    return model


def _add_node(nodes: Element, model: Model, node: Node) -> None:
    noisy = _kept_noisy(node)
    tag = "deterministic" if node.rule.is_deterministic else "cpt"
    element = add_child(nodes, "noisymax" if noisy else tag, id=node.name)
    for state in node.states:
        add_child(element, "state", id=state)
    if node.parents:
        add_child(element, "parents", " ".join(node.parents))
    if noisy:
        orders = [np.argsort(effect[:, 0] == 1, kind="stable") for effect in noisy.effects]
        rows = [effect[order] for effect, order in zip(noisy.effects, orders, strict=True)]
        add_child(element, "strengths", _numbers(np.concatenate(orders)))
        add_child(element, "parameters", _numbers(np.vstack([*rows, noisy.leak])[:, ::-1]))
    elif node.rule.is_deterministic:
        results = (node.states[state] for state in model.full_table(node).argmax(axis=1))
        add_child(element, "resultingstates", " ".join(results))
    else:
        add_child(element, "probabilities", _numbers(model.full_table(node)))


def _numbers(array: Array) -> str:
    return " ".join(map(repr, array.ravel().tolist()))
