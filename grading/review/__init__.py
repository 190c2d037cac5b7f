"""The review page, on which a TA reads each student's work and enters the marks."""
