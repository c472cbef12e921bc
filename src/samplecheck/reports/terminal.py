"""What all text for terminals and logs shares: colour, width and tables."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial

from samplecheck.results.check import Verdict
from samplecheck.results.text import printable

# What a long name can do without. The member in `lib.a(member.o)` is no parameter.
_SHORTER = (
    (re.compile(r"\((?![^()]*\.\w)[^()]*\)( const)?$"), "()"),
    (re.compile(r"(?:::)?<\.\.\.>|\[[^][]+\]|(?<=[\w>])<[\w\s:,*&]+>|\(\.\.\.\)(?: const)?(?=::)"), ""),
)
_SEPARATORS = ("::", "/")
# GitHub's runner obeys these in any log line, whichever format printed them.
_WORKFLOW_COMMAND = re.compile(r"^(\s*:):|(##)\[", re.MULTILINE)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_LINE_NUMBER = re.compile(r":\d{1,7}$")
_COLUMN_GAP = 2
_NARROWEST_COLUMN = 12
_fill = partial(textwrap.fill, break_on_hyphens=False)


class Colour(Enum):
    BOLD = "1"
    RED = "1;31"
    GREEN = "1;32"
    YELLOW = "1;33"
    MAGENTA = "1;35"
    CYAN = "1;36"


@dataclass(frozen=True, slots=True)
class View:
    """How to show a result. It never changes a figure."""

    top: int = 0
    """How many functions a list shows; 0 for all."""
    width: int = 120
    colour: bool = False
    is_short: bool = False
    """Nobody asked for `top` functions, so a report may show fewer, and less of each."""

    @property
    def limit(self) -> int | None:
        return self.top or None

    def paint(self, text: str, colour: Colour) -> str:
        return f"\x1b[{colour.value}m{text}\x1b[0m" if self.colour else text

    def wrap(self, text: str, first: str = "", rest: str = "") -> str:
        return _fill(printable(text), self.width, initial_indent=first, subsequent_indent=rest)

    def height(self, text: str) -> int:
        """The lines that it takes on a terminal, which breaks the long ones."""
        return sum(max(-(-len(line) // self.width), 1) for line in _COLOUR_CODE.sub("", text).splitlines())

    def clip(self, text: str) -> str:
        text = printable(text)
        return text if len(text) <= self.width else text[: self.width - len("...")] + "..."

    def table(
        self, headers: Sequence[str], rows: Iterable[Sequence[str]], align: str, shrink: Sequence[int] = ()
    ) -> str:
        """`align` has `l` or `r` for each column, or `w` for words, which are wrapped and never cut.

        The columns in `shrink` give way, widest first, to fit.
        """
        from tabulate import tabulate

        cells = [[printable(cell) for cell in row] for row in rows]
        # tabulate makes a column wider than its header.
        padded_headers = [header + " " * _COLUMN_GAP for header in headers]
        widths = [max(map(len, column)) for column in zip(padded_headers, *cells, strict=True)]
        room = self.width - _COLUMN_GAP * (len(widths) - 1)
        for column in shrink:
            widths[column] = min(widths[column], self.width)
        while shrink and sum(widths) > room:
            widest = max(shrink, key=widths.__getitem__)
            if widths[widest] <= _NARROWEST_COLUMN:
                break
            widths[widest] -= 1
        fits = [
            partial(_fill if side == "w" else shorten, width=width)
            for side, width in zip(align, widths, strict=True)
        ]
        return tabulate(
            [[fit(cell) for fit, cell in zip(fits, row, strict=True)] for row in cells],
            headers,
            disable_numparse=True,
            colalign=["right" if side == "r" else "left" for side in align] if cells else None,
        )


def shorten(text: str, width: int) -> str:
    """A function's own name says most, and then the scopes next to it. So does the end of a path."""
    for pattern, shorter in _SHORTER if len(text) > width else ():
        if len(text := pattern.sub(shorter, text)) <= width:
            return text
    if len(text) <= width:
        return text
    room = width - len("...")
    last = max(text.rfind(mark) + len(mark) if mark in text else 0 for mark in _SEPARATORS)
    if len(text) - last > room:
        line = "".join(_LINE_NUMBER.findall(text))
        return f"{text[last : last + room - len(line)]}...{line}" if len(text) - last > width else text[last:]
    # It is cut at a separator if that is possible, so that no piece of a word comes first.
    cuts = [at for mark in _SEPARATORS if (at := text.find(mark, len(text) - room)) >= 0]
    return "..." + text[min(cuts, default=last) :]


def inert(text: str) -> str:
    """Keep a name or a path from reading as a command to the CI system that logs it."""
    return _WORKFLOW_COMMAND.sub(lambda found: found[0][:-1] + f"\\x{ord(found[0][-1]):02x}", text)


_NO_GATE = "NO GATE"
_COLOURS = {"PASS": Colour.GREEN, "FAIL": Colour.RED, "UNKNOWN": Colour.YELLOW, _NO_GATE: Colour.BOLD}


def verdict_word(verdict: Verdict, is_gated: bool) -> str:
    """Without a threshold there is nothing to pass."""
    return verdict.upper() if is_gated or verdict is not Verdict.PASS else _NO_GATE


def verdict_lines(word: str, texts: list[str], view: View) -> str:
    indent = " " * len(f"{word}  ")
    lines = [view.wrap(line, indent, indent) for line in texts]
    return view.paint(word, _COLOURS[word]) + "\n".join(lines)[len(word) :]
