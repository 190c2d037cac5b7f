"""P1: fit polynomials by least squares, and choose the degree by cross-validation."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial

import numpy as np

import algorithms as algs
import dataloader
import utilities as utils
from MLCourse import checks, console, figures, flags, plotfcns
from MLCourse import crossvalidation as cv
from MLCourse.console import number, say
from MLCourse.datatypes import Dataset
from MLCourse.results import Results
from utilities import Array, Rows


def fit(x: Array, y: Array, degree: int) -> algs.LeastSquaresPolynomial:
    """Return the least-squares polynomial of degree `degree`, trained on x and y."""
    learner = algs.LeastSquaresPolynomial({"degree": degree})
    learner.learn(x, y)
    return learner


def predict_or_infinity(learner: algs.LeastSquaresPolynomial, x: Array) -> Array:
    """Return the predictions at x, or infinities if they overflow.

    A polynomial of high degree can overflow far from its training data.
    """
    try:
        return learner.predict(x)
    except checks.DataOverflowError:
        return np.full(len(x), np.inf)


def compute_risk(learner: algs.LeastSquaresPolynomial, x: Array, y: Array) -> float:
    return utils.risk(predict_or_infinity(learner, x), y)


def format_risk(risk: float) -> str:
    return number(risk) if np.isfinite(risk) else "too large to compute"


def compute_validation_losses(x: Array, y: Array, degree: int, folds: dataloader.KFold) -> Array:
    """Return half the squared error of each row, predicted by the fold that holds it out."""
    predictions = np.empty(len(y))
    for train, validation in folds:
        predictions[validation] = fit(x[train], y[train], degree).predict(x[validation])
    return utils.squared_errors(predictions, y) / 2


def fit_on_holdout_split(
    data: Dataset, train: Rows, test: Rows, degrees: list[int], results: Results
) -> dict[int, algs.LeastSquaresPolynomial]:
    """Fit each of `degrees` to the rows `train`, print its risks, and return the fits."""
    x, y = data.X[:, 0], data.y
    baseline_risk = utils.risk(np.full(len(test), y[train].mean()), y[test])
    learners = {}
    for degree in degrees:
        name = f"Hold-out degree {degree}"
        learners[degree] = learner = fit(x[train], y[train], degree)
        risks = np.array([compute_risk(learner, x[rows], y[rows]) for rows in (train, test)])
        train_risk, test_risk = cv.zero_rounding_noise(risks, y)
        say(f"{name}: train risk {number(train_risk)}, test risk {format_risk(test_risk)}")
        add_risks(results, "hold-out", degree, train_risk, test_risk)
        console.warn_if_worse_than_baseline(name, test_risk, baseline_risk, data)
    return learners


def cross_validate_degrees(
    x: Array, y: Array, folds: dataloader.KFold, max_degree: int, results: Results
) -> tuple[Array, Array]:
    """Print and return the training and validation risks of the degrees 0 to `max_degree`."""

    def compute_fold_risks(xtrain: Array, ytrain: Array, xval: Array, yval: Array) -> list[Array]:
        learners = [fit(xtrain, ytrain, degree) for degree in range(max_degree + 1)]
        return [
            np.array([utils.risk(learner.predict(xtrain), ytrain) for learner in learners]),
            np.array([compute_risk(learner, xval, yval) for learner in learners]),
        ]

    train_risks, validation_risks = cv.cross_validate(compute_fold_risks, x, y, folds)
    for degree in range(max_degree + 1):
        train_risk, validation_risk = train_risks[degree], validation_risks[degree]
        say(
            f"Degree {degree}: train risk {number(train_risk)}, "
            f"validation risk {format_risk(validation_risk)}"
        )
        add_risks(results, "cross-validation", degree, train_risk, validation_risk)
    return train_risks, validation_risks


def check_training_risks(
    x: Array, y: Array, learners: dict[int, algs.LeastSquaresPolynomial], cv_train_risks: Array
) -> None:
    """Warn if the training risk rises with the degree, which least squares cannot make it do."""
    extra_degree = min(len(cv_train_risks) - 1, max(learners))  # gives one more comparison
    learners = {**learners, extra_degree: fit(x, y, extra_degree)}
    risks = {degree: compute_risk(learner, x, y) for degree, learner in learners.items()}
    cv.warn_if_training_risk_rises([dict(enumerate(cv_train_risks)), risks], y)


def add_risks(
    results: Results, method: str, degree: int, train_risk: float, validation_risk: float
) -> None:
    risks = {"train_risk": train_risk, "validation_risk": validation_risk}
    results.add_rows({"method": method, "degree": degree, **risks})


def parse_flags(argv: Sequence[str]) -> Namespace:
    parser = flags.ScriptArgumentParser(__doc__, "p1", seed=44, scaling="none")
    degree_type = flags.make_integer_type(0)
    parser.add_argument(
        "--degrees", nargs="+", type=degree_type, metavar="N", help="hold-out fits (default 4 30)"
    )
    parser.add_number_flag(
        "--max_degree", degree_type, None, "cross-validate up to this degree (default 10)"
    )
    parser.add_number_flag("--folds", flags.make_integer_type(2), 2, "the number of folds")
    return parser.parse_flags(argv)


def main(argv: Sequence[str] = ()) -> Results:
    args = parse_flags(argv)
    data = dataloader.load_dataset_from_flags(dataloader.PROBLEM1, args)
    console.print_dataset_notes(data)
    x, y = dataloader.get_single_feature(data), data.y
    if args.scaling != "none":
        console.note(
            "Note: --scaling has no effect on P1: a polynomial fit is the same in any units."
        )
    train, test = dataloader.holdout_split(len(y), args.seednumber)
    folds = dataloader.KFold(len(y), args.folds, args.seednumber)
    # By default: fits of degrees 4 and 30, and cross-validation up to 10, if x allows them.
    degrees = cv.resolve_degrees(args.degrees, [4, 30], [x[train]], "--degrees")
    requested = None if args.max_degree is None else [args.max_degree]
    training_sets = (x[rows] for rows, _ in folds)
    [max_degree] = cv.resolve_degrees(requested, [10], training_sets, "--max_degree")
    results = Results(seed=args.seednumber)
    results.report_dataset(data, (len(train), len(test)))

    # Too low a degree underfits, and too high a degree overfits.
    holdout_learners = fit_on_holdout_split(data, train, test, degrees, results)

    # Cross-validation selects a degree between those extremes.
    train_risks, validation_risks = cross_validate_degrees(x, y, folds, max_degree, results)
    best_degree = min(cv.find_best_candidates(validation_risks))
    standard_error = utils.standard_error(compute_validation_losses(x, y, best_degree, folds))
    simplest_degree = min(cv.find_best_candidates(validation_risks, standard_error))
    results.report("Best degree", best_degree)
    results.report("Simplest degree within one standard error", simplest_degree)
    check_training_risks(x[train], y[train], holdout_learners, train_risks)

    if args.results:
        results.save(args.results)
    if not args.no_plots:
        fits = {f"Hold-out degree {degree}": holdout_learners[degree] for degree in degrees}
        fits[f"Best degree {best_degree}, on all rows"] = fit(x, y, best_degree)
        predictors = {name: partial(predict_or_infinity, learner) for name, learner in fits.items()}
        with figures.open_gallery(args, data) as gallery:
            plotfcns.plotFits(data, train, test, predictors, gallery)
            plotfcns.plotRiskByDegree(
                train_risks, validation_risks, best_degree, standard_error, gallery
            )
    return results


if __name__ == "__main__":
    console.run_main(main)
