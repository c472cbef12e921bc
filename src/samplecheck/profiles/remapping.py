"""Reads a file in the format of Clang's `-fprofile-remapping-file`."""

from samplecheck.errors import SamplecheckError
from samplecheck.files.load import read_whole
from samplecheck.files.text import decode_text
from samplecheck.model.names.remapping import KINDS, Remapping, Tokens, parse_fragment

MAX_SIZE = 4 << 20
MAX_FRAGMENT_LENGTH = 8192

_FORMAT = "write each line as `name`, `type` or `encoding` and two mangled fragments, as in `name 3old 3new`"
_EXAMPLES = {
    "name": "`3foo` for foo, or `N2ns3fooE` for ns::foo",
    "type": "`i` for int, or `PK3Foo` for const Foo *",
    "encoding": "`3fooi` for foo(int), or `3foo` for a C function",
}
_SMALLER_FRAGMENTS = "remap namespaces and types, not each function that uses them"
_QUOTED_LENGTH = 60


def read_remapping(path: str) -> Remapping:
    data = read_whole(path, "the remapping file", "check the path and its permissions", MAX_SIZE + 1)
    if len(data) > MAX_SIZE:
        cause = f"the remapping file exceeds {MAX_SIZE >> 20} MiB"
        raise SamplecheckError(cause, remedy=_SMALLER_FRAGMENTS, path=path)
    pairs = []
    for number, words in enumerate(map(str.split, decode_text(data, "replace").splitlines()), 1):
        if words and not words[0].startswith("#"):
            pairs.append(_parse_line(words, path, f"line {number}"))
    return Remapping(path, pairs)


def _parse_line(words: list[str], path: str, position: str) -> tuple[Tokens, Tokens]:
    def error(cause: str, remedy: str) -> SamplecheckError:
        return SamplecheckError(cause, remedy=remedy, path=path, position=position)

    kind = words[0]
    if len(words) != 3:
        has_comment = any(word.startswith("#") for word in words)
        raise error(
            f"expected a kind and two fragments, found `{' '.join(words)[:_QUOTED_LENGTH]}`",
            "put the comment on a line of its own" if has_comment else _FORMAT,
        )
    if kind not in KINDS:
        raise error(f"`{kind[:_QUOTED_LENGTH]}` is no kind of fragment", _FORMAT)

    def parse(fragment: str) -> Tokens:
        if len(fragment) > MAX_FRAGMENT_LENGTH:
            raise error(f"a fragment exceeds {MAX_FRAGMENT_LENGTH} characters", _SMALLER_FRAGMENTS)
        tokens = parse_fragment(kind, fragment)
        if tokens:
            return tokens
        raise error(
            f"`{fragment[:_QUOTED_LENGTH]}` is not a mangled {kind}",
            "for a whole symbol, use `encoding` and leave out the `_Z`"
            if fragment.startswith("_Z")
            else f"write it as the Itanium ABI mangles it: {_EXAMPLES[kind]}",
        )

    return parse(words[1]), parse(words[2])
