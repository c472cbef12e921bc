"""Cuts a demangled name into words, punctuation and bracketed types."""

import re
from typing import Final

from librt.strings import isalnum
from librt.vecs import append, vec
from mypy_extensions import i32, i64, mypyc_attr

# An operator's brackets and spaces are part of its piece. `operator<<char>` is an instance of `operator<`.
_PIECE: Final = re.compile(
    r"operator(?:\(\)|<=>|<<=?(?![\w:])|>>=?|->\*?|[<>]=?| \w+)|\(anonymous namespace\)|\(\)|->| \(\.|\w+|.",
    re.DOTALL,
)
_ARGUMENTS: Final = "<...>"
_PARAMETERS: Final = "(...)"
_NO_PARAMETERS: Final = "()"


@mypyc_attr(acyclic=True)
class Pieces:
    """Those after the return type."""

    def __init__(self, demangled: str) -> None:
        pieces: list[str] = []
        # Where each starts, and then where the last one ends.
        bounds = vec[i64]([0])
        may_be_return_type = True
        characters = demangled.encode("ascii", "replace")  # one byte each, which compiled code reads faster
        end: i64 = 0
        while end < len(demangled):
            start = end
            piece = _piece_at(demangled, start)
            end += len(piece)
            if piece == "<" and (not pieces or demangled[end : end + len("impl ")] == "impl "):
                may_be_return_type = False  # Rust's `<Type as Trait>::method` says whose method it is.
            elif piece == "<" or piece == "(":
                piece, end = _ARGUMENTS if piece == "<" else _PARAMETERS, skip_brackets(characters, start)
            elif piece == " " and may_be_return_type:
                pieces, bounds = [], vec[i64]([end])
                continue
            elif piece == " (.":
                break  # the symbol's suffix
            may_be_return_type &= not _are_parameters(piece)
            pieces.append(piece)
            bounds = append(bounds, end)
        self.without_types = pieces
        self._demangled = demangled
        self._bounds = bounds

    def qualified_name(self) -> str:
        return self._demangled[self._bounds[0] : self._bounds[self._before_parameters()]]

    def components(self) -> list[str]:
        """The scopes and then the name itself, all without types."""
        pieces = self.without_types[: self._before_parameters()]
        bare = "".join([piece for piece in pieces if piece != _ARGUMENTS and not _are_parameters(piece)])
        return bare.rstrip(":").split("::")

    def _before_parameters(self) -> i64:
        """The parameters of the function around a lambda or a local class are part of its scope."""
        pieces = self.without_types
        for index in range(i64(len(pieces)) - 1, -1, -1):
            if pieces[index] == "::":
                break
            if _are_parameters(pieces[index]):
                return index
        return len(pieces)


def _are_parameters(piece: str) -> bool:
    return piece in (_PARAMETERS, _NO_PARAMETERS)


def _piece_at(text: str, start: i64) -> str:
    """The pattern takes several times as long, so it gets only the rare ones."""
    end = start
    while end < len(text) and (isalnum(i32(ord(text[end]))) or text[end] == "_"):
        end += 1
    if end > start and (word := text[start:end]) != "operator":
        return word
    if text[start] == "<":
        return "<"
    if text[start] == ":" and start + 1 < len(text) and text[start + 1] == ":":
        return "::"
    found = _PIECE.match(text, start)
    assert found
    return found[0]


def skip_brackets(text: bytes, start: i64) -> i64:
    """The index after the bracket that closes the `<` or `(` at `start`."""
    angles: i64 = 0
    parentheses: i64 = 0
    for index in range(start, i64(len(text))):
        character: i64 = text[index]
        if character > ord(">"):
            continue  # as every letter is
        if character == ord("("):
            parentheses += 1
        elif character == ord(")"):
            parentheses -= 1
        elif parentheses:
            continue  # where `<` and `>` may be comparisons
        elif character == ord("<"):
            angles += 1
        elif character == ord(">") and text[index - 1] != ord("-"):
            angles -= 1
        if angles <= 0 and parentheses <= 0:
            return index + 1
    return len(text)
