"""The parts of each assignment, and the files and definitions that the starter supplies."""

from dataclasses import dataclass
from pathlib import Path

SOLUTION_DIRECTORY = Path(__file__).resolve().parents[2]
ALGORITHMS_FILE, Q2_FILE = ANSWER_FILES = "algorithms.py", "script_regress_q2.py"

STEP_RULE_CLASSES = {"heuristic": "Heuristic", "adagrad": "AdaGrad"}


@dataclass(frozen=True)
class Part:
    name: str
    file: str
    answer_functions: tuple[str, ...]  # the functions that students write
    check_type: str  # "manual", or the name of the automatic check
    entry_point: str = ""  # the class or function that the check calls
    step_rule: str = ""  # a key of STEP_RULE_CLASSES, for an SGD learner
    is_polynomial: bool = False
    is_classifier: bool = False


PARTS = (
    Part(
        "1a",
        ALGORITHMS_FILE,
        answer_functions=(
            "Heuristic.__init__",
            "Heuristic.step",
            "SGDLearner.sgd",
            "LinearRegression.learn",
            "LinearRegression.predict",
        ),
        check_type="learner",
        entry_point="LinearRegression",
        step_rule="heuristic",
    ),
    Part(
        "1b",
        ALGORITHMS_FILE,
        answer_functions=(
            "polynomial_terms",
            "PolynomialRegression.learn",
            "PolynomialRegression.predict",
        ),
        check_type="learner",
        entry_point="PolynomialRegression",
        step_rule="heuristic",
        is_polynomial=True,
    ),
    Part(
        "1c",
        ALGORITHMS_FILE,
        answer_functions=("AdaGrad.__init__", "AdaGrad.step"),
        check_type="learner",
        entry_point="LinearRegression",
        step_rule="adagrad",
    ),
    Part("2a", Q2_FILE, answer_functions=("state_hypotheses",), check_type="manual"),
    Part("2b", Q2_FILE, answer_functions=("checkforPrerequisites",), check_type="manual"),
    Part(
        "2c",
        Q2_FILE,
        answer_functions=("getPValue",),
        check_type="p-value",
        entry_point="getPValue",
    ),
    Part(
        "3a",
        ALGORITHMS_FILE,
        answer_functions=("LogisticRegression.learn", "LogisticRegression.predict_proba"),
        check_type="learner",
        entry_point="LogisticRegression",
        step_rule="adagrad",
        is_classifier=True,
    ),
    Part(
        "3b",
        ALGORITHMS_FILE,
        answer_functions=(
            "PolynomialLogisticRegression.learn",
            "PolynomialLogisticRegression.predict_proba",
        ),
        check_type="learner",
        entry_point="PolynomialLogisticRegression",
        step_rule="adagrad",
        is_polynomial=True,
        is_classifier=True,
    ),
    Part(
        "P1",
        ALGORITHMS_FILE,
        answer_functions=("LeastSquaresPolynomial.learn", "LeastSquaresPolynomial.predict"),
        check_type="polynomial",
        entry_point="LeastSquaresPolynomial",
    ),
    Part(
        "P2",
        ALGORITHMS_FILE,
        answer_functions=("ridge_path",),
        check_type="ridge",
        entry_point="ridge_path",
    ),
    Part(
        "P4",
        ALGORITHMS_FILE,
        answer_functions=("BatchLogisticRegression.learn", "BatchLogisticRegression.predict_proba"),
        check_type="descent",
        entry_point="BatchLogisticRegression",
    ),
)


@dataclass(frozen=True)
class Assignment:
    title: str
    parts: tuple[Part, ...]
    scripts: tuple[str, ...]  # the modules whose output students report
    # The supplied files, files of the checker and top-level definitions of algorithms.py that
    # other assignments' starters omit. A directory stands for its files.
    exclusive_names: tuple[str, ...]

    @property
    def answer_files(self) -> list[str]:
        return list(dict.fromkeys(part.file for part in self.parts))

    def includes(self, name: str) -> bool:
        """Return True unless the file or definition `name` belongs to another assignment."""
        return not any(
            name == other_name or name.startswith((f"{other_name}/", f"{other_name}."))
            for other in ASSIGNMENTS
            if other != self
            for other_name in (*other.scripts, *other.exclusive_names)
        )

    @property
    def autograded_parts(self) -> list[Part]:
        return [part for part in self.parts if part.check_type != "manual"]


ASSIGNMENT_3 = Assignment(
    "assignment 3",
    tuple(part for part in PARTS if part.name[0].isdigit()),
    ("script_regress_q1", "script_regress_q2", "script_classify_q3"),
    exclusive_names=(
        "MLCourse/comparison.py",
        "MLCourse/diagnostics.py",
        "MLCourse/error_series.py",
        "MLCourse/monitoring.py",
        "MLCourse/sweep.py",
        "datasets/synthetic_admissions.csv",
        "datasets/synthetic_susy.csv.gz",
        "checks/epochs.py",
        "checks/input_shapes.py",
        "checks/invariants.py",
        "checks/learners.py",
        "checks/p_value.py",
        "checks/terms.py",
        "checks/weight_extraction.py",
        "snapshots.py",
        "Callable",
        "Any",
        "PolynomialLearner",
        "MeanPredictor",
        "Regressor",
        "Classifier",
        "STEPSIZES",
        "LogisticRegression",
        "PolynomialLogisticRegression",
    ),
)
HOMEWORK_1 = Assignment(
    "homework 1",
    tuple(part for part in PARTS if part.name[0] == "P"),
    ("script_polyfit_p1", "script_ridge_p2", "script_logistic_p4"),
    exclusive_names=(
        "MLCourse/crossvalidation.py",
        "MLCourse/descent_checks.py",
        "datasets/synthetic_dataset4.csv",
        "datasets/synthetic_problem1.csv",
        "datasets/synthetic_problem2.csv",
        "checks/homework",
        "shapes",
        "OneVariableLearner",
        "RidgeRegression",
        "BatchLogisticRegression",
    ),
)
ASSIGNMENTS = (ASSIGNMENT_3, HOMEWORK_1)
AUTOGRADED_PARTS = tuple(part for assignment in ASSIGNMENTS for part in assignment.autograded_parts)

# The files that are copied into the starter, by directory
SUPPLIED_FILES: dict[str, tuple[str, ...]] = {
    ".": (
        "datafiles.py",
        "dataloader.py",
        "script_classify_q3.py",
        "script_logistic_p4.py",
        "script_polyfit_p1.py",
        "script_regress_q1.py",
        "script_ridge_p2.py",
        "utilities.py",
    ),
    "MLCourse": (
        "__init__.py",
        "array_metadata.py",
        "background.py",
        "checks.py",
        "column_names.py",
        "comparison.py",
        "console.py",
        "course_file.py",
        "crossvalidation.py",
        "dataloader.py",
        "dataset_detection.py",
        "datatypes.py",
        "descent_checks.py",
        "diagnostics.py",
        "error_series.py",
        "figures.py",
        "flags.py",
        "floating_point_errors.py",
        "learner.py",
        "linalg.py",
        "monitoring.py",
        "plotfcns.py",
        "results.py",
        "shapes.py",
        "sweep.py",
        "utilities.py",
    ),
    "MLCourse/tables": (
        "__init__.py",
        "cells.py",
        "column.py",
        "column_match.py",
        "conversion.py",
        "dates.py",
        "feature_encoding.py",
        "format_detection.py",
        "inference.py",
        "outliers.py",
        "quantities.py",
        "table.py",
        "validation.py",
    ),
    "datasets": (
        "download.py",
        "synthetic_admissions.csv",
        "synthetic_dataset4.csv",
        "synthetic_problem1.csv",
        "synthetic_problem2.csv",
        "synthetic_susy.csv.gz",
    ),
}

# The imports and definitions that the starter's two answer files keep unchanged. Besides these,
# they have a stub for each of the parts' answer_functions.
SUPPLIED_DEFINITIONS: dict[str, tuple[str, ...]] = {
    ALGORITHMS_FILE: (
        "Callable",
        "Any",
        "np",
        "utils",
        "shapes",
        "Learner",
        "OneVariableLearner",
        "PolynomialLearner",
        "Array",
        "MeanPredictor.learn",
        "MeanPredictor.predict",
        "Regressor.learn",
        "Regressor.predict",
        "Classifier.learn",
        "Classifier.predict_proba",
        "Classifier.predict",
        "STEPSIZES",
        "LogisticRegression.predict",
        "PolynomialLogisticRegression.predict",
        "RidgeRegression.learn",
        "RidgeRegression.predict",
        "BatchLogisticRegression.predict",
    ),
    Q2_FILE: (
        "Namespace",
        "Sequence",
        "Dataset",
        "LearnerResults",
        "MonitoredLearner",
        "BASELINE_NAME",
        "LEARNER_NAME",
        "np",
        "ArrayLike",
        "algs",
        "dataloader",
        "utils",
        "checks",
        "console",
        "diagnostics",
        "figures",
        "flags",
        "plotfcns",
        "shapes",
        "Comparison",
        "Learners",
        "number",
        "say",
        "tDistPValue",
        "report_p_value",
        "define_learners",
        "run_experiment",
        "main",
    ),
}
SUPPLIED_CLASS_ATTRIBUTES = ("defaults", "choices", "classifies")
# A block is removed from the supplied code if its condition ends with one of the first,
# or if each of its statements uses one of the second.
SOLUTION_ONLY_CONDITIONS = (
    "args.exact",
    "args.weights",
    "comparison.overlap",
    "find_spec('MLCourse.solution')",
)
SOLUTION_ONLY_FUNCTIONS = ("report_statistics", "compute_upper_tail")
