"""One page that needs nothing else: the verdict, every function, and the source and blocks of the worst."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from samplecheck.reports import wording
from samplecheck.reports.check.html import functions, graph, source
from samplecheck.reports.terminal import View
from samplecheck.results.check import CheckResult
from samplecheck.results.findings import Outcome
from samplecheck.results.percent import percent_text, share_text
from samplecheck.results.text import counted, printable
from samplecheck.version import __version__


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
        graph=graph,
        source=source,
        outcomes=list(Outcome),
        counted=counted,
        percent=percent_text,
        share=share_text,
        version=__version__,
    )
    script = _read("page.js")
    return environment.get_template("page.html").render(
        result=result,
        table=functions.table(result),
        style=Markup(_read("page.css")),
        script=Markup(script),
        script_digest=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _visible(value: object) -> object:
    """Every value that a template prints passes through here, before it is escaped."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
