"""`--require-use`: whether enough of the sampled code was built with the profile that is checked."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.findings import ProfileUse
from samplecheck.results.text import share_text

# Without `--min-coverage`. It leaves room for the samples of libraries that others have built.
DEFAULT_MINIMUM = Decimal(90)


def judge_use(use: ProfileUse, minimum: Decimal | None) -> tuple[Diagnostic | None, Diagnostic | None]:
    """Why the gate fails, and why it cannot judge. At most one is set. No minimum lets a share of 0 pass."""
    assert use.samples is not None
    used, total = use.samples.used, use.samples.total
    minimum = DEFAULT_MINIMUM if minimum is None else minimum

    def suffices(samples: int) -> bool:
        return samples > 0 and Fraction(100 * samples, total) >= minimum

    def reason(cause: Diagnostic | None, samples: int, what: str) -> Diagnostic | None:
        share = f"{share_text(samples, total)} of the samples are in code that {what}"
        return cause and replace(
            cause, message=f"{share} (at most {100 - minimum:f}% may be): {cause.message}"
        )

    if not total:
        return (None, use.doubt) if use.doubt else (use.shortfall, None)
    if suffices(used):
        return None, None
    if suffices(used + use.samples.in_doubt):
        return None, reason(use.doubt, use.samples.in_doubt, "may not have been built with this profile")
    return reason(use.shortfall, use.samples.not_used, "was not built with this profile"), None
