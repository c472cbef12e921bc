"""Finds the targets among the files of a recording, and the function of each sampled address."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from posixpath import basename

from samplecheck.errors import SamplecheckError
from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.program import Program
from samplecheck.model.recording import BuildSamples, MappedFile, Recording
from samplecheck.model.targets import Target
from samplecheck.programs.elf.debug_info import DebugInfo, ElfBody

_RECORDED_ID_DIGITS = 40  # perf cuts a longer one, and an older perf fills a shorter one with zeros
_ARCHITECTURES = {"x86_64", "aarch64"}
_CHECKED_BODIES = 32
# The disassembler can lose its way, as in data among the code.
_MAX_PERCENT_ASTRAY = 1
_SAME_BUILD = "pass the very build that was recorded, or record this one"


def locate_samples(recording: Recording, program: Program) -> BuildSamples:
    """Refuses a recording of another build, and one that has nothing of the targets."""
    if not recording.event:
        raise SamplecheckError(recording.warnings[0].message, remedy=recording.warnings[0].remedy)
    own: dict[int, dict[int, ElfBody]] = defaultdict(dict)
    for row, body in enumerate(program.bodies):
        if isinstance(body, ElfBody) and not body.debug.image.is_object:
            own[program.body_target[row]][row] = body
    if not own:
        cause = "a recording has addresses, and none of the targets is a linked program or library"
        raise SamplecheckError(cause, remedy=_SAME_BUILD, path=recording.path)
    targets = {number: program.targets[number] for number in own}
    found = BuildSamples({}, {}, defaultdict(float), list(recording.warnings))
    for number, files in _files_of(targets, recording).items():
        target, debug = targets[number], next(iter(own[number].values())).debug
        addresses = _addresses(recording, files, debug)
        sampled = _by_body(addresses, own[number], debug, found.undescribed)
        found.bodies.update(sampled)
        found.symbols.update(
            {row: debug.symbols.functions.get(own[number][row].starts[0], []) for row in sampled}
        )
        if not all(file.build_id for file in files):
            _require_same_code(recording, target, sampled, own[number], addresses)
            message = f"{recording.path} has no build ID for {target.path}, so only its name tells the build"
            remedy = "link with `-Wl,--build-id`; with -z or a pipe, add `--buildid-mmap` to `perf record`"
            found.warnings.append(Diagnostic("recording-unverified", message, remedy))
    if not found.bodies:
        cause = f"none of its {recording.samples:,} samples is in code of the targets that has source lines"
        raise SamplecheckError(cause, remedy=f"{_SAME_BUILD} while it is under load", path=recording.path)
    return found


def _padded(build_id: str | None) -> str:
    return (build_id or "").ljust(_RECORDED_ID_DIGITS, "0")[:_RECORDED_ID_DIGITS]


def _files_of(targets: dict[int, Target], recording: Recording) -> dict[int, list[MappedFile]]:
    """By build ID, else by path, else by name: a program is seldom checked where it has run."""
    found: dict[int, list[MappedFile]] = defaultdict(list)
    by_id = {_padded(target.build_id): number for number, target in targets.items() if target.build_id}
    others: dict[str, list[MappedFile]] = defaultdict(list)
    for file in recording.files:
        if file.build_id.isalnum() and _padded(file.build_id) in by_id:
            found[by_id[_padded(file.build_id)]].append(file)
        else:
            others[basename(file.path)].append(file)
    paths = {number: os.path.realpath(target.path) for number, target in targets.items()}
    for number, target in targets.items():
        if by_id.get(_padded(target.build_id), number) in found:
            continue
        names = dict.fromkeys(map(basename, (paths[number], target.path)))
        namesakes = [file for name in names for file in others.get(name, ())]
        files = [file for file in namesakes if file.path == paths[number]]
        files = files or [file for file in namesakes if file.path not in paths.values()]
        if unknown := [file for file in files if not file.build_id]:
            found[number] = unknown
        elif files:
            ids = f"its build ID is {target.build_id or 'absent'}, and the recorded one {files[0].build_id}"
            raise _another_build(recording, target, ids)
    return found


def _another_build(recording: Recording, target: Target, sign: str) -> SamplecheckError:
    cause = f"the recording is of another build than {target.path}: {sign}"
    return SamplecheckError(cause, remedy=_SAME_BUILD, path=recording.path)


def _addresses(recording: Recording, files: list[MappedFile], debug: DebugInfo) -> dict[int | None, float]:
    """None stands for the offsets at which the file has no code."""
    sections = sorted((h.offset, h.size, h.address) for h in debug.image.headers if h.is_code and h.is_stored)
    if not sections:
        cause = "the file has only the debug information of the recorded program, and not its code"
        remedy = "pass the program, and this file with --debug-file"
        raise SamplecheckError(cause, remedy=remedy, path=debug.image.file.path)
    addresses: dict[int | None, float] = defaultdict(float)
    starts = [start for start, _, _ in sections]
    for offset, samples in (pair for file in files for pair in recording.files[file].items()):
        start, size, address = sections[bisect_right(starts, offset) - 1]
        addresses[address + offset - start if 0 <= offset - start < size else None] += samples
    return addresses


def _by_body(
    addresses: dict[int | None, float], bodies: dict[int, ElfBody], debug: DebugInfo, rest: dict[str, float]
) -> dict[int, dict[int, float]]:
    """Adds to `rest` what is in other functions. What is in none, as in a linker's stub, is left out."""
    body_at = {start: row for row, body in reversed(bodies.items()) for start in body.starts}
    starts, symbols = sorted(body_at), sorted(debug.symbols.functions)
    nearest: dict[int | None, list[int]] = defaultdict(list)
    for address in sorted(one for one in addresses if one is not None):
        after = bisect_right(starts, address)
        nearest[body_at[starts[after - 1]] if after else None].append(address)
    sampled: dict[int, dict[int, float]] = defaultdict(dict)
    # Bodies are in the order of their units, each of which is then decoded once.
    for row in sorted(nearest, key=lambda row: row or 0):
        with debug.reading():
            extents = [] if row is None else bodies[row].extents()
        for address in nearest[row]:
            if row is not None and any(start <= address < end for start, end in extents):
                sampled[row][address] = addresses[address]
            elif after := bisect_right(symbols, address):
                start = symbols[after - 1]
                name = source_name(debug.symbols.functions[start][0], debug.compiler)
                if address < start + debug.symbols.sizes[start] and name in debug.program.gaps:
                    rest[name] += addresses[address]
    return sampled


def _require_same_code(
    recording: Recording,
    target: Target,
    sampled: dict[int, dict[int, float]],
    bodies: dict[int, ElfBody],
    addresses: dict[int | None, float],
) -> None:
    """Without an ID, another build gives itself away by samples where no instruction starts."""
    if {recording.architecture, target.architecture} == _ARCHITECTURES:
        raise _another_build(recording, target, f"it was made on {recording.architecture}")

    def strays() -> Iterator[bool]:
        for row in sorted(nlargest(_CHECKED_BODIES, sampled, lambda row: len(sampled[row]))):
            if (cfg := bodies[row].cfg()) and not cfg.undecoded:
                starts = {address for block in cfg.blocks for address in block.addresses}
                yield from (address not in starts for address in sampled[row])

    astray = list(strays())
    if None in addresses or 100 * sum(astray) > _MAX_PERCENT_ASTRAY * len(astray):
        raise _another_build(recording, target, "it has samples where no instruction of that file starts")
