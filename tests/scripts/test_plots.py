"""The figures that the scripts save: file names, labels and plotted values."""

import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import log_loss
lazy from matplotlib import pyplot

import dataloader
from MLCourse.figures import MAX_PLOTTED_POINTS, downsample_curves
from tests.helpers import literal_formulas
from tests.helpers.processes import ROOT, SCRIPTS, build_script_command, run_command

SHORT_RUN_FLAGS = {"p4": ["--iterations", 20], "q3": ["--num_epochs", 3]}


@pytest.fixture
def figures(monkeypatch):
    """Return a dict that collects every saved figure, by the stem of its file name."""
    figures_by_name = {}
    original_savefig = Figure.savefig

    def record_and_save(figure, path, **options):
        figures_by_name[path.stem] = figure
        original_savefig(figure, path, **options)

    monkeypatch.setattr(Figure, "savefig", record_and_save)
    return figures_by_name


def get_line_points(ax, label):
    return next(line for line in ax.lines if line.get_label() == label).get_xydata()


@pytest.mark.parametrize(
    ("question", "names"),
    {
        "q1": "loss predictions",
        "q2": "histograms loss qq",
        "q3": "confusion loss",
        "p1": "fits residuals risk",
        "p2": "risk",
        "p4": "run1",
    }.items(),
)
def test_script_saves_expected_plots_with_labels_and_legends(
    run_script, figures, tmp_path, question, names
):
    run_script(question, *SHORT_RUN_FLAGS.get(question, []), plots=True)
    files = sorted((tmp_path / "figures").iterdir())
    assert [file.name for file in files] == [f"{question}_{name}.png" for name in names.split()]
    for figure in figures.values():
        assert "synthetic" in figure.get_suptitle()
        assert all(ax.get_xlabel() and ax.get_ylabel() for ax in figure.axes)
        assert all(ax.get_legend() or ax.images for ax in figure.axes)


def test_exact_minimum_is_below_loss_curve(run_script, figures):
    run_script("q2", "--exact", plots=True)
    [ax] = figures["q2_loss"].axes
    for model in "Linear", "Polynomial":
        curve = get_line_points(ax, f"{model} Regression AdaGrad")
        assert list(curve[:, 0]) == list(range(1, 201))
        assert (
            0
            < get_line_points(ax, f"{model} Regression Exact")[0, 1]
            < curve[:, 1].min()
            < curve[0, 1]
        )


@pytest.mark.parametrize("question", ["q1", "q3"])
def test_loss_curve_equals_training_loss_in_original_units(
    run_script, figures, save_table, question
):
    rng = np.random.RandomState(0)
    X = rng.randn(60, 2)
    y = 500 + 40 * (X @ [1, -2] + rng.randn(60))
    y = y if question == "q1" else y > 500
    flags = ["--trainsize", 40, "--num_epochs", 3, "--batch_size", 16, "--seednumber", 5]
    flags += ["--scaling", "maxabs"]
    run_script(question, "--data", save_table(X, y), *flags, "--exact", plots=True)
    (X, y), _ = literal_formulas.split_table(np.column_stack([X, y]), 40, 20, 5)
    [ax] = figures[f"{question}_loss"].axes
    for epoch in 1, 2, 3:
        if question == "q1":
            w = literal_formulas.run_sgd(X, (y - y.min()) / np.ptp(y), 5, epoch, 16, "adagrad")
            loss = np.mean((X @ w * np.ptp(y) + y.min() - y) ** 2) / 2
            assert get_line_points(ax, "Linear Regression AdaGrad")[epoch - 1] == pytest.approx(
                [epoch, loss]
            )
        else:
            w = literal_formulas.run_sgd(X, y, 5, epoch, 16, "adagrad", literal_formulas.sigmoid)
            loss = log_loss(y, [literal_formulas.sigmoid(z) for z in X @ w])
            assert get_line_points(ax, "Logistic Regression")[epoch - 1] == pytest.approx(
                [epoch, loss]
            )
    if question == "q1":
        min_loss = np.linalg.lstsq(X, y, rcond=None)[1][0] / 80
        assert get_line_points(ax, "Linear Regression Exact")[0, 1] == pytest.approx(min_loss)


def test_histogram_labels_match_learner_errors(run_script, figures):
    run_script("q2", "--num_epochs", 4, plots=True)
    [ax] = figures["q2_histograms"].axes
    histograms = {patch.get_label(): patch.get_data() for patch in ax.patches}
    for name, errors in literal_formulas.compute_q2_errors(epochs=4).items():
        counts, edges, _ = histograms[f"{name} Regression AdaGrad"]
        assert list(counts) == list(np.histogram(errors * (1 - 1e-9) + 1e-12, edges)[0])


def test_oscillating_fit_does_not_expand_axis_limits(run_script, figures, save_table):
    x, y = np.random.RandomState(0).rand(2, 50)
    run_script("p1", "--data", save_table(x, y, header=r"cost $\frac in $,_y $"), plots=True)
    ax = figures["p1_fits"].axes[1]
    assert np.abs(get_line_points(ax, "Fit")[:, 1]).max() > 10
    assert -0.2 < ax.get_ylim()[0] < ax.get_ylim()[1] < 1.2
    assert ax.get_xlabel() == r"cost $\frac in $"


def test_vertical_decision_boundary_is_drawn_in_original_units(run_script, figures, save_table):
    x1, x2 = np.repeat([100, 110, 190, 200], 2), np.tile([-5, 5], 4)
    flags = ["--scaling", "standard", "--iterations", 100]
    run_script("p4", "--data", save_table(x1, x2, x1 > 150), *flags, plots=True)
    endpoints = get_line_points(figures["p4_run1"].axes[0], "Decision boundary")
    assert endpoints[:, 0] == pytest.approx([150, 150])
    assert endpoints[:, 1].min() < -5 < 5 < endpoints[:, 1].max()


def test_shaded_regions_match_predicted_class(run_script, figures):
    result = run_script("p4", "--init", "random", "--iterations", 1, plots=True)
    w = np.array(result.get_line_after("Weights: ").split(), dtype=float)
    ax = figures["p4_run1"].axes[0]
    for label, region in enumerate(ax.collections[0].get_paths()):
        assert (w[0] + region.vertices[:-1].mean(axis=0) @ w[1:] >= 0) == label
    assert figures["p4_run1"].axes[1].get_xscale() == "log"


def test_confusion_matrix_matches_printed_error_and_ticks_span_losses(run_script, figures):
    result = run_script("q3", "--num_epochs", 3, plots=True)
    counts = [
        int(text.get_text().split()[0].replace(",", ""))
        for text in figures["q3_confusion"].axes[0].texts
    ]
    assert (counts[1] + counts[2]) / 50 == float(result.errors["Logistic Regression"])
    _, (_, ytest) = dataloader.load_susy(path=ROOT / "datasets/synthetic_susy.csv.gz")
    assert counts[2] + counts[3] == ytest.sum()
    [ax] = figures["q3_loss"].axes
    losses = np.concatenate([line.get_ydata() for line in ax.lines])
    assert ax.get_yticks()[0] <= losses.min() < losses.max() <= ax.get_yticks()[-1]
    assert "log" in ax.get_ylabel()


@pytest.mark.parametrize("flags", [[], ["--show"]] if sys.platform == "linux" else [[]])
def test_plots_are_saved_when_mplbackend_names_notebook_backend(tmp_path, flags):
    backend = "module://matplotlib_inline_absent.backend_inline" if flags else "inline"
    command = build_script_command("p2", "--standin", *flags)
    assert (
        run_command(command, tmp_path, MPLBACKEND=backend, DISPLAY="", WAYLAND_DISPLAY="").status
        == 0
    )
    assert (tmp_path / "figures" / "p2_risk.png").exists()


def test_downsample_curves_limits_point_count_and_keeps_endpoints():
    indices, values = downsample_curves(np.arange(1_000_000) * 2.0)
    assert len(indices) <= MAX_PLOTTED_POINTS
    assert (indices[0], indices[1], values[-1]) == (0, 1, 1_999_998)


def test_show_flag_opens_saved_figures(run_script, monkeypatch):
    pyplot.switch_backend("Agg")
    open_figure_counts = []
    monkeypatch.setattr(
        pyplot, "show", lambda: open_figure_counts.append(len(pyplot.get_fignums()))
    )
    run_script("q1", "--show", plots=True)
    pyplot.close("all")
    assert open_figure_counts == [2]


@pytest.mark.parametrize("question", SCRIPTS)
def test_no_plots_flag_does_not_import_matplotlib(question, tmp_path):
    flags = ["--standin", "--no_plots", *map(str, SHORT_RUN_FLAGS.get(question, []))]
    script = str(ROOT / f"{SCRIPTS[question]}.py")
    result = run_command([sys.executable, "-X", "importtime", script, *flags], cwd=tmp_path)
    assert result.status == 0
    assert "numpy" in result.stderr
    assert "matplotlib" not in result.stderr
    assert not list(tmp_path.iterdir())


def test_residual_plot_legend_is_above_axes(run_script, figures):
    run_script("p1", plots=True)
    for ax in figures["p1_residuals"].axes:
        assert ax.get_legend().get_window_extent().y0 >= ax.get_window_extent().y1


def test_p4_plot_title_states_update_count(run_script, figures):
    run_script("p4", "--tolerance", 1, plots=True)
    assert "2 updates made" in figures["p4_run1"].get_suptitle()
