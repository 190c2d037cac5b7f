"""Tells you which parts pass. It gives no marks: your TA's grader does that."""

from pathlib import Path

from MLCourse import console
from MLCourse.selfcheck import cli


def main(argv: list[str]) -> int:
    return int(cli.main(Path(__file__).resolve().parent, __doc__, argv))


if __name__ == "__main__":
    console.run_main(main)
