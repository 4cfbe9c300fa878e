"""One order of elimination for the continuous nodes, which serves whichever of them are hidden."""

import heapq
from collections.abc import Sequence

_DENSE = 300  # neighbours, past which the rest is as good as one clique


def elimination_order(
    parents: Sequence[list[int]], is_exact: Sequence[bool], depths: list[int]
) -> tuple[list[int], int]:
    """By least degree, and children first; with the most neighbours that all can have when they go.

    A node without noise goes before its parents. Solving its equation for one of them would divide
    by a slope, and down a chain such errors multiply.
    """
    near: list[set[int]] = [set() for _ in parents]
    waits_for = [0] * len(parents)
    for node, own in enumerate(parents):
        for member in (*own, node):
            near[member].update(own, [node])
        for parent in own if is_exact[node] else ():
            waits_for[parent] += 1
    heap = [(len(near[node]), -depths[node], node) for node in range(len(parents))]
    heapq.heapify(heap)
    order: dict[int, None] = {}
    fill = 0
    while heap:
        degree, _, node = heapq.heappop(heap)
        if node in order or waits_for[node] or degree != len(near[node]):
            continue
        if degree > _DENSE or degree == len(parents) - len(order):
            break
        order[node], others = None, near[node] - {node}
        fill += len(others)
        for parent in parents[node] if is_exact[node] else ():
            waits_for[parent] -= 1
        for other in others:
            near[other] |= others
            near[other].discard(node)
            heapq.heappush(heap, (len(near[other]), -depths[other], other))
    rest = sorted(set(range(len(parents))) - order.keys(), key=depths.__getitem__, reverse=True)
    return [*order, *rest], fill + len(rest) * (len(rest) - 1) // 2
