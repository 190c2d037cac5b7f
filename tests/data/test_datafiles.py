"""Tests of `datafiles.read` on text tables and .mat files in many formats."""

import csv
import gzip
import io
import random
import sys
import tracemalloc
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

import datafiles
from MLCourse.checks import InputError
from MLCourse.tables import cells as table_cells
from tests.helpers.processes import build_script_command, run_command

EXPECTED_ROWS = [[1.5, 2, 3], [4, 5.25, 6], [7, 8, -9.5]]


@pytest.fixture
def read_content(tmp_path):
    """Return a function that writes text or bytes to a file, and reads it as a dataset."""

    def write_and_read(content, classify=False, **options):
        path = tmp_path / "data.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return datafiles.read(path, datafiles.Options(**options), classify)

    return write_and_read


def get_rows(dataset):
    """Return the rows of X as lists, with y appended."""
    return np.column_stack([dataset.X, dataset.y]).tolist()


def generate_random_table(rng):
    """Return a table's text, its expected rows, and whether its target is a class label."""
    n, d, has_class_labels = rng.choice([3, 4, 30, 150]), rng.randint(2, 6), rng.random() < 0.3
    rows = [[rng.uniform(-9, 9) * 10 ** rng.randint(-7, 7) for _ in range(d)] for _ in range(n)]
    delimiter = rng.choice(",;\t |")
    decimal_separator = rng.choice(".,") if delimiter != "," else "."
    cells = [[repr(value).replace(".", decimal_separator) for value in row] for row in rows]
    if has_class_labels:
        for i in range(n):
            rows[i][-1], cells[i][-1] = i % 2, ["benign", "très grave"][i % 2]
    title = []
    if rng.random() < 0.7:
        cells.insert(0, [f"Größe {j} (m, s)" if j % 2 else f"x{j}" for j in range(d)])
        if row_id := rng.choice([None, None, "id", "Serial No.", "Unnamed: 0", "INDEX"]):
            cells = [[str(i) if i else row_id, *row] for i, row in enumerate(cells)]
        title = rng.choice([[], [], ["Results"], ["Term 2, 2026", ""], ["My data" + delimiter * d]])
    buffer = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(buffer, delimiter=delimiter, quoting=quoting).writerows(cells)
    lines = buffer.getvalue().splitlines()
    if '"' not in lines[0] + lines[1] + lines[2]:
        padded_delimiter = rng.choice(["{}", "{} ", " {} "]).format(delimiter)
        lines = [" " + line.replace(delimiter, padded_delimiter) for line in lines]
    line_suffix = rng.choice(["", "", delimiter])
    lines = [line + line_suffix for line in lines]
    for _ in range(rng.randint(0, 3)):
        lines.insert(rng.randint(0, len(lines)), rng.choice(["", "  ", delimiter * (d - 1)]))
    newline = rng.choice(["\n", "\r\n", "\r"])
    text = rng.choice(["", "\ufeff"]) + newline.join(title + lines) + rng.choice(["", newline])
    return text, rows, has_class_labels


def test_random_table_in_random_dialect_round_trips(read_content):
    for seed in range(600):
        text, rows, has_class_labels = generate_random_table(random.Random(seed))
        assert get_rows(read_content(text, has_class_labels)) == rows, text


@pytest.mark.parametrize(
    "text",
    [
        "# a b y\n1.5 2 3\n4 5.25 6\n7 8 -9.5",
        '"a" "b" "y"\n"1" 1.5 2 3\n"2" 4 5.25 6\n"3" 7 8 -9.5',
        "Serial No. GRE Score b y\n1 1.5 2 3\n2 4 5.25 6\n3 7 8 -9.5",
        "0,1,2\n1.5,2,3\n4,5.25,6\n7,8,-9.5",
        ",0,1,2\n0,1.5,2,3\n1,4,5.25,6\n2,7,8,-9.5",
        ",id,a,b,y\n0,7,1.5,2,3\n1,8,4,5.25,6\n2,9,7,8,-9.5",
        'sep=,\n"two\nlines",b,y\n"1,5",2,3\n4,"5,25",6\n7,8,"-9,5"',
        "Inputs,,Output\na,b,y\n1.5,2,3,\n4,5.25,6\n7,8,-9.5,",
        "Flats in Edmonton 2026\n1.5;2;3\n4;5.25;6\n7;8;-9.5",
        "Größe;b;y\n1,5;2;3\n4;5,25;6\n7;8;-9,5".encode("cp1252"),
    ],
)
def test_header_and_delimiter_variants_parse_to_same_rows(read_content, text):
    assert get_rows(read_content(text)) == EXPECTED_ROWS


def test_decimal_comma_is_detected_after_sample_rows(read_content):
    assert read_content("a;y\n" + "1;2\n" * 300 + "1;2,5\n").y[-1] == 2.5


def test_corrupt_gzip_file_raises_input_error(tmp_path):
    (tmp_path / "d.csv.gz").write_bytes(gzip.compress(b"1,2\n")[:10] + b"\xff" * 20)
    with pytest.raises(InputError, match="cannot read"):
        datafiles.read(tmp_path / "d.csv.gz")


def test_lines_with_20000_columns_are_parsed(read_content):
    assert read_content(("0.123456789," * 20_000 + "1\n") * 3).X.shape == (3, 20_000)


def test_dropped_column_may_contain_multiline_cells(read_content):
    text = 'a,b,note,y\n1.5,2,"one\ntwo, three",3\n4,5.25,,6\n7,8,fine,-9.5'
    assert get_rows(read_content(text, drop=["note"])) == EXPECTED_ROWS
    multi_chunk_text = "a,y,note\n" + '1,2,"one\ntwo\nthree"\n' * 2000
    assert get_rows(read_content(multi_chunk_text, drop=["note"])) == [[1, 2]] * 2000


def test_clean_file_is_parsed_without_csv_fallback(read_content, monkeypatch):
    monkeypatch.delattr(table_cells, "_parse_with_csv")
    assert list(read_content('id;x;y\n1;2.5;"M"\n2;3;"B"\n', classify=True).y) == [1, 0]


def test_notes_report_header_title_target_and_dropped_data(read_content):
    dataset = read_content("Title\n\nid,a,b,y\n1,1,2,3\n2,?,2,3\n3,1,2\n4,5,6,7", drop_missing=True)
    assert get_rows(dataset) == [[1, 2, 3], [5, 6, 7]]
    assert dataset.notes == [
        "line 3 is the header",
        "the text above line 3 is skipped as a title",
        "the target is column 4 (y)",
        "excluded column 1 (id) as a row id",
        "--drop_missing dropped 2 rows, at line 5, 6",
    ]


def test_categorical_columns_are_encoded_as_indicators(read_content):
    rows = ["1,Red,TRUE,Ann,5", "2,blue,false,Bo,6", "3, red ,True,Cy,7", "4,Green,FALSE,Di,8"]
    extra_rows = [row.replace(",5", "e,5").replace(",6", "b,6") for row in rows[:2]]
    text = "\n".join(["a,colour,ok,name,y", *rows, *extra_rows])
    dataset = read_content(text)
    assert dataset.feature_names == ["a", "colour=Green", "colour=Red", "ok=TRUE"]
    assert dataset.X[:4].tolist() == [[1, 0, 1, 1], [2, 0, 0, 0], [3, 0, 1, 1], [4, 1, 0, 0]]
    assert "(name) as names or free text" in str(dataset.notes)
    assert "(colour) without 'blue'" in str(dataset.notes)
    assert get_rows(read_content(text.replace("\n", ",\n") + ",")) == get_rows(
        dataset
    )  # parsed by csv
    assert dataset.encode([[9, "green", True]]).tolist() == [[9, 1, 0, 1]]
    with pytest.raises(InputError, match="'pink' is not one of blue, Green, Red"):
        dataset.encode([[9, "pink", True]])
    assert read_content(text, features=["ok", "1"]).feature_names == ["a", "ok=TRUE"]
    assert len(read_content(text, features=["name"]).feature_names) == 5


@pytest.mark.parametrize("header", ["", "cap;smell;class\n"])
def test_text_only_table_is_parsed_with_or_without_header(read_content, header):
    dataset = read_content(header + "flat;foul;p\nbell;none;e\n" * 3, classify=True)
    assert get_rows(dataset) == [[1, 0, 1], [0, 1, 0]] * 3


def test_iso_dates_and_times_are_converted_to_days(read_content):
    cells = ["1970-01-11", "1970-01-11T12:00", "1970-01-11 14:00:00+02:00", "1970-02", "06:00:00Z"]
    text = "when,y\n" + "".join(f"{cell},1\n" for cell in cells * 2)
    assert read_content(text).X.ravel().tolist() == [10, 10.5, 10.5, 31, 0.25] * 2
    assert read_content(text).encode([["1970-01-03"]]).tolist() == [[2]]
    with pytest.raises(InputError, match=r"line 12, column 1 \(when\): '2023-02-30'"):
        read_content(text + "2023-02-30,1")


def build_csv(cells, delimiter=","):
    """Return CSV text with `cells` in its first column, and integers in the other two."""
    buffer = io.StringIO()
    rows = [["v", "b", "y"], *([cell, k, k % 7] for k, cell in enumerate(cells))]
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    return buffer.getvalue()


DATE_FORMATS = ["%d %b %Y", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%B %d, %Y", "%d-%b-%y", "%Y.%m.%d"]


@pytest.mark.parametrize("time_format", ["", " %H:%M", " %I:%M:%S %p"])
@pytest.mark.parametrize("date_format", DATE_FORMATS)
def test_dates_are_parsed_when_one_field_order_is_valid(read_content, date_format, time_format):
    start = datetime(2025, 6, 1)
    timestamps = [
        start + timedelta(days=9 * k, minutes=401 * k * bool(time_format)) for k in range(30)
    ]
    dataset = read_content(
        build_csv(timestamp.strftime(date_format + time_format) for timestamp in timestamps)
    )
    days = [(timestamp - datetime(1970, 1, 1)) / timedelta(days=1) for timestamp in timestamps]
    assert dataset.X[:, 0] == pytest.approx(days, abs=1e-9)


@pytest.mark.parametrize(
    "date_format", ["%Y-%m-%dT%H:%M:%S.%f%z", "%d/%m/%Y %H:%M:%S%z", "%b %d, %Y %I:%M %p"]
)
def test_random_timestamps_match_pandas(read_content, date_format):
    rng = random.Random(0)
    zones = [timezone(timedelta(minutes=minutes)) for minutes in (-210, 0, 345)]
    epoch = datetime(1970, 1, 1, tzinfo=zones[1])
    timestamps = [epoch + timedelta(days=rng.uniform(-4e4, 4e4)) for _ in range(500)]
    cells = [value.astimezone(rng.choice(zones)).strftime(date_format) for value in timestamps]
    expected = (pd.to_datetime(cells, format=date_format, utc=True) - epoch) / timedelta(days=1)
    assert read_content(build_csv(cells)).X[:, 0] == pytest.approx(expected.to_numpy(), abs=1e-10)


@pytest.mark.parametrize(
    "cell", ["2023-02-29", "2024-13-01", "2024-01-00", "2024-01-01 24:00", "9999-12-31"]
)
def test_invalid_date_error_reports_cell(read_content, cell):
    with pytest.raises(InputError, match=rf"line 4, column 1 \(v\): '{cell}'"):
        read_content(build_csv(["2024-02-29", "2024-03-01", cell]))


@pytest.mark.parametrize(("day", "month_step"), [(1, 1), (15, 1), (1, 3)])
@pytest.mark.parametrize("row_count", [12, 36])
def test_monthly_dates_with_month_names_have_day_first(read_content, day, month_step, row_count):
    months = range(0, month_step * row_count, month_step)
    timestamps = [datetime(2015 + month // 12, month % 12 + 1, day) for month in months]
    dataset = read_content(build_csv(value.strftime("%d-%b-%y") for value in timestamps))
    assert dataset.X[:, 0].tolist() == [(value - datetime(1970, 1, 1)).days for value in timestamps]
    assert "with the day first" in str(dataset.notes)


def test_monthly_dates_may_have_the_year_first(read_content):
    timestamps = [datetime(2015 + month // 12, month % 12 + 1, 1) for month in range(30)]
    dataset = read_content(build_csv(value.strftime("%y-%b-%d") for value in timestamps))
    assert dataset.X[:, 0].tolist() == [(value - datetime(1970, 1, 1)).days for value in timestamps]


@pytest.mark.parametrize(("cell", "column_type"), [("2024-03-01", "date"), ("31:07", "duration")])
def test_number_among_dates_or_durations_is_rejected(read_content, cell, column_type):
    with pytest.raises(InputError, match=f"line 7, .*'45' is not a {column_type}"):
        read_content(build_csv([cell] * 5 + ["45"]))


@pytest.mark.parametrize(
    ("name", "cells", "is_excluded"),
    [
        ("Phone Number", [2480108389, 7805550123, 5875550199], True),
        ("zipcode", [98178, 98125, 98028], True),
        ("has_phone", [0, 1, 1], False),
        ("salary", [98178, 98125, 98028], False),
    ],
)
def test_unpadded_identifiers_are_detected_by_name(read_content, name, cells, is_excluded):
    dataset = read_content(build_csv(cells).replace("v", name, 1))
    assert (name not in dataset.feature_names) == is_excluded


def test_durations_are_converted_to_seconds(read_content):
    cells = ["31:07", "9:59.5", "12:30", "1:02:03", "125:00"]
    dataset = read_content(build_csv(cells))
    assert dataset.X[:, 0].tolist() == [1867, 599.5, 750, 3723, 7500]
    assert "so '1:02:03' is 3723" in str(dataset.notes)
    assert dataset.encode([["12:30", 0], [750, 0]]).tolist() == [[750, 0]] * 2
    with pytest.raises(InputError, match=r"line 7, column 1 \(v\): '31:70'"):
        read_content(build_csv([*cells, "31:70"]))


def test_short_durations_beside_hours_are_not_times_of_day(read_content):
    dataset = read_content(build_csv(["5:38", "3:18", "1:02:03"]))
    assert dataset.X[:, 0].tolist() == [338, 198, 3723]
    with pytest.raises(InputError, match="'22:15' beside '31:07:00' may be hours and minutes"):
        read_content(build_csv(["22:15", "31:07:00", "23:40"]))


@pytest.mark.parametrize("row_index", [3, 400])
def test_ambiguous_separator_among_integers_is_rejected_in_any_row(read_content, row_index):
    rows = [f"{100 + index};{index % 7}" for index in range(500)]
    rows[row_index] = "1.200;1"
    with pytest.raises(InputError, match="may separate thousands or decimals"):
        read_content("\n".join(["v;y", *rows]))


def test_zero_padded_identifiers_are_excluded_unless_selected(read_content):
    text = build_csv(["07084904833", "17084904812", "07911123456"])
    dataset = read_content(text)
    assert dataset.feature_names == ["b"]
    assert "(v) as identifiers such as '07084904833'" in str(dataset.notes)
    assert read_content(text, features=["v"]).X[0, 0] == 7084904833
    assert read_content(text, categories=["v"]).X.shape == (3, 3)


@pytest.mark.parametrize("cell_format", ["£{:,.2f}", "{:.2f} €", "{:.2f}°C", "{:.2f} µg/m³"])
def test_undecodable_sign_is_unit(read_content, cell_format):
    values = np.random.RandomState(0).uniform(0, 5000, 120).round(2).tolist()
    text = build_csv(map(cell_format.format, values))
    assert read_content(text.encode("cp1252")).X[:, 0].tolist() == values


@pytest.mark.parametrize("smallest", [0, 1000])
def test_undecodable_no_break_space_separates_thousands(read_content, smallest):
    values = np.random.RandomState(0).uniform(smallest, 1300, 200).round(2).tolist()
    cells = [f"{value:_.2f}".replace(".", ",").replace("_", "\xa0") for value in values]
    assert read_content(build_csv(cells, ";").encode("cp1252")).X[:, 0].tolist() == values


@pytest.mark.parametrize("cell_format", ["{!r} kg", "{:.3e} kg", "{:,.9f}", "${:,.2f}"])
def test_formatted_numbers_are_rounded_like_float(read_content, cell_format):
    values = np.random.RandomState(0).lognormal(8, 3, 300).tolist()
    cells = [cell_format.format(value) for value in values]
    expected = [float(cell.strip("$ kg").replace(",", "")) for cell in cells]
    assert read_content(build_csv(cells)).X[:, 0].tolist() == expected


@pytest.mark.parametrize("token", ["NA", "", "nan"])
@pytest.mark.parametrize("column_count", [3, 9])
def test_missing_cells_match_pandas_without_csv_fallback(
    read_content, monkeypatch, column_count, token
):
    monkeypatch.delattr(table_cells, "_parse_with_csv")
    rng = np.random.RandomState(0)
    table = pd.DataFrame(rng.rand(300, column_count)).add_prefix("x")
    table = table.mask(rng.rand(*table.shape) < 0.03)
    dataset = read_content(table.to_csv(index=False, na_rep=token), drop_missing=True)
    assert get_rows(dataset) == table.dropna().to_numpy().tolist()


@pytest.mark.parametrize("token", ["", "NA"])
def test_rows_of_empty_cells_are_skipped_and_keep_the_line_numbers(read_content, token):
    text = f"a,b,y\n1,2,3\n,,\n4,{token},6\n\n7,8,9\n,,\n,,\n"
    dataset = read_content(text, drop_missing=True)
    assert get_rows(dataset) == [[1, 2, 3], [7, 8, 9]]
    assert dataset.notes[-1] == "--drop_missing dropped 1 row, at line 4"


def test_rows_of_empty_cells_need_no_csv_fallback(read_content, monkeypatch):
    monkeypatch.delattr(table_cells, "_parse_with_csv")
    assert get_rows(read_content("a,t,y\n1,p,3\n,,\n4,q,6\n,,\n")) == [[1, 0, 3], [4, 1, 6]]


def test_line_break_in_a_quoted_number_keeps_the_line_numbers(read_content):
    dataset = read_content('a,b,y\n1,"2\n",3\n4,,6\n7,8,9\n', drop_missing=True)
    assert get_rows(dataset) == [[1, 2, 3], [7, 8, 9]]
    assert dataset.notes[-1] == "--drop_missing dropped 1 row, at line 4"


@pytest.mark.parametrize("cell", ["NaN", "nan", "-nan", "inf", "1e999"])
@pytest.mark.parametrize("last_target", ["5", ""])
def test_error_quotes_a_non_finite_cell_as_it_is_written(read_content, cell, last_target):
    with pytest.raises(InputError, match=f"line 3, column 1 \\(finance\\): '{cell}' is not a"):
        read_content(f"finance,y\n1.5,2\n{cell},3\n4,{last_target}\n")


def test_text_is_unchanged_beside_missing_numbers(read_content):
    rows = ['1,"a,,b",2', ",,3", ",,", "nan,c,4", "5,c,6", "7,,8", "9,c,1"]
    dataset = read_content("\n".join(["x,t,y", *rows]), categories=["x", "t"])
    assert dataset.levels == [["", "1", "5", "7", "9", "nan"], ["", "a,,b", "c"]]
    dataset = read_content("\n".join(["x,t,y", *rows[:2], *rows[4:]]), categories=["x", "t"])
    assert dataset.levels == [["", "1", "5", "7", "9"], ["", "a,,b", "c"]]


def test_small_file_allocates_little_memory(read_content):
    read_content("a,y\n1,2\n3,4")  # the first call also imports modules
    tracemalloc.start()
    try:
        read_content("a,y\n1,2\n3,4")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 2**22


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/02/2024"], "ambiguous: day first or month first.*--drop v"),
        (["24/03/01", "24/03/02", "24/03/15"], "ambiguous: day first or year first"),
        ([f"{k + 1}{'\'"'[k % 2]}" for k in range(20)], "mixes units"),
        (["13/02/2024", "02/14/2024"], "do not all have .* one order: '02/14/2024'"),
        (["24-Mar-01", "24-Mar-02", "24-Mar-15"], "ambiguous: day first or year first"),
        ([f"{k + 1} m{2 + k % 2}" for k in range(20)], "mixes units, as in '1 m2' and '2 m3'"),
        (["1,234", "2,345"], "comma in '1,234' may separate thousands or decimals"),
        (["6.512 €", "2.771 €"], "point in '6.512 €' may separate thousands or decimals"),
        (["1.234,5", "2,345.5"], "'2,345.5' does not have the decimal separator"),
        (
            [f"{k} {'kg' if k % 3 else 'g'}" for k in range(20)],
            "mixes units, as in '1 kg' and '0 g'",
        ),
        ([f"{'$€'[k % 2]}{k}.5" for k in range(20)], "mixes units"),
        ([f"{k + 1}{'%' * (k % 3 == 0)}" for k in range(20)], "mixes units"),
    ],
)
def test_ambiguous_or_inconsistent_column_is_rejected(read_content, cells, message):
    for drop_missing in False, True:
        with pytest.raises(InputError, match=rf"column 1 \(v\): .*{message}"):
            read_content(build_csv(cells * 4), drop_missing=drop_missing)
    assert read_content(build_csv(cells * 4), drop=["v"]).feature_names == ["b"]


NUMBER_FORMATTERS = {
    "unit": lambda value: f"{value:.1f} kg",
    "unit without space": lambda value: f"{value:.1f}°C",
    "ratio unit": lambda value: f"{value:.1f}\xa0km/h",
    "percent": lambda value: f"{value:.1f}%",
    "minus": lambda value: f"{value:.1f}".replace("-", "\N{MINUS SIGN}"),
    "dollars": lambda value: f"{'-' * (value < 0)}US${abs(value):,.2f}",
    "accounting": lambda value: f"(${-value:,.2f})" if value < 0 else f"${value:,.2f}",
    "brackets": lambda value: f"$ ({-value:,.2f})" if value < 0 else f"$ {value:,.2f}",
    "trailing minus": lambda value: f"{abs(value):,.2f}{'-' * (value < 0)}",
    "thousands": lambda value: f"{value:,.1f}",
    "euros": lambda value: f"{value:_.2f} €".replace(".", ",").replace("_", "."),
    "spaces": lambda value: f"{value:_.1f}".replace(".", ",").replace("_", "\u202f"),
    "swiss": lambda value: f"CHF {value:_.1f}".replace("_", "'"),
}


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("format_name", NUMBER_FORMATTERS)
def test_formatted_numbers_are_parsed_without_units_and_separators(
    read_content, format_name, delimiter
):
    values = (np.random.RandomState(0).randn(150) * np.geomspace(1, 1e7, 150)).round(1).tolist()
    dataset = read_content(build_csv(map(NUMBER_FORMATTERS[format_name], values), delimiter))
    assert dataset.X[:, 0].tolist() == values
    assert ("(v) is read without its" in str(dataset.notes)) == (format_name != "minus")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "912.345"] * 99 + ["1.234.567"], [1234, 912345]),
        (["852", "1,200"], [852, 1200]),
        (["$245,123", "$1,999"], [245123, 1999]),
        (["1 inch", "2 Inches", "0"], [1, 2]),
        (["5V", "12V"], [5, 12]),
        (["07", "0830"], [7, 830]),
        (["$ -", "$ 2.50"], [0, 2.5]),
        (["9:00", "18:00"], [0.375, 0.75]),
        (["02/1970", "January 1971"], [31, 365]),
        (["12:00 AM", "6:00 pm"], [0, 0.75]),
        (["31/12/69", "13/01/70", "06/04/65", "06/04/03"], [-1, 12]),
    ],
)
def test_cell_format_is_inferred_from_whole_column(read_content, cells, values):
    assert read_content(build_csv(cells * 3)).X[:2, 0].tolist() == values


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd"],
        ["Q1", "Q2", "Q3"],
        ["1A", "1B", "2A"],
        ["3G", "4G", "5G"],
        ["2.5G", "2G", "3G"],
        ["1 mg", "2 mg", "placebo"],
    ],
)
def test_levels_that_contain_digits_stay_categorical(read_content, cells):
    assert read_content(build_csv(cells * 9)).feature_names[:2] == [
        f"v={cell}" for cell in cells[1:]
    ]


@pytest.mark.parametrize("units", ["degC,%,kg", "(m),(s),(m)", ",kW,", "furlongs,ells,ells"])
def test_unit_row_below_header_is_skipped(read_content, units):
    dataset = read_content(f"a,b,y\n{units}\n1.5,2,3\n4,5.25,6\n7,8,-9.5")
    assert (get_rows(dataset), dataset.feature_names) == (EXPECTED_ROWS, ["a", "b"])
    assert "line 2 has text in numeric columns, and is skipped as units" in dataset.notes


def test_comma_delimiter_is_detected_when_cells_contain_spaces(read_content):
    rows = [f"North Town{k} XX,{k}%,{2 * k}.5%" for k in range(9)]
    dataset = read_content("\n".join(["Area,Share A,Vote 2020 share", *rows]))
    assert get_rows(dataset) == [[k, 2 * k + 0.5] for k in range(9)]


@pytest.mark.parametrize("row_distance", [1, 20])
def test_stray_quotes_that_merge_rows_are_rejected(read_content, row_distance):
    cells = ['"' if k in (5, 5 + row_distance) else "ok" for k in range(40)]
    text = "a,remark,y\n" + "".join(f"{k},{cell},2\n" for k, cell in enumerate(cells))
    with pytest.raises(
        InputError, match=f"line 7 has a quote that merges the rows up to line {7 + row_distance}"
    ):
        read_content(text, drop=["remark"], drop_missing=True)


@pytest.mark.parametrize("row_count", [120, 3000])
@pytest.mark.parametrize(("sentinel", "fraction"), [(-999, 0.02), (-200, 0.17), (9999, 0.6)])
def test_sentinel_value_requires_missing_or_real_option(
    read_content, row_count, sentinel, fraction
):
    values = np.random.RandomState(0).uniform(2, 340, row_count).round(1)
    values[1 : 1 + int(fraction * row_count)] = sentinel
    with pytest.raises(
        InputError, match=f"has {sentinel} in {int(fraction * row_count)} rows of column 1"
    ) as error_info:
        read_content(build_csv(values))
    assert (
        f"--missing {sentinel} --drop_missing. If it is a real value, add --real {sentinel}"
        in str(error_info.value)
    )
    cleaned = read_content(build_csv(values), missing=[sentinel], drop_missing=True)
    assert cleaned.X[:, 0].tolist() == values[values != sentinel].tolist()
    assert read_content(build_csv(values), real=[sentinel]).X[:, 0].tolist() == values.tolist()
    with pytest.raises(InputError, match=r"line 3, column 1 .* represents a missing value"):
        read_content(build_csv(values), missing=[sentinel])


@pytest.mark.parametrize(
    "cells", [[0, 1], [0] * 30 + [*range(1990, 2010)], [6, 12, 360], [-1, *range(1, 99)]]
)
def test_valid_extreme_values_are_not_reported_as_sentinels(read_content, cells):
    assert len(read_content(build_csv(cells * 5)).y) == 5 * len(cells)


@pytest.mark.parametrize("sentinels", [(98, 99), (-999, -888), (-999, 999)])
def test_two_sentinels_in_one_column_are_both_detected(read_content, sentinels):
    text = build_csv([1, 2, 3, 4, 5, *sentinels] * 9)
    with pytest.raises(InputError, match=f"--missing {sentinels[0]} {sentinels[1]} --drop_missing"):
        read_content(text)
    assert len(read_content(text, missing=sentinels, drop_missing=True).y) == 45


def test_missing_option_applies_only_where_value_is_outlying(read_content):
    dataset = read_content(build_csv([0, 0, *range(100, 130)]), missing=[0], drop_missing=True)
    assert (len(dataset.y), dataset.y.min()) == (30, 0)


def test_drop_missing_drops_summary_row(read_content):
    assert get_rows(read_content("id,a,y\n1,2,3\n2,4,5\nTotal,6,8", drop_missing=True)) == [
        [2, 3],
        [4, 5],
    ]


@pytest.mark.parametrize("label", ["Total", "", "World"])
def test_last_row_of_sums_is_a_summary_with_any_label(read_content, label):
    rows = [f"{k * k},{'pq'[k % 2]},{k + 0.25}" for k in range(12)]
    text = "\n".join(["a,t,y", *rows, f"506,{label},69"])
    with pytest.raises(InputError, match="line 14 is a summary"):
        read_content(text, categories=["t"])
    assert len(read_content(text, drop_missing=True).y) == 12
    assert len(read_content(text.replace("506", "70"), categories=["t"]).y) == 13
    assert len(read_content(text, categories=["t"], real=[69]).y) == 13


def test_last_row_that_equals_the_sums_of_signs_is_data(read_content):
    assert len(read_content("a,y\n" + "1,-1\n-1,1\n" * 5 + "1,1\n1,1").y) == 12


def test_summary_label_counts_in_any_column_of_the_last_row(read_content):
    text = "a,t,y\n" + "2,p,3\n4,q,6\n" * 4 + "3,Average,4.5"
    with pytest.raises(InputError, match=r"line 10 is a summary \('Average'\)"):
        read_content(text)
    assert len(read_content(text.replace("4,q", "4,Average")).y) == 9


def test_line_break_in_the_first_column_is_no_stray_quote(read_content):
    text = 'note,a,y\nx,1,2\n"Flat 5\nsecond line",3,4\nz,5,6\n'
    assert get_rows(read_content(text, drop=["note"])) == [[1, 2], [3, 4], [5, 6]]


def test_categories_option_keeps_a_last_row_with_a_summary_label(read_content):
    text = build_csv(["Good", "Poor"] * 5 + ["Average"])
    assert len(read_content(text, categories=["v"]).y) == 11


def test_empty_target_error_suggests_no_flag(read_content):
    with pytest.raises(InputError, match=r"the cell is empty \(the first of 9 such rows\)$"):
        read_content("a,b,y\n" + "1,2,\n" * 9)


def test_sentinel_error_quotes_the_date(read_content):
    cells = ["1900-01-01"] * 2 + [f"2024-01-{day:02}" for day in range(1, 20)]
    with pytest.raises(InputError, match=r"\(read from '1900-01-01'\)"):
        read_content(build_csv(cells))


def test_error_hints_preserve_explicit_target_and_header(read_content):
    with pytest.raises(InputError, match="such as 'high'") as error_info:
        read_content("a,profit,year\n" + "1,high,2013\n2,low,2014\n" * 3, target="profit")
    assert "--target" not in str(error_info.value)
    text_with_extra_name = "a;b;c;unused\n" + "1;2;3\n" * 4
    with pytest.raises(InputError, match="add --header 1"):
        read_content(text_with_extra_name)
    assert read_content(text_with_extra_name, header=1).feature_names == ["a", "b"]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["30", "4", "20"], ["20", "30"]),
        (["b", "", "a"], ["a", "b"]),
        (["1", "3+", "0"], ["1", "3+"]),
    ],
)
def test_categories_option_encodes_numbers_and_empty_cells_as_levels(read_content, cells, levels):
    text = "x,c,y\n" + "".join(f"0.5,{cell},2\n" for cell in cells * 4)
    dataset = read_content(text, categories=["c"])
    assert dataset.feature_names == ["x", *(f"c={level}" for level in levels)]
    assert dataset.X[:3, 1:].tolist() == [[cell == level for level in levels] for cell in cells]
    assert dataset.encode([[0.5, cell] for cell in cells]).tolist() == dataset.X[:3].tolist()
    if "4" not in cells:
        with pytest.raises(InputError, match=r"add --categories c$"):
            read_content(text)


def test_outlier_warning_ignores_skewed_and_sparse_columns(read_content):
    rng = np.random.RandomState(0)
    columns = [rng.lognormal(0, 1.5, 3000), rng.rand(3000) < 0.001, rng.rand(3000), rng.rand(3000)]
    columns[2][[70, 2000]] = -999, -998
    text = "a,b,c,y\n\n" + "".join(",".join(map(str, row)) + "\n" for row in np.transpose(columns))
    [warning] = read_content(text).warnings
    assert warning.startswith("line 73, column 3 (c): -999 is")


def test_error_lists_every_invalid_column_and_suggests_working_flags(read_content):
    rows = [f"{k},{k % 3 or '?'},{'' if k % 5 else k},{'ab'[k % 2]},{k}" for k in range(1, 31)]
    text = "\n".join(["a,b,c,d,y", *rows, "oops,1,2,a,3", "1,2"])
    with pytest.raises(InputError) as error_info:
        read_content(text)
    message = str(error_info.value)
    assert all(
        fragment in message for fragment in ["line 33 has 2", "'oops'", "(b): '?'", "(c): the cell"]
    )
    assert message.endswith("add --drop c --drop_missing")
    assert read_content(text, drop=["c"], drop_missing=True).X.shape == (20, 3)


@pytest.mark.parametrize(
    ("name", "values", "is_id"),
    [
        ("PassengerId", [7, 3, 9, 4], True),
        ("customer_id", [7, 3, 9, 4], True),
        ("row.names", [1, 2, 4, 5], True),
        ("No.", [1, 2, 3, 4], True),
        ("dose_id", [0.7, 0.3, 1.9, 2.4], False),
        ("group_id", [1, 1, 2, 2], False),
        ("acid", [7, 3, 9, 4], False),
        ("month", [1, 2, 3, 4], False),
    ],
)
def test_row_id_is_detected_from_name_and_values(read_content, name, values, is_id):
    dataset = read_content(f"{name},a,y\n" + "".join(f"{value},0.5,2\n" for value in values))
    assert (name in dataset.feature_names) != is_id


@pytest.mark.parametrize("names", [[2, 9, 4], ["Mazda RX4", "Fiat", "Volvo"]])
@pytest.mark.parametrize("options", [{}, {"header": 1, "target": "y"}])
def test_r_row_names_are_excluded(read_content, names, options):
    lines = [
        f'"{name}"\t' + "\t".join(map(str, row))
        for name, row in zip(names, EXPECTED_ROWS, strict=True)
    ]
    assert get_rows(read_content("\n".join(['"a"\t"b"\t"y"', *lines]), **options)) == EXPECTED_ROWS


@pytest.mark.skipif(sys.platform != "linux", reason="requires ulimit -d to limit memory")
@pytest.mark.parametrize("name", ["bomb.csv.gz", "line.csv", "sparse.mat", "rows.csv.gz"])
def test_oversized_file_is_rejected_within_memory_limit(tmp_path, name):
    path = tmp_path / name
    if name == "sparse.mat":
        savemat(path, {"x": sparse.csc_matrix((30_000, 30_000)), "y": np.ones(30_000)})
    elif name == "line.csv":
        path.write_bytes(b"1," * 4_000_000)
    else:
        path.write_bytes(gzip.compress(b"0,0\n" * 2**22) * (100 if name == "bomb.csv.gz" else 12))
    limited_command = [
        "sh",
        "-c",
        'ulimit -d 900000; exec "$@"',
        "sh",
        *build_script_command("q1", "--data", path),
    ]
    result = run_command(limited_command, OPENBLAS_NUM_THREADS="1")
    assert result.status == 2
    assert "limit" in result.stderr


def test_target_drop_and_header_options_select_columns_and_rows(read_content):
    text = "id,Âge,b,c,y\n9,1,2,3,4\n8,5,6,7,8\n"
    assert get_rows(read_content(text, target="âGE", drop=["4"])) == [[2, 4, 1], [6, 8, 5]]
    assert get_rows(read_content(text, target="1", drop=["b,c"])) == [[1, 4, 9], [5, 8, 8]]
    assert get_rows(read_content("x,2019,2020\n1,2,3\n4,5,6", header=1)) == [[1, 2, 3], [4, 5, 6]]
    assert len(read_content("0,1,2,3\n4,5,6,7", header=0).y) == 2
    assert len(read_content("a,b,y\n0,1,2\n0.5,1,2").y) == 2


@pytest.mark.parametrize("cell", ["", "?", "NA", "nan", "inf", "abc", "1_0", "1e999"])
@pytest.mark.parametrize("line_number", [1, 3, 5000])
def test_invalid_cell_error_reports_line_and_column(read_content, cell, line_number):
    lines = ["1,2,3"] * 5000
    lines[line_number - 1] = f"1,{cell},3"
    with pytest.raises(InputError, match=f"line {line_number}, column 2: .*--drop_missing"):
        read_content("\n".join(lines))
    assert len(read_content("\n".join(lines), drop_missing=True).y) == 4999


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows of numbers"),
        ("1\n2\n3", {}, "at least 2 columns"),
        ("1,2\n1,2,3\n1,2,3\n", {}, "line 1 has 2 columns.*--drop_missing"),
        ("a,b\n1,2\n1,2,3\n1,2\n", {}, "line 3 has 3 columns"),
        ("NA,NA\n1,2\n3,4\n", {}, "line 1, column 1"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", {}, "2 cells on line 1, above rows of 4"),
        ("x,2019,2020\n1,2,3\n4,5,6", {}, "--header 1"),
        ("id,a,y\n1,2,3\n2,4,5\nTotal,6,8", {}, "line 4 is a summary"),
        ("shop,a,y\n" + "A,2,3\nB,4,5\n" * 4 + "Total,24,32", {}, "line 10 is a summary"),
        ('a,y,t\n1,2,M\n1,2,B\n3,4,"M', {"classify": True}, "line 4 has a quote"),
        ('a,y\n1,2\n1,2\n3,"4', {}, "line 4 has a quote"),
        ('a,y\n1,2\n1,2\n"3,4\n', {"drop_missing": True}, "line 4 has a quote"),
        ("a,b,y\n1,?,2\n?,3,4", {"drop_missing": True}, "(?s)no complete row.*--drop a"),
        ("a,y,t\n1,2,M\n3,4,B", {}, "text in its target.*--target y"),
        ("% a comment\n@RELATION iris\n@ATTRIBUTE a REAL\n@DATA\n1,2", {}, "ARFF"),
        ('[{"a": 1, "y": 2}]', {}, "JSON"),
        ("<!DOCTYPE html>\n<p>1,2", {}, "web page"),
        ("a,y\n1,M\n2,M\n?,B", {"classify": True, "drop_missing": True}, "one class left"),
        ("a,b,y\n1,2,3", {"features": ["y"]}, "both as the target and in --features"),
        ("2021,2022,2023\n0.5,0.1,1.2\n0.7,0.1,1.4", {}, "--header 1.*--header 0"),
        ("land,2019,2020\nA,5,7\nB,6,9", {}, "--header 1.*--header 0"),
        ("400,450,500,550\n" + "0.1,0.3,0.2,1\n0.2,0.1,0.4,3\n" * 6, {}, "--header 1"),
        ("a,y\n1,2\n3,4\n5,\x1b[2J" + "x" * 999, {}, r"'\\x1b\[2Jx{1,50}\.\.\.' is not"),
        ("a,y\n1,2\n", {"target": "z"}, "no column 'z'.*a, y"),
        ("a,a,y\n1,2,3\n", {"drop": ["a"]}, "several columns"),
        ("a,b,y\n1,2,3\n", {"drop": ["a"], "target": "A"}, "both"),
        ("1,200\t3\n2,500\t4\n", {}, "thousands or decimals"),
        ("2.100;3\n852;4\n", {}, "thousands or decimals"),
        ("a,y\n1,2".encode("utf-16"), {}, "CSV UTF-8"),
        (b"PK\x03\x04\x14\x00", {}, "CSV UTF-8"),
        ("1,A\n2,A", {"classify": True}, "has 1: A"),
        ("1,3\n2,1\n3,2", {"classify": True}, "has 3: 1, 2, 3"),
        ("1,A\n2,?\n3,B", {"classify": True}, "line 2, column 2.*--drop_missing"),
    ],
)
def test_invalid_text_file_error_states_cause(read_content, text, options, message):
    with pytest.raises(InputError, match=message):
        read_content(text, **options)


@pytest.mark.parametrize(
    ("negative_label", "positive_label"),
    [("0", "1"), ("-1", "1"), ("2", "10"), ("B", "M"), ("no", "Yes")],
)
def test_last_label_in_sort_order_is_class_one(read_content, negative_label, positive_label):
    dataset = read_content(
        f"1,{positive_label}\n2,{negative_label}\n3, {positive_label} \n", classify=True
    )
    assert list(dataset.y) == [1, 0, 1]
    assert f"label {positive_label} is class 1" in dataset.notes[-1]


@pytest.mark.parametrize("names", ["xy", "XY", "Xy"])
@pytest.mark.parametrize("convert_array", [np.uint8, np.float32, np.transpose, sparse.csc_matrix])
def test_mat_file_accepts_any_name_case_dtype_and_orientation(tmp_path, names, convert_array):
    X, y = np.array([[200.0, 2], [3, 4], [5, 6]]), np.array([[1.0], [0], [1]])
    savemat(
        tmp_path / "d.MAT",
        dict(zip(names, [convert_array(X), convert_array(y)], strict=True)),
        appendmat=False,
    )
    dataset = datafiles.read(tmp_path / "d.MAT")
    assert get_rows(dataset) == np.hstack([X, y]).tolist()
    assert dataset.X.dtype == dataset.y.dtype == float


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"a": [1], "labels": [1, 2]}, r"contains: a \(1, 1\), labels \(1, 2\)"),
        ({"x": [1, 2, 3], "y": [1, 2]}, "one y for each"),
        ({"x": [1j, 2], "y": [1, 2]}, "real numbers in x"),
        ({"x": [1, np.nan], "y": [1, 2]}, r"row 2, column 1 \(x\).*--drop_missing"),
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM", "7.3 file: save it with -v7"),
        (b"1,2,3", "not a readable .mat"),
    ],
)
def test_invalid_mat_file_error_states_cause(tmp_path, content, message):
    path = tmp_path / "d.mat"
    path.write_bytes(content) if isinstance(content, bytes) else savemat(path, content)
    with pytest.raises(InputError, match=message):
        datafiles.read(path)


def test_mat_file_supports_drop_and_drop_missing(tmp_path):
    savemat(tmp_path / "d.mat", {"x": [[1, 2], [np.nan, 4], [5, np.nan]], "y": [7, 8, 9]})
    dataset = datafiles.read(tmp_path / "d.mat", datafiles.Options(drop=["x2"], drop_missing=True))
    assert get_rows(dataset) == [[1, 7], [5, 9]]
