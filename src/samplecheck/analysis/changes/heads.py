"""What a function's head, and the heads around it, put into its linkage name.

A head is the text in front of a brace. Only what is known to stay out of a name is dropped from it.
"""

import re
from typing import NamedTuple

from samplecheck.analysis.changes.source import TOKEN, Source, squeezed

MARKS = re.compile(
    r'\b(?:static\b|extern\s*"C[^"]*"|(?:_*asm_*|_*abi_tag_*|target(?:_clones|_version)?|enable_if|cfg(?:_attr)?)'
    r'\s*\([^]{;]*?\)(?=\s*(?:[]){;]|$))|overloadable\b|no_mangle\b|(?:export_name|path)\s*=\s*"[^"]*")'
)
"""What changes a name, or whether there is a function at all, without being a type or a scope."""
MACRO = re.compile(r"\b_*[A-Z][A-Z0-9_]{2,}\b|#")
BUILT_IN = frozenset(
    ("void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned")
)
SPECIFIERS = ("inline", "constexpr", "virtual", "explicit", "override", "final", "noexcept")
"""The words of a head that never change a name."""

_SCOPE_WORDS = ("namespace", "class", "struct", "union", "mod", "impl", "trait")
_STATEMENTS = ("if", "else", "for", "while", "do", "switch", "try", "catch", "return", "match", "loop")
_NO_TYPES = ("struct", "class", "enum", "union", "typename", "register")
_SILENT = (*SPECIFIERS, "static", "extern", "{")
_QUALIFIERS = ("const", "volatile", "&")
_DEPTHS = {"(": 1, "<": 1, "[": 1, ")": -1, ">": -1, "]": -1}
_LABELS_AND_ATTRIBUTES = re.compile(
    r"\b(?:public|protected|private)\s*:(?!:)|\[\[.*?\]\]|#!?\[.*?\]|__attribute__\s*\(\(.*?\)\)(?!\))"
    r"|\bpub\b(?:\([\w :]*\))?"
)
_OPERATOR = re.compile(r"\boperator\s*(\(\s*\)|[^\w\s(]+)")

Tokens = tuple[str, ...]


class Type(NamedTuple):
    base: Tokens
    declarator: Tokens = ()
    """Such as `const *`."""


class Part(NamedTuple):
    """A scope or a function."""

    name: str
    parameters: tuple[Type, ...] = ()
    qualifiers: Tokens = ()
    rest: Tokens = ()
    """What else may be in the name, such as a result type or the parameters of a template."""

    def is_other_than(self, other: "Part") -> bool:
        """Whether two functions have other signatures, whatever their words stand for."""
        words = (
            *self.rest,
            *other.rest,
            *(token for one in self.parameters + other.parameters for token in one.base),
        )
        if "(" in words or any(map(MACRO.fullmatch, words)):
            return False
        return (len(self.parameters), self.qualifiers) != (len(other.parameters), other.qualifiers) or any(
            one != two and (one.base == two.base or BUILT_IN.issuperset(one.base + two.base))
            for one, two in zip(self.parameters, other.parameters, strict=True)
        )


class Naming(NamedTuple):
    """The name stays if this does, and if its words keep their meaning."""

    parts: tuple[Part, ...]
    """From the outermost scope to the function."""
    marks: frozenset[str]

    @property
    def names(self) -> list[str]:
        return [part.name for part in self.parts]

    @property
    def words(self) -> set[str]:
        types = (token for part in self.parts for one in part.parameters for token in one.base)
        return {*self.names, *types, *(token for part in self.parts for token in part.rest)}


def marks_of(text: str) -> frozenset[str]:
    return frozenset(map(squeezed, MARKS.findall(text)))


def naming_of(source: Source, line: int, word: str, with_scopes: bool, implied: str = "") -> Naming:
    """`word` is what the head calls the function. A lambda has none, nor has one that a macro makes.

    `implied` is a qualifier that makes no difference, such as `std::` after `using namespace std`.
    """
    heads = [
        source.head_of(block).replace(implied, "") for block in source.blocks_around(line) if with_scopes
    ]
    names: dict[str, str] = {}
    parts = [part for head in reversed(heads) for part in scope_of(head, source.language, names)]
    head = source.head_at(line, is_whole=bool(word)).replace(implied, "")
    parts += _function(*_without_templates(head, names), word, source.language)
    # Only a function outside a class gets another linkage from `static`.
    is_member = any(re.search(r"\b(?:class|struct|union)\b", one) for one in heads[:1])
    return Naming(tuple(parts), marks_of(" ".join([*heads, head])) - ({"static"} if is_member else set()))


def scope_of(head: str, language: str, names: dict[str, str]) -> list[Part]:
    """None for a block that is in no name, such as that of a loop."""
    tokens, clauses = _without_templates(head, names)
    lead = _before("(", tokens)
    keyword = next((token for token in lead if token in _SCOPE_WORDS), None)
    if keyword == "impl":
        return [Part(keyword, rest=tuple(tokens))]
    if keyword and (lead == tokens or lead[-1] == "alignas"):
        own = _before(":", tokens[tokens.index(keyword) + 1 :])
        words = [word for word in _before("<", own) if word.isidentifier() and word not in ("__", *_SILENT)]
        if keyword == "namespace":
            return [Part(word) for word in words or ["(anonymous)"]]
        return [Part(word, rest=(*clauses, *own[len(_before("<", own)) :])) for word in words[-1:]]
    if lead and lead != tokens and lead[0] not in _STATEMENTS and not {"=", "["} & {*lead}:
        return _function(tokens, clauses, lead[-1], language)
    return []


def _without_templates(text: str, names: dict[str, str]) -> tuple[list[str], list[str]]:
    """Also gives each `template <...>` as a word. The names of its parameters go into `names`, as numbers."""
    text = _LABELS_AND_ATTRIBUTES.sub(" ", text)
    text = _OPERATOR.sub(lambda found: f"{found[0].encode().hex()} operator", text)
    # `->` and `::` become words, so that they are not taken for a bracket or a colon.
    tokens = TOKEN.findall(text.replace("->", " to ").replace("::", " __ "))
    clauses: list[str] = []
    while "template" in tokens and tokens[(first := tokens.index("template") + 1) :][:1] == ["<"]:
        parameters, tokens = _split(tokens[first + 1 :])
        for parameter in parameters:
            if len(own := _before("=", parameter)) > 1 and own[-1].isidentifier():
                names[parameter.pop(len(own) - 1)] = f"T{len(names)}"
            clauses += ["typename" if token == "class" else names.get(token, token) for token in parameter]
        clauses.append(">")
    return [names.get(token, token) for token in tokens], clauses


def _function(tokens: list[str], clauses: list[str], word: str, language: str) -> list[Part]:
    places = [at for at, token in enumerate(tokens) if token == word]
    places = [at for at in places if tokens[at + 1 : at + 2] in (["("], ["<"])] or places
    if not places or "(" not in tokens[(at := places[0]) :]:
        return [Part(word, rest=(*clauses, *tokens))]
    opening = tokens.index("(", at)
    parameters, rest = _split(tokens[opening + 1 :])
    scopes, before = _qualifiers(tokens[:at])
    if language == "rs":
        types = [Type(tuple(one[one.index(":") + 1 :] if ":" in one else one)) for one in parameters]
    else:
        types, rest = list(map(_type, parameters)), _before(":", rest)
    qualifiers = [token for token in _before("(", _before("to", rest)) if token in _QUALIFIERS]
    result = [token for token in (*before, *rest) if token not in _SILENT]
    # Only a template has its result in its name, but a result such as `std::string` brings its ABI tag.
    if not clauses and language != "rs" and "(" not in result:
        result = [token for token in result if token not in (*BUILT_IN, *_QUALIFIERS, "*", "to")]
    types = [one for one in types if one not in (Type(()), Type(("void",)))]
    return [
        *scopes,
        Part(word, tuple(types), tuple(qualifiers), (*clauses, *tokens[at + 1 : opening], *result)),
    ]


def _qualifiers(tokens: list[str]) -> tuple[list[Part], list[str]]:
    """Takes `A::B<T>::` off the end."""
    scopes: list[Part] = []
    own = tokens[-1:] if tokens[-1:] == ["~"] or "".join(tokens[-1:])[:1].isdigit() else []
    tokens = tokens[: len(tokens) - len(own)]
    while len(tokens) > 1 and tokens[-1] == "__":
        tokens.pop()
        arguments: list[str] = []
        depth = 0
        while tokens and (depth or tokens[-1] == ">"):
            arguments.append(tokens.pop())
            depth -= _DEPTHS.get(arguments[-1], 0)
        scopes[:0] = [Part(tokens.pop(), rest=tuple(arguments))] if tokens else []
    return scopes, tokens + own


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
    # A comparison in a default value leaves a bracket open, and then nothing is told apart.
    return [[]], ["(", *tokens]


def _type(parameter: list[str]) -> Type:
    """Without the parameter's name and its default value, and in one spelling."""
    tokens = [token for token in _before("=", parameter) if token not in _NO_TYPES]
    if tokens[-1:] == ["]"] and tokens.count("[") == 1 and "(" not in tokens and tokens.index("[") > 1:
        name = tokens.index("[") - 1
        tokens = [*tokens[:name], "*", tokens[name]] if tokens[name] not in BUILT_IN else tokens
    words = [token for token in tokens if token.isidentifier() and token not in _QUALIFIERS]
    is_named = len(words) > 1 and tokens[-1] == words[-1] and tokens[-2] != "__"
    if is_named and tokens[-1] not in BUILT_IN and not re.fullmatch(r"_[_A-Z]\w*\d|_Complex", tokens[-1]):
        tokens.pop()
    end = len(tokens)
    while end and tokens[end - 1] in (*_QUALIFIERS, "*"):
        end -= 1
    first = next((at for at, token in enumerate(tokens[:end]) if token not in _QUALIFIERS), 0)
    base, declarator = tokens[first:end], " ".join(tokens[:first] + tokens[end:])
    if BUILT_IN.issuperset(base) and base:
        base = sorted(one for one in base if one != "int" and (one != "signed" or "char" in base)) or ["int"]
    # A qualifier counts only in what is pointed to.
    return Type(
        tuple(base),
        tuple(re.sub(r"[\w ]*$", "", declarator.replace("volatile const", "const volatile")).split()),
    )


def _before(token: str, tokens: list[str]) -> list[str]:
    return tokens[: (*tokens, token).index(token)]
