"""A file as a lock keeps it, and its older lines as far as the newer source gives them back.

Each line has a fingerprint. One that the newer source still has is known by that. For one that is gone there
is a mask, which has what a change is judged by and nothing else: the brackets, branches and calls of a
statement, and the form of a declaration. All words in a mask are hashes.
"""

import lzma
import re
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property
from hashlib import sha256
from zlib import crc32

from samplecheck.analysis.changes.source import LONGEST_HEAD, WORD, Block, Source, plain_lines
from samplecheck.errors import MalformedError
from samplecheck.model.tables import decode_name, encode_name

# The fingerprints of a file of 64 MiB take less.
MAX_UNPACKED = 1 << 28
# A shorter macro is kept like a declaration, since it can be part of a name.
LONGEST_NAMING_MACRO = 60

LEFT_OUT_OF_A_LINE = re.compile(r"(?: gone[0-9a-f]{8})? = ")
"""What the stand-in for a line that is gone has in place of all that its mask lacks."""

_PACKING = {
    "format": lzma.FORMAT_RAW,
    "filters": [{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 22, "lc": 0, "pb": 0}],
}
_WORD_BITS = 0xFFFFFF
_LEFT_OUT = "`"
# Type arguments choose the instance of a template, and so a name.
_INSTANCE = re.compile(r"\b\w+(?:::)?<[\w\s:,*&<>]{0,200}>(?:\s*\w+)?")
_OF_A_STATEMENT = re.compile(
    rf"{_INSTANCE.pattern}|\w+(?=\s*\()|&&|[][{{}}()?;|\\]|\s+"
    r"|\b(?:if|else|for|while|do|case|match|static|return|range|go|defer)\b"
)
_DEFINE = re.compile(r"\s*#\s*define\s+\w+(?:\([^()]*\))?")
_BEFORE_A_BODY = re.compile(r"(?:[^{]*\{)*?[^{]*[)=][^{]*\{")
_SCOPE_AT_END = re.compile(r"\b(?:struct|class|union|enum|namespace|mod|impl|trait)\b[^)=]*$")
# A change is judged by these words, also where the newer source has none of them.
_KEYWORDS = """
    if ifdef ifndef elif else endif define undef include line pragma for while do case match return range
    namespace class struct union enum typedef using template typename static extern inline const constexpr
    operator void bool char short int long float double signed unsigned volatile C 0 1
    fn mod impl trait use type pub func go defer
"""


def digest_of(lines: list[str]) -> str:
    return sha256(encode_name("\n".join(lines))).hexdigest()[:32]


def fingerprints_of(plain: Iterable[str]) -> list[int]:
    """Spaces do not count, and a line without code has 0."""
    return [crc32("".join(line.split()).encode("utf-8", "surrogateescape")) for line in plain]


def pack(path: str, lines: list[str], starts: Collection[int]) -> str:
    """`starts` are the first lines of the file's profiled functions."""
    plain = plain_lines(path, lines)
    prints, records = fingerprints_of(plain), []
    source = Source(path, plain)
    profiled = _lines_of_functions(source, starts)
    body_of = cache(lambda block: _body_of(source, block, body_of))
    masks, line = _masks(source, plain, starts, body_of), 1
    while line <= len(plain):
        # One record stands for the inside of a function that has no samples, or of a table.
        body, end = body_of(source.block_at(line)), line
        while (
            body and body.line == line - 1 and end < len(plain) and body_of(source.block_at(end + 1)) == body
        ):
            end += 1
        is_cold = body and end > line and profiled.isdisjoint(range(source.first_line_of(body), end + 1))
        if is_cold and not any(map(_can_make_names, plain[line - 1 : end - 1])):
            records.append(f"+{end - line} {_run_print(prints[line - 1 : end - 1]):x}")
            line = end
        else:
            records.append(f"{prints[line - 1]:08x}{masks(line)}" if prints[line - 1] else "")
            line += 1
    return b64encode(lzma.compress(encode_name("\n".join(records)), **_PACKING)).decode()  # type: ignore[arg-type]


def _lines_of_functions(source: Source, starts: Collection[int]) -> set[int]:
    """Not every function has a head that shows its body, as in old C, so each is read to its end."""
    lines = set(starts)
    last = 0
    for start in sorted(starts):
        if start > last:
            last = start + len(source.function_at(start, LONGEST_HEAD).keys) - 1
            lines.update(range(start, last + 1))
    return lines


def _can_make_names(text: str) -> bool:
    return "#" in text or (">" in text and bool(_INSTANCE.search(text)))


def _body_of(source: Source, block: Block, known: Callable[[Block], Block | None]) -> Block | None:
    """The outermost block around this one that holds statements or values, and so declares nothing."""
    if block.outer is None:
        return None
    if outer := known(block.outer):
        return outer
    head = source.head_of(block)
    return block if (")" in head or "=" in head) and not _SCOPE_AT_END.search(head) else None


def _masks(
    source: Source, plain: list[str], starts: Collection[int], body_of: Callable[[Block], Block | None]
) -> Callable[[int], str]:
    hashed = cache(_hash)

    def mask(line: int) -> str:
        text = plain[line - 1]
        if line > 1 and plain[line - 2].endswith("\\") and not source.bare(line):
            shown = 0
        elif macro := _DEFINE.match(text):
            is_short = len(text) - macro.end() <= LONGEST_NAMING_MACRO and text[macro.end() - 1] != ")"
            shown = len(text) if is_short and ";" not in text else macro.end()
        elif text.lstrip().startswith("#") or line in starts or not body_of(source.block_at(line)):
            head = _BEFORE_A_BODY.match(text) if "{" in text and not _SCOPE_AT_END.search(text) else None
            shown = head.end() if head else len(text)
        else:
            shown = 0
        kept, done = [text[:shown]], shown
        for found in _OF_A_STATEMENT.finditer(text, shown):
            kept += _LEFT_OUT * (found.start() > done), found[0]
            done = found.end()
        short = re.sub(
            rf"{_LEFT_OUT}[\s{_LEFT_OUT}]+", _LEFT_OUT, "".join(kept) + _LEFT_OUT * (done < len(text))
        )
        return WORD.sub(lambda word: hashed(word[0]), short)

    return mask


def _hash(word: str) -> str:
    return f"{crc32(encode_name(word)) & _WORD_BITS:06x}"


def _run_print(prints: list[int]) -> int:
    return crc32(repr(prints).encode())


def unpack(packed: str) -> list[str]:
    try:
        decompressor = lzma.LZMADecompressor(**_PACKING)  # type: ignore[arg-type]
        data = decompressor.decompress(b64decode(packed), MAX_UNPACKED)
    except (ValueError, lzma.LZMAError):
        raise MalformedError("the fingerprints of a file cannot be unpacked", "") from None
    return decode_name(data).split("\n")


def prints_in(records: list[str]) -> set[int]:
    return {int(record[:8], 16) for record in records if record and record[0] != "+"}


class Restorer:
    """Gives the lines of a lock their text again, from all the files that have changed."""

    def __init__(self, files: dict[str, list[str]], words: Iterable[str]) -> None:
        """`files` are plain lines. `words` are more that the older source had, such as the profile's."""
        self._files, self._more = files, words
        self.prints = {path: fingerprints_of(lines) for path, lines in files.items()}
        self._texts: dict[int, str] = {}
        for path, lines in files.items():
            self._texts.update(zip(self.prints[path], lines, strict=True))

    def lines(self, records: list[str], path: str | None) -> tuple[list[str], list[int]]:
        """The older lines of a file that is now at `path`, and their fingerprints."""
        new, prints = (self._files[path], self.prints[path]) if path else ([], [])
        counts = Counter(prints)
        only = {one: index for index, one in enumerate(prints) if counts[one] == 1}
        lines: list[str] = []
        found: list[int] = []
        following = 0  # where the newer file has the next line, if nothing has changed around it
        for record in records:
            if record.startswith("+"):
                size, whole = record[1:].split()
                run = slice(following, following + int(size))
                is_same = _run_print(prints[run]) == int(whole, 16)
                lines += new[run] if is_same else [""] * int(size)
                found += prints[run] if is_same else [0] * int(size)
                following += int(size)
                continue
            own = int(record[:8], 16) if record else 0
            following = only.get(own, following)
            if following < len(prints) and prints[following] == own:
                lines.append(new[following])
            else:
                lines.append(self._texts.get(own) or self._stand_in(record) if own else "")
            found.append(own)
            following += 1
        return lines, found

    def _stand_in(self, record: str) -> str:
        """A word that nothing has any more looks like a macro, of which no change is taken for harmless."""
        text = WORD.sub(lambda word: self._words.get(word[0]) or f"GONE_{word[0].upper()}", record[8:])
        return text.replace(_LEFT_OUT, f" gone{record[:8]} = ", 1).replace(_LEFT_OUT, " = ")

    @cached_property
    def _words(self) -> dict[str, str]:
        # Most of a source's text repeats, and splitting is far quicker than a pattern.
        pieces = set("\n".join("\n".join(set(lines)) for lines in self._files.values()).split())
        words = (*sorted(set(WORD.findall(" ".join(pieces)))), *self._more, *_KEYWORDS.split())
        return {_hash(word): word for word in words}
