"""The learners, in the handouts' order and symbols.

X has shape (n, d), y (n,) and w (d,). The base class `Learner` validates the parameters and the
arguments of `learn` and `predict`, so each class here contains only its mathematics.
"""

import math
from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
lazy import scipy

import utilities as utils
from MLCourse import shapes
from MLCourse.learner import Learner, OneVariableLearner, PolynomialLearner
from MLCourse.solution import history, solvers
from utilities import Array

# Baselines


class MeanPredictor(Learner):
    """Predicts the mean of the training targets, which is its only weight."""

    def learn(self, X: Array, y: Array) -> None:
        self.weights = np.array([y.mean()])

    def predict(self, X: Array) -> Array:
        return np.full(len(X), self.weights[0])


class Regressor(Learner):
    """Predicts x.w with weights drawn uniformly from [0, 1)."""

    def learn(self, X: Array, y: Array) -> None:
        self.weights = self.rng.rand(X.shape[1])

    def predict(self, X: Array) -> Array:
        return X @ self.weights


class Classifier(Learner):
    """Predicts class 0 or 1 for each row at random, with equal probability."""

    classifies = True

    def learn(self, X: Array, y: Array) -> None:
        self.weights = np.empty(0)

    def predict_proba(self, X: Array) -> Array:
        """Return the probability of class 1 for each row."""
        return np.array(self.rng.rand(len(X)))

    def predict(self, X: Array, threshold: float = 0.5) -> Array:
        return utils.threshold_probs(self.predict_proba(X), threshold)


# Step sizes


class Heuristic:
    """One step size for all d weights. `step(g)` returns the vector to subtract from w."""

    def __init__(self, d: int) -> None:
        # Part 1a: set up gbar.
        self.gbar = 1.0

    def step(self, g: Array) -> Array:
        # Part 1a: update gbar, and return the step. The handout's formula is incomplete: the
        # norm that gbar accumulates is the mean absolute value of the gradient's entries.
        self.gbar += float(np.abs(g).sum()) / len(g)
        return g / (1 + self.gbar)


class AdaGrad:
    """A separate step size for each of the d weights."""

    def __init__(self, d: int) -> None:
        # Part 1c: set up gbar. A weight whose gradient has always been zero must not change.
        self.gbar: Array = np.full(d, 1e-24)  # nearly 0, but rounding error in g gives no full step

    def step(self, g: Array) -> Array:
        # Part 1c: update gbar, and return the step.
        self.gbar += g * g
        return g / np.sqrt(self.gbar)


STEPSIZES: dict[str, Any] = {"heuristic": Heuristic, "adagrad": AdaGrad}


# Assignment 3: mini-batch stochastic gradient descent


class SGDLearner(Learner):
    """Learns by mini-batch stochastic gradient descent. X includes the ones column."""

    def sgd(
        self, X: Array, y: Array, link: Callable[[Array], Array], stepsize: Any, num_epochs: int
    ) -> Array:
        """Return the weights w of the model link(x.w). All four SGD learners use this loop."""
        # Part 1a: in each epoch, shuffle with self.rng, and take mini-batches whose size is
        # self.params["batch_size"]. For the mean gradient g of each, stepsize.step(g) is the vector
        # to subtract from w. Once per epoch, after its last batch, call self.after_epoch(X, w),
        # which records the loss curve. Return w.
        n, d = X.shape
        batch_size = int(self.params["batch_size"])
        w = np.zeros(d)
        for _ in range(num_epochs):
            order = self.rng.permutation(n)
            for start in range(0, n, batch_size):
                rows = order[start : start + batch_size]
                Xb, yb = X.take(rows, axis=0), y[rows]  # take is a faster X[rows]
                g = (link(Xb.dot(w)) - yb).dot(Xb) / len(yb)
                w = w - stepsize.step(g)
            self.after_epoch(X, w)
        return w


class LinearRegression(SGDLearner):
    """Q1 a and c: minimises half the mean squared error of x.w."""

    defaults = {"stepsize_approach": "heuristic", "num_epochs": 100, "batch_size": 50, "seed": None}
    choices = {"stepsize_approach": STEPSIZES}

    def learn(self, X: Array, y: Array) -> None:
        # Part 1a: set self.weights to the result of self.sgd. Its link is utils.identity, and its
        # stepsize is STEPSIZES[name](d), for the name in self.params["stepsize_approach"].
        # This class has its number of epochs in self.params["num_epochs"].
        stepsize = STEPSIZES[self.params["stepsize_approach"]](X.shape[1])
        self.weights = self.sgd(X, y, utils.identity, stepsize, self.params["num_epochs"])

    def predict(self, X: Array) -> Array:
        # Part 1a: return one prediction for each row.
        return X @ self.weights


def polynomial_terms(X: Array, degree: int) -> Array:
    """Return every monomial of the features up to `degree`, once each. X includes a ones column."""
    # Part 1b: return one column for each term. Both polynomial learners can use this.
    columns = np.array(X.T, dtype=float, order="C")
    # A term is a product of `degree` columns, and the products that include the ones column have
    # a lower degree: [a, b, 1] at degree 2 gives [aa, ab, a, bb, b, 1].
    monomials = list(combinations_with_replacement(range(len(columns)), degree))
    terms = np.empty((len(X), len(monomials)))
    for k, column_indices in enumerate(monomials):
        terms[:, k] = math.prod(columns[j] for j in column_indices)
    return terms


class PolynomialRegression(PolynomialLearner):
    """Q1 b: linear regression on the polynomial terms of the features."""

    defaults = {**LinearRegression.defaults, "degree": 2}
    choices = LinearRegression.choices

    def learn(self, X: Array, y: Array) -> None:
        # Part 1b: expand X to all terms up to self.params["degree"], and train a linear learner on
        # them. This call creates one: self.with_my_params(LinearRegression)
        self.linear = self.with_my_params(LinearRegression)
        self.linear.learn(polynomial_terms(X, self.params["degree"]), y)
        self.weights = self.linear.weights

    def predict(self, X: Array) -> Array:
        # Part 1b: return one prediction for each row.
        return self.linear.predict(polynomial_terms(X, self.params["degree"]))


class LogisticRegression(SGDLearner):
    """Q3 a: minimises the mean cross-entropy between sigmoid(x.w) and y, with AdaGrad."""

    defaults = {"epochs": 100, "batch_size": 50, "seed": None}
    classifies = True

    def learn(self, X: Array, y: Array) -> None:
        # Part 3a: set self.weights. This class has its number of epochs in self.params["epochs"].
        self.weights = self.sgd(X, y, utils.sigmoid, AdaGrad(X.shape[1]), self.params["epochs"])

    def predict_proba(self, X: Array) -> Array:
        # Part 3a: return the probability of class 1 for each row.
        return utils.sigmoid(X @ self.weights)

    def predict(self, X: Array, threshold: float = 0.5) -> Array:
        return utils.threshold_probs(self.predict_proba(X), threshold)


class PolynomialLogisticRegression(PolynomialLearner):
    """Q3 b: logistic regression on the polynomial terms of the features."""

    defaults = {**LogisticRegression.defaults, "degree": 2}
    classifies = True

    def learn(self, X: Array, y: Array) -> None:
        # Part 3b: the same as 1b, with logistic regression.
        self.linear = self.with_my_params(LogisticRegression)
        self.linear.learn(polynomial_terms(X, self.params["degree"]), y)
        self.weights = self.linear.weights

    def predict_proba(self, X: Array) -> Array:
        # Part 3b: return the probability of class 1 for each row.
        return self.linear.predict_proba(polynomial_terms(X, self.params["degree"]))

    def predict(self, X: Array, threshold: float = 0.5) -> Array:
        return utils.threshold_probs(self.predict_proba(X), threshold)


# Homework 1


class LeastSquaresPolynomial(OneVariableLearner):
    """P1: the polynomial with the least squared error, for x of shape (n,)."""

    defaults = {"degree": 2}

    def learn(self, x: Array, y: Array) -> None:
        # Part P1: fit the polynomial of degree self.params["degree"]. A fit to high raw powers of x
        # is numerically unstable, so use other polynomials of the same degrees, as
        # np.polynomial.Chebyshev.fit does.

        # The fit minimises sum (y - w_0 - w_1 x - ... - w_d x^d)^2.
        # Any basis of degrees 0 to d gives the same fit as the normal equations on powers of x.
        # The Chebyshev basis is well conditioned only for evenly spaced x. The Newton basis is
        # built from x, so it is well conditioned for any distribution of x.
        self.basis = solvers.NewtonBasis(x, self.params["degree"])
        self.coefficients = solvers.least_squares(self.basis(x), y)

    def predict(self, x: Array) -> Array:
        # Part P1: return one prediction for each x.
        return self.basis(x) @ self.coefficients

    @property
    def weights(self) -> Array:  # type: ignore[override]
        """The coefficients of the powers of x, lowest power first."""
        return self.basis.to_power_coefficients(self.coefficients)


def ridge_path(X: Array, y: Array, lambdas: Array, intercept: bool) -> tuple[Array, Array]:
    """Return (W, b): for lambdas[k], ridge regression has weights W[:, k] and constant b[k].

    If `intercept` is true, the constant b is fitted and not penalised. Otherwise b is 0.
    """
    # Part P2: return the weights and the constant for every lambda.

    # Each w minimises sum (y - x.w - b)^2 / 2N + lambda |w|^2 / 2N.
    xmean, ymean = np.zeros(X.shape[1]), np.zeros(())
    if intercept:  # fitting an unpenalised constant is equivalent to centring
        X, xmean = utils.centre(X)
        y, ymean = utils.centre(y)
    # With X = U S V', w = (X'X + lambda I)^-1 X'y = V (S^2 + lambda I)^-1 S U'y.
    s, V, Uty = solvers.compute_truncated_svd(X, y)  # s is the diagonal of S
    SUty = s * Uty
    S2_plus_lambda = s[:, None] ** 2 + lambdas  # the diagonal, one column for each lambda
    W = V @ (SUty[:, None] / S2_plus_lambda)
    b = ymean - xmean @ W
    return W, b


class RidgeRegression(Learner):
    """P2: ridge regression for one lambda. X has no ones column."""

    defaults = {"lambda": 1.0, "intercept": False}

    def learn(self, X: Array, y: Array) -> None:
        path = ridge_path(X, y, np.array([self.params["lambda"]]), self.params["intercept"])
        W, b = shapes.ridge_path(path, X.shape[1], 1)
        self.weights, self.intercept = W[:, 0], float(b[0])

    def predict(self, X: Array) -> Array:
        return X @ self.weights + self.intercept


def descent(X: Array, y: Array, w: Array, alpha: float) -> Iterator[tuple[Array, Array]]:
    """Yield (w, p - y) before each gradient descent update on the mean logistic loss."""
    sigmoid = scipy.special.expit if len(y) < 1000 else utils.sigmoid  # the faster one for this n
    Xt_over_n = X.T / len(y)
    step_size = np.array(alpha)  # numpy would convert a Python float again in every iteration
    while True:
        residuals = sigmoid(X.dot(w)) - y
        yield w, residuals
        gradient = Xt_over_n.dot(residuals)
        w = w - step_size * gradient


class BatchLogisticRegression(Learner):
    """P4: full-batch gradient descent on the mean logistic loss. X includes the ones column.

    Iteration i records `costs[i]` and `errors[i]` at the current weights, and then updates them.
    It is the last iteration if the cost changed by less than the tolerance, and in that case
    `stopped_on_tolerance` is True.
    """

    defaults = {"alpha": 0.01, "iterations": 10_000, "tolerance": 1e-8, "initial_weights": None}
    classifies = True

    def learn(self, X: Array, y: Array) -> None:
        # Part P4: descend from self.initial_weights(X.shape[1]). Set self.weights,
        # self.costs, self.errors (fractions, from 0 to 1) and self.stopped_on_tolerance.
        # self.params has "alpha", "iterations" and "tolerance". For the cost, use
        # utils.logistic_loss(z, y), which is never nan.
        iterates = descent(X, y, self.initial_weights(X.shape[1]), self.params["alpha"])

        def should_stop(cost: Array, previous_cost: Array) -> Any:
            return np.abs(cost - previous_cost) < self.params["tolerance"]

        # Record the cost and the error of each iterate, until should_stop or the iteration limit.
        self.weights, self.costs, self.errors, self.stopped_on_tolerance = history.record_descent(
            iterates, should_stop, X, y, self.params["iterations"], self.show_progress
        )

    def predict_proba(self, X: Array) -> Array:
        # Part P4: return the probability of class 1 for each row.
        return utils.sigmoid(X @ self.weights)

    def predict(self, X: Array, threshold: float = 0.5) -> Array:
        return utils.threshold_probs(self.predict_proba(X), threshold)
