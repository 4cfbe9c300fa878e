"""The public `Network`. Its methods check, delegate and label; heavy imports wait until used."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bnkit.causal.guard import guard_of
from bnkit.errors import NetworkError, listing
from bnkit.formats.files import NO_ORIGIN, Origin, keeps_causes, write_network
from bnkit.inference.engine import Engine
from bnkit.inference.joint import log_probability
from bnkit.inference.marginals import marginals
from bnkit.inference.most_probable import most_probable
from bnkit.inference.posterior import posterior
from bnkit.model import graph
from bnkit.model.chain_rule import ChainRule, chain_rule
from bnkit.model.display import counted, html_table, printable, text_table
from bnkit.model.evidence import Evidence, Findings, read_evidence, state_code
from bnkit.model.model import Model
from bnkit.network.marginals import Marginals
from bnkit.network.most_probable import MostProbable
from bnkit.network.nodes import NodeView
from bnkit.network.posterior import Posterior
from bnkit.runtime.atomic import FilePath

if TYPE_CHECKING:
    import networkx
    import pandas as pd
    from matplotlib.figure import Figure

    from bnkit.analysis.explanation import Explanation
    from bnkit.analysis.sensitivity import Parameters
    from bnkit.learning.report import Report
    from bnkit.network.comparison import Comparison
    from bnkit.network.evaluation import Evaluation
    from bnkit.network.predictions import Scoring

Names = str | Sequence[str]
_MOST_NODES_SHOWN = 60


class Network:
    """A Bayesian network over discrete nodes. It never changes, so threads may share it.

    Get one from `bnkit.load`, `loads`, `from_dict`, `example`, `from_pgmpy` or `learn`.
    """

    def __init__(
        self, model: Model, report: "Report | None" = None, origin: Origin = NO_ORIGIN
    ) -> None:
        if not isinstance(model, Model):
            raise NetworkError("get a Network from bnkit.load, loads, from_dict or example")
        self._model, self._report, self._origin = model, report, origin
        self._guard = guard_of(model)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self._model, self._report, self._origin)

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._model)

    # What it is

    @property
    def name(self) -> str:
        return self._model.name

    @property
    def description(self) -> str:
        return self._model.description

    @property
    def nodes(self) -> tuple[str, ...]:
        """The nodes' names, in declared order."""
        return self._model.names

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """Each (parent, child)."""
        return graph.arcs(self._model)

    @property
    def report(self) -> "Report | None":
        """What the `fit`, `update` or `learn` that made this network used and found."""
        return self._report

    def __getitem__(self, name: str) -> NodeView:
        return NodeView(self._model, self._model[name])

    def __contains__(self, name: object) -> bool:
        return self._model.find(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def chain_rule(self) -> ChainRule:
        """The joint as a product of the tables, with the parameters that this saves."""
        return chain_rule(self._model)

    def independent(self, first: Names, second: Names, given: Names = ()) -> bool:
        """Whether the arcs alone make the nodes independent, given others (d-separation)."""
        return graph.independent(self._model, first, second, () if given is None else given)

    def markov_blanket(self, node: str) -> list[str]:
        """The node's parents, its children, and their other parents."""
        return graph.markov_blanket(self._model, node)

    def arc_table(self) -> "pd.DataFrame":
        """Each arc, whether data can tell its direction, and its bootstrap confidence if learnt."""
        import pandas as pd

        table, reversible = (
            pd.DataFrame(self.arcs, columns=["parent", "child"]),
            graph.reversible_arcs(self._model, self._model.search),
        )
        table["reversible"] = [arc in reversible for arc in self.arcs]
        if any(node.confidence for node in self._model.nodes):
            table["confidence"] = [
                share for n in self._model.nodes for share in n.confidence or [1.0] * len(n.parents)
            ]
        return table

    def compare(self, reference: "Network") -> "Comparison":
        """The arcs that this network adds, misses and reverses, and the distance (SHD)."""
        from bnkit.network.comparison import Comparison

        return Comparison(self._model, reference._model)

    # Learning

    def fit(self, data: Any, **options: Any) -> "Network":
        """Learn every table that no expert gave, from a DataFrame, path, glob or Dask DataFrame.

        Options: `prior` ("bdeu", "laplace", "none"), `strength`, `weights` (a column), `missing`
        ("em", "skip"), `max_iterations`, `tolerance`, `restarts`, `seed`, `bins`, which are kept for
        `update`; and for files `encoding`, `decimal` and `sheet`.
        """
        return self._learn(data, None, options)

    def update(self, data: Any, decay: float = 1.0, **options: Any) -> "Network":
        """Add rows to the counts so far, after multiplying those by `decay`. Options as in `fit`."""
        if not isinstance(decay, int | float) or not 0 <= decay <= 1:
            raise NetworkError(
                f"decay is the share of the old counts to keep, from 0 to 1; got {decay!r}"
            )
        return self._learn(data, decay, options)

    def _learn(self, data: Any, decay: float | None, options: dict[str, Any]) -> "Network":
        from bnkit.data.cases import expected_columns
        from bnkit.data.sources import open_table
        from bnkit.learning.fitting import fit, with_options

        model = with_options(self._model, options)
        table = open_table(data, expected_columns(model), model.options)
        return Network(*fit(model, table, decay), self._origin.with_data(table.paths))

    def without_tables(self) -> "Network":
        """The same arcs and states, for `fit` to learn afresh. Deterministic and noisy nodes stay."""
        return Network(graph.without_tables(self._model), origin=self._origin)

    # One case

    def query(
        self, target: Names, evidence: Evidence = None, method: str = "exact", **options: Any
    ) -> Posterior:
        """The posterior of a node, or the joint posterior of several.

        Evidence maps a node to a state, a number to bin, a list of possible states or a
        `Likelihood`. The approximate methods are "weighting", "gibbs", "variational" and "loopy".
        """
        engine, model = self._engine, self._model
        findings, targets = read_evidence(model, evidence), model.targets(target)
        if self._guard:
            self._guard.require(targets, findings)
        if method != "exact" or options:
            from bnkit.inference.approximate.methods import approximate

            found = approximate(engine, findings, [targets], method, options)
            errors = found.errors[0] if found.errors else None
            return Posterior(engine, findings, targets, found.posteriors[0], found, errors)
        return Posterior(engine, findings, targets, posterior(engine, findings, targets))

    def marginals(
        self, evidence: Evidence = None, method: str = "exact", **options: Any
    ) -> Marginals:
        """Every node's posterior, by name, in one pass. Arguments as in `query`."""
        engine, findings = self._engine, read_evidence(self._model, evidence)
        if self._guard:
            self._guard.require_each(findings)
        if method != "exact" or options:
            from bnkit.inference.approximate.methods import approximate

            found = approximate(
                engine, findings, [[node] for node in range(len(self))], method, options
            )
            return Marginals(engine, findings, np.concatenate(found.posteriors), found)
        return Marginals(engine, findings, marginals(engine, findings))

    def probability(self, evidence: Evidence) -> float:
        """The probability of the evidence, which is 0 if it is impossible."""
        return math.exp(self.log_probability(evidence))

    def log_probability(self, evidence: Evidence) -> float:
        """The natural logarithm of `probability`, which stays finite where that underflows."""
        findings = read_evidence(self._model, evidence)
        if self._guard:
            self._guard.require(findings.nodes)
        return float(log_probability(self._engine, findings))

    def most_probable(self, evidence: Evidence = None, over: Names | None = None) -> MostProbable:
        """The most probable joint state of all other nodes, or of those named in `over`."""
        findings = read_evidence(self._model, evidence)
        nodes = None if over is None else self._model.targets(over)
        if self._guard:
            self._guard.require(nodes or range(len(self)), findings)
        return MostProbable(
            self._engine, findings, nodes, *most_probable(self._engine, findings, nodes)
        )

    def do(self, settings: Mapping[str, Any]) -> "Network":
        """The network in which these nodes are forced to these states, cut off from their causes."""
        network = Network(graph.intervene(self._model, settings), origin=self._origin)
        if network._guard:
            network._guard.require_some_answer()
        return network

    def explain(self, target: str, evidence: Evidence = None, state: Any = None) -> "Explanation":
        """Bayes' rule as a table, each finding's effect on `state` or the mode, and the steps."""
        from bnkit.analysis.explanation import explain

        code = None if state is None else state_code(self._model[target].variable, state)
        return explain(*self._question(target, evidence), code)

    def next_observation(
        self, target: str, evidence: Evidence = None, costs: Mapping[str, float] | None = None
    ) -> "pd.DataFrame":
        """Unobserved nodes, ranked by the bits that they are expected to tell about the target.

        With `costs`, the nodes that have one are ranked by bits for each unit of cost.
        """
        from bnkit.analysis.information import next_observation

        self._require_joint()
        return next_observation(*self._question(target, evidence), costs)

    def sensitivity(
        self, target: str, state: Any, evidence: Evidence = None, change: float = 1.0
    ) -> "pd.DataFrame":
        """The derivative of a posterior by every parameter, steepest first.

        `low` and `high` are the posterior's range while that parameter moves by up to `change`.
        """
        from bnkit.analysis.sensitivity import sensitivity

        code = state_code(self._model[target].variable, state)
        return sensitivity(*self._question(target, evidence), code, self._parameters, change)

    @cached_property
    def _parameters(self) -> "Parameters":
        from bnkit.analysis.sensitivity import Parameters

        return Parameters(self._engine)

    def _question(self, target: str, evidence: Evidence) -> tuple[Engine, Findings, int]:
        engine, findings = self._engine, read_evidence(self._model, evidence)
        position = self._model.position(target)
        if self._guard:
            self._guard.require([position, *findings.nodes])
        return engine, findings, position

    def _require_joint(self) -> None:
        if self._guard:
            self._guard.require_joint()

    # Whole tables

    def predict_proba(self, data: Any, target: str, **options: Any) -> Any:
        """The target's posterior for each row, with a column for each state.

        Options: `unknown="missing"` takes a value that is no state as not observed;
        `impossible="skip"` gives an impossible row NaN; `class_prior` is "uniform" or a share for
        each state; and for files, `encoding`, `decimal` and `sheet`.
        """
        return self._scoring(data, target, options).probabilities()

    def predict(self, data: Any, target: str, costs: Any = None, **options: Any) -> Any:
        """Each row's most probable state or, with `costs[true][decided]`, its cheapest decision."""
        return self._scoring(data, target, options).decisions(costs)

    def predict_to_file(
        self, data: Any, target: str, path: FilePath, costs: Any = None, **options: Any
    ) -> int:
        """Stream the rows to a file, with their posteriors and decisions; return how many."""
        return self._scoring(data, target, options).write(path, costs, self._origin.files)

    def log_likelihood(self, data: Any, **options: Any) -> Any:
        """The log-probability of each row's observed cells; -inf if they are impossible."""
        return self._scoring(data, None, options).log_likelihoods()

    def impute(self, data: Any, **options: Any) -> Any:
        """A copy in which each row's missing cells have their most probable joint state."""
        return self._scoring(data, None, options).imputed()

    def _scoring(self, data: Any, target: str | None, options: dict[str, Any]) -> "Scoring":
        from bnkit.network.predictions import Scoring

        engine = self._engine
        return Scoring(
            engine, data, None if target is None else engine.model.position(target), options
        )

    def evaluate(
        self,
        data: Any,
        target: str,
        folds: int | None = None,
        *,
        test_size: float | None = None,
        seed: int = 0,
        costs: Any = None,
        class_prior: Any = None,
        unknown: str = "error",
        **options: Any,
    ) -> "Evaluation":
        """Accuracy, log-loss, AUC and the confusion matrix, beside always guessing the usual class.

        With `folds` or `test_size`, all that data gave the network is learnt afresh from the
        training rows, with the options of `fit`. With neither, the data is a hold-out; but a
        network that has learnt from these rows, or has no tables yet, takes 10 folds.
        """
        from bnkit.network.evaluation import Validation, evaluate_on

        validation = Validation(folds, test_size, seed, costs, class_prior, unknown)
        return evaluate_on(self._model, data, target, validation, options)

    def sample(
        self, count: int, evidence: Evidence = None, seed: int | None = None
    ) -> "pd.DataFrame":
        """Independent cases from the exact posterior: integers, booleans or categoricals."""
        from bnkit.network.samples import sample_frame

        self._require_joint()
        return sample_frame(self._engine, read_evidence(self._model, evidence), count, seed)

    def sample_to_file(
        self, count: int, path: FilePath, evidence: Evidence = None, seed: int | None = None
    ) -> int:
        """The cases that `sample` gives, streamed to a CSV, TSV or Parquet file."""
        from bnkit.network.samples import sample_file

        self._require_joint()
        engine, findings = self._engine, read_evidence(self._model, evidence)
        return sample_file(engine, findings, count, seed, path, self._origin.files)

    # Out

    def draw(
        self,
        path: FilePath | None = None,
        evidence: Evidence = None,
        *,
        target: Names | None = None,
        view: str | None = None,
        focus: str | None = None,
        scope: str = "blanket",
        direction: str = "down",
        font: str | None = None,
        **inference: Any,
    ) -> "Figure":
        """A picture, saved as PNG, SVG or PDF if there is a path.

        `view` is "graph", "bars" (the default with evidence or a target) or "tables". `focus`
        keeps one node with its "blanket" or its "ancestors", as `scope` says. `direction` is
        "down" or "right". Other arguments, such as `method`, go to `marginals`.
        """
        from bnkit.network.pictures import draw

        return draw(self, path, evidence, target, view, focus, scope, direction, font, inference)

    def save(self, path: FilePath, rename: bool = False) -> None:
        """Write the format that the suffix names, atomically. Only YAML keeps everything.

        A name that the format cannot hold is an error, unless `rename` allows changing it.
        """
        if not keeps_causes(path):
            self._require_joint()
        write_network(self._model, path, rename, self._origin)

    def to_pgmpy(self) -> Any:
        """A pgmpy DiscreteBayesianNetwork with the same tables."""
        from bnkit.formats.pgmpy_models import to_pgmpy

        self._require_joint()
        return to_pgmpy(self._model)

    def to_networkx(self) -> "networkx.DiGraph":
        """The arcs, with each node's `states`."""
        return graph.to_networkx(self._model)

    def _rows(self) -> tuple[str, list[list[str]]]:
        title = f"{self.name or 'Network'}: {counted(len(self), 'node')}, {counted(len(self.arcs), 'arc')}"
        title += f"; the first {_MOST_NODES_SHOWN} nodes" * (len(self) > _MOST_NODES_SHOWN)
        nodes = map(self.__getitem__, self.nodes[:_MOST_NODES_SHOWN])
        rows = [[n.name, listing(n.states, 6), listing(n.parents, 6), n.kind] for n in nodes]
        return title, [["node", "states", "parents", "table"], *rows]

    def __repr__(self) -> str:
        title, rows = self._rows()
        return f"{printable(title)}\n{text_table(rows, left=4)}"

    def _repr_html_(self) -> str:
        return html_table(*self._rows())
