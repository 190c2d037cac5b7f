"""Selects the Canvas attachment under whose name a student receives their feedback."""

# The file types in which feedback can be written, the most readable first
FEEDBACK_SUFFIXES = (".txt", ".py", ".pdf", ".md", ".zip", ".html", ".ipynb")


def select_feedback_attachment(suffixes_by_id: dict[int, str]) -> str:
    """Return the ID and suffix of the best attachment, such as "901.py", or "" if there is none."""
    for preferred_suffix in FEEDBACK_SUFFIXES:
        matching_ids = [
            attachment_id
            for attachment_id, suffix in suffixes_by_id.items()
            if suffix == preferred_suffix
        ]
        if matching_ids:
            return f"{max(matching_ids)}{preferred_suffix}"
    return ""
