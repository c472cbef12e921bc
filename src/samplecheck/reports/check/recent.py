"""What the formats say about the functions that run hot and that the profile does not foresee."""

from fractions import Fraction
from heapq import nlargest
from typing import NamedTuple

from samplecheck.model.diagnostics import Diagnostic
from samplecheck.reports import wording
from samplecheck.results.check import CheckResult
from samplecheck.results.recent import FEWEST_SAMPLES, Advice, RecentFunction
from samplecheck.results.text import percent_share

TITLE = "Hot, and not foreseen"
HEADERS = ("Function", "Source", "Profile", "Recent", "Unforeseen", "Why")
RULE = Diagnostic(
    "not-foreseen",
    "code runs hot that the compiler, given this profile, does not take for hot",
    "follow the advice: repair the profile where code has drifted, and else collect a new one",
)
_NOTABLE_PERCENT = 1
_MOST_DRAWN = 15


class Row(NamedTuple):
    name: str
    file: str | None
    line: int | None
    function: RecentFunction

    @property
    def place(self) -> str:
        return wording.place(self.file, self.line)

    @property
    def shares(self) -> list[str]:
        one = self.function
        return [percent_share(share) for share in (one.in_profile, one.in_recent, one.unforeseen)]

    @property
    def finding(self) -> str:
        why = self.function.explanation
        return f"{self.name}: {self.shares[-1]} of recent samples not foreseen; {why}"


def _rows(result: CheckResult, functions: list[RecentFunction]) -> list[Row]:
    return [Row(wording.short_name(one.name), wording.path(result, one), one.line, one) for one in functions]


def rows(result: CheckResult, limit: int | None) -> list[Row]:
    """Every recording has a few samples in cold code. They are listed only if there is nothing worse."""
    if not (recent := result.recent) or recent.samples < FEWEST_SAMPLES:
        return []
    notable = [one for one in recent.functions if one.unforeseen >= _NOTABLE_PERCENT]
    if not notable and recent.advice is not Advice.KEEP:
        notable = [one for one in recent.functions if one.unforeseen]
    return _rows(result, notable[:limit])


def drawn(result: CheckResult) -> tuple[list[Row], Fraction]:
    """The functions that are hottest on either side, and the share that a whole bar stands for."""

    def heat(function: RecentFunction) -> Fraction:
        return max(function.in_profile, function.in_recent)

    hottest = nlargest(_MOST_DRAWN, result.recent.functions if result.recent else (), heat)
    ordered = sorted(hottest, key=lambda function: -function.in_recent)
    return _rows(result, ordered), max([Fraction(1), *map(heat, hottest)])


def advice(result: CheckResult) -> list[str]:
    """No line, or one."""
    return [f"Advice: {result.recent.remedy}."] if result.recent else []
