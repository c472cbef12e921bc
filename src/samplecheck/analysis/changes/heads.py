"""What a linkage name takes from the text in front of a brace, in C++ and in Rust."""

import re
from typing import NamedTuple

from samplecheck.analysis.changes.bodies import TOKEN

_SCOPE_WORDS = ("namespace", "class", "struct", "union", "mod", "impl", "trait")
_STATEMENTS = ("if", "else", "for", "while", "do", "switch", "try", "catch", "return", "match")
_TYPE_WORDS = frozenset(("char", "short", "int", "long", "float", "double", "bool", "signed", "unsigned"))
_NO_TYPES = frozenset(("const", "volatile", "struct", "class", "enum", "union", "typename", "register"))
_SPECIFIERS = frozenset(("static", "inline", "constexpr", "virtual", "explicit", "friend", "extern"))
_QUALIFIERS = ("const", "volatile", "&")
_DEPTHS = {"(": 1, "<": 1, "[": 1, ")": -1, ">": -1, "]": -1}
_NOISE = re.compile(r"\b(?:public|protected|private)\s*:(?!:)|\[\[.*?\]\]|__attribute__\s*\(\(.*?\)\)(?!\))")
_OPERATOR = re.compile(r"\boperator\s*(\(\s*\)|[^\w\s(]+)")
_MACRO = re.compile(r"[A-Z][A-Z0-9_]{3,}")
_ANONYMOUS = "(anonymous)"
_TEMPLATE = "<>"


class Identity(NamedTuple):
    """Two functions of one name have the same linkage name if these are equal."""

    scopes: tuple[str, ...]
    signature: tuple[tuple[str, ...], ...]


def identity(outer: list[str], head: str, word: str, is_rust: bool) -> Identity:
    """`outer` are the heads of the blocks around a function, and `word` is its name; a lambda has none."""
    names: dict[str, str] = {}
    scopes: list[str] = []
    for text in outer:
        tokens, parameters = _without_templates(text, names)
        if keyword := next((token for token in tokens if token in _SCOPE_WORDS and "(" not in tokens), None):
            scopes += _scope(keyword, tokens[tokens.index(keyword) + 1 :], parameters)
        elif (
            "(" in tokens[1:]
            and tokens[0] not in _STATEMENTS
            and not {"=", "["} & {*tokens[: tokens.index("(")]}
        ):
            name = tokens[tokens.index("(") - 1]
            around = _function(tokens, parameters, name, is_rust)
            scopes += [*around.scopes, f"{name}{around.signature}"]
    own = _function(*_without_templates(head, names), word, is_rust) if word else Identity((), ())
    return Identity((*scopes, *own.scopes), own.signature)


def _without_templates(text: str, names: dict[str, str]) -> tuple[list[str], list[list[list[str]]]]:
    """Also gives the parameters of each `template <...>`. Their names go into `names`, as mere numbers."""
    text = _OPERATOR.sub("operator", _NOISE.sub(" ", text)).replace("->", " to ").replace("::", " __ ")
    tokens, clauses = TOKEN.findall(text), []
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


def _function(tokens: list[str], clauses: list[list[list[str]]], word: str, is_rust: bool) -> Identity:
    at = next(
        (i for i, token in enumerate(tokens) if token == word and tokens[i + 1 : i + 2] in (["("], ["<"])),
        None,
    )
    at = tokens.index(word) if at is None and word in tokens else at
    if at is None or "(" not in tokens[at:]:
        return Identity((), ())
    parameters, rest = _split(tokens[tokens.index("(", at) + 1 :])
    if is_rust:
        types = (one[one.index(":") + 1 :] if ":" in one else one for one in parameters)
        return Identity((), tuple(map(tuple, filter(None, (*types, rest)))))
    scopes, before = _qualifiers(tokens[:at])
    signature = [one for one in map(_type, parameters) if one not in ([], ["void"])]
    signature.append([token for token in _before("to", _before(":", rest)) if token in _QUALIFIERS])
    # A clause that no class takes is the function's own, and then the result is part of the name.
    for clause in clauses[sum(scope.endswith(_TEMPLATE) for scope in scopes) :]:
        result = [token for token in before if token not in _SPECIFIERS and not _MACRO.fullmatch(token)]
        signature += [*clause, result, rest[rest.index("to") :] if "to" in rest else []]
    return Identity(tuple(scopes), tuple(map(tuple, signature)))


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
