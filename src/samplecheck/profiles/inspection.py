"""What a profile is, and whether it is fit for use."""

import heapq

from samplecheck.model.profile import SHOULD_BE_INLINED, Keys, Profile
from samplecheck.model.recording import Recording
from samplecheck.model.summary import summarise
from samplecheck.profiles.lint import lint
from samplecheck.profiles.totals import samples_by_name
from samplecheck.results.inspect import HotFunction, ProfileInspection, RecordingInspection


def inspect_profile(profile: Profile, *, top: int = 10, gcc_major: int | None = None) -> ProfileInspection:
    """List the `top` hottest functions, or all for 0. `gcc_major` is the GCC that will use the profile."""
    summary = summarise(profile)
    samples = samples_by_name(profile)
    ranks = [(-count, name) for count, name in zip(samples, profile.names.texts, strict=True) if count]
    return ProfileInspection(
        path=profile.path,
        format=profile.format,
        flags=_flags(profile),
        digest=profile.digest,
        functions=summary.functions,
        records=summary.records,
        samples=summary.samples,
        hot_threshold=summary.hot_threshold,
        hottest=tuple(HotFunction(name, -count) for count, name in heapq.nsmallest(top or len(ranks), ranks)),
        diagnostics=(*profile.warnings, *lint(profile, sum(samples), gcc_major)),
    )


def inspect_recording(recording: Recording) -> RecordingInspection:
    return RecordingInspection(
        path=recording.path,
        format="perf-data",
        flags=recording.flags,
        architecture=recording.architecture or None,
        events=recording.events,
        event=recording.event or None,
        samples=recording.samples,
        lost=recording.lost,
        processes=recording.processes,
        files=len(recording.files),
        build_ids=sum(bool(file.build_id) for file in recording.files),
        diagnostics=recording.warnings,
    )


def _flags(profile: Profile) -> tuple[str, ...]:
    flags = {
        f"version-{profile.gcov_version}": bool(profile.gcov_version),
        "context-sensitive": len(profile.contexts) > 0,
        "flow-sensitive": profile.keys is Keys.FLOW_SENSITIVE,
        "pseudo-probes": profile.keys is Keys.PROBES,
        "front-end": profile.keys is Keys.COUNTERS,
        "ir-level": profile.keys is Keys.EDGE_COUNTERS,
        "pre-inlined": any(attributes & SHOULD_BE_INLINED for attributes in profile.instance_attributes),
        "md5": profile.hashed_names,
        "partial": profile.partial,
        "symbol-list": bool(profile.symbols),
    }
    return (*(flag for flag, present in flags.items() if present), *profile.storage)
