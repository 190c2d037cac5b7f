"""Runs the scripts on a submission and on the reference solution, for --diff and --review."""

import difflib
import json
import re
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import dataloader
from grading.checker.parts import (
    ALGORITHMS_FILE,
    ANSWER_FILES,
    HOMEWORK_1,
    PARTS,
    Q2_FILE,
    SOLUTION_DIRECTORY,
    Part,
)
from grading.checker.process import (
    EvaluationError,
    EvaluationTimeoutError,
    NotWrittenError,
    ProcessLauncher,
    StudentCodeError,
    SubmissionProcess,
)
from grading.submissions.staging import StagedSubmission
from MLCourse.console import NOT_WRITTEN

OUTPUT_FILE_NAME, SUMMARY_FILE_NAME = "output.txt", "summary.json"
MAX_OUTPUT_LENGTH = 100_000
TIMED_OUT_SKIP_REASON = "not run, as it timed out when it was marked"
# Code without any of these draws only from np.random, which the scripts of assignment 3 seed.
OWN_GENERATOR_PATTERN = re.compile(
    rb"default_rng|RandomState|Generator|\bseed\(|(import|from)\b.*\brandom\b|urandom|secrets"
)
# What each script needs from algorithms.py, apart from the supplied baselines
LEARNERS_BY_SCRIPT = {
    "script_regress_q1": {"LinearRegression", "PolynomialRegression"},
    "script_regress_q2": {"LinearRegression", "PolynomialRegression"},
    "script_classify_q3": {"LogisticRegression", "PolynomialLogisticRegression"},
    "script_polyfit_p1": {"LeastSquaresPolynomial"},
    "script_ridge_p2": {"ridge_path"},
    "script_logistic_p4": {"BatchLogisticRegression"},
}


class ScriptOutput(NamedTuple):
    stdout: str
    error: str = ""  # that ended the script
    calls: dict[str, Any] = {}  # noqa: RUF012  # of the manually graded functions, by name
    is_synthetic_data: bool = False
    timed_out: bool = False
    is_unseeded: bool = False  # a second run printed other results
    summary: dict[str, str] = {}  # noqa: RUF012  # the text of each reported value, by label


def _read_and_delete_output(output_path: Path) -> str:
    """Return the worker's output. It is passed in a file, so that it survives a timeout."""
    if not output_path.is_file():
        return ""
    with output_path.open(errors="replace") as file:
        output = file.read(MAX_OUTPUT_LENGTH)
    output_path.unlink()
    return output


def _read_summary(summary_path: Path) -> dict[str, str]:
    """Return the values that the script reported, or none if it was killed while writing them."""
    try:
        summary = json.loads(_read_and_delete_output(summary_path))
        return {label: str(text) for label, text in dict(summary).items()}
    except ValueError, TypeError:
        return {}


class ScriptOutputComparer:
    """Compares a submission's script output with the reference solution's.

    `script_flags` maps the name of each script to compare to its command-line flags.
    """

    def __init__(
        self, launcher: ProcessLauncher, timeout_seconds: float, script_flags: dict[str, list[str]]
    ) -> None:
        self.launcher = launcher
        self.timeout_seconds = timeout_seconds
        self.script_flags = script_flags
        self._reference_outputs: dict[str, ScriptOutput] = {}
        self._lock = threading.Lock()

    def run_script(
        self,
        script: str,
        answer_directories: dict[str, Path] | None,
        timed_out_learners: Collection[str] = (),
    ) -> ScriptOutput:
        """Run `script` on the submission in `answer_directories`, or with None on the reference.

        Skip the classes in `timed_out_learners`.
        """
        if answer_directories is not None and ALGORITHMS_FILE not in answer_directories:
            return ScriptOutput("", NOT_WRITTEN)
        if LEARNERS_BY_SCRIPT[script] <= set(timed_out_learners):
            return ScriptOutput("", TIMED_OUT_SKIP_REASON)
        answer_directories = answer_directories or {}
        manual_parts = [part for part in PARTS if part.check_type == "manual"]
        recorded_functions = [part.answer_functions[0] for part in manual_parts]
        skip_reasons = {
            name: TIMED_OUT_SKIP_REASON if name in timed_out_learners else ""
            for name in LEARNERS_BY_SCRIPT[script]
        }
        preloaded_modules = ["scipy.stats"] if f"{script}.py" == Q2_FILE else []
        with SubmissionProcess(self.launcher, answer_directories, preloaded_modules) as process:
            output_path = Path(process.scratch_directory, OUTPUT_FILE_NAME)
            summary_path = Path(process.scratch_directory, SUMMARY_FILE_NAME)
            request = (
                "run_script",
                SOLUTION_DIRECTORY,
                dataloader.DATA_DIR,
                script,
                self.script_flags[script],
                answer_directories,
                skip_reasons,
                recorded_functions,
                output_path,
                summary_path,
            )
            try:
                with process.limit_time(self.timeout_seconds):
                    output = ScriptOutput("", *process.send_requests(request)[0])
            except NotWrittenError:
                return ScriptOutput("", NOT_WRITTEN)
            except (EvaluationError, StudentCodeError) as error:
                timed_out = isinstance(error, EvaluationTimeoutError)
                output = ScriptOutput("", str(error), timed_out=timed_out)
            stdout = _read_and_delete_output(output_path)
            return output._replace(stdout=stdout, summary=_read_summary(summary_path))

    def run_submission_script(
        self, script: str, staged: StagedSubmission, timed_out_learners: Collection[str] = ()
    ) -> ScriptOutput:
        """Run `script` on a submission, and repeat it if its results may not be reproducible."""
        output = self.run_script(script, staged.answer_directories, timed_out_learners)
        if output.error or output.stdout == self.get_reference_output(script).stdout:
            return output
        own_entries = [entry for entry in staged.files if entry.name in staged.unread_files]
        helper_sources = [entry.read_or_empty() for entry in own_entries if entry.suffix == ".py"]
        source = b"\n".join([*staged.answer_sources.values(), *helper_sources])
        uses_global_generator = script in HOMEWORK_1.scripts and b"random" in source
        if not (uses_global_generator or OWN_GENERATOR_PATTERN.search(source)):
            return output
        repeated = self.run_script(script, staged.answer_directories, timed_out_learners)
        return output._replace(is_unseeded=not repeated.error and repeated.stdout != output.stdout)

    def get_reference_output(self, script: str) -> ScriptOutput:
        """Return the output of `script` on the reference solution, which is run only once."""
        with self._lock:
            if script not in self._reference_outputs:
                self._reference_outputs[script] = self.run_script(script, None)
            return self._reference_outputs[script]

    def get_reference_call(self, part: Part) -> dict[str, Any]:
        """Return the "arguments" and the "printed" text of the reference function for `part`.

        The result is empty if no script called that function.
        """
        script = part.file.removesuffix(".py")
        if script not in LEARNERS_BY_SCRIPT:
            return {}
        return dict(self.get_reference_output(script).calls.get(part.answer_functions[0], {}))

    def capture_answer_outputs(
        self, parts: list[Part], staged: StagedSubmission
    ) -> list[tuple[str, str]]:
        """Call the student's function for each part, with the reference function's arguments.

        Return a pair for each part: the output, and a note if the call failed or printed nothing.
        """
        with SubmissionProcess(self.launcher, staged.answer_directories) as process:
            return [self._capture_answer_output(part, staged, process) for part in parts]

    def _capture_answer_output(
        self, part: Part, staged: StagedSubmission, process: SubmissionProcess
    ) -> tuple[str, str]:
        if part.file not in staged.answer_directories or staged.may_be_in_unread_file(part.file):
            return "", f"Not run: {staged.describe_missing_file(part.file)}."
        if not (reference_call := self.get_reference_call(part)):
            return "", "It was not run, as the key's script does not call it on this data."
        function_name = part.answer_functions[0]
        output_path = Path(process.scratch_directory, OUTPUT_FILE_NAME)
        request = (
            "capture_function_output",
            part.file.removesuffix(".py"),
            function_name,
            reference_call["arguments"],
            output_path,
        )
        try:
            process.load_answer_file(part.file)
            with process.limit_time():
                [note] = process.send_requests(request)
        except NotWrittenError:
            note = f"{function_name} has no code, or raises NotImplementedError."
        except (EvaluationError, StudentCodeError) as error:
            note = str(error)
        output = _read_and_delete_output(output_path)
        if not note and not output.strip():
            note = f"{function_name} prints nothing."
        return output, note

    def compare_submission(self, staged: StagedSubmission) -> tuple[list[str], list[str], bool]:
        """Return the lines of a unified diff, notes, and whether the submission matches.

        It matches if at least one script ran, and every output equals the reference output.
        """
        notes = [*staged.notes, *(flag.message for flag in staged.review_flags)]
        if ALGORITHMS_FILE not in staged.answer_directories:
            reason = staged.describe_missing_file(ALGORITHMS_FILE)
            return [f"{staged.name}: missing - {reason}"], notes, False
        diff_lines: list[str] = []
        compared_files = []
        for script in self.script_flags:
            file_name = f"{script}.py"
            if file_name in ANSWER_FILES and file_name not in staged.answer_directories:
                notes.append(f"{file_name} is left out: {staged.describe_missing_file(file_name)}")
                continue
            actual = self.run_submission_script(script, staged)
            if actual.error == NOT_WRITTEN:
                continue
            expected = self.get_reference_output(script)
            if expected.error:
                notes.append(f"{file_name} is left out, as the key fails too: {expected.error}")
                continue
            compared_files.append(file_name)
            if actual.is_unseeded:
                notes.append(
                    f"{file_name} prints other numbers on each run, as its code is unseeded"
                )
            actual_lines = actual.stdout.splitlines()
            if actual.error:
                actual_lines.append(actual.error)
            diff_lines += difflib.unified_diff(
                expected.stdout.splitlines(),
                actual_lines,
                fromfile=f"key/{file_name}",
                tofile=f"{staged.name}/{file_name}",
                lineterm="",
            )
            if actual.timed_out:
                notes.append(f"the scripts after {file_name} are left out, as it timed out")
                break
        notes.append(
            f"compared {', '.join(compared_files) or 'nothing: no script could run on it'}"
        )
        return diff_lines, notes, bool(compared_files) and not diff_lines
