"""A set of undirected edges, as an open-addressed hash table. Its length is a power of two."""

from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import inlined

_BITS = 28  # of a variable's number


@inlined
def has_edge(edges: Array, one: int, other: int) -> bool:
    return bool(edges[_slot(edges, _key(one, other))] != 0)


@inlined
def add_edge(edges: Array, one: int, other: int) -> bool:
    """Return whether it is new. The caller keeps the table about half empty."""
    key = _key(one, other)
    slot = _slot(edges, key)
    is_new = edges[slot] == 0
    edges[slot] = key
    return bool(is_new)


@inlined
def _key(one: int, other: int) -> int:
    return (int(max(one, other)) << _BITS) + int(min(one, other))


@inlined
def _slot(edges: Array, key: int) -> int:
    """Where the key is, or the empty slot where it would go."""
    high, low, mask = key >> _BITS, key & (1 << _BITS) - 1, len(edges) - 1
    slot = ((high * 2654435761 + low * 2246822519) >> 11) & mask
    while edges[slot] != key and edges[slot] != 0:
        slot = (slot + 1) & mask
    return slot
