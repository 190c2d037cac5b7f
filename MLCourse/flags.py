"""The command-line flags that the scripts share."""

import argparse
import shlex
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from MLCourse import checks, console, course_file
from MLCourse.datatypes import SCALINGS

PLOT_FORMATS = ("png", "svg", "pdf")
SWEEP_PARAMETERS = ("trainsize", "batch_size", "num_epochs", "degree")


def make_argument_type(
    convert: Callable[[str], Any], rule: checks.ValueRule
) -> Callable[[str], Any]:
    """Return an argparse type that applies `convert` and validates the result against `rule`."""
    requirement, is_valid = rule

    def parse_argument(text: str) -> Any:
        try:
            if is_valid(value := convert(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"must be {requirement}, not {text!r}")

    return parse_argument


def make_integer_type(minimum: int) -> Callable[[str], Any]:
    """Return an argparse type that accepts the integers from `minimum` up."""
    return make_argument_type(int, checks.integer_at_least(minimum))


def add_data_flags(group: Any) -> list[str]:
    """Add the flags that select and parse the data to `group`, and return their `dest` names."""
    add_flag = group.add_argument
    add_source_flag = group.add_mutually_exclusive_group().add_argument
    column_options = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    value_options = {**column_options, "type": float, "metavar": "VALUE"}
    actions = [
        add_source_flag("--data", type=Path, metavar="FILE", help="a text table or .mat file"),
        add_source_flag("--standin", action="store_true", help="use the synthetic stand-in"),
        add_flag(
            "--data_dir",
            type=Path,
            metavar="DIRECTORY",
            help="contains the real files (default datasets/)",
        ),
        add_flag(
            "--target", metavar="COLUMN", help="a name, or a number from 1 (default: the last)"
        ),
        add_flag("--features", help="use only these", **column_options),
        add_flag("--categories", help="treat as categories, an empty cell too", **column_options),
        add_flag("--drop", help="leave out", **column_options),
        add_flag(
            "--drop_missing", action="store_true", help="leave out incomplete and ragged rows"
        ),
        add_flag("--missing", help="codes for a missing value, such as -999", **value_options),
        add_flag("--real", help="values that only look like such codes", **value_options),
        add_flag(
            "--header",
            type=make_integer_type(0),
            metavar="LINE",
            help="the header's line, or 0 for none",
        ),
    ]
    return [action.dest for action in actions]


class ScriptArgumentParser(argparse.ArgumentParser):
    """The flags of every script. A script adds its own with `add_number_flag`.

    `question`, such as "q1", names the script's table in course.toml, and its plots.
    """

    def __init__(self, description: str | None, question: str, seed: int, scaling: str) -> None:
        super().__init__(
            description=description,
            usage="%(prog)s [flags]  (--help lists them)",
            allow_abbrev=False,
        )
        self.question = question
        self._data_flags = add_data_flags(self.add_argument_group("data"))
        plot_group = self.add_argument_group("plots")
        plot_group.add_argument(
            "--plot_dir",
            type=Path,
            default="figures",
            metavar="DIRECTORY",
            help="(default figures)",
        )
        plot_group.add_argument(
            "--plot_format", choices=PLOT_FORMATS, default="png", help="(default png)"
        )
        display_group = plot_group.add_mutually_exclusive_group()
        display_group.add_argument("--show", action="store_true", help="also open the plots")
        display_group.add_argument("--no_plots", action="store_true", help="draw nothing")

        self.add_argument(
            "--results",
            type=make_argument_type(Path, ("a .csv file", lambda p: p.suffix.lower() == ".csv")),
            metavar="FILE.csv",
            help="also write the results as a table",
        )
        self.add_number_flag(
            "--seednumber", make_argument_type(int, checks.SEED), seed, "the random seed"
        )
        self.add_argument(
            "--scaling",
            choices=SCALINGS,
            default=scaling,
            help="how to scale each feature, by the training rows (default %(default)s)",
        )

    def add_number_flag(
        self, flag: str, argument_type: Callable[[str], Any], default: Any, help_text: str
    ) -> None:
        """Add a numeric flag. Its help text states `default` unless that is None."""
        if default is not None:
            help_text += " (default %(default)s)"
        self.add_argument(flag, type=argument_type, default=default, metavar="N", help=help_text)

    def parse_flags(self, argv: Sequence[object]) -> argparse.Namespace:
        """Parse `argv`, a list of arguments or a command line as one string."""
        arguments = shlex.split(argv) if isinstance(argv, str) else list(map(str, argv))
        given_flags = {text.partition("=")[0][2:] for text in arguments if text.startswith("--")}
        course_arguments = self._select_course_arguments(given_flags)
        args = self.parse_args([*course_arguments, *arguments])
        args.question = self.question
        if course_arguments:
            console.note(f"Using {course_file.FILE_NAME}: {shlex.join(course_arguments)}")
        if args.results and args.data and args.results.resolve() == args.data.resolve():
            self.error(f"--results would overwrite the data, {args.data}")
        swept = getattr(args, "sweep", None)
        if swept and swept.parameter in given_flags:
            self.error(f"--sweep {swept.parameter} cannot be combined with --{swept.parameter}")
        if swept and args.weights:
            self.error("--sweep cannot be combined with --weights")
        return args

    def _select_course_arguments(self, given_flags: set[str]) -> list[str]:
        """Return the arguments from course.toml that none of `given_flags` overrides."""
        excluded_flags = {
            "standin": self._data_flags,  # the stand-in has its own columns
            "data": ["standin"],
            "show": ["no_plots"],
            "no_plots": ["show"],
        }
        overridden = given_flags.union(*(excluded_flags.get(flag, []) for flag in given_flags))
        arguments_by_key = course_file.convert_to_arguments(self, self.question)
        selected = (texts for key, texts in arguments_by_key.items() if key not in overridden)
        return [text for texts in selected for text in texts]


class Sweep(NamedTuple):
    """The value of --sweep: the name of a flag, and the values to try for it."""

    parameter: str
    values: list[int]


class _SweepAction(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        parameter, *texts = values
        if namespace.sweep:
            raise argparse.ArgumentError(self, "can be given only once")
        if parameter not in SWEEP_PARAMETERS:
            names = ", ".join(SWEEP_PARAMETERS)
            raise argparse.ArgumentError(self, f"NAME must be one of {names}, not {parameter!r}")
        if not texts:
            raise argparse.ArgumentError(self, f"expected at least one value of {parameter}")
        try:
            numbers = map(make_integer_type(1), texts)
            namespace.sweep = Sweep(parameter, list(dict.fromkeys(numbers)))
        except argparse.ArgumentTypeError as error:
            raise argparse.ArgumentError(self, f"each value of {parameter} {error}") from None


class DefaultInteger(int):
    """A default value, distinguishable by its type from the same number passed as a flag."""


class SGDArgumentParser(ScriptArgumentParser):
    """The flags of Q1 to Q3."""

    def __init__(
        self,
        description: str | None,
        question: str,
        seed: int,
        epochs: int,
        batch_size: int,
        min_testsize: int = 1,
    ) -> None:
        super().__init__(description, question, seed, scaling="auto")
        self.add_number_flag(
            "--trainsize", make_integer_type(1), None, "training rows (70%%; in Q3 at most 5000)"
        )
        self.add_number_flag(
            "--testsize", make_integer_type(1), None, "test rows (the rest; in Q3 at most 5000)"
        )
        self.add_number_flag(
            "--num_epochs", make_integer_type(1), epochs, "passes over the training rows"
        )
        help_text = "rows in a mini-batch; on your own data the default may be lowered"
        self.add_number_flag(
            "--batch_size", make_integer_type(1), DefaultInteger(batch_size), help_text
        )
        self.add_number_flag(
            "--degree", make_integer_type(1), 2, "the degree of the polynomial learners"
        )
        self.set_defaults(min_testsize=min_testsize, sweep=None, runs=1, exact=False, weights=False)
        if find_spec("MLCourse.solution"):  # these flags' output would reveal answers
            self.add_argument("--weights", action="store_true", help="print each learner's weights")
            self.add_number_flag(
                "--runs", make_integer_type(1), 1, "repeat with this many consecutive seeds"
            )
            self.add_argument("--exact", action="store_true", help="add the true minima")

    def add_sweep_flag(self) -> None:
        self.add_argument(
            "--sweep",
            action=_SweepAction,
            nargs="+",
            metavar=("NAME", "VALUE"),
            help=f"compare the errors at these values of one of {', '.join(SWEEP_PARAMETERS)}",
        )


def add_degree_parameter(params: dict[str, Any], args: argparse.Namespace) -> dict[str, Any]:
    """Return `params` with --degree added, unless it is 2: the course's learners take no degree."""
    return params if args.degree == 2 else {**params, "degree": args.degree}
