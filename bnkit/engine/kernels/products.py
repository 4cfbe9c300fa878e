"""Running a plan: forwards for its value, backwards for every derivative.

`values` is the workspace: `Factors.values`, followed by each step's result. With `logs` it holds
logarithms, which neither underflow nor confuse a tiny probability with an impossible one.
"""

import math

from bnkit.engine.factors import FREE, WEIGHTED, Factors
from bnkit.engine.planning.loops import (
    BLOCKS,
    CELLS,
    END,
    RESULT,
    RESULT_END,
    RUNS,
    TAKES_MAXIMUM,
    Loops,
)
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import in_place, inlined

# No entry is above 1, so a result above this has lost nothing to underflow that matters.
SAFE_FLOOR = 1e-200
LOG_SAFE_FLOOR = math.log(SAFE_FLOOR)
_NEGLIGIBLE = 45.0  # a term that is lower by this, in logarithms, changes no digit of a sum
LARGEST_LOG = 690.0  # of a derivative


@inlined
def zero(logs: bool) -> float:
    return -math.inf if logs else 0.0


@inlined
def one(logs: bool) -> float:
    return 0.0 if logs else 1.0


@inlined
def times(first: float, second: float, logs: bool) -> float:
    return first + second if logs else first * second


@inlined
def plus(first: float, second: float, logs: bool) -> float:
    if not logs:
        return first + second
    high, low = max(first, second), min(first, second)
    return high + math.log1p(math.exp(low - high)) if low > high - _NEGLIGIBLE else high


@in_place
def load_findings(factors: Factors, findings: Array, values: Array, logs: bool) -> None:
    """Write findings as weights, for a plan that was made with every variable weighted."""
    for variable in range(len(findings)):
        finding, start = findings[variable], factors.weight_start[variable]
        if finding != WEIGHTED:
            for state in range(factors.sizes[variable]):
                allowed = (finding == FREE) | (finding == state)
                values[start + state] = one(logs) if allowed else zero(logs)


@inlined
def run_step(loops: Loops, step: int, values: Array, logs: bool, only_maxima: bool) -> None:
    maximum = only_maxima or loops.bounds[step, TAKES_MAXIMUM] != 0
    # Constant flags let the compiler make a tight loop of each case.
    if logs:
        _contract(loops, step, values, True, maximum)
    elif maximum:
        _contract(loops, step, values, False, True)
    else:
        _contract(loops, step, values, False, False)


@inlined
def _contract(loops: Loops, step: int, values: Array, logs: bool, maximum: bool) -> None:
    bounds, result, left, right = loops
    runs, cells = bounds[step, RUNS], bounds[step, CELLS]
    blocks, end = bounds[step, BLOCKS], bounds[step, END]
    for at in range(bounds[step, RESULT], bounds[step, RESULT_END]):
        values[at] = zero(logs)
    for block in range(blocks, end):
        block_result, block_left, block_right = result[block], left[block], right[block]
        for cell in range(cells, blocks):
            multiplier = values[block_left + left[cell]]
            if multiplier == zero(logs):
                continue
            to, source = block_result + result[cell], block_right + right[cell]
            for run in range(runs, cells):
                at, term = to + result[run], times(multiplier, values[source + right[run]], logs)
                values[at] = max(values[at], term) if maximum else plus(values[at], term, logs)


@in_place
def backward(
    loops: Loops, values: Array, gradient: Array, logs: bool, at_zeros: bool, scaled_by: Array
) -> None:
    """Carry the `gradient` that the caller gave the last result back, adding to every input cell.

    Nothing is ever divided. A caller that will multiply each derivative by its own cell has no
    use for the derivatives `at_zeros`, and saves their work.

    `scaled_by` has what each result was multiplied by, or is empty. After scaling, the derivative at
    an impossible cell may overflow, which leaves NaN.
    """
    last = len(loops.bounds) - 1
    for at in range(loops.bounds[0, RESULT], loops.bounds[last, RESULT]):
        gradient[at] = zero(logs)
    for step in range(last, -1, -1):
        if len(scaled_by) and scaled_by[step] != 1:
            for at in range(loops.bounds[step, RESULT], loops.bounds[step, RESULT_END]):
                gradient[at] *= scaled_by[step]
        if logs:
            _distribute(loops, step, values, gradient, True, at_zeros)
        else:
            _distribute(loops, step, values, gradient, False, at_zeros)


@inlined
def _distribute(
    loops: Loops, step: int, values: Array, gradient: Array, logs: bool, at_zeros: bool
) -> None:
    bounds, result, left, right = loops
    runs, cells = bounds[step, RUNS], bounds[step, CELLS]
    blocks, end = bounds[step, BLOCKS], bounds[step, END]
    for block in range(blocks, end):
        block_result, block_left, block_right = result[block], left[block], right[block]
        for cell in range(cells, blocks):
            here = block_left + left[cell]
            multiplier, total = values[here], zero(logs)
            if multiplier == zero(logs) and not at_zeros:
                continue
            to, source = block_result + result[cell], block_right + right[cell]
            for run in range(runs, cells):
                at, pull = source + right[run], gradient[to + result[run]]
                total = plus(total, times(pull, values[at], logs), logs)
                gradient[at] = plus(gradient[at], times(pull, multiplier, logs), logs)
            gradient[here] = plus(gradient[here], total, logs)


@in_place
def normalise(values: Array, start: int, end: int, logs: bool) -> float:
    """Turn a stretch of weights, or of their logs, into probabilities; return the log total.

    The total is -inf if the weights are all zero, or are not logs and too small to trust.
    """
    shift, total = divide_by_total(values, start, end, logs)
    return shift + math.log(total) if total > 0 else -math.inf


@inlined
def divide_by_total(values: Array, start: int, end: int, logs: bool) -> tuple[float, float]:
    """The log total is the first result plus the log of the second, which is 0 if in doubt."""
    shift, total = 0.0, 0.0
    if logs:
        shift = -math.inf
        for at in range(start, end):
            shift = max(shift, values[at])
        if shift == -math.inf:
            return shift, 0.0
        for at in range(start, end):
            values[at] = math.exp(values[at] - shift)
    for at in range(start, end):
        total += values[at]
    if not SAFE_FLOOR <= total < math.inf:
        return shift, 0.0
    for at in range(start, end):
        values[at] /= total
    return shift, total
