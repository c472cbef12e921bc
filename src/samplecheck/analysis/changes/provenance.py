"""Whether a source is the one that a build was made from."""

from collections.abc import Iterator
from typing import NamedTuple

from samplecheck.analysis.changes.function import Start
from samplecheck.analysis.changes.source import CALLED_NAME
from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.matching import tuning
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model.names.demangling import plain_name
from samplecheck.model.program import ESTIMATED_START
from samplecheck.model.targets import checksum_of


class Misfit(NamedTuple):
    start: Start
    why: str


def other_source(matching: Matching, tracer: Tracer) -> Misfit | None:
    """A checksum settles it. Without one, a macro can make a few functions look out of place."""
    program, functions = matching.program, matching.functions
    misfits: dict[ProfiledFunction, Misfit] = {}
    for function in functions.every:
        for row in function.definitions if function.is_profiled else ():
            file, name = program.function_file[row], program.name_of(row)
            if start := tracer.start_in(program, row):
                if tracer.is_foreign(file):
                    return Misfit(start, "the file has another checksum than the debug information")
                if not checksum_of(file) and not function.traits & ESTIMATED_START:
                    version = function.with_definitions(program, [row])
                    if why := next(_signs(matching, tracer, version, start), None):
                        misfits[function] = Misfit(start, f"{plain_name(name)} {why}")
    most = tuning.MAX_SHARE_OUT_OF_PLACE * functions.samples_through(functions.every)
    if functions.samples_through(list(misfits)) <= most:
        return None
    weights = functions.weights()
    return misfits[max(misfits, key=lambda function: weights[function.row])]


def _signs(matching: Matching, tracer: Tracer, function: ProfiledFunction, start: Start) -> Iterator[str]:
    name = function.name_in_build or function.name
    if not (start.text or "").strip() or tracer.true_start(start, name) != start:
        yield "does not start there"
    text, lines = start.read(tuning.FEWEST_LINES_READ), matching.outlines.of_program(function).lines
    if text.is_renumbered or text.includes or not (text.is_closed and start.source.is_even):
        return
    own, size = matching.outlines.templates.own_offsets(function.definitions[0]), len(text.keys)
    inside = [offset for offset in own if offset < size]
    if sum(not text.keys[offset] for offset in inside) > tuning.MAX_SHARE_ON_COMMENTS * len(inside):
        yield "has code in the build where the file has none"
    # An inlined copy can inherit any line, so only a body of its own shows where the function ends.
    program, row = matching.program, function.definitions[0]
    host = program.function_host[row]
    if 0 <= host < len(program.bodies) and program.body_function[host] == row and {size - 1, size} <= own:
        yield "is longer in the build"
    callees = matching.outlines.callees
    words = {
        at: {tracer.word(callees.linkage_name(one)) for one in lines[at].callees}
        for at in inside
        if at in lines
    }
    written = {at: set(CALLED_NAME.findall(text.codes[at])) for at in words}
    moved = {at: words[at] for at in words if words[at] and words[at].isdisjoint(written[at])}
    elsewhere = set().union(*moved.values())
    if sum(not elsewhere.isdisjoint(written[at]) for at in moved) > 1:
        yield "makes its calls on other lines in the build"
