"""Runs the checks of an SGD learner, in the order of the table in docs/judging.md.

Each check relies on the measurements of the earlier ones.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from ..parts import PARTS, STEP_RULE_CLASSES, Part
from ..process import EvaluationError, InternalError, NotWrittenError, StudentCodeError
from . import epochs, findings, input_shapes, invariants, terms, weight_extraction
from .findings import Findings, Mistake, NoAttemptError, NoSnapshotError, join_with_and
from .learner_proxy import LearnerProxy
from .terms import TermHypothesis

# Checks the update, the batches and the shuffle. The grader and check.py each supply their own.
TrainingCheck = Callable[[LearnerProxy, Sequence[TermHypothesis]], Findings]


def check_learner(
    learner: LearnerProxy, earlier_mistake_ids: Collection[str], check_training: TrainingCheck
) -> Findings:
    """Run all the checks. `earlier_mistake_ids` are the qualified IDs from earlier parts.

    If a polynomial learner withholds parameters from its linear learner, and supplying them
    removes mistakes, that cause is reported in their place.
    """
    [is_empty] = learner.process.send_requests(("is_learn_empty", learner.part.entry_point))
    if is_empty:
        raise NoAttemptError(f"{learner.part.entry_point}.learn is empty")
    result = _check_each_configuration(learner, earlier_mistake_ids, check_training)
    if not (result.mistakes and learner.part.is_polynomial):
        return result
    inner_class_name = _find_linear_part(learner.part).entry_point
    repaired_learner = replace(learner, inner_class_name=inner_class_name)
    with suppress(StudentCodeError, InternalError, NoAttemptError, NotWrittenError):
        if mistake := _find_dropped_parameters(learner, inner_class_name):
            try:
                repaired = _check_each_configuration(
                    repaired_learner, earlier_mistake_ids, check_training
                )
            except NoSnapshotError:
                repaired = Findings()
            except EvaluationError:
                if not learner.process.is_running:
                    raise
                return result
            if len(repaired.mistakes) < len(result.mistakes):
                return replace(repaired, mistakes=[mistake, *repaired.mistakes], advisories=[])
    return result


def _find_linear_part(polynomial_part: Part) -> Part:
    """Return the first part whose learner is the linear counterpart of `polynomial_part`'s."""
    return next(
        part
        for part in PARTS
        if part.check_type == "learner"
        and not part.is_polynomial
        and part.is_classifier == polynomial_part.is_classifier
    )


def _find_dropped_parameters(learner: LearnerProxy, inner_class_name: str) -> Mistake | None:
    """Return a mistake if `learner` builds its inner learner without some of its own parameters."""
    constrained_learner, _ = next(input_shapes.find_input_constraints(learner))
    _, *arguments = constrained_learner.make_short_learn_request(constrained_learner.default_case)
    [names] = learner.process.send_requests(
        ("find_dropped_parameters", inner_class_name, *arguments)
    )
    if not names:
        return None
    class_name = learner.part.entry_point
    mistake = findings.PARAMETERS_NOT_PASSED.format_message(
        class_name, inner_class_name, join_with_and([f"`{name}`" for name in names])
    )
    return replace(mistake, functions=(f"where {class_name} builds it",))


def _check_each_configuration(
    learner: LearnerProxy, earlier_mistake_ids: Collection[str], check_training: TrainingCheck
) -> Findings:
    """Try each set of constraints and each weight extractor, until one gives a conclusive result.

    If none does, return the result with the fewest mistakes.
    """
    results, errors = [], []
    for constrained_learner, shape_findings in input_shapes.find_input_constraints(learner):
        try:
            candidates = weight_extraction.find_weight_extractors(constrained_learner)
            for candidate, prediction_findings in candidates:
                result = _run_checks(
                    candidate,
                    shape_findings,
                    prediction_findings,
                    earlier_mistake_ids,
                    check_training,
                )
                if _is_conclusive(result, candidate):
                    return result
                results.append(result)
        except NoSnapshotError:
            if not results:  # a run that cannot be compared refutes no earlier one
                raise
        except (EvaluationError, StudentCodeError) as error:
            if not learner.process.is_running:
                raise
            errors.append(error)
        weight_extraction.require_attempt(constrained_learner)
    if not results:
        raise errors[0] if isinstance(errors[0], InternalError) else EvaluationError(str(errors[0]))
    return min(results, key=lambda result: (len(result.mistakes), result.has_unclassified))


def _is_conclusive(result: Findings, learner: LearnerProxy) -> bool:
    """Return False for an unclassified mistake, or one that a fixed feature count may cause."""
    has_fixed_count = learner.constraints.has_fixed_feature_count
    lacks_terms = any(
        mistake.component == "terms" or mistake.mistake_id in terms.MISSING_COLUMN_MISTAKE_IDS
        for mistake in result.mistakes
    )
    return not (result.has_unclassified or (has_fixed_count and lacks_terms))


def _run_checks(
    learner: LearnerProxy,
    shape_findings: Findings,
    prediction_findings: Findings,
    earlier_mistake_ids: Collection[str],
    check_training: TrainingCheck,
) -> Findings:
    """Run the remaining checks on a learner whose constraints and weight extractor are set."""
    if findings.NOT_QUADRATIC in prediction_findings.mistakes:
        return _attach_function_names(learner, shape_findings + prediction_findings)

    learner, epoch_findings = epochs.check_epoch_count(learner, earlier_mistake_ids)
    initial_weight_findings = invariants.check_initial_weights(learner)
    term_hypotheses, term_findings = terms.check_terms(learner, earlier_mistake_ids)
    result = (
        shape_findings
        + input_shapes.check_full_batches(learner)
        + input_shapes.check_last_feature(learner)
        + prediction_findings
        + epoch_findings
        + initial_weight_findings
        + term_findings
    )
    try:
        result += check_training(learner, term_hypotheses)
    except NoSnapshotError:
        if not result.mistakes:  # otherwise the part fails, whatever its training does
            raise
    if not result.mistakes:
        result += invariants.check_zero_gradient(learner) + terms.check_degree_parameter(learner)
        result += _check_step_rule_parameter(learner)
    return _attach_function_names(learner, result)


def _check_step_rule_parameter(learner: LearnerProxy) -> Findings:
    """Check that the polynomial regressor uses `stepsize_approach`, if the linear one does.

    A failure is only an advisory: Q2 needs AdaGrad for it, but no part of Q1 asks for that.
    """

    def ignores_parameter(part: Part) -> bool:
        proxy = replace(learner, part=part)
        requests = [
            proxy.make_short_learn_request(proxy.default_case, stepsize_approach=step_rule)
            for step_rule in STEP_RULE_CLASSES
        ]
        return proxy.trains_identically(requests)

    if learner.part.is_polynomial and not learner.part.is_classifier:
        with suppress(StudentCodeError, NotWrittenError):
            linear_part = _find_linear_part(learner.part)
            if ignores_parameter(learner.part) and not ignores_parameter(linear_part):
                return Findings(advisories=[findings.STEP_RULE_IGNORED])
    return Findings()


def _attach_function_names(learner: LearnerProxy, result: Findings) -> Findings:
    """Return `result` with `function_sources`, and the functions that may contain each mistake."""
    function_sources: dict[str, str] = {}
    with suppress(StudentCodeError, NotWrittenError, InternalError):
        _, *learn_arguments = learner.make_short_learn_request(learner.default_case)
        [function_sources] = learner.process.send_requests(
            ("trace_called_functions", *learn_arguments)
        )
    learner_class = learner.part.entry_point
    step_rule_class = STEP_RULE_CLASSES.get(learner.part.step_rule)
    stubs_by_component = {
        "loop": ["SGDLearner.sgd"],
        "step": [f"{step_rule_class}.__init__", f"{step_rule_class}.step", "SGDLearner.sgd"],
        "link": [f"{learner_class}.learn", "SGDLearner.sgd"],
        "terms": ["polynomial_terms", f"{learner_class}.learn"],
        "parameters": [f"{learner_class}.learn"],
    }

    def locate_mistake(mistake: Mistake) -> Mistake:
        """Point to the function that crashed, the component's stubs, or all that ran."""
        if mistake.component == "predict":
            return replace(mistake, functions=(f"{learner_class}.predict and what it calls",))
        crashed_names = [
            name
            for error, frames in learner.process.tracebacks.items()
            for name in function_sources
            if frames and error in mistake.message and name.split(".")[-1] == frames[-1].function
        ]
        if crashed_names:
            return replace(mistake, functions=tuple(crashed_names))
        stub_names = stubs_by_component[mistake.component]
        if mistake.is_unclassified or not all(name in function_sources for name in stub_names):
            return replace(mistake, functions=tuple(function_sources))
        return replace(mistake, functions=tuple(stub_names))

    return Findings(
        [locate_mistake(mistake) for mistake in result.mistakes],
        [locate_mistake(advisory) for advisory in result.advisories],
        result.allowed_variants,
        function_sources,
    )
