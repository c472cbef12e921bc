"""Go programs, each profiled by `runtime/pprof` and built by the real toolchain."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

from support.go import GO

from samplecheck.profiles.pprof import write_pprof
from samplecheck.profiles.reader import read_profile

# Each profile that `go build -pgo` has not seen yet makes it compile the standard library again.
IS_THOROUGH = bool(os.environ.get("SAMPLECHECK_GO_THOROUGH"))
_NUMBERS = count()
_HOT_CALLEE = re.compile(r"hot-node enabled increased budget=\d+ for func=(.+)")
_HOT_CALL = re.compile(r"hot-budget check allows inlining for call (.+) \(cost \d+\) at \S+ in function (.+)")


def go(*arguments, cwd=None, program=None, **variables):
    program = program or os.environ.get("GO") or shutil.which("go")
    assert program, "these tests need Go 1.22 or later, as `go` or in the variable GO"
    variables = os.environ | {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOPROXY": "off"} | variables
    done = subprocess.run(
        [program, *map(str, arguments)], cwd=cwd, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@cache
def goroot():
    return Path(go("env", "GOROOT").strip())


@dataclass
class Subject:
    folder: Path
    """For all that is written."""
    source: Path
    """Of the main package."""
    packages: list[Path]
    """The directories that edits may touch."""

    @property
    def profile(self):
        return self.folder / "default.pgo"

    def build(self, *flags, files=None, **variables):
        """`files` has the new text of some source files. Gives the program, and what the compiler printed."""
        output = self.folder / f"build-{next(_NUMBERS)}"
        replacements = {}
        for path, text in (files or {}).items():
            replacements[str(path)] = str(self.folder / f"edit-{next(_NUMBERS)}.go")
            Path(replacements[str(path)]).write_text(text)
        overlay = output.with_suffix(".json")
        overlay.write_text(json.dumps({"Replace": replacements}))
        common = ("-buildvcs=false", "-pgo=off", f"-overlay={overlay}")
        return output, go("build", *common, *flags, "-o", output, cwd=self.source, **variables)

    def hot_decisions(self, profile, files=None):
        """The program by `go build -pgo`, and the callees and calls that the compiler inlines as hot."""
        program, log = self.build(f"-pgo={profile}", "-gcflags=all=-d=pgodebug=1", files=files)
        return program, {(callee, "") for callee in _HOT_CALLEE.findall(log)} | set(_HOT_CALL.findall(log))


def ledger(folder, *, recorded=False):
    """Its run gives 200 samples, so luck decides which calls they show. The `recorded` ones never change."""
    source = shutil.copytree(GO / "original", folder / "source")
    packages = [source, source / "money"]
    subject = Subject(folder, source, packages)
    if recorded:
        stacks = read_profile(str(GO / "default.pgo")).stacks
        functions = {
            id: one._replace(file=one.file.replace("example.com/ledger", str(source)))
            for id, one in stacks.functions.items()
        }
        subject.profile.write_bytes(b"".join(write_pprof(replace(stacks, functions=functions))))
        return subject
    program, _ = subject.build("-tags=profiling")
    subject.profile.write_bytes(subprocess.run([program], capture_output=True, check=True).stdout)
    return subject


def checker(folder):
    packages = [goroot() / "src/go" / name for name in ("types", "parser", "scanner", "ast")]
    subject = Subject(folder, GO / "checker", packages)
    variables = os.environ | {"GOROOT": str(goroot()), "CGO_ENABLED": "0"}
    done = subprocess.run([subject.build()[0]], env=variables, capture_output=True, check=True)
    subject.profile.write_bytes(done.stdout)
    return subject


def gofmt(folder):
    sources = goroot() / "src"
    packages = [sources / name for name in ("go/printer", "go/scanner", "go/parser", "text/tabwriter")]
    subject = Subject(folder, sources / "cmd/gofmt", packages)
    program, _ = subject.build()
    inputs = [sources / name for name in ("net", "runtime", "crypto", "syscall")]
    subprocess.run([program, "-l", "-cpuprofile", subject.profile, *inputs], capture_output=True, check=False)
    return subject
