"""Converts columns of dates to days since 1970-01-01, and columns of durations to seconds.

A ValueError's message is written to follow the column's name.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from MLCourse.checks import truncate_text
from MLCourse.tables.column_match import ColumnMatch
from utilities import Array

MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NUMBERS = {name: number for number, name in enumerate(MONTH_NAMES, 1)}
FIELD_REGEX = rf"\d\d?|\d{{4}}|(?:{'|'.join(MONTH_NAMES)})[a-z]*"
DATE_PATTERN = re.compile(  # a date, a time, both, or a duration. Only a month may lack its day
    rf"(?=.)(?:(?P<first>{FIELD_REGEX})(?:[-./]|\.? )(?P<second>{FIELD_REGEX})"
    r"(?:(?:[-./]|[.,]? )(?P<third>\d{4}|\d\d?)|(?<=^\d{4}[-/]\d\d)$|(?<=[-/ ](?:19|20)\d\d)$))?"
    r"(?:(?(first)(?:T|,? ))(?P<hours>\d{1,9}):(?P<minutes>\d\d)(?::(?P<seconds>\d\d))?"
    r"(?:\.(?P<fraction>\d{1,6})\d*)?[\s\xa0\u202f]?(?:(?P<am>AM)|(?P<pm>PM))?"
    r"(?:Z| ?UTC| ?GMT|(?:\+|(?P<minus>-))(?P<zone_hours>\d\d)(?::?(?P<zone_minutes>\d\d))?)?)?",
    re.IGNORECASE | re.ASCII,
)
# Version numbers such as 1.2.10, and three space-separated numbers, are dates only among others.
DOUBTFUL_DATE_PATTERN = re.compile(r"[\d ]+|\d\.\d+\.\d\d?|\d\d\.\d\.\d\d?|(?!\d{4})[^:]*\D\d")
FIELD_ORDER_LABELS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
MAX_MIXED_DURATION_SECONDS = 10 * 3600  # a column that also has m:ss is rarely this long
MICROSECONDS_PER_DAY = 86_400 * 10**6


class DateFields:
    """The tokens of a column of dates or durations. Each array's last axis indexes `cells`."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells
        column = ColumnMatch(DATE_PATTERN, cells, keep_zeros=False)
        defaults = {"first": 1970, "second": 1, "third": 1}
        # The three date fields as they are written, and their digit counts: 0 for a month name.
        fields = [_parse_date_field(column, name, default) for name, default in defaults.items()]
        self.values, self.widths = np.stack(fields, axis=1)
        has_year_second = (self.widths[1] == 4) & (column.measure_group("third") == 0)
        for array in self.values, self.widths:  # January 2024 is read as 2024-01
            array[:2, has_year_second] = array[1::-1, has_year_second]
        is_match = column.measure_group(0) > 0
        self.is_certain = is_match & ~column.match_formats(DOUBTFUL_DATE_PATTERN)

        hours, minutes, seconds = map(column.parse_group, ("hours", "minutes", "seconds"))
        fraction = column.parse_group("fraction") * 10 ** (6 - column.measure_group("fraction"))
        offset = 60 * column.parse_group("zone_hours") + column.parse_group("zone_minutes")
        is_am, is_pm, is_west = (column.measure_group(name) > 0 for name in ("am", "pm", "minus"))
        self.has_seconds = column.measure_group("seconds") > 0
        is_valid = is_match & (minutes < 60) & (seconds < 60)

        # In the unit of the last field, or nan if the cell is not m:ss or h:mm:ss
        is_duration = is_valid & column.match_formats(r"\d+:[\d:.]+")
        durations = (60 * hours + minutes) * np.where(self.has_seconds, 60, 1) + seconds
        self.durations = np.where(is_duration, (durations * 1e6 + fraction) / 1e6, np.nan)

        # The UTC time of day in microseconds, or nan if the cell is no date
        is_valid &= (hours < 24) & (offset < 24 * 60) & (self.has_seconds | (fraction == 0))
        hours = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours)
        minutes += 60 * hours + np.where(is_west, offset, -offset)
        self.times = np.where(is_valid, (60 * minutes + seconds) * 1e6 + fraction, np.nan)

    def find_certain_duration(self) -> int | None:
        """Return the index of a cell that shows the column to be durations, or None if none does.

        Times of day all have the same fields, whereas a duration omits an hour of 0. Raise
        ValueError if the cells with two fields could be h:mm as well as m:ss.
        """
        is_valid = np.isfinite(self.durations)
        is_long, is_short = is_valid & self.has_seconds, is_valid & ~self.has_seconds
        if is_long.any() and is_short.any():
            index = int(np.where(is_long, self.durations, -1).argmax())
            if self.durations[index] >= MAX_MIXED_DURATION_SECONDS:
                raise ValueError(
                    f"{self.cells[is_short.argmax()]!r} beside {self.cells[index]!r} may be hours "
                    "and minutes, or minutes and seconds. Save them all with three fields"
                )
            return index
        exceeds_clock = is_valid & np.isnan(self.times)
        return int(exceeds_clock.argmax()) if exceeds_clock.any() else None

    def convert_to_days(self) -> tuple[Array, str]:
        """Return the days for each cell (nan if it is no date) and the field order's label.

        The label is empty if a four-digit year comes first. Raise ValueError if no field order is
        valid for all the dates, or if two valid orders give different days.
        """
        needs_order = np.isfinite(self.times) & (self.widths[0] != 4)
        if not needs_order.any():
            return self._compute_days("ymd"), ""
        orders = _list_field_orders(self.values[:, needs_order], self.widths[:, needs_order])
        days = {order: self._compute_days(order) for order in orders}
        date_mask = np.isfinite(np.array([*days.values()])).any(axis=0)
        invalid_masks = {order: date_mask & np.isnan(days[order]) for order in orders}
        order = min(orders, key=lambda order: invalid_masks[order].sum())
        label = FIELD_ORDER_LABELS[order]
        if invalid_masks[order].any():
            example = truncate_text(self.cells[int(invalid_masks[order].argmax())])
            raise ValueError(
                "its dates do not all have the day, the month and the year in one order: "
                f"{example!r} is not valid with the {label}. Save them as 2024-01-31"
            )
        example = truncate_text(self.cells[(date_mask & needs_order).argmax()])
        is_conventional = order == "dmy" and re.match(r"\d+\.", example)  # as in 01.02.2024
        for other_order in orders:
            is_different = (days[other_order] != days[order])[date_mask].any()
            if is_different and not (is_conventional or invalid_masks[other_order].any()):
                raise ValueError(
                    f"its dates, such as {example!r}, are ambiguous: {label} or "
                    f"{FIELD_ORDER_LABELS[other_order]}. Save them as 2024-01-31"
                )
        return days[order], label

    def _compute_days(self, order: str) -> Array:
        """Return days since 1970, or nan. `order` applies unless a four-digit year comes first."""
        indices = [order.index(field) for field in "ymd"]
        is_iso = self.widths[0] == 4
        year, month, day = np.where(is_iso, self.values, self.values[indices])
        year_width, month_width, day_width = np.where(is_iso, self.widths, self.widths[indices])
        year[year_width == 2] = _expand_years(year[year_width == 2])
        months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
        dates = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        is_valid = (year_width >= 2) & (month_width <= 2) & (day_width >= 1) & (day_width <= 2)
        is_valid &= np.isfinite(self.times) & (year < 9999)  # 9999-12-31 means a missing date
        is_valid &= (month >= 1) & (month <= 12) & (dates.astype("datetime64[M]") == months)
        microseconds = dates.astype(np.int64) * MICROSECONDS_PER_DAY
        microseconds += np.nan_to_num(self.times).astype(np.int64)
        return np.where(is_valid, microseconds / MICROSECONDS_PER_DAY, np.nan)


def _parse_date_field(column: ColumnMatch, name: str, default: int) -> tuple[Any, Any]:
    """Return the values and the widths of the group `name`, with `default` where it is absent."""
    lengths = column.measure_group(name)
    months = column.evaluate(lambda match: MONTH_NUMBERS.get(str(match[name])[:3].lower(), 0))
    values = np.select([months > 0, lengths > 0], [months, column.parse_group(name)], default)
    return values, np.select([months > 0, lengths > 0], [0, lengths], len(str(default)))


def _expand_years(two_digit_years: Any) -> Any:
    """Add the century, which changes at the widest gap, so that 65, 99 and 03 stay in order."""
    years = np.unique(two_digit_years)
    if years.max(initial=0) <= 68:
        return two_digit_years + 2000
    pivot = years[np.diff(years, prepend=years[-1] - 100).argmax()]
    return two_digit_years + np.where(two_digit_years >= pivot, 1900, 2000)


def _is_monthly(day: Any, month: Any, year: Any) -> bool:
    """Return True if each month has one date, on its first day or at a constant month interval."""
    months = 12 * _expand_years(year) + month
    steps = np.diff(np.unique(months))
    is_regular = (day == 1).all() or (len(np.unique(steps)) == 1 and steps[0] < 12)
    return bool(is_regular and len(np.unique(32 * months + day)) == len(steps) + 1)


def _list_field_orders(fields: Any, widths: Any) -> list[str]:
    """Return the plausible field orders of dates that do not start with a four-digit year."""
    if not widths[1].any() and widths[2].max() == 2:  # as in 01-Jan-15
        for order, day_first_fields in ("dmy", fields), ("ymd", fields[::-1]):
            if _is_monthly(*day_first_fields):
                return [order]
    # A two-digit year rarely comes first: only allow it if it varies less than the last field.
    first_count, last_count = (len(np.unique(field)) for field in fields[::2])
    return ["dmy", "mdy", "ymd"] if first_count < last_count else ["dmy", "mdy"]
