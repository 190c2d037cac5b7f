"""Figures and their axes. matplotlib loads with the first figure, so never with --no_plots."""

import argparse
import math
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy import matplotlib
lazy from matplotlib import pyplot, ticker
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from MLCourse import console
from MLCourse.checks import InputError
from MLCourse.datatypes import Dataset
from utilities import Array

MAX_PLOTTED_POINTS = 4000  # more would only take longer to draw
RC_PARAMS: Any = {
    "text.parse_math": False,  # a $ in a column name is a dollar sign
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.limits": (-4, 7),
    "axes.titlesize": 11,
    "axes.titley": 1.0,  # fixed, because placing titles automatically lays out every tick twice
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": 9,
    "svg.hashsalt": "MLCourse",  # the same element IDs in every run
}
# No file has a creation date, so the same plot is the same file.
SAVE_OPTIONS: dict[str, Any] = {
    "png": {"pil_kwargs": {"compress_level": 2}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}


def _load_matplotlib(show: bool) -> None:
    """Import matplotlib, and load its backend if `show` needs one.

    A notebook's kernel exports its own backend in MPLBACKEND, which cannot load in a subprocess.
    So outside a kernel, MPLBACKEND counts only if it names a desktop backend.
    """
    backend = os.environ.get("MPLBACKEND", "")
    is_desktop_backend = re.fullmatch(r"(?i)(?!nb)\w*(agg|cairo)|macosx", backend)
    if backend and "ipykernel" not in sys.modules and not (show and is_desktop_backend):
        del os.environ["MPLBACKEND"]
    try:
        matplotlib.get_data_path()  # the first use triggers the lazy import
    finally:
        if backend:
            os.environ["MPLBACKEND"] = backend
    if show:  # a notebook's backend sets rcParams when it loads, which rc_context would undo
        pyplot.switch_backend(matplotlib.get_backend())


@dataclass
class Gallery:
    """Saves figures as PREFIX_NAME.FORMAT. With `show`, its `with` block opens them."""

    output_directory: Path = Path("figures")
    prefix: str = "plot"
    show: bool = False
    synthetic: bool = False
    file_format: str = "png"

    def __enter__(self) -> Gallery:
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        if self.show and not exception_type:
            pyplot.show()

    @contextmanager
    def figure(
        self, name: str, title: str, panels: int = 1, columns: int = 3
    ) -> Iterator[list[Axes]]:
        """Yield the `panels` axes of a new figure, and save it at the end of the block."""
        _load_matplotlib(self.show)
        create_figure: Any = pyplot.figure if self.show else Figure
        column_count = min(columns, panels)
        row_count = math.ceil(panels / column_count)
        width, height = (7.6, 5.0) if panels == 1 else (5.2 * column_count, 4.2 * row_count + 0.5)
        with matplotlib.rc_context(RC_PARAMS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = create_figure(figsize=(width, height))
            # Margins are set in inches, as a layout engine would double the time to draw.
            figure.subplots_adjust(
                left=1 / width,
                right=1 - 0.25 / width,
                bottom=0.6 / height,
                top=1 - (0.55 if panels == 1 else 0.8) / height,
                wspace=0.26,
                hspace=0.33,
            )
            if self.synthetic:
                title += " (synthetic data)"
            figure.suptitle(title, y=1 - 0.12 / height)
            yield [
                figure.add_subplot(row_count, column_count, index + 1) for index in range(panels)
            ]
            path = self.output_directory / f"{self.prefix}_{name}.{self.file_format}"
            try:
                self.output_directory.mkdir(parents=True, exist_ok=True)
                figure.savefig(path, dpi=100, **SAVE_OPTIONS[self.file_format])
            except OSError as error:
                raise InputError(
                    f"cannot save plots in {self.output_directory}: {error.strerror or error}. "
                    "Choose another --plot_dir, or use --no_plots"
                ) from None
        console.note(f"Saved {path}")


def open_gallery(args: argparse.Namespace, data: Dataset) -> Gallery:
    """Return the Gallery that the flags in `args` describe, for plots of `data`."""
    return Gallery(args.plot_dir, args.question, args.show, data.synthetic, args.plot_format)


def downsample_curves(*curves: Array) -> tuple[Array, ...]:
    """Return at most MAX_PLOTTED_POINTS indices, as floats, followed by each curve at them.

    The indices are evenly spaced, with additional ones at the start, where curves change fastest.
    """
    point_count = len(curves[0])
    linear_indices = np.linspace(0, point_count - 1, MAX_PLOTTED_POINTS // 2)
    geometric_indices = np.geomspace(1, point_count, MAX_PLOTTED_POINTS // 2) - 1
    indices = np.unique(np.concatenate([linear_indices, geometric_indices]).round().astype(int))
    return indices.astype(float), *(curve[indices] for curve in curves)


def draw_scatter(ax: Axes, x: Array, y: Array, label: str, marker: str = "o", **style: Any) -> None:
    """Plot at most MAX_PLOTTED_POINTS points, and state in the label if some are omitted."""
    if len(x) > MAX_PLOTTED_POINTS:
        label += f" ({MAX_PLOTTED_POINTS:,} of {len(x):,})"
        indices = np.linspace(0, len(x) - 1, MAX_PLOTTED_POINTS).astype(int)
        x, y = x[indices], y[indices]
    ax.plot(x, y, marker, markersize=4, alpha=0.6, markeredgewidth=0, label=label, **style)


def label_axes(
    ax: Axes, xlabel: str, ylabel: str, title: str = "", legend_location: Any = "best"
) -> None:
    """Set the axis labels and the title, and add a legend."""
    ax.set(xlabel=xlabel, ylabel=ylabel, title=title)
    ax.legend(loc=legend_location)


def use_integer_x_ticks(ax: Axes) -> None:
    ax.locator_params(axis="x", integer=True, nbins=6, min_n_ticks=1)


def set_log_x_axis(ax: Axes) -> None:
    ax.set_xscale("log")
    ax.locator_params(axis="x", numticks=5)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")
    ax.tick_params(axis="x", which="minor", bottom=False)


def _compute_spanning_ticks(low: float, high: float, decades: float) -> Array:
    """Return round tick values, the first at or below `low` and the last at or above `high`."""
    if decades < 0.5:
        ticks = np.asarray(ticker.MaxNLocator(6).tick_values(0.999 * low, 1.001 * high))
    else:
        mantissas = [1, 2, 5] if decades > 1.2 else [1, 1.5, 2, 3, 5, 7]
        powers = 10 ** np.arange(np.floor(np.log10(low)) - 1, np.log10(high) + 2)
        ticks = np.outer(powers, mantissas).ravel()
    first, last = ticks[ticks <= low].max(), ticks[ticks >= high].min()
    return np.asarray(ticks[(first <= ticks) & (ticks <= last)])


def set_log_y_axis(ax: Axes, values: Array) -> None:
    """Make the y axis logarithmic with plain labels, and linear near 0 if `values` contains 0."""
    positive = values[values > 0]
    if len(positive) == 0:
        return
    if len(positive) < values.size:
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
        ax.set_ylim(0, 2 * positive.max())
    else:
        ax.set_yscale("log")
        decades = np.log10(positive.max() / positive.min())
        if decades < 4:
            ticks = _compute_spanning_ticks(positive.min(), positive.max(), decades)
            ax.set_yticks(ticks)
            margin = (ticks[-1] / ticks[0]) ** 0.02
            ax.set_ylim(ticks[0] / margin, ticks[-1] * margin)
    ax.yaxis.set_major_formatter("{x:.6g}")
    ax.yaxis.set_minor_locator(ticker.NullLocator())


def compute_padded_range(values: Array, margin: float = 0.06) -> tuple[float, float]:
    """Return the minimum and maximum of `values`, extended by `margin` times their range."""
    low, high = float(values.min()), float(values.max())
    padding = margin * (high - low or abs(high) or 1)
    return low - padding, high + padding
