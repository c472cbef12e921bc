"""Equivalences between fragments of mangled names, as in Clang's `-fprofile-remapping-file`.

LLVM compares parse trees. The demangler has already expanded every substitution, so comparing
the tokens of demangled names gives the same answers without a second parser.
"""

import re
from collections.abc import Iterable

from samplecheck.model.names.demangling import display_name
from samplecheck.model.names.mangling import structor_variants

Tokens = tuple[str | int, ...]
"""Words and punctuation. A number stands for any fragment of one class of equivalent ones."""

# What makes a whole mangled name of each kind of fragment, and what the demangler then says first.
_WRAPPERS = {
    "name": ("_ZGV", "guard variable for "),
    "type": ("_ZTS", "typeinfo name for "),
    "encoding": ("_Z", ""),
}
KINDS = tuple(_WRAPPERS)

_TOKEN = re.compile(
    r"""(?: (?:unsigned|signed)\ (?:long\ long|\w+) | long\ (?:long|double)
        # These have manglings of their own, in which LLVM does not see the namespace.
        | (?<!::)std::(?:allocator|basic_string|string|[io]stream|iostream) )\b
    | \(anonymous\ namespace\) | \[abi:\w+\] | [\w$]+ | :: | \S""",
    re.VERBOSE,
)
_STRUCTOR_TAG = re.compile(r"\[abi:([CD]\d)\]")
_TAGGED_STRUCTOR = re.compile(r"(?<=::)~?[\w$]*" + _STRUCTOR_TAG.pattern)
_QUALIFIERS = ("const", "volatile", "&")


def parse_fragment(kind: str, fragment: str) -> Tokens | None:
    """None if `fragment` is no mangling of that kind."""
    if kind == "name" and fragment.startswith("S"):
        if fragment == "St":
            return ("std",)
        kind = "type"
    prefix, words = _WRAPPERS[kind]
    text = _demangle(prefix + fragment)
    # The demangler takes whatever follows a dot or an at sign for a suffix.
    if text == prefix + fragment or "." in fragment or "@" in fragment:
        return None
    return tuple(_TOKEN.findall(text.removeprefix(words)))


class Remapping:
    def __init__(self, path: str, pairs: Iterable[tuple[Tokens, Tokens]]) -> None:
        self.path = path
        self._classes: dict[Tokens, int] = {}
        # For each token, the lengths of the fragments that end with it.
        self._lengths: dict[str | int, set[int]] = {}
        self._close(list(pairs))

    def canonical(self, name: str) -> Tokens:
        """Equal for two names if and only if they are equivalent."""
        if name.startswith("_Z") and (text := _demangle(name)) != name:
            return self._reduce(tuple(_TOKEN.findall(text)))
        return self._reduce((name,))

    def _close(self, pairs: list[tuple[Tokens, Tokens]]) -> None:
        """One fragment may contain another, so learning a class changes how the others read."""
        from networkx.utils import UnionFind

        lines = UnionFind(range(len(pairs)))
        is_settled = False
        while not is_settled:
            is_settled = True
            for line, pair in enumerate(pairs):
                for fragment in pair:
                    reduced = self._reduce(fragment)
                    known = reduced[0] if len(reduced) == 1 else None
                    if not isinstance(known, int):
                        self._classes[reduced] = line
                        self._lengths.setdefault(reduced[-1], set()).add(len(reduced))
                        is_settled = False
                    elif lines[known] != lines[line]:
                        lines.union(known, line)
                        is_settled = False
            self._classes = {
                tuple(lines[token] if isinstance(token, int) else token for token in fragment): lines[line]
                for fragment, line in self._classes.items()
            }
            for fragment in self._classes:
                self._lengths.setdefault(fragment[-1], set()).add(len(fragment))

    def _reduce(self, tokens: Tokens) -> Tokens:
        """Replace fragments with their classes, from the inside out."""
        if self._lengths.keys().isdisjoint(tokens):
            return tokens
        stack: list[str | int] = []
        for token, following in zip(tokens, (*tokens[1:], ""), strict=True):
            stack.append(token)
            # A const method is not its non-const twin with something added.
            if token != ")" or following not in _QUALIFIERS:
                while stack[-1] in self._lengths and self._reduce_top(stack):
                    pass
        return tuple(stack)

    def _reduce_top(self, stack: list[str | int]) -> bool:
        for length in self._lengths[stack[-1]]:
            found = self._classes.get(tuple(stack[-length:]))
            # An identifier is the same in any scope, but `a::b` is no part of `x::a::b`.
            if found is not None and (length == 1 or stack[-length - 1 : -length] != ["::"]):
                stack[-length:] = [found]
                return True
        return False


def _demangle(name: str) -> str:
    """With constructors and destructors spelled `C1`, `D0` and so on.

    The demangler would name them after their class, which may be remapped, and hide the variant.
    """
    plain = text = display_name(name)
    if plain == name:
        return name
    for digit in reversed(structor_variants(name)):
        tagged = f"{name[: digit + 1]}B2{name[digit - 1 :]}"
        attempt = display_name(tagged)
        if _STRUCTOR_TAG.sub("", attempt) == plain:  # or else the match was part of an identifier
            name, text = tagged, attempt
    return text if text is plain else _TAGGED_STRUCTOR.sub(r"\1", text)
