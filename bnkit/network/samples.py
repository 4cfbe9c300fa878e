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
from bnkit.inference.solvers import DiscreteSolver
from bnkit.model.evidence import Findings
from bnkit.runtime.atomic import FilePath
from bnkit.runtime.memory import HOW_TO_RAISE, memory_limit
from bnkit.runtime.progress import report_progress


def sample_frame(
    solver: DiscreteSolver, findings: Findings, count: int, seed: int | None
) -> pd.DataFrame:
    nodes, blocks = solver.model.nodes, sample_blocks(solver, findings, count, seed)
    typed = (states for node in nodes if (states := typed_states(node.variable)) is not None)
    if count * (2 * len(nodes) + sum(states.itemsize for states in typed)) > memory_limit():
        raise TooLargeError(
            f"{count:,} cases are over the memory limit; use sample_to_file, or {HOW_TO_RAISE}"
        )
    codes, done = (
        np.empty((len(nodes), count), np.int8 if solver.factors.sizes.max() < 127 else np.int16),
        0,
    )
    for block in blocks:
        codes[:, done : done + block.shape[1]] = block
        done += block.shape[1]
    return pd.DataFrame(
        {node.name: decoded(node.variable, row) for node, row in zip(nodes, codes, strict=True)},
        copy=False,
    )


def sample_file(
    solver: DiscreteSolver,
    findings: Findings,
    count: int,
    seed: int | None,
    path: FilePath,
    inputs: Collection[Path],
) -> int:
    model, blocks = solver.model, sample_blocks(solver, findings, count, seed)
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
            done += block.shape[1]
            if done == count or sum(each.size for each in waiting) >= CELLS_IN_A_CHUNK:
                columns = [
                    labels.take(row) for labels, row in zip(states, np.hstack(waiting), strict=True)
                ]
                yield pa.table(columns, names=model.names)
                waiting = []
                report_progress("Sampling", done, count)

    return write_rows(path, parts(), inputs)
