"""One module for each mode of grade.py, and the command-line arguments that they share."""
