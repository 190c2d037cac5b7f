"""From the findings in a submission to its points."""
