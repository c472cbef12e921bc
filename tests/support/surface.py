"""What a release's user docs show of the command line, as one fact to a line.

It runs under any version: `python -m support.surface CHECKOUT` prints the facts of the one that is installed.
"""

import ast
import gzip
import json
import re
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from support.command import run
from support.fixtures import CALC, FIXTURES
from support.repository import Repository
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
    "check calc/profile.txt calc/bin/release calc/bin/shared.so",
    "check calc/profile.txt calc/bin/edited --since old --source-root {scratch}/repository",
    "check calc/profile.txt calc/bin/edited --patch calc/edited.patch",
    "check calc/profile.txt {scratch}/used --require-use",
    "check calc/profile.txt calc/bin/gcc-O2 --require-use",
    "check calc/profile.txt calc/bin/release --require-use",
    "check go/default.pgo go/bin/edited.xz --min-coverage 80",
    "check absent calc/bin/release",
    "check --no-such-flag",
    "diff calc/profile.txt --baseline calc/baseline-v1.json --patch calc/edited.patch",
    "diff calc/profile.txt --baseline calc/baseline-v1.json --patch calc/edited.patch --max-drop 2",
    "diff first/profile.txt --baseline calc/baseline-v1.json --patch calc/edited.patch",
    "repair calc/profile.txt calc/bin/edited -o {scratch}/out --include * --exclude main",
    "repair {scratch}/profile.gz calc/bin/edited -o {scratch}/out --min-coverage 99",
    "repair go/default.pgo go/bin/edited.xz -o {scratch}/out",
    "repair shapes/profile.txt calc/bin/release -o {scratch}/out",
    "explain calc/profile.txt calc/bin/edited --all --source-root calc/edited",
    "explain calc/profile.txt calc/ir/edited.ll --all",
    "explain calc/profile.txt calc/bin/edited peek",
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
# Users store these reports, so all their keys are held, whether or not the docs name them.
_STORED = ("check", "diff", "repair")
# The keys whose values are words that a program compares.
_CHOICES = ("verdict", "status", "outcome", "kind", "action", "evidence", "answer", "origin")
_JSON_TYPES = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}
_NOT_FOR_USERS = ("architecture.md", "development.md", "matcher.md")


def words(text):
    return set(re.findall(r"[\w-]+", text))


def shown_words(checkout):
    """The words that the user docs set as code."""
    pages = [checkout / "README.md", *checkout.glob("docs/*.md")]
    texts = (page.read_text() for page in pages if page.name not in _NOT_FOR_USERS)
    return words(" ".join(code for text in texts for _, code in re.findall(r"(`+)(.+?)\1", text, re.DOTALL)))


def command_facts(shown):
    group = typer.main.get_command(app)
    for name, command in {"samplecheck": group, **group.commands}.items():
        context = command.context_class(command, **group.context_settings)
        for option in command.get_params(context):
            if option.param_type_name == "argument":
                continue
            form = "a switch" if option.is_flag else "takes a value"
            choices = {choice.value for choice in option.shell_complete(context, "")}
            for flag in shown & {*option.opts, *option.secondary_opts}:
                yield f"command {name} {flag}: {form}"
                yield from (f"command {name} {flag}: accepts {choice}" for choice in shown & choices)
                if option.multiple:
                    yield f"command {name} {flag}: repeatable"
    yield from (f"setting {key}" for key in KEYS if shown & {key, f"--{key}"})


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


def run_facts(shown):
    """Exit statuses, and the keys of the JSON reports with their types."""
    with TemporaryDirectory() as scratch, chdir(FIXTURES):
        _write_inputs(Path(scratch))
        for line in RUNS:
            command, *arguments = (word.format(scratch=scratch) for word in line.split())
            done = run(command, *arguments, "--no-config", "--format", "json")
            yield f"exit {done.status}: {line}"
            if done.out:
                report = json.loads(done.out)
                path = f"json {command} {report.get('kind', '$')}"
                yield from _keys(path, report, None if command in _STORED else shown)


def _write_inputs(folder):
    (folder / "marked.txt").write_text("main:9:1\n 1: 9\n", "utf-8-sig")
    (folder / "profile.gz").write_bytes(gzip.compress(CALC.profile.read_bytes()))
    strays = [detail(address, 5, "main") for address in range(0, 1 << 14, 256)]
    (folder / "rocprof.json").write_text(document(strays))
    # A build that records the use of this profile, in the place of another flag of that length.
    flag = b"-fasynchronous-unwind-tables"
    used = CALC.build("gcc-O2").read_bytes().replace(flag, b"-fauto-profile=./profile.txt")
    (folder / "used").write_bytes(used)
    old, new = ({"calc.c": (CALC.source(name) / "calc.c").read_text()} for name in ("original", "edited"))
    Repository.create(folder / "repository", old).commit(new)


def _keys(path, value, shown):
    if value is None:
        return
    yield f"{path}: {_JSON_TYPES[type(value)]}"
    if isinstance(value, dict):
        for key, member in value.items():
            if shown is None or key in shown:
                yield from _keys(f"{path}.{key}", member, shown)
    elif isinstance(value, list):
        for item in value:
            yield from _keys(f"{path}[]", item, shown)
    elif path.rpartition(".")[2] in _CHOICES:
        yield f"{path}: can be {value}"


if __name__ == "__main__":
    checkout = Path(sys.argv[1])
    shown = shown_words(checkout)
    print("\n".join(sorted({*command_facts(shown), *code_facts(checkout), *run_facts(shown)})))
