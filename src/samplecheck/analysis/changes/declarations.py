"""What a file declares outside its functions, as far as a name or a line can depend on it."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from samplecheck.analysis.changes.heads import BUILT_IN, MACRO, marks_of, scope_of
from samplecheck.analysis.changes.source import CALLED_NAME, TOKEN, WORD, Source

# Longer statements are tables, whose values make no name.
LONGEST_STATEMENT = 4000

_PIECE = re.compile(r"([^;{}]*+)([;{}])")
_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^][]*\]")
_POINTER_NAME = re.compile(r"\([\w\s:]*[*&]\s*(\w+)\s*\)")
_SHIELDED_NAME = re.compile(r"\((\w+)\)\s*\(")
_LAST_NAME = re.compile(r"\b(\w+)\s*(?:,|$)")
_ALIAS = re.compile(r"\b(?:using|namespace|type|const|constexpr)\b[^=]*?\b(\w+)\s*(?::[^=:][^=]*)?=")
_IMPORT = re.compile(r"\b(?:using|use)\s+(?!namespace\b)")
_CLASS = re.compile(r"\b(?:struct|class|union|enum|trait|mod)\s+(?:\w+\s+(?!final\b)(?=\w))?(\w+)")
_TYPED = re.compile(r"\b(?!return|else)([\w:]++(?:<[^;(){}]{0,200}>)?[\s*&]++)(?P<name>\w+)\s*[=;,(){\[]")
_TYPED_IN_RUST = re.compile(r"\b(?P<name>\w++)\s*:(?!:)([^,;=){]+)")


class Kind(Enum):
    MACRO = auto()
    # A typedef, an import, a constant or an enumerator. A name has what it stands for.
    ALIAS = auto()
    # A class or a module. A name has the word itself, with its scopes.
    CLASS = auto()
    # The head of a function. Its marks hold for all its other heads too.
    FUNCTION = auto()
    # The same without a body. A macro or a scope there may hide a mark.
    PROTOTYPE = auto()
    # A variable, a member or a result. Its type chooses among the instances of a template.
    VALUE = auto()


class Declaration(NamedTuple):
    kind: Kind
    word: str
    text: str
    """What gives the word its meaning."""
    marks: frozenset[str] = frozenset()
    conditions: str = ""


def types_in(text: str, language: str) -> dict[str, str]:
    """The variables that the text seems to declare, each with its type."""
    found = (_TYPED_IN_RUST if language == "rs" else _TYPED).finditer(text.replace("std::", ""))
    return {one["name"]: " ".join(TOKEN.findall(one[1] + one[2])) for one in found}


def declarations_of(source: Source) -> Iterator[Declaration]:
    for line, word, text in source.macros():
        spaced = " ".join(TOKEN.findall(text))
        yield Declaration(Kind.MACRO, word, spaced, marks_of(text), source.conditions_at(line))
    # For each open block outside functions, its head and the scopes inside it.
    blocks = [("", "")]
    line, inside, carried = 1, 0, ""
    for piece, end in _PIECE.findall("\n".join([*source.bare_lines, ";"])):
        line += piece.count("\n")
        if inside:
            inside += (end == "{") - (end == "}")
            continue
        (around, scopes), text = blocks[-1], " ".join(f"{carried} {piece}".split())[-LONGEST_STATEMENT:]
        for one in _declared(text, end, around, source.language):
            if one.kind in (Kind.ALIAS, Kind.CLASS):
                conditions = source.conditions_at(line) if one.kind is Kind.ALIAS else ""
                yield one._replace(text=f"{one.text} {scopes}", conditions=conditions)
            else:
                yield one
        carried = blocks.pop()[0] if end == "}" and len(blocks) > 1 else ""
        carried = carried if "typedef" in carried else ""
        if end == "{" and "(" in text and not _CLASS.search(text.rpartition(")")[2]):
            inside = 1
        elif end == "{":
            names = "".join(f"{part.name} " for part in scope_of(text, source.language, {}))
            blocks.append((text, (scopes + names)[-LONGEST_STATEMENT:]))


def _declared(text: str, end: str, around: str, language: str) -> Iterator[Declaration]:
    """By one statement or head. `around` is the head of its block."""
    text = _SHIELDED_NAME.sub(r" \1(", text) if "typedef" not in text else text
    plain = _BRACKETS.sub(" ", _BRACKETS.sub(" ", text))
    words, spaced, marks = WORD.findall(plain), " ".join(TOKEN.findall(text)), marks_of(text)
    called = [word for word in CALLED_NAME.findall(text) if word in words and not word.endswith("__")]
    called = [word for word in called if word not in BUILT_IN]
    if "enum" in around.split() and language == "c":
        base, distance = "", 0
        for item in spaced.split(","):
            base, distance = (item.partition("=")[2], 0) if "=" in item else (base, distance + 1)
            yield from (
                Declaration(Kind.ALIAS, word, f"{base} +{distance}") for word in WORD.findall(item)[:1]
            )
    elif "typedef" in words and end == ";":
        for word in _POINTER_NAME.findall(text) or _LAST_NAME.findall(plain):
            yield Declaration(Kind.ALIAS, word, spaced)
    elif (alias := _ALIAS.search(plain)) and alias[1] not in (*called, "const", "operator"):
        yield Declaration(Kind.ALIAS, alias[1], spaced)
    elif _IMPORT.search(f"{around} {text}"):
        for item in text.split(",") if end != "{" else ():
            path = WORD.findall(_IMPORT.split(f"{around} {item}")[-1])
            yield from (Declaration(Kind.ALIAS, word, "::".join(path)) for word in WORD.findall(item)[-1:])
    elif (found := _CLASS.search(plain)) and (not called or language == "rs"):
        if end == "{" or language == "rs" or "=" in text or marks:
            rest = [" ".join(part.rest) for part in scope_of(text, language, {})]
            yield Declaration(Kind.CLASS, found[1], " ".join(rest), marks)
    else:
        front, is_member = text.partition("(")[0], bool(_CLASS.search(around))
        defaults = re.findall(r"=[^,>]*", front) if "template" in words[:1] else []
        for word in called[:1] if defaults or "=" not in front else ():
            yield Declaration(
                Kind.FUNCTION, word, "", marks.union(defaults) - ({"static"} if is_member else set())
            )
            if end == ";" and not is_member:
                yield Declaration(Kind.PROTOTYPE, word, " ".join(MACRO.findall(plain)), marks_of(around))
        yield from (Declaration(Kind.VALUE, *one) for one in types_in(f"{front};", language).items())
