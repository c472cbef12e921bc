"""The coverage JSON of AMD's ROCm Systems Profiler, which was called Omnitrace before."""

import hashlib
import json
import re
from typing import Any, TypeVar

from samplecheck.errors import MalformedError
from samplecheck.files.text import decode_text
from samplecheck.model.address_profile import AddressProfile, Hit

_T = TypeVar("_T")

_ROOTS = ("rocprofsys", "omnitrace")
_LIMIT = 1 << 64
_KINDS = {dict: "an object", list: "a list", str: "a string", int: "a whole number from 0 to 2^64 - 1"}
# A function's `source` ends in [file:line], and a block's in [{line,column}-{line,column}] or part of that.
_BLOCK = re.compile(r"\[\{[-\d,{}]*\]\s*$")


def read_rocprof(data: bytes, path: str) -> AddressProfile:
    document = _parse(data)
    root = next((key for key in _ROOTS if key in document), _ROOTS[0])
    coverage = _member(_member(document, root, dict, ""), "coverage", dict, root)
    where = f"{root}.coverage"
    hits = [
        _hit(_typed(detail, dict, place), place)
        for index, detail in enumerate(_member(coverage, "details", list, where))
        for place in [f"{where}.details[{index}]"]
    ]
    summary = _member(coverage, "summary", dict, where)
    where += ".summary"
    covered = _set(summary, "covered", "addresses", int, where)
    possible = _set(summary, "possible", "addresses", int, where)
    # The profiler writes details that differ only in their address once, so the sets know more addresses.
    unlisted = (covered | possible) - {hit.address for hit in hits}
    has_blocks = any(hit.is_block for hit in hits)
    hits += (Hit(address, int(address in covered), None, has_blocks) for address in unlisted)
    functions = _set(summary, "possible", "functions", str, where) | {h.function for h in hits if h.function}
    hits.sort(key=lambda hit: hit.address)
    return AddressProfile(path, hashlib.sha256(data).hexdigest(), tuple(hits), frozenset(functions))


def _parse(data: bytes) -> dict[str, Any]:
    """Python reads the NaN that the profiler writes for an empty set."""
    try:
        return _typed(json.loads(decode_text(data)), dict, "top level")
    except json.JSONDecodeError as error:
        raise MalformedError(f"this is not JSON: {error.msg}", f"line {error.lineno}") from None
    except (ValueError, RecursionError):
        raise MalformedError("a number is too long, or the nesting too deep", "top level") from None


def _hit(detail: dict[str, Any], where: str) -> Hit:
    return Hit(
        _member(detail, "address", int, where),
        _member(detail, "count", int, where),
        _member(detail, "function", str, where),
        bool(_BLOCK.search(_member(detail, "source", str, where)[-64:])),
    )


def _set(summary: dict[str, Any], part: str, key: str, kind: type[_T], where: str) -> set[_T]:
    items = _member(_member(summary, part, dict, where), key, list, f"{where}.{part}")
    place = f"{where}.{part}.{key}[]"
    return {_typed(item, kind, place) for item in items}


def _member(owner: dict[str, Any], key: str, kind: type[_T], where: str) -> _T:
    if key not in owner:
        raise MalformedError(
            f'there is no "{key}", as coverage from rocprof-sys has it', where or "top level"
        )
    return _typed(owner[key], kind, f"{where}.{key}" if where else key)


def _typed(value: Any, kind: type[_T], where: str) -> _T:
    if type(value) is not kind or (isinstance(value, int) and not 0 <= value < _LIMIT):
        raise MalformedError(f"this is not {_KINDS[kind]}", where)
    return value
