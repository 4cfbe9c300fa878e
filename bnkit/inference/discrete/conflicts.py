"""Which findings to blame when evidence is impossible."""

import itertools
import math

from bnkit.engine.factors import NOTHING
from bnkit.engine.planning.plan import POSTERIOR
from bnkit.engine.planning.relevance import relevant
from bnkit.errors import ImpossibleEvidenceError, TooLargeError
from bnkit.inference.discrete.joint import solve
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.time_limit import hurried

_MOST_SUBSETS = 2000
_MOST_SECONDS = 0.5  # for one of them


def impossible(lowered: Lowered, findings: Findings) -> ImpossibleEvidenceError:
    """The error for impossible evidence, naming as few findings as will conflict."""
    model = lowered.model
    conflict = findings.only(_smallest_conflict(lowered, findings))
    labelled = conflict.labelled(model)
    verdict = "cannot hold together" if len(labelled) > 1 else "has probability 0"
    message = f"the evidence is impossible: {conflict.describe(model)} {verdict}"
    if conflict.numbers:
        return ImpossibleEvidenceError(
            f"{message}, as some node has no noise to allow for it", labelled
        )
    involved = relevant(lowered.factors, lowered.encode(conflict), NOTHING, True)
    if model.options.prior == "none" and any(
        node.counts is not None and takes_part
        for node, takes_part in zip(model.nodes, involved, strict=False)
    ):
        message += (
            ". The tables were learnt with prior: none, which rules out whatever the data did "
            "not show; learn with a prior (bdeu or laplace) to allow it"
        )
    return ImpossibleEvidenceError(message, labelled)


def is_impossible(lowered: Lowered, findings: Findings) -> bool:
    return solve(lowered.given(findings), findings, [], POSTERIOR)[1] == -math.inf


def _smallest_conflict(lowered: Lowered, findings: Findings) -> list[int]:
    """A conflict with no finding to spare, and the smallest of all where a search is affordable."""

    def conflicts(nodes: list[int] | tuple[int, ...]) -> bool:
        try:
            with hurried(_MOST_SECONDS):
                return is_impossible(lowered, findings.only(nodes))
        except TooLargeError:  # fewer findings cut the graph less
            return False

    def narrowed(needed: list[int], suspects: list[int]) -> list[int]:
        """The suspects that are needed too, found by halving (Junker's QuickXplain)."""
        if needed and conflicts(needed):
            return []
        if len(suspects) == 1:
            return suspects
        first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        from_second = narrowed(needed + first, second)
        return narrowed(needed + from_second, first) + from_second

    nodes = findings.nodes
    minimal = narrowed([], nodes)
    affordable = _MOST_SUBSETS * 100 // max(lowered.size, 100)
    for size in range(1, len(minimal)):
        affordable -= math.comb(len(nodes), size)
        if affordable < 0:
            break
        subset = next(filter(conflicts, itertools.combinations(nodes, size)), None)
        if subset is not None:
            return list(subset)
    return minimal
