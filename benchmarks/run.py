"""Times this project against peer implementations on new synthetic data, and prints tables.

Requires Linux or macOS, and `pip install ".[benchmark]"`.
"""

# ruff: noqa: E402
import argparse
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from MLCourse.background import SINGLE_THREAD_ENVIRONMENT

# Both sides get one core. numpy reads these variables when it is imported.
os.environ.update(SINGLE_THREAD_ENVIRONMENT, PYTHON_CPU_COUNT="1")

import numpy as np
import peers
from scipy.io import savemat
lazy from mlxtend.classifier import LogisticRegression
lazy from mlxtend.regressor import LinearRegression as MiniBatchRegression
lazy from sklearn.linear_model import LinearRegression, Ridge, SGDClassifier, SGDRegressor
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures

import algorithms as algs
import dataloader
import script_ridge_p2
import utilities as utils
from grading.starter.edition import DEFAULT_SOURCES

SCRIPT_PATHS = {path.stem[-2:]: path for path in ROOT.glob("script_*.py")}
# A child's peak memory includes its parent's at the fork, so a small wrapper process measures it.
MEASUREMENT_WRAPPER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "usage = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)"
)
DEFAULT_SEED = 2027
TIME_BUDGET_SECONDS = 20  # for one case; no repetition starts after this


class Measurement(NamedTuple):
    seconds: float  # of CPU time
    peak_mib: float
    result: Any


Benchmark = Callable[[], Measurement]


class BenchmarkCase(NamedTuple):
    label: str
    peer_name: str
    project_benchmark: Benchmark
    peer_benchmark: Benchmark
    relative_tolerance: float  # between the results of the two benchmarks


def make_script_benchmark(*arguments: object, result_pattern: str = r"(.*)\Z") -> Benchmark:
    """Return a benchmark that runs Python with `arguments`.

    Its result is the numbers in the last non-empty match of `result_pattern` in standard output.
    """

    def measure_script() -> Measurement:
        command = [sys.executable, "-c", MEASUREMENT_WRAPPER, sys.executable, *map(str, arguments)]
        process = subprocess.run(command, check=True, capture_output=True, text=True)
        script_output, _, usage_line = process.stdout.strip().rpartition("\n")
        seconds, max_rss = map(float, usage_line.split())
        peak_mib = max_rss / (2**20 if sys.platform == "darwin" else 2**10)
        last_match = [match for match in re.findall(result_pattern, script_output) if match][-1]
        return Measurement(seconds, peak_mib, last_match.split())

    return measure_script


def make_call_benchmark(
    function: Callable[[], Any], extract_result: Callable[[Any], Any] = lambda value: value
) -> Benchmark:
    """Return a benchmark of `function`. An untimed warm-up call measures its peak allocation."""
    peak_mib: float | None = None

    def measure_call() -> Measurement:
        nonlocal peak_mib
        if peak_mib is None:
            tracemalloc.start()
            function()
            peak_mib = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
        start_time = time.process_time()
        return_value = function()
        seconds = time.process_time() - start_time
        return Measurement(seconds, peak_mib, extract_result(return_value))

    return measure_call


def resample_dataset(question: str, row_count: int, rng: Any) -> tuple[Any, Any]:
    """Return X and y drawn from the question's synthetic dataset, with noise except on labels."""
    dataset = dataloader.load(DEFAULT_SOURCES[question], standin=True)
    row_indices = rng.randint(len(dataset.y), size=row_count)
    feature_noise = 0.002 * dataset.X.std(axis=0) * rng.randn(row_count, dataset.X.shape[1])
    noise_scale = {"p2": 1.0, "q3": 0.0, "p4": 0.0}.get(question, 0.002)
    target_noise = noise_scale * dataset.y.std() * rng.randn(row_count)
    return dataset.X[row_indices] + feature_noise, dataset.y[row_indices] + target_noise


def write_dataset(question: str, row_count: int, rng: Any, output_directory: Path) -> Path:
    """Write resampled rows in the file format of the question's real data, and return the path."""
    X, y = resample_dataset(question, row_count, rng)
    if question[0] == "p":
        path = output_directory / "data.mat"
        savemat(path, {"x": X, "y": y[:, None]})
    else:
        path = output_directory / "data.csv"
        header = ",".join(f"c{j}" for j in range(X.shape[1] + 1))
        np.savetxt(path, np.column_stack([X, y]), "%.9g", ",", header=header, comments="")
    return path


def iter_script_cases(
    rng: Any, scratch_directory: Path, scales: Sequence[int], plots: bool = False
) -> Iterator[BenchmarkCase]:
    """Yield a case for each script, at each of `scales` times the course's size."""
    plot_flags = ["--plot_dir", scratch_directory] if plots else ["--no_plots"]
    peer_plot_arguments = [scratch_directory] if plots else []
    error_pattern = r"Error for .*: (\S+)"
    settings = {  # the course's row count, the pattern of the result, the relative tolerance
        "q1": (500, error_pattern, 0.5),
        "q2": (500, error_pattern, 0.5),
        "q3": (100_000, error_pattern, 0.25),
        "p1": (500, r"validation risk (\S+)", 1e-4),
        "p2": (400, r"validation risk (\S+),", 0.01),
        "p4": (200, r"Weights: (.*)", 1e-8),
    }
    for question, (course_row_count, result_pattern, tolerance) in settings.items():
        for scale in scales:
            row_count, flags, peer_name = course_row_count * scale, [], "scikit-learn script"
            size, label = round(0.7 * row_count), f"{row_count:,} rows"  # SIZE in peers.py
            if question == "q3":
                row_count, size = course_row_count, min(5000 * scale, course_row_count // 2)
                flags, label = ["--trainsize", size], f"{size:,} of {row_count:,} rows"
            elif question == "p4":
                size, peer_name = 0 if scale == 1 else 1_000_000 // scale, "the usual loop"
                flags = ["--iterations", size] if size else []
                label += f", {size:,} iterations" if size else ", five runs"
            label = f"{question.upper()}, {label}"
            path = write_dataset(question, row_count, rng, scratch_directory)
            arguments = [SCRIPT_PATHS[question], *plot_flags, "--data", path, *flags]
            project = make_script_benchmark(*arguments, result_pattern=result_pattern)
            peer = make_script_benchmark(
                ROOT / "benchmarks" / "peers.py", question, path, size, *peer_plot_arguments
            )
            yield BenchmarkCase(label, peer_name, project, peer, tolerance)


def iter_plot_cases(
    rng: Any, scratch_directory: Path, scales: Sequence[int]
) -> Iterator[BenchmarkCase]:
    """Yield the script cases with plots enabled, as users run them, at the first scale only."""
    return iter_script_cases(rng, scratch_directory, scales[:1], plots=True)


def train_learner(learner: Any, X: Any, y: Any) -> Any:
    """Train and return `learner`, which has this project's interface or scikit-learn's."""
    (learner.learn if hasattr(learner, "learn") else learner.fit)(X, y)
    return learner


def make_training_benchmark(learner: Any, X: Any, y: Any) -> Benchmark:
    """Return a benchmark that trains `learner`. Its result is the training risk."""
    return make_call_benchmark(
        partial(train_learner, learner, X, y), lambda model: utils.risk(model.predict(X), y)
    )


def iter_sgd_peer_cases(
    rng: Any, row_count: int, column_count: int, classify: bool
) -> Iterator[BenchmarkCase]:
    """Yield a case for each peer library, on one random dataset of this shape."""
    epochs, batch_count = min(200, max(3, 2_000_000 // row_count)), -(-row_count // 128)
    X = rng.uniform(-1, 1, (row_count, column_count - 1))
    z = X @ rng.randn(column_count - 1) / column_count**0.5 + 0.5 * rng.randn(row_count)
    y = (z > 0).astype(int) if classify else z
    X_with_ones = np.column_stack([X, np.ones(row_count)])
    sklearn_params = {"penalty": None, "max_iter": epochs, "tol": None, "random_state": 0}
    mlxtend_params = {"eta": 0.001, "epochs": epochs, "minibatches": batch_count, "random_seed": 0}
    learner: Any
    if classify:
        learner = algs.LogisticRegression({"epochs": epochs, "batch_size": 128, "seed": 0})
        peer_models = {
            "scikit-learn": SGDClassifier("log_loss", **sklearn_params),
            "mlxtend": LogisticRegression(**mlxtend_params),
        }
    else:
        params = {"stepsize_approach": "adagrad", "num_epochs": epochs, "batch_size": 128}
        learner = algs.LinearRegression({**params, "seed": 0})
        peer_models = {
            "scikit-learn": SGDRegressor(**sklearn_params),
            "mlxtend": MiniBatchRegression(method="sgd", **mlxtend_params),
        }

    model_name = "Logistic" if classify else "Linear"
    label = f"{model_name} SGD, {row_count:,} x {column_count}, {epochs} epochs"
    for peer_name, peer_model in peer_models.items():
        project = make_training_benchmark(learner, X_with_ones, y)
        peer = make_training_benchmark(peer_model, X, y)
        yield BenchmarkCase(label, peer_name, project, peer, 0.25)


def iter_sgd_cases(
    rng: Any, scratch_directory: Path, scales: Sequence[int]
) -> Iterator[BenchmarkCase]:
    for row_count in [5000, 100_000][: len(scales)]:
        for column_count in 9, 45:
            for classify in False, True:
                yield from iter_sgd_peer_cases(rng, row_count, column_count, classify)


def iter_homework_cases(rng: Any, scale: int) -> Iterator[BenchmarkCase]:
    X, y = resample_dataset("p2", 400 * scale, rng)
    folds, lambdas = dataloader.KFold(len(y), 2, 44), np.arange(1001.0)
    compute_risks = partial(script_ridge_p2.ridge_risks, X, y, folds, lambdas, "none", False)
    project = make_call_benchmark(compute_risks, lambda risks: risks[1].min())
    peer = make_call_benchmark(partial(peers.compute_best_ridge_risk, X, y))
    yield BenchmarkCase(f"Ridge path, {len(y):,} x 100", "Ridge, tiled y", project, peer, 1e-9)

    project = make_training_benchmark(algs.RidgeRegression({"lambda": 10}), X, y)
    peer = make_training_benchmark(Ridge(10, fit_intercept=False), X, y)
    yield BenchmarkCase(f"One ridge fit, {len(y):,} x 100", "Ridge", project, peer, 1e-9)

    X, y = resample_dataset("p1", 500 * scale, rng)
    pipeline = make_pipeline(MinMaxScaler((-1, 1)), PolynomialFeatures(10), LinearRegression())
    project = make_training_benchmark(algs.LeastSquaresPolynomial({"degree": 10}), X, y)
    peer = make_training_benchmark(pipeline, X, y)
    yield BenchmarkCase(f"One degree-10 fit, {len(y):,} rows", "scikit-learn", project, peer, 1e-6)

    X, y = resample_dataset("p4", 200 * scale, rng)
    iteration_count = 200_000 // scale
    learner = algs.BatchLogisticRegression({"iterations": iteration_count})
    project = make_call_benchmark(
        partial(train_learner, learner, X, y), lambda model: model.weights
    )
    peer = make_call_benchmark(
        partial(peers.run_gradient_descent, X, y, np.zeros(3), 0.01, iteration_count, 1e-8)
    )
    label = f"Descent, {len(y):,} rows, {iteration_count:,} steps"
    yield BenchmarkCase(label, "the usual loop", project, peer, 1e-8)


def iter_api_cases(
    rng: Any, scratch_directory: Path, scales: Sequence[int]
) -> Iterator[BenchmarkCase]:
    """Yield in-process cases for the homework's learners."""
    for scale in scales:
        yield from iter_homework_cases(rng, scale)


def measure_medians(benchmarks: Sequence[Benchmark], repeat_count: int) -> list[Measurement]:
    """Run `benchmarks` alternately, `repeat_count` times or until TIME_BUDGET_SECONDS is used.

    Return each benchmark's first measurement, with the median of its times.
    """
    deadline = time.perf_counter() + TIME_BUDGET_SECONDS
    repetitions: list[list[Measurement]] = []
    while len(repetitions) < repeat_count and time.perf_counter() < deadline:
        repetitions.append([benchmark() for benchmark in benchmarks])
    return [
        samples[0]._replace(seconds=statistics.median(sample.seconds for sample in samples))
        for samples in zip(*repetitions, strict=True)
    ]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def run_cases(cases: Iterator[BenchmarkCase], repeat_count: int) -> bool:
    """Print a table of timings. Return False if any case's results differ beyond its tolerance."""
    print_row("Work", "Peer", "Ours (s)", "Peer (s)", "Ratio", "MiB, ours / peer")
    print_row(*["---"] * 6)
    all_results_match = True
    for case in cases:
        project, peer = measure_medians([case.project_benchmark, case.peer_benchmark], repeat_count)
        project_result = np.asarray(project.result, dtype=float)
        peer_result = np.asarray(peer.result, dtype=float)
        ratio_cell = f"{peer.seconds / project.seconds:.1f}x"
        if not np.allclose(project_result, peer_result, rtol=case.relative_tolerance, atol=0):
            all_results_match = False
            ratio_cell = f"answers differ: {project_result} and {peer_result}"
        print_row(
            case.label,
            case.peer_name,
            f"{project.seconds:.3g}",
            f"{peer.seconds:.3g}",
            ratio_cell,
            f"{project.peak_mib:.0f} / {peer.peak_mib:.0f}",
        )
    return all_results_match


def main() -> int:
    case_generators: dict[str, Any] = {
        "plots": iter_plot_cases,
        "scripts": iter_script_cases,
        "sgd": iter_sgd_cases,
        "classes": iter_api_cases,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=case_generators, help="print one table")
    parser.add_argument("--quick", action="store_true", help="the course's sizes only")
    parser.add_argument("--repeats", type=int, default=3, help="timings for each median (3)")
    parser.add_argument("--seed", type=int, default=DEFAULT_SEED, help="for the synthetic data")
    args = parser.parse_args()
    libraries = [
        f"{name} {version(name)}"
        for name in ("numpy", "scipy", "matplotlib", "scikit-learn", "mlxtend")
    ]
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {', '.join(libraries)}")

    all_results_match = True
    scales = [1] if args.quick else [1, 100]
    with tempfile.TemporaryDirectory() as scratch_directory:
        for table_name in [args.only] if args.only else case_generators:
            print(f"\n{table_name}\n")
            rng = np.random.RandomState(args.seed)
            cases = case_generators[table_name](rng, Path(scratch_directory), scales)
            all_results_match &= run_cases(cases, args.repeats)
    return 0 if all_results_match else 1


if __name__ == "__main__":
    sys.exit(main())
