"""A result with a function of 200 blocks and 600 lines, whose hot loop is far from its start."""

from dataclasses import replace
from fractions import Fraction

from support.findings import drifted

from samplecheck.results.explain import Record, WeightedBlock, WeightedEdge
from samplecheck.results.findings import ColdBlock, Flip, Harm, Outcome

HOT = range(150, 156)
HOTTEST = 152
CALLEE = "_ZN4json4skipEv"


def line_of(block):
    return 41 + 3 * block


def big_function():
    result = drifted("big")
    weights = [9_000 + 900 * (n == HOTTEST) if n in HOT else int(n < HOT.start) for n in range(200)]
    blocks = [
        WeightedBlock(0x1000 + n, None, 0, (line_of(n),), None, weight // 2, weight, (CALLEE,) * (n in HOT))
        for n, weight in enumerate(weights)
    ]
    pairs = [*((n, n + 1) for n in range(199)), (HOT[-1], HOT[0]), *((n, n + 7) for n in range(0, 190, 10))]
    edges = [WeightedEdge(a, b, *[min(weights[a], weights[b])] * 2) for a, b in pairs]
    records = [
        Record(3 * n - 1, 0, 1_234_567_890, Outcome.WRONG_CALLEE, line_of(n) - 1, line_of(n), None, (), ())
        for n in HOT
    ]
    line, half = line_of(HOTTEST), Fraction(50)
    harm = Harm(half, (ColdBlock(line, 9_900, 0),), (Flip(line, None, 9_900, half, half),))
    source = {
        n: " " * 24 + f"total_{n} += weigh(first_argument, second_argument);" * 2 for n in range(42, 641)
    }
    detail = replace(
        result.details[0],
        result=replace(result.functions[0], drift_line=line_of(HOT[0]) - 1, harm=harm),
        records=tuple(records),
        inlined=(replace(records[0], is_inlined=True),),
        source={41: "void big(void) {", **source},
        blocks=tuple(blocks),
        edges=tuple(edges),
        host=None,
        notes=(),
    )
    return replace(result, details=(detail,))
