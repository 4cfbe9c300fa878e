"""XMLBIF 0.3, and the earlier 0.2, whose tables have the child varying slowest."""

import re
from xml.etree.ElementTree import Element

from bnkit.formats.builder import Builder
from bnkit.formats.declaration import Declaration
from bnkit.formats.names import with_allowed_names
from bnkit.formats.xml_tree import TRIMMED_TEXT, add_child, line_of, parse_xml, text_in, xml_text
from bnkit.model.model import Model
from bnkit.model.variable import Variable

# JavaBayes wrote a declaration, and aGrUM writes comments, that XML does not allow.
_MALFORMED = re.compile(rb"<\?XML [^<>\n]*\?>|<!- [^<>\n]*->")


def read(content: bytes, source: str) -> Declaration:
    root, builder = parse_xml(_MALFORMED.sub(b"", content), source, "bif"), Builder(source)
    builder.at, networks = line_of(root), root.findall("network")
    if len(networks) != 1:
        raise builder.error(f"expected one <NETWORK>, found {len(networks)}")
    network = networks[0]
    builder.name = text_in(network, "name")
    builder.description = _properties(network).get("description", "")
    for element in network:
        builder.at = line_of(element)
        if element.tag == "variable":
            builder.add_variable(_variable(builder, element))
        elif element.tag not in ("name", "property", "definition", "probability"):
            raise builder.error(f"<{element.tag.upper()}> is not part of XMLBIF")
    for element in network:
        if element.tag in ("definition", "probability"):
            builder.at, name = line_of(element), text_in(element, "for")
            for part in element:
                if part.tag not in ("for", "given", "table", "property"):
                    raise builder.unsupported(f"a table given by <{part.tag.upper()}>", name)
            parents = [(given.text or "").strip() for given in element.findall("given")]
            tables = " ".join(table.text or "" for table in element.findall("table"))
            numbers = builder.numbers(tables, name)
            builder.add_table(name, parents, numbers, child_slowest=element.tag == "probability")
    return builder.declaration()


def _variable(builder: Builder, element: Element) -> Variable:
    name = text_in(element, "name")
    for kind in (element.get("type", "").lower(), text_in(element, "type").lower()):
        if kind not in ("", "nature", "chance", "discrete"):
            raise builder.unsupported(f"a {kind} node", name)
    states = [(part.text or "").strip() for part in element if part.tag in ("outcome", "value")]
    properties = _properties(element)
    title, description = properties.get("label", ""), properties.get("description", "")
    return Variable(name, tuple(states), title=title, description=description)


def _properties(element: Element) -> dict[str, str]:
    pairs = ((part.text or "").partition("=") for part in element.findall("property"))
    return {key.strip(): value.strip() for key, _, value in pairs}


def write(model: Model, rename: bool) -> str:
    model = with_allowed_names(model, "XMLBIF", TRIMMED_TEXT, TRIMMED_TEXT, rename)
    root = Element("BIF", VERSION="0.3")
    network = add_child(root, "NETWORK")
    add_child(network, "NAME", model.name or "unknown")
    _add_properties(network, description=model.description)
    for node in model.nodes:
        variable = add_child(network, "VARIABLE", TYPE="nature")
        add_child(variable, "NAME", node.name)
        for state in node.states:
            add_child(variable, "OUTCOME", state)
        _add_properties(variable, label=node.variable.title, description=node.variable.description)
    for node in model.nodes:
        definition = add_child(network, "DEFINITION")
        add_child(definition, "FOR", node.name)
        for parent in node.parents:
            add_child(definition, "GIVEN", parent)
        add_child(definition, "TABLE", " ".join(map(repr, model.full_table(node).ravel().tolist())))
    return xml_text(root)


def _add_properties(element: Element, **texts: str) -> None:
    for key, text in texts.items():
        if text:
            add_child(element, "PROPERTY", f"{key} = {text}")
