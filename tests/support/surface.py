"""What users of a release can rely on, as one fact to a line. A later version must keep every line.

It runs under any version: `python -m support.surface CHECKOUT` prints the facts of the one that is installed.
"""

import ast
import inspect
import json
import re
import sys
import typing
from contextlib import chdir
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory
from types import NoneType, UnionType

import typer
from support.command import run
from support.fixtures import FIXTURES
from support.rocprof import detail, document

import samplecheck
from samplecheck.cli.app import app
from samplecheck.cli.config import KEYS

# Between them, these give every exit status and every key of the JSON reports.
RUNS = (
    "check calc/profile.txt calc/bin/release",
    "check calc/profile.txt calc/bin/edited --min-coverage 99 --per-function --include * --exclude main",
    "check calc/profile.txt calc/bin/edited --min-coverage 99 --exit-zero",
    "check calc/profile.txt calc/bin/swapped --baseline calc/baseline-v1.json --max-drop 0",
    "check calc/profile.txt calc/ir/edited.ll --rules llvm",
    "check calc/profile.txt calc/bin/release --include nothing",
    "check absent calc/bin/release",
    "check --no-such-flag",
    "explain calc/profile.txt calc/bin/edited --all --source-root calc/edited",
    "explain calc/profile.txt calc/ir/edited.ll --all",
    "explain {scratch}/marked.txt calc/bin/stripped --all",
    "explain {scratch}/marked.txt calc/bin/release --all",
    "explain calc/profile.txt calc/bin/release no_such_function",
    "reach reach/profile.afdo reach/bin/extended --min-reach 100 --details --source-root calc/original",
    "reach calc/profile.txt calc/ir/edited.ll --details",
    "reach instrumented/sycl.profdata instrumented/bin/sycl",
    "reach {scratch}/rocprof.json calc/bin/release",
    "reach calc/profile.txt calc/bin/release --include nothing",
    "inspect calc/profile.txt",
    "inspect {scratch}/marked.txt",
    "inspect calc/bin/release",
    "inspect shapes/ways/clang-dwp/target",
    "inspect instrumented/bin/tally",
    "inspect kernel/bin/two.fatbin",
    "inspect first/sum.c",
    "inspect absent",
)
_JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
}
_PROTOCOLS = ("__iter__", "__len__", "__getitem__")


def library_facts(names):
    """Types outside `names` may be renamed, so each goes by its path from a type or function in `names`."""
    public = {name: getattr(samplecheck, name) for name in names if name in samplecheck.__all__}
    walk = _Walk({value: name for name, value in public.items()})
    for name, value in public.items():
        yield f"name {name}"
        if inspect.isclass(value):
            yield from walk.members(name, value, ())
        elif callable(value):
            yield from walk.function(name, value, ())
    for attribute in vars(samplecheck.SamplecheckError("", remedy="")):
        yield f"api SamplecheckError.{attribute}: set by the constructor"


class _Walk:
    def __init__(self, public):
        self._public = public
        # For annotations whose import is under TYPE_CHECKING.
        modules = [module for name, module in sys.modules.items() if name.startswith("samplecheck.")]
        self._names = {name: value for module in modules for name, value in vars(module).items()}

    def members(self, path, cls, above):
        if cls in above:
            return
        above = (*above, cls)
        for base in (str, tuple, Exception):
            if issubclass(cls, base):
                yield f"api {path} derives from {base.__name__}"
        if issubclass(cls, Enum):
            yield from (f"api {path} has the member {member.name} = {member.value!r}" for member in cls)
        elif not any(name.startswith("_") for name in inspect.signature(cls).parameters):
            yield from _parameters(f"{path} constructor", inspect.signature(cls).parameters.values())
        for owner in filter(_is_ours, cls.__mro__):
            for name, hint in self._hints(owner).items():
                if not name.startswith("_"):
                    yield from self._value(f"{path}.{name}", hint, above)
            for name, member in vars(owner).items():
                if name.startswith("_") and name not in _PROTOCOLS:
                    continue
                if isinstance(member, property):
                    yield from self._value(f"{path}.{name}", self._hints(member.fget)["return"], above)
                elif inspect.isfunction(member):
                    yield from self.function(f"{path}.{name}", member, above)

    def function(self, path, function, above):
        parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
        yield from _parameters(f"{path}()", parameters)
        yield f"api {path}() requires ({', '.join(p.name for p in parameters if p.default is p.empty)})"
        yield from self._value(f"{path}()", self._hints(function)["return"], above)

    def _value(self, path, hint, above):
        yield f"api {path}: {self._spelled(hint)}"
        yield from self._inside(path, hint, above)

    def _inside(self, path, hint, above):
        for argument in typing.get_args(hint):
            yield from self._inside(path if _is_union(hint) else f"{path}[]", argument, above)
        if _is_ours(hint) and hint not in self._public:
            yield from self.members(path, hint, above)

    def _spelled(self, hint):
        arguments = [self._spelled(argument) for argument in typing.get_args(hint)]
        if _is_union(hint):
            return " | ".join(arguments)
        if arguments:
            return f"{hint.__name__}[{', '.join(arguments)}]"
        if _is_ours(hint):
            return self._public.get(hint, "enum" if issubclass(hint, Enum) else "object")
        return {NoneType: "None", ...: "..."}.get(hint) or hint.__name__

    def _hints(self, owner):
        names = self._names | vars(sys.modules[owner.__module__])
        return typing.get_type_hints(owner, names, names)


def _is_ours(hint):
    return inspect.isclass(hint) and hint.__module__.startswith("samplecheck.")


def _is_union(hint):
    return typing.get_origin(hint) in (UnionType, typing.Union)


def _parameters(owner, parameters):
    """No caller can tell the order of keyword-only parameters, so a new one may go between them."""
    for position, p in enumerate(parameters, 1):
        place = "" if p.kind is p.KEYWORD_ONLY else f" {position}"
        default = "" if p.default is p.empty else f", default {_plain(p.default)!r}"
        yield f"api {owner} takes {p.name}: {p.kind.description}{place}{default}"


def _plain(value):
    return value.value if isinstance(value, Enum) else value


def command_facts():
    group = typer.main.get_command(app)
    for name, command in {"samplecheck": group, **group.commands}.items():
        context = command.context_class(command, **group.context_settings)
        parameters = command.get_params(context)
        arguments = [p for p in parameters if p.param_type_name == "argument"]
        yield f"command {name} requires {sum(p.required for p in parameters)} values"
        for position, p in enumerate(arguments, 1):
            yield f"command {name} argument {position}: {p.metavar}{', repeatable' * (p.nargs == -1)}"
        for p in (p for p in parameters if p not in arguments):
            form = "switch" if p.is_flag else "repeatable value" if p.multiple else "value"
            for flag in (*p.opts, *p.secondary_opts):
                yield f"command {name} {flag}: {form}, default {_plain(p.default)!r}"
            for choice in p.shell_complete(context, ""):
                if choice.value:
                    yield f"command {name} {p.opts[0]} accepts {choice.value}"
    yield from (f"setting {key}" for key in KEYS)


def code_facts(checkout):
    """The codes of diagnostics and reasons: those that the manual lists and the source spells."""
    manual = (checkout / "docs/diagnostics.md").read_text()
    listed = re.findall(r"`([a-z-]+)`", "".join(re.findall(r"^\|[^|]*", manual, re.MULTILINE)))
    spelled = {
        node.value
        for file in Path(samplecheck.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant)
    }
    return (f"code {code}" for code in listed if code in spelled)


def run_facts():
    """Exit statuses, and the keys of the JSON reports with their types."""
    with TemporaryDirectory() as scratch, chdir(FIXTURES):
        Path(scratch, "marked.txt").write_text("main:9:1\n 1: 9\n", "utf-8-sig")
        strays = [detail(address, 5, "main") for address in range(0, 1 << 14, 256)]
        Path(scratch, "rocprof.json").write_text(document(strays))
        for line in RUNS:
            words = [word.format(scratch=scratch) for word in line.split()]
            done = run(*words, "--no-config", "--format", "json")
            yield f"exit {done.status}: {line}"
            if done.out:
                report = json.loads(done.out)
                yield from _keys(f"json {words[0]} {report.get('kind', '$')}", report)


def _keys(path, value):
    yield f"{path}: {_JSON_TYPES[type(value)]}"
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _keys(f"{path}.{key}", member)
    elif isinstance(value, list):
        for item in value:
            yield from _keys(f"{path}[]", item)


def facts(checkout, names):
    return {*library_facts(names), *command_facts(), *code_facts(checkout), *run_facts()}


if __name__ == "__main__":
    print("\n".join(sorted(facts(Path(sys.argv[1]), samplecheck.__all__))))
