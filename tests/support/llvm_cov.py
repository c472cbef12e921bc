"""What `llvm-cov` says about a program. Run as a module, it records that for the fixtures."""

import json
import subprocess
import tempfile
from pathlib import Path

from support.fixtures import FIXTURES

INSTRUMENTED = FIXTURES / "instrumented"
RECORDED = INSTRUMENTED / "llvm-cov-22.json"

# A target, its profile and its architecture.
CASES = [
    ("tally", "tally.profdata", None),
    ("tally.covmapping", "tally.proftext", None),
    ("extended", "tally-14.profdata", None),
    *((f"sum-v{version}", f"sum-v{version}.proftext", None) for version in range(1, 6)),
    ("sum-v1-powerpc", "sum-v1.proftext", None),
    *((f"sum-{name}.o", "sum.profdata", None) for name in ("i386", "powerpc", "s390x", "mcdc")),
    ("sum-v6.o", "sum-14.profdata", None),
    ("sum-old.covmapping", "sum-14.profdata", None),
    ("sum.dylib", "sum.profdata", None),
    *(("sum-universal.o", "sum.profdata", arch) for arch in ("i386", "x86_64", "arm64")),
]


def ask(target, profile, arch=None, version=22):
    """The regions and branches of each function, and the count of each line of each file."""
    with tempfile.TemporaryDirectory() as folder:
        indexed = Path(folder, "indexed")
        subprocess.run([f"llvm-profdata-{version}", "merge", profile, "-o", indexed], check=True)
        command = [f"llvm-cov-{version}", "export", target, "-instr-profile", indexed]
        command += [f"-arch={arch}"] if arch else []
        export, lcov = (
            subprocess.run([*command, f"-format={name}"], check=True, capture_output=True, text=True).stdout
            for name in ("text", "lcov")
        )
    functions = {
        _name(function): {key: function[key] for key in ("regions", "branches")}
        for function in json.loads(export)["data"][0]["functions"]
    }
    return {"functions": functions, "lines": lines_of(lcov)}


def _name(function):
    """llvm-cov leaves the file out of some local names."""
    return f"{Path(function['filenames'][0]).name} {function['name'].rpartition(':')[2]}"


def lines_of(lcov):
    """The `DA:` lines by the base name of their file."""
    files = {}
    for line in lcov.splitlines():
        if line.startswith("SF:"):
            lines = files.setdefault(Path(line[3:]).name, [])
        elif line.startswith("DA:"):
            lines.append(line)
    return files


def recorded(target, arch=None):
    return json.loads(RECORDED.read_text())[f"{target} {arch or ''}".strip()]


if __name__ == "__main__":
    answers = (
        f'"{target}{" " + arch if arch else ""}": '
        + json.dumps(ask(INSTRUMENTED / "bin" / target, INSTRUMENTED / profile, arch), separators=(",", ":"))
        for target, profile, arch in CASES
    )
    RECORDED.write_text("{\n" + ",\n".join(answers) + "\n}\n")
