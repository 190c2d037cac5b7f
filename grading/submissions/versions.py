"""Finds the numbered versions in a student's directory, as a system such as Submitty keeps them."""

import json
import re
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from grading.submissions.entries import DATA_SUFFIXES, FileEntry

SETTINGS_FILE_NAME = "user_assignment_settings.json"  # Submitty's, beside the versions
VERSION_PATTERN = re.compile(r"[1-9]\d{0,3}")


class Versions(NamedTuple):
    entries: dict[int, list[FileEntry]]  # by version, which is also their `upload_order`
    settings: FileEntry | None

    def read_active_version(self) -> int | None:
        """Return the version that the settings select, or None if they select none that exists."""
        try:
            settings = json.loads(self.settings.read_or_empty() if self.settings else "")
            version = int(settings["active_version"])
        except ValueError, KeyError, TypeError:
            return None
        return version if version in self.entries else None


def find_versions(entries: list[FileEntry]) -> Versions | None:
    """Return the versions in `entries`, or None if they are not laid out as versions.

    Versions are directories that are named by number, with only metadata beside them. Without a
    settings file, there must be several, numbered from 1 without a gap.
    """
    files = [entry for entry in entries if entry.read]
    names_by_depth = zip(*(entry.parts[:-1] for entry in files), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, names_by_depth)))
    entries_by_version: dict[int, list[FileEntry]] = {}
    settings = None
    for entry in files:
        name, *nested_names = entry.parts[depth:]
        if nested_names and VERSION_PATTERN.fullmatch(name):
            versioned_entry = replace(entry, upload_order=int(name))
            entries_by_version.setdefault(int(name), []).append(versioned_entry)
        elif nested_names or entry.suffix not in DATA_SUFFIXES:
            return None
        elif name == SETTINGS_FILE_NAME:
            settings = entry
    is_sequence = 1 < len(entries_by_version) == max(entries_by_version, default=0)
    return Versions(entries_by_version, settings) if settings or is_sequence else None
