"""What mean field and belief propagation share: a table summed against its members' beliefs."""

from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import Factors, starts
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import in_place


class Links(NamedTuple):
    """A link joins a table to one of its members; it is a position in `Factors.family`."""

    state_start: Array  # (variables + 1,) into any array that has an entry for every state
    table: Array  # (links,) whose table it is
    by_member: Array  # the links, grouped by member
    member_start: Array  # (variables + 1,) into `by_member`


def links_of(factors: Factors) -> Links:
    return Links(
        starts(factors.sizes),
        np.repeat(np.arange(len(factors.sizes)), np.diff(factors.family_start)),
        np.argsort(factors.family, kind="stable"),
        starts(np.bincount(factors.family)),
    )


def log_weights(lowered: Lowered, findings: Findings) -> Array:
    """What the evidence gives every state, end to end."""
    codes, sizes = lowered.encode(findings), lowered.factors.sizes
    parts = [
        findings.soft.get(variable, (code < 0) | (np.arange(size) == code))
        for variable, (code, size) in enumerate(zip(codes, sizes, strict=True))
    ]
    with np.errstate(divide="ignore"):
        return np.log(np.concatenate(parts).astype(float))


@in_place
def pull(
    factors: Factors,
    entries: Array,
    table: int,
    link: int,
    vectors: Array,
    start: Array,
    out: Array,
) -> None:
    """Sum a table's `entries` over all members but one, each weighted by its vector.

    The vector of link `at` begins at `vectors[start[at]]`. A weight of zero skips its entries,
    which may be logs of zero.
    """
    first, last = factors.family_start[table], factors.family_start[table + 1] - 1
    size, inner = factors.sizes[factors.family[link]], factors.sizes[table]
    for state in range(size):
        out[state] = 0.0
    for row in range((factors.table_start[table + 1] - factors.table_start[table]) // inner):
        weight, rest, own = 1.0, row, 0
        for at in range(last - 1, first - 1, -1):
            width = factors.sizes[factors.family[at]]
            rest, state = rest // width, rest % width
            if at == link:
                own = state
            else:
                weight *= vectors[start[at] + state]
        if weight > 0:
            cell = factors.table_start[table] + row * inner
            for state in range(inner):
                if link == last:
                    out[state] += weight * entries[cell + state]
                elif weight * vectors[start[last] + state] > 0:
                    out[own] += weight * vectors[start[last] + state] * entries[cell + state]
