"""Whether a function keeps its linkage name, as far as the source alone can tell.

It does if all that makes the name is unchanged. A few changes certainly give it another. The rest is doubt.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from posixpath import basename, splitext

from samplecheck.analysis.changes import go_names
from samplecheck.analysis.changes.function import FunctionChange, Judgement, Start
from samplecheck.analysis.changes.heads import MACRO, Naming, Part, naming_of
from samplecheck.analysis.changes.source import CALLED_NAME, WORD, Source, has_word, identifiers, squeezed
from samplecheck.analysis.changes.tracer import Tracer
from samplecheck.analysis.changes.versions import FileVersions
from samplecheck.analysis.changes.words import ChangedWords
from samplecheck.model.changes import Side
from samplecheck.model.names.demangling import display_name, rust_mangling
from samplecheck.model.names.mangling import is_mangled
from samplecheck.model.names.suffixes import unique_suffix
from samplecheck.model.targets import SourceFile
from samplecheck.results.findings import FunctionResult

_CPP_UNITS = (".cc", ".cpp", ".cxx", ".c++", ".C", ".cu")
_UNITS = (".c", *_CPP_UNITS)
_RUST_SETTINGS = ("Cargo.toml", "Cargo.lock", "rust-toolchain")
# The lines of a manifest that no compiler is told of.
_PROSE = re.compile(
    r"\s*(?:#|//|$|(?:description|authors|readme|license|keywords|categories|homepage|repository|documentation)\b)"
)
_SCOPE = re.compile(r"\b(?:namespace|class|struct|union|mod|impl|trait)\b[^;()]*$|\bnamespace\b|extern\s*\"")
# Outside a function, such a line can open a namespace, or attach what follows to a module.
_LONE_MACRO = re.compile(r"\s*_*[A-Z][A-Z0-9_]{3,}\s*(?:\([^;{}]*\))?\s*|(?:export )?module .*")
_LAMBDA = re.compile(
    r"(?<![\w\])\[\"])\s*\[(?!\[)[^][]*\]\s*(?:[({<]|mutable|$)|(?:[(,=]|move)\s*\|[^|]*\||\basync\b"
)
# Those inside a function are numbered there, and follow its mangled name, which ends in `E`.
_UNNAMED = re.compile(
    r"(?<!typedef )\b(?:struct|class|union)\s*(?::[^{;]*)?(?:\{|$)|^\S[^(]*=\s*\[[^][]*\]\s*[({]"
)
_UNNAMED_IN_NAME = re.compile(r"(?<!E)(?<!EN)(?<!ENK)\d\$_\d|Ut\d*_")
_LAMBDA_IN_NAME = re.compile(r"\$_\d|Ul.*E\d*_|closure|^_R.*NC")

OTHER_INSTANCE = "a caller may ask for another instance of a template"
_HEAD = "a head or a scope changes in a way that may give another linkage name"
_STATIC = "`static` comes or goes, which can be part of a linkage name"
_WORDS = "a type, macro or declaration that makes the linkage name changes"


def is_instance(name: str) -> bool:
    """Whether it shows that a template made it."""
    return is_mangled(name) and ("I" in name or "$LT$" in name) and "<" in _without_parameters(name)


def _without_parameters(name: str) -> str:
    return display_name(name).replace("(anonymous namespace)", "").partition("(")[0]


class Linkage:
    def __init__(self, tracer: Tracer, words: ChangedWords, baseline: Sequence[FunctionResult]) -> None:
        self._tracer, self._words, self._baseline = tracer, words, baseline
        self._changed, self._word = tracer.changed, tracer.word
        # The instances of a template share these answers.
        self._naming = cache(_naming)
        self._landmarks = cache(_landmarks)
        self._hides_scopes = cache(_hides_scopes)
        self._edited_fields = cache(lambda: set(go_names.first_fields_of_edited_structs(self._changed)))

    def doubt_by_name(
        self, name: str, file: str | None, start: Start | None, is_top_level: bool, is_called: bool
    ) -> str | None:
        """What can change a name wherever its function is defined. `file` is None outside the source.

        `is_called` says that the profile has a call of it.
        """
        if file and basename(file) in self._words.headers:
            return "a header is included in another scope or under another condition, or no longer"
        if not is_mangled(name):
            # The name of a generic Go function spells out the structs among its type arguments.
            if "struct {" in name and self._edited_fields().intersection(go_names.FIRST_FIELD.findall(name)):
                return "a struct is edited, and its fields are in the names of generic functions"
            return self._tracer.modules.doubt(name, file) if "." in name else None
        if self._edits_cargo and rust_mangling(name):
            return "Cargo's manifest, lock file or toolchain changes, and Rust's names hold a hash of those"
        if self._moves_a_unit and unique_suffix(name) and not (file or "").endswith(_UNITS):
            return "a unit gets another path, of which the `.__uniq` suffixes in its headers are a hash"
        # An inlined instance is judged by the line that calls it. Any line may ask for those of a library.
        asked = (self._words.requests if file else self._words.unused_instances) if is_top_level else ()
        classes = self._words.classes
        words = identifiers(name) if classes or asked or self._renumbered else set()
        if words & classes:
            return _WORDS
        if words & self._renumbered and _LAMBDA_IN_NAME.search(name):
            return "a lambda or a closure comes or goes, or its function changes, and their names say which"
        if self._renumbers_types and _UNNAMED_IN_NAME.search(name):
            return (
                "an unnamed type or a lambda outside any function comes or goes, and names hold their numbers"
            )
        requests = [word for word in words if word in asked]
        if not file:
            unused = self._words.unused_instances
            # A library's template is made of others, and only a call shows which of them asks for this one.
            may_be_inner = bool(asked) and not is_called and is_instance(name)
            own = set(
                WORD.findall(display_name(name).replace("basic_", "")) if requests or may_be_inner else ()
            )
            is_asked = any(own >= one for word in requests for one in unused[word]) or (
                may_be_inner
                and any(own & one - {"std", "const"} for lists in unused.values() for one in lists)
            )
        # Rust's legacy names do not show that a function is generic.
        elif is_asked := bool(requests) and (
            is_instance(name) or f"{self._word(name)}<" in f"{start and start.text}"
        ):
            templates = {self._word(name), *re.findall(r"\w+(?=<)", _without_parameters(name))}
            is_asked = not templates.isdisjoint(requests)
        return OTHER_INSTANCE if is_asked else None

    def judge(self, name: str, change: FunctionChange) -> Judgement | None:
        """By the function's own source. None if the name stays."""
        old, new = change.old, change.new
        if old.source.language == "go":
            return go_names.judge(name, old, new, self._tracer.modules)
        word = self._word(name) or ("operator" if name.startswith("_Z") else "")
        is_shown = old.text is not None
        word = word if has_word(old.source.head_at(old.line), word) or not is_shown else ""
        unseen = Naming((Part(word),), frozenset())
        implied = "std::" * ("std" in old.source.used_namespaces | new.source.used_namespaces)
        was, now = (self._naming(start, word, implied) if is_shown else unseen for start in (old, new))
        if old.place.path != new.place.path and (found := _by_file(name, old, new, now)):
            return found
        if word and is_shown and not has_word(new.source.head_at(new.line), word):
            called = CALLED_NAME.search(new.source.signature(new.line))
            if called and not self._is_alias(called[0]) and called[0] not in self._words.marked:
                return Judgement(f"it is called {called[0]} now", True, called[0] if name == word else None)
            return Judgement(_HEAD)
        path = old.place.path
        has_scopes = path.endswith(_CPP_UNITS) or (is_mangled(name) and not path.endswith(".c"))
        # Only what is inside an `impl` has its number.
        free = "" if "impl" in was.names or not word else "impl"
        before, above = (
            [one for one in self._above(start) if one != free and has_scopes] for start in (old, new)
        )
        if before != above or (has_scopes and any(map(self._hides_scopes, (old.file, new.file)))):
            return Judgement(_HEAD)
        if sentence := self._certain(name, was, now, change):
            return Judgement(sentence, True)

        changed, words = self._words, {*was.words, *now.words, *WORD.findall(" ".join(above))}
        if is_mangled(name):
            # Rust's v0 names have no signature.
            is_edited = was.parts[:-1] != now.parts[:-1] if name.startswith("_R") else was.parts != now.parts
            is_redeclared = not words.isdisjoint(changed.every if "decltype" in words else changed.types)
        else:
            # A plain name has no types, but a macro in front of it can give it another linkage.
            is_edited = was.parts[-1].rest != now.parts[-1].rest and (
                has_scopes or bool(self._has_unique_names)
            )
            maker = [word] if word else _maker(now)
            is_edited |= not word and maker != _maker(was)
            is_redeclared = not changed.macros.isdisjoint(maker)
        marks = was.marks ^ now.marks
        if is_edited or marks - {"static"}:
            return Judgement(_HEAD)
        if is_redeclared or not words.isdisjoint(changed.marked):
            return Judgement(_WORDS)
        if marks or ("static" not in now.marks and not words.isdisjoint(changed.statics)):
            return Judgement(_STATIC) if is_mangled(name) or self._has_unique_names is not False else None
        return None

    def is_local(self, start: Start, word: str) -> bool:
        """Whether another file can have a function of the same name."""
        naming = self._naming(start, word)
        return "static" in naming.marks or "(anonymous)" in naming.names

    def _is_alias(self, word: str) -> bool:
        return bool(MACRO.fullmatch(word)) or word in self._words.aliases

    def _certain(self, name: str, was: Naming, now: Naming, change: FunctionChange) -> str | None:
        """How the name certainly changes."""
        is_static = "static" in now.marks
        if was.marks ^ now.marks == {"static"} and now.names[-1] in self._words.statics:
            is_marked = name.startswith("_Z") or self._has_unique_names
            if is_marked and len(now.parts) == 1 and is_static != name.startswith("_ZL"):
                return "`static` came or went, and that is part of its linkage name"
        if not is_mangled(name) or any(map(self._is_alias, {*now.names} - {*was.names})):
            return None
        if was.names != now.names:
            # After `using namespace`, a member's definition need not name the namespace.
            unshared = {*was.names} ^ {*now.names}
            used = change.old.source.used_namespaces | change.new.source.used_namespaces
            if unshared & used or any(map(MACRO.fullmatch, unshared)):
                return None
            return "a namespace, class or function around it changed, and with that its linkage name"
        if name.startswith("_Z") and any(map(Part.is_other_than, was.parts, now.parts)):
            return "its signature changed, and with that its linkage name"
        return None

    @cached_property
    def _has_unique_names(self) -> bool | None:
        """Whether static functions get a `.__uniq` suffix. None if the baseline has none to show it."""
        if any(unique_suffix(result.name) for result in self._baseline):
            return True
        for one in self._baseline:
            start = self._tracer.start(Side.OLD, SourceFile(one.file or "", ""), one.line or 0, one.name)
            if start and "static" in self._naming(start, self._word(one.name)).marks:
                return False
        return None

    def _above(self, start: Start) -> list[str]:
        lines, texts = self._landmarks(start.source)
        return texts[: bisect_left(lines, start.line)]

    @cached_property
    def _edits_cargo(self) -> bool:
        edited = (
            f for f in self._changed if any(basename(p or "").startswith(_RUST_SETTINGS) for p in f.paths)
        )
        return any(
            not _PROSE.match(text) for f in edited for side in Side for _, text in f.changed_lines(side)
        )

    @cached_property
    def _moves_a_unit(self) -> bool:
        paths = (file.paths for file in self._changed)
        return any(old and old != new and old.endswith(_UNITS) for old, new in paths)

    @cached_property
    def _renumbers_types(self) -> bool:
        def count(file: FileVersions, side: Side) -> int:
            return sum(
                len(_UNNAMED.findall(file.source(side).bare(at))) for at, _ in file.changed_lines(side)
            )

        return any(count(file, Side.OLD) != count(file, Side.NEW) for file in self._changed)

    @cached_property
    def _renumbered(self) -> set[str]:
        """The functions whose lambdas may have other names."""
        old, new = (
            {one for file in self._changed if file.hunks for one in _lambdas(file, side)} for side in Side
        )
        return {one[0] for one in old - new}


def _naming(start: Start, word: str, implied: str = "") -> Naming:
    """A patch alone does not show the scopes."""
    return naming_of(start.source, start.line, word, bool(start.file.whole(start.side)), implied)


def _maker(naming: Naming) -> list[str]:
    """The call of the macro that makes a plain name, without the result and the parameters."""
    head = " ".join(naming.parts[-1].rest)
    found = re.search(r"\w+ \(.*?(?=(?<=\)) \([^()]*\)[ {]*$|$)", head)
    return (found[0] if found else head).split()


def _lambdas(file: FileVersions, side: Side) -> Iterator[tuple[str, Naming, int, str, int | None]]:
    """Each lambda's function, its number there, its own head, and its newer line if that is unchanged."""
    source = file.source(side)
    numbers: dict[Naming, int] = {}
    for line, text in enumerate(source.bare_lines if source.language != "go" else (), 1):
        for found in _LAMBDA.finditer(text) if "[" in text or "|" in text or "async" in text else ():
            around = naming_of(source, line, "", True)
            around = around._replace(parts=around.parts[:-1])
            numbers[around] = numbers.get(around, 0) + 1
            for word in around.names[-1:] or CALLED_NAME.findall(text)[:1]:
                head, across = squeezed(text[found.start() :].partition("{")[0]), file.across(side, line)
                yield word, around, numbers[around], head, line if across and side is Side.NEW else across


def _landmarks(source: Source) -> tuple[list[int], list[str]]:
    """What can change the names of all functions below: a macro, or one of the `impl`s that Rust numbers."""
    lines = []
    for line, text in enumerate(source.bare_lines, 1):
        if source.language == "rs":
            lines += [line] if re.match(r"\s*(?:unsafe )?impl\b|#!\[cfg", text) else []
        elif _LONE_MACRO.fullmatch(text) and not source.bare(line + 1).lstrip().startswith("{"):
            heads = map(source.head_of, source.blocks_around(line))
            lines += [line] if all("namespace" in head for head in heads) else []
    return lines, ["impl" if "impl" in source.bare(line) else squeezed(source.bare(line)) for line in lines]


def _hides_scopes(file: FileVersions) -> bool:
    """Whether a scope is edited where the braces do not show what it holds."""
    is_edited = any(
        _SCOPE.search(file.source(side).bare(line)) for side in Side for line, _ in file.changed_lines(side)
    )
    return is_edited and not all(file.source(side).is_even for side in Side)


def _by_file(name: str, old: Start, new: Start, now: Naming) -> Judgement | None:
    before, after = splitext(old.place.path)[1], splitext(new.place.path)[1]
    if unique_suffix(name) and before in _UNITS and after in _UNITS:
        return Judgement("its file has another path, and so its name has another `.__uniq` suffix", True)
    if before == ".c" and after in _CPP_UNITS and name != "main":
        if not any('extern "C"' in text or '#include "' in text for text in new.file.whole(Side.NEW)):
            return Judgement("it is C++ now, so its name is mangled", True)
        return None if 'extern"C"' in now.marks else Judgement(_HEAD)
    if after == ".c" and before in _CPP_UNITS and name.startswith("_Z"):
        return Judgement("it is C now, so its name is not mangled", True)
    if before == ".rs" or (unique_suffix(name) and (before in _UNITS or after in _UNITS)):
        return Judgement("the path of a file changes, and linkage names can depend on it")
    return None
