"""The records, source lines and block weights of chosen functions."""

import os
from collections.abc import Callable, Iterable, Mapping

from samplecheck.analysis.explain.explainer import explain_functions
from samplecheck.analysis.explain.lookup import find_functions
from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.matcher import match
from samplecheck.analysis.weights.blocks import make_method
from samplecheck.api.inputs import (
    StrPath,
    as_patterns,
    as_source_root,
    as_targets,
    read_inputs,
    read_options,
)
from samplecheck.files.sources import Sources
from samplecheck.profiles.remapping import read_remapping
from samplecheck.results.explain import MAX_PROPAGATE_ITERATIONS, Explanation, Inference
from samplecheck.results.findings import Inputs


def explain(
    profile: StrPath,
    targets: StrPath | Iterable[StrPath],
    functions: str | Iterable[str] | None = None,
    *,
    inference: Inference | str = Inference.FLOW,
    max_propagate_iterations: int = MAX_PROPAGATE_ITERATIONS,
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
    target_paths = as_targets(targets)
    remapping = None if remap is None else read_remapping(os.fspath(remap))
    options = read_options(debug_file, debug_dir, arch, progress)
    root = as_source_root(source_root)
    sources = Sources(root, path_map or {}, search_root=source_root is not None)
    samples, program = read_inputs(profile, target_paths, options, 1, sources)
    inputs = Inputs(samples.path, samples.digest, target_paths, root)
    matching = match(samples, program, remapping)
    chosen = find_functions(None if functions is None else as_patterns(functions), assess(matching), program)
    explained = explain_functions(matching, chosen, method, sources.lines, with_hosts=functions is not None)
    return Explanation(inputs, method.inference, explained, (*samples.warnings, *program.warnings))
