"""One description of each kind of profile: what its records can tell, and how reports speak of it.

Shared code asks a description what a profile can do, and never which kind it is. How a kind's
records are compared with a build is in the module of its name in `analysis/matching/kinds`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from samplecheck.model import causes
from samplecheck.model.causes import Cause
from samplecheck.model.names.languages import GO, NATIVE, Language


class Tables(Enum):
    """The part of a target that a profile is compared with."""

    DEBUG_INFO = auto()
    COVERAGE_MAPPING = auto()
    GO_FUNCTIONS = auto()


@dataclass(frozen=True, slots=True, eq=False)
class ProfileKind:
    """The defaults describe a sample profile that is keyed by lines."""

    name: str
    language: Language = NATIVE
    tables: Tables = Tables.DEBUG_INFO
    has_lines: bool = True
    """Its offsets count source lines, so records can move and a change of the source can be followed."""
    is_sampled: bool = True
    """A compiler takes it as a sample profile, and `repair` can write it."""
    records_are_calls: bool = False
    """Each record is one call, so it is lost with its callee's name too."""
    has_loader: bool = True
    """The compiler cuts or skips some names when it looks a function up."""
    is_salvaged: bool = False
    """Clang moves stale samples by itself unless it is told not to."""

    checksum_cause: Cause = causes.PROBE_CHECKSUM
    reworded: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By the code of a cause, the fields that read otherwise for this kind."""
    no_weights: str = ""
    """Why it gives no block weights. Empty if it does."""
    no_reach: tuple[str, str] | None = None
    """Why `reach` refuses it, and the remedy."""
    too_little: str = ""
    """The remedy for a profile in which too little can be judged, if one serves for all reasons."""
    lost_through_others: str = ""
    """What to say of a function that is in place, and loses samples only because others changed."""
    unjudged_term: str = (
        "samples belong to no line of their function, or the debug information cannot tell where they go"
    )
    lost_term: str = "its inlined callees"
    """Whose samples a function can lose besides its own."""

    def worded(self, cause: Cause) -> Cause:
        return cause._replace(**self.reworded.get(cause.code, {}))


LINES: ProfileKind = ProfileKind("lines")

PROBES: ProfileKind = ProfileKind(
    "probes", has_lines=False, is_salvaged=True, no_weights="the profile is not keyed by source lines"
)

COUNTERS: ProfileKind = replace(
    PROBES,
    name="counters",
    tables=Tables.COVERAGE_MAPPING,
    is_sampled=False,
    has_loader=False,
    is_salvaged=False,
    checksum_cause=causes.HASH_CHANGED,
)

_COLLECT = "collect a new CPU profile from this version, and commit it as `default.pgo`"
_REPAIR = f"run `samplecheck repair`, or {_COLLECT}"

EDGES: ProfileKind = ProfileKind(
    "edges",
    language=GO,
    tables=Tables.GO_FUNCTIONS,
    records_are_calls=True,
    has_loader=False,
    reworded={
        causes.SOURCE_DRIFT.code: {"remedy": _REPAIR},
        causes.NO_CODE.code: {
            "message": "some profiled calls are not in this build: optimised away, or edited",
            "remedy": "none for a point or two; after an edit or with another Go or architecture, "
            + _COLLECT,
            "sentence": "some of its calls are not in this build: optimised away or edited",
        },
        causes.MISSING.code: {"remedy": _COLLECT},
        causes.WRONG_PROGRAM.code: {
            "message": "wrong program: outside the standard library, it lacks nearly all that was sampled",
            "remedy": "check that the profile was collected from this program",
        },
        causes.CALLER_OUT_OF_SCOPE.code: {
            "message": "some calls go to functions that are out of scope, and were renamed or are gone",
            "remedy": _REPAIR,
            "sentence": "it calls {other}, which changed",
        },
        causes.NEW_NAME.code: {"remedy": _REPAIR},
        causes.SHAPE.code: {"remedy": _REPAIR},
        causes.CLOSURE.code: {"remedy": f"{_REPAIR}; a closure below the others renumbers none"},
    },
    no_weights="Go's compiler takes only calls from a profile",
    no_reach=(
        "Go's compiler takes only calls from a profile, so it reaches no lines or addresses",
        "run `samplecheck check`, or `go tool pprof -list` to see what was sampled",
    ),
    too_little="make `default.pgo` a CPU profile of this program under load, by `runtime/pprof`",
    lost_through_others="its calls are in place, but go to functions that were renamed or are gone",
    unjudged_term=(
        "calls are the runtime's own doing, or those of assembly, C, or closures that inlining has copied"
    ),
    lost_term="the calls to it",
)
