"""Check how much of an AutoFDO sample profile still lands on the right code.

What `__all__` lists is public. All other modules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from samplecheck.version import __version__ as __version__

# For type checkers. They see more names than `__all__` lists, but only those exist at run time.
if TYPE_CHECKING:
    from samplecheck.api.check import check as check
    from samplecheck.api.convert import convert as convert
    from samplecheck.api.diff import diff as diff
    from samplecheck.api.explain import explain as explain
    from samplecheck.api.inspect import inspect as inspect
    from samplecheck.api.lock import lock as lock
    from samplecheck.api.reach import reach as reach
    from samplecheck.api.repair import repair as repair
    from samplecheck.errors import *
    from samplecheck.model.diagnostics import *
    from samplecheck.model.targets import *
    from samplecheck.results.check import *
    from samplecheck.results.convert import *
    from samplecheck.results.explain import *
    from samplecheck.results.findings import *
    from samplecheck.results.inspect import *
    from samplecheck.results.lock import *
    from samplecheck.results.reach import *
    from samplecheck.results.recent import *
    from samplecheck.results.repair import *

# The public types by their modules. Each function has a module of its name in `api`. All are imported on
# first use, so that `--help` and `--version` do not load the readers.
_FUNCTIONS = ("check", "convert", "diff", "explain", "inspect", "lock", "reach", "repair")
_TYPES = {
    "errors": "SamplecheckError",
    "model.diagnostics": "Diagnostic",
    "model.targets": "Compiler DebugLevel",
    "results.check": "BaselineComparison CheckResult Commit Edit History Reason Regression Scope Thresholds "
    "Verdict",
    "results.convert": "ConvertResult",
    "results.explain": "CallSite Explanation FunctionExplanation Inference Record WeightedBlock WeightedEdge",
    "results.findings": "Applied ColdBlock Evidence Flip FunctionResult Harm Inputs LlvmCounts Metric "
    "Outcome ProfileUse Range Rules Shift Status Tally TargetShare Use UseTally UsedProfile",
    "results.inspect": "ForeignFile HotFunction InspectedDevice InspectedMapping InspectedUnit "
    "ProfileInspection RecordingInspection TargetInspection",
    "results.lock": "LockResult",
    "results.reach": "Absence Detail Details FunctionReach KernelLaunches LeftOut ModuleReach Omission "
    "ReachMetric ReachResult Reached Run StrayAddress",
    "results.recent": "Advice Recent RecentFunction Unforeseen",
    "results.repair": "Action FunctionRepair RepairResult",
}
_HOMES = {name: f"api.{name}" for name in _FUNCTIONS}
_HOMES |= {name: home for home, names in _TYPES.items() for name in names.split()}

if not TYPE_CHECKING:  # a type checker would take a list that it cannot work out for empty
    __all__ = sorted([*_HOMES, "__version__"])


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
