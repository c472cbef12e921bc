"""Check how much of an AutoFDO sample profile still lands on the right code.

What `__all__` lists is public. All other modules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from samplecheck.version import __version__

# For type checkers. They see more names than `__all__` lists, but only those exist at run time.
if TYPE_CHECKING:
    from samplecheck.api.check import check
    from samplecheck.api.convert import convert
    from samplecheck.api.diff import diff
    from samplecheck.api.explain import explain
    from samplecheck.api.inspect import inspect
    from samplecheck.api.lock import lock
    from samplecheck.api.reach import reach
    from samplecheck.api.repair import repair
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

__all__ = [
    "Absence",
    "Action",
    "Advice",
    "Applied",
    "BaselineComparison",
    "CallSite",
    "CheckResult",
    "ColdBlock",
    "Commit",
    "Compiler",
    "ConvertResult",
    "DebugLevel",
    "Detail",
    "Details",
    "Diagnostic",
    "Edit",
    "Evidence",
    "Explanation",
    "Flip",
    "ForeignFile",
    "FunctionExplanation",
    "FunctionReach",
    "FunctionRepair",
    "FunctionResult",
    "Harm",
    "History",
    "HotFunction",
    "Inference",
    "Inputs",
    "InspectedDevice",
    "InspectedMapping",
    "InspectedUnit",
    "KernelLaunches",
    "LeftOut",
    "LlvmCounts",
    "LockResult",
    "Metric",
    "ModuleReach",
    "Omission",
    "Outcome",
    "ProfileInspection",
    "ProfileUse",
    "Range",
    "ReachMetric",
    "ReachResult",
    "Reached",
    "Reason",
    "Recent",
    "RecentFunction",
    "Record",
    "RecordingInspection",
    "Regression",
    "RepairResult",
    "Rules",
    "Run",
    "SamplecheckError",
    "Scope",
    "Shift",
    "Status",
    "StrayAddress",
    "Tally",
    "TargetInspection",
    "TargetShare",
    "Thresholds",
    "Unforeseen",
    "Use",
    "UseTally",
    "UsedProfile",
    "Verdict",
    "WeightedBlock",
    "WeightedEdge",
    "__version__",
    "check",
    "convert",
    "diff",
    "explain",
    "inspect",
    "lock",
    "reach",
    "repair",
]

# The types are looked for in these, and each function has a module of its name in `api`. All are
# imported on first use, so that `--help` and `--version` do not load the readers.
_HOMES = (
    "errors",
    "model.diagnostics",
    "model.targets",
    "results.findings",
    "results.check",
    "results.convert",
    "results.explain",
    "results.inspect",
    "results.lock",
    "results.reach",
    "results.recent",
    "results.repair",
)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (
        import_module(f"{__name__}.{home}") for home in ([f"api.{name}"] if name.islower() else _HOMES)
    )
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
