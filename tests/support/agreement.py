"""What it means for a verdict to agree with the compiler."""

from typing import NamedTuple

import samplecheck
from samplecheck.cli.status import ExitStatus, status_of

MINIMUM = 80
NEVER_PASS_UNDER = 70
NEVER_FAIL_OVER = 90


class Answer(NamedTuple):
    coverage: float | None
    status: int

    def disagreement(self, truth):
        """`truth` is the percentage of samples that the compiler applies to the right line."""
        if self.status == ExitStatus.PASS and truth < NEVER_PASS_UNDER:
            return "false pass"
        if self.status == ExitStatus.FAIL and truth > NEVER_FAIL_OVER:
            return "false alarm"
        return None


def ask(profile, targets):
    """An input that is refused raises: these are all valid."""
    result = samplecheck.check(profile, targets, min_coverage=MINIMUM)
    coverage = None if result.coverage is None else float(result.coverage)
    return Answer(coverage, int(status_of(result.verdict, exit_zero=False)))
