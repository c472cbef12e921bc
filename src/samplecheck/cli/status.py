"""Exit statuses."""

from enum import IntEnum


class ExitStatus(IntEnum):
    PASS = 0
    FAIL = 1
    ERROR = 2
    """Bad usage, bad input, or no way to judge."""
