"""Splits a download into one submission per student, and stages each submission's files."""
