"""The keys of the format, and how text becomes the kind of value that a key wants."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from bnkit.errors import ModelError, NetworkError, suggestion
from bnkit.formats.native.tree import Item, Problems, Quoted
from bnkit.model.numerals import exact_number, number_of

FORMAT_VERSION = 2
LEARN = "learn"  # in place of a rule's numbers

FILE_KEYS = (
    *("bnkit", "name", "description", "data", "learn", "structure"),
    *("learnt_arcs", "search", "nodes", "scenarios"),
)
BINS_KEYS = ("edges", "labels", "quantiles", "supervised", "bounds", "descending")


class Fault(Exception):
    """Something wrong at one item. `noting` turns it into one of the file's problems."""

    def __init__(self, item: Item, message: str) -> None:
        super().__init__(message)
        self.item = item


@contextmanager
def noting(
    problems: Problems, item: Item, subject: str = "", keys: Mapping[str, Item] | None = None
) -> Iterator[None]:
    """Note a fault in the block, and carry on after it. The model's own faults name one of the `keys`."""
    try:
        yield
    except (Fault, NetworkError) as fault:
        if len(problems) >= problems.MOST:
            raise
        message = str(fault)
        if isinstance(fault, Fault):
            item = fault.item
        elif isinstance(fault, ModelError):
            item, message = _at_key(fault.key, keys or {}) or item, fault.message
        problems.add(item.place, f"{subject}: {message}" if subject else message)


def _at_key(path: str, keys: Mapping[str, Item]) -> Item | None:
    key, _, inner = path.partition(".")
    item = keys.get(key)
    return item.value.get(inner, item) if item and inner and isinstance(item.value, dict) else item


def known_keys(
    item: Item, allowed: tuple[str, ...], problems: Problems, subject: str = ""
) -> dict[str, Item]:
    """A mapping's entries that have a value. Unknown keys are noted and left out."""
    entries = {}
    with noting(problems, item, subject):
        for key, entry in ({} if item.value == "" else as_mapping(item)).items():
            with noting(problems, entry, subject):
                if key not in allowed:
                    raise Fault(entry.key, f"unknown key {key!r}{suggestion(key, allowed)}")
                if entry.value != "":
                    entries[key] = entry
    return entries


def _wrong_kind(item: Item, wanted: str) -> Fault:
    kinds: dict[type, str] = {list: "a list", dict: "a mapping"}
    found = kinds.get(type(item.value)) or (f"{item.value!r:.60}" if item.value else "nothing")
    return Fault(item, f"expected {wanted}, found {found}")


def as_mapping(item: Item) -> dict[str, Item]:
    if not isinstance(item.value, dict):
        raise _wrong_kind(item, "a mapping, such as {key: value}")
    return item.value


def as_text(item: Item) -> str:
    if not isinstance(item.value, str):
        raise _wrong_kind(item, "text (quote it if it has any of ? : [ ] { })")
    return item.value


def as_items(item: Item) -> list[Item]:
    """A list, for which a single value may stand."""
    if isinstance(item.value, dict):
        raise _wrong_kind(item, "a list, such as [a, b]")
    return item.value if isinstance(item.value, list) else [item]


def as_texts(item: Item) -> tuple[str, ...]:
    return tuple(map(as_text, as_items(item)))


def key_labels(item: Item) -> tuple[str, ...]:
    return tuple(as_mapping(item))


def as_labels(item: Item, allows_blank: bool = False) -> tuple[str, ...]:
    """Different texts, none of them empty unless that is allowed and it is in quotes."""
    labels: dict[str, None] = {}
    for part in as_items(item):
        is_blank = allows_blank and isinstance(part, Quoted) and part.value == ""
        if not as_text(part).strip() and not is_blank:
            raise Fault(part, "a name is empty")
        if part.value in labels:
            raise Fault(part, f"{part.value!r} is listed twice")
        labels[part.value] = None
    return tuple(labels)


def as_flag(item: Item) -> bool:
    if as_text(item).lower() not in ("true", "false", "yes", "no"):
        raise _wrong_kind(item, "true or false")
    return bool(item.value.lower() in ("true", "yes"))


def as_whole(item: Item) -> int:
    if not (as_text(item).isascii() and item.value.isdecimal() and len(item.value) < 30):
        raise _wrong_kind(item, "a whole number")
    return int(item.value)


def as_number(item: Item) -> float:
    text = item.value
    number = number_of(text) if type(text) is str and "," not in text else None
    if number is None:
        try:
            number = float(as_fraction(item))
        except OverflowError:
            number = math.inf
    if not math.isfinite(number):
        raise _wrong_kind(item, "a finite number")
    return number


def as_fraction(item: Item) -> Fraction:
    """0.25, 1/4 or 25%, exactly."""
    text: Any = item.value
    if isinstance(text, str) and "," not in text and len(text) < 400:
        above, slash, below = text.removesuffix("%").partition("/")
        numerator, denominator = exact_number(above), exact_number(below if slash else "1")
        if numerator is not None and denominator:
            return Fraction(numerator) / Fraction(denominator) / (100 if text[-1] == "%" else 1)
    is_nan = isinstance(text, str) and text.lower() == "nan"
    raise _wrong_kind(item, "a finite number" if is_nan else "a number such as 0.25, 1/4 or 25%")
