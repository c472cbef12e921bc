"""One renderer for each format. They print a finished result and decide nothing."""

from collections.abc import Iterable
from importlib import import_module

CHECK_FORMATS = ("table", "json", "markdown", "github", "junit", "sarif", "html")
DIFF_FORMATS = tuple(format for format in CHECK_FORMATS if format != "html")
REPAIR_FORMATS = ("table", "json", "markdown")
EXPLAIN_FORMATS = ("table", "json", "dot")
REACH_FORMATS = ("table", "json", "lcov", "rocprof-sys")
INSPECT_FORMATS = ("table", "json")
HTML_DETAILS = 50
"""How many functions an HTML report shows with their source and their blocks."""


def render(command: str, format: str, *arguments: object) -> Iterable[str]:
    """The text, or its pieces.

    Each format is a module in its command's package, with a `render(result, view)`. Those of `reach`
    also take the source. A module is imported only when it is asked for.
    """
    module = import_module(f"{__name__}.{command}.{format.replace('-', '_')}")
    report: Iterable[str] = module.render(*arguments)
    return report
