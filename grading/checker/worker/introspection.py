"""Finds, reads and overwrites the floats that a learner stores, in any nested attribute."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from utilities import Array

MAX_SEARCH_DEPTH = 6
MAX_SEARCHED_SEQUENCE_LENGTH = 8
AccessPath = tuple[Any, ...]  # the attribute names, keys and indices from an object to a value


def _get_children(container: Any) -> dict[Any, Any]:
    """Return the objects that `container` refers to, by attribute name, key or index."""
    match container:
        case dict():
            return container
        case list() | tuple():  # a long one is a history, where only the last item can be weights
            item_count = len(container) if len(container) <= MAX_SEARCHED_SEQUENCE_LENGTH else 1
            return {index: container[index] for index in range(-item_count, 0)}
        case type() | ModuleType() | str():
            return {}
        case FunctionType():
            names = ["__closure__", "__defaults__"]
        case CellType():
            names = ["cell_contents"]
        case partial():
            names = ["args", "keywords"]
        case _:
            names = [*getattr(container, "__dict__", ()), *getattr(container, "__slots__", ())]
    children = {}
    for name in names:
        with suppress(AttributeError, ValueError):  # an empty slot or cell
            children[name] = getattr(container, name)
    return children


def _is_float_data(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(isinstance(item, float | np.floating) for item in value)
    return isinstance(value, float | np.floating) or getattr(value, "dtype", "") in ("f4", "f8")


def iter_float_data(root: Any) -> Iterator[tuple[AccessPath, Any]]:
    """Yield the path and value of each float, or sequence or array of floats, breadth first."""
    frontier: list[tuple[AccessPath, Any]] = [((), root)]
    visited_ids = {id(root)}
    for _ in range(MAX_SEARCH_DEPTH):
        children = [
            ((*path, key), child)
            for path, container in frontier
            for key, child in _get_children(container).items()
        ]
        frontier = []
        for path, value in children:
            if _is_float_data(value):
                yield path, value
            elif id(value) not in visited_ids:
                visited_ids.add(id(value))
                frontier.append((path, value))


def get_value(root: Any, path: AccessPath) -> Any:
    value = root
    for key in path:
        value = value[key] if isinstance(value, dict | list | tuple) else getattr(value, key)
    return value


def set_floats(root: Any, path: AccessPath, values: Array) -> None:
    """Write `values` at `path`, with the existing shape and type, and in place if possible."""
    target = get_value(root, path)
    reshaped: Any = np.reshape(values, np.shape(target))
    if isinstance(target, np.ndarray):
        target.flags.writeable = True
        target[...] = reshaped
    elif isinstance(target, list):
        target[:] = reshaped.tolist()
    else:
        _rebind_value(root, path, type(target)(reshaped.tolist()))


def _rebind_value(root: Any, path: AccessPath, value: Any) -> None:
    container = get_value(root, path[:-1])
    if isinstance(container, dict | list):
        container[path[-1]] = value
    else:
        object.__setattr__(container, path[-1], value)


def copy_aliased_data(root: Any) -> None:
    """Replace all float data in `root` by copies, so that no two paths share an array.

    Two attributes may be aliases after one training run and not after the next. Predictions then
    use only one of them.
    """
    for path, value in list(iter_float_data(root)):
        with suppress(TypeError, AttributeError):  # an item of a tuple cannot be rebound
            _rebind_value(root, path, copy.copy(value))


def shares_memory(first: Any, second: Any) -> bool:
    """Return True if writing to `first` in place changes `second`."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.shares_memory(first, second)
    return isinstance(first, list) and first is second
