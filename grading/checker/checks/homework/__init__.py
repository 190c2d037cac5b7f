"""The checks of P1, P2 and P4. They contain no formula, so check.py runs them too.

Each part is run on typical data, with arguments that its script could pass.
"""

from collections.abc import Callable

from utilities import Array

from ...parts import Part
from ...process import SubmissionProcess
from ..findings import Findings
from . import logistic, polynomial, ridge


def check_homework_part(
    process: SubmissionProcess, part: Part, seed: int, get_reference: Callable[..., Array]
) -> Findings:
    """Run the checks of `part`.

    `get_reference` returns the expected results of P1 and P2. Their modules describe its arguments.
    """
    if part.check_type == "polynomial":
        return polynomial.check_polynomial_fit(process, seed, get_reference)
    if part.check_type == "ridge":
        return ridge.check_ridge_path(process, seed, get_reference)
    return logistic.check_gradient_descent(process, seed)
