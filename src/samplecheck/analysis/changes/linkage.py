"""Whether a change gives a function another linkage name, as far as the source alone can tell."""

import re
from functools import lru_cache
from posixpath import splitext

from samplecheck.analysis.changes.bodies import CALLED_NAME, TOKEN, has_word, source_word
from samplecheck.analysis.changes.function import FunctionChange
from samplecheck.analysis.changes.versions import FileVersions
from samplecheck.model.changes import Side
from samplecheck.model.names.demangling import scopes
from samplecheck.model.names.suffixes import unique_suffix

_SCOPE = re.compile(r"\b(?:namespace|class|struct|union|mod|impl)\s+(\w+)|\b(\w+)::")
_UNITS = (".c", ".cc", ".cpp", ".cxx", ".cu")
_TYPE_WORDS = frozenset(("char", "short", "int", "long", "float", "double", "bool", "signed", "unsigned"))
_NO_TYPES = frozenset(("const", "volatile", "struct", "class", "enum", "union", "typename", "register"))
_QUALIFIERS = ("const", "volatile", "&")
_DEPTHS = {"(": 1, "<": 1, "[": 1, ")": -1, ">": -1, "]": -1}


def renaming(name: str, change: FunctionChange) -> str | None:
    """How the function's name changes, in a sentence, or None if it stays."""
    old, new = change.old, change.new
    if old.place.path != new.place.path and unique_suffix(name) and splitext(old.place.path)[1] in _UNITS:
        return "its file has another path, and so its name has another `.__uniq` suffix"
    gone = _scopes_gone(old.file) if name.startswith(("_ZN", "_R")) else None
    for scope in sorted(gone & scopes(name)) if gone else ():
        if new.file is old.file or not any(has_word(line, scope) for line in new.file.whole(Side.NEW)):
            return f"{scope} has another name, which is part of this function's"
    if not change.is_touched(_SIGNATURE_LINES) or not (word := source_word(name) or _operator(name)):
        return None
    before, after = change.before.signature(), change.after.signature()
    if has_word(before, word) and not has_word(after, word):
        return f"it is called {(CALLED_NAME.findall(after) or ['otherwise'])[0]} now"
    is_rust = old.place.path.endswith(".rs")
    if name.startswith("_Z") and _types(before, word, is_rust) != _types(after, word, is_rust):
        return "its parameters changed, and they are part of its linkage name"
    return None


_SIGNATURE_LINES = 16


def _operator(name: str) -> str:
    return "operator" if name.startswith("_Z") and not name.startswith("_ZZ") else ""


@lru_cache(maxsize=64)
def _scopes_gone(file: FileVersions) -> frozenset[str]:
    """The namespaces and classes that removed lines name, and that the newer file does not."""
    removed = {"".join(found) for _, text in file.changed_lines(Side.OLD) for found in _SCOPE.findall(text)}
    text = "\n".join(file.whole(Side.NEW) or (text for _, text in file.changed_lines(Side.NEW)))
    has_end = bool(file.whole(Side.NEW)) or any(added.lines for _, added in file.hunks)
    return frozenset(removed - set(re.findall(r"\w+", text))) if removed and has_end else frozenset()


def _types(signature: str, word: str, is_rust: bool) -> list[list[str]]:
    """The type of each parameter, and then what follows them, without what mangling leaves out."""
    tokens = TOKEN.findall(signature.replace("->", " to ").replace("operator()", "operator"))
    tokens = tokens[tokens.index(word) :] if word in tokens else []
    tokens = tokens[tokens.index("(") + 1 :] if "(" in tokens else []
    parameters: list[list[str]] = [[]]
    depth = 0
    for index, token in enumerate(tokens):
        if token == ")" and depth <= 0:
            rest = tokens[index + 1 :]
            rest = rest[: rest.index(":")] if ":" in rest and not is_rust else rest
            found = [_rust_type(one) if is_rust else _type(one) for one in parameters]
            return [
                *(one for one in found if one not in ([], ["void"])),
                rest if is_rust else _qualifiers(rest),
            ]
        if token == "," and depth <= 0:
            parameters.append([])
        else:
            depth += _DEPTHS.get(token, 0)
            parameters[-1].append(token)
    return parameters


def _qualifiers(tokens: list[str]) -> list[str]:
    return [token for token in tokens[: (*tokens, "to").index("to")] if token in _QUALIFIERS]


def _type(parameter: list[str]) -> list[str]:
    tokens = parameter[: (*parameter, "=").index("=")]
    if "[" in tokens[1:]:
        name = tokens.index("[", 1) - 1
        tokens = [*tokens[:name], "*", tokens[name]]
    words = [token for token in tokens if token.isidentifier() and token not in _NO_TYPES]
    if len(words) > 1 and tokens[-1] == words[-1] and tokens[-1] not in _TYPE_WORDS and tokens[-2] != ":":
        tokens.pop()
    # `const` counts only in what is pointed to, and then on either side of the type.
    last = max((index for index, token in enumerate(tokens) if token in "*&>"), default=0)
    return sorted(token for index, token in enumerate(tokens) if token != "const" or index < last)


def _rust_type(parameter: list[str]) -> list[str]:
    return parameter[parameter.index(":") + 1 :] if ":" in parameter else parameter
