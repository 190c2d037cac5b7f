"""Passes a learner's parameters to the inner learner that it builds, if its own code does not."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .submission_calls import call_function


@contextmanager
def replace_method(owner: type, name: str, replacement: Any) -> Iterator[None]:
    """Set the method `name` of the class `owner` to `replacement` for the duration of the block."""
    own_method = vars(owner).get(name)  # None if it is inherited
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        if own_method is None:
            delattr(owner, name)
        else:
            setattr(owner, name, own_method)


@contextmanager
def forward_parameters(inner_class: Any, params: Mapping[str, Any]) -> Iterator[set[str]]:
    """Add `params` to the parameters of each instance of `inner_class` that the block builds.

    Yield the set that receives each key of `params` that a constructor call lacks or changes.
    """
    dropped_names: set[str] = set()
    constructor = inner_class.__init__

    def construct_with_params(self: Any, /, *arguments: Any, **keywords: Any) -> None:
        values = [*arguments, *keywords.values()]
        passed_params = values[0] if values and isinstance(values[0], Mapping) else {}
        if type(self) is not inner_class or len(values) > 1:
            call_function(constructor, self, *arguments, **keywords)
            return
        dropped_names.update(name for name in params if passed_params.get(name) != params[name])
        call_function(constructor, self, {**passed_params, **params})

    with replace_method(inner_class, "__init__", construct_with_params):
        yield dropped_names
