"""What scikit-learn asks of a classifier, in terms of a network."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from bnkit.analysis.costs import class_shares, cost_matrix, decide
from bnkit.analysis.scoring import Notes, scorer_for
from bnkit.analysis.unseen import UnseenCombinations
from bnkit.classifiers.numbered import with_numbered_classes
from bnkit.data.cases import expected_columns
from bnkit.data.columnar import open_arrow
from bnkit.data.estimator_input import WEIGHTS, distinct_labels, joined, with_weights
from bnkit.data.frames import FrameTable
from bnkit.data.table import Chunk
from bnkit.errors import DataError, NetworkError, listing, warn
from bnkit.formats.files import NO_ORIGIN
from bnkit.learning.fitting import fit
from bnkit.learning.search.learner import learn_again
from bnkit.learning.updating import ENOUGH_TO_CHOOSE
from bnkit.model.evidence import state_code
from bnkit.model.labels import label_of
from bnkit.model.model import Model
from bnkit.model.variable import Variable
from bnkit.network.network import Network, model_of, solver_of
from bnkit.runtime.arrays import Array

_MOST_HELD_ROWS = 200_000


class Classifier(ClassifierMixin, BaseEstimator):
    """A subclass declares the model, and says which of its nodes is the class."""

    class_prior: Any
    costs: Any
    classes_: Array
    network_: Network
    _held: pd.DataFrame | None = None  # partial_fit's first rows
    _names_its_nodes = False  # whether the user did, so that none may be left out
    _origin = NO_ORIGIN

    def _declare(self, features: list[str] | None, y: Any) -> tuple[Model, str, list[str]]:
        """The model, its target, and the features' names, which an array does not bring."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a DataFrame or an array, which may hold text, numbers and NaN."""
        frame = self._labelled(X, y, None, sample_weight, is_first=True)
        self._held = None
        return self._learn(self._declared, frame, None)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The first call fixes the classes.

        The first 10,000 rows are held, and each call learns from all of them as `fit` would. Then
        they are let go, and the bins and the arcs stay as they are.
        """
        is_first = not hasattr(self, "network_")
        frame = self._labelled(X, y, classes, sample_weight, is_first)
        if is_first:
            rows = frame
        elif self._held is not None:
            rows = joined(self._held, frame)
        else:
            return self._learn(model_of(self.network_), frame, 1.0)
        self._learn(self._declared, rows, None)
        self._held = None if self._is_settled(rows) else rows.copy()
        return self

    def _is_settled(self, rows: pd.DataFrame) -> bool:
        """Whether more rows would hardly change the bins and the arcs."""
        variables = [node.variable for node in self._declared.nodes]
        if not (self._declared.search or any(v.follows_data for v in variables)):
            return True
        model, classes = model_of(self.network_), rows[self._target_column].value_counts()
        is_supervised = any(n.variable.bins and n.variable.bins.supervised for n in model.nodes)
        needs_classes = is_supervised or bool(model.structure and model.structure.kind == "tan")
        unseen = classes.index[classes == 0].tolist() if needs_classes else []
        if unseen and len(rows) >= _MOST_HELD_ROWS:
            raise DataError(
                f"{len(rows):,} rows have shown no {listing(unseen)}, and the bins and arcs must be "
                "chosen from every class; shuffle the rows, or call fit on a sample of them first"
            )
        return len(rows) >= ENOUGH_TO_CHOOSE and not unseen

    def _labelled(self, X: Any, y: Any, classes: Any, weights: Any, is_first: bool) -> pd.DataFrame:
        """X with the class and the weights beside it. The first call declares the model."""
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        frame = self._checked(X, reset=is_first)
        labels = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True))
        if len(labels) != len(frame):
            raise DataError(
                f"X and y have inconsistent numbers of samples: {len(frame)} and {len(labels)}"
            )
        codes, found = distinct_labels(labels)
        known = self.classes_ if not is_first else found if classes is None else np.unique(classes)
        if classes is not None and not np.array_equal(np.unique(classes), known):
            raise DataError(
                f"classes is {listing(classes)}, but was {listing(known)} in the first call"
            )
        if len(strays := found[~np.isin(found, known)]):
            raise DataError(
                f"y has {listing(strays)}; name every class in the first partial_fit's `classes`"
            )
        if is_first:
            self.classes_ = known
            has_names = isinstance(X, pd.DataFrame) or hasattr(X, "__arrow_c_stream__")
            names = [label_of(name) for name in frame.columns] if has_names else None
            model, self._target, self._features = self._declare(names, y)
            if model[self._target].variable.is_continuous:
                raise NetworkError(
                    f"{self._target} is continuous, so it has no classes; use the network's own fit "
                    "and predict"
                )
            self._declared = with_numbered_classes(model, model[self._target], known)
            self._target_column = self._declared[self._target].variable.column or self._target
        frame = frame.set_axis(self._features, axis=1)
        frame[self._target_column] = pd.Categorical.from_codes(
            np.searchsorted(known, found)[codes], list(map(label_of, known))
        )
        return frame if weights is None else with_weights(frame, weights)

    def _learn(self, model: Model, frame: pd.DataFrame, decay: float | None) -> Self:
        declared = model.options.weights if model.options.weights in self._features else None
        weights = WEIGHTS if WEIGHTS in frame.columns else declared
        model = replace(model, options=replace(model.options, weights=weights))
        named = None if self._names_its_nodes else ()
        table = FrameTable(frame, "X", expected_columns(model))
        if model.search and decay is None:  # its arcs came from data too, perhaps from test rows
            model, report = learn_again(model, table)
        else:
            model, report = fit(model, table, decay, named)
        before = getattr(self, "network_", None) if self._held is not None else None
        warned = before.report.ignored_columns if before and before.report else {}
        if new := {k: why for k, why in report.ignored_columns.items() if k not in warned}:
            left_out = listing(f"{name} ({why})" for name, why in new.items())
            warn(f"these features are left out: {left_out}")
        model = replace(model, options=replace(model.options, weights=declared))
        self.network_ = Network(model, report, self._origin)
        self._decision_rule()  # a wrong cost or prior should fail now, not in every predict
        return self

    def _checked(self, X: Any, reset: bool) -> pd.DataFrame:
        if hasattr(X, "__arrow_c_stream__") and not isinstance(X, pd.DataFrame | pd.Series):
            X = open_arrow(X, None).to_frame()
        if isinstance(X, pd.DataFrame) and X.size:
            validate_data(self, X, reset=reset, skip_check_array=True)
            names = [label_of(name) for name in X.columns]
            if not reset and names != self._features and sorted(names) == sorted(self._features):
                raise DataError("X must have its columns in the same order as in fit")
            return X
        if type(X) in (str, dict):
            raise DataError(
                f"X must be a DataFrame or an array, not a {type(X).__name__}; use pandas to make one"
            )
        if isinstance(X, list | tuple):
            # numpy would turn the numbers and NaN of a mixed list into text.
            X = np.array(X, object)
        if isinstance(X, np.ma.MaskedArray):
            X = np.where(np.ma.getmaskarray(X), np.array(None), X.data)
        return pd.DataFrame(
            validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False), copy=False
        )

    def _decision_rule(self) -> tuple[list[int], Array | None, Array | None]:
        """Each class's state in the network, the prior over the states, and the costs by class."""
        target = model_of(self.network_)[self._target].variable
        labels = tuple(map(label_of, self.classes_))
        states, prior = [state_code(target, label) for label in labels], None
        classes = Variable(self._target, labels, values=tuple((target.states[s],) for s in states))
        if self.class_prior is not None:
            prior = np.bincount(states, class_shares(classes, self.class_prior), len(target.states))
        return states, prior, None if self.costs is None else cost_matrix(classes, self.costs)

    def _by_chunk(self, X: Any, as_logs: bool, finish: Callable[[Array], Array]) -> Array:
        """`finish` makes of each chunk's posteriors what is kept."""
        check_is_fitted(self, "network_")
        solver, model = solver_of(self.network_), model_of(self.network_)
        table = FrameTable(self._checked(X, reset=False).set_axis(self._features, axis=1), "X")
        target, (states, prior, _) = model.position(self._target), self._decision_rule()
        scorer = scorer_for(solver, table, target, "missing", "prior", prior)
        is_map = bool(model.structure and model.structure.kind == "map")
        combinations = UnseenCombinations(model, target) if is_map else None

        def answer(chunk: Chunk) -> tuple[Array, Notes, int]:
            found, notes = scorer.posteriors(chunk, as_logs)
            unseen = combinations.count(scorer.encode(chunk).codes) if combinations else 0
            return finish(self._by_class(found, states, as_logs)), notes, unseen

        parts, notes, unseen = zip(*scorer.chunks(table).map(answer), strict=True)
        _warn(sum(notes, Notes()), sum(unseen))
        return np.concatenate(parts)

    @staticmethod
    def _by_class(found: Array, states: list[int], as_logs: bool) -> Array:
        # The last bits go, so that a tie is a tie in the probabilities and in their logs alike.
        chances = np.exp(found) if as_logs else found
        chances = ((chances.view(np.int64) + 2**7) & -(2**8)).view(float)
        found = np.log(chances, out=found, where=chances > 1e-300) if as_logs else chances
        if states == list(range(found.shape[1])):
            return found
        found = found[:, states]  # the network may have states that y never showed
        if as_logs:
            return np.asarray(found - np.logaddexp.reduce(found, axis=1, keepdims=True))
        found[~found.any(axis=1)] = 1
        return np.asarray(found / found.sum(axis=1, keepdims=True))

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`. Missing and new values are summed out."""
        return self._by_chunk(X, False, np.asarray)

    def predict_log_proba(self, X: Any) -> Array:
        """As `predict_proba`, and finite even where that underflows."""
        return self._by_chunk(X, True, np.asarray)

    def predict(self, X: Any) -> Array:
        """The most probable class or, with `costs`, the one of least expected cost."""
        check_is_fitted(self, "network_")
        decided = self._by_chunk(X, False, partial(decide, costs=self._decision_rule()[2]))
        return np.asarray(self.classes_[decided])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _warn(notes: Notes, unseen: int) -> None:
    if notes.unknown:
        warn(f"values not seen in training count as not observed: {listing(notes.unknown)}")
    if unseen:
        warn(
            f"{unseen:,} {'row has' if unseen == 1 else 'rows have'} a combination of features never "
            "seen in training, so MAP has only the prior to go on; naive Bayes and TAN can "
            "generalise to unseen combinations"
        )
    elif notes.impossible:
        warn(
            f"{notes.impossible:,} rows are impossible under every class, and get the class prior; "
            "learn with a prior (bdeu or laplace)"
        )
