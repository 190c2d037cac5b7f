"""Adapts a learner to raw data and to scikit-learn's interface, with the scripts' preprocessing.

scikit-learn is not a dependency: it is imported only in a method that scikit-learn itself calls.
"""

import sys
import warnings
from collections.abc import Callable
from types import MethodType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

import algorithms as algs
import dataloader
import utilities as utils
from MLCourse import checks, class_labels
from MLCourse.checks import InputError
from MLCourse.class_labels import Labels
from MLCourse.column_names import align_columns, get_column_names
from MLCourse.datatypes import Scaler, append_ones_column
from MLCourse.learner import Learner, OneVariableLearner
from utilities import Array

# These fit their own constant, and solve exactly, so they need no ones column or scaled target.
CLOSED_FORM_LEARNERS = (OneVariableLearner, algs.RidgeRegression)


def _get_sklearn_exception(name: str, default: type[Any]) -> type[Any]:
    """Return the class `name` of sklearn.exceptions if that module is loaded, else `default`."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, default)


class Estimator:
    """A learner with feature scaling, the ones column, and target scaling or label encoding.

    `scaling` takes the values of --scaling, and `params` are those of `learner_class`. As in
    scikit-learn, `fit` validates them, and sets the attributes that end in an underscore.
    """

    learner_: Learner  # its weights apply to the scaled features and target
    scaler_: Scaler
    target_scaler_: Scaler  # regressors only
    classes_: Labels  # classifiers only
    n_features_in_: int

    def __init__(self, learner_class: type[Learner], scaling: str = "auto", **params: Any) -> None:
        self.learner_class = learner_class
        self.scaling = scaling
        self._learner_params = params

    def __repr__(self) -> str:
        arguments = [getattr(self.learner_class, "__name__", repr(self.learner_class))]
        if self.scaling != "auto":
            arguments.append(f"scaling={self.scaling!r}")
        arguments += [f"{name}={value!r}" for name, value in self._learner_params.items()]
        return f"{type(self).__name__}({', '.join(arguments)})"

    # Parameters

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments. `deep` has no effect, as none is an estimator."""
        own_params = {"learner_class": self.learner_class, "scaling": self.scaling}
        return own_params | self._learner_params

    def set_params(self, **params: Any) -> Self:
        """Replace the given arguments of the constructor, for the next `fit`."""
        self.learner_class = params.pop("learner_class", self.learner_class)
        self.scaling = params.pop("scaling", self.scaling)
        self._learner_params = self._learner_params | params
        return self

    # Training

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train a new learner on the raw features X, which have no ones column, and on y."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        learner = self._create_learner()
        column_names = get_column_names(X)
        features = checks.matrix(align_columns(X, column_names))
        y_vector = _convert_target(learner, X, y, len(features))
        if np.asarray(y).ndim == 2:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Predictions are 1d.",
                _get_sklearn_exception("DataConversionWarning", UserWarning),
                stacklevel=2,
            )
        self._adapt_default_params(learner, features)
        self.scaler_ = self._fit_feature_scaler(learner, features)
        scaled_features = self._scale_features(learner, features)
        targets = self._fit_target(learner, y_vector)
        learner.learn(scaled_features, targets)  # type: ignore[attr-defined]
        self._column_names = column_names
        if column_names and all(isinstance(name, str) for name in column_names):
            self.feature_names_in_ = np.array(column_names, dtype=object)
        self.n_features_in_ = features.shape[1]
        self.learner_ = learner
        return self

    def _create_learner(self) -> Learner:
        learner_class: Any = self.learner_class
        if not (isinstance(learner_class, type) and issubclass(learner_class, Learner)):
            raise InputError(
                "learner_class must be a subclass of Learner, such as algorithms.LinearRegression, "
                f"not {learner_class!r}"
            )
        return self.learner_class(dict(self._learner_params))

    def _adapt_default_params(self, learner: Learner, X: Array) -> None:
        """Set the data-dependent parameters of `learner` that the caller did not specify."""
        unspecified_names = learner.defaults.keys() - self._learner_params.keys()
        if "batch_size" in unspecified_names:
            default_batch_size = learner.defaults["batch_size"]
            learner.params["batch_size"] = dataloader.choose_batch_size(
                default_batch_size, X, len(X)
            )
        if "intercept" in unspecified_names:
            learner.params["intercept"] = True  # the equivalent of the ones column

    def _fit_feature_scaler(self, learner: Learner, X: Array) -> Scaler:
        """Return the scaler that the script for `learner` fits with this value of --scaling."""
        if isinstance(learner, CLOSED_FORM_LEARNERS):
            return dataloader.fit_scaler(X, self.scaling)
        scaling = self.scaling
        if scaling == "auto" and isinstance(learner, algs.BatchLogisticRegression):
            scaling = dataloader.choose_descent_scaling(X)
        elif scaling == "auto":
            scaling = dataloader.choose_sgd_scaling(X)
        # In Q1 to Q3 the linear learners share the scaling of the polynomial ones.
        degree = learner.params.get("degree", algs.PolynomialRegression.defaults["degree"])
        return dataloader.fit_scaler(X, scaling, degree)

    def _scale_features(self, learner: Learner, X: Array) -> Array:
        scaled = self.scaler_.transform(X)
        return scaled if isinstance(learner, CLOSED_FORM_LEARNERS) else append_ones_column(scaled)

    def _fit_target(self, learner: Learner, y: Labels) -> Array:
        """Set `classes_` or `target_scaler_`, and return y as `learner` must receive it."""
        if learner.classifies:
            self.classes_ = class_labels.find_classes(y)
            return np.asarray(y == self.classes_[1], dtype=float)
        if isinstance(learner, CLOSED_FORM_LEARNERS):
            self.target_scaler_ = dataloader.fit_scaler(y, "none")
        else:
            self.target_scaler_ = dataloader.fit_target_scaler(y)
        return self.target_scaler_.transform(y)

    # Prediction

    def predict(self, X: ArrayLike) -> Labels:
        """Return one prediction for each row of X, in the units or the labels of y."""
        predictions = self._call_learner("predict", X)
        if self.learner_.classifies:
            return self.classes_[predictions.astype(int)]
        return self.target_scaler_.inverse_transform(predictions)

    @property
    def predict_proba(self) -> Callable[[ArrayLike], Array]:
        """The method that maps X to probabilities, with one column for each of `classes_`.

        It is a property so that `hasattr` is False for a regressor, as scikit-learn expects.
        """
        if not hasattr(self.learner_class, "predict_proba"):
            raise AttributeError(f"{self!r} has no predict_proba, because its learner has none")

        def predict_proba(estimator: Estimator, X: ArrayLike) -> Array:  # scorers read this name
            positive_probabilities = estimator._call_learner("predict_proba", X)
            return np.column_stack([1 - positive_probabilities, positive_probabilities])

        return MethodType(predict_proba, self)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return the accuracy of a classifier, or the R squared of a regressor."""
        predictions = self.predict(X)
        y_vector = _convert_target(self.learner_, X, y, len(predictions))
        if self.learner_.classifies:
            if not set(y_vector) & set(self.classes_):
                raise InputError(f"y has neither of the training labels {self.classes_.tolist()}")
            return float(np.mean(predictions == y_vector))
        residual_sum = utils.squared_errors(predictions, y_vector).sum()
        total_sum = np.sum(utils.centre(y_vector)[0] ** 2)
        if total_sum == 0:  # R squared is undefined, and this is scikit-learn's convention
            return float(residual_sum == 0)
        return float(1 - residual_sum / total_sum)

    def _call_learner(self, method_name: str, X: ArrayLike) -> Array:
        """Validate and scale the raw rows X, and pass them to the trained learner's method."""
        if not self.__sklearn_is_fitted__():
            error_class = _get_sklearn_exception("NotFittedError", InputError)
            raise error_class(f"{self!r} is not fitted yet: call fit(X, y) first")
        features = checks.matrix(align_columns(X, self._column_names))
        if features.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {features.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return getattr(self.learner_, method_name)(self._scale_features(self.learner_, features))

    # scikit-learn's protocol

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "learner_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        tags = Tags(estimator_type=None, target_tags=TargetTags(required=True))
        is_baseline = self.learner_class in (algs.MeanPredictor, algs.Regressor, algs.Classifier)
        tags.non_deterministic = self.learner_class is algs.Classifier
        if getattr(self.learner_class, "classifies", False):
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(poor_score=is_baseline, multi_class=False)
        else:
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags(poor_score=is_baseline)
        return tags


def _convert_target(learner: Learner, X: ArrayLike, y: ArrayLike, row_count: int) -> Labels:
    """Return y as a vector with a label or a float for each of the `row_count` rows of X."""
    if y is None:
        raise InputError("Estimator requires y to be passed, but the target y is None")
    checks.check_same_index(X, y)
    y_vector = class_labels.convert_labels(y) if learner.classifies else checks.vector(y, "y")
    checks.check_row_count(y_vector, row_count)
    return y_vector
