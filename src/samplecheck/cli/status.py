"""Exit statuses."""

from enum import IntEnum


class ExitStatus(IntEnum):
    PASS = 0
    FAIL = 1
    ERROR = 2
    """Bad usage, bad input, or no way to judge."""


def status_of(verdict: str, exit_zero: bool) -> ExitStatus:
    if verdict == "unknown":
        return ExitStatus.ERROR
    return ExitStatus.FAIL if verdict == "fail" and not exit_zero else ExitStatus.PASS
