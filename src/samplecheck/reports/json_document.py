"""What the JSON reports of all commands share."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any

from samplecheck.results.check import SCHEMA_VERSION, Scope
from samplecheck.results.findings import Inputs, Outcome, Range, Tally
from samplecheck.results.text import decimal_text
from samplecheck.version import __version__

PLACES = 2

Json = dict[str, Any]
# An escaped backslash, a surrogate pair, or the lone surrogate that stands for a byte that is not UTF-8.
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud...|\\udc(..)")


@dataclass(frozen=True, slots=True)
class Encoded:
    """A list whose items are already in JSON."""

    items: Iterable[str]


def members_of(value: Any) -> Json:
    """A dataclass is written as an object of its fields, so their names are keys of the reports."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


def named(value: object, *names: str) -> Json:
    """The attributes of these names, as members."""
    return {name: getattr(value, name) for name in names}


encode = json.JSONEncoder(check_circular=False, allow_nan=False, default=members_of).encode


def document(members: Mapping[str, Any]) -> Iterator[str]:
    """A report of any command, in pieces, since it may not fit in memory.

    Each member gets a line, and so does each item of a list or an iterator.
    That keeps reports easy to grep and to diff, and `indent=` would leave the fast encoder.
    """
    return map(_without_surrogates, _parts({"samplecheck_version": __version__, **members}))


def _parts(members: Mapping[str, Any]) -> Iterator[str]:
    yield f'{{\n  "schema_version": {SCHEMA_VERSION}'
    for key, value in members.items():
        yield f',\n  "{key}": '
        if isinstance(value, list | Iterator):
            value = Encoded(map(encode, value))
        if isinstance(value, Encoded):
            opening = "["
            for item in value.items:
                yield f"{opening}\n    {item}"
                opening = ","
            yield "[]" if opening == "[" else "\n  ]"
        else:
            yield encode(value)
    yield "\n}\n"


def _without_surrogates(text: str) -> str:
    if "\\" not in text or "\\udc" not in text:  # one character is far quicker to look for
        return text
    # Strict parsers refuse lone surrogates, so such bytes are spelled as `valid_text` does.
    return _ESCAPE.sub(lambda found: f"\\\\x{found[1]}" if found[1] else found[0], text)


def inputs(read: Inputs) -> Json:
    return {"profile": {"path": read.profile, "digest": read.profile_digest}, **targets(read.targets)}


def targets(paths: Iterable[str]) -> Json:
    return {"targets": [{"path": path} for path in paths]}


def tally(counts: Tally) -> dict[str, int]:
    return named(counts, "total", *Outcome)


def span(found: Range | None, places: int) -> list[float] | None:
    """Both ends round down, as every percentage does."""
    return [float(decimal_text(end, places)) for end in found] if found else None


def threshold(value: Decimal | None) -> float | None:
    return None if value is None else float(value)


def scope(chosen: Scope) -> dict[str, Any]:
    return {
        "include": chosen.include,
        "exclude": chosen.exclude,
        "left_out": {
            "functions": chosen.functions_left_out,
            "samples": chosen.samples_left_out,
            "records": chosen.records_left_out,
        },
    }
