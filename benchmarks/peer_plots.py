"""The scripts' plots as a user would draw them with matplotlib: the same figures and panels."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

FIGURE_NUMBERS = count(1)


@contextmanager
def create_figure(name: str, panel_count: int) -> Iterator[Any]:
    """Yield the axes of a new figure, and then save it in the directory `sys.argv[4]`."""
    row_count = 2 if panel_count == 4 else 1
    size = (7.6, 5) if panel_count == 1 else (5.2 * panel_count / row_count, 4.2 * row_count + 0.5)
    figure = Figure(figsize=size)
    axes = figure.subplots(row_count, panel_count // row_count, squeeze=False).ravel()
    yield axes
    for ax in axes:
        ax.set(xlabel="x", ylabel="y", title=name)
        if ax.get_legend_handles_labels()[0]:
            ax.legend(loc="upper right")
    figure.savefig(Path(sys.argv[4], f"{name}{next(FIGURE_NUMBERS)}.png"), dpi=100)


def plot_curves(name: str, *panels: Any) -> None:
    with create_figure(name, len(panels)) as axes:
        for ax, curves in zip(axes, panels, strict=True):
            for index, curve in enumerate(curves):
                ax.semilogy(curve, label=f"curve {index}")


def plot_scatter_panels(name: str, panels: list[Any]) -> None:
    """Plot each of `panels`, which is (x, y) or (x, y, line_x, line_y)."""
    with create_figure(name, len(panels)) as axes:
        for ax, (x, y, *line) in zip(axes, panels, strict=True):
            ax.plot(x[:4000], y[:4000], "o", markersize=4, alpha=0.6, label="rows")
            ax.plot(*(line or [[x.min(), x.max()], [y.min(), y.max()]]), "k", label="line")


def plot_histograms(*samples: Any) -> None:
    with create_figure("histograms", 1) as [ax]:
        ax.hist(samples, 40, histtype="stepfilled", alpha=0.4, label=["linear", "polynomial"])


def plot_confusion_matrices(y: Any, predictions: list[Any]) -> None:
    with create_figure("confusion", len(predictions)) as axes:
        for ax, predicted in zip(axes, predictions, strict=True):
            counts = np.histogram2d(y, predicted, 2)[0]
            ax.imshow(counts)
            for i, j in np.ndindex(2, 2):
                ax.text(j, i, f"{counts[i, j]:.0f} rows")


def plot_descent(X: Any, y: Any, w: Any, costs: list[float], errors: list[float]) -> None:
    with create_figure("descent", 2) as [boundary_ax, history_ax]:
        for label in 0, 1:
            boundary_ax.plot(*X[y == label, 1:][:4000].T, "o", markersize=4, label=f"class {label}")
        boundary_ax.axline((0, -w[0] / w[2]), slope=-w[1] / w[2], color="k", label="boundary")
        indices = np.unique(np.geomspace(1, len(costs), 4000).astype(int)) - 1
        for name, values in ("cost", costs), ("error", errors):
            history_ax.semilogx(indices + 1, [values[index] for index in indices], label=name)
