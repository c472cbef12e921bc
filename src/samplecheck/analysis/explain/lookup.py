"""Finds the functions that a user names."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from samplecheck.analysis.matching.matcher import Matching
from samplecheck.errors import SamplecheckError
from samplecheck.model.names.demangling import base_name, display_name, qualified_name, without_types
from samplecheck.model.names.go import last_word, without_shapes
from samplecheck.model.names.suffixes import source_name
from samplecheck.model.program import Program
from samplecheck.results.findings import Findings, FunctionResult

_SUGGESTIONS = 3
_NOT_IN_MANGLED_NAME = re.compile(r"(?:\boperator\b|[<(\[]).*")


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
    names = [name for one in wanted for name in _find(one, owners.keys(), matching.program)]
    return list({function.name: function for name in names for function in owners[name]}.values())


def _find(wanted: str, profiled: Collection[str], program: Program) -> list[str]:
    fitting = _fitting_in_go if any(target.go for target in program.targets) else _fitting
    if names := fitting(wanted, profiled):
        return names
    defined = (program.names.texts[name] for name in program.function_name)
    if fitting(wanted, {*defined, *program.gaps}):
        raise SamplecheckError(
            f"the build has '{wanted}', but the profile does not",
            remedy="it did not run while the profile was recorded, or is newer; --all shows what did run",
        )
    near = _near(wanted, profiled) if fitting is _fitting else _near_in_go(wanted, profiled)
    raise SamplecheckError(
        f"the profile has no function '{wanted}'",
        remedy=f"did you mean {' or '.join(near)}?" if near else "--all shows every profiled function",
    )


def _fitting(wanted: str, names: Collection[str]) -> list[str]:
    if wanted in names:
        return [wanted]
    # Mangling keeps identifiers whole, so most names need not be demangled.
    word = "".join(re.findall(r"\w+", _NOT_IN_MANGLED_NAME.sub("", wanted))[-1:])
    candidates = [name for name in names if word in name]
    unspaced = wanted.replace(" ", "")
    exact = [name for name in candidates if unspaced in _spellings(name)]
    return exact or [name for name in candidates if f"::{_bare(name)}".endswith(f"::{wanted}")]


def _fitting_in_go(wanted: str, names: Collection[str]) -> list[str]:
    """The package, the receiver and the shapes can be left out."""
    if wanted in names:
        return [wanted]
    ends = tuple(mark + _plain_go(wanted) for mark in "./")
    return [name for name in names if f"/{_plain_go(name)}".endswith(ends)]


def _plain_go(name: str) -> str:
    return without_shapes(name).replace("(*", "").replace(")", "")


def _near_in_go(wanted: str, names: Iterable[str]) -> list[str]:
    by_word = {last_word(name): without_shapes(name) for name in sorted(names, reverse=True)}
    return [by_word[close] for close in get_close_matches(wanted.rpartition(".")[2], by_word, _SUGGESTIONS)]


def _spellings(name: str) -> Iterable[str]:
    """Among them is the short form that reports print."""
    demangled = display_name(name)
    return (text.replace(" ", "") for text in (demangled, without_types(demangled), qualified_name(name)))


def _near(wanted: str, names: Iterable[str]) -> list[str]:
    """Compared by their last parts, since a user seldom types the namespaces."""
    by_base = {base_name(name): name for name in names}
    return [_bare(by_base[close]) for close in get_close_matches(base_name(wanted), by_base, _SUGGESTIONS)]


def _bare(name: str) -> str:
    """The qualified name without template arguments."""
    return without_types(qualified_name(source_name(name))).replace("<...>", "")
