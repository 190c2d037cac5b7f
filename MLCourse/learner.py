"""The base classes of the learners: parameters, random numbers and input validation."""

import functools
import inspect
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from MLCourse import checks, floating_point_errors, shapes
from MLCourse.checks import InputError
from MLCourse.column_names import ColumnNames, align_columns, get_column_names
from utilities import Array

# The learners whose validated methods are running, outermost first. The calls of the innermost one
# to its own methods are not revalidated.
_active_learners: ContextVar[tuple[object, ...]] = ContextVar("active_learners", default=())


class UnscaledTargetWarning(UserWarning):
    """An SGD regressor fits an unscaled target worse than the target's mean does."""


def _no_op_callback(*_: Any) -> None:
    """Do nothing. This is the default for a learner's callbacks."""


def _find_caller_stack_level() -> int:
    """Return the `stacklevel` at which a warning points to the outermost call of a learner."""
    frames = traceback.walk_stack(sys._getframe(1))
    levels = [level for level, (frame, _) in enumerate(frames, 1) if frame.f_globals is globals()]
    return levels[-1] + 1


class Learner:
    """The interface: `Learner(params)`, `learn(X, y)`, `predict(X)`, `getparams()`, `weights`.

    A subclass names its parameters in `defaults` and writes plain `learn` and `predict` methods.
    They receive validated arrays of floats, with y shaped (n,). The caller gets predictions in the
    shape that its y had.
    """

    defaults: ClassVar[dict[str, Any]] = {"seed": None}
    choices: ClassVar[Mapping[str, Iterable[str]]] = {}  # the valid values of string parameters
    classifies: ClassVar[bool] = False
    weights: Array

    # Callbacks: after_epoch receives X and w, and show_progress the count of completed iterations.
    after_epoch: Callable[[Array, Array], None] = staticmethod(_no_op_callback)
    show_progress: Callable[[int], None] = staticmethod(_no_op_callback)

    _learned_column_count: int | None = None  # None until `learn` has succeeded
    _column_names: ColumnNames | None = None  # of the X in `learn`, if it had any
    _y_was_column = False
    _seeded_rng: np.random.RandomState | None = None

    def __init__(self, params: Mapping[str, Any] | list[Any] | None = None) -> None:
        class_name = type(self).__name__
        if params is None or params == []:  # the course's scripts pass [] for no parameters
            params = {}
        if not isinstance(params, Mapping):
            raise InputError(f"the params of {class_name} must be a dict, not {params!r}")
        rules = checks.RULES | {
            name: checks.one_of(values) for name, values in self.choices.items()
        }
        for key, value in params.items():
            if key not in self.defaults:
                valid_names = ", ".join(self.defaults)
                raise InputError(f"{class_name} has no parameter {key!r}; it takes {valid_names}")
            if key in rules:
                checks.check_value(key, value, rules[key])
        self.params = {**self.defaults, **params}
        checks.check_history_memory(self.params.get("iterations", 0))

    def __init_subclass__(cls) -> None:
        """Wrap the `learn` and `predict` methods that the subclass defines in validation."""
        for name in "learn", "predict", "predict_proba":
            if inspect.isfunction(vars(cls).get(name)):
                validator = (
                    Learner._learn_with_validation
                    if name == "learn"
                    else Learner._predict_with_validation
                )
                setattr(cls, name, _ValidatedMethod(name, vars(cls)[name], validator))

    def getparams(self) -> dict[str, Any]:
        """Return every parameter that is not None, defaults included."""
        return {key: value for key, value in self.params.items() if value is not None}

    @property
    def rng(self) -> Any:
        """The learner's own random generator if it has a seed, else numpy's global one."""
        return self._seeded_rng or np.random

    def with_my_params[LearnerType: Learner](self, kind: type[LearnerType]) -> LearnerType:
        """Create a learner of class `kind`, with those of this one's parameters that it takes."""
        learner = kind({key: self.params[key] for key in kind.defaults if key in self.params})
        learner.after_epoch = self.after_epoch
        return learner

    def initial_weights(self, d: int) -> Array:
        """Return a copy of the parameter `initial_weights`, or `d` zeros if it is None."""
        if self.params["initial_weights"] is None:
            return np.zeros(d)
        [values] = align_columns([self.params["initial_weights"]], self._column_names)
        w = checks.vector(values, "initial_weights").copy()
        if len(w) != d:
            raise InputError(f"initial_weights has {len(w)} values, but X has {d} columns")
        return w

    def _validate_feature_array(self, X: ArrayLike) -> Array:
        """Return X in the form that this class's methods receive, or raise InputError."""
        return checks.matrix(X)

    def _learn_with_validation(
        self, learn: Callable[..., None], X: ArrayLike, y: ArrayLike
    ) -> None:
        """Validate X and y, seed the random generator, call `learn` and validate the weights."""
        self._learned_column_count = None
        checks.check_same_index(X, y)
        self._column_names = get_column_names(X)
        X = self._validate_feature_array(align_columns(X, self._column_names))
        targets = checks.check_targets(y, len(X), require_binary=self.classifies)
        # AdaGrad squares products of two values. An overflow there would only stall it.
        sum_of_squares = np.vdot(X, X) + np.vdot(targets, targets)
        checks.check_no_overflow("the squares of the data", sum_of_squares**2)
        seed = getattr(self, "params", {}).get("seed")
        self._seeded_rng = None if seed is None else np.random.RandomState(seed)
        data_is_large = bool(sum_of_squares > checks.LARGE_DATA_THRESHOLD**2 * len(X))
        learn(self, X, targets)
        if isinstance(vars(self).get("weights"), np.ndarray):
            checks.check_result(f"{type(self).__name__}.learn", self.weights, data_is_large)
        self._learned_column_count = X[0].size
        self._y_was_column = np.ndim(y) == 2
        self._warn_if_target_needs_scaling(X, targets)

    def _warn_if_target_needs_scaling(self, X: Array, y: Array) -> None:
        """Warn if this is a linear SGD regressor that fits an unscaled y worse than its mean does.

        A polynomial learner is covered by its inner linear learner. The fit is computed from the
        weights, because a call of `predict` would run a student's code that nobody called.
        """
        weights = vars(self).get("weights")
        is_sgd_regressor = "stepsize_approach" in self.defaults and not self.classifies
        if not is_sgd_regressor or checks.is_target_scaled(y) or y.min() == y.max():
            return
        if not isinstance(weights, np.ndarray) or weights.dtype.kind != "f":
            return
        if X.shape[1:] != (weights.size,):
            return
        with np.errstate(all="ignore"):
            error_ratio = np.mean((X @ np.asarray(weights).ravel() - y) ** 2) / y.var()
        if not error_ratio > 1:
            return
        class_name = type(_active_learners.get()[0]).__name__
        advice = "Scale the features, and map y onto [0, 1]"
        if Path(__file__).with_name("estimator.py").exists():  # the starter does not include it
            advice += f", or use MLCourse.estimator.Estimator({class_name}), which does both"
        warnings.warn(
            f"{class_name} has {error_ratio:.3g} times the training error of predicting the mean. "
            f"Its step sizes assume a target of about 1, but y ranges from {y.min():.6g} to "
            f"{y.max():.6g}. {advice}.",
            UnscaledTargetWarning,
            stacklevel=_find_caller_stack_level(),
        )

    def _predict_with_validation(
        self, predict: Callable[..., Array], X: ArrayLike, *args: Any, **kwargs: Any
    ) -> Array:
        """Validate X, call `predict`, and return its validated result in the shape of y."""
        X = self._validate_feature_array(align_columns(X, self._column_names))
        class_name = type(self).__name__
        if self._learned_column_count is None:
            raise InputError(f"{class_name} has not learned yet: call learn(X, y) before predict")
        if X[0].size != self._learned_column_count:
            raise InputError(
                f"X has {X[0].size} columns, but {class_name} learned from "
                f"{self._learned_column_count} columns"
            )
        predictions = predict(self, X, *args, **kwargs)
        checks.check_result(f"{class_name}.{predict.__name__}", predictions, data_is_large=True)
        predictions = shapes.vector(predictions, f"{class_name}.{predict.__name__}", len(X))
        return predictions[:, None] if self._y_was_column else predictions


class _ValidatedMethod:
    """A descriptor that routes external calls of the method `name` through `validator`.

    On the class it is still the plain function, so that a reloader can find and replace its code.
    """

    def __init__(
        self, name: str, method: Callable[..., Any], validator: Callable[..., Any]
    ) -> None:
        self.name = name
        self.__wrapped__ = method
        self.validator = validator

    def __get__(self, learner: Learner | None, _: object = None) -> Any:
        return self.__wrapped__ if learner is None else _BoundValidatedMethod(self, learner)


class _BoundValidatedMethod:
    """A `_ValidatedMethod` of one learner. Unlike a closure, it can be pickled."""

    def __init__(self, descriptor: _ValidatedMethod, learner: Learner) -> None:
        functools.update_wrapper(self, descriptor.__wrapped__.__get__(learner))
        self._descriptor = descriptor
        self.__self__ = learner

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.__self__, self._descriptor.name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        learner, method = self.__self__, self._descriptor.__wrapped__
        callers = _active_learners.get()
        if callers and callers[-1] is learner:
            result = method(learner, *args, **kwargs)
            if result is None and method.__name__ != "learn":
                checks.check_result(f"{type(learner).__name__}.{method.__name__}", result)
            if method.__name__ == "predict":
                return shapes.prevent_column_broadcast(result)
            return result
        if kwargs:  # the validator takes X and y by position, whatever their names are
            bound = inspect.signature(method).bind(learner, *args, **kwargs)
            args, kwargs = bound.args[1:], bound.kwargs
        if not callers:
            floating_point_errors.recorded_warnings.clear()
        with _active_learners.set((*callers, learner)), floating_point_errors.record_warnings():
            return self._descriptor.validator(learner, method, *args, **kwargs)


class PolynomialLearner(Learner):
    """A learner whose X must contain a ones column, and whose terms must fit in memory."""

    def _validate_feature_array(self, X: ArrayLike) -> Array:
        X = checks.matrix(X)
        if not any((X[:, j] == 1).all() for j in np.flatnonzero(X[0] == 1)[::-1]):
            raise InputError(
                "X has no ones column, which a polynomial learner needs for its constant and "
                "linear terms: add it with np.column_stack([X, np.ones(len(X))])"
            )
        checks.check_expansion_memory(len(X), X.shape[1], self.params.get("degree", 2))
        return X


class OneVariableLearner(Learner):
    """A learner whose X is one variable, shaped (n,) or (n, 1). Its methods receive it as (n,)."""

    def _validate_feature_array(self, X: ArrayLike) -> Array:
        return checks.vector(X, "X")
