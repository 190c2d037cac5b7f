"""Times grade.py on synthetic submissions, and `otter check` on one trivial test for comparison.

Requires `pip install ".[benchmark]"`.
"""

import argparse
import csv
import importlib
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
synthetic = importlib.import_module("tests.helpers.synthetic_students")
SUBMISSION_COUNT = 100
OTTER_RUN_COUNT = 10
OTTER_TEST_SOURCE = """OK_FORMAT = True
test = {"name": "q1", "points": 1, "suites": [{"cases": [{"code": ">>> 1 + 1\\n2"}]}]}
"""


def build_grade_command(*arguments: object) -> list[str]:
    return [sys.executable, str(ROOT / "grade.py"), *map(str, arguments)]


def benchmark_review(scratch_directory: Path, seed: int) -> None:
    """Time --review on the synthetic datasets, at the course's sizes.

    The submissions are all vectorised, because per-row loops would dominate the time.
    """
    rng, submissions_directory = random.Random(seed), scratch_directory / "vectorised"
    for index in range(SUBMISSION_COUNT):
        style = ("starter", "course")[index % 2]
        mutations = synthetic.sample_mutations(rng, synthetic.COMMON_MUTATIONS)
        synthetic.write_mutated_submission(submissions_directory / f"{index:03}", style, mutations)
    command = build_grade_command(
        submissions_directory, "--review", scratch_directory / "page", "--standin"
    )
    label = f"`--review`, {SUBMISSION_COUNT} students"
    start_time = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        for line in process.stderr or []:
            if line.startswith("Wrote"):
                seconds = time.perf_counter() - start_time
                print_row(f"{label}, until the page opens", seconds, SUBMISSION_COUNT)
    seconds = time.perf_counter() - start_time
    print_row(f"{label}, with everybody's numbers", seconds, SUBMISSION_COUNT)


def benchmark_grading(
    submissions_directory: Path,
    mutations_by_student: dict[str, list[str]],
    seed: int,
    label: str,
    is_regrade: bool = False,
) -> None:
    """Time grade.py, and count the totals that equal those expected from the mutations."""
    csv_path = submissions_directory.with_suffix(".csv")
    flags: list[object] = ["--seednumber", seed]
    if is_regrade:
        flags += ["--previous", csv_path]
        csv_path = csv_path.with_stem("regrade")
    command = build_grade_command(submissions_directory, "--csv", csv_path, *flags)
    start_time = time.perf_counter()
    subprocess.run(command, capture_output=True)
    seconds = time.perf_counter() - start_time
    rows = list(csv.DictReader(csv_path.read_text("utf-8-sig").splitlines()))
    correct_total_count = sum(
        row["total"] == f"{synthetic.compute_expected_total(mutations):g}"
        for row, mutations in zip(rows, mutations_by_student.values(), strict=True)
    )
    student_count = len(mutations_by_student)
    print_row(f"`grade.py`, {student_count} {label}", seconds, student_count, correct_total_count)


def benchmark_starter(starter_directory: Path, seed: int) -> None:
    """Time --starter, and then its check.py on a correct submission."""

    def time_command(label: str, command: list[str]) -> None:
        start_time = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        print_row(label, time.perf_counter() - start_time, 1)

    command = build_grade_command("--starter", starter_directory, "--seednumber", seed)
    time_command("`--starter`", command)
    answer_directory = starter_directory.with_name("answers")
    synthetic.write_mutated_submission(answer_directory, "starter", [])
    shutil.copytree(answer_directory, starter_directory, dirs_exist_ok=True)
    check_command = [sys.executable, str(starter_directory / "check.py")]
    time_command("`check.py`", check_command)
    time_command("`check.py 1a`", [*check_command, "1a"])


def benchmark_otter(scratch_directory: Path) -> None:
    (scratch_directory / "tests").mkdir()
    (scratch_directory / "tests" / "q1.py").write_text(OTTER_TEST_SOURCE)
    (scratch_directory / "work.py").write_text("import numpy\n")
    otter_path = shutil.which("otter") or Path(sys.executable).with_name("otter")

    def run_otter_check(_: int) -> None:
        subprocess.run(
            [otter_path, "check", "work.py"], cwd=scratch_directory, check=True, capture_output=True
        )

    run_otter_check(0)  # an untimed run, which compiles its modules
    start_time = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_otter_check, range(OTTER_RUN_COUNT)))
    seconds = time.perf_counter() - start_time
    print_row(f"`otter check`, {OTTER_RUN_COUNT}, two at a time", seconds, OTTER_RUN_COUNT)


def print_row(
    label: str, seconds: float, submission_count: int, correct_total_count: int | str = ""
) -> None:
    cells = [label, f"{seconds:.1f}", f"{seconds / submission_count:.3f}", str(correct_total_count)]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027, help="for the submissions (2027)")
    seed = parser.parse_args().seed
    print("| Work | Seconds | A submission (s) | Fair totals |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory_name:
        scratch_directory = Path(directory_name)
        correct_directory = scratch_directory / "correct"
        allowed_variants = random.Random(seed).choices(
            list(synthetic.ALLOWED_VARIANTS), k=SUBMISSION_COUNT
        )
        variants_by_student = {
            f"{index:03}": [variant] for index, variant in enumerate(allowed_variants)
        }
        for student_name, variants in variants_by_student.items():
            synthetic.write_mutated_submission(
                correct_directory / student_name, "starter", variants
            )
        benchmark_grading(correct_directory, variants_by_student, seed, "correct students")
        label = "correct students, with `--previous`"
        benchmark_grading(correct_directory, variants_by_student, seed, label, is_regrade=True)

        mutated_directory = scratch_directory / "mutated"
        mutations_by_student = synthetic.write_class(mutated_directory, SUBMISSION_COUNT, seed)
        benchmark_grading(mutated_directory, mutations_by_student, seed, "students with mistakes")
        benchmark_review(scratch_directory, seed)
        benchmark_starter(scratch_directory / "starter", seed)
        benchmark_otter(scratch_directory)


if __name__ == "__main__":
    main()
