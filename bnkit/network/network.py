"""The public `Network`. Its methods check, delegate and label; heavy imports wait until used."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bnkit.causal.guard import guard_of
from bnkit.errors import NetworkError
from bnkit.formats.files import NO_ORIGIN, Origin, keeps_causes, write_network
from bnkit.formats.native import editing
from bnkit.formats.native.document import document_of, plain
from bnkit.inference.solvers import DiscreteSolver, Solver, solver_for
from bnkit.model import graph
from bnkit.model.chain_rule import ChainRule, chain_rule
from bnkit.model.edits import arcs, names, rules, states
from bnkit.model.edits.scenarios import without_scenario
from bnkit.model.evidence import Evidence, Findings, state_code
from bnkit.model.model import Model
from bnkit.model.numerals import exponential
from bnkit.model.options import LearningOptions
from bnkit.network.averaging import AVERAGING
from bnkit.network.cases import findings_in
from bnkit.network.options import MethodOptions, RowOptions, ScoringOptions
from bnkit.results.continuous import continuous_posterior
from bnkit.results.marginals import Marginals
from bnkit.results.most_probable import MostProbable
from bnkit.results.nodes import NodeView, summary
from bnkit.results.posterior import Posterior
from bnkit.results.result import Result, Section
from bnkit.runtime.atomic import FilePath

if TYPE_CHECKING:
    import networkx
    import pandas as pd
    from matplotlib.figure import Figure

    from bnkit.analysis.sensitivity import Parameters
    from bnkit.learning.report import Fit
    from bnkit.network.predictions import Scoring
    from bnkit.results.comparison import Comparison
    from bnkit.results.report import Report

Names = str | Sequence[str]


class Network(Result):
    """A Bayesian network of discrete and continuous nodes. It never changes, so threads may share it.

    Get one from `bnkit.load`, `loads`, `from_dict`, `example`, `from_pgmpy` or `learn`.
    """

    def __init__(self, model: Model, fit: "Fit | None" = None, origin: Origin = NO_ORIGIN) -> None:
        if not isinstance(model, Model):
            raise NetworkError("get a Network from bnkit.load, loads, from_dict or example")
        self._model, self._fit, self._origin = model, fit, origin
        self._guard = guard_of(model)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self._model, self._fit, self._origin)

    @cached_property
    def _solver(self) -> Solver:
        return solver_for(self._model)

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
        from bnkit.results.report import Report

        return None if self._fit is None else Report(**vars(self._fit))

    def __getitem__(self, name: str) -> NodeView:
        return NodeView(self._model, self._model[name])

    def __contains__(self, name: object) -> bool:
        return self._model.find(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self.nodes)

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

        table = pd.DataFrame(self.arcs, columns=["parent", "child"])
        reversible = graph.reversible_arcs(self._model, self._model.search)
        table["reversible"] = [arc in reversible for arc in self.arcs]
        if any(node.confidence for node in self._model.nodes):
            table["confidence"] = [
                share for n in self._model.nodes for share in n.confidence or [1.0] * len(n.parents)
            ]
        return table

    def compare(self, reference: "Network") -> "Comparison":
        """The nodes, arcs and tables in which this network differs, and the distance (SHD)."""
        from bnkit.results.comparison import Comparison

        return Comparison(self._model, model_of(reference))

    # Editing. Each returns a new network.

    def with_node(self, name: str, /, **keys: Any) -> "Network":
        """Add a node, or replace one, given the keys that it would have in YAML."""
        return self._edited(editing.with_node(self._model, name, keys))

    def without_node(self, name: str) -> "Network":
        """Remove a node, which is averaged out of each child's table."""
        return self._edited(arcs.without_node(self._model, name, AVERAGING))

    def with_arc(self, parent: str, child: str) -> "Network":
        """Add an arc. The child's rows are repeated, so no answer changes until they do."""
        return self._edited(arcs.with_arc(self._model, parent, child))

    def without_arc(self, parent: str, child: str) -> "Network":
        """Remove an arc. The parent is averaged out, given the child's other parents."""
        return self._edited(arcs.without_arc(self._model, parent, child, AVERAGING))

    def with_table(self, name: str, table: Any) -> "Network":
        """Set a table from rows by key (some or all), a DataFrame or an array. Its counts go."""
        return self._edited(editing.with_table(self._model, name, table))

    def with_state(
        self, name: str, state: Any, like: Any = None, probability: Any = None
    ) -> "Network":
        """Add a state that acts on each child as the state `like` does.

        `probability` is one number, or one for each row by key. Without it the state has none yet.
        """
        shares = None
        if probability is not None:
            shares = editing.shares_of_rows(self._model, name, probability)
        return self._edited(states.with_state(self._model, name, state, like, shares))

    def without_state(self, name: str, state: Any) -> "Network":
        """Remove a state. The others share its probability, in their own proportions."""
        return self._edited(states.without_state(self._model, name, state))

    def with_scenario(self, name: str, evidence: Evidence) -> "Network":
        """Keep evidence under a name, which then serves wherever evidence does."""
        if isinstance(evidence, str) or hasattr(evidence, "iloc"):
            evidence = findings_in(self._model, evidence).labelled(self._model)
        return self._edited(editing.with_scenario(self._model, name, evidence))

    def without_scenario(self, name: str) -> "Network":
        return self._edited(without_scenario(self._model, name))

    def renamed(
        self,
        nodes: Mapping[str, str] | None = None,
        *,
        states: Mapping[str, Mapping[Any, Any]] | None = None,
    ) -> "Network":
        """Rename nodes, as in {"a": "b"}, or states, as in states={"a": {"old": "new"}}."""
        return self._edited(names.with_new_names(self._model, nodes, states))

    def without_tables(self, *nodes: Names) -> "Network":
        """The same arcs and states, for `fit` to learn these nodes afresh.

        By default they are all but the deterministic and noisy nodes.
        """
        named = [at for each in nodes for at in self._model.positions_of(each)] if nodes else None
        return self._edited(rules.without_tables(self._model, named))

    def do(self, settings: Mapping[str, Any]) -> "Network":
        """Force nodes to states or numbers, or to distributions, cut off from their causes."""
        network = self._edited(rules.intervene(self._model, settings))
        if network._guard:
            network._guard.require_some_answer()
        return network

    def _edited(self, model: Model) -> "Network":
        return Network(model, origin=self._origin)

    # Learning

    def fit(
        self,
        data: Any,
        *,
        columns: Mapping[str, str] | None = None,
        **options: Unpack[LearningOptions],
    ) -> "Network":
        """Learn every table that no expert gave, from a DataFrame, path, glob or Dask DataFrame.

        `columns` maps nodes to the columns that they read, from now on.
        Options: `prior` ("bdeu", "laplace", "none"), `strength`, `weights` (a column), `missing`
        ("em", "skip"), `max_iterations`, `tolerance`, `restarts`, `seed`, `bins`, which are kept for
        `update`; and for files `encoding`, `decimal` and `sheet`.
        """
        return self._learn(data, None, columns, options)

    def update(
        self,
        data: Any,
        decay: float = 1.0,
        *,
        columns: Mapping[str, str] | None = None,
        **options: Unpack[LearningOptions],
    ) -> "Network":
        """Add rows to the counts so far, after multiplying those by `decay`. Options as in `fit`."""
        if not isinstance(decay, int | float) or not 0 <= decay <= 1:
            raise NetworkError(
                f"decay is the share of the old counts to keep, from 0 to 1; got {decay!r}"
            )
        return self._learn(data, decay, columns, options)

    def _learn(
        self, data: Any, decay: float | None, columns: Any, options: Mapping[str, Any]
    ) -> "Network":
        from bnkit.data.cases import expected_columns
        from bnkit.data.sources import open_table
        from bnkit.learning.fitting import fit, with_options

        model = with_options(self._model, options)
        if columns is not None:
            model = names.with_columns(model, columns)
        table = open_table(data, expected_columns(model), model.reading)
        return Network(*fit(model, table, decay), self._origin.with_data(table.paths))

    # One case

    def query(
        self,
        target: Names,
        evidence: Evidence = None,
        method: str = "exact",
        **options: Unpack[MethodOptions],
    ) -> Posterior:
        """The posterior of a node, or the joint posterior of several.

        Evidence maps a node to a state, a number, a list of possible states or a
        `Likelihood`. The approximate methods are "weighting", "gibbs", "variational" and "loopy".
        """
        solver, model = self._solver, self._model
        targets = model.targets(target)
        findings = findings_in(model, evidence, targets)
        if self._guard:
            self._guard.require(targets, findings)
        if model.continuous and any(node in model.continuous for node in targets):
            return continuous_posterior(solver, findings, targets, method, options)
        if method != "exact" or options:
            from bnkit.inference.approximate.methods import approximate

            found = approximate(solver, findings, [targets], method, options)
            errors = found.errors[0] if found.errors else None
            return Posterior(solver, findings, targets, found.posteriors[0], found, errors)
        return Posterior(solver, findings, targets, solver.posterior(findings, targets))

    def marginals(
        self, evidence: Evidence = None, method: str = "exact", **options: Unpack[MethodOptions]
    ) -> Marginals:
        """Every node's posterior, by name, in one pass. Arguments as in `query`."""
        solver, findings = self._solver, findings_in(self._model, evidence)
        if self._guard:
            self._guard.require_each(findings)
        if method != "exact" or options:
            from bnkit.inference.approximate.methods import approximate

            found = approximate(
                solver, findings, [[node] for node in range(len(self))], method, options
            )
            return Marginals(solver, findings, np.concatenate(found.posteriors), found)
        if isinstance(solver, DiscreteSolver):
            return Marginals(solver, findings, solver.marginals(findings))
        values, mixture_of = solver.all_marginals(findings)
        return Marginals(solver, findings, values, None, mixture_of)

    def probability(self, evidence: Evidence) -> float:
        """The probability of the evidence, which is 0 if it is impossible. A density in its numbers."""
        return exponential(self.log_probability(evidence))

    def log_probability(self, evidence: Evidence) -> float:
        """The natural logarithm of `probability`, which stays finite where that underflows."""
        findings = findings_in(self._model, evidence)
        if self._guard:
            self._guard.require(findings.nodes)
        return self._solver.log_probability(findings)

    def most_probable(self, evidence: Evidence = None, over: Names | None = None) -> MostProbable:
        """The most probable joint state of all other discrete nodes, or of those named in `over`."""
        findings = findings_in(self._model, evidence)
        nodes = None if over is None else self._model.targets(over)
        if self._guard:
            self._guard.require(nodes or range(len(self)), findings)
        return MostProbable(
            self._solver, findings, nodes, *self._solver.most_probable(findings, nodes)
        )

    def scenarios(
        self,
        scenarios: Mapping[str, Evidence] | Names | None = None,
        targets: Names | None = None,
        method: str = "exact",
        **options: Unpack[MethodOptions],
    ) -> "pd.DataFrame":
        """Posteriors side by side: a row for each node and state, and a column for each scenario.

        `scenarios` maps names to evidence, or names some of the network's own, which are the
        default. The default `targets` are all nodes.
        """
        from bnkit.network.scenarios import side_by_side

        return side_by_side(self, self._model, scenarios, targets, {"method": method, **options})

    def explain(self, target: str, evidence: Evidence = None, state: Any = None) -> Any:
        """Bayes' rule as a table, each finding's effect on `state` or the mode, and the steps.

        For a continuous target, the components take the place of that table, and the mean of a state.
        """
        from bnkit.results.explanation import Explanation

        code = None if state is None else state_code(self._model[target].variable, state)
        solver, findings, position = self._question(target, evidence)
        if isinstance(solver, DiscreteSolver) or position not in self._model.continuous:
            return Explanation(solver, findings, position, code)
        from bnkit.results.continuous_explanation import ContinuousExplanation

        return ContinuousExplanation(solver, findings, position)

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

        solver, findings, position = self._question(target, evidence)
        if findings.numbers or position in self._model.continuous:
            raise NetworkError(
                "sensitivity takes no continuous node, as the target or as evidence. Change a "
                "number with with_node, and compare the answers"
            )
        code = state_code(self._model[target].variable, state)
        return sensitivity(solver, findings, position, code, self._parameters, change)

    @cached_property
    def _parameters(self) -> "Parameters":
        from bnkit.analysis.sensitivity import Parameters

        return Parameters(self._solver)

    def _question(self, target: str, evidence: Evidence) -> tuple[Solver, Findings, int]:
        solver, position = self._solver, self._model.position(target)
        findings = findings_in(self._model, evidence, [position])
        if self._guard:
            self._guard.require([position, *findings.nodes])
        return solver, findings, position

    def _require_joint(self) -> None:
        if self._guard:
            self._guard.require_joint()

    # Whole tables

    def predict_proba(self, data: Any, target: str, **options: Unpack[ScoringOptions]) -> Any:
        """The target's posterior for each row, with a column for each state.

        Options: `unknown="missing"` takes a value that is no state as not observed;
        `impossible="skip"` gives an impossible row NaN; `class_prior` is "uniform" or a share for
        each state; and for files, `encoding`, `decimal` and `sheet`.
        """
        return self._scoring(data, target, options).probabilities()

    def predict(
        self, data: Any, target: str, costs: Any = None, **options: Unpack[ScoringOptions]
    ) -> Any:
        """Each row's most probable state or, with `costs[true][decided]`, its cheapest decision.

        For a continuous target, its mean.
        """
        return self._scoring(data, target, options).decisions(costs)

    def predict_interval(
        self, data: Any, target: str, level: float = 0.95, **options: Unpack[RowOptions]
    ) -> Any:
        """A continuous target's `mean` and `sd` in each row, and the ends `low` and `high`."""
        return self._scoring(data, target, options).intervals(level)

    def predict_to_file(
        self,
        data: Any,
        target: str,
        path: FilePath,
        costs: Any = None,
        *,
        level: float = 0.95,
        **options: Unpack[ScoringOptions],
    ) -> int:
        """Stream the rows to a file, with posteriors and decisions, or intervals; return how many."""
        return self._scoring(data, target, options).write(path, costs, level, self._origin.files)

    def log_likelihood(self, data: Any, **options: Unpack[RowOptions]) -> Any:
        """The log-probability of each row's observed cells; -inf if they are impossible."""
        return self._scoring(data, None, options).log_likelihoods()

    def impute(self, data: Any, **options: Unpack[RowOptions]) -> Any:
        """A copy in which each row's missing cells have their most probable joint state, or their mean."""
        return self._scoring(data, None, options).imputed()

    def _scoring(self, data: Any, target: str | None, options: Mapping[str, Any]) -> "Scoring":
        from bnkit.network.predictions import Scoring

        solver = self._solver
        return Scoring(
            solver, data, None if target is None else solver.model.position(target), options
        )

    def evaluate(
        self,
        data: Any,
        target: str,
        folds: int | None = None,
        *,
        test_size: float | None = None,
        costs: Any = None,
        class_prior: Any = None,
        unknown: str = "error",
        level: float = 0.95,
        **options: Unpack[LearningOptions],
    ) -> Any:
        """Accuracy, log-loss, AUC and the confusion matrix, beside always guessing the usual class.

        For a continuous target: RMSE, and how many rows their intervals at `level` cover.
        With `folds` or `test_size`, split by `seed`, all that data gave the network is learnt afresh from the
        training rows, with the options of `fit`. With neither, the data is a hold-out; but a
        network that has learnt from these rows, or has no tables yet, takes 10 folds.
        """
        from bnkit.network.evaluation import Validation, evaluate_on

        validation = Validation(
            folds, test_size, options.pop("seed", 0), costs, class_prior, unknown, level
        )
        return evaluate_on(self._model, data, target, validation, options)

    def sample(
        self, count: int, evidence: Evidence = None, seed: int | None = None
    ) -> "pd.DataFrame":
        """Independent cases from the exact posterior: numbers, booleans or categoricals."""
        from bnkit.network.samples import sample_frame

        self._require_joint()
        return sample_frame(self._solver, findings_in(self._model, evidence), count, seed)

    def sample_to_file(
        self, count: int, path: FilePath, evidence: Evidence = None, seed: int | None = None
    ) -> int:
        """The cases that `sample` gives, streamed to a CSV, TSV or Parquet file."""
        from bnkit.network.samples import sample_file

        self._require_joint()
        solver, findings = self._solver, findings_in(self._model, evidence)
        return sample_file(solver, findings, count, seed, path, self._origin.files)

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
        from bnkit.network.pictures import Look, draw

        look = Look(target, view, focus, scope, direction, font)
        return draw(self, path, evidence, look, inference)

    def save(self, path: FilePath, rename: bool = False) -> None:
        """Write the format that the suffix names, atomically. Only YAML keeps everything.

        A name that the format cannot hold is an error, unless `rename` allows changing it.
        """
        if not keeps_causes(path):
            self._require_joint()
        write_network(self._model, path, rename, self._origin)

    def to_pgmpy(self) -> Any:
        """A pgmpy DiscreteBayesianNetwork or LinearGaussianBayesianNetwork, with the same numbers."""
        from bnkit.formats.pgmpy_models import to_pgmpy

        self._require_joint()
        return to_pgmpy(self._model)

    def to_networkx(self) -> "networkx.DiGraph":
        """The arcs, with each node's `states`."""
        return graph.to_networkx(self._model)

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes as YAML, in plain Python values, which `bnkit.from_dict` reads."""
        return dict(plain(document_of(self._model)))

    def _sections(self) -> list[Section]:
        return [summary(self._model)]


def model_of(network: Network) -> Model:
    """For the package's own use, as the model is not public."""
    if not isinstance(network, Network):
        raise NetworkError(
            f"expected a Network, not a {type(network).__name__}; open a file with bnkit.load"
        )
    return network._model


def solver_of(network: Network) -> Solver:
    return network._solver


def origin_of(network: Network) -> Origin:
    return network._origin
