"""Builds the starter code for students, and verifies that it contains no answers."""
