"""The supplied helper modules. You need not open them to follow a question."""
