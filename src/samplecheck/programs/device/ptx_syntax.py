"""Cuts PTX text into its statements."""

import re
from collections.abc import Iterator

from samplecheck.errors import MalformedError

NAME = r"[A-Za-z_$%][\w$.]*+"
STRING = r'"(?:[^"\\\n]|\\.)*+"'
COMMENT = r"//[^\n]*+|/\*(?s:.*?)\*/"

# In a function's header, only a pragma has a semicolon of its own.
_UP_TO_PRAGMA = rf"(?:\.(?!pragma\b)|[^.;{{/]++|{COMMENT})*+"
_STATEMENT = re.compile(
    rf"""(?:\s++|{COMMENT})*+(?:
      (?P<loc>\.loc\s[^\n]*+)
    | (?P<directive>(?:\.(?:file|version|target|address_size)\s|@@DWARF)[^\n]*+)
    | (?P<section>\.section\s++(?P<section_name>[\w.]++)\s*+\{{(?P<data>(?:[^}};/]++|{COMMENT})*+)\}})
    | (?P<open>\{{) | (?P<close>\}})
    | (?P<label>{NAME})\s*+:(?!:)
    | (?P<function>(?:\.(?:visible|weak|extern)\s++)*+\.(?:entry|func)\b
        {_UP_TO_PRAGMA}(?:\.pragma\s++{STRING}\s*+;{_UP_TO_PRAGMA}){{0,8}}+[;{{])
    | (?P<other>(?:[.@a-z](?:[^;"/]++|{STRING}|{COMMENT}|/(?!\*))*+)?;)
    | (?P<end>\Z)
    | (?P<foreign>[^\n]{{1,40}})
    )""",
    re.VERBOSE | re.ASCII,
)
# The last branch keeps the search linear where a string holds `/*`.
_COMMENT = re.compile(rf"{COMMENT}|/\*(?s:.*)")


def statements(text: str) -> Iterator[re.Match[str]]:
    """`lastgroup` says what each is. A `function` is a header that ends in `{`, or in `;` without a body."""
    position = 0
    while (found := _STATEMENT.match(text, position)) and found.lastgroup != "end":
        if found.lastgroup == "foreign":
            raise malformed(found, f"{found['foreign'].strip()!r} starts no complete PTX statement")
        yield found
        position = found.end()


def without_comments(text: str) -> str:
    return _COMMENT.sub(" ", text) if "/" in text else text


def malformed(statement: re.Match[str], cause: str) -> MalformedError:
    line = statement.string.count("\n", 0, statement.start(statement.lastgroup or 0)) + 1
    return MalformedError(cause, f"line {line}")
