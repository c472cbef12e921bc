"""The coverage of a Go program's main module, dependencies and standard library, each by itself."""

from samplecheck.results.check import CheckResult
from samplecheck.results.percent import percent_text

_LABELS = {"main": "main module", "dependencies": "dependencies", "standard_library": "standard library"}


def context(result: CheckResult) -> list[str]:
    parts = [
        f"{_LABELS[share.origin]} {percent_text(share.samples.coverage)}"
        for share in result.origin_shares
        if share.samples.judged
    ]
    return [", ".join(parts)] if parts else []
