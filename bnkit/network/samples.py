"""Sampled cases as a frame or a file."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bnkit.data.decoding import decoded, typed_states
from bnkit.data.output import is_parquet, write_rows
from bnkit.data.table import CELLS_IN_A_CHUNK
from bnkit.errors import TooLargeError
from bnkit.inference.discrete.sampling import sample_blocks
from bnkit.inference.solvers import DiscreteSolver, Solver
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.atomic import FilePath
from bnkit.runtime.memory import HOW_TO_RAISE, memory_limit
from bnkit.runtime.progress import report_progress


def _blocks(
    solver: Solver, findings: Findings, count: int, seed: int | None
) -> Iterator[tuple[Array, Array]]:
    """The codes of all nodes, and the values of the continuous ones."""
    if isinstance(solver, DiscreteSolver):
        return sample_blocks(solver, findings, count, seed, lambda codes, _: (codes, codes[:0]))
    from bnkit.inference.gaussian import sampling

    return sampling.sample_blocks(solver, findings, count, seed)


def sample_frame(solver: Solver, findings: Findings, count: int, seed: int | None) -> pd.DataFrame:
    nodes, places = solver.model.nodes, solver.model.continuous
    blocks = _blocks(solver, findings, count, seed)
    typed = (states for node in nodes if (states := typed_states(node.variable)) is not None)
    if count * (2 * len(nodes) + sum(states.itemsize for states in typed)) > memory_limit():
        raise TooLargeError(
            f"{count:,} cases are over the memory limit; use sample_to_file, or {HOW_TO_RAISE}"
        )
    codes = np.empty((len(nodes), count), np.int8 if solver.factors.sizes.max() < 127 else np.int16)
    values, done = np.empty((len(places), count)), 0
    for block, measured in blocks:
        span = slice(done, done + block.shape[1])
        codes[:, span], values[:, span], done = block, measured, span.stop
    if len(places) == len(nodes):
        return pd.DataFrame(values.T, columns=list(solver.model.names), copy=False)
    columns = {
        node.name: values[places[at]] if at in places else decoded(node.variable, codes[at])
        for at, node in enumerate(nodes)
    }
    return pd.DataFrame(columns, copy=False)


def sample_file(
    solver: Solver,
    findings: Findings,
    count: int,
    seed: int | None,
    path: FilePath,
    inputs: Collection[Path],
) -> int:
    model, blocks = solver.model, _blocks(solver, findings, count, seed)
    places = model.continuous
    # A text file spells each state as the network does.
    is_typed = is_parquet(path)
    typed = [typed_states(node.variable) if is_typed else None for node in model.nodes]
    states = [
        pa.array(n.states if t is None else t) for n, t in zip(model.nodes, typed, strict=True)
    ]

    def parts() -> Iterator[pa.Table]:
        waiting, done = [], 0
        for block in blocks:
            waiting.append(block)
            done += block[0].shape[1]
            if done == count or sum(codes.size for codes, _ in waiting) >= CELLS_IN_A_CHUNK:
                codes, values = map(np.hstack, zip(*waiting, strict=True))
                columns = [
                    values[places[at]] if at in places else labels.take(codes[at])
                    for at, labels in enumerate(states)
                ]
                yield pa.table(columns, names=model.names)
                waiting = []
                report_progress("Sampling", done, count)

    return write_rows(path, parts(), inputs)
