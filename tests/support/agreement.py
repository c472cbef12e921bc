"""What it means for a verdict to agree with the compiler."""

from enum import StrEnum
from typing import NamedTuple

import samplecheck
from samplecheck.cli.process import ExitStatus, status_of

MINIMUM = 80
NEVER_PASS_UNDER = 70
NEVER_FAIL_OVER = 90


class Kind(StrEnum):
    AGREE = "agree"
    FALSE_PASS = "false pass"
    FALSE_ALARM = "false alarm"
    CANNOT_JUDGE = "cannot judge"


class Answer(NamedTuple):
    coverage: float | None
    status: int

    def kind(self, truth):
        """`truth` is the percentage of samples that the compiler applies to the right line."""
        if self.status == ExitStatus.PASS and truth < NEVER_PASS_UNDER:
            return Kind.FALSE_PASS
        if self.status == ExitStatus.FAIL and truth > NEVER_FAIL_OVER:
            return Kind.FALSE_ALARM
        return Kind.AGREE if self.status in (ExitStatus.PASS, ExitStatus.FAIL) else Kind.CANNOT_JUDGE


def ask(profile, targets):
    """An input that is refused raises: these are all valid."""
    result = samplecheck.check(profile, targets, min_coverage=MINIMUM)
    coverage = None if result.coverage is None else float(result.coverage)
    return Answer(coverage, int(status_of(result.verdict, exit_zero=False)))
