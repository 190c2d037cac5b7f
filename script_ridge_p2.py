"""P2: ridge regression, with the penalty lambda chosen by cross-validation."""

from argparse import Namespace
from collections.abc import Sequence

import numpy as np

import algorithms as algs
import dataloader
from MLCourse import checks, console, figures, flags, linalg, plotfcns, shapes
from MLCourse import crossvalidation as cv
from MLCourse.console import number, say
from MLCourse.datatypes import Dataset
from MLCourse.results import Results
from utilities import Array

# The rows of the result of `ridge_risks`
RISK_NAMES = (
    "train_risk",
    "validation_risk",
    "validation_risk_with_penalty",
    "train_risk_with_penalty",
)
VALIDATION_ROW = RISK_NAMES.index("validation_risk")
FRACTIONAL_LAMBDAS = np.array(
    [float(f"{digit}e{exponent}") for exponent in range(-24, 0) for digit in range(1, 10)]
)


def ridge_risks(
    X: Array, y: Array, folds: dataloader.KFold, lambdas: Array, scaling: str, intercept: bool
) -> Array:
    """Return the cross-validated risks: a row for each of RISK_NAMES, a column for each lambda."""

    def compute_fold_risks(Xtrain: Array, ytrain: Array, Xval: Array, yval: Array) -> list[Array]:
        scaler = dataloader.fit_scaler(Xtrain, scaling)
        Xtrain, Xval = scaler.transform(Xtrain), scaler.transform(Xval)
        # The copies and the check of shapes protect the script from a student's ridge_path.
        path = algs.ridge_path(Xtrain.copy(), ytrain.copy(), lambdas.copy(), intercept)
        W, b = shapes.ridge_path(path, X.shape[1], len(lambdas))
        train_risks = linalg.compute_risks(Xtrain, ytrain, W, b)
        validation_risks = linalg.compute_risks(Xval, yval, W, b)
        penalties = lambdas * (W * W).sum(axis=0) / 2
        return [
            train_risks,
            validation_risks,
            validation_risks + penalties / len(yval),
            train_risks + penalties / len(ytrain),
        ]

    return cv.cross_validate(compute_fold_risks, X, y, folds)


def print_risks(lambda_: float, risks: Array) -> None:
    """Print the result line of `lambda_`. `risks` is its column of `ridge_risks`."""
    train_risk, validation_risk, penalised_risk, _ = risks
    say(
        f"Lambda {number(lambda_, '.15g')}: train risk {number(train_risk)}, "
        f"validation risk {number(validation_risk)}, with penalty {number(penalised_risk)}"
    )


def suggest_flags(
    data: Dataset,
    folds: dataloader.KFold,
    lambdas: Array,
    best_index: int,
    best_risk: float,
    args: Namespace,
) -> None:
    """Print a note about each flag that would lower `best_risk`, the lowest validation risk."""
    X, y = data.X, data.y
    name = f"lambda {number(lambdas[best_index], '.15g')}"
    _, baseline_risk = cv.compute_baseline_risks(y, folds)
    if console.warn_if_worse_than_baseline(name, best_risk, baseline_risk, data):
        larger_lambdas = max(1, args.max_lambda) * np.array([2.0, 5, 10, 100, 1000])
        risks = ridge_risks(X, y, folds, larger_lambdas, args.scaling, args.intercept)
        if (min_risk := risks[VALIDATION_ROW].min()) < baseline_risk:
            suggested_lambda = larger_lambdas[risks[VALIDATION_ROW].argmin()]
            console.note(
                f"Note: --max_lambda {suggested_lambda:.0f} reaches a validation risk of "
                f"{number(min_risk)} or less."
            )
    if not args.intercept:
        risks = ridge_risks(X, y, folds, lambdas, args.scaling, intercept=True)
        if (min_risk := risks[VALIDATION_ROW].min()) < 0.95 * best_risk:
            console.note(
                f"Note: a constant term would lower the validation risk from {number(best_risk)} "
                f"to {number(min_risk)}. Add --intercept."
            )


def parse_flags(argv: Sequence[str]) -> Namespace:
    parser = flags.ScriptArgumentParser(__doc__, "p2", seed=44, scaling="none")
    parser.add_number_flag(
        "--max_lambda", flags.make_integer_type(0), 1000, "try every integer from 0 to this"
    )
    parser.add_number_flag("--folds", flags.make_integer_type(2), 2, "the number of folds")
    parser.add_argument("--intercept", action="store_true", help="add an unpenalised constant")
    return parser.parse_flags(argv)


def main(argv: Sequence[str] = ()) -> Results:
    args = parse_flags(argv)
    data = dataloader.load_dataset_from_flags(dataloader.PROBLEM2, args)
    console.print_dataset_notes(data)
    X, y = data.X, data.y
    folds = dataloader.KFold(len(y), args.folds, args.seednumber)
    checks.check_lambda_grid_memory(args.max_lambda + 1, X.shape[1])
    if args.scaling not in ("maxabs", "none") and not args.intercept:
        console.note(f"Note: --scaling {args.scaling} shifts the features, so it adds --intercept.")
        args.intercept = True
    results = Results(seed=args.seednumber)
    results.report_dataset(data)

    lambdas = np.arange(args.max_lambda + 1.0)
    risks = ridge_risks(X, y, folds, lambdas, args.scaling, args.intercept)
    printed_lambdas = {round(args.max_lambda * k / 10) for k in range(11)}
    for lambda_ in sorted(printed_lambdas):
        print_risks(lambda_, risks[:, lambda_])  # an integer lambda is its own index
    best_index = max(cv.find_best_candidates(risks[VALIDATION_ROW]))

    # With features of small magnitude, the best lambda lies between 0 and 1. So if 0 or 1 is best,
    # try the fractions too, and insert them between those two if one of them is better.
    if best_index <= 1 <= args.max_lambda:
        extra_risks = ridge_risks(X, y, folds, FRACTIONAL_LAMBDAS, args.scaling, args.intercept)
        if extra_risks[VALIDATION_ROW].min() < (1 - 1e-6) * risks[VALIDATION_ROW, best_index]:
            lambdas = np.insert(lambdas, 1, FRACTIONAL_LAMBDAS)
            risks = np.insert(risks, [1], extra_risks, axis=1)
            best_index = max(cv.find_best_candidates(risks[VALIDATION_ROW]))
    best_lambda, best_risk = lambdas[best_index], risks[VALIDATION_ROW, best_index]
    if best_lambda not in printed_lambdas:
        print_risks(best_lambda, risks[:, best_index])

    zero_risk, _ = cv.compute_baseline_risks(y, folds)
    results.report("Best lambda", best_lambda, ".15g")
    results.report("Risk of always predicting zero", zero_risk)
    if best_lambda == args.max_lambda:
        say("The best lambda is at the top of the range: a larger --max_lambda may do better")
    suggest_flags(data, folds, lambdas, best_index, best_risk, args)

    results.add_rows({"lambda": lambdas, **dict(zip(RISK_NAMES, risks, strict=True))})
    if args.results:
        results.save(args.results)
    if not args.no_plots:
        with figures.open_gallery(args, data) as gallery:
            plotfcns.plotRiskByLambda(lambdas, risks, best_index, zero_risk, gallery)
    return results


if __name__ == "__main__":
    console.run_main(main)
