"""Variants of the fixture submissions, and functions that grade them and read the results.

The fixtures were written independently of the reference solution. A variant is one text
replacement in the "vectorised" fixture, with the result that the grader should give.
"""

import re
import shutil
import sys
from typing import NamedTuple

from grading.checker import parts
from grading.checker.process import DEFAULT_START_METHOD
from grading.scoring.grader import Grader
from grading.scoring.rubric import load_rubric
from grading.scoring.session import GradingSession
from grading.starter import bundle
from grading.submissions import discovery
from tests.helpers.processes import ROOT, run_command

SUBMISSIONS = ROOT / "tests" / "fixtures" / "submissions"
AUTOGRADED_PART_NAMES = ["1a", "1b", "1c", "2c", "3a", "3b"]
SGD_PARTS = "1a 1b 1c 3a 3b"
ADAGRAD_PARTS = "1c 3a 3b"
# Lines of the "vectorised" fixture that several variants replace
SHUFFLE_LINE = "order = np.random.permutation(n)"
BATCH_LINE = "rows = order[start : start + size]"
P_VALUE_LINE = "d = errorBaseLine - errorLearner"


class CorrectVariant(NamedTuple):
    old: str
    new: str
    remark_substring: str = ""  # expected in the remark on the allowed variant, if there is one


class MistakenVariant(NamedTuple):
    old: str
    new: str
    failing_parts: str  # space-separated
    mistake_id: str


class UnscoredVariant(NamedTuple):
    old: str
    new: str
    affected_parts: str  # space-separated


# Implementations that the handout allows
CORRECT = {
    "own_generator": CorrectVariant("np.random.permutation", "np.random.default_rng().permutation"),
    "seeds_itself": CorrectVariant("n, d = X.shape", "n, d = X.shape; np.random.seed(42)"),
    "single_precision": CorrectVariant(
        "n, d = X.shape", "n, d = X.shape; X = X.astype(np.float32)"
    ),
    "epsilon_inside": CorrectVariant("np.sqrt(total)", "np.sqrt(total + 1e-5)", "epsilon"),
    "epsilon_between": CorrectVariant("np.sqrt(total)", "np.sqrt(total + 3e-6)", "epsilon"),
    "epsilon_outside": CorrectVariant("np.sqrt(total)", "(np.sqrt(total) + 1e-5)", "epsilon"),
    "two_uncommon_epsilons": CorrectVariant("np.sqrt(total)", "(np.sqrt(total + 3e-5) + 2e-4)"),
    "drops_short_batch": CorrectVariant(
        "range(0, n, size)", "range(0, n // size * size, size)", "dropped"
    ),
    "even_batches": CorrectVariant(
        BATCH_LINE, "rows = np.array_split(order, -(-n // size))[start // size]", "even"
    ),
    "short_batch_first": CorrectVariant(
        "range(0, n, size)", "reversed(range(0, n, size))", "of its own"
    ),
    "filled_at_random": CorrectVariant(
        BATCH_LINE,
        f"{BATCH_LINE}; rows = np.append(rows, np.random.choice(n, min(n, size) - len(rows)))",
    ),
    "tests_at_the_bottom": CorrectVariant(
        "for _ in range(epochs):",
        "done = 0\n    while (done := done + 1) != 1 + (epochs or np.inf):",
    ),
    "needs_scaled_features": CorrectVariant(
        "n, d = X.shape", "n, d = X.shape; assert abs(X).max() <= 1"
    ),
    "repeated_terms": CorrectVariant("range(i + 1)", "range(d)", "repeated"),
    "generator": CorrectVariant(
        "for start in range(0, n, size):", "for start in (k for k in range(n) if k % size == 0):"
    ),
    "while_true": CorrectVariant(
        "for _ in range(epochs):",
        "done = 0\n    while True:\n        if (done := done + 1) > epochs:\n            break",
    ),
    "flat_loop": CorrectVariant(
        "for _ in range(epochs):\n        order = np.random.permutation(n)\n"
        "        for start in range(0, n, size):",
        "for start in list(range(0, n, size)) * epochs:\n"
        "        order = order if start else np.random.permutation(n)\n        if True:",
    ),
    "keeps_losses": CorrectVariant(
        "    return w", "    for e in range(epochs):\n        print(e)\n    return w"
    ),
    "any_start_in_q3": CorrectVariant(
        "w = np.zeros(d)",
        "w = np.random.default_rng().normal(size=d) * link(0)",
        "start",
    ),
    "needs_rows": CorrectVariant("n, d = X.shape", "n, d = X.shape; X[20]"),
    "needs_both_classes": CorrectVariant("n, d = X.shape", "n, d = X.shape; assert np.ptp(y)"),
    "epsilon_at_the_limit": CorrectVariant("np.sqrt(total)", "np.sqrt(total + 1e-3)", "epsilon"),
    "epochs_from_a_generator": CorrectVariant(
        "def train(",
        "def train(X, y, link, epochs, size, adagrad):\n"
        "    w, state = np.zeros(X.shape[1]), np.random.get_state()\n"
        "    def run(k):\n"
        "        np.random.set_state(state)\n"
        "        return _train(X, y, link, k + 1, size, adagrad)\n"
        "    for w in map(run, range(epochs)):\n"
        "        pass\n"
        "    return w\n\n"
        "def _train(",
    ),
    "sleeps": CorrectVariant("    return w", "    __import__('time').sleep(1); return w"),
    "draws": CorrectVariant(
        "    return w",
        "    import matplotlib.pyplot as p; p.figure(); p.plot(w); p.savefig('w.png'); return w",
    ),
    "prints": CorrectVariant(SHUFFLE_LINE, SHUFFLE_LINE + "; print('\\x1b[2J\\u2603')"),
    "writes_files": CorrectVariant(
        "    return w", "    open(__file__ + '.log', 'w').close(); return w"
    ),
    "rounds_p": CorrectVariant(
        "return 1 - utilities.cdfTStudent(t, len(d) - 1)",
        "return round(1 - utilities.cdfTStudent(t, len(d) - 1), 4)",
    ),
    "imports_pyplot": CorrectVariant(
        "def getPValue", "import matplotlib.pyplot as plt\ndef getPValue"
    ),
    "no_main_guard": CorrectVariant(
        "def getPValue", "import seaborn_x\nopen('absent.csv')\ndef getPValue"
    ),
}
# Mistakes that are in the grader's catalogue
MISTAKEN = {
    "bias": MistakenVariant(
        "def features(self, X):\n        return X",
        "def features(self, X):\n        return X[:, :-1]",
        "1a 1c 3a",
        "bias_dropped",
    ),
    "summed": MistakenVariant(" / len(rows)", "", SGD_PARTS, "gradient_summed"),
    "nominal_size": MistakenVariant("/ len(rows)", "/ size", SGD_PARTS, "wrong_divisor"),
    "over_all_rows": MistakenVariant("/ len(rows)", "/ n", SGD_PARTS, "wrong_divisor"),
    "over_fifty": MistakenVariant("/ len(rows)", "/ 50", SGD_PARTS, "hard_coded_sizes"),
    "reset": MistakenVariant(
        SHUFFLE_LINE,
        SHUFFLE_LINE + "; total = np.zeros(d) if adagrad else 1.0",
        SGD_PARTS,
        "gbar_reset",
    ),
    "gbar_zero": MistakenVariant("else 1.0", "else 0.0", "1a 1b", "heuristic_start"),
    "gbar_ones": MistakenVariant(
        "np.zeros(d) if adagrad", "np.ones(d) if adagrad", ADAGRAD_PARTS, "adagrad_start"
    ),
    "epsilon_too_large": MistakenVariant(
        "np.sqrt(total)", "np.sqrt(total + 2e-3)", ADAGRAD_PARTS, "adagrad_start"
    ),
    "returns_in_the_loop": MistakenVariant(
        "    return w", "        return w", SGD_PARTS, "one_epoch"
    ),
    "stops_early": MistakenVariant(
        "    return w",
        "        if _ > 4 + np.abs(X[:, 0] @ y) % 9: break\n    return w",
        SGD_PARTS,
        "early_stop",
    ),
    "squares": MistakenVariant("np.mean(np.abs(g))", "np.mean(g**2)", "1a 1b", "heuristic_squares"),
    "norm_summed": MistakenVariant(
        "np.mean(np.abs(g))", "np.sum(np.abs(g))", "1a 1b", "heuristic_divisor"
    ),
    "no_root": MistakenVariant("np.sqrt(total)", "total", ADAGRAD_PARTS, "no_square_root"),
    "full_batch": MistakenVariant(
        "n, d = X.shape", "n, d = X.shape; size = n", SGD_PARTS, "batch_size_ignored"
    ),
    "one_row": MistakenVariant(
        "n, d = X.shape", "n, d = X.shape; size = 1", SGD_PARTS, "batch_size_ignored"
    ),
    "no_shuffle": MistakenVariant(SHUFFLE_LINE, "order = np.arange(n)", SGD_PARTS, "no_shuffle"),
    "one_shuffle": MistakenVariant(
        SHUFFLE_LINE, SHUFFLE_LINE + " if _ == 0 else order", SGD_PARTS, "shuffled_once"
    ),
    "x_alone": MistakenVariant("y[rows]", "y[start : start + size]", SGD_PARTS, "labels_mixed_up"),
    "first_labels": MistakenVariant(
        "y[rows]", "y[order[: len(rows)]]", SGD_PARTS, "labels_mixed_up"
    ),
    "no_cross": MistakenVariant("range(i + 1)", "{i, d - 1}", "1b 3b", "no_cross_terms"),
    "probabilities": MistakenVariant(
        "utils.threshold_probs(utils.sigmoid(",
        "(utils.sigmoid(",
        "3a 3b",
        "probabilities_returned",
    ),
    "fixed_epochs": MistakenVariant("range(epochs)", "range(100)", SGD_PARTS, "hard_coded_sizes"),
    "fixed_rows": MistakenVariant(
        "n, d = X.shape",
        "n, d = (350 if link(0) == 0 else 5000), X.shape[1]",
        SGD_PARTS,
        "hard_coded_sizes",
    ),
    "smaller_steps": MistakenVariant("w = w - g /", "w = w - 0.9 * g /", SGD_PARTS, "step_factor"),
    "random_start": MistakenVariant(
        "w = np.zeros(d)",
        "w = 0.05 * np.random.randn(d)",
        "1a 1b 1c",
        "weights_start",
    ),
    "with_replacement": MistakenVariant(
        BATCH_LINE, "rows = np.random.randint(n, size=size)", SGD_PARTS, "sampled_batches"
    ),
    "y_apart": MistakenVariant(
        SHUFFLE_LINE, SHUFFLE_LINE + "; y = np.random.permutation(y)", SGD_PARTS, "labels_mixed_up"
    ),
    "last_row_only": MistakenVariant(
        BATCH_LINE, BATCH_LINE + "[-1:]", SGD_PARTS, "batch_size_ignored"
    ),
    "fixed_while": MistakenVariant(
        "for _ in range(epochs):",
        "done = 0\n    while (done := done + 1) <= 30:",
        SGD_PARTS,
        "hard_coded_sizes",
    ),
    "returns_both": MistakenVariant("len(d) - 1)", "len(d) - 1), t", "2c", "p_not_returned"),
    "wrong_tail": MistakenVariant("return 1 - ", "return ", "2c", "wrong_tail"),
    "two_tails": MistakenVariant(
        "return 1 - utilities.cdfTStudent(t,",
        "return 2 * utilities.cdfTStudent(-abs(t),",
        "2c",
        "two_tails",
    ),
    "ddof_zero": MistakenVariant("ddof=1", "ddof=0", "2c", "ddof_zero"),
    "unpaired": MistakenVariant(
        P_VALUE_LINE,
        "from scipy import stats; "
        "return stats.ttest_ind(errorBaseLine, errorLearner, alternative='greater').pvalue",
        "2c",
        "unpaired_test",
    ),
    "fixed_test_rows": MistakenVariant(
        P_VALUE_LINE,
        "d = (errorBaseLine - errorLearner).reshape(150)",
        "2c",
        "hard_coded_test_size",
    ),
}
# Unclassified mistakes: the grader can identify only the component that is incorrect
UNCLASSIFIED = {
    "weight_decay": MistakenVariant(
        "/ len(rows)", "/ len(rows) + 0.05 * w", SGD_PARTS, "other_update"
    ),
    "slowing_rmsprop": MistakenVariant(
        "total + g**2", "0.8 * total + g**2", ADAGRAD_PARTS, "other_update"
    ),
    "largest_entry": MistakenVariant(
        "np.mean(np.abs(g))", "np.max(np.abs(g))", "1a 1b", "other_update"
    ),
    "stops_at_five": MistakenVariant(
        "range(epochs)", "range(min(epochs, 5))", SGD_PARTS, "other_epochs"
    ),
    "short_batch_twice": MistakenVariant(
        "range(0, n, size)",
        "[*range(0, n, size), *[n - n % size] * (n > size and n % size > 0)]",
        SGD_PARTS,
        "other_batches",
    ),
    "holds_out_a_tenth": MistakenVariant(
        "n, d = X.shape", "n, d = X.shape; n -= n // 10", SGD_PARTS, "other_batches"
    ),
    "doubled_terms": MistakenVariant(
        "X[:, i] * X[:, j] for",
        "X[:, i] * X[:, j] * (1 + (i != j) / 2) for",
        "1b 3b",
        "other_terms",
    ),
    "cubic_terms": MistakenVariant(
        "X[:, i] * X[:, j] for", "X[:, i] ** 2 * X[:, j] for", "1b 3b", "other_terms"
    ),
    "threshold": MistakenVariant(
        "super().predict(X)))",
        "super().predict(X)), threshold=0.55)",
        "3a 3b",
        "other_predict",
    ),
    "median": MistakenVariant("np.mean(d)", "np.median(d)", "2c", "other_p_value"),
}
# Code that runs but does not attempt the task: the affected parts get 0 points
NO_ATTEMPT = {
    "never_learns": UnscoredVariant("    return w", "    return np.random.rand(d)", SGD_PARTS),
    "the_mean": UnscoredVariant("    return w", "    return np.eye(d)[-1] * y.mean()", SGD_PARTS),
    "copied_p_value": UnscoredVariant(P_VALUE_LINE, "return float(0.0423)", "2c"),
}
# Code that cannot be evaluated: the affected parts need manual grading
NEEDS_MANUAL_GRADING = {
    "always_one": UnscoredVariant("utils.sigmoid(super().predict(X))", "np.ones(len(X))", "3a 3b"),
    "closed_form": UnscoredVariant(
        "    return w", "    return np.linalg.lstsq(X, y, rcond=None)[0]", SGD_PARTS
    ),
    "syntax_error": UnscoredVariant("def expand(X):", "def expand(X)", SGD_PARTS),
    "raises": UnscoredVariant("d = X.shape[1]", "d = X.shape[2]", "1b 3b"),
    "exits": UnscoredVariant(P_VALUE_LINE, "raise SystemExit(0)", "2c"),
    "dies": UnscoredVariant(P_VALUE_LINE, "import os; os._exit(0)", "2c"),
    "returns_nan": UnscoredVariant("return 1 - ", "return np.nan - ", "2c"),
    "uses_solution_function": UnscoredVariant(
        "return expand(X)", "return utils.polynomial_terms(X, 2)", "1b 3b"
    ),
}


def write_submission(directory, *edits, style="vectorised"):
    """Copy the fixture `style` to `directory`, apply each (old, new, ...) edit, and return it."""
    shutil.copytree(SUBMISSIONS / style, directory, ignore=shutil.ignore_patterns("__pycache__"))
    for old, new, *_ in edits:
        [path] = [path for path in directory.glob("*.py") if old in path.read_text()]
        path.write_text(path.read_text().replace(old, new))
    return directory


def grade_directory(class_directory, seed=0, assignment=parts.ASSIGNMENT_3):
    """Grade each subdirectory in a new GradingSession, and return the results by directory name.

    For a single submission, the `grade_submission` fixture is faster.
    """
    names = sorted(path.name for path in class_directory.iterdir())
    submissions = [discovery.load_submission(class_directory / name) for name in names]
    with (
        bundle.create_supplied_directory(parts.ASSIGNMENT_3, load_rubric()) as supplied_directory,
        GradingSession(supplied_directory, 10, DEFAULT_START_METHOD) as session,
    ):
        grader = Grader(session.launcher, assignment, load_rubric(), seed)
        evaluator_pool = session.evaluator_pool if len(names) > 1 else None
        results = session.map_submissions(
            lambda staged: grader.grade_submission(staged, evaluator_pool), submissions
        )
        return dict(zip(names, results, strict=True))


def get_mistake_ids(result):
    return {
        mistake.mistake_id for part in result.part_results.values() for mistake in part.mistakes
    }


def get_part_statuses(result):
    """Return (part name, status) for each part of the SubmissionResult."""
    return [(name, part.status) for name, part in result.part_results.items()]


def get_parts_with_status(result, status):
    """Return the space-separated names of the parts that have `status`."""
    return " ".join(name for name, part in result.part_results.items() if part.status == status)


def get_parts_needing_review(result):
    """Return the space-separated names of the parts that have a review request."""
    return " ".join(name for name, part in result.part_results.items() if part.review_request)


def build_grade_command(*arguments):
    return [sys.executable, str(ROOT / "grade.py"), *map(str, arguments)]


def run_grade(cwd, *arguments, **environment):
    """Run grade.py in a subprocess, and return its CommandResult."""
    return run_command(build_grade_command(*arguments), cwd, **environment)


def get_failed_parts(output, submission_name):
    """Return the space-separated names of the parts that grade.py did not print as passing."""
    pattern = rf"^{re.escape(submission_name)} (\d\w): (\w+)"
    statuses = re.findall(pattern, output.stdout, re.MULTILINE)
    assert [part_name for part_name, _ in statuses] == AUTOGRADED_PART_NAMES
    return " ".join(part_name for part_name, status in statuses if status != "pass")


def get_printed_total(output, submission_name):
    return float(output.get_line_after(f"{submission_name} total: ").split("/")[0])


def snapshot_directory(root):
    """Return each path below `root` with its bytes, or with False if it is a directory."""
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}
