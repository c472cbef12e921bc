"""Check how much of an AutoFDO sample profile still lands on the right code.

What `__all__` lists is public. All other modules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from samplecheck.version import __version__

if TYPE_CHECKING:
    from samplecheck.api.check import check
    from samplecheck.api.explain import explain
    from samplecheck.api.inspect import inspect
    from samplecheck.api.reach import reach
    from samplecheck.errors import SamplecheckError
    from samplecheck.model.diagnostics import Diagnostic
    from samplecheck.results.check import CheckResult, Verdict
    from samplecheck.results.explain import Explanation
    from samplecheck.results.findings import FunctionResult, Metric, Status, Tally
    from samplecheck.results.inspect import ForeignFile, ProfileInspection, TargetInspection
    from samplecheck.results.reach import ReachResult

__all__ = [
    "CheckResult",
    "Diagnostic",
    "Explanation",
    "ForeignFile",
    "FunctionResult",
    "Metric",
    "ProfileInspection",
    "ReachResult",
    "SamplecheckError",
    "Status",
    "Tally",
    "TargetInspection",
    "Verdict",
    "__version__",
    "check",
    "explain",
    "inspect",
    "reach",
]

# Imported on first use, so that `--help` and `--version` do not load the readers.
_HOMES = {
    "CheckResult": "results.check",
    "Diagnostic": "model.diagnostics",
    "Explanation": "results.explain",
    "ForeignFile": "results.inspect",
    "FunctionResult": "results.findings",
    "Metric": "results.findings",
    "ProfileInspection": "results.inspect",
    "ReachResult": "results.reach",
    "SamplecheckError": "errors",
    "Status": "results.findings",
    "Tally": "results.findings",
    "TargetInspection": "results.inspect",
    "Verdict": "results.check",
    "check": "api.check",
    "explain": "api.explain",
    "inspect": "api.inspect",
    "reach": "api.reach",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
