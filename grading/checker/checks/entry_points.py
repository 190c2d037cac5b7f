"""Decides whether a part whose class is absent is not written, or may be under another name."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from ..parts import PARTS, SUPPLIED_DEFINITIONS, Part
from ..process import EvaluationError, NotWrittenError, SubmissionProcess

MIN_NAME_SIMILARITY = 0.6
MIN_ABBREVIATION_LENGTH = 4
DEFINITION_PATTERN = re.compile(r"^[ \t]*(?:class|def)[ \t]+(\w+)", re.MULTILINE)
CLASS_PATTERN = re.compile(r"^[ \t]*class[ \t]+(\w+)", re.MULTILINE)
STAR_IMPORT_PATTERN = re.compile(r"\bimport\s*\*")


def require_entry_class(
    process: SubmissionProcess, part: Part, import_errors: Sequence[str]
) -> None:
    """Raise an error if the entry point of `part` is a class that its loaded file lacks.

    The error is EvaluationError if the submission may still contain the answer, and otherwise
    NotWrittenError, as for a stub. `import_errors` are those of the file's top-level statements.
    """
    class_name = part.entry_point
    if part.check_type in ("p-value", "ridge"):  # their entry points are functions
        return
    [is_defined] = process.send_requests(("has_definition", part.file, class_name))
    if is_defined:
        return
    directory = process.answer_directories[part.file]
    source = (directory / part.file).read_text("utf-8", "replace")
    if class_name in DEFINITION_PATTERN.findall(source) or (
        import_errors and (class_name in source or STAR_IMPORT_PATTERN.search(source))
    ):
        raise EvaluationError(f"importing {part.file} does not define {class_name}")
    for path in sorted(filter(lambda path: path.is_file(), directory.glob("*.py"))):
        class_names = CLASS_PATTERN.findall(path.read_text("utf-8", "replace"))
        if similar_name := _find_similar_name(class_name, class_names):
            raise EvaluationError(
                f"{part.file} has no class {class_name}, but {path.name!r} has {similar_name}"
            )
    raise NotWrittenError(part.name)


def _find_similar_name(class_name: str, names: Iterable[str]) -> str:
    """Return the first of `names` that resembles `class_name` and has no other role, or ""."""
    starter_definitions = [
        *(name for part in PARTS for name in part.answer_functions),
        *(name for definitions in SUPPLIED_DEFINITIONS.values() for name in definitions),
    ]
    other_roles = {name.partition(".")[0] for name in starter_definitions} - {class_name}
    return next(
        (name for name in names if name not in other_roles and _is_similar(name, class_name)), ""
    )


def _is_similar(name: str, class_name: str) -> bool:
    """Return True if `name` is a misspelling or an abbreviation of `class_name`."""
    name, class_name = name.replace("_", "").lower(), class_name.lower()
    remaining_letters = iter(class_name)
    if len(name) >= MIN_ABBREVIATION_LENGTH and all(letter in remaining_letters for letter in name):
        return True
    return SequenceMatcher(None, name, class_name).ratio() >= MIN_NAME_SIMILARITY
