"""A large plan, ready to run: its inputs, its products in stages, and where its answers lie."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import NOTHING, Factors, starts
from bnkit.engine.kernels.tiles import END, Tiles
from bnkit.engine.limits import require_room
from bnkit.engine.planning.contractions import Steps
from bnkit.engine.planning.plan import BOUND, JOINT, MAXIMUM, POSTERIOR
from bnkit.engine.planning.relevance import relevant
from bnkit.engine.request import Goal, Request
from bnkit.engine.staged.inputs import (
    UNIT,
    Part,
    inputs_of,
    numbered,
    part_of,
    possible_states,
)
from bnkit.engine.staged.schedule import Product, Schedule
from bnkit.engine.staged.search import Needs, first_tree, fitted
from bnkit.engine.staged.tiling import Axis, Tiling, tiling_of
from bnkit.engine.staged.tree import TreeBuilder
from bnkit.runtime.arrays import Array
from bnkit.runtime.memory import cell_limit

_TERMS_WORTH_THREADS = 1e6
TERMS_IN_A_STAGE = 3e7  # after which Python gets the chance to notice Ctrl-C


class Wanted(NamedTuple):
    """Where the derivatives lie."""

    cells: Array  # in `Factors.values`, ascending, over all slices
    in_sources: Array  # for each that a slice has, its input cell
    places: Array  # its place in the workspace
    tables: Array  # and the table that holds it


class Run(NamedTuple):
    """Products that one call runs, or else a single one whose tasks are shared among threads."""

    first: int
    end: int
    tasks: int  # 0 if they are not shared
    terms: float


@dataclass(frozen=True)
class Program:
    """It suits only the zeros of the tables that it was made for."""

    request: Request
    kept: Array  # by variable, whether its table takes part
    states: list[Array]  # by variable, those that are left
    inputs: list[Part]
    floors: Array  # of the inputs that are tables, which come first
    answer: Part  # of the asked variables' joint
    sliced: list[int]
    schedule: Schedule
    tiles: Tiles
    runs: list[Run]
    cells: int  # of workspace, without the threads' own
    scratch: int  # cells for each thread
    longest: int  # list of offsets
    work: float  # terms of one slice
    terms_of_a_walk: float  # back through it
    seconds: float  # estimated, for all

    @property
    def slices(self) -> tuple[int, ...]:
        return tuple(len(self.states[variable]) for variable in self.sliced)

    def cells_of(self, part: Part, table: int, chosen: tuple[int, ...]) -> Array:
        """The positions of a part's cells in one slice, in the order of the table that holds them."""
        cells, axes, fixed = part.cells, part.axes, dict(zip(self.sliced, chosen, strict=True))
        if not fixed.keys().isdisjoint(axes):
            cells = cells[(*(fixed.get(variable, slice(None)) for variable in axes), ...)]
            axes = tuple(variable for variable in axes if variable not in fixed)
        return cells.transpose([axes.index(v) for v in self.schedule.axes[table]]).ravel()

    def sources_in(self, chosen: tuple[int, ...]) -> Array:
        """For each cell of a slice's inputs, its place in `Factors.values`."""
        sources = self._first_sources.copy() if self.sliced else self._first_sources
        for at in self._sliced_inputs:
            start = int(self.tiles.starts[at] - self.tiles.starts[0])
            cells = self.cells_of(self.inputs[at], at, chosen)
            sources[start : start + len(cells)] = cells
        return sources

    @property
    def first_weight(self) -> int:
        """Among the inputs' cells."""
        return int(self.tiles.starts[len(self.floors)] - self.tiles.starts[0])

    @cached_property
    def states_end_to_end(self) -> tuple[Array, Array]:
        """And where each variable's begin."""
        return np.concatenate(self.states), starts([len(own) for own in self.states])[:-1]

    @cached_property
    def wanted(self) -> Wanted:
        inputs, tables = np.array([*self.schedule.derivatives.items()], int).reshape(-1, 2).T
        places, lengths = self.tiles.starts.astype(int), self.tiles.cells[inputs].astype(int)
        within = np.arange(lengths.sum()) - np.repeat(starts(lengths)[:-1], lengths)
        cells = [NOTHING, *(self.inputs[at].cells.ravel() for at in inputs.tolist())]
        return Wanted(
            cells=np.sort(np.concatenate(cells)),
            in_sources=np.repeat(places[inputs] - places[0], lengths) + within,
            places=np.repeat(places[tables], lengths) + within,
            tables=np.repeat(tables, lengths),
        )

    @cached_property
    def steps(self) -> Steps:
        """What `trace` reads. Each variable's rank is its own number."""
        schedule, inputs = self.schedule, self.schedule.unit + 1
        strides = schedule.strides()
        by_table = np.array([(0, 0, 0, 0)] * inputs + schedule.products, np.int64).T.copy()
        return Steps(
            variables=np.arange(len(schedule.sizes)),
            sizes=np.array(schedule.sizes),
            maximised=NOTHING,
            axis_start=starts([len(own) for own in strides]),
            axis_rank=np.array([variable for own in strides for variable in own], np.int64),
            axis_stride=np.array([stride for own in strides for stride in own.values()], np.int64),
            offset=self.tiles.starts.astype(np.int64),
            cells=NOTHING,
            left=by_table[1],
            right=by_table[2],
            takes_maximum=by_table[3],
            source=NOTHING,
            counts=np.array([inputs, len(strides)]),
        )

    @cached_property
    def _first_sources(self) -> Array:
        first, parts = (0,) * len(self.sliced), [*self.inputs, UNIT]
        return np.concatenate([self.cells_of(part, at, first) for at, part in enumerate(parts)])

    @cached_property
    def _sliced_inputs(self) -> list[int]:
        sliced = set(self.sliced)
        return [at for at, part in enumerate(self.inputs) if not sliced.isdisjoint(part.axes)]


def make_program(factors: Factors, request: Request, effort: float, most_seconds: float) -> Program:
    findings, asked, kind, goal, draws = request
    kept = relevant(factors, findings, asked, kind != POSTERIOR)
    states = possible_states(factors, findings, kept, goal)
    inputs, sizes = inputs_of(factors, findings, kept, states, goal), [len(own) for own in states]
    staying = [v for v in asked.tolist() if factors.sizes[v] > 1] if kind <= JOINT else []
    require_room(math.prod(factors.sizes[staying].tolist()))
    answer = part_of(numbered(factors.sizes[staying].tolist()), staying, states)
    maximised = set(asked.tolist()) if kind in (MAXIMUM, BOUND) else set()
    builder = TreeBuilder([part.axes for part in inputs], sizes, set(answer.axes), maximised)
    needs = Needs(
        inputs=len(inputs),
        wanted={at for at, part in enumerate(inputs) if part.is_wanted},
        maximised=maximised,
        keeps_all=goal in (Goal.BEST, Goal.DRAWS),
        draws=draws,
        effort=effort,
        most_cells=cell_limit() - len(factors.values),
        most_seconds=most_seconds,
    )
    found = fitted(first_tree(builder, sizes, set(answer.axes), maximised), needs)
    schedule = found.schedule
    all_axes = _axes_of_products(schedule)
    terms = [math.prod([axis[0] for axis in axes], start=1.0) for axes in all_axes]
    tilings = _tilings(schedule, all_axes, [part.density for part in inputs])
    floor = len(factors.values) + -len(factors.values) % 8
    return Program(
        request=request._replace(findings=findings.copy()),
        kept=kept,
        states=states,
        inputs=inputs,
        floors=factors.floors[kept],
        answer=answer,
        sliced=found.sliced,
        schedule=schedule,
        tiles=_as_tiles(schedule, tilings, floor + found.starts),
        runs=_in_runs(tilings, terms),
        cells=floor + found.cells + -found.cells % 8,
        scratch=max(tiling.scratch for tiling in tilings),
        longest=max(tiling.longest for tiling in tilings),
        work=sum(terms),
        terms_of_a_walk=float((terms / np.array(schedule.cells[schedule.unit + 1 :])).sum()),
        seconds=found.seconds,
    )


def _axes_of_products(schedule: Schedule) -> list[tuple[Axis, ...]]:
    sizes, strides = schedule.sizes, schedule.strides()

    def axes_of(product: Product) -> tuple[Axis, ...]:
        result, left, right = strides[product.result], strides[product.left], strides[product.right]
        variables = sorted(result | left | right, key=schedule.ranks.__getitem__, reverse=True)
        return tuple(
            [(sizes[v], result.get(v, 0), left.get(v, 0), right.get(v, 0)) for v in variables]
        )

    return [axes_of(product) for product in schedule.products]


def _tilings(
    schedule: Schedule, all_axes: list[tuple[Axis, ...]], of_inputs: list[float]
) -> list[Tiling]:
    densities, tilings = [*of_inputs, 1.0], []
    for (_, left, right, _), axes in zip(schedule.products, all_axes, strict=True):
        tilings.append(tiling_of(axes, (round(densities[left], 1), round(densities[right], 1))))
        summed = math.prod([size for size, in_result, _, _ in axes if not in_result])
        densities.append(min(densities[left] * densities[right] * summed, 1.0))
    return tilings


def _as_tiles(schedule: Schedule, tilings: list[Tiling], places: Array) -> Tiles:
    tables = [
        (maximum, result, right, left) if tiling.is_swapped else (maximum, result, left, right)
        for (result, left, right, maximum), tiling in zip(schedule.products, tilings, strict=True)
    ]
    groups = [group for tiling in tilings for group in tiling.groups]
    ends = starts([len(group) for group in groups])
    return Tiles(
        tables=np.array(tables, np.int64),
        bounds=ends[END * np.arange(len(tilings))[:, None] + np.arange(END + 1)],
        axes=np.array([axis for group in groups for axis in group], np.uint64).reshape(-1, 4),
        starts=places.astype(np.uint64),
        cells=np.array(schedule.cells, np.uint64),
    )


def _in_runs(tilings: list[Tiling], terms: list[float]) -> list[Run]:
    runs: list[Run] = []
    for at, (tiling, own) in enumerate(zip(tilings, terms, strict=True)):
        if own > _TERMS_WORTH_THREADS and tiling.tasks > 1:
            runs.append(Run(at, at + 1, tiling.tasks, own))
        elif runs and not runs[-1].tasks and runs[-1].terms < TERMS_IN_A_STAGE:
            runs[-1] = Run(runs[-1].first, at + 1, 0, runs[-1].terms + own)
        else:
            runs.append(Run(at, at + 1, 0, own))
    return runs
