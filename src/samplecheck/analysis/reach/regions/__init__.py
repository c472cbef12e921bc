"""Reach by the exact counts of an instrumentation profile."""
