"""Finds the functions that a user names."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from samplecheck.errors import SamplecheckError
from samplecheck.model.names import display_name, source_name, without_types, without_unique_suffix
from samplecheck.model.program import Program
from samplecheck.model.results import Findings, FunctionResult

_SUGGESTIONS = 3
_OPERATOR = re.compile(r"\boperator\b.*")
_DECORATION = re.compile(r"<\.\.\.>|\[abi:\w+\]|\(\.\.\.\).*|\(\)[^(]*$|::h[0-9a-f]{16}$")


def find_functions(
    wanted: Iterable[str] | None, findings: Findings, program: Program
) -> list[FunctionResult]:
    """By linkage name, by demangled name or by the end of a qualified one, which may fit several.

    None asks for all. A renamed function answers to its new name too.
    """
    if not findings.functions:
        raise SamplecheckError(
            "the profile has no functions", remedy="record the program under load for longer"
        )
    if wanted is None:
        return list(findings.functions)
    owners: dict[str, list[FunctionResult]] = {}
    for function in findings.functions:
        for name in filter(None, (function.name, function.successor)):
            owners.setdefault(name, []).append(function)
    names = [name for one in wanted for name in _find(one, owners.keys(), program)]
    return list({function.name: function for name in names for function in owners[name]}.values())


def _find(wanted: str, profiled: Collection[str], program: Program) -> list[str]:
    if names := _fitting(wanted, profiled):
        return names
    defined = (program.names.texts[name] for name in program.function_name)
    if _fitting(wanted, {*defined, *program.gaps}):
        raise SamplecheckError(
            f"the build has '{wanted}', but the profile does not",
            remedy="it did not run while the profile was recorded, or is newer; --all shows what did run",
        )
    near = _near(wanted, profiled)
    raise SamplecheckError(
        f"the profile has no function '{wanted}'",
        remedy=f"did you mean {' or '.join(near)}?" if near else "--all shows every profiled function",
    )


def _fitting(wanted: str, names: Collection[str]) -> list[str]:
    if wanted in names:
        return [wanted]
    # Mangling keeps identifiers whole, so most names need not be demangled.
    word = "".join(re.findall(r"\w+", _OPERATOR.sub("", _bare(wanted)))[-1:])
    demangled = {name: _demangled(name) for name in names if word in name}
    unspaced = wanted.replace(" ", "")
    exact = [name for name, text in demangled.items() if unspaced in _spellings(name, text)]
    return exact or [name for name, text in demangled.items() if f"::{_bare(text)}".endswith(f"::{wanted}")]


def _spellings(name: str, demangled: str) -> Iterable[str]:
    """Among them is the short form that reports print."""
    return (text.replace(" ", "") for text in (display_name(name), demangled, without_types(demangled)))


def _near(wanted: str, names: Iterable[str]) -> list[str]:
    """Compared by their last parts, since a user seldom types the namespaces."""
    qualified: dict[str, str] = {}
    for name in names:
        bare = _bare(_demangled(name))
        qualified.setdefault(bare.rpartition("::")[2], bare)
    last = _bare(_demangled(wanted)).rpartition("::")[2]
    return [qualified[close] for close in get_close_matches(last, qualified, _SUGGESTIONS)]


def _demangled(name: str) -> str:
    return display_name(source_name(without_unique_suffix(name)))


def _bare(demangled: str) -> str:
    """The qualified name alone, without template arguments and parameters."""
    return _DECORATION.sub("", without_types(demangled))
