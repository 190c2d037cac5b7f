"""An alias of utilities.py, under the module name that the course's code imports."""

import sys

import utilities

sys.modules[__name__] = utilities
