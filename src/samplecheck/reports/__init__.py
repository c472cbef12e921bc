"""One renderer for each format. They print a finished result and decide nothing."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

    from samplecheck.model.explanation import Explanation
    from samplecheck.model.reach import ReachResult
    from samplecheck.model.verdict import CheckResult
    from samplecheck.reports.reach.details import SourceLines
    from samplecheck.reports.terminal import View

CHECK_FORMATS = ("table", "json", "markdown", "github", "junit", "sarif", "html")
"""Each is a module of this package with a `render(result, view)`, imported when it is asked for.

It gives the text, or its pieces.
"""
EXPLAIN_FORMATS = ("table", "json", "dot")
"""The same, in the package `explain`."""
REACH_FORMATS = ("table", "json", "lcov", "rocprof-sys")
"""The same, in `reach`. These also take the source."""
HTML_DETAILS = 50
"""How many functions an HTML report shows with their source and their blocks."""


def render_check(format: str, result: "CheckResult", view: "View") -> "Iterable[str]":
    report: Iterable[str] = import_module(f"{__name__}.{format}").render(result, view)
    return report


def render_explanation(format: str, result: "Explanation", view: "View") -> str:
    report: str = import_module(f"{__name__}.explain.{format}").render(result, view)
    return report


def render_reach(
    format: str, result: "ReachResult", view: "View", source: "SourceLines | None"
) -> "Iterable[str]":
    report: Iterable[str] = import_module(f"{__name__}.reach.{format.replace('-', '_')}").render(
        result, view, source
    )
    return report
