"""Tests that column names, indexes, masks and types are used or rejected, and never discarded."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy

import algorithms as algs
import datafiles
import dataloader
from MLCourse import checks

FRAME = pd.DataFrame({"a": [1.0, 2, 4, 3], "units": [5.0, 3, 2, 7], "c": [0.0, 1, 1, 0]})
TARGET = pd.Series([0.1, 0.5, 0.9, 0.3])


class Quantity(np.ndarray):
    """An array with a unit, as in astropy."""

    unit = "km"


def train_ridge(X=FRAME, y=TARGET):
    learner = algs.RidgeRegression()
    learner.learn(X, y)
    return learner


@pytest.fixture(params=["predict", "prepare", "prepare from table", "encode"])
def convert_rows(request, tmp_path):
    """Return a function that takes new rows with the columns of FRAME."""
    if request.param == "predict":
        return train_ridge().predict
    if request.param == "prepare":
        return dataloader.splitdataset((FRAME, TARGET)).prepare
    if request.param == "prepare from table":
        return dataloader.splitdataset(FRAME.assign(y=TARGET)).prepare
    FRAME.assign(y=TARGET).to_csv(tmp_path / "table.csv", index=False)
    return datafiles.read(tmp_path / "table.csv").encode


def test_named_columns_are_reordered(convert_rows):
    reordered = FRAME[["c", "a", "units"]]
    for rows in [
        reordered,
        reordered.rename(columns={"a": "A "}),
        reordered.to_dict("records"),
        [row for _, row in reordered.iterrows()],
        pd.DataFrame(FRAME.to_numpy()),
    ]:
        assert convert_rows(rows).tolist() == convert_rows(FRAME.to_numpy()).tolist()


def test_other_column_names_are_rejected(convert_rows):
    with pytest.raises(ValueError, match="missing: 'a'; unexpected: 'z'"):
        convert_rows(FRAME.rename(columns={"a": "z"}))
    with pytest.raises(ValueError, match="more than once"):
        convert_rows(FRAME[["c", "a", "a", "units"]])


def test_integer_column_names_are_reordered():
    X = pd.DataFrame(FRAME.to_numpy())
    learner = train_ridge(X)
    assert learner.predict(X[[2, 0, 1]]).tolist() == learner.predict(X).tolist()


def test_learning_from_an_array_discards_earlier_column_names():
    learner = train_ridge()
    learner.learn(FRAME.to_numpy(), TARGET)
    assert learner.predict(FRAME.add_prefix("new_")).shape == (4,)


def test_named_initial_weights_are_reordered():
    weights = pd.Series({"c": 3, "a": 1, "units": 2})
    learner = algs.BatchLogisticRegression({"initial_weights": weights, "iterations": 1})
    learner.learn(FRAME, [0, 1, 1, 0])
    assert learner.weights == pytest.approx([1, 2, 3], abs=0.1)


def test_admissions_split_matches_the_header_as_pandas_reads_it(find_real_file):
    path = find_real_file(dataloader.ADMISSIONS.real_file_name)
    features = pd.read_csv(path).iloc[:, 1:-1]
    prepare = dataloader.load_grad_admission(path=path).prepare
    assert prepare(features.iloc[:, ::-1]).tolist() == prepare(features.to_numpy()).tolist()


def test_encode_takes_source_columns_with_categories_and_dates(tmp_path):
    frame = pd.DataFrame(
        {
            "sex": pd.Categorical(["male", "female", "male", "female"]),
            "day": pd.date_range("1970-01-02", periods=4),
            "y": TARGET,
        }
    )
    frame.to_csv(tmp_path / "table.csv", index=False)
    data = datafiles.read(tmp_path / "table.csv")
    assert data.encode(frame[["day", "sex"]]).tolist() == [[1, 1], [0, 2], [1, 3], [0, 4]]
    with pytest.raises(ValueError, match="list of rows"):
        data.encode(["male", "1970-01-02"])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ma.masked_equal(FRAME.to_numpy(), 7), "masked"),
        (list(np.ma.masked_equal(FRAME.to_numpy(), 7)), "masked"),
        (scipy.sparse.csr_array(FRAME.to_numpy()), "sparse"),
        (FRAME.to_numpy().view(Quantity), "physical unit"),
        (FRAME.assign(a=FRAME["a"] + 1j), "complex"),
        (np.array([[np.complex128(1j), 1, 2]], dtype=object), "complex"),
        (FRAME.assign(a=pd.to_timedelta(FRAME["a"], unit="D")), "real numbers"),
    ],
)
def test_meaningful_metadata_is_rejected(convert_rows, X, message):
    with pytest.raises(ValueError, match=message):
        convert_rows(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME.assign(a=pd.date_range("2024", periods=4)), "column 'a', it contains datetimes"),
        (FRAME.assign(a=pd.date_range("2024", periods=4, tz="UTC")), "datetimes"),
        (np.ones((4, 3), dtype="M8[ns]"), "datetimes"),
        ([[np.timedelta64(1, "ns"), 1, 2]] * 4, "durations"),
        (FRAME.astype({"c": "category"}), "column 'c', it is categorical"),
        (FRAME.assign(c=list("wxyz")), "column 'c', could not convert"),
        (FRAME.to_records(), "named fields"),
    ],
)
def test_non_numeric_features_are_rejected(X, message):
    with pytest.raises(ValueError, match=message):
        train_ridge(X)


def test_containers_without_meaningful_metadata_are_accepted():
    for X in np.ma.array(FRAME.to_numpy(), mask=False), FRAME.convert_dtypes():
        assert train_ridge(X).weights.tolist() == train_ridge().weights.tolist()


def test_different_row_indexes_are_rejected():
    with pytest.raises(ValueError, match="different indexes"):
        train_ridge(FRAME, TARGET[::-1])
    with pytest.raises(ValueError, match="different indexes"):
        dataloader.splitdataset((FRAME, TARGET[::-1]))
    with pytest.raises(ValueError, match="different indexes"):
        checks.error_pairs(TARGET, TARGET[::-1])


def test_methods_support_pickle_and_worker_processes():
    learner = train_ridge()
    expected = learner.predict(FRAME).tolist()
    assert pickle.loads(pickle.dumps(learner.predict))(FRAME.iloc[:, ::-1]).tolist() == expected
    results = joblib.Parallel(n_jobs=2)(joblib.delayed(learner.predict)(FRAME) for _ in range(2))
    assert [result.tolist() for result in results] == [expected, expected]
