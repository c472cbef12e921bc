"""Whether the compiler of a build can read a profile's file, and what to give it if it cannot."""

import shlex
from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from posixpath import basename

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.model.profile import Keys, Profile, unsigned
from samplecheck.model.program import Program
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import LLVM_FORMATS, Unit
from samplecheck.results.check import Reason
from samplecheck.results.findings import Inputs

COMPRESSIONS = ("gzip", "xz", "bzip2", "zstd")
_LAST_CLANG_WITH_COMPACT = 16
_FIRST_CLANG_WITH_VTABLES = 22


def main_unit(profile: Profile, program: Program) -> Unit | None:
    """One by the compiler that built most of the sampled code. Libraries can come from another."""
    units = {(u.reads, u.clang_major): u for target in program.targets for u in target.units if u.reads}
    if len(units) < 2:
        return next(iter(units.values()), None)
    totals: Counter[str] = Counter()
    instances = zip(profile.instance_name, profile.instance_parent, profile.instance_total, strict=True)
    for name, parent, total in instances:
        if parent == ABSENT:
            totals[profile.names.texts[name].partition(".")[0]] += unsigned(total)
    samples: Counter[Unit] = Counter()
    for body, function in enumerate(program.body_function):
        if total := totals.pop(program.name_of(function).partition(".")[0], 0):
            others = program.targets[program.body_target[body]].units
            unit = program.body_unit[body] or next(iter(others), None)
            samples.update({units[unit.reads, unit.clang_major]: total} if unit and unit.reads else {})
    # Hashed names weigh nothing, and then a compiler that reads the profile has the benefit of the doubt.
    return max(units.values(), key=lambda unit: (samples[unit], not _refusal(profile, unit)))


def needs_of_the_compiler(profile: Profile, unit: Unit | None, inputs: Inputs) -> Iterator[Diagnostic]:
    """What stands between the file and the compiler."""
    packed = [label for label in profile.storage if label in COMPRESSIONS]
    if profile.stacks and (profile.format != "pprof" or packed not in ([], ["gzip"])):
        what = f"pprof in {' and '.join(packed)}" if profile.format == "pprof" else "preprocessed text"
        message = f"`go build -pgo` refuses {what}: it reads only pprof, plain or in gzip"
        yield Diagnostic("profile-needs-pprof", message, "build with the output of `samplecheck repair`")
    elif packed and not profile.stacks:
        message = f"the compiler needs the profile without its {packed[0]} compression"
        command = f"{packed[0]} -dc < {shlex.quote(profile.path)} > unpacked.prof"
        yield Diagnostic("profile-compressed", message, f"give it the output of `{command}`")
    if unit is None or not profile.kind.is_sampled:
        return
    refusal, wanted = _refusal(profile, unit), _format_for(profile, unit)
    if not refusal and not (profile.format == "text" and unit.gcc_major):
        return
    files = [f"./{path}" if path.startswith("-") else path for path in (inputs.profile, *inputs.targets)]
    output = f"{basename(profile.path).strip('<>')}.{wanted}"
    if wanted:
        words = ["samplecheck", "repair", *inputs.flags, *files, "--profile-format", wanted, "-o", output]
        remedy = f"convert it: `{shlex.join(words)}`"
    elif unit.gcc_major:
        remedy = "GCC has no form of this profile; make a new one from the recording with `create_gcov`"
    elif profile.format == "text":
        remedy = "give the compiler the binary profile that this text came from"
    else:
        words = ["llvm-profdata", "merge", "--sample", files[0], "-o", "plain.afdo"]
        remedy = (
            f"write it without them, with the tool of LLVM {_FIRST_CLANG_WITH_VTABLES}: `{shlex.join(words)}`"
        )
    needs = ("profile-needs-gcov", f"GCC {unit.gcc_major} reads no text profile, only {unit.reads}")
    yield Diagnostic(*(refusal or needs), remedy)


def needs_of_the_output(
    profile: Profile, format: str, unit: Unit | None, inputs: Inputs
) -> Diagnostic | None:
    """The same for a profile that is about to be written in this format."""
    from samplecheck.profiles.writer import resolve_format

    if unit is None:
        return None
    written = copy(profile)
    written.format, written.gcov_version = resolve_format(profile, format)
    written.storage = []
    found = next(needs_of_the_compiler(written, unit, inputs), None)
    if found and (wanted := _format_for(written, unit)):
        return replace(found, remedy=f"add `--profile-format {wanted}`")
    return found


def _refusal(profile: Profile, unit: Unit) -> tuple[str, str] | None:
    """A code and a message. Text is the form from which people convert, so it stands for any."""
    compiler = f"GCC {unit.gcc_major}" if unit.gcc_major else "the target's compiler"
    if (version := profile.gcov_version) and unit.reads != profile.readable_as:
        only = f"only version {unit.reads[-1]}" if unit.gcc_major and unit.reads else "LLVM's formats"
        return Reason.GCOV_VERSION, f"the profile has gcov version {version}, and {compiler} reads {only}"
    if "early-layout" in profile.storage or "no-timestamps" in profile.storage:
        message = (
            f"the profile says gcov version {version} but has an earlier layout, which {compiler} misreads"
        )
        return Reason.GCOV_LAYOUT, message
    if profile.format == "text":
        message = "the names are MD5 hashes, and in a text profile the compiler finds no function by them"
        return (Reason.UNREADABLE, message) if profile.hashed_names else None
    major = unit.clang_major
    is_outdated = profile.format == "compact" and (major or 0) > _LAST_CLANG_WITH_COMPACT
    if unit.reads != profile.readable_as or is_outdated:
        only = f", only {unit.reads}" if unit.gcc_major else " any more"
        return Reason.UNREADABLE, f"{compiler} does not read LLVM's {profile.format} format{only}"
    if profile.vtables and major and major < _FIRST_CLANG_WITH_VTABLES:
        return Reason.UNREADABLE, f"the profile has vtable counts, with which Clang {major} misreads it"
    return None


def _format_for(profile: Profile, unit: Unit) -> str | None:
    """The format that the compiler reads and `converted` can give. None if there is none."""
    if unit.reads == LLVM_FORMATS:
        return "gcov704" if profile.gcov_version else "extbinary" if profile.format == "compact" else None
    is_plain = not (profile.hashed_names or len(profile.contexts) or profile.keys is Keys.PROBES)
    return unit.reads if is_plain else None


def converted(profile: Profile, unit: Unit | None, asked: str | None) -> Profile:
    """The profile as the compiler needs it, without what only the other compiler has a use for.

    It stays as it is if the compiler can do with it, or if another format than the compiler's is asked for.
    """
    wanted = _format_for(profile, unit) if unit else None
    is_needed = unit and (_refusal(profile, unit) or (asked and not profile.gcov_version))
    if not wanted or not is_needed or asked not in (None, wanted, wanted.rstrip("0123456789")):
        return profile
    if wanted == "extbinary":
        other = copy(profile)
        other.format = wanted
        return other
    from samplecheck.profiles.gcov.read import read_gcov
    from samplecheck.profiles.writer import as_gcov

    other = read_gcov(as_gcov(profile, wanted), profile.path)
    other.digest = profile.digest
    return other
