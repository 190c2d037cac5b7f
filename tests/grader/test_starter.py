"""Building the starter: it must contain no answer, and a doubtful build must write nothing."""

import ast
import re

import pytest

from grading.checker.parts import ASSIGNMENT_3, ASSIGNMENTS, HOMEWORK_1
from grading.starter import builder
from MLCourse.checks import InputError
from tests.helpers.processes import ROOT, run_python
from tests.helpers.projects import copy_project
from tests.helpers.sampling import mark_exhaustive_except
from tests.helpers.starter_answers import fill_stubs
from tests.helpers.submission_variants import run_grade, write_submission

# Listed from the handouts, independently of the table in parts.py
ANSWER_FUNCTIONS = """
    Heuristic.__init__ Heuristic.step AdaGrad.__init__ AdaGrad.step SGDLearner.sgd
    LinearRegression.learn LinearRegression.predict polynomial_terms PolynomialRegression.learn
    PolynomialRegression.predict LogisticRegression.learn LogisticRegression.predict_proba
    PolynomialLogisticRegression.learn PolynomialLogisticRegression.predict_proba
    LeastSquaresPolynomial.learn LeastSquaresPolynomial.predict ridge_path
    BatchLogisticRegression.learn BatchLogisticRegression.predict_proba
    state_hypotheses checkforPrerequisites getPValue"""
SOLUTION_ONLY_STRINGS = [
    "self.gbar",
    "self.rng.permutation",
    "combinations_with",
    "mu1",
    "shapiro",
    "compute_t_statistic",
    "compute_upper_tail(",
    "expit",
    "NewtonBasis",
    "compute_truncated_svd",
    "minimise_logistic_loss",
    "Cochran",
]
PARTS_FILE = "grading/checker/parts.py"
LEAKED_FUNCTION = (
    "def old_step(self, g):\n    self.gbar += g * g\n    return g / np.sqrt(self.gbar)\n"
)
GBAR_COMMENT = "        # Part 1a: set up gbar.\n"

# name: (the (file, old, new) edit of the project, a substring of the expected error)
INVALID_EDITS = {
    "incorrect_formula": (
        ("algorithms.py", "g / (1 + self.gbar)", "g / self.gbar"),
        "itself fails part 1a",
    ),
    "renamed_answer": (("algorithms.py", "polynomial_terms", "expand"), "has no polynomial_terms"),
    "statement_in_comment": (
        ("algorithms.py", GBAR_COMMENT, GBAR_COMMENT + "        # self.gbar = 1\n"),
        "code in a comment",
    ),
    "formula_in_comment": (
        ("algorithms.py", "set up gbar.", "was g / (1 + gbar)"),
        "code in a comment",
    ),
    "call_in_comment": (
        ("algorithms.py", GBAR_COMMENT, GBAR_COMMENT + "        # np.ones(d)\n"),
        "code in a comment",
    ),
    "statement_in_docstring": (
        ("algorithms.py", GBAR_COMMENT, '        """gbar = 1"""\n' + GBAR_COMMENT),
        "or a docstring",
    ),
    "formula_in_docstring": (
        ("algorithms.py", "for each of the d weights.", "per weight. Returns g / np.sqrt(gbar)"),
        "code in a docstring",
    ),
    "formula_in_default_argument": (
        ("algorithms.py", "step(self, g: Array)", "step(self, g: Array, f=lambda g, s: g / s)"),
        "code in a signature",
    ),
    "unlisted_learner": (
        ("script_regress_q1.py", "(algs.Regressor, {})", "(algs.RidgeRegression, {})"),
        "script_regress_q1.py fails in it: AttributeError",
    ),
    "statement_in_supplied_comment": (
        ("utilities.py", "def dsigmoid", "# w -= eta * g\ndef dsigmoid"),
        "utilities.py has code",
    ),
    "answer_line_in_supplied_file": (
        (
            "utilities.py",
            "    return z\n",
            "    return z\n    g = (link(Xb.dot(w)) - yb).dot(Xb) / len(yb)\n",
        ),
        "a line of an answer",
    ),
    "answer_function_in_supplied_file": (
        ("utilities.py", "def dsigmoid", f"{LEAKED_FUNCTION}\n\ndef dsigmoid"),
        "a line of an answer",
    ),
    "statement_in_supplied_string": (
        ("utilities.py", "def dsigmoid", 'OLD = """\nw = w - g\n"""\ndef dsigmoid'),
        "has code",
    ),
    "diagnosis_file_listed": (
        (
            "grading/starter/checker_package.py",
            '    "cli.py",\n',
            '    "cli.py",\n    "../diagnosis/reference_homework.py",\n',
        ),
        "its directory holds answers",
    ),
    "solution_file_listed": (
        (PARTS_FILE, '"linalg.py",', '"linalg.py", "solution/solvers.py",'),
        "its directory holds answers",
    ),
    "missing_instructions": (
        ("algorithms.py", "# Part 1a: set up", "# Exercise 1a: set up"),
        'begins "# Part 1a"',
    ),
    "unlisted_import": (
        (
            "script_regress_q2.py",
            "    if len(results.paired_errors)",
            "    scipy.stats.ttest_rel([], [])\n    if len(results.paired_errors)",
        ),
        "uses scipy, which students are not given",
    ),
    "unlisted_method": (
        (
            "algorithms.py",
            "        return np.full(len(X), self.weights[0])\n",
            "        return self._affine(X)\n\n    def _affine(self, X):\n        return X\n",
        ),
        "uses MeanPredictor._affine, which students are not given",
    ),
    "unlisted_type_alias": (
        (
            "algorithms.py",
            "def polynomial_terms(X: Array",
            "type Matrix = Array\n\n\ndef polynomial_terms(X: Matrix",
        ),
        "uses Matrix, which students are not given",
    ),
    "unlisted_file": ((PARTS_FILE, '"linalg.py",', ""), "cannot import name 'linalg'"),
}
# Each case runs a build, so by default there is about one case for each stage that can reject it.
SAMPLED_INVALID_EDITS = [
    "incorrect_formula",
    "answer_line_in_supplied_file",
    "diagnosis_file_listed",
    "solution_file_listed",
    "unlisted_import",
    "unlisted_learner",
    "formula_in_default_argument",
]


def parse_function_bodies(path):
    """Return the statements after the docstring of each function and method, by qualified name."""
    bodies = {}
    for top_node in ast.parse(path.read_text()).body:
        is_class = isinstance(top_node, ast.ClassDef)
        for node in top_node.body if is_class else [top_node]:
            if isinstance(node, ast.FunctionDef):
                name = f"{top_node.name}.{node.name}" if is_class else node.name
                bodies[name] = node.body[1:] if ast.get_docstring(node) else node.body
    return bodies


def read_files(directory):
    """Return the bytes of each file by relative path, except the .npz file."""
    paths = [path for path in directory.rglob("*") if path.is_file() and path.suffix != ".npz"]
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def build_edited_starter(tmp_path, *edits):
    """Copy the project to tmp_path/project with `edits`, and run --starter into tmp_path/out."""
    project_directory = copy_project(tmp_path / "project", *edits)
    return run_python(project_directory, "grade.py", "--starter", tmp_path / "out")


@pytest.fixture(params=ASSIGNMENTS, ids=lambda assignment: assignment.title)
def any_starter(request, get_starter):
    return get_starter(request.param)


def test_every_answer_function_is_a_stub_in_exactly_one_starter(get_starter):
    bodies = parse_function_bodies(get_starter(ASSIGNMENT_3) / "algorithms.py")
    bodies |= parse_function_bodies(get_starter(ASSIGNMENT_3) / "script_regress_q2.py")
    homework_bodies = parse_function_bodies(get_starter(HOMEWORK_1) / "algorithms.py")
    assert not bodies.keys() & homework_bodies.keys()
    for name in ANSWER_FUNCTIONS.split():
        [statement] = (bodies | homework_bodies)[name]
        assert re.fullmatch(r"raise NotImplementedError\('\w\w'\)", ast.unparse(statement))


@pytest.mark.parametrize(
    ("assignment", "pattern"),
    [
        (ASSIGNMENT_3, r"_p\d|problem\d|dataset4|homework|crossvalidation"),
        (HOMEWORK_1, r"_q\d|susy|admissions|p_value|epochs|comparison"),
    ],
)
def test_starter_has_no_file_of_the_other_assignment(get_starter, assignment, pattern):
    paths = read_files(get_starter(assignment))
    assert [path for path in paths if re.search(pattern, str(path))] == []


def test_readme_gives_the_marks_of_each_part(get_starter):
    text = "".join((get_starter(item) / "README.md").read_text() for item in ASSIGNMENTS)
    marks = " ".join(map("=".join, re.findall(r"^### (\w\w) \((\d+) marks\)", text, re.MULTILINE)))
    assert marks == "1a=20 1b=20 1c=10 2a=5 2b=10 2c=15 3a=15 3b=5 P1=10 P2=10 P4=10"


def test_starter_contains_no_solution_code(any_starter):
    assert not (any_starter / "MLCourse/solution").exists()
    paths = [path for path in any_starter.rglob("*") if path.suffix in (".py", ".md")]
    text = "\n".join(path.read_text() for path in paths)
    assert [string for string in SOLUTION_ONLY_STRINGS if string in text] == []
    assert not re.search(r"if .*args\.(exact|weights)", text)
    assert "triu" not in text  # np.triu_indices is another answer to part 1b


def test_solution_only_strings_occur_in_the_solution():
    """After a rename, a stale string would make the previous test pass vacuously."""
    paths = [ROOT / "algorithms.py", ROOT / "script_regress_q2.py"]
    text = "\n".join(path.read_text() for path in [*paths, *ROOT.glob("MLCourse/solution/*.py")])
    assert [string for string in SOLUTION_ONLY_STRINGS if string not in text] == []


def test_only_files_with_answers_or_solution_flags_differ(starter_directory):
    copied_files = {
        path: content
        for path, content in read_files(starter_directory).items()
        if path.suffix == ".py" and (ROOT / path).exists()
    }
    assert len(copied_files) > 25
    changed_names = [
        path.name for path, content in copied_files.items() if content != (ROOT / path).read_bytes()
    ]
    assert sorted(changed_names) == [
        "algorithms.py",
        "comparison.py",
        "flags.py",
        "script_classify_q3.py",
        "script_regress_q1.py",
        "script_regress_q2.py",
    ]


def test_starter_contains_no_real_data(any_starter):
    names = [path.name for path in (any_starter / "datasets").iterdir()]
    assert [name for name in names if "synthetic" not in name] == ["download.py"]


def test_unmodified_starter_gets_zero_points(grade_submission, starter_copy):
    assert grade_submission(starter_copy).total_points == 0


def test_existing_starter_is_not_overwritten(starter_copy):
    assert run_grade(starter_copy.parent, "--starter", starter_copy.name).status == 2


def test_new_manual_part_appears_in_the_starter_and_the_review_page(tmp_path):
    new_answer = 'def explain():\n    # Part 3c: say why.\n    print("Because.")\n\n\n'
    new_part = '    Part("3c", ALGORITHMS_FILE, ("explain",), "manual"),\n'
    part_p2 = '    Part(\n        "P2",'
    output = build_edited_starter(
        tmp_path,
        ("algorithms.py", "# Homework 1\n", new_answer + "# Homework 1\n"),
        (PARTS_FILE, part_p2, new_part + part_p2),
        ("grading/rubric.ini", "3b = 5\n", "3b = 5\n3c = 5\n"),
    )
    assert output.status == 0, output.stderr
    assert 'NotImplementedError("3c")' in (tmp_path / "out/algorithms.py").read_text()
    assert "### 3c (5 marks)" in (tmp_path / "out/README.md").read_text()
    flags = "--review", "page", "--standin", "--num_epochs", 2
    output = run_python(tmp_path / "project", "grade.py", write_submission(tmp_path / "a"), *flags)
    assert output.status == 0, output.stderr
    [data_path] = tmp_path.glob(f"project/page/students/{'?' * 16}.js")
    assert '"3c": {"location"' in data_path.read_text()


def test_learners_of_the_manual_run_in_the_starter(tmp_path):
    section = (ROOT / "docs" / "reference.md").read_text().split("### Adding a step")[1]
    classes, entries = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    last_entry = "poly_adagrad),\n"
    output = build_edited_starter(
        tmp_path,
        ("algorithms.py", "# Homework 1\n", f"{classes}\n# Homework 1\n"),
        ("script_regress_q1.py", last_entry, last_entry + entries),
        (PARTS_FILE, '"STEPSIZES",', '"STEPSIZES", "Adam", "NearestNeighbours",'),
    )
    assert output.status == 0, output.stderr
    errors = run_python(fill_stubs(tmp_path / "out"), "script_regress_q1.py", "--no_plots").errors
    for name in "Linear Regression Adam", "Nearest Neighbours":
        assert float(errors[name]) < float(errors["Mean Predictor"])


def test_unlisted_code_and_files_do_not_change_the_starter(tmp_path, starter_directory):
    commented_function = "".join(f"# {line}\n" for line in LEAKED_FUNCTION.splitlines())
    self_test = 'if __name__ == "__main__":\n    assert Heuristic(1).gbar == 1\n'
    insertions = {  # in algorithms.py: the text to find, and the text to insert before it
        "class SGDLearner": f"{LEAKED_FUNCTION}\n\n",
        "class AdaGrad": commented_function,
        "def ridge_path": f'"""{LEAKED_FUNCTION}"""\n\n\n',
        "class BatchLogisticRegression": f"{self_test}\n\n",
        "        w = np.zeros(d)\n": "# at the margin: self.gbar\n",
        "class Regressor": "    step = lambda self, g: g / (1 + self.gbar)\n\n\n",
    }
    signature_end = "bool) -> tuple[Array, Array]:"
    main_call = "    console.run_main(main)"
    output = build_edited_starter(
        tmp_path,
        *(("algorithms.py", anchor, text + anchor) for anchor, text in insertions.items()),
        ("algorithms.py", signature_end, f"{signature_end}  # X'X"),
        ("algorithms.py", "import scipy\n", "import scipy\nfrom numpy.linalg import pinv\n"),
        ("script_regress_q2.py", main_call, f"    compute_upper_tail(1, 2)\n{main_call}"),
        ("MLCourse/solution_old/steps.py", "", LEAKED_FUNCTION),
        ("MLCourse/solvers_backup.py", "", LEAKED_FUNCTION),
        ("datasets/synthetic_answers.txt", "", LEAKED_FUNCTION),
        ("grading/starter/templates/solution.py", "", LEAKED_FUNCTION),
        ("grading/checker/solution.py", "", LEAKED_FUNCTION),
    )
    assert output.status == 0, output.stderr
    assert read_files(tmp_path / "out") == read_files(starter_directory)


@pytest.mark.parametrize("name", mark_exhaustive_except(INVALID_EDITS, SAMPLED_INVALID_EDITS))
def test_starter_build_rejects_invalid_solution_and_writes_no_files(tmp_path, name):
    edit, message = INVALID_EDITS[name]
    output = build_edited_starter(tmp_path, edit)
    assert output.status == 2, output.stderr
    assert message in output.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["project"]


def test_stub_audit_rejects_code_after_a_stub(starter_copy):
    path, stub = starter_copy / "algorithms.py", 'raise NotImplementedError("1b")'
    path.write_text(path.read_text().replace(stub, stub + "\n    W = X.T @ X", 1))
    with pytest.raises(InputError, match=r"polynomial_terms in algorithms\.py is more than a stub"):
        builder.require_no_answers(starter_copy, ASSIGNMENT_3)


@pytest.mark.parametrize("flag", ["--starter", "--gradescope"])
def test_failed_write_leaves_no_partial_output(tmp_path, flag):
    # The limit on a file's size simulates a full disk.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))"
    code = f"{limit}; import grade; grade.console.run_main(grade.main)"
    output = run_python(ROOT, "-c", code, flag, tmp_path / "out")
    assert (output.status, list(tmp_path.iterdir())) == (2, [])
    assert "too large" in output.stderr
