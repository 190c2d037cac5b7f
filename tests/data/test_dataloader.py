"""Tests the recognition of the course's tables, shared test rows and `data_dir`."""

import re

import numpy as np
import pytest

import dataloader
from MLCourse.dataset_detection import is_course_dataset

ADMISSIONS_FILE = dataloader.ADMISSIONS.real_file_name


@pytest.fixture(
    params=[ADMISSIONS_FILE, "susy_sample.csv", "synthetic_admissions.csv", "synthetic_susy.csv.gz"]
)
def course_features(request, find_real_file):
    is_synthetic = request.param.startswith("synthetic")
    path = dataloader.DATA_DIR / request.param if is_synthetic else find_real_file(request.param)
    return dataloader.load(dataloader.ADMISSIONS, path).X


def test_edited_course_table_is_recognised(course_features):
    X = course_features
    with_typo = X.copy()
    with_typo[0, 0] *= 100
    for edited in X, X[1:], X[:400], np.vstack([X, X[:3]]), with_typo, X[::-1, ::-1], X[:, 2:]:
        assert is_course_dataset(edited)
    assert is_course_dataset(X[:, :1])
    assert not is_course_dataset(X[:, -1:])


def test_rescaled_or_unrelated_table_is_not_recognised(course_features):
    X, rng = course_features[:2000], np.random.RandomState(0)
    uniform = rng.uniform(-(3**0.5), 3**0.5, X.shape)
    for other in [
        2 * X,
        X + X.std(axis=0),
        X[:, [1] * X.shape[1]],
        np.column_stack([X, X[:, 0]]),
        rng.randn(*X.shape),
        rng.randint(1, 6, X.shape).astype(float),
        uniform,
        uniform[:, :5],
        X.mean(axis=0) + X.std(axis=0) * rng.randn(*X.shape),
    ]:
        assert not is_course_dataset(other)


@pytest.mark.parametrize("row_count", [499, 500, 501, 502, 503])
def test_q2_rejects_null_hypothesis_after_rows_are_added_or_removed(
    run_script, save_table, find_real_file, row_count
):
    data = dataloader.load(dataloader.ADMISSIONS, find_real_file(ADMISSIONS_FILE))
    rows = np.arange(row_count) % 500
    result = run_script("q2", "--data", save_table(data.X[rows], data.y[rows]))
    assert "Scaling: maxabs, as in the course." in result.stderr
    assert float(re.search(r"The p-value for .*: (.*)", result.stdout)[1]) < 0.01


def test_splits_with_one_test_start_share_their_test_rows():
    table = np.column_stack([np.arange(50) % 7, np.arange(50)])
    order = np.random.RandomState(3).permutation(50).tolist()
    for trainsize in 5, 30:
        (_, ytrain), (_, ytest) = dataloader.splitdataset(table, trainsize, 10, 3, test_start=30)
        assert (ytrain.tolist(), ytest.tolist()) == (order[:trainsize], order[30:40])
    with pytest.raises(ValueError, match=r"test_start must be .* at least 30"):
        dataloader.splitdataset(table, 30, 10, test_start=29)
    with pytest.raises(ValueError, match="need 51 rows"):
        dataloader.splitdataset(table, 30, 10, test_start=41)


def test_data_dir_must_be_an_existing_directory(tmp_path):
    with pytest.raises(ValueError, match="typo does not exist"):
        dataloader.load(dataloader.ADMISSIONS, data_dir=tmp_path / "typo")
    with pytest.raises(ValueError, match="is not a directory"):
        dataloader.load(dataloader.ADMISSIONS, data_dir=__file__)
