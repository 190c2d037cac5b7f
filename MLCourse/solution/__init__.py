"""Helpers of the reference solution. They contain answers, and are never copied to students."""
