"""The grader and the builders of the starter and the autograder.

This package contains answers. Never distribute it to students.
"""
