"""Runs generated submissions through both the grader and check.py, and lists the discrepancies.

`python -m tests.helpers.mutation_sweep SEED [COUNT]` runs every mutation alone and every compatible
pair, or only the first COUNT of each, in an order drawn from SEED.
"""

import io
import random
import re
import sys
import tempfile
from contextlib import contextmanager, redirect_stdout
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from grading.checker import cli
from grading.checker.parts import ASSIGNMENT_3
from grading.checker.process import ProcessLauncher
from grading.scoring.grader import Grader
from grading.scoring.rubric import load_rubric
from grading.starter import bundle, checker_package
from grading.submissions import discovery, staging
from tests.helpers.synthetic_students import (
    ALLOWED_VARIANTS,
    CATALOGUE_MUTATIONS,
    STYLES,
    are_conflicting,
    compute_expected_total,
    get_expected_mistake_ids,
    write_mutated_submission,
)


class SweepCase(NamedTuple):
    names: tuple[str, ...]  # keys of MUTATIONS
    style: str
    seed: int  # the grader's

    def __str__(self):
        return f"{'+'.join(self.names)}-{self.style}-{self.seed}"


def generate_cases(seed, mutation_count):
    """Return a case for each set of `mutation_count` compatible mutations of the catalogue.

    An allowed variant, the style and the grader's seed are drawn from `seed`.
    """
    rng = random.Random(f"{seed} {mutation_count}")
    cases = []
    for names in combinations(CATALOGUE_MUTATIONS, mutation_count):
        if any(are_conflicting(*pair) for pair in combinations(names, 2)):
            continue
        compatible_variants = [
            variant
            for variant in ALLOWED_VARIANTS
            if not any(are_conflicting(variant, name) for name in names)
        ]
        all_names = *names, rng.choice(compatible_variants)
        cases.append(SweepCase(all_names, rng.choice(list(STYLES)), rng.randrange(10_000)))
    rng.shuffle(cases)
    return cases


def merge_into_pairs(cases):
    """Return about half as many cases, which have the mutations of the single-mutation `cases`."""
    remaining_cases, pairs = list(cases), []
    while remaining_cases:
        case = remaining_cases.pop()
        for other in remaining_cases:
            if not any(are_conflicting(other.names[0], name) for name in case.names):
                remaining_cases.remove(other)
                case = case._replace(names=(other.names[0], *case.names))
                break
        pairs.append(case)
    return pairs


class SweepRunner:
    """Runs the grader and check.py in this process, on one launcher."""

    def __init__(self, launcher):
        self.launcher = launcher
        self.snapshots = checker_package.build_snapshots(ASSIGNMENT_3)

    def run_both(self, directory, seed=0):
        """Return the grader's SubmissionResult for `directory`, and the output of check.py."""
        grader = Grader(self.launcher, ASSIGNMENT_3, load_rubric(), seed)
        with staging.stage_submission(discovery.load_submission(directory)) as staged:
            result = grader.grade_submission(staged)
        with (
            staging.stage_submission(discovery.load_submission(directory)) as staged,
            redirect_stdout(io.StringIO()) as stdout,
        ):
            parts = ASSIGNMENT_3.autograded_parts
            cli.report_parts(self.launcher, staged.answer_directories, self.snapshots, parts)
        return result, stdout.getvalue()

    def run_case(self, case):
        with tempfile.TemporaryDirectory() as root:
            directory = write_mutated_submission(Path(root, "a"), case.style, case.names)
            return self.run_both(directory, case.seed)


@contextmanager
def create_sweep_runner():
    with bundle.create_supplied_directory(ASSIGNMENT_3, load_rubric()) as supplied_directory:
        launcher = ProcessLauncher(supplied_directory, 10)
        try:
            yield SweepRunner(launcher)
        finally:
            launcher.stop()


def list_disagreements(result, check_output):
    """Describe each part that only one of the grader and check.py passes."""
    check_statuses = dict(re.findall(r"^(\w\w): (\w+)", check_output, re.MULTILINE))
    return [
        f"disagreement in {name}: grader {part.status}, check.py {check_statuses[name]}"
        for name, part in result.part_results.items()
        if check_statuses[name] != ("pass" if part.status == "pass" else "fail")
    ]


def list_discrepancies(case, result, check_output):
    """Describe each disagreement, each named mistake that `case` lacks, and an excess deduction."""
    discrepancies = list_disagreements(result, check_output)
    injected_ids = get_expected_mistake_ids(case.names)
    if "first_column_dropped" in injected_ids:  # both have the message that x1's weight is frozen
        injected_ids.add("weight_skipped")
    mistakes = [
        (name, mistake) for name, part in result.part_results.items() for mistake in part.mistakes
    ]
    for name, mistake in mistakes:
        stated_ids = {mistake.mistake_id, *(other.mistake_id for other in mistake.alternatives)}
        if not mistake.is_unclassified and not stated_ids & injected_ids:
            discrepancies.append(f"false mistake in {name}: {mistake.mistake_id}")
    needs_review = any(part.review_request for part in result.part_results.values())
    if not needs_review and result.total_points < compute_expected_total(case.names):
        discrepancies.append(f"excess deduction: the total is {result.total_points}")
    return discrepancies


def main(seed, case_count=None):
    """Print the discrepancies of up to `case_count` single mutations, and of as many pairs."""
    with create_sweep_runner() as runner:
        for mutation_count in 1, 2:
            for case in generate_cases(seed, mutation_count)[:case_count]:
                result, check_output = runner.run_case(case)
                parts = result.part_results.values()
                review = " (review)" if any(part.review_request for part in parts) else ""
                discrepancies = list_discrepancies(case, result, check_output)
                print(f"{case}{review}: {'; '.join(discrepancies) or 'ok'}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
