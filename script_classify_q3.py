"""Q3: logistic and polynomial logistic regression by mini-batch SGD, against a random baseline."""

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
    sgd_params = {"epochs": args.num_epochs, "batch_size": args.batch_size}
    poly_params = flags.add_degree_parameter(sgd_params, args)  # the default degree is 2
    learners: Learners = {
        "Random": (algs.Classifier, {}),
        "Logistic Regression": (algs.LogisticRegression, sgd_params),  # a
        "Polynomial Logistic Regression": (algs.PolynomialLogisticRegression, poly_params),  # b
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
        # MonitoredLearner records the learner's loss curve.
        learner = MonitoredLearner(name, learner_class(dict(params)), split, args)
        learner.learn(Xtrain, ytrain[:, None])  # the course passes the labels as a column
        predictions = learner.predict(Xtest)
        error = utils.percent_misclassified(predictions, ytest)
        results.report_error(learner, error)  # prints "Error for ..."
    return results


def main(argv: Sequence[str] = ()) -> LearnerResults:
    parser = flags.SGDArgumentParser(__doc__, "q3", seed=1234550, epochs=200, batch_size=128)
    parser.add_sweep_flag()
    args = parser.parse_flags(argv)
    data = dataloader.load_dataset_from_flags(dataloader.SUSY, args)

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
