"""Says, for one function, what changed and where, in words that a developer can act on."""

from collections import Counter

from samplecheck.analysis.findings import codes
from samplecheck.analysis.matching.functions import REWRITTEN, ProfiledFunction, Rename
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.model.names.demangling import display_name
from samplecheck.model.tables import ABSENT
from samplecheck.results.findings import Shift
from samplecheck.results.percent import share_text
from samplecheck.results.text import counted

_WHAT_CHANGED = {
    Rename.CLONE_SUFFIX: "the profile's name has a suffix that LLVM will not cut off",
    Rename.UNIQUE_SUFFIX: "only the `.__uniq` suffix of its name changed",
    Rename.RUST_HASH: "only the hash in its name changed",
    Rename.OFFLOAD_ID: "only the file id or the line in its OpenMP kernel name changed",
    Rename.MODULE_ID: "only nvcc's hash in its name changed",
}


def explain_loss(
    function: ProfiledFunction,
    matching: Matching,
    cause: str,
    lost: int,
    judged: int,
    outside: Counter[str] | None,
) -> str:
    """`outside` has the samples that it loses to each caller that is out of scope."""
    if outside and cause == codes.CALLER_OUT_OF_SCOPE.code:
        sentence = f"it was inlined into {display_name(outside.most_common(1)[0][0])}, which changed"
    else:
        sentence = _what_happened(function, matching, cause)
    return f"{sentence}; {share_text(lost, judged)} of all samples lost" if lost else sentence


def shifts(function: ProfiledFunction) -> tuple[Shift, ...]:
    """The places where the shift changes. A line that stays put between moved ones ends a shift."""
    found: list[Shift] = []
    for offset in function.aligned_offsets:
        lines = function.moves.get(offset, 0)
        if lines != REWRITTEN and lines != (found[-1].lines if found else 0):
            found.append(Shift(offset, lines))
    return tuple(found)


def drift_line(function: ProfiledFunction) -> int:
    if function.last_probe != ABSENT or function.checksum_changed:
        return function.start_lines[0]  # neither a probe nor a counter is a line
    offset = min([*function.moves, *function.wrong_callees])
    lines = function.moves.get(offset, 0)
    # Where most lines have no place any more, the first of them may lie far outside the function.
    return function.start_lines[0] + (0 if lines == REWRITTEN else offset + min(lines, 0))


def _what_happened(function: ProfiledFunction, matching: Matching, cause: str) -> str:
    if function.rename is Rename.SPELLING:
        return f"the compiler looks for its linkage name, {matching.program_name(function)}"
    if function.rename:
        successor = display_name(matching.program_name(function) or "")
        return _WHAT_CHANGED.get(function.rename, f"it is probably {successor} now")
    if cause == codes.MISSING_LIBRARY.code:
        return "the targets import it from a library"
    if function.is_missing:
        return "this build has no such function"
    if function.gap and not function.has_drifted:
        return function.gap.cause
    if cause == codes.ABSOLUTE_LINES.code:
        return f"its records look like absolute lines; subtract {function.start_lines[0]} from each"
    if cause == codes.HASH_CHANGED.code:
        return "its branches, loops or comparisons changed, so its hash differs"
    if function.checksum_changed:
        return "its blocks or calls changed, so its pseudo-probe checksum differs"
    if function.has_drifted:
        return _describe_drift(function, matching)
    return _describe_absence(function, matching)


def _describe_absence(function: ProfiledFunction, matching: Matching) -> str:
    """Name the heaviest line that lacks code, or else the heaviest that lacks a discriminator."""
    start = function.start_lines[0] if function.start_lines and matching.profile.keys.are_lines else 0
    lines = matching.outlines.of_profile(function).lines.values() if start else ()
    code = matching.outlines.of_program(function).lines if start else {}
    heaviest_first = sorted((line for line in lines if line.samples), key=lambda line: -line.samples)
    absent = [line.offset for line in heaviest_first if line.offset not in code]
    if inside := [offset for offset in absent if offset < function.end]:
        others = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        return f"no code on line {start + inside[0]}{others}: optimised away or edited"
    if absent:
        return f"offset {absent[0]} lies past the end of the function"
    for line in heaviest_first:
        if lacking := line.discriminators - code[line.offset].discriminators:
            return f"line {start + line.offset} has code, but none with discriminator {min(lacking)}"
    return "no code on some of its lines: optimised away or edited"


def _describe_drift(function: ProfiledFunction, matching: Matching) -> str:
    file = matching.program.function_file[function.definitions[0]].path
    place = f"{file}:{drift_line(function)}" if file else f"line {drift_line(function)}"
    first = min([*function.moves, *function.wrong_callees])
    if function.last_probe != ABSENT:
        place = f"probe {first}"
    if first in function.wrong_callees:
        wrong = function.wrong_callees[first]
        sentence = f"{place} now calls {display_name(wrong.found[0])}, not {display_name(wrong.expected[0])}"
        further = len(function.wrong_callees) - 1 + len(shifts(function))
    elif function.moves[first] == REWRITTEN:
        sentence = f"from {place} on, the code was rewritten"
        further = 0
    else:
        lines = function.moves[first]
        sentence = f"from {place} on, lines moved {'down' if lines > 0 else 'up'} by {abs(lines)}"
        further = len(function.wrong_callees) + len(shifts(function)) - 1
    return f"{sentence}, with {counted(further, 'more change')} below" if further else sentence
