"""The handouts' formulas, one sample at a time. Nothing here uses the code under test."""

import itertools
import math

import numpy as np

from tests.helpers.processes import ROOT


def split_table(table, trainsize, testsize, seed):
    """Return [(Xtrain, ytrain), (Xtest, ytest)], with maxabs scaling and a last column of ones."""
    order = np.random.RandomState(seed).permutation(len(table))
    train, test = table[order[:trainsize]], table[order[trainsize : trainsize + testsize]]
    scales = [max(abs(column)) or 1 for column in train[:, :-1].T]
    return [
        (np.array([[*(row[:-1] / scales), 1] for row in rows]), rows[:, -1])
        for rows in (train, test)
    ]


def expand_monomials(X, degree=2):
    """Return every monomial up to `degree`. The last column of X must be the ones column."""
    monomials = [
        column_indices
        for k in range(degree + 1)
        for column_indices in itertools.combinations_with_replacement(range(X.shape[1] - 1), k)
    ]
    return np.array(
        [[math.prod(x[j] for j in column_indices) for column_indices in monomials] for x in X]
    )


def sigmoid(z):
    return 1 / (1 + math.exp(-z))


def run_sgd(X, y, seed, epochs, batch_size, rule, link=float):
    """Return the weights after mini-batch SGD. `rule` is "heuristic" or "adagrad"."""
    rng, (n, d) = np.random.RandomState(seed), X.shape
    w, gbar, squared_sums = np.zeros(d), 1.0, [0.0] * d
    for _ in range(epochs):
        order = list(rng.permutation(n))
        while order:
            batch, order = order[:batch_size], order[batch_size:]
            g = sum((link(X[i] @ w) - y[i]) * X[i] for i in batch) / len(batch)
            gbar += sum(abs(entry) for entry in g) / d
            for j in range(d):
                squared_sums[j] += g[j] ** 2
                if rule == "heuristic":
                    w[j] -= g[j] / (1 + gbar)
                elif squared_sums[j] > 0:
                    w[j] -= g[j] / math.sqrt(squared_sums[j])
    return w


def compute_q2_errors(epochs=None):
    """Return each model's squared test errors on the synthetic admissions data.

    The weights come from `epochs` epochs of SGD, or from least squared_sums if `epochs` is None.
    """
    table = np.loadtxt(ROOT / "datasets/synthetic_admissions.csv", delimiter=",", skiprows=1)
    (X, y), (Xtest, ytest) = split_table(table[:, 1:], 350, 150, 123455)
    errors = {}
    for name, expand in ("Linear", np.array), ("Polynomial", expand_monomials):
        if epochs:
            w = run_sgd(expand(X), y, 123455, epochs, 50, "adagrad")
        else:
            w = np.linalg.lstsq(expand(X), y, rcond=None)[0]
        errors[name] = (expand(Xtest) @ w - ytest) ** 2
    return errors


def run_batch_descent(X, y, w, alpha, iterations, tolerance):
    """Return the final weights, and the cost and the error at each iteration of P4."""
    costs, errors = [], []
    for i in range(iterations):
        p = 1 / (1 + np.exp(-X @ w))
        costs.append(-np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)))
        errors.append(np.mean((p >= 0.5) != y))
        w = w - alpha * X.T @ (p - y) / len(y)
        if i > 0 and abs(costs[-1] - costs[-2]) < tolerance:
            break
    return w, costs, errors
