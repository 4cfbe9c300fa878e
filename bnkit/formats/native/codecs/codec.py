"""How one kind of rule is read from a node's keys, and written to them."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from bnkit.formats.native.tree import Item, Problems
from bnkit.model.family import Family
from bnkit.model.rules import Rule

Keys = Mapping[str, Item]


class Source(NamedTuple):
    """One node of a file."""

    keys: Keys
    family: Family
    problems: Problems
    version: int


class Codec(NamedTuple):
    keys: tuple[str, ...]  # any one of them chooses this kind
    companions: tuple[str, ...]  # the others that it may have
    read: Callable[[Source], tuple[tuple[str, ...], Rule]]  # the node's states, and its rule
    write: Callable[[Any, Family], dict[str, Any]]
    # The states that its keys imply, or None if they follow from the rule once it is read.
    states: Callable[[Keys], tuple[str, ...] | None]
    # The parents that its keys imply, given all the nodes' names; None if they must be listed.
    parents: Callable[[Keys, Collection[str]], list[str] | None] = lambda keys, names: None
    is_continuous: bool = False  # then it may list parents beside those that its keys imply


class Block(dict[str, Any]):
    """A mapping that a file shows with a line for each key."""


class Rows(Block):
    """A table's rows by key. `wildcard` is a key that matches every row, if there is one."""

    wildcard: str | None = None
