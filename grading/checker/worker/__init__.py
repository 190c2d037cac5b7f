"""The code that runs in the same process as a submission. It contains no answers."""
