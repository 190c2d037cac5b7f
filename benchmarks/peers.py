"""The six experiments as a user would script them without this project.

    python benchmarks/peers.py q1|q2|q3|p1|p2|p4 FILE SIZE [DIRECTORY]

SIZE is the number of training rows, or for p4 of iterations. Each experiment imports only what
it needs, and prints its results on the last line. With DIRECTORY it also saves the plots there.
"""

import sys
from typing import Any

import numpy as np
lazy import peer_plots as plots
lazy from scipy import stats
lazy from scipy.io import loadmat
lazy from sklearn import config_context
lazy from sklearn.dummy import DummyRegressor
lazy from sklearn.linear_model import LinearRegression, Ridge, SGDClassifier, SGDRegressor
lazy from sklearn.model_selection import KFold, train_test_split, validation_curve
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, PolynomialFeatures

PLOTS_ENABLED = __name__ == "__main__" and len(sys.argv) > 4


def load_split(
    path: str, seed: int, trainsize: int, testsize: int | None
) -> tuple[Any, Any, Any, Any]:
    """Return Xtrain, ytrain, Xtest and ytest, shuffled and with max-abs scaling."""
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    table = table[np.random.RandomState(seed).permutation(len(table))]
    train, test = table[:trainsize], table[trainsize:][:testsize]
    scale = MaxAbsScaler().fit(train[:, :-1]).transform
    return scale(train[:, :-1]), train[:, -1], scale(test[:, :-1]), test[:, -1]


def train_model(model: Any, X: Any, y: Any, loss_function: Any) -> list[float]:
    """Fit `model`. Return the loss after each epoch if plots are enabled, and otherwise []."""
    if not PLOTS_ENABLED:
        model.fit(X, y)
        return []
    terms, sgd, losses = model[0].fit_transform(X), model[1], []
    fit_options = {"classes": [0, 1]} if hasattr(sgd, "decision_function") else {}
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for _ in range(sgd.max_iter):
            sgd.partial_fit(terms, y, **fit_options)
            losses.append(
                loss_function(terms[:20_000] @ sgd.coef_.ravel() + sgd.intercept_, y[:20_000])
            )
    return losses


def compute_squared_errors(
    path: str, trainsize: int, seed: int, epochs: int, schedules: list[str]
) -> Any:
    """Return the squared test errors of the mean predictor, then of each degree and schedule."""
    X, y, Xtest, ytest = load_split(path, seed, trainsize, None)
    models = [
        make_pipeline(
            PolynomialFeatures(degree, include_bias=False),
            SGDRegressor(
                penalty=None, learning_rate=schedule, max_iter=epochs, tol=None, random_state=seed
            ),
        )
        for degree in (1, 2)
        for schedule in schedules
    ]
    losses = [train_model(model, X, y, lambda z, y: np.mean((z - y) ** 2) / 2) for model in models]
    predictions = [model.predict(Xtest) for model in [DummyRegressor().fit(X, y), *models]]
    if PLOTS_ENABLED:
        plots.plot_curves("loss", losses)
    if PLOTS_ENABLED and len(schedules) > 1:
        plots.plot_scatter_panels(
            "predictions", [(ytest, predicted) for predicted in predictions[1:]]
        )
    return [(predicted - ytest) ** 2 for predicted in predictions]


def run_q1(path: str, trainsize: int) -> list[float]:
    errors = compute_squared_errors(path, trainsize, 1234550, 100, ["constant", "invscaling"])
    return [errors[-1].sum()]


def run_q2(path: str, trainsize: int) -> list[float]:
    _, linear_errors, polynomial_errors = compute_squared_errors(
        path, trainsize, 123455, 200, ["invscaling"]
    )
    for values in linear_errors, polynomial_errors, linear_errors - polynomial_errors:
        print(values.mean(), values.var(ddof=1), stats.skew(values), stats.shapiro(values))
    print(stats.ttest_rel(linear_errors, polynomial_errors).confidence_interval())
    print(stats.ttest_rel(linear_errors, polynomial_errors, alternative="greater"))
    if PLOTS_ENABLED:
        plots.plot_histograms(linear_errors, polynomial_errors)
        plots.plot_scatter_panels(
            "qq", [stats.probplot(linear_errors - polynomial_errors, fit=False)]
        )
    return [polynomial_errors.sum()]


def run_q3(path: str, trainsize: int) -> list[float]:
    X, y, Xtest, ytest = load_split(path, 1234550, trainsize, 5000)
    losses, predictions = [], []
    for degree in 1, 2:
        sgd = SGDClassifier("log_loss", penalty=None, max_iter=200, tol=None, random_state=0)
        model = make_pipeline(PolynomialFeatures(degree, include_bias=False), sgd)
        losses.append(
            train_model(model, X, y, lambda z, y: np.logaddexp(0, z * (1 - 2 * y)).mean())
        )
        predictions.append(model.predict(Xtest))
    if PLOTS_ENABLED:
        plots.plot_curves("loss", losses)
        plots.plot_confusion_matrices(ytest, predictions)
    return [100 * np.mean(predictions[-1] != ytest)]


def run_p1(path: str, _: int) -> list[float]:
    data: Any = loadmat(path, spmatrix=False)
    x, y = data["x"], data["y"].ravel()
    model = make_pipeline(MinMaxScaler((-1, 1)), PolynomialFeatures(), LinearRegression())
    xtrain, xtest, ytrain, ytest = train_test_split(x, y, test_size=0.33, random_state=44)
    grid, fits = np.linspace(x.min(), x.max(), 1000)[:, None], []
    for degree in 4, 30:
        model.set_params(polynomialfeatures__degree=degree).fit(xtrain, ytrain)
        for x_subset, y_subset in (xtrain, ytrain), (xtest, ytest):
            print(np.mean((model.predict(x_subset) - y_subset) ** 2) / 2)
        fits.append(model.predict(grid))
    scores = validation_curve(
        model,
        x,
        y,
        param_name="polynomialfeatures__degree",
        param_range=range(11),
        cv=KFold(2, shuffle=True, random_state=44),
        scoring="neg_mean_squared_error",
    )
    train_risks, validation_risks = -np.mean(scores, axis=2) / 2
    if PLOTS_ENABLED:
        best_model = model.set_params(polynomialfeatures__degree=validation_risks.argmin()).fit(
            x, y
        )
        best_fit = best_model.predict(grid)
        plots.plot_scatter_panels("fits", [(x, y, grid, fit) for fit in [*fits, best_fit]])
        plots.plot_scatter_panels(
            "residuals", [(x, y - best_model.predict(x), grid, fit - best_fit) for fit in fits]
        )
        plots.plot_curves(
            "risk", [train_risks, validation_risks], [train_risks[-7:], validation_risks[-7:]]
        )
    return [validation_risks[-1]]


def compute_best_ridge_risk(X: Any, y: Any) -> float:
    """Return the lowest validation risk for lambda from 0 to 1000, with one SVD for each fold."""
    lambdas, risks, curves = np.arange(1001.0), [], []
    for train, held_out in KFold(2, shuffle=True, random_state=44).split(X):
        ridge = Ridge(lambdas, fit_intercept=False, solver="svd")
        ridge.fit(X[train], np.tile(y[train, None], len(lambdas)))
        risks.append(np.mean((ridge.predict(X[held_out]) - y[held_out, None]) ** 2, axis=0) / 2)
        if PLOTS_ENABLED:
            train_risk = np.mean((ridge.predict(X[train]) - y[train, None]) ** 2, axis=0) / 2
            penalty = lambdas * (ridge.coef_**2).sum(axis=1) / (2 * len(train))
            curves.append([train_risk, risks[-1], train_risk + penalty, risks[-1] + penalty])
    if PLOTS_ENABLED:
        plots.plot_curves("risk", np.mean(curves, axis=0), [np.mean(risks, axis=0)[333:]])
    return float(np.mean(risks, axis=0).min())


def run_p2(path: str, _: int) -> list[float]:
    data: Any = loadmat(path, spmatrix=False)
    return [compute_best_ridge_risk(data["x"], data["y"].ravel())]


def sigmoid(z: Any) -> Any:
    return 1 / (1 + np.exp(-z))


def run_gradient_descent(
    X: Any, y: Any, w: Any, alpha: float, iterations: int, tolerance: float
) -> Any:
    """Run textbook batch gradient descent, with the cost and the error at every iteration."""
    costs, errors = [], []
    for i in range(iterations):
        p = sigmoid(X @ w)
        costs.append(-np.mean(y * np.log(p + 1e-15) + (1 - y) * np.log(1 - p + 1e-15)))
        errors.append(np.mean((p >= 0.5) != y))
        w = w - alpha * (X.T @ (p - y) / len(y))
        if i > 0 and abs(costs[-1] - costs[-2]) < tolerance:
            break
    if PLOTS_ENABLED:
        plots.plot_descent(X, y, w, costs, errors)
    return w


def run_p4(path: str, iterations: int) -> list[float]:
    """Return the final weights of one run of `iterations` steps, or of five runs if that is 0."""
    data: Any = loadmat(path, spmatrix=False)
    X, y = data["x"][:, [2, 0, 1]], data["y"].ravel()
    if iterations:
        return list(run_gradient_descent(X, y, np.zeros(3), 0.01, iterations, 1e-8))
    first_weights, second_weights = 0.01 * (np.random.RandomState(1).rand(2, 3) - 0.5)
    run_gradient_descent(
        X, y, run_gradient_descent(X, y, first_weights, 0.001, 10_000, 1e-4), 0.001, 10_000, 1e-6
    )
    run_gradient_descent(X, y, np.zeros(3), 0.01, 10_000, 1e-8)
    run_gradient_descent(X, y, np.zeros(3), 0.01, 1_000_000, 1e-8)
    return list(run_gradient_descent(X, y, second_weights, 0.01, 1_000_000, 1e-8))


if __name__ == "__main__":
    experiments = {
        "q1": run_q1,
        "q2": run_q2,
        "q3": run_q3,
        "p1": run_p1,
        "p2": run_p2,
        "p4": run_p4,
    }
    print(*experiments[sys.argv[1]](sys.argv[2], int(sys.argv[3])))
