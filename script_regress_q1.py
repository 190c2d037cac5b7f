"""Q1: linear and polynomial regression by mini-batch SGD, against two baselines."""

from argparse import Namespace
from collections.abc import Sequence

import numpy as np

import algorithms as algs
import dataloader
import utilities as utils
from MLCourse import console, figures, flags
from MLCourse.comparison import Comparison, Learners
from MLCourse.console import say
from MLCourse.datatypes import Dataset
from MLCourse.monitoring import LearnerResults, MonitoredLearner
from MLCourse.solution import exact, weights


def define_learners(args: Namespace) -> Learners:
    """Return the class and the parameters of each learner, by name."""
    sgd_params = {"num_epochs": args.num_epochs, "batch_size": args.batch_size}
    heuristic = {"stepsize_approach": "heuristic", **sgd_params}
    adagrad = {"stepsize_approach": "adagrad", **sgd_params}
    # The polynomial learners have degree 2, unless --degree is given.
    poly_heuristic = flags.add_degree_parameter(heuristic, args)
    poly_adagrad = flags.add_degree_parameter(adagrad, args)
    learners: Learners = {
        "Mean Predictor": (algs.MeanPredictor, {}),
        "Random Predictor": (algs.Regressor, {}),
        "Linear Regression Heuristic": (algs.LinearRegression, heuristic),  # a
        "Linear Regression AdaGrad": (algs.LinearRegression, adagrad),  # c
        "Polynomial Regression Heuristic": (algs.PolynomialRegression, poly_heuristic),  # b
        "Polynomial Regression AdaGrad": (algs.PolynomialRegression, poly_adagrad),
    }
    if args.exact:
        learners |= exact.build_exact_learners(algs.polynomial_terms, args)
    return learners


def run_experiment(data: Dataset, learners: Learners, args: Namespace) -> LearnerResults:
    """Split the data, and then train and test each learner."""
    split = dataloader.split_dataset_from_flags(data, args)
    (Xtrain, ytrain), (Xtest, ytest) = split  # X is scaled, and ends with the ones column
    results = LearnerResults()
    for name, (learner_class, params) in learners.items():
        say(f"Running learner = {name} on parameters {params}")
        np.random.seed(args.seednumber)
        # MonitoredLearner scales the target for the learner, and records its loss curve.
        learner = MonitoredLearner(name, learner_class(dict(params)), split, args)
        learner.learn(Xtrain, ytrain)
        predictions = learner.predict(Xtest)
        error = utils.squared_errors(predictions, ytest).sum()
        results.report_error(learner, error)  # prints "Error for ..."
    return results


def main(argv: Sequence[str] = ()) -> LearnerResults:
    parser = flags.SGDArgumentParser(__doc__, "q1", seed=1234550, epochs=100, batch_size=50)
    parser.add_sweep_flag()
    args = parser.parse_flags(argv)
    data = dataloader.load_dataset_from_flags(dataloader.ADMISSIONS, args)

    # This calls run_experiment once or, if flags ask for it, with several seeds or values.
    comparison = Comparison(data, args)
    results = comparison.run(run_experiment, define_learners)

    if args.weights:
        weights.print_all_weights(comparison)
    if args.results:
        results.save(args.results)
    if not args.no_plots:
        with figures.open_gallery(args, data) as gallery:
            comparison.plot_results(gallery)
    return results


if __name__ == "__main__":
    console.run_main(main)
