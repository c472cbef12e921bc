"""Whether a change gives a function another linkage name, as far as the source alone can tell.

A head is the text in front of a brace. A name is made from the function's own head and from those around it.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from posixpath import dirname, splitext
from typing import NamedTuple

from samplecheck.analysis.changes.function import FunctionChange, Start
from samplecheck.analysis.changes.source import CALLED_NAME, TOKEN, has_word
from samplecheck.analysis.changes.versions import FileVersions
from samplecheck.analysis.matching import tuning
from samplecheck.model.changes import Side
from samplecheck.model.location import FIRST_WRAPPED_OFFSET
from samplecheck.model.names.go import closure_of, package_of
from samplecheck.model.names.mangling import is_mangled
from samplecheck.model.names.suffixes import unique_suffix

_CPP_UNITS = (".cc", ".cpp", ".cxx", ".cu")
_SCOPE_WORDS = ("namespace", "class", "struct", "union", "mod", "impl", "trait")
_STATEMENTS = ("if", "else", "for", "while", "do", "switch", "try", "catch", "return", "match")
_TYPE_WORDS = frozenset(("char", "short", "int", "long", "float", "double", "bool", "signed", "unsigned"))
_NO_TYPES = frozenset(("const", "volatile", "struct", "class", "enum", "union", "typename", "register"))
_SPECIFIERS = frozenset(("static", "inline", "constexpr", "virtual", "explicit", "friend", "extern"))
_QUALIFIERS = ("const", "volatile", "&")
_DEPTHS = {"(": 1, "<": 1, "[": 1, ")": -1, ">": -1, "]": -1}
_LABELS_AND_ATTRIBUTES = re.compile(
    r"\b(?:public|protected|private)\s*:(?!:)|\[\[.*?\]\]|#!?\[.*?\]|__attribute__\s*\(\(.*?\)\)(?!\))"
)
_OPERATOR = re.compile(r"\boperator\s*(\(\s*\)|[^\w\s(]+)")
_MACRO = re.compile(r"[A-Z][A-Z0-9_]{3,}")
_ANONYMOUS = "(anonymous)"
_TEMPLATE = "<>"

_GO_DECLARATION = re.compile(r"func\s*(?:\(\s*(?:\w+\s+|\w+(?=\*))?(\*?)\s*(\w+)[^)]*\)\s*)?(\w+)\s*[\[(]")
# After `]`, `func` starts the type of a slice or a map.
_GO_CLOSURE = re.compile(r"(?<!\])\bfunc\s*\(.*\{")
_GO_STRUCT = re.compile(r"\s*(?:type )?\w+(?:\[.*\])? +struct \{")
_GO_FIRST_FIELD = re.compile(r"struct \{ (?:[^ ]*\.)?(\w+)")


class _Identity(NamedTuple):
    """Two functions of C++ or Rust that are called the same have the same linkage name if these are equal."""

    scopes: tuple[str, ...]
    signature: tuple[tuple[str, ...], ...]


class Linkage:
    def __init__(self, changed: list[FileVersions], word: Callable[[str], str]) -> None:
        self._word = word
        # The instances of a template share these answers.
        self._head = cache(lambda start: start.source.head_at(start.line))
        self._identity = cache(_identity)
        self._edits_scopes = cache(_edits_scopes)
        self._edited_fields = cache(lambda: set(_first_fields_of_edited_structs(changed)))

    def renaming(self, name: str, change: FunctionChange) -> str | None:
        old, new = change.old, change.new
        if old.place.path.endswith(".go"):
            return _go_renaming(name, old, new)
        if old.place.path != new.place.path and (reason := _renaming_by_file(name, old, new)):
            return reason
        near = old.line - tuning.HEAD_LINES_ABOVE, old.line + tuning.HEAD_LINES_BELOW
        is_touched = old.file is not new.file or old.file.is_touched(Side.OLD, *near)
        is_local = name.startswith("_ZZ") and bool(old.file.hunks)
        if not (is_touched or is_local or (is_mangled(name) and self._edits_scopes(old.file))):
            return None
        word = self._word(name) or ("operator" if name.startswith("_Z") and not is_local else "")
        before, after = self._head(old), self._head(new)
        word = word if has_word(before, word) else ""
        if word and not has_word(after, word):
            called = CALLED_NAME.search(new.source.signature(new.line))
            return f"it is called {called[0] if called else 'otherwise'} now"
        if not is_mangled(name):
            return None
        was, now = self._identity(old, before, word), self._identity(new, after, word)
        if was.scopes != now.scopes and not _differ_by_used_namespace(was, now, new.file):
            return "a namespace, class or function around it changed, and with that its linkage name"
        # Rust's v0 names have no signature.
        if name.startswith("_Z") and was.signature != now.signature:
            return "its signature changed, and with that its linkage name"
        is_free = name.startswith("_Z") and not was.scopes
        if is_free and has_word(before, "static") != has_word(after, "static"):
            return "`static` came or went, and that is part of its linkage name"
        return None

    def doubt(self, name: str, file: FileVersions | None) -> str | None:
        # The name of a generic Go function spells out the structs among its type arguments.
        if "struct {" in name and not self._edited_fields().isdisjoint(_GO_FIRST_FIELD.findall(name)):
            return "a struct is edited, and its fields are in their names"
        if file and name.startswith("_Z") and not file.whole(Side.OLD) and self._edits_scopes(file):
            return "a namespace or class may have changed, and the work tree lacks the patched file"
        return None


def _renaming_by_file(name: str, old: Start, new: Start) -> str | None:
    before, after = splitext(old.place.path)[1], splitext(new.place.path)[1]
    if unique_suffix(name) and before in (".c", *_CPP_UNITS):
        return "its file has another path, and so its name has another `.__uniq` suffix"
    if before == ".c" and after in _CPP_UNITS and name != "main" and not new.source.has_c_linkage:
        return "it is C++ now, so its name is mangled"
    if after == ".c" and before in _CPP_UNITS and name.startswith("_Z"):
        return "it is C now, so its name is not mangled"
    return None


def _edits_scopes(file: FileVersions) -> bool:
    words = re.compile(rf"\b(?:template|{'|'.join(_SCOPE_WORDS)})\b")
    return any(words.search(text) for side in Side for _, text in file.changed_lines(side))


def _differ_by_used_namespace(was: _Identity, now: _Identity, file: FileVersions) -> bool:
    """After `using namespace`, a member's definition need not name the namespace."""
    short, long = sorted((was.scopes, now.scopes), key=len)
    namespace = "::".join(long[: len(long) - len(short)])
    is_used = any(namespace in file.source(side).used_namespaces for side in Side)
    return bool(short) and long[-len(short) :] == short and is_used


def _identity(start: Start, head: str, word: str) -> _Identity:
    """`word` is what the head calls the function. A lambda has none, so only its scopes count."""
    source, is_rust = start.source, start.source.language == "rs"
    blocks = list(source.blocks_around(start.line)) if start.file.whole(start.side) else []
    names: dict[str, str] = {}
    scopes: list[str] = []
    for block in reversed(blocks):
        tokens, clauses = _without_templates(source.head_of(block), names)
        lead = _before("(", tokens)
        if keyword := next((token for token in tokens if token in _SCOPE_WORDS and lead == tokens), None):
            scopes += _scope(keyword, tokens[tokens.index(keyword) + 1 :], clauses)
        elif lead and lead != tokens and lead[0] not in _STATEMENTS and not {"=", "["} & {*lead}:
            around = _function(tokens, clauses, lead[-1], is_rust)
            scopes += [*around.scopes, f"{lead[-1]}{around.signature}"]
    own = _function(*_without_templates(head, names), word, is_rust) if word else _Identity((), ())
    return _Identity((*scopes, *own.scopes), own.signature)


def _without_templates(text: str, names: dict[str, str]) -> tuple[list[str], list[list[list[str]]]]:
    """Also gives the parameters of each `template <...>`. Their names go into `names`, as mere numbers."""
    text = _OPERATOR.sub("operator", _LABELS_AND_ATTRIBUTES.sub(" ", text))
    # `->` and `::` become words, so that they are not taken for a bracket or a colon.
    tokens, clauses = TOKEN.findall(text.replace("->", " to ").replace("::", " __ ")), []
    while "template" in tokens and tokens[(first := tokens.index("template") + 1) :][:1] == ["<"]:
        parameters, tokens = _split(tokens[first + 1 :])
        clause = []
        for parameter in (_before("=", one) for one in parameters):
            if len(parameter) > 1 and parameter[-1].isidentifier():
                names[parameter.pop()] = f"T{len(names)}"
            clause.append(["typename" if token == "class" else token for token in parameter])
        clauses.append(clause)
    return [names.get(token, token) for token in tokens], clauses


def _scope(keyword: str, tokens: list[str], clauses: list[list[list[str]]]) -> list[str]:
    words = [token for token in _before("<", _before(":", tokens)) if token.isidentifier()]
    words = [word for word in words if word not in ("__", "inline", "final")]
    if keyword in ("namespace", "impl"):
        return words or [_ANONYMOUS]
    return [f"{word}{_TEMPLATE * bool(clauses)}" for word in words[-1:]]


def _function(tokens: list[str], clauses: list[list[list[str]]], word: str, is_rust: bool) -> _Identity:
    places = [at for at, token in enumerate(tokens) if token == word]
    places = [at for at in places if tokens[at + 1 : at + 2] in (["("], ["<"])] or places
    if not places or "(" not in tokens[(at := places[0]) :]:
        return _Identity((), ())
    parameters, rest = _split(tokens[tokens.index("(", at) + 1 :])
    if is_rust:
        types = (one[one.index(":") + 1 :] if ":" in one else one for one in parameters)
        return _Identity((), tuple(map(tuple, filter(None, (*types, rest)))))
    scopes, before = _qualifiers(tokens[:at])
    signature = [one for one in map(_type, parameters) if one not in ([], ["void"])]
    signature.append([token for token in _before("to", _before(":", rest)) if token in _QUALIFIERS])
    # A clause that no class takes is the function's own, and then the result is part of the name.
    for clause in clauses[sum(scope.endswith(_TEMPLATE) for scope in scopes) :]:
        result = [token for token in before if token not in _SPECIFIERS and not _MACRO.fullmatch(token)]
        signature += [*clause, result, rest[rest.index("to") :] if "to" in rest else []]
    return _Identity(tuple(scopes), tuple(map(tuple, signature)))


def _qualifiers(tokens: list[str]) -> tuple[list[str], list[str]]:
    """Takes `A::B<T>::` off the end."""
    scopes: list[str] = []
    tokens = tokens[:-1] if tokens[-1:] == ["~"] else tokens[:]
    while len(tokens) > 1 and tokens[-1] == "__":
        tokens.pop()
        is_template, depth = tokens[-1] == ">", 0
        while tokens and (depth or tokens[-1] == ">"):
            depth -= _DEPTHS.get(tokens.pop(), 0)
        scopes[:0] = [f"{tokens.pop()}{_TEMPLATE * is_template}"] if tokens else []
    return scopes, tokens


def _split(tokens: list[str]) -> tuple[list[list[str]], list[str]]:
    """Takes what follows an opening bracket. Gives the parts between its commas, and the rest."""
    parts: list[list[str]] = [[]]
    depth = 0
    for index, token in enumerate(tokens):
        depth += _DEPTHS.get(token, 0)
        if depth < 0:
            return parts, tokens[index + 1 :]
        if token == "," and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts, []


def _type(parameter: list[str]) -> list[str]:
    """Without the parameter's name and its default value."""
    tokens = _before("=", parameter)
    if "[" in tokens[1:]:
        name = tokens.index("[", 1) - 1
        tokens = [*tokens[:name], "*", tokens[name]]
    words = [token for token in tokens if token.isidentifier() and token not in _NO_TYPES]
    if len(words) > 1 and tokens[-1] == words[-1] and tokens[-1] not in _TYPE_WORDS and tokens[-2] != "__":
        tokens.pop()
    # `const` counts only in what is pointed to, and then on either side of the type.
    last = max((index for index, token in enumerate(tokens) if token in ("*", "&", ">")), default=0)
    return sorted(token for index, token in enumerate(tokens) if token != "const" or index < last)


def _before(token: str, tokens: list[str]) -> list[str]:
    return tokens[: (*tokens, token).index(token)]


def _go_renaming(name: str, old: Start, new: Start) -> str | None:
    if dirname(old.place.path) != dirname(new.place.path) and package_of(name) != "main":
        return "it is in another package now"
    if old.file is new.file and not old.file.hunks:
        return None
    closure = closure_of(name)
    outers = [_go_declaration_above(start) if closure else start for start in (old, new)]
    before, after = map(_go_declared_name, outers)
    if before and after and before != after:
        return f"{'the function around it' if closure else 'it'} is called {after} now"
    is_numbered = closure and before and after and closure.kind in (".func", ".")
    if is_numbered and _closure_numbers(outers[0], old.line) != _closure_numbers(outers[1], new.line):
        return "a closure above it comes or goes, so it has another number"
    return None


def _go_declaration_above(start: Start) -> Start:
    """gofmt indents every line of a function but its first and its last."""
    for line in range(start.line, max(start.line - FIRST_WRAPPED_OFFSET, 0), -1):
        is_unknown = start.file.text(start.side, line) is None
        if is_unknown or start.source.bare(line).startswith(("func", "}", "var")):
            return start._replace(line=line)
    return start


def _go_declared_name(start: Start) -> str | None:
    if not (found := _GO_DECLARATION.match(start.text or "")):
        return None
    pointer, receiver, word = found.groups()
    return f"(*{receiver}).{word}" if pointer else f"{receiver}.{word}" if receiver else word


def _closure_numbers(outer: Start, line: int) -> list[int]:
    """Go numbers the closures of each function. Gives the number of this one, and of each around it."""
    source = outer.source
    closures = {line, *(at for at in range(outer.line + 1, line) if _GO_CLOSURE.search(source.bare(at)))}
    around = {at: [one.line for one in source.blocks_around(at) if one.line in closures] for at in closures}
    chain = [line, *around[line]]
    return [sum(at <= one and around[at] == around[one] for at in closures) for one in chain]


def _first_fields_of_edited_structs(files: Iterable[FileVersions]) -> Iterable[str]:
    for file in (file for file in files if (file.paths[Side.OLD] or "").endswith(".go")):
        for line in range(1, len(file.whole(Side.OLD)) + 1):
            if _GO_STRUCT.match(file.source(Side.OLD).bare(line)):
                codes = file.function_at(Side.OLD, line, 1).codes
                if file.is_touched(Side.OLD, line, line + len(codes) - 1):
                    yield from re.findall(r"\w+", " ".join(codes[1:]))[:1]
