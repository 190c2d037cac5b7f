"""The CSV of marks: automatic results, manual edits, and the feedback made from both."""
