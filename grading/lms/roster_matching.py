"""Matches rows to a gradebook's students by ID, and rejects a match that the names contradict."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import IntEnum

from grading.gradesheet.row import GradesheetRow, RowValidationError
from grading.lms.gradebook import GradebookExport, RosterEntry

type Groups = dict[str, list[RosterEntry]]  # the members, by group name

ADVICE = "Correct `submission` to name_id, if these marks and this gradebook belong together"


class NameMatch(IntEnum):
    NONE = 0
    PARTIAL = 1  # one name lacks a middle name, for example
    EXACT = 2


def match_roster(
    rows: Sequence[GradesheetRow], export: GradebookExport
) -> tuple[dict[RosterEntry, GradesheetRow], list[str]]:
    """Return each student's row, and the errors. A row of nobody in the roster is left out."""
    id_counts = Counter(entry.id for entry in export.roster)
    errors = [f"{export.path} has the id {key} twice" for key in id_counts if id_counts[key] > 1]
    groups = _find_moodle_groups(rows, export)
    group_rows: dict[RosterEntry, GradesheetRow] = {}
    individual_rows: dict[RosterEntry, GradesheetRow] = {}  # these override the group's
    for row in rows:
        try:
            members = _find_group_members(row, groups)
            matches = group_rows if members else individual_rows
            for entry in members or _find_by_id(row, rows, export, has_groups=bool(groups)):
                if matches.setdefault(entry, row) is not row:
                    raise RowValidationError(
                        f"{entry} has the row {matches[entry].name} too. Delete one, or give both "
                        "the same `submission` and grade again with --previous"
                    )
        except RowValidationError as error:
            errors.append(f"{row.name}: {error}")
    if export.lms == "Canvas":
        errors += _check_canvas_groups(individual_rows)
    return group_rows | individual_rows, errors


def _check_canvas_groups(rows: dict[RosterEntry, GradesheetRow]) -> list[str]:
    """Return an error for each Canvas group with several rows, as all would get the last mark."""
    names_by_group = defaultdict(list)
    for entry, row in rows.items():
        group = row.identity.name
        if row.identity.lms == "Canvas" and _compare_names(group, entry.name) == NameMatch.NONE:
            names_by_group[group].append(row.name)
    return [
        f"{' and '.join(names)} are rows of one group, but Canvas gives any member's mark to the "
        "whole group. Give them the same `submission`, and grade again with --previous"
        for group, names in names_by_group.items()
        if group and len(names) > 1
    ]


def _split_name(name: str) -> list[str]:
    """Return the words without case, accents or punctuation, which each LMS treats differently."""
    letters = [c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)]
    return re.findall(r"[^\W_]+", "".join(letters).casefold())


def _normalize_name(name: str) -> str:
    return "".join(_split_name(name))


def _compare_names(download_name: str, roster_name: str) -> NameMatch:
    """Compare two names in any rotation, as Canvas joins the words with the family name first."""
    joined, words = _normalize_name(download_name), _split_name(roster_name)
    if any(joined == "".join(words[k:] + words[:k]) for k in range(len(words))):
        return NameMatch.EXACT
    consists_of_words = sum(len(word) for word in words if word in joined) >= len(joined) > 0
    contains_all_words = bool(words) and {*words} <= {*_split_name(download_name)}
    return NameMatch.PARTIAL if consists_of_words or contains_all_words else NameMatch.NONE


def _find_moodle_groups(rows: Sequence[GradesheetRow], export: GradebookExport) -> Groups:
    if export.lms != "Moodle":
        return {}
    row_names = {_normalize_name(row.identity.name) for row in rows} - {""}
    for column in range(2, export.marks_column):  # the header may be translated
        cells = [entry.cells[column].strip() for entry in export.roster]
        if export.header[column].strip() == "Group" or row_names & {*map(_normalize_name, cells)}:
            groups = defaultdict(list)
            for group, entry in zip(cells, export.roster, strict=True):
                groups[group].append(entry)
            return {group: members for group, members in groups.items() if group}
    return {}


def _find_group_members(row: GradesheetRow, groups: Groups) -> list[RosterEntry]:
    """Match by name, as the number in a group's directory is not a participant's ID."""
    name = row.identity.name
    if name in groups:
        return groups[name]
    similar = [group for group in groups if _normalize_name(group) == _normalize_name(name)]
    if len(similar) > 1:
        raise RowValidationError(
            f"it could be the group {similar[0]!r} or {similar[1]!r}. Correct `submission`"
        )
    return groups[similar[0]] if similar else []


def _find_by_id(
    row: GradesheetRow, rows: Sequence[GradesheetRow], export: GradebookExport, has_groups: bool
) -> list[RosterEntry]:
    """Return the roster entries with the row's ID, unless the row's name contradicts that."""
    identity = row.identity
    entries = [entry for entry in export.roster if entry.id == identity.id]
    own_match = _compare_names(identity.name, entries[0].name) if entries else NameMatch.PARTIAL
    if own_match == NameMatch.EXACT:
        return entries
    matches = {entry: _compare_names(identity.name, entry.name) for entry in export.roster}
    if has_groups and NameMatch.EXACT not in matches.values():
        return []  # a group that the worksheet does not have
    if not identity.id or not identity.name:  # there is no name to verify
        return entries
    better_entries = [entry for entry in matches if matches[entry] > own_match]
    if not entries:
        used_ids = {other.identity.id for other in rows}
        for namesake in (entry for entry in better_entries if entry.id not in used_ids):
            raise RowValidationError(
                f"id {identity.id} is not in {export.path}, but its name is that of {namesake}. "
                + ADVICE
            )
        return []
    if better_entries:
        raise RowValidationError(
            f"its id is that of {entries[0]}, but its name that of {better_entries[0]}. {ADVICE}"
        )
    # Canvas gives a group's file the group's name and a member's ID. Blind marking hides names.
    is_blind = _normalize_name(identity.name) + identity.id == _normalize_name(entries[0].cells[0])
    if own_match == NameMatch.NONE and not (is_blind or identity.lms == export.lms == "Canvas"):
        raise RowValidationError(f"its id is that of {entries[0]}, who has another name. {ADVICE}")
    return entries
