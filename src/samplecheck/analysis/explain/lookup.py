"""Finds the functions that a user names."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.errors import SamplecheckError
from samplecheck.model.names.languages import Language
from samplecheck.model.program import Program
from samplecheck.results.findings import Findings, FunctionResult

_SUGGESTIONS = 3


def find_functions(
    wanted: Iterable[str] | None, findings: Findings, matching: Matching
) -> list[FunctionResult]:
    """By linkage name, by demangled name or by the end of a qualified one, which may fit several.

    None asks for all. A function answers to its name in the build too, if it was renamed or remapped.
    """
    if not findings.functions:
        raise SamplecheckError(
            "the profile has no functions", remedy="record the program under load for longer"
        )
    if wanted is None:
        return list(findings.functions)
    in_build = {function.name: matching.program_name(function) for function in matching.functions.every}
    owners: dict[str, list[FunctionResult]] = {}
    for function in findings.functions:
        for name in filter(None, (function.name, in_build[function.name])):
            owners.setdefault(name, []).append(function)
    names = [
        name
        for one in wanted
        for name in _find(one, owners.keys(), matching.program, matching.profile.kind.language)
    ]
    return list({function.name: function for name in names for function in owners[name]}.values())


def _find(wanted: str, profiled: Collection[str], program: Program, language: Language) -> list[str]:
    if names := [wanted] if wanted in profiled else language.typed_as(wanted, profiled):
        return names
    defined = {*(program.names.texts[name] for name in program.function_name), *program.gaps}
    if wanted in defined or language.typed_as(wanted, defined):
        raise SamplecheckError(
            f"the build has '{wanted}', but the profile does not",
            remedy="it did not run while the profile was recorded, or is newer; --all shows what did run",
        )
    # Names are compared by their last parts, since a user seldom types the scopes.
    by_base = {language.base_name(name): name for name in sorted(profiled, reverse=True)}
    close = get_close_matches(language.base_name(wanted), by_base, _SUGGESTIONS)
    near = " or ".join(language.short_name(by_base[base]) for base in close)
    raise SamplecheckError(
        f"the profile has no function '{wanted}'",
        remedy=f"did you mean {near}?" if near else "--all shows every profiled function",
    )
