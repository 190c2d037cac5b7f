"""An alias of dataloader.py, under the module name that the course's code imports."""

import sys

import dataloader

sys.modules[__name__] = dataloader
