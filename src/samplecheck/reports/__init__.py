"""One renderer for each format. They print a finished result and decide nothing."""

from collections.abc import Iterable
from importlib import import_module

CHECK_FORMATS = ("table", "json", "markdown", "github", "junit", "sarif", "html")
FORMATS = {
    "check": CHECK_FORMATS,
    "diff": tuple(format for format in CHECK_FORMATS if format != "html"),
    "convert": ("table", "json"),
    "lock": ("table", "json"),
    "repair": ("table", "json", "markdown"),
    "explain": ("table", "json", "dot"),
    "reach": ("table", "json", "lcov", "rocprof-sys"),
    "inspect": ("table", "json"),
}
HTML_DETAILS = 50
"""How many functions an HTML report shows with their source and their blocks."""


def render(command: str, format: str, *arguments: object) -> Iterable[str]:
    """The text, or its pieces.

    Each command has a module, with a `render_FORMAT(result, view)` for each format. Those of `reach` also
    take the source. `check` must start quickly, so each of its formats is a module with a `render`.
    """
    name = format.replace("-", "_")
    is_check = command in ("check", "diff")
    module, function = (f"check.{name}", "render") if is_check else (command, f"render_{name}")
    report: Iterable[str] = getattr(import_module(f"{__name__}.{module}"), function)(*arguments)
    return report
