"""`--include` and `--exclude`: which functions count."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import cache, partial
from posixpath import basename

from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.names.demangling import display_name, without_types
from samplecheck.model.names.go import scope_names
from samplecheck.model.names.mangling import without_file
from samplecheck.model.targets import SourceFile, source_path
from samplecheck.results.check import Scope
from samplecheck.results.findings import FunctionResult
from samplecheck.results.text import counted

_PARAMETERS = re.compile(r"\((?:\.\.\.)?\)[ &a-z]*$")


@dataclass(frozen=True, slots=True)
class ScopeChoice:
    left_out: frozenset[str]
    """Linkage names."""
    scope: Scope
    warnings: list[Diagnostic]


class _Pattern:
    """A glob in which `*` also matches `/` and `::`."""

    def __init__(self, text: str, root: str) -> None:
        self.text = text
        self.matched_name = False
        self.matched_path = False
        self._root = root
        self._match = re.compile(translate(text)).match
        # As in .gitignore, a path can start at any directory, and a directory stands for all below it.
        path = text.removeprefix("./").rstrip("/")
        starts = [path] if text.startswith(("/", "./")) else [path, f"*/{path}"]
        globs = (start + end for start in starts for end in ("", "/*"))
        self._match_path = re.compile("|".join(map(translate, globs))).match
        self._matches_file = cache(self._test_file)

    def matches(self, names: Sequence[str], file: str | None, directory: str | None) -> bool:
        by_name = self.text in names or any(map(self._match, names))
        by_path = file is not None and self._matches_file(file, directory)
        self.matched_name |= by_name
        self.matched_path |= by_path
        return by_name or by_path

    def _test_file(self, file: str, directory: str | None) -> bool:
        if "/" not in self.text:
            return bool(self._match(basename(file)))
        root = "." if self.text.startswith("/") else self._root
        return bool(self._match_path(source_path(file, directory, root)))


def select(
    functions: Sequence[FunctionResult],
    include: Sequence[str],
    exclude: Sequence[str],
    root: str,
    go_main: str | None = None,
) -> ScopeChoice:
    """For a Go program, `go_main` is the import path of its package `main`, or empty."""
    names_of = _names if go_main is None else partial(scope_names, main_path=go_main)
    wanted = [_Pattern(text, root) for text in include]
    unwanted = [_Pattern(text, root) for text in exclude]
    verdicts = [(f, *_test(wanted, unwanted, names_of(f.name), f.file, f.directory)) for f in functions]
    # A deleted function has no file any more. Leaving it out for that would reward deleting it.
    by_path = any(pattern.matched_path and not pattern.matched_name for pattern in wanted)
    left_out, homeless = [], []
    for function, included, excluded in verdicts:
        if excluded or not (included or (by_path and function.file is None)):
            left_out.append(function)
        elif not included:
            homeless.append(function)
    scope = Scope(
        include=tuple(include),
        exclude=tuple(exclude),
        functions_left_out=len(left_out),
        samples_left_out=sum(function.samples.total for function in left_out),
        records_left_out=sum(function.records.total for function in left_out),
    )
    return ScopeChoice(
        frozenset(function.name for function in left_out), scope, list(_warnings(wanted + unwanted, homeless))
    )


def select_code(
    functions: Iterable[tuple[int, str, SourceFile]],
    include: Sequence[str],
    exclude: Sequence[str],
    root: str,
) -> tuple[list[int], list[Diagnostic]]:
    """The same for a program's functions, each a row, a name and a file. Gives the rows that are left out."""
    wanted = [_Pattern(text, root) for text in include]
    unwanted = [_Pattern(text, root) for text in exclude]
    left_out = []
    for row, name, file in functions if wanted or unwanted else ():
        included, excluded = _test(wanted, unwanted, _names(name), *file)
        if excluded or not included:
            left_out.append(row)
    return left_out, list(_warnings(wanted + unwanted, [], "targets"))


def _test(
    wanted: list[_Pattern],
    unwanted: list[_Pattern],
    names: list[str],
    file: str | None,
    directory: str | None,
) -> tuple[bool, bool]:
    """Whether a function is included, and whether it is excluded."""
    # Every pattern sees every function, so that each knows whether it was of use.
    included = sum(pattern.matches(names, file, directory) for pattern in wanted)
    excluded = sum(pattern.matches(names, file, directory) for pattern in unwanted)
    return bool(included) or not wanted, bool(excluded)


def _names(name: str) -> list[str]:
    """The linkage name, the demangled name, and the qualified name without any types."""
    if (local := without_file(name)) != name:
        return [name, display_name(name), *_names(local)]
    display = display_name(name)
    if display == name:
        return [display]
    bare = without_types(display).replace("(anonymous namespace)::", "").replace("<...>", "")
    return [name, display, _PARAMETERS.sub("", bare)]


def _warnings(
    patterns: list[_Pattern], homeless: list[FunctionResult], owner: str = "profile"
) -> Iterator[Diagnostic]:
    if unused := [f"'{p.text}'" for p in patterns if not (p.matched_name or p.matched_path)]:
        yield Diagnostic(
            "unused-pattern",
            f"no function of the {owner} matches {' or '.join(unused)}",
            "correct or remove the pattern; write a directory with a slash, as in vendor/",
        )
    if homeless:
        yield Diagnostic(
            "kept-without-source",
            f"--include chooses by path, and kept {counted(len(homeless), 'function')} whose source file "
            "this build does not tell",
            "leave out those that are not yours with --exclude NAME",
            functions=tuple(function.name for function in homeless[:FUNCTIONS_NAMED]),
        )
