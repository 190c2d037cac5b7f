"""The course's datasets, feature scaling, train/test splits and cross-validation folds."""

import argparse
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

import datafiles
import utilities as utils
from MLCourse import checks, console, dataset_detection, flags
from MLCourse.checks import InputError
from MLCourse.column_names import align_columns, get_column_names
from MLCourse.datatypes import SCALINGS, Dataset, Scaler, Split, append_ones_column
from utilities import Array, Rows

DEFAULT_SEED = 1234550

# datasets/ is installed as mlcourse_datasets, because a popular library is named `datasets`.
MODULE_DIRECTORY = Path(__file__).resolve().parent
if (MODULE_DIRECTORY / "mlcourse_datasets").is_dir():
    DATA_DIR = MODULE_DIRECTORY / "mlcourse_datasets"
    DOWNLOAD_INSTRUCTIONS = (
        "python -m mlcourse_datasets.download --data_dir DIRECTORY, then pass that flag here"
    )
else:
    DATA_DIR = MODULE_DIRECTORY / "datasets"
    DOWNLOAD_INSTRUCTIONS = "python datasets/download.py"


@dataclass(frozen=True)
class DatasetSource:
    """The file names of one of the course's datasets and of its synthetic replacement."""

    real_file_name: str
    synthetic_file_name: str
    classify: bool = False  # whether the target is a class label


ADMISSIONS = DatasetSource("Admission_Predict_Ver1.1.csv", "synthetic_admissions.csv")
SUSY = DatasetSource("susysubset.csv", "synthetic_susy.csv.gz", classify=True)
PROBLEM1 = DatasetSource("problem1.mat", "synthetic_problem1.csv")
PROBLEM2 = DatasetSource("problem2.mat", "synthetic_problem2.csv")
DATASET4 = DatasetSource("dataset4.mat", "synthetic_dataset4.csv", classify=True)


# Loading


def load(
    source: DatasetSource,
    path: str | Path | None = None,
    options: datafiles.Options | None = None,
    standin: bool = False,
    data_dir: Path | None = None,
) -> Dataset:
    """Read the file at `path`, or by default the real file of `source` in `data_dir`.

    Without a `path`, read the synthetic file if `standin` is true or the real file does not exist.
    """
    if data_dir is not None and not Path(data_dir).is_dir():
        reason = "is not a directory" if Path(data_dir).exists() else "does not exist"
        raise InputError(f"--data_dir {data_dir} {reason}")
    real_path = Path(data_dir or DATA_DIR) / source.real_file_name
    synthetic_path = DATA_DIR / source.synthetic_file_name
    hint = ""
    if path is None and standin:
        path = synthetic_path
    elif path is None and real_path.exists():
        path = real_path
    elif path is None:
        path = synthetic_path
        hint = (
            "Using a synthetic stand-in. "
            f"For the real {source.real_file_name}, run: {DOWNLOAD_INSTRUCTIONS}"
        )
    data = datafiles.read(path, options, source.classify)
    is_synthetic = Path(path).resolve() == synthetic_path
    return replace(data, file_name=Path(path).name, synthetic=is_synthetic, download_hint=hint)


def load_dataset_from_flags(source: DatasetSource, args: argparse.Namespace) -> Dataset:
    """Read the dataset that the command-line flags in `args` select. `source` is the default."""
    option_values = {field.name: getattr(args, field.name) for field in fields(datafiles.Options)}
    options = datafiles.Options(**option_values)
    return load(source, args.data, options, args.standin, args.data_dir)


def _load_and_split(
    source: DatasetSource,
    trainsize: int | None,
    testsize: int | None,
    seed: int,
    path: str | Path | None,
) -> Split:
    data = load(source, path)
    if data.download_hint:
        warnings.warn(data.download_hint, stacklevel=3)
    sizes = resolve_split_sizes(len(data.y), trainsize, testsize, source.classify)
    split = splitdataset((data.X, data.y), *sizes, seed)
    if data.source_column_names:
        split.feature_names = data.feature_names
    return split


def load_grad_admission(
    trainsize: int | None = None,
    testsize: int | None = None,
    seed: int = DEFAULT_SEED,
    path: str | Path | None = None,
) -> Split:
    """Return the admissions data, split and scaled as in Q1."""
    return _load_and_split(ADMISSIONS, trainsize, testsize, seed, path)


def load_susy(
    trainsize: int | None = None,
    testsize: int | None = None,
    seed: int = DEFAULT_SEED,
    path: str | Path | None = None,
) -> Split:
    """Return the SUSY data, split and scaled as in Q3."""
    return _load_and_split(SUSY, trainsize, testsize, seed, path)


def remove_ones_column(data: Dataset) -> Dataset:
    """Return `data` without its all-ones columns, because P4 prepends its own."""
    is_feature = ~(data.X == 1).all(axis=0)
    names = list(compress(data.feature_names, is_feature))
    if not names:
        raise InputError("the data has no feature besides its ones column")
    return replace(data, X=data.X[:, is_feature], feature_names=names)


def get_single_feature(data: Dataset) -> Array:
    """Return the only column of `data.X`, for P1. Raise InputError if it has several."""
    if data.X.shape[1] > 1:
        raise InputError(
            f"P1 fits a polynomial in one feature, but the data has {data.X.shape[1]}: "
            f"{checks.format_list(data.feature_names)}. "
            "Choose one with --features, or --drop the rest"
        )
    return data.X[:, 0].copy()


# Scaling


def fit_scaler(X: Array, scaling: str, degree: int = 1) -> Scaler:
    """Return a Scaler fitted to the training rows X by the method `scaling`, one of SCALINGS.

    A scale that would be 0, as for a constant column, is 1. `degree` is the degree of the
    polynomial that will be fitted, and affects only the centred scaling.
    """
    checks.check_value("scaling", scaling, checks.one_of(SCALINGS))
    shift, scale = np.zeros(X.shape[1:]), np.ones(X.shape[1:])
    if scaling in ("auto", "centred"):
        return _fit_centred_scaler(X, degree)
    if scaling == "maxabs":
        scale = utils.largest_magnitude(X)
    elif scaling == "minmax":
        shift, scale = X.min(axis=0), np.ptp(X, axis=0)
    elif scaling == "standard":
        centred, shift = utils.centre(X)
        magnitudes = utils.largest_magnitude(centred)  # divided out, so squares cannot overflow
        scale = magnitudes * (centred / magnitudes).std(axis=0)
    return Scaler(shift, np.where(scale > 0, scale, 1.0))


def _fit_centred_scaler(X: Array, degree: int) -> Scaler:
    """Return a Scaler that centres each feature and divides it by its maximum absolute deviation.

    It also divides all features by a common factor, which limits the mean squared norm of a row.
    """
    centred, means = utils.centre(X)
    max_deviations = utils.largest_magnitude(centred)
    centred /= max_deviations
    mean_squared_norm = np.vdot(centred, centred) / len(X)
    # The first SGD steps overshoot on rows of large norm, and more so with few rows per term.
    term_count = math.comb(X.shape[1] + degree, degree)
    squared_norm_limit = min(2.0, math.sqrt(len(X) / term_count))
    common_factor = max(1.0, math.sqrt(mean_squared_norm / squared_norm_limit))
    return Scaler(means, max_deviations * common_factor)


def choose_sgd_scaling(X: Array) -> str:
    """Return the scaling that "auto" selects for the features X in Q1 to Q3."""
    return "maxabs" if dataset_detection.is_course_dataset(X) else "centred"


def choose_batch_size(default_batch_size: int, X: Array, trainsize: int) -> int:
    """Return the default batch size for `trainsize` rows of X, lowered if X is not course data."""
    if dataset_detection.is_course_dataset(X):
        return default_batch_size
    # Avoid a last batch that is less than half full: its noisy step sets the final weights.
    batch_sizes = range(default_batch_size, 0, -1)
    return next(size for size in batch_sizes if not 0 < trainsize % size < size / 2)


def resolve_default_flags(args: argparse.Namespace, data: Dataset, trainsize: int) -> None:
    """Set `args.scaling` and `args.batch_size` for Q1 to Q3, unless the user specified them."""
    if args.scaling == "auto":
        args.scaling = choose_sgd_scaling(data.X)
        reason = "in the course" if args.scaling == "maxabs" else "this is not the course's data"
        console.note(f"Scaling: {args.scaling}, as {reason}.")
    if isinstance(args.batch_size, flags.DefaultInteger):
        args.batch_size = choose_batch_size(args.batch_size, data.X, trainsize)


def is_safe_without_scaling(X: Array) -> bool:
    """Return True if P4's step sizes neither overshoot nor stall on the unscaled features X."""
    # Any step size below the inverse of this bound decreases the cost.
    curvature_bound = (1 + np.mean(X * X, axis=0).sum()) / 4
    std = utils.centre(X)[0].std(axis=0)
    is_well_scaled = (std >= 0.1) & (np.abs(X.mean(axis=0)) <= 3 * std)
    return bool(curvature_bound <= 100 and (is_well_scaled | (std == 0)).all())


def choose_descent_scaling(X: Array) -> str:
    """Return the scaling that "auto" selects for the features X in P4."""
    return "none" if is_safe_without_scaling(X) else "standard"


def fit_target_scaler(ytrain: Array) -> Scaler:
    """Return a Scaler that maps the target onto [0, 1], as the step-size rules assume.

    It is the identity if `ytrain` already lies in [0, 1] and has a range of at least 0.1.
    """
    return fit_scaler(ytrain, "none" if checks.is_target_scaled(ytrain) else "minmax")


# Splits and folds


def shuffle_row_indices(n: int, seed: int) -> Rows:
    """Return the permutation of range(n) that `seed` determines."""
    checks.check_value("seed", seed, checks.SEED)
    return np.random.RandomState(seed).permutation(n)


def resolve_split_sizes(
    n: int, trainsize: int | None, testsize: int | None, classify: bool = False
) -> tuple[int, int]:
    """Return (trainsize, testsize) for a dataset of n rows in Q1 to Q3.

    A size that is None becomes its default, or the number of remaining rows if that is smaller.
    """
    for name, size in ("trainsize", trainsize), ("testsize", testsize):
        if size is not None:
            checks.check_value(name, size, checks.integer_at_least(1))
    default_trainsize = min(5000, n // 2) if classify else round(0.7 * n)
    default_testsize = min(5000, n - default_trainsize) if classify else n - default_trainsize
    trainsize = trainsize or max(1, min(default_trainsize, n - (testsize or 0)))
    testsize = testsize or max(1, min(default_testsize, n - trainsize))
    if trainsize + testsize > n:
        raise InputError(
            f"trainsize {trainsize} and testsize {testsize} need {trainsize + testsize} rows, "
            f"but the data has {n}"
        )
    return trainsize, testsize


def _select_split_rows(
    n: int, trainsize: int, testsize: int, seed: int, test_start: int | None
) -> Rows:
    """Return the indices of the training rows, followed by those of the test rows."""
    if test_start is None:
        test_start = trainsize
    checks.check_value("test_start", test_start, checks.integer_at_least(trainsize))
    test_end = test_start + testsize
    if test_end > n:
        raise InputError(
            f"test_start {test_start} and testsize {testsize} need {test_end} rows, "
            f"but the data has {n}"
        )
    order = shuffle_row_indices(n, seed)
    return np.concatenate([order[:trainsize], order[test_start:test_end]])


def splitdataset(
    dataset: ArrayLike | tuple[ArrayLike, ArrayLike],
    trainsize: int | None = None,
    testsize: int | None = None,
    seed: int = DEFAULT_SEED,
    scaling: str = "auto",
    degree: int = 2,
    test_start: int | None = None,
) -> Split:
    """Shuffle, split, scale by the training rows, and append the ones column.

    `dataset` is a table whose last column is the target, or a tuple (X, y). `degree` is the degree
    of the polynomial that will be fitted. The result unpacks as (Xtrain, ytrain), (Xtest, ytest).
    The test rows start at index `test_start` of the shuffled rows (default: `trainsize`), so splits
    with the same `seed`, `testsize` and `test_start` share their test rows.
    """
    if isinstance(dataset, tuple) and len(dataset) == 2:
        checks.check_same_index(*dataset)
        feature_names = get_column_names(dataset[0])
        X = checks.matrix(align_columns(dataset[0], feature_names))
        y = checks.check_targets(dataset[1], len(X))
    else:
        table_names = get_column_names(dataset)
        feature_names = table_names[:-1] if table_names else None
        table = checks.matrix(align_columns(dataset, table_names))
        X, y = table[:, :-1], table[:, -1]
    if scaling == "auto":
        scaling = choose_sgd_scaling(X)
    trainsize, testsize = resolve_split_sizes(len(y), trainsize, testsize)
    rows = _select_split_rows(len(y), trainsize, testsize, seed, test_start)
    X, y = X.take(rows, axis=0), y[rows]
    scaler = fit_scaler(X[:trainsize], scaling, degree)
    X = append_ones_column(scaler.transform(X))
    split = Split([(X[:trainsize], y[:trainsize]), (X[trainsize:], y[trainsize:])])
    split.scaler = scaler
    split.feature_names = feature_names
    split.target_scaler = fit_target_scaler(y[:trainsize])
    return split


def split_dataset_from_flags(data: Dataset, args: argparse.Namespace) -> Split:
    """Call `splitdataset` on `data`, with the sizes, the seed and the scaling in `args`."""
    sizes = args.trainsize, args.testsize
    return splitdataset(
        (data.X, data.y), *sizes, args.seednumber, args.scaling, args.max_degree, args.test_start
    )


def require_both_classes(data: Dataset, trainsize: int, seeds: range) -> None:
    """Raise InputError if the training rows of any seed in `seeds` contain only one class."""
    for seed in seeds:
        labels = data.y[shuffle_row_indices(len(data.y), seed)[:trainsize]]
        if labels.min() == labels.max():
            class_name = checks.truncate_text(data.classes[int(labels[0])])
            raise InputError(
                f"the {trainsize} training rows of seed {seed} hold only one class, {class_name}: "
                "use a larger --trainsize or another --seednumber"
            )


def holdout_split(n: int, seed: int) -> tuple[Rows, Rows]:
    """Return (training indices, test indices), with 33% of the n rows held out."""
    if n < 2:
        raise InputError(f"a hold-out split needs at least 2 rows, but the data has {n}")
    order, testsize = shuffle_row_indices(n, seed), math.ceil(0.33 * n)
    return order[testsize:], order[:testsize]


@dataclass(frozen=True)
class KFold:
    """A lazy iterable of (training indices, validation indices), one pair for each fold."""

    n: int
    folds: int
    seed: int

    def __post_init__(self) -> None:
        if not 2 <= self.folds <= self.n:
            raise InputError(
                f"{self.folds} folds cannot work on {self.n} rows: there must be at least 2, "
                "and no more folds than rows"
            )

    def __iter__(self) -> Iterator[tuple[Rows, Rows]]:
        for fold in np.array_split(shuffle_row_indices(self.n, self.seed), self.folds):
            is_validation = np.zeros(self.n, dtype=bool)
            is_validation[fold] = True
            yield np.flatnonzero(~is_validation), np.flatnonzero(is_validation)
