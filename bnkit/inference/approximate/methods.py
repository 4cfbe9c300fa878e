"""The approximate methods by name."""

import inspect
import itertools
from collections.abc import Callable, Mapping
from typing import Any

from bnkit.engine.limits import require_room
from bnkit.errors import NetworkError, require_choice, suggestion
from bnkit.inference.approximate.estimate import Estimate
from bnkit.inference.approximate.gibbs import gibbs
from bnkit.inference.approximate.loopy import loopy
from bnkit.inference.approximate.variational import variational
from bnkit.inference.approximate.weighting import needs_equations, weighting
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings

_METHODS: dict[str, Callable[..., Estimate]] = {
    method.__name__: method for method in (weighting, gibbs, variational, loopy)
}
_OPTIONS = {name: list(inspect.signature(run).parameters)[3:] for name, run in _METHODS.items()}
METHOD_OPTIONS = tuple(dict.fromkeys(itertools.chain(*_OPTIONS.values())))


def approximate(
    lowered: Lowered,
    findings: Findings,
    groups: list[list[int]],
    method: str,
    options: Mapping[str, Any],
) -> Estimate:
    require_choice("method", method, ["exact", *_METHODS])
    if method == "exact":
        raise NetworkError(
            f"the exact method takes no options; got {', '.join(options)}. "
            "Evidence goes in a dictionary, as in {'sex': 'female'}"
        )
    if method != "weighting" and needs_equations(lowered, findings, groups):
        raise NetworkError(
            f"{method} cannot take continuous nodes, as targets or as evidence; use the exact "
            "method, or method='weighting'"
        )
    allowed = _OPTIONS[method]
    # Every method takes samples and seed, so that one call can be tried with each of them.
    if strays := options.keys() - {*allowed, "samples", "seed"}:
        name = min(strays)
        raise NetworkError(f"{name!r} is not an option of {method}{suggestion(name, allowed)}")
    if "samples" not in allowed and any(len(group) > 1 for group in groups):
        raise NetworkError(
            f"{method} gives one node at a time; for a joint, use weighting or gibbs"
        )
    require_room(100 * sum(lowered.factors.sizes[group].prod(dtype=float) for group in groups))
    used = {name: value for name, value in options.items() if name in allowed}
    return _METHODS[method](lowered, findings, groups, **used)
