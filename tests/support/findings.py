"""Findings that are spelled out, for tests of the gate and the reports."""

from dataclasses import astuple, replace

from samplecheck.gate.decision import decide, make_thresholds
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.results.check import Scope
from samplecheck.results.explain import FunctionExplanation, Record, WeightedBlock, WeightedEdge
from samplecheck.results.findings import Findings, FunctionResult, Inputs, Outcome, Status, Tally

HOSTILE = [
    "<script>alert(1)</script>",
    "a|b\\|c",
    "`x` ``y`` *z* _w_ [l](http://example.org) ![i](x) www.example.org @all #1 $m$ ~~s~~ &amp;",
    "::error::x ##[error]y",
    "100%0A%s{0},file=x",
    "\x1b[31mred\x1b]0;title\x07\x9b\u202e\ufffe",
    "bad\udcff\udc80 \\udcff \\\udcff good\U0001f4ff",
    "line\n::set-output name=a::b\r\x00",
    '"quoted" ]]> <!--',
    "</script></template></title></svg><img src=x onerror=alert(1)>",
    "' onfocus='alert(1)' \" onclick=\"alert(1) {{ 6 * 7 }} <!--<script>\u2028",
]


def function(name, *, status=Status.FRESH, lost=None, records=None, **values):
    """Keywords that name an outcome give its samples; the others are fields of the result."""
    outcomes = {key: values.pop(key) for key in Tally.__slots__ if key in values}
    if "in_doubt" in outcomes:
        outcomes.setdefault("unjudged", outcomes["in_doubt"])
    samples = Tally(**outcomes)
    fields = (
        {"samples_in_doubt": samples.in_doubt}
        | {"file": "src/parse.c", "directory": "/repo", "line": 41, "hot": True}
        | values
    )
    return FunctionResult(
        name=name,
        samples=samples,
        records=records or Tally(**dict.fromkeys(outcomes, 1)),
        status=status,
        lost_samples=samples.lost if lost is None else lost,
        **fields,
    )


def findings(*functions, diagnostics=()):
    def total(tallies):
        return Tally(*map(sum, zip(*map(astuple, tallies), strict=True)))

    return Findings(
        samples=total(f.samples for f in functions),
        records=total(f.records for f in functions),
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


def drifted(text):
    """A failed check with `text` wherever an input can put it."""
    culprit = function(
        text, file=text, status=Status.DRIFTED, shifted=9, matched=1, explanation=text, cause="source-drift"
    )
    result = judge(findings(culprit, diagnostics=[Diagnostic("source-drift", text, text, 9, (text,))]), 80)
    detail = FunctionExplanation(
        result=culprit,
        records=(Record(1, 0, 9, Outcome.SHIFTED, 42, 43, text, (), ()),),
        source={42: text},
        blocks=(WeightedBlock(None, text, 0, (42,), 9, 9, 1),),
        edges=(WeightedEdge(0, 0, 8, 0),),
        host=text,
        notes=(text,),
    )
    return replace(result, inputs=replace(result.inputs, targets=(text,)), details=(detail,))


def many(count, name="f"):
    losers = [
        function(f"{name}{n}", status=Status.DRIFTED, shifted=n + 1, explanation=name, line=n + 1)
        for n in range(count)
    ]
    return judge(findings(*losers), 80)
