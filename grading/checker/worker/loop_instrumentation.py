"""Rewrites the loops in a student's code, so that their iterations can be counted and limited."""

import ast
import builtins
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any


class LoopMonitor:
    """Counts the entries and iterations of each loop, and can stop one loop early.

    A loop's ID is its file name and line number. The ID "while" in a limit selects all while loops.
    """

    def __init__(self) -> None:
        # By loop ID. A callback runs once, on entry, with the enclosing function's local variables.
        self.entry_callbacks: dict[str, Callable[[Any], None]] = {}
        self.reset(None)

    def reset(self, loop_limit: tuple[str, int] | None) -> None:
        """Clear the counts. `loop_limit` is a loop's ID and its maximum number of iterations."""
        self.entry_counts: Counter[str] = Counter()
        self.iteration_counts: Counter[str] = Counter()
        self.limited_loop_id, self.max_iterations = loop_limit or ("", 0)

    def record_entry(self, loop_id: str, stack_depth: int = 1) -> None:
        """Count an entry to the loop, whose frame is `stack_depth` calls above this one."""
        self.entry_counts[loop_id] += 1
        if loop_id in self.entry_callbacks:
            self.entry_callbacks.pop(loop_id)(dict(sys._getframe(stack_depth).f_locals))

    def count_while_iteration(self, loop_id: str) -> bool:
        """Count an iteration of a while loop, and return True if it exceeds the limit."""
        self.iteration_counts[loop_id] += 1
        return (
            self.limited_loop_id in (loop_id, "while")
            and self.iteration_counts[loop_id] > self.max_iterations
        )

    def wrap_iterable(self, loop_id: str, items: Iterable[Any]) -> Iterable[Any]:
        """Return the iterable of a for loop, with counting and the limit applied.

        The limit applies before an item is fetched, because a generator may run an epoch for it.
        """
        self.record_entry(loop_id, stack_depth=2)
        if loop_id == self.limited_loop_id:
            items = islice(items, self.max_iterations)
        return self._count_items(loop_id, items) if self.entry_counts[loop_id] == 1 else items

    def _count_items(self, loop_id: str, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self.iteration_counts[loop_id] += 1
            yield item


# The instrumented code finds the monitor among the builtins.
LOOP_MONITOR = vars(builtins)["__loops__"] = LoopMonitor()


def _parse_statement_at(location_node: ast.stmt, source: str) -> Any:
    """Parse the statement `source`, and give it the source location of `location_node`."""
    [statement] = ast.parse(source).body
    for node in ast.walk(statement):
        ast.copy_location(node, location_node)
    return statement


def instrument_loops(statements: list[Any], file_name: str) -> None:
    """Insert calls to LOOP_MONITOR into every loop in `statements`, in place and recursively."""
    for node in list(statements):
        for field in "body", "orelse", "finalbody", "handlers", "cases":
            instrument_loops(getattr(node, field, []), file_name)
        loop_id = f"{file_name}, line {getattr(node, 'lineno', 0)}"
        if isinstance(node, ast.For):
            wrapper_call = _parse_statement_at(node, f"__loops__.wrap_iterable({loop_id!r})").value
            wrapper_call.args.append(node.iter)
            node.iter = wrapper_call
        elif isinstance(node, ast.While):
            limit_check = f"if __loops__.count_while_iteration({loop_id!r}): break"
            node.body.insert(0, _parse_statement_at(node, limit_check))
            entry_call = _parse_statement_at(node, f"__loops__.record_entry({loop_id!r})")
            statements.insert(statements.index(node), entry_call)
