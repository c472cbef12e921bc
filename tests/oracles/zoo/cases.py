"""Which programs are built with which compilers, flags, edits and forms of the profile."""

import os
from itertools import product
from typing import NamedTuple

from oracles.zoo.gcc import Gcc12, Gcc16
from oracles.zoo.llvm import Clang, Rustc
from oracles.zoo.sources import edits_of

GCC16 = os.environ.get("GCC16", "")
COMPILERS = {
    "clang19": Clang(19),
    "clang22": Clang(22),
    "gcc12": Gcc12("gcc-12", "g++-12"),
    "gcc16": Gcc16(GCC16, "g++".join(GCC16.rsplit("gcc", 1))),
    "rustc": Rustc(22),
}


class Flags(NamedTuple):
    """On top of -O2."""

    profiled: str
    release: str | None = None
    """If they differ from those of the profiled build."""
    md5: bool = False


_CLANG = "-g -fdebug-info-for-profiling"
_UNIQUE = f"{_CLANG} -funique-internal-linkage-names"
_RUSTC = "-Cdebuginfo=1 -Zdebug-info-for-profiling"
_V0 = f"{_RUSTC} -Csymbol-mangling-version=v0"
FLAGS = {
    "clang": {
        "O2": Flags(_CLANG),
        "O3": Flags(f"{_CLANG} -O3"),
        "to-O3": Flags(_CLANG, f"{_CLANG} -O3"),
        "md5": Flags(_CLANG, md5=True),
        "unique": Flags(_UNIQUE),
        "to-unique": Flags(_CLANG, _UNIQUE),
        "unique-md5": Flags(_UNIQUE, md5=True),
        "thin-lto": Flags(f"{_CLANG} -flto=thin"),
        "to-lto": Flags(_CLANG, f"{_CLANG} -flto"),
        "to-split": Flags(_CLANG, f"{_CLANG} -mllvm -hot-cold-split -fsplit-machine-functions"),
        "to-line-tables": Flags(_CLANG, "-gline-tables-only -fdebug-info-for-profiling"),
        "to-bare-line-tables": Flags(_CLANG, "-gline-tables-only"),
        "to-plain-g": Flags(_CLANG, "-g"),
    },
    "gcc": {
        "O2": Flags("-g"),
        "O3": Flags("-g -O3"),
        "to-O3": Flags("-g", "-g -O3"),
        "to-lto": Flags("-g", "-g -flto"),
        "to-g1": Flags("-g", "-g1"),
    },
    "rustc": {
        "legacy": Flags(f"{_RUSTC} -Zunstable-options -Csymbol-mangling-version=legacy"),
        "v0": Flags(_V0),
        "v0-to-O3": Flags(_V0, f"{_V0} -Copt-level=3"),
        "v0-to-new-version": Flags(_V0, f"{_V0} -Cmetadata=0.2.0"),
    },
}
_PROGRAM_FLAGS = {"stencil": ["-fopenmp"], "generator": ["-std=c++20"]}

_C_FAMILY = "packets wrappers vm parser opcodes plugins stencil clones queue lambdas generator"
# Compilers, flags, programs, and edits. "A-B" uses A's profile in B, and "*" is all of a program's edits.
_PLAN = [
    ("clang19 clang22 gcc12 gcc16", "O2", _C_FAMILY, "*"),
    ("clang19-clang22", "O2", _C_FAMILY, "none"),
    ("clang19-clang22", "to-O3", "packets queue", "none comment"),
    ("clang19 gcc12 gcc16", "O3", "packets lambdas", "none comment"),
    ("clang22 gcc12 gcc16", "to-O3", "vm queue", "none comment"),
    ("clang22", "md5", "queue lambdas", "none comment signature"),
    ("clang19 clang22", "unique unique-md5 to-unique", "plugins", "none new-file-name"),
    ("clang22", "unique unique-md5", "lambdas", "none new-lambda"),
    ("clang19 clang22", "thin-lto", "plugins", "none static-comment override-comment"),
    ("clang22 gcc12 gcc16", "to-lto", "plugins", "none static-comment"),
    ("clang19 clang22", "to-split", "packets vm", "none comment"),
    ("clang19", "to-line-tables to-bare-line-tables to-plain-g", "packets queue", "none comment"),
    ("gcc12 gcc16", "to-g1", "packets queue", "none comment"),
    ("rustc", "legacy v0", "words", "*"),
    ("rustc", "v0-to-O3 v0-to-new-version", "words", "none"),
]


class Case(NamedTuple):
    program: str
    compilers: str
    flags_name: str
    edit: str
    form: str
    """Of the profile: `full`, or `sparse` without records of count 0 and call targets."""

    @property
    def name(self):
        return "/".join(self)

    @property
    def profiling_compiler(self):
        return self.compilers.split("-")[0]

    @property
    def release_compiler(self):
        return self.compilers.split("-")[-1]

    @property
    def flags(self):
        return FLAGS[self.release_compiler.rstrip("0123456789")][self.flags_name]

    @property
    def profiled_flags(self):
        return [*self.flags.profiled.split(), *_PROGRAM_FLAGS.get(self.program, [])]

    @property
    def release_flags(self):
        return [*(self.flags.release or self.flags.profiled).split(), *_PROGRAM_FLAGS.get(self.program, [])]


def all_cases():
    """Those of GCC 16 too, whether or not it is installed."""
    cases = []
    for *columns, edits in _PLAN:
        for compilers, flags, program in product(*map(str.split, columns)):
            for edit in edits_of(program) if edits == "*" else edits.split():
                forms = ["full", "sparse"] if edits == "*" and edit != "lines-above" else ["full"]
                cases += [Case(program, compilers, flags, edit, form) for form in forms]
    return sorted(cases)


def available_cases():
    return [case for case in all_cases() if GCC16 or case.compilers != "gcc16"]
