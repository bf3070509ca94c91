"""`rulec.learn` as scikit-learn estimators. The learned tree is `spec_`.

The defaults are those of scikit-learn's own trees, since there a search does the tuning: the tree
is grown out and not pruned, and its cuts are midpoints. Every column is declared, as an input.
`RuleTreeRegressor(min_leaf=5, prune="cv", cuts="round")` learns as `rulec learn` does, and so does
any `form` but a tree.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from rulec.data.convert.cells import Coded
from rulec.data.options import ReadOptions
from rulec.data.sources.headers import Header
from rulec.data.table import Table
from rulec.learner.learning import fit
from rulec.learner.problem.options import Task, column_name
from rulec.predicting import predict, predict_proba
from rulec.scoring.scorer import scorer_of
from rulec.scoring.steps.shares import shares_of
from rulec.spec.model import DEFAULT_OUTPUT, decision_of
from rulec.spec.steps import Policy
from rulec.spec.types import natural_key
from rulec.support.errors import DataError, OptionError, import_extra

base = import_extra("sklearn.base", "sklearn")
validation = import_extra("sklearn.utils.validation", "sklearn")
multiclass = import_extra("sklearn.utils.multiclass", "sklearn")
_AS_IN_SKLEARN = {"min_leaf": 1, "prune": "none", "cuts": "midpoint", "digits": 6}


class _RuleTree(base.BaseEstimator):  # type: ignore[name-defined, misc]
    # For a pickle that has no such parameters.
    form, max_splits, event, points, odds, double_every = "tree", None, None, 600, 50, 20

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _keep(self, arguments: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    def _checked(self, X: Any, reset: bool) -> Any:
        """Frames go to rulec as they are, so that each column keeps its own type."""
        if not hasattr(X, "columns"):
            X = validation.check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        return validation.validate_data(self, X, reset=reset, skip_check_array=True)

    def _target(self, y: Any, dtype: Any) -> NDArray[Any]:
        if y is None:
            name = type(self).__name__
            raise DataError(f"{name} requires y to be passed, but the target y is None")
        y = validation.check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
        target: NDArray[Any] = validation.column_or_1d(y, warn=True)
        return target

    def _fit(self, X: Any, target: Table, task: Task, weights: Any, exposure: Any = None) -> None:
        if np.isscalar(weights):
            weights = np.full(len(target), weights)
        options = {name: it for name, it in self.get_params().items() if it is not None}
        if self.form == "tree":
            options = _AS_IN_SKLEARN | options
        result = fit(
            X, target, task=task, weights=weights, exposure=exposure, declare="all", **options
        )
        self.spec_, shares = result.spec, result.importances
        names = getattr(self, "feature_names_in_", shares)
        self.feature_importances_ = np.array([shares.get(name, 0.0) for name in names], np.float64)
        # Without pruning nothing else needs the table, which takes a while for a large tree.
        self.pruning_ = None if options.get("prune") == "none" else result.pruning or None

    def _rows(self, X: Any) -> Any:
        validation.check_is_fitted(self, "spec_")
        X = self._checked(X, reset=False)
        is_by_position = hasattr(X, "columns") and not hasattr(self, "feature_names_in_")
        return np.asarray(X) if is_by_position else X

    def _outcomes(self, X: Any) -> NDArray[Any]:
        """Of a sum or a scorecard, whose last output is the target."""
        found = predict(self.spec_, X)
        return np.asarray(found.popitem()[1] if isinstance(found, dict) else found)

    def apply(self, X: Any) -> NDArray[np.int64]:
        """The position of each row's leaf among the leaves of `spec_`."""
        X, scorer = self._rows(X), scorer_of(decision_of(self.spec_))
        return scorer.look_up(scorer.places, X)


def _one_column(name: str, cells: Any, rows: int) -> Table:
    """A target in which no word stands for a blank."""
    options = ReadOptions(missing=())
    return Table(Header([name], None, options), rows, lambda position: cells, options)


class RuleTreeRegressor(base.RegressorMixin, _RuleTree):  # type: ignore[name-defined, misc]
    """A regression tree. The parameters are the options of `rulec.learn`."""

    def __init__(
        self,
        *,
        form: str = "tree",
        max_splits: int | None = None,
        loss: str = "squared",
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_leaf: int | None = None,
        min_weight: float = 0.0,
        prune: str | float | None = None,
        folds: int = 10,
        seed: int = 0,
        monotone: Any = None,
        digits: int | None = None,
        ordered: Any = None,
        cuts: str | None = None,
        unseen: str = "larger",
        start: Any = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """With `exposure`, which needs the Poisson loss, predictions are rates."""
        X, values = self._checked(X, reset=True), self._target(y, np.float64)
        target = _one_column(column_name(y, DEFAULT_OUTPUT), values, len(values))
        self._fit(X, target, "regression", sample_weight, exposure)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        X = self._rows(X)
        if isinstance(self.spec_, Policy):
            return self._outcomes(X).astype(np.float64)
        scorer = scorer_of(decision_of(self.spec_))
        (values,) = scorer.outcomes.values.values()
        return np.asarray(scorer.look_up(values, X), np.float64)


class RuleTreeClassifier(base.ClassifierMixin, _RuleTree):  # type: ignore[name-defined, misc]
    """A classification tree. The parameters are the options of `rulec.learn`."""

    def __init__(
        self,
        *,
        form: str = "tree",
        max_splits: int | None = None,
        event: Any = None,
        points: float = 600,
        odds: float = 50,
        double_every: float = 20,
        loss: str = "gini",
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_leaf: int | None = None,
        min_weight: float = 0.0,
        prune: str | float | None = None,
        prune_by: str | None = None,
        folds: int = 10,
        seed: int = 0,
        class_weights: Any = None,
        class_threshold: float | None = None,
        monotone: Any = None,
        ordered: Any = None,
        cuts: str | None = None,
        unseen: str = "larger",
        start: Any = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, values = self._checked(X, reset=True), self._target(y, None)
        multiclass.check_classification_targets(values)
        self.classes_ = np.unique(values)
        if self.event is not None and (self.form == "tree" or len(self.classes_) != 2):
            raise OptionError("event names one of the two classes of a sum or a scorecard")
        cells: Any = values
        if values.dtype.kind in "OUS":
            # Marked as ordered only if that is what keeps the classes in scikit-learn's order.
            labels = list(map(str, self.classes_))
            is_reordered = labels != sorted(labels, key=natural_key)
            cells = Coded(np.searchsorted(self.classes_, values), labels, is_reordered)
        target = _one_column(column_name(y, DEFAULT_OUTPUT), cells, len(values))
        self._fit(X, target, "classification", sample_weight)
        return self

    def _positions(self, outcomes: Iterable[Any]) -> NDArray[np.int64]:
        """Where these outcomes of the spec stand in `classes_`."""
        is_text = self.classes_.dtype.kind in "OUS"
        known = [str(each).strip() if is_text else each for each in self.classes_.tolist()]
        position = {label: at for at, label in enumerate(known)}
        try:
            return np.array([position[outcome] for outcome in outcomes], np.int64)
        except KeyError as error:
            raise DataError(f"the spec gives {error.args[0]}, which is not a class of y") from None

    def predict(self, X: Any) -> NDArray[Any]:
        X = self._rows(X)
        if isinstance(self.spec_, Policy):
            distinct, which = np.unique(self._outcomes(X), return_inverse=True)
            return np.asarray(self.classes_.take(self._positions(distinct.tolist())[which]))
        tree = decision_of(self.spec_)
        scorer, derived = scorer_of(tree), tree.derived
        if "class positions" not in derived:
            (outcomes,) = scorer.outcomes.values.values()
            derived["class positions"] = self._positions(outcomes.tolist())
        classes: NDArray[Any] = self.classes_.take(
            scorer.look_up(cast(NDArray[np.int64], derived["class positions"]), X)
        )
        return classes

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        X = self._rows(X)
        if isinstance(self.spec_, Policy):
            shares: NDArray[np.float64] = predict_proba(self.spec_, X)
            known = shares_of(self.spec_).classes
        else:
            scorer = scorer_of(decision_of(self.spec_))
            shares, known = scorer.look_up(scorer.outcomes.shares(), X), scorer.outcomes.classes()
        if shares.shape[1] == len(self.classes_):
            return shares
        widened = np.zeros((len(shares), len(self.classes_)))  # some class had no weight
        widened[:, self._positions(known)] = shares
        return widened
