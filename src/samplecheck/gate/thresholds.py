"""Validation of what the user asks of the gate."""

from decimal import Decimal, InvalidOperation

from samplecheck.errors import SamplecheckError
from samplecheck.results.check import Thresholds
from samplecheck.results.findings import Metric, Rules

Percentage = int | float | str | Decimal

MAX_DECIMALS = 20


def parse_percentage(value: Percentage, name: str) -> Decimal:
    """A float means the decimal that it prints as."""
    try:
        number = Decimal(str(value).removesuffix("%"))
        if 0 <= number <= 100 and number == round(number, MAX_DECIMALS):
            return abs(number).normalize()
    except InvalidOperation:
        pass
    raise SamplecheckError(
        f"{name} cannot be '{value}'",
        remedy=f"give a number from 0 to 100 with at most {MAX_DECIMALS} decimals, such as 80 or 2.5",
    )


def make_thresholds(
    *,
    min_coverage: Percentage | None,
    metric: Metric | str,
    per_function: bool,
    max_drop: Percentage | None,
    has_baseline: bool,
    rules: Rules | str = Rules.DEFAULT,
    require_use: bool = False,
) -> Thresholds:
    """A gate that could never fail is refused."""
    if metric not in list(Metric):
        raise SamplecheckError(f"there is no metric '{metric}'", remedy=f"choose {' or '.join(Metric)}")
    if rules not in list(Rules):
        raise SamplecheckError(f"there are no rules '{rules}'", remedy=f"choose {' or '.join(Rules)}")
    if per_function and min_coverage is None:
        raise SamplecheckError("--per-function has no threshold to apply", remedy="add --min-coverage N")
    if max_drop is not None and not has_baseline:
        raise SamplecheckError(
            "--max-drop has nothing to compare with",
            remedy="add --baseline with the JSON report of an earlier check",
        )
    return Thresholds(
        min_coverage=None if min_coverage is None else parse_percentage(min_coverage, "--min-coverage"),
        metric=Metric(metric),
        rules=Rules(rules),
        per_function=per_function,
        require_use=require_use,
        max_drop=None if max_drop is None else parse_percentage(max_drop, "--max-drop"),
    )
