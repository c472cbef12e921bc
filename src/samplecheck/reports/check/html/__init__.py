"""One page that needs nothing else: the verdict, every function, and the source and blocks of the worst."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from samplecheck.reports import wording
from samplecheck.reports.check.html import detail, functions
from samplecheck.reports.terminal import View
from samplecheck.results.check import CheckResult
from samplecheck.results.findings import Outcome
from samplecheck.results.percent import percent_text, share_text
from samplecheck.results.text import counted, printable
from samplecheck.version import __version__

_STYLES = ("page.css", "detail.css")
_SCRIPTS = ("layers.js", "folds.js", "graph.js", "listing.js", "detail.js", "table.js", "page.js")


def render(result: CheckResult, view: View) -> str:
    environment = Environment(
        loader=FunctionLoader(_read),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        wording=wording,
        address=functions.address,
        graph=detail.graph,
        listing=detail.listing,
        outcomes=list(Outcome),
        counted=counted,
        percent=percent_text,
        share=share_text,
        version=__version__,
    )
    script = "\n".join(['"use strict";', *map(_read, _SCRIPTS)])
    return environment.get_template("page.html").render(
        result=result,
        table=functions.table(result),
        style=Markup("\n".join(map(_read, _STYLES))),
        script=Markup(script),
        script_digest=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _visible(value: object) -> object:
    """Every value that a template prints passes through here, before it is escaped."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
