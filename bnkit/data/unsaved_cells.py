"""The cells of a workbook that are not empty, but that hold no value for calamine to read.

They are formulas that a program wrote and no spreadsheet has worked out, and OpenDocument's errors.
"""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from bnkit.errors import DataError

Cells = Iterator[tuple[tuple[int, int], str]]

_FORMULA_WITHOUT_VALUE = re.compile(rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f\b[^>]*/>)(?!<(?:\w+:)?v>[^<])")


def unsaved_cells(path: Path, sheet: str) -> dict[tuple[int, int], str]:
    """Their text as a CSV would have it, by row and column from 0."""
    readers = {".xlsx": _in_excel, ".xlsm": _in_excel, ".ods": _in_open_document}
    if path.suffix.lower() not in readers:
        return {}
    try:
        with zipfile.ZipFile(path) as archive:
            return dict(readers[path.suffix.lower()](archive, sheet))
    except (KeyError, ParseError, DefusedXmlException, zipfile.BadZipFile) as error:
        raise DataError(f"cannot read {path}: {error}") from None


def _attributes(element: Element) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.attrib.items()}


def _in_excel(archive: zipfile.ZipFile, sheet: str) -> Cells:
    sheets = map(_attributes, fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"))
    links = map(_attributes, fromstring(archive.read("xl/_rels/workbook.xml.rels")))
    link = {each["name"]: each["id"] for each in sheets}[sheet]
    target = {each["Id"]: each["Target"] for each in links}[link]
    content = archive.read(str(PurePosixPath("/xl", target)).lstrip("/"))
    if not _FORMULA_WITHOUT_VALUE.search(content):
        return
    down = -1
    for row in fromstring(content).iterfind(".//{*}sheetData/{*}row"):
        down, across = int(row.get("r", down + 2)) - 1, -1
        for cell in row.iterfind("{*}c"):
            across = _column_number(cell.attrib["r"]) if "r" in cell.attrib else across + 1
            formula, value = cell.findtext("{*}f"), cell.findtext("{*}v")
            is_empty_text = value is not None and cell.get("t") == "str"
            if formula is not None and not value and not is_empty_text:
                yield (down, across), f"={formula}"


def _column_number(address: str) -> int:
    number = 0
    for letter in address.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _in_open_document(archive: zipfile.ZipFile, sheet: str) -> Cells:
    content = archive.read("content.xml")
    if b":formula=" not in content:
        return
    tables = fromstring(content).iterfind(".//{*}spreadsheet/{*}table")
    down = 0
    for row in {_attributes(t)["name"]: t for t in tables}[sheet].iterfind(".//{*}table-row"):
        across = 0
        for cell in row:
            attributes = _attributes(cell)
            if "formula" in attributes and attributes.get("value-type") in (None, "error"):
                text = "".join(cell.itertext()).strip()
                if text or "string-value" not in attributes and not len(cell):
                    yield (down, across), text or attributes["formula"].removeprefix("of:")
            across += int(attributes.get("number-columns-repeated", 1))
        down += int(_attributes(row).get("number-rows-repeated", 1))
