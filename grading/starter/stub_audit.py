"""Verifies that a starter's answer functions are stubs, by importing and calling them.

Usage: python stub_audit.py DIRECTORY MODULE:FUNCTION...

It prints one line per error, and nothing on success. To be an independent check, it shares no
code with the stub generator.
"""

import dis
import importlib
import inspect
import sys
from pathlib import Path
from typing import Any


def is_stub(function: Any) -> bool:
    """Return True if `function` raises NotImplementedError, and its bytecode does nothing else."""
    code = function.__code__
    try:
        function(*[None] * code.co_argcount)
    except NotImplementedError:
        has_local_variables = code.co_nlocals > code.co_argcount
        line_numbers = {line_number for _, line_number in dis.findlinestarts(code)}
        body_line_numbers = line_numbers - {code.co_firstlineno, None}
        return (
            code.co_names == ("NotImplementedError",)
            and len(body_line_numbers) == 1
            and not has_local_variables
        )
    except Exception:
        pass
    return False


def main(starter_directory: str, *function_specs: str) -> None:
    sys.path[0] = starter_directory
    for function_spec in function_specs:
        module_name, _, qualified_name = function_spec.partition(":")
        function: Any = importlib.import_module(module_name)
        for attribute_name in qualified_name.split("."):
            function = getattr(function, "__dict__", {}).get(attribute_name)
        if function is None:
            print(f"{module_name}.py has no {qualified_name}")
        elif not is_stub(inspect.unwrap(function)):
            print(f"{qualified_name} in {module_name}.py is more than a stub")
    for path in Path(starter_directory).glob("*.py"):
        importlib.import_module(path.stem)  # raises if it imports a module that is not supplied


if __name__ == "__main__":
    main(*sys.argv[1:])
