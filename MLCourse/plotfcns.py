"""The plots of each question."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes
lazy from scipy.special import ndtri

from MLCourse.checks import truncate_text
from MLCourse.datatypes import Dataset
from MLCourse.figures import (
    Gallery,
    compute_padded_range,
    downsample_curves,
    draw_scatter,
    label_axes,
    set_log_x_axis,
    set_log_y_axis,
    use_integer_x_ticks,
)
from utilities import Array, Rows

COMPACT_LEGEND_STYLE: Any = {
    "frameon": False,
    "columnspacing": 0.8,
    "handlelength": 1.2,
    "borderaxespad": 0.1,
}


# Assignment 3


def plotLossCurves(
    curves: Mapping[str, Mapping[int, float]],
    minima: Mapping[str, float],
    loss_label: str,
    gallery: Gallery,
) -> None:
    """Plot each learner's training loss by epoch, and a horizontal line for each exact minimum."""
    with gallery.figure("loss", "Training loss by epoch") as [ax]:
        for name, losses in curves.items():
            ax.plot(
                list(losses), list(losses.values()), ".-" if len(losses) < 20 else "-", label=name
            )
        for (name, minimum), linestyle in zip(minima.items(), ["--", ":"], strict=False):
            ax.axhline(minimum, color="black", linestyle=linestyle, linewidth=1, label=name)
        values = [value for losses in curves.values() for value in losses.values()]
        set_log_y_axis(ax, np.array([*values, *minima.values()]))
        use_integer_x_ticks(ax)
        label_axes(ax, "Epoch", f"{loss_label}, log scale", legend_location="upper right")


def plotPredictions(
    y: Array, predictions: Mapping[str, Array], target: str, gallery: Gallery
) -> None:
    """Plot predicted against true targets on the test rows, in one panel for each learner."""
    title = "Predicted against true"
    limits = compute_padded_range(np.concatenate([y, *predictions.values()]))
    with gallery.figure("predictions", title, len(predictions), columns=2) as axes:
        for index, (ax, name) in enumerate(zip(axes, predictions, strict=True)):
            draw_scatter(ax, y, predictions[name], "Test rows", color=f"C{index}")
            ax.plot(limits, limits, color="black", linewidth=1, label="Perfect prediction")
            ax.set(xlim=limits, ylim=limits)
            label_axes(
                ax,
                f"True {truncate_text(target)}",
                f"Predicted {truncate_text(target, 40)}",
                name,
                "upper left",
            )


def plotConfusion(
    y: Array, predictions: Mapping[str, Array], classes: Sequence[str], gallery: Gallery
) -> None:
    """Plot the confusion matrix of the test rows, in one panel for each learner."""
    class_names = [truncate_text(name, 20) for name in classes]
    with gallery.figure("confusion", "Confusion matrices", len(predictions), columns=2) as axes:
        for ax, (learner_name, predicted) in zip(axes, predictions.items(), strict=True):
            counts = np.array(
                [[np.sum((y == i) & (predicted == j)) for j in (0, 1)] for i in (0, 1)]
            )
            fractions = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
            ax.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
            for i, j in np.ndindex(2, 2):
                text = f"{counts[i, j]:,} rows\n{fractions[i, j]:.1%} of its class"
                colour = "white" if fractions[i, j] > 0.55 else "black"
                ax.text(j, i, text, color=colour, ha="center", va="center")
            ax.set_xticks([0, 1], class_names)
            ax.set_yticks([0, 1], class_names, rotation=90, va="center")
            ax.set(xlabel="Predicted class", ylabel="True class", title=learner_name)


def plotTwoHistograms(
    d1: ArrayLike,
    d2: ArrayLike,
    nbins: int = 40,
    legends: Sequence[str] = ("Baseline", "Learner"),
    gallery: Gallery | None = None,
    unit: str = "Error",
) -> None:
    """Plot histograms of the baseline's errors `d1` and the learner's `d2`, on shared bins."""
    samples = np.ravel(d1), np.ravel(d2)
    all_errors = np.concatenate(samples)
    if np.ptp(all_errors) > 1e-9 * all_errors.max():
        low, high = all_errors.min(), all_errors.max()
    else:
        low, high = compute_padded_range(all_errors[:1])
    bins = np.linspace(low, high, nbins + 1)
    with (gallery or Gallery()).figure("histograms", "The two distributions of errors") as [ax]:
        for index, name in enumerate(legends):
            counts = np.histogram(samples[index], bins)[0]
            ax.stairs(counts, bins, fill=True, alpha=0.35, color=f"C{index}", label=name)
            ax.stairs(counts, bins, color=f"C{index}", linewidth=1.3)
        ax.set_ylim(0, 1.15 * ax.get_ylim()[1])  # room for the legend
        label_axes(ax, unit, "Count", legend_location="upper right")


def plotQQ(differences: Array, baseline: str, learner: str, gallery: Gallery) -> None:
    """Plot the sorted `differences` against the quantiles of a normal distribution."""
    m = len(differences)
    quantiles = ndtri(np.linspace(0.5, m - 0.5, m) / m)
    with gallery.figure("qq", "Normal Q-Q plot of the paired differences") as [ax]:
        draw_scatter(ax, quantiles, np.sort(differences), "Differences")
        endpoints = quantiles[[0, -1]]
        reference_line = differences.mean() + differences.std(ddof=1) * endpoints
        ax.plot(
            endpoints,
            reference_line,
            color="black",
            linewidth=1,
            label="Normal, same mean and variance",
        )
        label_axes(
            ax,
            "Normal quantile",
            f"Error of {baseline}\nminus that of {learner}",
            legend_location="upper left",
        )


# Homework 1


def plotFits(
    data: Dataset,
    train: Rows,
    test: Rows,
    fits: Mapping[str, Callable[[Array], Array]],
    gallery: Gallery,
) -> None:
    """Plot each of `fits` over the data, and its difference from the last, which is the best.

    Only the data determines the axis limits.
    """
    x, y = data.X[:, 0], data.y
    grid = np.linspace(x.min(), x.max(), 1000)
    with gallery.figure("fits", "Polynomial fits", len(fits)) as axes:
        for ax, (name, predict) in zip(axes, fits.items(), strict=True):
            if ax is axes[-1]:
                draw_scatter(ax, x, y, "All rows", color="C7")
            else:
                draw_scatter(ax, x[train], y[train], "Training rows")
                draw_scatter(ax, x[test], y[test], "Test rows", "^")
            ax.plot(
                grid,
                np.clip(predict(grid), *compute_padded_range(y, 100)),
                "k",
                linewidth=1.2,
                label="Fit",
            )
            ax.set_ylim(compute_padded_range(y, 0.12))
            label_axes(
                ax, truncate_text(data.feature_names[0]), truncate_text(data.target_name), name
            )

    # The fits differ by about the size of the noise, which is invisible at the scale of the trend.
    *other_names, best_name = fits
    residuals = y - fits[best_name](x)
    with gallery.figure(
        "residuals", f"Each fit minus the best ({best_name.lower()})", len(other_names)
    ) as axes:
        for ax, name in zip(axes, other_names, strict=True):
            draw_scatter(ax, x, residuals, "Rows", color="C7")
            difference = np.clip(
                fits[name](grid) - fits[best_name](grid), *compute_padded_range(residuals, 100)
            )
            ax.plot(grid, difference, "C3", linewidth=1.5, label=name)
            ax.axhline(0, color="black", linewidth=1.2, label="Best fit")
            ax.set_ylim(compute_padded_range(residuals, 0.3))
            ax.set(xlabel=truncate_text(data.feature_names[0]), ylabel="Distance from the best fit")
            # An oscillating fit may cover any part of the axes, so the legend is above them.
            ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, **COMPACT_LEGEND_STYLE)


def _draw_best_marker(ax: Axes, parameter_name: str, best_value: float, risk: float) -> None:
    label = f"Best {parameter_name}: {best_value:.15g}"
    ax.plot(best_value, risk, "k*", markersize=13, clip_on=False, label=label)
    use_integer_x_ticks(ax)


def plotRiskByDegree(
    train: Array, validation: Array, best: int, standard_error: float, gallery: Gallery
) -> None:
    """Plot training and validation risk by degree, with a close-up around the degree `best`."""
    # A larger risk has overflowed, or is too large for an axis.
    all_degrees = np.flatnonzero(validation < 1e250)
    nearby_degrees = all_degrees[np.abs(all_degrees - best) <= 3]
    low_risk_degrees = nearby_degrees[validation[nearby_degrees] < 3 * validation[best]]
    if len(low_risk_degrees) > 2:  # a far worse degree would compress the y axis
        nearby_degrees = low_risk_degrees
    panels = [(all_degrees, "All degrees"), (nearby_degrees, "Close-up")]
    with gallery.figure("risk", "Cross-validated risk by degree", 2) as axes:
        for ax, (degrees, title) in zip(axes, panels, strict=True):
            ax.plot(degrees, train[degrees], "o-", label="Training")
            ax.plot(degrees, validation[degrees], "s-", label="Validation")
            _draw_best_marker(ax, "degree", best, validation[best])
            band = validation[best], validation[best] + standard_error
            ax.axhspan(*band, color="C1", alpha=0.2, linewidth=0, label="Within one standard error")
            set_log_y_axis(ax, np.concatenate([train[degrees], validation[degrees], band]))
            label_axes(ax, "Degree", "Risk (log scale)", title)


def plotRiskByLambda(
    lambdas: Array, risks: Array, best: int, zero_risk: float, gallery: Gallery
) -> None:
    """Plot the four `risks` by lambda, with a close-up around the index `best`."""
    validation = risks[1]
    min_risk = validation[best]
    is_fractional = lambdas[best] % 1 != 0
    all_indices = np.flatnonzero(lambdas >= (lambdas[best] / 1000 if is_fractional else 0))
    all_indices = all_indices[downsample_curves(lambdas[all_indices])[0].astype(int)]
    plotted_lambdas = lambdas[all_indices]
    # The close-up spans a factor of three in lambda on each side, or at least ten values.
    is_nearby = (plotted_lambdas >= lambdas[best] / 3) & (plotted_lambdas <= 3 * lambdas[best])
    nearby_indices = all_indices[is_nearby | (np.abs(all_indices - best) <= 5)]
    with gallery.figure("risk", "Cross-validated risk by ridge penalty", 2) as [ax, close_up]:
        names = "Training", "Validation", "Validation with penalty", "Training with penalty"
        line_formats = "C0-", "C1-", "C1--", "C0--"
        marker = "." if len(plotted_lambdas) < 20 else ""
        for name, curve, line_format in zip(names, risks, line_formats, strict=True):
            ax.plot(plotted_lambdas, curve[all_indices], line_format, marker=marker, label=name)
        close_up.plot(lambdas[nearby_indices], validation[nearby_indices], "C1", label="Validation")
        for panel in ax, close_up:
            _draw_best_marker(panel, "lambda", lambdas[best], min_risk)
            if panel is ax or zero_risk - min_risk <= 2 * np.ptp(validation[nearby_indices]):
                panel.axhline(zero_risk, color="C7", linestyle=":", label="Always predicting zero")
        use_log_scale = max(risks.max(), zero_risk) > 20 * min_risk
        if use_log_scale:
            set_log_y_axis(ax, np.append(risks[:, all_indices], zero_risk))
        if is_fractional:
            set_log_x_axis(ax)
            close_up.locator_params(axis="x", integer=False, nbins=5)
        close_up.ticklabel_format(axis="y", useOffset=False)
        xlabel = "Lambda (log scale)" if is_fractional else "Lambda"
        label_axes(ax, xlabel, "Risk (log scale)" if use_log_scale else "Risk", "All values")
        label_axes(close_up, "Lambda", "Risk", "Close-up")


def _draw_decision_boundary(ax: Axes, data: Dataset, weights: Array) -> None:
    """Plot the data and the decision boundary of `weights` (intercept first), even if vertical."""
    for label, marker in (0, "o"), (1, "^"):
        x1, x2 = data.X[data.y == label].T
        draw_scatter(ax, x1, x2, f"Class {truncate_text(data.classes[label], 20)}", marker)
    limits = np.array([compute_padded_range(column) for column in data.X.T])
    centre, half_range = limits.mean(axis=1), np.ptp(limits, axis=1) / 2
    # In units that make the view the square [-1, 1]^2, the line is normal . u + offset = 0.
    normal, offset = weights[1:] * half_range, weights[0] + weights[1:] @ centre
    if abs(offset) < np.abs(normal).sum():
        length = np.hypot(*normal)
        direction = np.array([-normal[1], normal[0]]) / length
        endpoints = centre + half_range * (
            -offset / length * normal / length + np.outer([-2, 2], direction)
        )
        ax.plot(*endpoints.T, color="black", label="Decision boundary")
    else:
        ax.plot([], [], color="black", label="Decision boundary (not in view)")
    corner_scores = weights[0] + np.add.outer(weights[2] * limits[1], weights[1] * limits[0])
    score_limit = 2 * np.abs(corner_scores).max() or 1.0
    ax.contourf(
        *limits,
        corner_scores,
        [-score_limit, -1e-12 * score_limit, score_limit],
        colors=["C0", "C1"],
        alpha=0.15,
    )
    ax.set(xlim=limits[0], ylim=limits[1])
    xlabel, ylabel = map(truncate_text, data.feature_names)
    label_axes(ax, xlabel, ylabel, "Each side is shaded as the class it predicts")


def plotDescent(
    name: str,
    title: str,
    data: Dataset,
    weights: Array,
    history: tuple[Array, ...],
    gallery: Gallery,
) -> None:
    """Plot one run of P4: cost and error by iteration, and the boundary if X has two features."""
    iterations, costs, errors = history
    has_two_features = data.X.shape[1] == 2
    with gallery.figure(name, title, 2 if has_two_features else 1) as axes:
        if has_two_features:
            _draw_decision_boundary(axes[0], data, weights)
        ax, marker = axes[-1], "o" if len(iterations) < 20 else ""
        iterations = iterations + 1  # a log axis has no 0
        ax.plot(iterations, costs, color="C2", marker=marker, label="Cost")
        ax.plot(iterations, errors, color="C3", marker=marker, label="Classification error")
        ax.set_ylim(0, 1.08 * np.nanmax([costs, errors]))
        set_log_x_axis(ax)
        ax.set_xlim(0.9, max(10, 1.1 * iterations[-1]))
        label_axes(
            ax, "Iteration + 1 (log scale)", "Mean logistic loss; share of rows wrong", "Descent"
        )
