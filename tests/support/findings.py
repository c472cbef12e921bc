"""Findings written by hand, for tests of the gate and the reports."""

from dataclasses import astuple

from samplecheck.gate.decision import decide
from samplecheck.gate.thresholds import make_thresholds
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.results import Findings, FunctionResult, Status, Tally
from samplecheck.model.verdict import Inputs, Scope


def function(name, *, status=Status.FRESH, lost=None, records=None, **values):
    """Keywords that name an outcome give its samples; the others are fields of the result."""
    outcomes = {key: values.pop(key) for key in Tally.__slots__ if key in values}
    samples = Tally(**outcomes)
    fields = {"file": "src/parse.c", "directory": "/repo", "line": 41, "hot": True} | values
    return FunctionResult(
        name=name,
        samples=samples,
        records=records or Tally(**dict.fromkeys(outcomes, 1)),
        status=status,
        lost_samples=samples.lost if lost is None else lost,
        **fields,
    )


def findings(*functions, diagnostics=(), without_debug_info=0):
    def total(tallies):
        return Tally(*map(sum, zip(*map(astuple, tallies), strict=True)))

    return Findings(
        samples=total(f.samples for f in functions),
        records=total(f.records for f in functions),
        samples_without_debug_info=without_debug_info,
        functions=tuple(sorted(functions, key=lambda f: (-f.lost_samples, -f.samples.lost))),
        diagnostics=tuple(diagnostics),
    )


def judge(found, minimum=None, *, baseline=None, digest="0" * 64, scope=None, **options):
    options = {"metric": "samples", "per_function": False, "max_drop": None} | options
    thresholds = make_thresholds(min_coverage=minimum, has_baseline=baseline is not None, **options)
    inputs = Inputs("prof.txt", digest, ("app",), "/repo")
    return decide(found, thresholds, inputs, scope or Scope(), baseline)


def stale():
    """A caller whose call site moved, its inlined callee, a deleted function and a fresh one."""
    return findings(
        function(
            "parse_value",
            status=Status.DRIFTED,
            matched=90,
            shifted=10,
            lost=310,
            drift_line=58,
            cause="source-drift",
            explanation="from parse.c:58 on, lines moved down by 3",
        ),
        function("_ZN4json4skipEv", shifted=300, lost=0, line=7),
        function(
            "checksum",
            status=Status.MISSING,
            missing=100,
            cause="function-missing",
            file=None,
            directory=None,
            line=None,
        ),
        function("main", matched=500, unjudged=50, line=90),
        diagnostics=[
            Diagnostic("source-drift", "1 function changed", "profile again", 310, ("parse_value",)),
            Diagnostic("function-missing", "1 function is gone", "profile again", 100, ("checksum",)),
            Diagnostic("no-discriminators", "app has no discriminators", "add the flag"),
        ],
    )
