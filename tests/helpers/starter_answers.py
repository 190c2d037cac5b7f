"""Answers for the starter's stubs, and variants of them that contain a mistake."""

import re
from typing import NamedTuple

from tests.helpers.processes import run_python


class Variant(NamedTuple):
    """A text replacement in the answers."""

    old: str
    new: str
    mistake_id: str = ""  # that the grader should report; empty if the variant is correct


# What a student might write from the handout: the body of each stub, by part, in file order
STUB_BODIES = {
    "1a": [
        "self.gbar = 1",
        "self.gbar = self.gbar + np.mean(abs(g)); return g * (1 / (1 + self.gbar))",
        """w, b = np.zeros(X.shape[1]), self.params["batch_size"]
        for _ in range(num_epochs):
            for batch in np.split(self.rng.permutation(len(y)), range(b, len(y), b)):
                w -= stepsize.step(np.mean((link(X[batch] @ w) - y[batch])[:, None] * X[batch], 0))
            self.after_epoch(X, w)
        return w""",
        """rule = STEPSIZES[self.params["stepsize_approach"]]
        self.weights = self.sgd(X, y, lambda z: z, rule(len(X[0])), self.params["num_epochs"])""",
        "return np.dot(X, self.weights)",
    ],
    "1b": [
        "return quadratic(X)",
        "self.inner = self.with_my_params(LinearRegression); self.inner.learn(quadratic(X), y)",
        "return self.inner.predict(quadratic(X))",
    ],
    "1c": [
        "self.sums = np.zeros(d)",
        "self.sums += g**2; return np.where(self.sums > 0, g / self.sums**0.5, 0)",
    ],
    "2a": ["print('H0')"],
    "2b": ["print('skewed')"],
    "2c": [
        """d = np.subtract(errorBaseLine, errorLearner)
    return 1 - utils.cdfTStudent(d.mean() * len(d) ** 0.5 / d.std(ddof=1), len(d) - 1)"""
    ],
    "3a": [
        'self.weights = self.sgd(X, y, utils.sigmoid, AdaGrad(len(X[0])), self.params["epochs"])',
        "return utils.sigmoid(np.dot(X, self.weights))",
    ],
    "3b": [
        "self.inner = self.with_my_params(LogisticRegression); self.inner.learn(quadratic(X), y)",
        "return self.inner.predict_proba(quadratic(X))",
    ],
    "P1": [
        "self.fit = np.polynomial.Chebyshev.fit(x, y, self.params['degree'])",
        "return self.fit(x)",
    ],
    "P2": [
        """W = [np.linalg.solve(X.T @ X + lam * np.eye(len(X.T)), X.T @ y) for lam in lambdas]
    return np.transpose(W), np.zeros(len(lambdas))"""
    ],
    "P4": [
        """w, self.costs, self.errors = self.initial_weights(X.shape[1]), [], []
        for i in range(self.params["iterations"]):
            p = utils.sigmoid(X @ w)
            self.costs.append(-np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)))
            self.errors.append(np.mean((p >= 0.5) != y))
            self.weights = w = w - self.params["alpha"] * X.T @ (p - y) / len(y)
            change = np.ptp(self.costs[-2:])
            self.stopped_on_tolerance = i > 0 and change < self.params["tolerance"]
            if self.stopped_on_tolerance:
                break""",
        "return utils.sigmoid(X @ self.weights)",
    ],
}
QUADRATIC_FUNCTION = """
def quadratic(X):
    return np.hstack([X[:, [j]] * X[:, j:] for j in range(X.shape[1])])
"""
PROBABILITY_LINE = "return utils.sigmoid(np.dot(X, self.weights))"
SHIFTED_LABELS_EDIT = "self.sgd(X, y, utils.sigmoid", "self.sgd(X, np.roll(y, 1), utils.sigmoid"
# Mistakes that depend on the starter's interface. STUB_BODIES itself ignores `degree`.
STUB_VARIANTS = {
    "degree_two_only": Variant("", "", "degree_ignored"),
    "heuristic_only": Variant(
        "self.with_my_params(LinearRegression);",
        "LinearRegression({key: self.params[key] for key in ('num_epochs', 'batch_size')});",
        "stepsize_ignored",
    ),
    "zero_over_zero": Variant(
        "np.where(self.sums > 0, g / self.sums**0.5, 0)",
        "g / self.sums**0.5",
        "zero_gradient",
    ),
    "steeper": Variant(
        PROBABILITY_LINE, PROBABILITY_LINE.replace("(np", "(2 * np"), "wrong_probabilities"
    ),
    "only_predict": Variant(
        PROBABILITY_LINE,
        "raise NotImplementedError\n\n    def __getattribute__(self, name):\n"
        "        classes = lambda X: 1.0 * (X @ self.weights >= 0)\n"
        "        return classes if name == 'predict' else super().__getattribute__(name)",
        "no_probabilities",
    ),
    "at_chance": Variant(*SHIFTED_LABELS_EDIT, "other_no_learning"),
}


def replace_stubs(source, bodies_by_part):
    """Return `source` with each stub of the parts in `bodies_by_part` replaced by its body."""
    for part_name, bodies in bodies_by_part.items():
        stub = f'raise NotImplementedError("{part_name}")'
        assert source.count(stub) in (0, len(bodies)), part_name
        for body in bodies:
            source = source.replace(stub, body, 1)
    return source


def fill_stubs(directory, *edits):
    """Fill every stub of the starter in `directory`, apply each (old, new, ...) edit, return it."""
    paths = [directory / "algorithms.py", *directory.glob("script_regress_q2.py")]
    sources = [replace_stubs(path.read_text(), STUB_BODIES) + QUADRATIC_FUNCTION for path in paths]
    for old, new, *_ in edits:
        assert any(old in source for source in sources), old
        sources = [source.replace(old, new) for source in sources]
    for path, source in zip(paths, sources, strict=True):
        path.write_text(source)
    return directory


def run_self_check(directory, *flags):
    """Run check.py in `directory`, and return its CommandResult."""
    return run_python(directory, "check.py", *flags)


def parse_part_statuses(output):
    """Return (part name, status) for each part in the CommandResult of check.py."""
    return re.findall(r"^(\w\w): (\w+)", output.stdout, re.MULTILINE)
