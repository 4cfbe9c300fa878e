"""The result of `Network.compare`."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bnkit.analysis.comparison import ArcChange, TableChange, compare_arcs, compare_tables
from bnkit.errors import NetworkError, listing
from bnkit.model.display import number_text, probability_text
from bnkit.model.model import Model
from bnkit.results.result import MOST_SHOWN, Result, Section
from bnkit.runtime.atomic import FilePath

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Comparison(Result):
    """A network's nodes, arcs and tables against a reference's.

    `shd` counts the pairs of nodes that the two equivalence classes join differently, so a
    reversal that changes no independence costs nothing.
    """

    def __init__(self, model: Model, reference: Model) -> None:
        self.added_nodes = [name for name in model.names if name not in reference.positions]
        self.missing_nodes = [name for name in reference.names if name not in model.positions]
        if model.nodes and len(self.added_nodes) == len(model.nodes):
            raise NetworkError("the networks must have some of the same nodes; try renamed()")
        lost = (replace(reference[name], parents=()) for name in self.missing_nodes)
        self._both = replace(model, nodes=(*model.nodes, *lost))
        self._model, self._reference, self._arcs = model, reference, compare_arcs(model, reference)
        self.changes = [arc for arc in self._arcs if arc.counts or arc.change != "same"]
        self.shd = sum(arc.counts for arc in self.changes)
        self.added, self.missing, self.reversed = (
            [(arc.parent, arc.child) for arc in self.changes if arc.change == change]
            for change in ("added", "missing", "reversed")
        )

    @cached_property
    def _tables(self) -> list[TableChange]:
        return compare_tables(self._model, self._reference)

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each arc that differs; `counts` says whether it adds to `shd`."""
        import pandas as pd

        return pd.DataFrame(self.changes, columns=ArcChange._fields)

    @property
    def tables(self) -> "pd.DataFrame":
        """A row for each node whose table differs, with the entry that differs most.

        Rows and states go by their labels, over the parents that the node has in either network.
        """
        import pandas as pd

        return pd.DataFrame(self._tables, columns=TableChange._fields).set_index("node")

    def to_dict(self) -> dict[str, Any]:
        keys = ("shd", "added", "missing", "reversed", "added_nodes", "missing_nodes")
        return {key: getattr(self, key) for key in keys} | {"tables": self.tables.to_dict("index")}

    def _summary(self) -> str:
        counts = (
            f"{len(self.added)} added, {len(self.missing)} missing, {len(self.reversed)} reversed"
        )
        return f"SHD between equivalence classes: {self.shd}. Arcs: {counts}"

    def _sections(self) -> list[Section]:
        nodes = {"Added nodes": self.added_nodes, "Missing nodes": self.missing_nodes}
        lines = [
            self._summary(),
            *(f"{k}: {listing(names)}" for k, names in nodes.items() if names),
        ]
        rows = [[f"{arc.parent} -> {arc.child}", _in_words(arc)] for arc in self.changes]
        arcs = Section("\n".join(lines), [["arc", "change"], *rows] if rows else [], left=2)
        if not self._tables:
            return [arcs, Section("No table differs")]
        title = f"Tables that differ: {len(self._tables):,}, each with its largest change"
        header = ["node", "entry", "here", "reference", "difference", "rows"]
        rows = [
            _cells(c, self._model[c.node].variable.is_continuous) for c in self._tables[:MOST_SHOWN]
        ]
        return [arcs, Section(title, [header, *rows], left=2)]

    def draw(self, path: FilePath | None = None, direction: str = "down") -> "Figure":
        from bnkit.drawing.painting import paint
        from bnkit.drawing.scene import Arc, graph_scene

        scene = graph_scene(self._both, self._both.names)
        scene.arcs = [Arc(*arc[:2], arc.change.replace("same", "plain")) for arc in self._arcs]
        scene.caption = [
            self._summary(),
            "Blue: added. Red and dotted: missing. Orange and dashed: reversed.",
        ]
        return paint(scene, path, direction)


def _in_words(arc: ArcChange) -> str:
    if arc.change == "same":
        return "direction is certain in only one"
    return arc.change if arc.counts else f"{arc.change} (equivalent)"


def _cells(change: TableChange, is_continuous: bool) -> list[str]:
    if math.isnan(change.difference):
        return [change.node, change.note, "", "", "", ""]
    entry = f"{change.state} | {change.given}" if change.given else change.state
    if change.note:
        entry += f" ({change.note})"
    as_text = number_text if is_continuous else probability_text
    numbers = map(as_text, (change.value, change.reference, change.difference))
    return [change.node, entry, *numbers, f"{change.rows:,}"]
