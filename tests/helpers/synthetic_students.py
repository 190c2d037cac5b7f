"""Generates submissions in several coding styles, with mutations that model students' mistakes.

The templates below contain @placeholders@, and a mutation overrides the code for some of them.
This module does not use the grader. The expected deductions are model-labelled.
"""

import random
import re
import textwrap
from typing import NamedTuple

# The correct code for each placeholder
CORRECT_CODE = {
    "columns": "X",
    "d": "X.shape[1]",
    "b": "b",
    "start": "np.zeros(d)",
    "epochs": "range(epochs)",
    "reset": "pass",
    "shuffle": "np.random.permutation(n)",
    "starts": "range(0, n, b)",
    "rows": "order[k : k + b]",
    "labels": "rows",
    "used": "len(rows)",
    "divisor": "len(rows)",
    "gradient": "g",
    "inner_params": "self.params",
    "test_rows": "X",
    "link": "sigmoid",
    "slope": "np.ones_like",
    "rule": "self.params['stepsize_approach']",
    "sign": "-",
    "rate": "1",
    "weights": "range(d)",
    "h_start": "1.0",
    "h_grow": "gbar + np.abs(g).sum() / d",
    "h_step": "g / (1 + gbar)",
    "a_start": "np.zeros(d)",
    "a_grow": "gbar + g**2",
    "a_step": "g / np.sqrt(gbar)",
    "q3_step": "step",
    "pairs": "[(i, j) for i in range(d) for j in range(i, d)]",
    "classes": "1.0 * (sigmoid(z) >= 0.5)",
    "extra": "pass",
    "top": "pass",
    "d_p": "b - a",
    "sd": "np.std(d, ddof=1)",
    "t": "d.mean() / (sd / np.sqrt(m))",
    "p": "return 1 - stats.t.cdf(t, m - 1)",
}


class Mutation(NamedTuple):
    mistake_id: str  # that the grader should report; empty for an allowed variant
    deduction: float
    overrides: dict[str, str]  # code by placeholder


def make_mutation(mistake_id, deduction, **overrides):
    return Mutation(mistake_id, deduction, overrides)


def make_allowed_variant(**overrides):
    return Mutation("", 0, overrides)


PAIRS_WITHOUT_CROSS_TERMS = "[(i, j) for i in range(d) for j in {i, d - 1}]"
COMMON_MUTATIONS = {  # from public solutions to the course, most frequent first
    "random_start": make_mutation("weights_start", 2, start="np.random.rand(d)"),
    "base_rate": make_mutation("step_factor", 2, rate="0.01"),
    "no_shuffle": make_mutation("no_shuffle", 3, shuffle="np.arange(n)"),
    "fixed_epochs": make_mutation("hard_coded_sizes", 3, epochs="range(100)"),
    "fixed_features": make_mutation("hard_coded_sizes", 3, d="max(8, X.shape[1])"),
    "epoch_short": make_mutation("epoch_count", 1, epochs="range(1, epochs)"),
    "no_cross": make_mutation("no_cross_terms", 6, pairs=PAIRS_WITHOUT_CROSS_TERMS),
    "summed": make_mutation("gradient_summed", 4, divisor="1"),
    "one_gbar": make_mutation("adagrad_scalar", 5, a_grow="gbar + g @ g"),
    "forgets": make_mutation("gbar_reset", 4, a_grow="g**2"),
    "q3_constant": make_mutation("logistic_rule", 4, q3_step="0.05 * g"),
    "q3_decaying": make_mutation("logistic_rule", 4, q3_step="g / (2 + epoch)"),
    "same_batch": make_mutation("same_batch", 7, rows="order[:b]"),
    "row_skipped": make_mutation("row_skipped", 2, used="len(rows) - 1"),
    "weight_skipped": make_mutation("weight_skipped", 2, weights="range(1, d)"),
    "overrun": make_mutation("short_batch_crash", 5, rows="[order[i] for i in range(k, k + b)]"),
}
RARE_MUTATIONS = {
    "start_ones": make_mutation("weights_start", 2, start="np.ones(d)"),
    "start_unseeded": make_mutation(
        "weights_start", 2, start="np.random.default_rng().normal(0, 0.1, d)"
    ),
    "small_rate": make_mutation("step_factor", 2, rate="0.001"),
    "one_epoch": make_mutation("one_epoch", 4, epochs="range(1)"),
    "stops_early": make_mutation(
        "early_stop", 2, epochs="range(min(epochs, 5 + int(X[0, 0] * 1e3) % 9))"
    ),
    "epoch_more": make_mutation("epoch_count", 1, epochs="range(epochs + 1)"),
    "bias": make_mutation("bias_dropped", 4, columns="X[:, :-1]"),
    "first_column": make_mutation("first_column_dropped", 4, columns="X[:, 1:]"),
    "second_bias": make_mutation("second_bias", 1, columns="np.c_[X, np.ones(len(X))]"),
    "no_squares": make_mutation(
        "no_squares", 6, pairs="[*itertools.combinations(range(d), 2), (d - 1, d - 1)]"
    ),
    "no_square_of_one": make_mutation("no_squares", 6, pairs="itertools.combinations(range(d), 2)"),
    "no_linear": make_mutation(
        "no_linear_terms",
        6,
        pairs="[*itertools.combinations_with_replacement(range(d - 1), 2), (d - 1, d - 1)]",
    ),
    "no_expansion": make_mutation("no_expansion", 25, pairs="[(i, d - 1) for i in range(d)]"),
    "nominal_size": make_mutation("wrong_divisor", 2, divisor="b"),
    "over_all_rows": make_mutation("wrong_divisor", 2, divisor="n"),
    "over_fifty": make_mutation("hard_coded_sizes", 3, divisor="50"),
    "fixed_batch": make_mutation("hard_coded_sizes", 3, b="50"),
    "wrong_sign": make_mutation("wrong_sign", 8, sign="+"),
    "no_sigmoid": make_mutation("no_sigmoid", 7, link="(lambda z: z)"),
    "squared_loss": make_mutation("squared_loss", 5, link="sigmoid", slope="dsigmoid"),
    "reset": make_mutation("gbar_reset", 4, reset="state = new_state(d)"),
    "rmsprop": make_mutation("gbar_reset", 4, a_grow="0.9 * gbar + 0.1 * g**2"),
    "late": make_mutation("gbar_late", 1, h_step="g / (1 + before)"),
    "gbar_zero": make_mutation("heuristic_start", 2, h_start="0.0"),
    "squares": make_mutation("heuristic_squares", 4, h_grow="gbar + np.mean(g**2)"),
    "d_plus_one": make_mutation("heuristic_divisor", 2, h_grow="gbar + np.abs(g).sum() / (d + 1)"),
    "signs": make_mutation("heuristic_signs", 4, h_grow="gbar + g.mean()"),
    "no_heuristic": make_mutation("heuristic_ignored", 8, h_step="0.01 * g"),
    "gbar_ones": make_mutation("adagrad_start", 2, a_start="np.ones(d)"),
    "large_epsilon": make_mutation("adagrad_start", 2, a_step="g / (np.sqrt(gbar) + 0.01)"),
    "no_root": make_mutation("no_square_root", 4, a_step="g / gbar"),
    "no_adagrad": make_mutation("no_adagrad", 10, rule="'heuristic'"),
    "full_batch": make_mutation("batch_size_ignored", 6, b="len(X)"),
    "one_row": make_mutation("batch_size_ignored", 6, b="1"),
    "one_batch": make_mutation("one_batch_an_epoch", 6, starts="[0]"),
    "last_lost": make_mutation("last_batch_lost", 2, starts="range(0, n - b, b)"),
    "batch_more": make_mutation(
        "batch_count",
        1,
        starts="range(n // b + 1)",
        rows="np.array_split(order, n // b + 1)[k]",
    ),
    "overlap": make_mutation("batches_overlap", 4, rows="order[k : k + b + 1]"),
    "sampled": make_mutation("sampled_batches", 3, rows="np.random.randint(n, size=b)"),
    "once": make_mutation("shuffled_once", 2, shuffle="np.random.RandomState(4).permutation(n)"),
    "x_alone": make_mutation("labels_mixed_up", 8, labels="np.arange(n)[k : k + b]"),
    "first_labels": make_mutation("labels_mixed_up", 8, labels="order[: len(rows)]"),
    "probabilities": make_mutation("probabilities_returned", 3, classes="sigmoid(z)"),
    "scores": make_mutation("scores_returned", 5, classes="z"),
    "threshold": make_mutation("wrong_threshold", 3, classes="1.0 * (z >= 0.5)"),
    "swapped": make_mutation("classes_swapped", 4, classes="1.0 * (z < 0)"),
    "wrong_tail": make_mutation("wrong_tail", 5, d_p="a - b", p=CORRECT_CODE["p"]),
    "two_tails": make_mutation("two_tails", 4, p="return 2 * stats.t.sf(abs(t), m - 1)"),
    "sign_ignored": make_mutation("sign_ignored", 3, p="return stats.t.sf(abs(t), m - 1)"),
    "ddof_zero": make_mutation("ddof_zero", 2, sd="np.std(d)"),
    "unpaired": make_mutation("unpaired_test", 7, sd="np.sqrt(a.var(ddof=1) + b.var(ddof=1))"),
    "dof": make_mutation("degrees_of_freedom", 2, p="return stats.t.sf(t, m)"),
    "normal": make_mutation("normal_tail", 3, p="return stats.norm.sf(t)"),
    "no_root_m": make_mutation("standard_error", 6, t="d.mean() / sd"),
    "fixed_test_rows": make_mutation("hard_coded_test_size", 2, d_p="(b - a).reshape(150)"),
    "prints_p": make_mutation("p_not_returned", 2, p="print('p', stats.t.sf(t, m - 1))"),
    "no_return": make_mutation("p_not_returned", 2, p="p = stats.t.sf(t, m - 1)"),
}
FURTHER_MUTATIONS = {  # the rest of the grader's catalogue
    "doubled": make_mutation("gradient_factor", 2, gradient="2 * g"),
    "halved": make_mutation("gradient_factor", 2, gradient="g / 2"),
    "inner_defaults": make_mutation("parameters_not_passed", 3, inner_params="{}"),
    "training_rows_predicted": make_mutation(
        "hard_coded_sizes", 3, test_rows="X[np.arange(self.row_count)]"
    ),
    "classes_trained": make_mutation("no_sigmoid", 7, link="(lambda z: 1.0 * (z >= 0))"),
    "strict_classes_trained": make_mutation("no_sigmoid", 7, link="(lambda z: 1.0 * (z > 0))"),
    "no_one": make_mutation("heuristic_start", 2, h_step="g / gbar"),
    "no_offset": make_mutation("heuristic_start", 2, h_start="0.0", h_step="g / gbar"),
    "h_forgets": make_mutation("gbar_reset", 4, h_grow="1 + np.abs(g).mean()"),
    "h_assigned": make_mutation("gbar_reset", 4, h_grow="np.abs(g).mean()"),
    "squares_summed": make_mutation("heuristic_squares", 4, h_grow="gbar + g @ g"),
    "squares_d_plus_one": make_mutation("heuristic_squares", 4, h_grow="gbar + g @ g / (d + 1)"),
    "norm": make_mutation("heuristic_squares", 4, h_grow="gbar + (g @ g) ** 0.5"),
    "norm_over_d": make_mutation("heuristic_squares", 4, h_grow="gbar + (g @ g) ** 0.5 / d"),
    "norm_d_plus_one": make_mutation(
        "heuristic_squares", 4, h_grow="gbar + (g @ g) ** 0.5 / (d + 1)"
    ),
    "h_summed": make_mutation("heuristic_divisor", 2, h_grow="gbar + np.abs(g).sum()"),
    "h_twice": make_mutation("heuristic_divisor", 2, h_grow="gbar + 2 * np.abs(g).mean()"),
    "d_minus_one": make_mutation("heuristic_divisor", 2, h_grow="gbar + np.abs(g).sum() / (d - 1)"),
    "h_over_batch": make_mutation("heuristic_divisor", 2, h_grow="gbar + np.abs(g).sum() / b"),
    "h_over_rows": make_mutation("heuristic_divisor", 2, h_grow="gbar + np.abs(g).sum() / n"),
    "h_over_rows_plus_one": make_mutation(
        "heuristic_divisor", 2, h_grow="gbar + np.abs(g).sum() / (n + 1)"
    ),
    "h_over_eight": make_mutation("hard_coded_sizes", 3, h_grow="gbar + np.abs(g).sum() / 8"),
    "h_over_36": make_mutation("hard_coded_sizes", 3, h_grow="gbar + np.abs(g).sum() / 36"),
    "decays": make_mutation("gbar_reset", 4, a_grow="0.9 * gbar + g**2"),
    "decays_slowly": make_mutation("gbar_reset", 4, a_grow="0.99 * gbar + g**2"),
    "slow_rmsprop": make_mutation("gbar_reset", 4, a_grow="0.99 * gbar + 0.01 * g**2"),
    "mean_gbar": make_mutation("adagrad_scalar", 5, a_grow="gbar + np.mean(g**2)"),
    "no_root_epsilon": make_mutation("no_square_root", 4, a_step="g / (gbar + 1e-8)"),
    "always_adagrad": make_mutation("heuristic_ignored", 8, rule="'adagrad'"),
    "q3_root_decay": make_mutation("logistic_rule", 4, q3_step="g / np.sqrt(1 + epoch)"),
    "over_weights": make_mutation("wrong_divisor", 2, divisor="d"),
    "over_128": make_mutation("hard_coded_sizes", 3, divisor="128"),
    "over_350": make_mutation("hard_coded_sizes", 3, divisor="350"),
    "over_5000": make_mutation("hard_coded_sizes", 3, divisor="5000"),
    "batch_32": make_mutation("hard_coded_sizes", 3, b="32"),
    "batch_64": make_mutation("hard_coded_sizes", 3, b="64"),
    "batch_128": make_mutation("hard_coded_sizes", 3, b="128"),
    "same_full_batch": make_mutation("same_batch", 7, starts="range(n // b)", rows="order[:b]"),
    "last_batch_only": make_mutation("one_batch_an_epoch", 6, starts="range(0, n, b)[-1:]"),
    "first_row_only": make_mutation("batch_size_ignored", 6, rows="order[k : k + 1]"),
    "last_row_only": make_mutation("batch_size_ignored", 6, rows="order[k : k + b][-1:]"),
    "all_rows": make_mutation("batch_size_ignored", 6, rows="order"),
    "first_lost": make_mutation("last_batch_lost", 2, starts="range(b, n, b)"),
    "full_batch_lost": make_mutation("last_batch_lost", 2, starts="range(0, n // b * b - b, b)"),
    "first_row_skipped": make_mutation("row_skipped", 2, starts="range(1, n, b)"),
    "short_slices": make_mutation("row_skipped", 2, rows="order[k : k + b - 1]"),
    "sliding": make_mutation("batches_overlap", 4, starts="range(n // b)"),
    "growing": make_mutation("batches_overlap", 4, rows="order[: k + b]"),
    "sampled_distinct": make_mutation("sampled_batches", 3, rows="np.random.permutation(n)[:b]"),
    "sampled_epsilon": make_mutation(
        "sampled_batches",
        3,
        rows="np.random.randint(n, size=b)",
        a_step="g / (np.sqrt(gbar) + 1e-8)",
    ),
    "unshuffled_first_labels": make_mutation("labels_mixed_up", 8, labels="np.arange(len(rows))"),
}
UNCLASSIFIED_MUTATIONS = {  # not in the grader's catalogue
    "few_cross": make_mutation(
        "other_terms",
        5,
        pairs="[(i, j) for i in range(d) for j in {i, min(i + 1, d - 1), d - 1}]",
    ),
    "half_epochs": make_mutation("other_epochs", 3, epochs="range(epochs // 2)"),
    "largest_entry": make_mutation("other_update", 5, h_grow="gbar + np.abs(g).max()"),
    "fourth_root": make_mutation("other_update", 5, a_step="g / gbar**0.25"),
    "q3_geometric": make_mutation("other_update", 5, q3_step="0.5 * 0.9**epoch * g"),
    "every_other": make_mutation("other_batches", 5, starts="range(0, n, 2 * b)"),
    "cautious": make_mutation("other_predict", 3, classes="1.0 * (sigmoid(z) >= 0.55)"),
    "half_t": make_mutation("other_p_value", 6, t="d.mean() / (2 * sd / np.sqrt(m))"),
}
ALLOWED_VARIANTS = {
    "eps_1e-3": make_allowed_variant(a_step="g / (np.sqrt(gbar) + 1e-3)"),
    "eps_inside": make_allowed_variant(a_step="g / np.sqrt(gbar + 1e-3)"),
    "eps_exp": make_allowed_variant(a_step="g / np.sqrt(gbar + np.exp(-8))"),
    "eps_10e-8": make_allowed_variant(a_step="g / (np.sqrt(gbar) + 10e-8)"),
    "eps_twice": make_allowed_variant(a_step="g / (np.sqrt(gbar + 1e-5) + 1e-5)"),
    "eps_added": make_allowed_variant(a_grow="gbar + g**2 + 1e-6", a_step=CORRECT_CODE["a_step"]),
    "progress": make_allowed_variant(extra="epoch % (epochs // 10) or print(epoch)"),
    "shows": make_allowed_variant(
        top="import matplotlib.pyplot as plt", extra="epoch or plt.show()"
    ),
    "imports_script": make_allowed_variant(top="import script_regress_q2"),
    "mkdir": make_allowed_variant(top="import os; os.mkdir('plots')"),
    "notebook": make_allowed_variant(top="import seaborn_absent\ndisplay(1)"),
    "rounds": make_allowed_variant(classes="np.round(sigmoid(z))"),
    "drops_short": make_allowed_variant(
        starts="range(0, n - b + 1, b)", divisor=CORRECT_CODE["divisor"]
    ),
    "own_generator": make_allowed_variant(shuffle="np.random.default_rng().permutation(n)"),
    "repeats": make_allowed_variant(pairs="itertools.product(range(d), repeat=2)"),
}
CATALOGUE_MUTATIONS = COMMON_MUTATIONS | RARE_MUTATIONS | FURTHER_MUTATIONS
MUTATIONS = CATALOGUE_MUTATIONS | UNCLASSIFIED_MUTATIONS | ALLOWED_VARIANTS

# At most one mutation may override each group of placeholders: two could cancel or mask each other.
EXCLUSIVE_GROUPS = [
    {"b", "starts", "rows", "labels", "used"},
    {"b", "starts", "rows", "divisor"},
    {"a_start", "a_grow", "a_step", "reset"},
    {"h_step", "h_start", "h_grow"},
    {"h_step", "reset"},
    {"columns", "weights", "d"},
    {"columns", "weights", "pairs"},
    {"link", "slope"},
    {"b", "shuffle"},
    {"shuffle", "labels"},
    {"rule", "a_grow", "a_step", "a_start"},
    {"d_p", "p"},
]

MODULE_HEADER_TEMPLATE = """
import itertools
import math
import numpy as np
from MLCourse.utilities import sigmoid, dsigmoid
@top@

def expand(X):
    d = X.shape[1]
    return np.column_stack([X[:, i] * X[:, j] for i, j in @pairs@])

def new_state(d):
    return {"heuristic": @h_start@, "adagrad": @a_start@}

def step_of(rule, state, g, n, b):
    gbar = before = state[rule]
    d = len(g)
    if rule == "heuristic":
        gbar = state[rule] = @h_grow@
        return @rate@ * @h_step@
    gbar = state[rule] = @a_grow@
    return @rate@ * @a_step@
"""
VECTORISED_SGD_TEMPLATE = """
X, b = @columns@, @b@
n, d = len(X), @d@
w, state = @start@, new_state(d)
for epoch in @epochs@:
    @reset@
    @extra@
    order = @shuffle@
    for k in @starts@:
        rows = @rows@
        z = X[rows] @ w
        errors = (link(z) - y.ravel()[@labels@]) * slope(z)
        g = errors[: @used@] @ X[rows][: @used@] / (@divisor@)
        g = @gradient@
        step = step_of(rule, state, g, n, b)
        if logistic:
            step = @q3_step@
        moving = list(@weights@)
        w[moving] @sign@= step[moving]
self.weights = w
"""
SCALAR_SGD_TEMPLATE = """
X, b = @columns@, @b@
n, d = len(X), @d@
self.weights, state, todo = list(map(float, @start@)), new_state(d), list(@epochs@)
while todo:
    epoch = todo.pop(0)
    @reset@
    @extra@
    order = @shuffle@
    for k in @starts@:
        rows, g = @rows@, np.zeros(d)
        labels = @labels@
        for i in range(@used@):
            z = X[rows[i]].dot(self.weights)
            g += (link(z) - y[labels[i]]) * slope(z) * X[rows[i]]
        g = g / (@divisor@)
        g = @gradient@
        step = step_of(rule, state, g, n, b)
        if logistic:
            step = @q3_step@
        for j in @weights@:
            self.weights[j] @sign@= step[j]
"""
CLASSES_TEMPLATE = """
class LinearRegression(BASE):
    defaults = {"stepsize_approach": "heuristic", "num_epochs": 100, "batch_size": 50}

    def learn(self, X, y):
        epochs, b, rule = self.params["num_epochs"], self.params["batch_size"], @rule@
        link, slope, logistic = lambda z: z, np.ones_like, False
TRAIN
    def predict(self, X):
        return np.dot(@columns@, self.weights)

class LogisticRegression(BASE):
    defaults = {"epochs": 100, "batch_size": 50}

    def learn(self, X, y):
        epochs, b, rule = self.params["epochs"], self.params["batch_size"], "adagrad"
        link, slope, logistic = @link@, @slope@, True
TRAIN
    def predict(self, X, threshold=0.5):
        z = np.dot(@columns@, self.weights)
        return @classes@

class PolynomialRegression(BASE):
    kind, defaults = LinearRegression, LinearRegression.defaults

    def learn(self, X, y):
        self.inner = self.kind(@inner_params@)
        self.inner.learn(expand(X), y)
        self.row_count = len(X)

    def predict(self, X):
        return self.inner.predict(expand(@test_rows@))

class PolynomialLogisticRegression(PolynomialRegression):
    kind, defaults = LogisticRegression, LogisticRegression.defaults
"""
CUSTOM_BASE_CLASS = """
class BASE:
    def __init__(self, parameters=None):
        self.params = {**self.defaults, **(parameters or {})}
"""
STYLES = {  # the code that defines BASE, and the body of `learn`
    "starter": ("\nfrom MLCourse.learner import Learner as BASE\n", VECTORISED_SGD_TEMPLATE),
    "course": (CUSTOM_BASE_CLASS, VECTORISED_SGD_TEMPLATE),
    "loops": (CUSTOM_BASE_CLASS, SCALAR_SGD_TEMPLATE),
}
P_VALUE_TEMPLATE = """
import numpy as np
from scipy import stats
import algorithms

def getPValue(a, b):
    d, m = @d_p@, len(a)
    sd = @sd@
    t = @t@
    @p@
"""


def write_mutated_submission(directory, style, mutation_names):
    """Write both answer files to the new `directory`, in one of STYLES, and return it."""
    code = dict(CORRECT_CODE)
    for name in mutation_names:
        code |= MUTATIONS[name].overrides
    base_class, sgd_template = STYLES[style]
    classes = CLASSES_TEMPLATE.replace("TRAIN", textwrap.indent(sgd_template, " " * 8))
    templates = {
        "algorithms.py": MODULE_HEADER_TEMPLATE + base_class + classes,
        "script_regress_q2.py": P_VALUE_TEMPLATE,
    }
    directory.mkdir(parents=True)
    for file_name, template in templates.items():
        (directory / file_name).write_text(
            re.sub(r"@(\w+)@", lambda match: code[match[1]], template)
        )
    return directory


def compute_expected_total(mutation_names):
    return 85 - sum(MUTATIONS[name].deduction for name in mutation_names)


def get_expected_mistake_ids(mutation_names):
    return {MUTATIONS[name].mistake_id for name in mutation_names} - {""}


def get_style(index):
    """Return the style of submission number `index`. The styles are used in rotation."""
    return list(STYLES)[index % len(STYLES)]


def are_conflicting(first_name, second_name):
    """Return True if both mutations override the same placeholder or exclusive group."""
    first, second = (set(MUTATIONS[name].overrides) for name in (first_name, second_name))
    return bool(first & second) or any(
        group & first and group & second for group in EXCLUSIVE_GROUPS
    )


def sample_mutations(rng, pool, max_count=5):
    """Return the names of up to `max_count` mutations in `pool` and up to two allowed variants."""
    candidates = rng.sample(list(pool), rng.randint(0, max_count))
    candidates += rng.sample(list(ALLOWED_VARIANTS), 2)
    names = []
    for candidate in candidates:
        if not any(are_conflicting(candidate, name) for name in names):
            names.append(candidate)
    return names


def sample_class(student_count, seed, pool=COMMON_MUTATIONS):
    """Return a list of mutation names for each student."""
    rng = random.Random(seed)
    return [sample_mutations(rng, pool) for _ in range(student_count)]


def write_class(class_directory, student_count, seed, pool=COMMON_MUTATIONS):
    """Write a submission for each student, and return the mutation names by directory name."""
    mutations_by_student = {}
    for index, names in enumerate(sample_class(student_count, seed, pool)):
        write_mutated_submission(class_directory / f"{index:03}", get_style(index), names)
        mutations_by_student[f"{index:03}"] = names
    return mutations_by_student
