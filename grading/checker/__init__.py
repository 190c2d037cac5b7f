"""The part of the grader that students receive, for check.py. It must hold no answer."""
