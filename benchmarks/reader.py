"""Compares the table reader with pandas, for each kind of column, on synthetic tables.

    python benchmarks/reader.py [ROW_COUNT]

Each table has one column of the kind, one of integers and a numeric target. pandas is told the
column's format, which the reader must detect, and both must return the same feature matrix. Times
are the least CPU time of alternating runs in one process. A speed above 1 favours the reader.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import datafiles

RUN_COUNT = 7


@dataclass
class ColumnKind:
    """The cells of a column, and how pandas reads and converts them."""

    cells: Any
    convert: Callable[[Any], Any] = lambda column: column
    csv_options: dict[str, str] = field(default_factory=dict)


def generate_columns(row_count: int) -> dict[str, ColumnKind]:
    rng = np.random.default_rng(0)
    numbers = pd.Series(rng.uniform(0, 50_000, row_count).round(2))
    seconds = pd.Series(rng.integers(0, 10**9, row_count))
    words = np.array(["north", "south", "east", "west", "centre"])

    def build_dates(date_format: str) -> ColumnKind:
        def convert_dates(column: Any) -> Any:
            timestamps = pd.to_datetime(column, format=date_format)
            return (timestamps - pd.Timestamp(0)) / pd.Timedelta(days=1)

        return ColumnKind(pd.to_datetime(seconds, unit="s").dt.strftime(date_format), convert_dates)

    return {
        "numbers": ColumnKind(numbers),
        "numbers, 1% missing": ColumnKind(numbers.mask(rng.random(row_count) < 0.01)),
        "numbers, 20% missing": ColumnKind(numbers.mask(rng.random(row_count) < 0.2)),
        "numbers, 1% nan": ColumnKind(numbers.astype(object).mask(seconds % 100 == 0, "nan")),
        "integers": ColumnKind(seconds),
        "17-digit floats": ColumnKind(rng.uniform(1, 50_000, row_count)),
        "decimal commas": ColumnKind(numbers, csv_options={"sep": ";", "decimal": ","}),
        "thousands separators": ColumnKind(
            numbers.map("{:,.2f}".format), csv_options={"thousands": ","}
        ),
        "units": ColumnKind(
            numbers.map("{} kg".format),
            lambda column: column.str.removesuffix(" kg").astype(float),
        ),
        "currency": ColumnKind(
            numbers.map("${:,.2f}".format),
            lambda column: column.str.removeprefix("$").str.replace(",", "").astype(float),
        ),
        "currency, decimal commas": ColumnKind(
            numbers.map("{:.2f} €".format).str.replace(".", ","),
            lambda column: column.str.removesuffix(" €").str.replace(",", ".").astype(float),
            {"sep": ";", "decimal": ","},
        ),
        "ISO dates": build_dates("%Y-%m-%d"),
        "ISO timestamps": build_dates("%Y-%m-%d %H:%M:%S"),
        "day-first timestamps": build_dates("%d/%m/%Y %H:%M"),
        "dates with month names": build_dates("%d %b %Y"),
        "durations": ColumnKind(
            seconds.map(lambda value: f"{value % 99}:{value % 59:02}:{value % 53:02}"),
            lambda column: pd.to_timedelta(column).dt.total_seconds(),
        ),
        "categories": ColumnKind(
            rng.choice(words, row_count), lambda column: pd.get_dummies(column, drop_first=True)
        ),
        "identifiers (excluded)": ColumnKind(seconds.map("{:011}".format), lambda column: None),
        "free text (excluded)": ColumnKind(seconds.map("Order {:x}".format), lambda column: None),
    }


def read_with_pandas(path: Path, kind: ColumnKind) -> Any:
    table = pd.read_csv(path, **kind.csv_options).dropna()
    return pd.concat([kind.convert(table["value"]), table["count"]], axis=1).to_numpy(float)


def read_with_datafiles(path: Path, kind: ColumnKind) -> Any:
    return datafiles.read(path, datafiles.Options(drop_missing=True)).X


def measure_readers(path: Path, kind: ColumnKind) -> Any:
    """Return the CPU seconds of the reader and of pandas, after checking that they agree."""
    readers = read_with_datafiles, read_with_pandas
    actual, expected = (read(path, kind) for read in readers)
    np.testing.assert_allclose(actual, expected, rtol=1e-14)
    times = np.empty((RUN_COUNT, len(readers)))
    for run, k in np.ndindex(times.shape):
        start = time.process_time()
        readers[k](path, kind)
        times[run, k] = time.process_time() - start
    return times.min(axis=0)


def main() -> None:
    row_count = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
    rng = np.random.default_rng(1)
    other_columns = {"count": rng.integers(0, 100, row_count), "y": rng.random(row_count).round(4)}
    print(f"Synthetic tables of {row_count:,} rows, pandas {pd.__version__}, CPU time\n")
    print("| Column | Reader | pandas | Speed |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "synthetic.csv")
        for name, kind in generate_columns(row_count).items():
            options = {key: value for key, value in kind.csv_options.items() if key != "thousands"}
            pd.DataFrame({"value": kind.cells, **other_columns}).to_csv(
                path, index=False, **options
            )
            reader_time, pandas_time = measure_readers(path, kind)
            print(
                f"| {name} | {1000 * reader_time:.0f} ms | {1000 * pandas_time:.0f} ms "
                f"| {pandas_time / reader_time:.2f} |"
            )


if __name__ == "__main__":
    main()
