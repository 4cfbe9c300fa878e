"""YAML text, or Python values, as a tree of text in which everything knows its place."""

import re
from collections.abc import Iterable, KeysView, Mapping, Sequence, Set
from typing import Any

import yaml

from bnkit.errors import NetworkError
from bnkit.model.labels import label_of

MOST_DEPTH = 20
MOST_ALIASED_ITEMS = 2_000_000

_NUMBERS = re.compile(r": \[([0-9][-+0-9.eE, ]*)\]")
_STAND_IN = "\ue000"  # a character for private use
_NEEDS_QUOTES = re.compile(r"""(?:^|[\[{,:-])\s*([>|*&!%@`][^\s,:\]}]*)""")


class Item:
    """Text, a list of items, or a mapping of text to items. Nothing is converted yet."""

    __slots__ = ("value", "place", "own_key")

    def __init__(self, value: Any, place: Any) -> None:
        self.value = value
        self.place = place  # a mark in the text, or a path through the Python values
        self.own_key: Item | None = None  # never itself, so that no cycle waits for the collector

    @property
    def key(self) -> "Item":
        """In a mapping, the item's key."""
        return self.own_key or self


class Quoted(Item):
    """Text that is surely meant as it stands, even if it is empty or has spaces in it."""

    __slots__ = ()


class Numbers(Item):
    """A list that looks like plain numbers. It is split into items only if its value is read."""

    __slots__ = ("text",)

    def __init__(self, text: str, place: Any) -> None:
        self.text, self.place, self.own_key = text, place, None

    def __getattr__(self, name: str) -> list[Item]:
        if name != "value":
            raise AttributeError(name)
        parts = [part.strip() for part in self.text.split(",")]
        if not all(part[:1].isdigit() for part in parts):
            raise NetworkError("this must be parsed in full")
        self.value = [Item(part, self.place) for part in parts]
        return list(self.value)


class Problems:
    """Every fault of one declaration, so that all can be mended in one go."""

    MOST = 100

    def __init__(self, source: str) -> None:
        self._source = source
        self._found: list[tuple[int, int, str]] = []

    def __len__(self) -> int:
        return len(self._found)

    def add(self, place: Any, message: str) -> None:
        if isinstance(place, str):
            self._found.append((0, len(self._found), f"{place or self._source}: {message}"))
        else:
            line, column = place.line + 1, place.column + 1
            self._found.append((line, column, f"{self._source}:{line}:{column}: {message}"))
        if len(self._found) >= self.MOST:
            raise NetworkError(f"{self.error()}\n(stopped after {self.MOST} errors)")

    def error(self) -> NetworkError:
        return NetworkError("\n".join(dict.fromkeys(text for _, _, text in sorted(self._found))))


def parse_quickly(text: str, problems: Problems) -> Item:
    """As `parse`, with a stand-in for each list of numbers, which is most of a large file.

    Its places are rough, so after any NetworkError the text must be parsed in full.
    """
    pieces = _NUMBERS.split(text)
    lists = pieces[1::2]
    pieces[1::2] = [f": {_STAND_IN}{number} " for number in range(len(lists))]
    try:
        if _STAND_IN not in text and not re.search(r"\\(?:u|U0000)[eE]000", text):
            return _build(_events("".join(pieces)), problems, lists)
    except (yaml.YAMLError, ValueError):
        pass
    raise NetworkError("this must be parsed in full")


def parse(text: str, problems: Problems) -> Item:
    try:
        return _build(_events(text), problems)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        assert mark is not None
        line = (text.split("\n")[mark.line : mark.line + 1] or [""])[0]
        message = f"{error.problem} ({error.context})" if error.context else str(error.problem)
        if special := _NEEDS_QUOTES.search(line[:2000]):
            message += f"; put {special[1]} in quotes, as YAML gives {special[1][0]} a meaning"
        elif "\xa0" in text:
            number = text.count("\n", 0, text.index("\xa0")) + 1
            message += f"; line {number} has a non-breaking space, where YAML needs a plain one"
        elif "\t" in line:
            message += "; indent with spaces, not tabs"
        problems.add(mark, f"this is not valid YAML: {message}")
    except (yaml.YAMLError, UnicodeError) as error:
        problems.add("", f"this is not YAML text: {' '.join(str(error).split())}")
    raise problems.error()


def _events(text: str) -> Iterable[Any]:
    return iter(yaml.CBaseLoader(text).get_event, None)


def _build(events: Iterable[Any], problems: Problems, lists: Sequence[str] = ()) -> Item:
    """Build from events, as the library's own composer recurses and expands without limit."""
    documents = Item([], "")
    open_items, anchors, count, aliased = [(documents, [], None, 0)], {}, 0, 0  # type: ignore[var-annotated]
    children = open_items[-1][1]
    for event in events:
        kind, count = type(event), count + 1
        if getattr(event, "tag", None):
            problems.add(event.start_mark, f"the YAML tag {event.tag} is not allowed; quote text")
        if kind is yaml.ScalarEvent and lists and _STAND_IN in event.value:
            if event.style or not event.value[1:].isdecimal():
                raise NetworkError("the list was part of some text")
            children.append(Numbers(lists[int(event.value[1:])], event.start_mark))
            count += children[-1].text.count(",") + 2
        elif kind is yaml.ScalarEvent:
            children.append((Quoted if event.style else Item)(event.value, event.start_mark))
            if event.anchor:
                anchors[event.anchor] = (event.value, 1)
            if not event.value and event.style in (">", "|"):
                problems.add(event.start_mark, f"put text that starts with {event.style} in quotes")
        elif kind is yaml.SequenceStartEvent or kind is yaml.MappingStartEvent:
            children = []
            open_items.append((Item(children, event.start_mark), children, event.anchor, count))
            if len(open_items) > MOST_DEPTH:
                problems.add(event.start_mark, f"this nests more than {MOST_DEPTH} deep")
                raise problems.error()
        elif kind is yaml.SequenceEndEvent or kind is yaml.MappingEndEvent:
            item, inside, anchor, count_before = open_items.pop()
            if kind is yaml.MappingEndEvent:
                item.value = _pair_up(inside, problems)
            if anchor:
                anchors[anchor] = (item.value, count - count_before)
            children = open_items[-1][1]
            children.append(item)
        elif kind is yaml.AliasEvent:
            value, size = anchors.get(event.anchor, (None, 0))
            count, aliased = count + size, aliased + size
            if value is None or aliased > MOST_ALIASED_ITEMS:
                unknown = (
                    f"the alias *{event.anchor} has no anchor before it; quote it if it is text"
                )
                too_many = f"aliases expand to more than {MOST_ALIASED_ITEMS:,} items"
                problems.add(event.start_mark, unknown if value is None else too_many)
                raise problems.error()
            children.append(Item(value, event.start_mark))
    if len(children) != 1:
        place = children[1].place if children else ""
        problems.add(place, "a second YAML document starts here" if children else "it is empty")
        raise problems.error()
    root: Item = children[0]
    return root


def _pair_up(children: list[Item], problems: Problems) -> dict[str, Item]:
    mapping: dict[str, Item] = {}
    merged: dict[str, Item] = {}
    for key, item in zip(children[::2], children[1::2], strict=True):
        if isinstance(key.value, list) and all(isinstance(part.value, str) for part in key.value):
            key.value = record(part.value for part in key.value)
        if not isinstance(key.value, str):
            problems.add(key.place, "a key must be text")
        elif key.value in mapping:
            problems.add(key.place, f"the key {key.value!r} is repeated")
        elif isinstance(item, Numbers):
            item.own_key, mapping[key.value] = key, item
        elif key.value == "<<" and isinstance(item.value, dict) and _is_alias(item):
            merged = item.value
        else:
            if item.value == "" and re.search(r":\S", key.value) and _is_absent(key, item):
                problems.add(key.place, f"{key.value!r} has no value; put a space after the colon")
                raise problems.error()
            item.own_key = key
            mapping[key.value] = item
    return merged | mapping if merged else mapping


def _is_alias(item: Item) -> bool:
    """An alias stands after the items that it repeats."""
    return any(child.place.index < item.place.index for child in item.value.values())


def _is_absent(key: Item, item: Item) -> bool:
    """Whether no colon follows the key, as in {x:0.5}."""
    return bool(item.place.index <= key.place.index + len(key.value))


def from_python(value: Any, problems: Problems, path: str = "", depth: int = 0) -> Item:
    if depth > MOST_DEPTH:
        problems.add(path, f"this nests more than {MOST_DEPTH} deep")
        raise problems.error()
    if isinstance(value, str | float):
        return Quoted(label_of(value), path)
    if isinstance(value, Set) and not isinstance(value, KeysView):
        problems.add(path, "a set has no order; give a list")
    if isinstance(value, Mapping) or _is_labelled_series(value):
        mapping = {}
        for key, inner in value.items():
            name = record(map(label_of, key)) if isinstance(key, tuple) else label_of(key)
            if name in mapping:
                problems.add(path, f"the key {name!r} is repeated")
            mapping[name] = from_python(inner, problems, f"{path}.{name}".lstrip("."), depth + 1)
        return Item(mapping, path)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        parts = ("None" if part is None else part for part in value)
        return Item([from_python(part, problems, path, depth + 1) for part in parts], path)
    return Item("", path) if value is None else Quoted(label_of(value), path)


def _is_labelled_series(value: Any) -> bool:
    is_series = type(value).__name__ == "Series" and hasattr(value, "index")
    return is_series and value.dtype.kind == "f" and type(value.index).__name__ != "RangeIndex"


def record(fields: Iterable[str]) -> str:
    """The key of a table's row: one CSV record."""
    quoted = (
        '"' + field.replace('"', '""') + '"' if re.search(r'^\s|\s$|[,"\r\n]', field) else field
        for field in fields
    )
    return ", ".join(quoted)
