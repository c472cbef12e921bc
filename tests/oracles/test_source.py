"""Where a function starts and ends, by the reader of source and by the debug information of each compiler."""

import random
import re
import subprocess

import pytest
from oracles.golang.subjects import go
from support.misleading_sources import LANGUAGES, program

from samplecheck.analysis.changes.source import Source

TO_IR = {
    "cpp": ["clang++-19", "-w", "-g", "-S", "-emit-llvm", "-o", "-"],
    "rs": ["rustc", "-Awarnings", "-g", "--crate-type=lib", "--emit=llvm-ir=-"],
}


def compiled_extents(path):
    """Without optimisation, a function that has no result returns on the line of its closing brace."""
    if path.suffix == ".go":
        listing = go("tool", "compile", "-p=a", "-N", "-l", "-S", path, cwd=path.parent)
        found = re.findall(r"(?s):(\d+)\)\tTEXT\ta\.(f\d+)\(.*?:(\d+)\)\tRET", listing)
        return {name: (int(first), int(last)) for first, name, last in found}
    ir = subprocess.check_output([*TO_IR[path.suffix[1:]], path], text=True, cwd=path.parent)
    nodes = dict(re.findall(r"(?m)^(!\d+) = (.*)", ir))

    def line(node):
        return int(re.search(r"line: (\d+)", nodes[node])[1])

    found = re.findall(r"(?ms)^define [^\n]*!dbg (!\d+) \{.*?ret void, !dbg (!\d+)", ir)
    return {re.search(r'name: "(\w+)', nodes[own])[1]: (line(own), line(end)) for own, end in found}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_function_has_the_lines_that_its_compiler_gives_it(tmp_path, language):
    lines, names = program(language, random.Random(1), count=300)
    path = tmp_path / f"a.{language}"
    path.write_text("\n".join(lines) + "\n")
    source, extents = Source(path.name, lines), compiled_extents(path)
    for name in names:
        first, last = extents[name]
        assert source.defines(first, name)
        assert source.function_at(first).texts == lines[first - 1 : last]
