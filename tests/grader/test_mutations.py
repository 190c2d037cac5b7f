"""Generated submissions: the reported mistakes and totals must match the injected mutations."""

import pytest

from grading.scoring.rubric import load_rubric
from tests.helpers.homework_variants import HOMEWORK_VARIANTS
from tests.helpers.sampling import mark_exhaustive_except
from tests.helpers.starter_answers import STUB_VARIANTS
from tests.helpers.submission_variants import (
    get_mistake_ids,
    get_parts_needing_review,
    grade_directory,
)
from tests.helpers.synthetic_students import (
    ALLOWED_VARIANTS,
    COMMON_MUTATIONS,
    MUTATIONS,
    RARE_MUTATIONS,
    UNCLASSIFIED_MUTATIONS,
    compute_expected_total,
    get_expected_mistake_ids,
    get_style,
    write_class,
    write_mutated_submission,
)

# test_agreement.py has the single mutations of the catalogue.
MUTATION_NAMES = [*UNCLASSIFIED_MUTATIONS, *ALLOWED_VARIANTS]
# The step is coprime to the number of styles, so the sample includes every style.
SAMPLED_MUTATION_NAMES = MUTATION_NAMES[::4]


def test_every_rubric_deduction_has_a_test_submission():
    variants = [*MUTATIONS.values(), *HOMEWORK_VARIANTS.values(), *STUB_VARIANTS.values()]
    assert {variant.mistake_id for variant in variants} - {""} == load_rubric().deductions.keys()


@pytest.mark.parametrize("name", mark_exhaustive_except(MUTATION_NAMES, SAMPLED_MUTATION_NAMES))
def test_single_mutation_is_identified_and_deducted(grade_submission, tmp_path, name):
    style = get_style(MUTATION_NAMES.index(name))
    result = grade_submission(write_mutated_submission(tmp_path / "a", style, [name]), seed=1)
    assert get_mistake_ids(result) == get_expected_mistake_ids([name])
    assert result.total_points == compute_expected_total([name])
    assert bool(get_parts_needing_review(result)) == (name in UNCLASSIFIED_MUTATIONS)


@pytest.mark.parametrize(
    ("pool", "seed", "student_count"),
    [
        pytest.param(COMMON_MUTATIONS, 17, 3, id="sample"),
        pytest.param(COMMON_MUTATIONS, 11, 24, id="common", marks=pytest.mark.exhaustive),
        pytest.param(
            COMMON_MUTATIONS | RARE_MUTATIONS, 12, 24, id="rare", marks=pytest.mark.exhaustive
        ),
    ],
)
def test_up_to_five_mutations_are_each_deducted_once(tmp_path, pool, seed, student_count):
    mutations_by_student = write_class(tmp_path, student_count, seed, pool)
    assert max(len(pool.keys() & names) for names in mutations_by_student.values()) >= 4
    results = grade_directory(tmp_path, seed)
    for student_name, names in mutations_by_student.items():
        assert get_mistake_ids(results[student_name]) == get_expected_mistake_ids(names), names
        assert results[student_name].total_points == compute_expected_total(names), names


@pytest.mark.parametrize(
    ("style", "seed", "names"),
    [
        pytest.param(
            "loops",
            2027,
            ["row_skipped", "fixed_features", "epoch_short", "forgets"],
            marks=pytest.mark.exhaustive,
        ),
        ("course", 11, ["weight_skipped", "overrun", "forgets", "q3_decaying"]),
    ],
)
def test_sign_only_step_does_not_affect_other_diagnoses(
    grade_submission, tmp_path, style, seed, names
):
    """With "forgets", AdaGrad's step is the sign of the gradient."""
    result = grade_submission(write_mutated_submission(tmp_path / "a", style, names), seed)
    assert result.total_points == compute_expected_total(names)
