"""Times --sweep, --results and Estimator on new synthetic data, and prints a table.

Requires Linux or macOS, and `pip install ".[benchmark]"`.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import run  # it limits numpy to one thread, so it precedes the imports that load numpy
from run import Benchmark, BenchmarkCase, Measurement

# isort: split
import numpy as np
from sklearn.linear_model import SGDRegressor
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import algorithms as algs
from MLCourse.estimator import Estimator

SWEPT_EPOCH_COUNTS = (5, 10, 20)
LAST_NUMBER_PATTERN = r"(\S+)\Z"


def chain_benchmarks(benchmarks: list[Benchmark]) -> Measurement:
    """Run all `benchmarks`, and return the last one's measurement with their total time."""
    measurements = [benchmark() for benchmark in benchmarks]
    return measurements[-1]._replace(seconds=sum(item.seconds for item in measurements))


def iter_cases(rng: Any, scratch_directory: Path) -> Iterator[BenchmarkCase]:
    for row_count in 500, 50_000:
        path = run.write_dataset("q1", row_count, rng, scratch_directory)
        arguments = run.SCRIPT_PATHS["q1"], "--no_plots", "--data", path
        time_q1 = partial(run.make_script_benchmark, *arguments, result_pattern=LAST_NUMBER_PATTERN)
        sweep = time_q1("--sweep", "num_epochs", *SWEPT_EPOCH_COUNTS)
        runs = [time_q1("--num_epochs", epoch_count) for epoch_count in SWEPT_EPOCH_COUNTS]
        label = f"`--sweep` of 3 values, {row_count:,} rows"
        yield BenchmarkCase(label, "3 runs of Q1", sweep, partial(chain_benchmarks, runs), 0)

    for max_lambda in 1000, 100_000:
        command = run.SCRIPT_PATHS["p2"], "--no_plots", "--standin", f"--max_lambda={max_lambda}"
        time_p2 = partial(run.make_script_benchmark, *command, result_pattern=r"lambda: (\S+)")
        saving = time_p2("--results", scratch_directory / "results.csv")
        label = f"P2 with `--results`, {max_lambda + 1:,} rows"
        yield BenchmarkCase(label, "P2 without it", saving, time_p2(), 0)

    for row_count in 500, 50_000:
        X, y = run.resample_dataset("q1", row_count, rng)
        estimator = Estimator(algs.LinearRegression, "centred", num_epochs=20, seed=0)
        peer_model = SGDRegressor(max_iter=20, tol=None, random_state=0)
        project, peer = (
            run.make_call_benchmark(partial(cross_val_score, model, X, y), np.mean)
            for model in (estimator, make_pipeline(StandardScaler(), peer_model))
        )
        label = f"`Estimator` in `cross_val_score`, {row_count:,} rows, 20 epochs"
        yield BenchmarkCase(label, "SGDRegressor", project, peer, 0.05)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch_directory:
        cases = iter_cases(np.random.RandomState(run.DEFAULT_SEED), Path(scratch_directory))
        return 0 if run.run_cases(cases, repeat_count=3) else 1


if __name__ == "__main__":
    sys.exit(main())
