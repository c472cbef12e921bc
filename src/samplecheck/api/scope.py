"""Adds up a matching within `--include` and `--exclude`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.results.check import Scope
from samplecheck.results.findings import Findings

Count = Callable[[Matching, frozenset[str]], Findings]
"""Adds up a matching, without the functions of these names."""


def assess_scope(
    matching: Matching, count: Count, include: list[str], exclude: list[str], root: str
) -> tuple[Findings, Scope, frozenset[str]]:
    """Also gives the names of the functions that are left out."""
    findings, scope, left_out = _counted(matching, count, include, exclude, root)
    if matching.options.tracer:
        from samplecheck.analysis.findings.history import with_disputes

        findings = with_disputes(findings, matching)
    return findings, scope, left_out


def _counted(
    matching: Matching, count: Count, include: list[str], exclude: list[str], root: str
) -> tuple[Findings, Scope, frozenset[str]]:
    findings = count(matching, frozenset())
    if not (include or exclude):
        return findings, Scope(), frozenset()
    from samplecheck.gate.scope import select

    # Matching has seen the whole profile, so the scope changes what is counted and never an outcome.
    main_path = matching.modules.main_path if matching.modules else ""
    selectors = partial(matching.profile.kind.language.selectors, main_path=main_path)
    choice = select(findings.functions, include, exclude, root, selectors)
    if choice.left_out:
        findings = count(matching, choice.left_out)
    findings = replace(findings, diagnostics=(*findings.diagnostics, *choice.warnings))
    return findings, choice.scope, choice.left_out
