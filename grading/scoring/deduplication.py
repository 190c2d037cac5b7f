"""Decides whether two parts have the same mistake, so that it is deducted only once.

Classified mistakes are compared by their IDs and those of their alternatives, and batching mistakes
also by the loop that has them. An unclassified mistake equals another if both have the same
measurements, or if both parts call a student function that no part without the mistake calls. A
near-identical copy counts as the same function.
"""

from collections.abc import Mapping
from dataclasses import replace
from difflib import SequenceMatcher

from grading.checker.checks.findings import OTHER_NO_LEARNING, OTHER_UPDATE, Findings, Mistake
from grading.checker.parts import AUTOGRADED_PARTS, Part
from grading.diagnosis.mutations import BATCH_MISTAKE_IDS

STEP_RULE_BY_PART = {part.name: part.step_rule for part in AUTOGRADED_PARTS}
MIN_COPY_SIMILARITY = 0.75  # the fraction of two functions' tokens that must match


def get_mistake_category(mistake: Mistake) -> str:
    """Return an ID shared by the mistakes that may have the same cause.

    A batching mistake may be classified in one part and not in another, and an incorrect update
    may prevent learning in one part only.
    """
    if mistake.mistake_id == OTHER_NO_LEARNING.mistake_id:
        return OTHER_UPDATE.mistake_id
    return "other_batches" if mistake.mistake_id in BATCH_MISTAKE_IDS else mistake.mistake_id


def is_same_mistake(
    mistake: Mistake,
    part_name: str,
    earlier_mistake: Mistake,
    earlier_part_name: str,
    findings_by_part: Mapping[str, Findings],
) -> bool:
    """Return True if `mistake` repeats `earlier_mistake`, by the rules in the module docstring."""
    if not (mistake.is_unclassified or earlier_mistake.is_unclassified):
        return bool(mistake.possible_ids & earlier_mistake.possible_ids) or _is_reclassified(
            mistake, earlier_mistake, findings_by_part[part_name]
        )
    if get_mistake_category(mistake) != get_mistake_category(earlier_mistake):
        return False
    if mistake.id_suffix != earlier_mistake.id_suffix:
        return False
    if mistake.message == earlier_mistake.message:
        return True
    sources = _get_candidate_sources(mistake, part_name, findings_by_part)
    earlier_sources = _get_candidate_sources(mistake, earlier_part_name, findings_by_part)
    return any(
        _is_near_copy(source, earlier_source)
        for source in sources
        for earlier_source in earlier_sources
    )


def _is_reclassified(mistake: Mistake, earlier_mistake: Mistake, findings: Findings) -> bool:
    """Return True if `findings` has `mistake` instead of an earlier batching mistake of its code.

    Random batches can match different hypotheses in different parts, so one loop may get two IDs.
    """
    return (
        all(item.mistake_id in BATCH_MISTAKE_IDS for item in (mistake, earlier_mistake))
        and not any(item.possible_ids & earlier_mistake.possible_ids for item in findings.mistakes)
        and bool(earlier_mistake.functions)
        and findings.function_sources.keys() >= set(earlier_mistake.functions)
    )


def narrow_mistake_location(
    mistake: Mistake, part: Part, findings_by_part: Mapping[str, Findings]
) -> Mistake:
    """Return `mistake` with its `functions` narrowed by the parts that do not have the mistake."""
    # A polynomial learner wraps a linear one. If that has the mistake too, it excludes no function.
    linear_part_names = [
        other_part.name
        for other_part in AUTOGRADED_PARTS
        if other_part.step_rule == part.step_rule and other_part.is_classifier == part.is_classifier
    ][:1]
    linear_has_mistake = any(
        _has_category(findings_by_part[name], get_mistake_category(mistake))
        for name in linear_part_names
        if name in findings_by_part
    )
    is_polynomial_only = part.is_polynomial and not linear_has_mistake
    candidates = find_candidate_functions(mistake, part.name, findings_by_part)
    if mistake.component in ("predict", "parameters") or not candidates:
        return mistake
    if mistake.is_unclassified or is_polynomial_only:
        return replace(mistake, functions=candidates)
    if not set(candidates) & set(mistake.functions):
        # The listed functions work in another part, so their callers are listed first.
        return replace(mistake, functions=candidates + mistake.functions)
    return mistake


def find_candidate_functions(
    mistake: Mistake, part_name: str, findings_by_part: Mapping[str, Findings]
) -> tuple[str, ...]:
    """Return the names of the functions that `part_name` calls and that may contain `mistake`."""
    part_findings, category = findings_by_part[part_name], get_mistake_category(mistake)
    # A function may branch on the step rule, so only a part with the same rule can exclude it.
    excluded_names = {
        function_name
        for other_part_name, other_findings in findings_by_part.items()
        if STEP_RULE_BY_PART[other_part_name] == STEP_RULE_BY_PART[part_name]
        and not _has_category(other_findings, category)
        for function_name in other_findings.function_sources
    }
    names = [name for name in part_findings.function_sources if name not in excluded_names]
    if mistake.component == "step" and part_findings.incorrect_step_rule:
        names = [name for name in names if name.startswith(f"{part_findings.incorrect_step_rule}.")]
    return tuple(names)


def _has_category(findings: Findings, category: str) -> bool:
    return category in map(get_mistake_category, findings.mistakes)


def _get_candidate_sources(
    mistake: Mistake, part_name: str, findings_by_part: Mapping[str, Findings]
) -> list[str]:
    sources = findings_by_part[part_name].function_sources
    return [
        sources[name] for name in find_candidate_functions(mistake, part_name, findings_by_part)
    ]


def _is_near_copy(source: str, other_source: str) -> bool:
    matcher = SequenceMatcher(None, source.split(), other_source.split(), autojunk=False)
    return matcher.ratio() >= MIN_COPY_SIMILARITY
