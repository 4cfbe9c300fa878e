"""XML in and out. Reading keeps each element's line, and expands no entity."""

import re
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from bnkit.errors import NetworkError

_NOT_XML = r"\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"
TRIMMED_TEXT = rf"(?!\s)[^\r{_NOT_XML}]+(?<!\s)"

_LINE = "line of the file"  # no attribute of a file can have this name


class _Lines(TreeBuilder):
    expat: Any

    def start(self, tag: Any, attributes: Any) -> Element:
        place = {_LINE: str(self.expat.CurrentLineNumber)}
        return super().start(_bare(tag), {_bare(k): v for k, v in attributes.items()} | place)


def _bare(name: str) -> str:
    return name.rpartition("}")[2].lower()


def parse_xml(content: bytes, source: str, root_tag: str) -> Element:
    """The root element, with tags and attribute names in lower case and without namespaces."""
    target = _Lines()
    parser = DefusedXMLParser(target=target)
    target.expat = parser.parser
    try:
        parser.feed(content)
        root: Element = parser.close()
    except ParseError as error:
        cause = str(error).rpartition(": line")[0]
        raise NetworkError(
            f"{source}:{error.position[0]}: this is not valid XML: {cause}"
        ) from None
    except DefusedXmlException:
        raise NetworkError(f"{source}: XML entities are not allowed in a network file") from None
    except (LookupError, ValueError) as error:
        raise NetworkError(f"{source}:1: cannot read the XML's encoding: {error}") from None
    if root.tag != root_tag:
        raise NetworkError(f"{source}:{line_of(root)}: expected <{root_tag}>, found <{root.tag}>")
    return root


def line_of(element: Element) -> int:
    return int(element.attrib[_LINE])


def text_in(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


def add_child(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    parent.append(child := Element(tag, attributes))
    child.text = text or None
    return child


def xml_text(root: Element) -> str:
    indent(root)
    body = re.sub(f"[{_NOT_XML}]", " ", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'
