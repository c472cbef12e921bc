"""Programs and profiles that are sketched in the test, beside its assertion."""

import re

from samplecheck.analysis.findings.assess import assess
from samplecheck.analysis.matching.matcher import match
from samplecheck.model.location import pack
from samplecheck.model.program import ANY_CALLEE, Program
from samplecheck.model.targets import SourceFile
from samplecheck.profiles.llvm_text.read import read_text

FUNCTION_SPACING = 100_000


def sketch_program(functions, traits=0):
    """`{"f": "0 1 2>g 3.1=h 4>*"}`: f has code at these keys, calls g, has h inlined, and calls indirectly.

    Discriminators are written as a profile has them. `"f@12"` starts at line 12 of the file.
    """
    program = Program()
    for index, (label, sites) in enumerate(functions.items()):
        name, _, line = label.partition("@")
        start = int(line) if line else 10 + index * FUNCTION_SPACING
        function = program.add_function(program.names.add(name), start, SourceFile("a.c", ""), traits)
        for site in sites.split():
            offset, base, kind, callee = re.fullmatch(r"(\d+)(?:\.(\d+))?(?:([>=])(.+))?", site).groups()
            location = pack(int(offset), 2 * int(base or 0))
            program.add_site(function, location)
            if kind:
                row = ANY_CALLEE if callee == "*" else program.names.add(callee)
                program.add_call(function, location, row, kind == "=")
    return program


def sketch_profile(text):
    return read_text(text.lstrip("\n").encode(), "sketch.txt")


def judge(profile_text, program):
    """The findings, and the functions in them by name."""
    if isinstance(program, dict):
        program = sketch_program(program)
    findings = assess(match(sketch_profile(profile_text), program))
    return findings, {function.name: function for function in findings.functions}


def codes(findings):
    return [diagnostic.code for diagnostic in findings.diagnostics]
