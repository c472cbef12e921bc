"""The coverage JSON of AMD's ROCm Systems Profiler, which was called Omnitrace before."""

import hashlib
import json
import re
from typing import Annotated

import msgspec

from samplecheck.errors import MalformedError
from samplecheck.files.text import decode_text
from samplecheck.model.address_profile import AddressProfile, Hit

_Number = Annotated[int, msgspec.Meta(ge=0)]

_LIMIT = 1 << 64  # msgspec takes no bound above 2^63
# A function's `source` ends in [file:line], and a block's in [{line,column}-{line,column}] or part of that.
_BLOCK = re.compile(r"\[\{[-\d,{}]*\]\s*$")


class _Detail(msgspec.Struct):
    address: _Number
    count: _Number
    function: str
    source: str


class _Covered(msgspec.Struct):
    addresses: set[_Number]


class _Possible(_Covered):
    functions: set[str]


class _Summary(msgspec.Struct):
    covered: _Covered
    possible: _Possible


class _Coverage(msgspec.Struct):
    details: list[_Detail]
    summary: _Summary


class _Root(msgspec.Struct):
    coverage: _Coverage


def read_rocprof(data: bytes, path: str) -> AddressProfile:
    coverage = _parse(data)
    covered, possible = coverage.summary.covered.addresses, coverage.summary.possible
    hits = [
        Hit(d.address, d.count, d.function, bool(_BLOCK.search(d.source[-64:]))) for d in coverage.details
    ]
    # The profiler writes details that differ only in their address once, so the sets know more addresses.
    unlisted = (covered | possible.addresses) - {hit.address for hit in hits}
    has_blocks = any(hit.is_block for hit in hits)
    hits += (Hit(address, int(address in covered), None, has_blocks) for address in unlisted)
    for hit in hits:
        if hit.address >= _LIMIT or hit.count >= _LIMIT:
            raise MalformedError("a number does not fit in 64 bits", f"address {hit.address}")
    functions = possible.functions | {hit.function for hit in hits if hit.function}
    hits.sort(key=lambda hit: hit.address)
    return AddressProfile(path, hashlib.sha256(data).hexdigest(), tuple(hits), frozenset(functions))


def _parse(data: bytes) -> _Coverage:
    """Unlike msgspec, `json` reads the NaN of an empty set, and names that are not UTF-8."""
    try:
        # `identify` has seen that the first key is the profiler's name.
        name, root = next(iter(json.loads(decode_text(data)).items()))
        return msgspec.convert(root, _Root).coverage
    except json.JSONDecodeError as error:
        raise MalformedError(f"this is not JSON: {error.msg}", f"line {error.lineno}") from None
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$")
        raise MalformedError(f"this is not coverage from rocprof-sys: {cause}", name + where[:-1]) from None
    except (ValueError, RecursionError):
        raise MalformedError("a number is too long, or the nesting too deep", "top level") from None
