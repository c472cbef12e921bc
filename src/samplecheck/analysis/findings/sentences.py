"""Says, for one function, what changed and where, in words that a developer can act on."""

from collections import Counter

from samplecheck.analysis.findings import codes
from samplecheck.analysis.matching.matcher import Matching
from samplecheck.analysis.matching.subjects import REWRITTEN, Rename, Subject
from samplecheck.model.names import display_name
from samplecheck.model.percent import share_text
from samplecheck.model.results import Shift
from samplecheck.model.tables import ABSENT
from samplecheck.model.text import counted

_WHAT_CHANGED = {
    Rename.CLONE_SUFFIX: "the profile's name has a suffix that LLVM will not cut off",
    Rename.UNIQUE_SUFFIX: "only the `.__uniq` suffix of its name changed",
    Rename.RUST_HASH: "only the hash in its name changed",
    Rename.OFFLOAD_ID: "only the file id or the line in its OpenMP kernel name changed",
    Rename.MODULE_ID: "only nvcc's hash in its name changed",
}


def explain_loss(
    subject: Subject, matching: Matching, cause: str, lost: int, judged: int, outside: Counter[str] | None
) -> str:
    """`outside` has the samples that it loses to each caller that is out of scope."""
    if outside and cause == codes.CALLER_OUT_OF_SCOPE.code:
        sentence = f"it was inlined into {display_name(outside.most_common(1)[0][0])}, which changed"
    else:
        sentence = _what_happened(subject, matching, cause)
    return f"{sentence}; {share_text(lost, judged)} of all samples lost" if lost else sentence


def shifts(subject: Subject) -> tuple[Shift, ...]:
    """The places where the shift changes. A line that stays put between moved ones ends a shift."""
    found: list[Shift] = []
    for offset in subject.aligned_offsets:
        lines = subject.moves.get(offset, 0)
        if lines != REWRITTEN and lines != (found[-1].lines if found else 0):
            found.append(Shift(offset, lines))
    return tuple(found)


def drift_line(subject: Subject) -> int:
    if subject.last_probe != ABSENT or subject.checksum_changed:
        return subject.start_lines[0]  # neither a probe nor a counter is a line
    offset = min([*subject.moves, *subject.miscalls])
    lines = subject.moves.get(offset, 0)
    # Where most lines have no place any more, the first of them may lie far outside the function.
    return subject.start_lines[0] + (0 if lines == REWRITTEN else offset + min(lines, 0))


def _what_happened(subject: Subject, matching: Matching, cause: str) -> str:
    if subject.rename is Rename.SPELLING:
        return f"the compiler looks for its linkage name, {matching.program_name(subject)}"
    if subject.rename:
        successor = display_name(matching.program_name(subject) or "")
        return _WHAT_CHANGED.get(subject.rename, f"it is probably {successor} now")
    if cause == codes.MISSING_LIBRARY.code:
        return "the targets import it from a library"
    if subject.is_missing:
        return "this build has no such function"
    if subject.gap and not subject.has_drifted:
        return subject.gap.cause
    if cause == codes.ABSOLUTE_LINES.code:
        return f"its records look like absolute lines; subtract {subject.start_lines[0]} from each"
    if cause == codes.HASH_CHANGED.code:
        return "its branches, loops or comparisons changed, so its hash differs"
    if subject.checksum_changed:
        return "its blocks or calls changed, so its pseudo-probe checksum differs"
    if subject.has_drifted:
        return _describe_drift(subject, matching)
    return _describe_absence(subject, matching)


def _describe_absence(subject: Subject, matching: Matching) -> str:
    """Name the heaviest line that lacks code, or else the heaviest that lacks a discriminator."""
    start = subject.start_lines[0] if subject.start_lines and matching.profile.keys.are_lines else 0
    lines = matching.outlines.of_profile(subject).lines.values() if start else ()
    code = matching.outlines.of_program(subject).lines if start else {}
    heaviest_first = sorted((line for line in lines if line.samples), key=lambda line: -line.samples)
    absent = [line.offset for line in heaviest_first if line.offset not in code]
    if inside := [offset for offset in absent if offset < subject.end]:
        others = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        return f"no code on line {start + inside[0]}{others}: optimised away or edited"
    if absent:
        return f"offset {absent[0]} lies past the end of the function"
    for line in heaviest_first:
        if lacking := line.discriminators - code[line.offset].discriminators:
            return f"line {start + line.offset} has code, but none with discriminator {min(lacking)}"
    return "no code on some of its lines: optimised away or edited"


def _describe_drift(subject: Subject, matching: Matching) -> str:
    file = matching.program.function_file[subject.definitions[0]].path
    place = f"{file}:{drift_line(subject)}" if file else f"line {drift_line(subject)}"
    first = min([*subject.moves, *subject.miscalls])
    if subject.last_probe != ABSENT:
        place = f"probe {first}"
    if first in subject.miscalls:
        miscall = subject.miscalls[first]
        sentence = (
            f"{place} now calls {display_name(miscall.found[0])}, not {display_name(miscall.expected[0])}"
        )
        further = len(subject.miscalls) - 1 + len(shifts(subject))
    elif subject.moves[first] == REWRITTEN:
        sentence = f"from {place} on, the code was rewritten"
        further = 0
    else:
        lines = subject.moves[first]
        sentence = f"from {place} on, lines moved {'down' if lines > 0 else 'up'} by {abs(lines)}"
        further = len(subject.miscalls) + len(shifts(subject)) - 1
    return f"{sentence}, with {counted(further, 'more change')} below" if further else sentence
