"""Decodes the JSON report of an earlier check. Keys that the gate does not need may come and go."""

from typing import Annotated, Any, Generic, TypeVar

import msgspec

from samplecheck.errors import SamplecheckError
from samplecheck.results.check import SCHEMA_VERSION
from samplecheck.results.findings import Shift, Status

REMEDY = "write the baseline with `samplecheck --no-config --format json --output FILE PROFILE TARGET`"

Count = Annotated[int, msgspec.Meta(ge=0)]


class StoredTally(msgspec.Struct, frozen=True, gc=False):
    total: Count
    matched: Count
    shifted: Count
    wrong_callee: Count
    renamed: Count
    missing: Count
    unjudged: Count


class Loss(msgspec.Struct, gc=False):
    name: str
    lost_samples: Count


class StoredFunction(Loss, gc=False):
    display_name: str
    file: str | None
    line: Count | None
    samples: StoredTally
    records: StoredTally
    status: Status
    hot: bool
    explanation: str | None
    drift_line: Count | None
    shifts: tuple[Shift, ...]
    successor: str | None
    approximate: bool
    cause: str | None


class _Profile(msgspec.Struct):
    digest: str


class _LeftOut(msgspec.Struct):
    functions: Count = 0
    samples: Count = 0
    records: Count = 0


class _Scope(msgspec.Struct):
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    left_out: _LeftOut = msgspec.field(default_factory=_LeftOut)


class _Summary(msgspec.Struct):
    samples: StoredTally
    records: StoredTally


class _Versioned(msgspec.Struct):
    schema_version: Count


F = TypeVar("F", bound=Loss)


class StoredReport(_Versioned, Generic[F]):
    verdict: str
    profile: _Profile
    gate: dict[str, Any]
    scope: _Scope
    summary: _Summary
    functions: list[F]
    prediction: bool = False


def decode_report(path: str, text: str | bytes, function: type[F]) -> StoredReport[F]:
    """`function` says how much of each function to decode."""
    try:
        try:
            report: StoredReport[F] = msgspec.json.decode(text, type=StoredReport[function])  # type: ignore[valid-type]
        except msgspec.ValidationError:
            # A later version may have another shape.
            _require_version(path, msgspec.json.decode(text, type=_Versioned))
            raise
    except msgspec.ValidationError as error:
        raise no_report(path, str(error)) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        cause = f"the baseline is not JSON, or is cut off: {str(error).removeprefix('JSON is malformed: ')}"
        raise SamplecheckError(cause, remedy=REMEDY, path=path) from None
    _require_version(path, report)
    return report


def _require_version(path: str, report: _Versioned) -> None:
    if report.schema_version != SCHEMA_VERSION:
        raise SamplecheckError(
            f"the baseline has schema version {report.schema_version}, "
            f"and this samplecheck reads version {SCHEMA_VERSION}",
            remedy=f"upgrade samplecheck, or {REMEDY}",
            path=path,
        )


def no_report(path: str, cause: str) -> SamplecheckError:
    cause = f"the baseline is not a report of `samplecheck check`: {cause}"
    return SamplecheckError(cause, remedy=REMEDY, path=path)
