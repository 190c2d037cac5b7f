"""Reads and fills the gradebooks of Canvas and Moodle."""
