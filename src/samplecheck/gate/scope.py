"""`--include` and `--exclude`: which functions count."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from itertools import accumulate
from typing import NamedTuple, TypeVar

from samplecheck.model.diagnostics import FUNCTIONS_NAMED, Diagnostic
from samplecheck.model.names.languages import NATIVE
from samplecheck.model.targets import SourceFile, source_path
from samplecheck.results.check import Scope
from samplecheck.results.findings import Findings, FunctionResult, Tally
from samplecheck.results.text import counted

_Findings = TypeVar("_Findings", bound=Findings)
Selectors = Callable[[str], list[str]]
"""Gives the names by which a pattern can choose the function of a linkage name."""


class ScopeChoice(NamedTuple):
    left_out: frozenset[str]
    """Linkage names."""
    scope: Scope
    warnings: list[Diagnostic]


class _Subjects:
    """The functions that patterns are tried on, each by its index."""

    def __init__(
        self, functions: Iterable[tuple[str, str | None, str | None]], root: str, selectors: Selectors
    ) -> None:
        """Each is a linkage name, a file and a directory."""
        self.root = root
        self.names: list[list[str]] = []
        self.by_file: dict[tuple[str, str | None], list[int]] = {}
        for index, (name, file, directory) in enumerate(functions):
            self.names.append(selectors(name))
            if file is not None:
                self.by_file.setdefault((file, directory), []).append(index)
        lines = ["\n".join([*names, ""]) for names in self.names]
        self._text, self._ends = "".join(lines), list(accumulate(map(len, lines)))
        self.path = cache(source_path)

    def having(self, part: str) -> Iterator[int]:
        """Those with this text in a name. One search of all names is far quicker than a match of each."""
        start = 0
        while start < len(self._text) and (found := self._text.find(part, start)) >= 0:
            index = bisect_right(self._ends, found)
            yield index
            start = self._ends[index]


class _Pattern:
    """A glob in which `*` also matches `/` and `::`, with the functions that it matches."""

    def __init__(self, text: str, subjects: _Subjects) -> None:
        self.text = text
        candidates = subjects.having(_longest_literal(text))
        self.by_name = {
            index
            for index in candidates
            if any(name == text or fnmatchcase(name, text) for name in subjects.names[index])
        }
        self.by_path = {index for file in self._files(subjects) for index in subjects.by_file[file]}

    def _files(self, subjects: _Subjects) -> Iterator[tuple[str, str | None]]:
        text = self.text
        # As in .gitignore, a path can start at any directory, and a directory stands for all below it.
        path = text.removeprefix("./").rstrip("/")
        starts = [path] if text.startswith(("/", "./")) else [path, f"*/{path}"]
        globs = [start + end for start in starts for end in ("", "/*")] if "/" in text else [text]
        root, literal = "." if text.startswith("/") else subjects.root, _longest_literal(path)
        for file in subjects.by_file:
            shown = subjects.path(*file, root) if "/" in text else file[0].rpartition("/")[2]
            if literal in shown and any(fnmatchcase(shown, glob) for glob in globs):
                yield file


def _longest_literal(glob: str) -> str:
    return max(re.split(r"[*?]", glob.partition("[")[0]), key=len)


def _chosen(
    subjects: _Subjects, include: Sequence[str], exclude: Sequence[str]
) -> tuple[list[_Pattern], set[int], set[int]]:
    """The patterns, those of `include` first. Then the functions that are included, and the excluded."""
    wanted, unwanted = ([_Pattern(text, subjects) for text in texts] for texts in (include, exclude))
    included, excluded = (
        {i for one in some for i in (*one.by_name, *one.by_path)} for some in (wanted, unwanted)
    )
    return wanted + unwanted, included if wanted else set(range(len(subjects.names))), excluded


def select(
    functions: Sequence[FunctionResult],
    include: Sequence[str],
    exclude: Sequence[str],
    root: str,
    selectors: Selectors = NATIVE.selectors,
) -> ScopeChoice:
    subjects = _Subjects(((f.name, f.file, f.directory) for f in functions), root, selectors)
    patterns, included, excluded = _chosen(subjects, include, exclude)
    # A deleted function has no file any more. Leaving it out for that would reward deleting it.
    by_path = any(pattern.by_path and not pattern.by_name for pattern in patterns[: len(include)])
    left_out, homeless = [], []
    for index, function in enumerate(functions):
        if index in excluded or not (index in included or (by_path and function.file is None)):
            left_out.append(function)
        elif index not in included:
            homeless.append(function)
    samples, records = totals_of(left_out)
    scope = Scope(tuple(include), tuple(exclude), len(left_out), samples.total, records.total)
    return ScopeChoice(frozenset(one.name for one in left_out), scope, list(_warnings(patterns, homeless)))


def totals_of(functions: Sequence[FunctionResult]) -> tuple[Tally, Tally]:
    """Their samples and their records."""
    return Tally.sum([one.samples for one in functions]), Tally.sum([one.records for one in functions])


def without(findings: _Findings, left_out: frozenset[str]) -> _Findings:
    kept = tuple(function for function in findings.functions if function.name not in left_out)
    samples, records = totals_of(kept)
    return replace(findings, samples=samples, records=records, functions=kept)


def select_code(
    functions: Iterable[tuple[int, str, SourceFile]],
    include: Sequence[str],
    exclude: Sequence[str],
    root: str,
) -> tuple[list[int], list[Diagnostic]]:
    """The same for a program's functions, each a row, a name and a file. Gives the rows that are left out."""
    every = list(functions) if include or exclude else []
    patterns, included, excluded = _chosen(
        _Subjects(((name, *file) for _, name, file in every), root, NATIVE.selectors), include, exclude
    )
    left_out = [row for index, (row, _, _) in enumerate(every) if index in excluded or index not in included]
    return left_out, list(_warnings(patterns, [], "targets"))


def _warnings(
    patterns: list[_Pattern], homeless: list[FunctionResult], owner: str = "profile"
) -> Iterator[Diagnostic]:
    if unused := [f"'{p.text}'" for p in patterns if not (p.by_name or p.by_path)]:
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
