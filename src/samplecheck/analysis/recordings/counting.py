"""Makes of a recording the profile that counting the runs of each line would have given."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from samplecheck.analysis.recordings.keys import Keyer, has_start_lines, stacks_at
from samplecheck.analysis.recordings.runs import estimated_runs, inferred_runs
from samplecheck.analysis.weights.budget import TooLarge
from samplecheck.model.code import Cfg, InstructionKind, Span, Stack
from samplecheck.model.names.suffixes import is_part
from samplecheck.model.profile import Profile, add_counts, stored
from samplecheck.model.program import ESTIMATED_START, Program
from samplecheck.model.recording import BuildSamples


class Counted(NamedTuple):
    samples: float
    """Those that the profile stands for."""
    too_large: list[str]
    """The functions whose blocks count by their own samples, without inference."""


def fill_profile(profile: Profile, program: Program, samples: BuildSamples) -> Counted:
    """`profile` is empty, and has its format. Code without a start line or a graph is left out."""
    keyer, used, too_large = Keyer(profile, program), 0.0, []
    totals: Counter[int] = Counter()
    for row, sampled in sorted(samples.bodies.items()):
        function, body = program.body_function[row], program.bodies[row]
        if program.function_traits[function] & ESTIMATED_START:
            continue
        cfg, every = body.cfg(), body.spans()
        if cfg is None or not (spans := [span for span in every if _has_key(span.stack)]):
            continue
        try:
            runs = inferred_runs(cfg, sampled)
        except TooLarge:
            runs = [estimated_runs(block, sampled) for block in cfg.blocks]
            too_large.append(program.name_of(function))
        keyer.begin(row, samples.symbols[row])
        _add_lines(keyer, spans, cfg, runs, totals)
        _add_calls(keyer, cfg, runs)
        if not any(map(is_part, samples.symbols[row])):  # only its own function enters a part
            own = keyer.instance(spans[0].stack[:1])
            profile.instance_head[own] = add_counts(profile.instance_head[own], stored(runs[cfg.entry]))
        used += sum(count for stack, count in stacks_at(every, sampled) if has_start_lines(stack))
    keyer.add_totals(totals)
    return Counted(used, too_large)


def _has_key(stack: Stack) -> bool:
    """No compiler looks up line 0."""
    return has_start_lines(stack) and all(frame.line for frame in stack)


def _add_lines(keyer: Keyer, spans: list[Span], cfg: Cfg, runs: list[int], totals: Counter[int]) -> None:
    """As llvm-profgen does: a record has the most runs among its instructions, and a total has them all.

    LLVM inlines by those totals. GCC's files have none, and it adds up the records.
    """
    profile, is_gcov = keyer.profile, bool(keyer.profile.gcov_version)
    counts: Mapping[int, int] = {
        at: count for block, count in zip(cfg.blocks, runs, strict=True) for at in block.addresses
    }
    most: Counter[int] = Counter()
    for stack, count in stacks_at(spans, counts):
        record, count = keyer.record(stack), count * keyer.duplication(stack[-1])
        gain = max(count - most[record], 0)
        most[record] += gain
        profile.record_count[record] = add_counts(profile.record_count[record], stored(gain))
        totals[profile.record_instance[record]] += gain if is_gcov else count


def _add_calls(keyer: Keyer, cfg: Cfg, runs: list[int]) -> None:
    """Samples of the clock do not show where an indirect call goes."""
    for block, count in zip(cfg.blocks, runs, strict=True):
        for stack, kind, callee in block.instructions if count else ():
            if kind is InstructionKind.DIRECT_CALL and callee and _has_key(stack):
                keyer.profile.add_target(keyer.record(stack), keyer.profile.names.add(callee), stored(count))
