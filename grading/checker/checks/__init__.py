"""The checks that need no reference formula. They run a submission and return `Findings`."""
