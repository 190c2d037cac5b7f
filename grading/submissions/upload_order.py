"""Orders a student's uploads by the command line's arguments, where the LMS records no order."""

from dataclasses import replace
from itertools import groupby

from grading.submissions.entries import FileEntry


def order_by_argument(entries: list[FileEntry]) -> tuple[list[FileEntry], str]:
    """Return the entries with an upload order, and a sentence if an argument's position decided it.

    An argument that only repeats the previous argument's unordered files is left out.
    """
    if len({entry.argument for entry in entries}) < 2:
        return entries, ""
    ordered_entries: list[FileEntry] = []
    previous_files: set[tuple[str, bytes]] = set()
    latest_argument = ""
    by_argument = sorted(entries, key=lambda entry: entry.argument)
    for argument, group in groupby(by_argument, key=lambda entry: entry.argument):
        own_entries = list(group)
        unordered_entries = [entry for entry in own_entries if not entry.upload_order]
        files = {(entry.name, entry.read_or_empty()) for entry in unordered_entries if entry.read}
        if not ordered_entries:
            ordered_entries += unordered_entries
        elif files and files != previous_files:
            order = 1 + max(entry.upload_order for entry in ordered_entries)
            ordered_entries += [replace(entry, upload_order=order) for entry in unordered_entries]
            latest_argument = argument.name
        ordered_entries += [entry for entry in own_entries if entry.upload_order]
        previous_files = files
    if not latest_argument:
        return ordered_entries, ""
    return ordered_entries, (
        f"nothing records which upload is later, so the later argument counts: {latest_argument}"
    )
