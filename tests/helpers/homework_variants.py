"""Textbook answers to homework 1, and correct and incorrect variants of them."""

from tests.helpers.starter_answers import Variant, replace_stubs

# The body of each stub, by part, in file order
TEXTBOOK_BODIES = {
    "P1": ["self.w = np.polyfit(x, y, self.params['degree'])", "return np.polyval(self.w, x)"],
    "P2": [
        """xm, ym = X.mean(axis=0) * intercept, y.mean() * intercept
    X, y, I = X - xm, y - ym, np.eye(X.shape[1])
    W = np.transpose([np.linalg.inv(X.T @ X + lam * I) @ X.T @ y for lam in lambdas])
    return W, ym - xm @ W"""
    ],
    "P4": [
        """w, self.costs, self.errors = self.initial_weights(X.shape[1]), [], []
        self.stopped_on_tolerance = False
        for i in range(self.params["iterations"]):
            f = 1 / (1 + np.exp(-X @ w))
            self.costs.append(np.mean((y - 1) * np.log(1 - f) - y * np.log(f)))
            self.errors.append(np.mean((f >= 0.5) != y))
            w = w - self.params["alpha"] * X.T @ (f - y) / len(y)
            if i > 0 and abs(self.costs[-1] - self.costs[-2]) < self.params["tolerance"]:
                self.stopped_on_tolerance = True
                break
        self.weights = w""",
        "return utils.sigmoid(X @ self.weights)",
    ],
}
FIT_LINE = TEXTBOOK_BODIES["P1"][0]
SIGMOID_LINE = "            f = 1 / (1 + np.exp(-X @ w))\n"
RECORD_LINES = """\
            self.costs.append(np.mean((y - 1) * np.log(1 - f) - y * np.log(f)))
            self.errors.append(np.mean((f >= 0.5) != y))
"""
UPDATE_LINE = '            w = w - self.params["alpha"] * X.T @ (f - y) / len(y)\n'
VANDERMONDE_PREFIX = "A = np.vander(x, self.params['degree'] + 1); self.w = "
PENALISED_INTERCEPT_CODE = """Xb, I = np.c_[X, np.full(len(y), intercept)], np.eye(X.shape[1] + 1)
    W = np.transpose([np.linalg.pinv(Xb.T @ Xb + k * I) @ Xb.T @ y for k in lambdas])
    return W[:-1], W[-1]
    xm, ym ="""
HOMEWORK_VARIANTS = {
    "pinv": Variant(FIT_LINE, VANDERMONDE_PREFIX + "np.linalg.pinv(A) @ y"),
    "inv": Variant(FIT_LINE, VANDERMONDE_PREFIX + "np.linalg.inv(A.T @ A) @ A.T @ y"),
    "epsilon": Variant("np.log(f)", "np.log(f + 1e-9)"),
    "degree": Variant(
        "self.params['degree'])", "max(0, self.params['degree'] - 1))", "degree_off_by_one"
    ),
    "constant": Variant(
        FIT_LINE, VANDERMONDE_PREFIX + "np.append(np.linalg.pinv(A[:, :-1]) @ y, 0)", "no_constant"
    ),
    "fixed_degree": Variant("self.params['degree'])", "4)", "other_fit"),
    "clamps": Variant(
        "np.polyval(self.w, x)", "np.polyval(self.w, x.clip(-2, 3))", "outside_range"
    ),
    "no_lambda": Variant("lam * I", "0 * I", "penalty_unused"),
    "transposed": Variant("return W, ym - xm @ W", "return W.T, ym - xm @ W", "result_form"),
    "flag_unset": Variant("        self.stopped_on_tolerance = False\n", "", "result_form"),
    "no_alpha": Variant('self.params["alpha"] * ', "", "descent_factor"),
    "scalar_b": Variant("return W, ym - xm @ W", "return W, ym - xm @ W if intercept else 0"),
    "column_weights": Variant("self.weights = w", "self.weights = w[:, None]"),
    "predicts_in_learn": Variant(
        "self.errors.append(np.mean((f >= 0.5) != y))",
        "self.weights = w; self.errors.append(np.mean(self.predict(X) != y))",
    ),
    "predicts_a_column": Variant(
        "self.errors.append(np.mean((f >= 0.5) != y))",
        "self.weights = w; self.errors.append(np.mean(self.predict(X)[:, 0] != y))",
    ),
    "progress": Variant(
        UPDATE_LINE, UPDATE_LINE + '            i % (self.params["iterations"] // 10)\n'
    ),
    "isclose": Variant(
        'abs(self.costs[-1] - self.costs[-2]) < self.params["tolerance"]',
        '__import__("math").isclose(*self.costs[-2:], rel_tol=0, abs_tol=self.params["tolerance"])',
    ),
    "times_n": Variant("lam * I", "lam * len(y) * I", "penalty_scaled"),
    "halved": Variant("lam * I", "lam / 2 * I", "penalty_scaled"),
    "everywhere": Variant("lam * I", "lam", "other_fit"),
    "penalised": Variant("xm, ym =", PENALISED_INTERCEPT_CODE, "intercept_penalised"),
    "no_intercept": Variant("* intercept", "* 0", "intercept_ignored"),
    "always_intercept": Variant("* intercept", "* 1", "intercept_ignored"),
    "random": Variant(
        "self.initial_weights(X.shape[1])", "np.random.rand(X.shape[1])", "descent_start"
    ),
    "sign": Variant("w = w - self", "w = w + self", "descent_sign"),
    "summed": Variant("(f - y) / len(y)", "(f - y)", "descent_summed"),
    "doubled": Variant("(f - y) / len(y)", "(f - y) * 2 / len(y)", "descent_factor"),
    "no_sigmoid": Variant("X.T @ (f - y)", "X.T @ (X @ w - y)", "other_fit"),
    "one_short": Variant('["iterations"]):', '["iterations"] - 1):', "iteration_count"),
    "summed_cost": Variant("np.mean((y - 1)", "np.sum((y - 1)", "cost_scaled"),
    "half_cost": Variant(" - y * np.log(f)", "", "other_cost"),
    "late": Variant(
        SIGMOID_LINE + RECORD_LINES + UPDATE_LINE,
        SIGMOID_LINE + UPDATE_LINE + SIGMOID_LINE + RECORD_LINES,
        "recorded_late",
    ),
    "accuracy": Variant("(f >= 0.5) != y", "(f >= 0.5) == y", "error_share"),
    "no_abs": Variant(
        "abs(self.costs[-1] - self.costs[-2])",
        "self.costs[-1] - self.costs[-2]",
        "stopping_rule",
    ),
    "own_tolerance": Variant('self.params["tolerance"]', "1e-6", "stopping_rule"),
    "never_stops": Variant("                break\n", "", "stopping_rule"),
    "scores": Variant(
        "return utils.sigmoid(X @ self.weights)",
        "return X @ self.weights",
        "other_predict",
    ),
}


def fill_homework_stubs(directory, *edits):
    """Fill the homework's stubs in `directory`, apply each (old, new, ...) edit, and return it."""
    path = directory / "algorithms.py"
    source = replace_stubs(path.read_text(), TEXTBOOK_BODIES)
    for old, new, *_ in edits:
        assert old in source, old
        source = source.replace(old, new)
    path.write_text(source)
    return directory
