"""The records, source lines and block weights of chosen functions."""

from collections.abc import Callable, Iterable, Mapping

from samplecheck.analysis.explain import explain_functions, find_functions
from samplecheck.analysis.weights.blocks import make_method
from samplecheck.api.arguments import StrPath, as_patterns
from samplecheck.api.inputs import Reader
from samplecheck.files.runs import one_run
from samplecheck.results.check import Reason
from samplecheck.results.explain import MAX_PROPAGATE_ITERATIONS, Explanation, Inference


@one_run()
def explain(
    profile: StrPath,
    targets: StrPath | Iterable[StrPath],
    functions: str | Iterable[str] | None = None,
    *,
    inference: Inference | str = Inference.FLOW,
    max_propagate_iterations: int = MAX_PROPAGATE_ITERATIONS,
    since: str | None = None,
    patch: StrPath | None = None,
    lock: bool = True,
    source_root: StrPath | None = None,
    path_map: Mapping[str, str] | None = None,
    remap: StrPath | None = None,
    debug_file: StrPath | Iterable[StrPath] = (),
    debug_dir: StrPath | Iterable[StrPath] = (),
    arch: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Explanation:
    """Give the records, source lines and block weights of `functions`, or of every profiled function.

    The options mean what the flags of `samplecheck explain` do. A name that the profile does not
    have raises `SamplecheckError`.
    """
    method = make_method(inference, max_propagate_iterations)
    reader = Reader(targets, debug_file, debug_dir, arch, progress, source_root, path_map, remap)
    reader.follow_changes(since, patch, profile, lock)
    matching = reader.match(profile)
    wanted = None if functions is None else as_patterns(functions)
    findings, _, _ = reader.assess(matching)
    chosen = find_functions(wanted, findings, matching)
    explained = explain_functions(
        matching, chosen, method, reader.sources.shown, with_hosts=wanted is not None
    )
    disputes = (found for found in findings.diagnostics if found.code == Reason.CHANGES_CONTRADICTED)
    warnings = (*matching.warnings, *matching.program.warnings, *disputes)
    return Explanation(reader.inputs(matching.profile), method.inference, explained, warnings)
