"""Builds with Clang and rustc, and reads from their remarks which counts they applied to which lines."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import PurePath

from oracles.zoo.marks import landings
from oracles.zoo.profiles import as_text, parse_text
from oracles.zoo.sources import Place
from oracles.zoo.truth import Applied
from support.sampling import run_profgen
from support.synthetic import tool

_YAML_PLACE = r"DebugLoc: +\{ File: '?(?P<file>[^',]+)'?,\s+Line: (?P<line>\d+),"
_CLANG_APPLIED = re.compile(rf"(?s)Name: +AppliedSamples\n{_YAML_PLACE}.*?NumSamples: +'(?P<count>\d+)'")
_CLANG_INLINED = re.compile(rf"(?s)Name: +Inlined\n{_YAML_PLACE}.*?Callee: +'?(?P<callee>[^'\n]+)")
_RUSTC_PLACE = r"(?m)^note: .*?(?P<file>\S+):(?P<line>\d+):\d+"
_RUSTC_APPLIED = re.compile(rf"{_RUSTC_PLACE}.*: Applied (?P<count>\d+) samples")
_RUSTC_INLINED = re.compile(rf"{_RUSTC_PLACE}.*: '(?P<callee>[^']+)' inlined into")


@dataclass(frozen=True)
class _Llvm:
    version: int
    """Of the LLVM tools that make its profiles."""

    def collect(self, binary, stacks, executed, calls):
        text = binary.with_name("collected.txt")
        run_profgen(binary, executed, calls, text, self.version)
        return parse_text(text.read_text())

    def write_profile(self, folder, profile, md5):
        (folder / "profile.txt").write_text(as_text(profile))
        if not md5:
            return "profile.txt"
        merge = [f"llvm-profdata-{self.version}", "merge", "--sample", "--extbinary", "--use-md5"]
        tool(*merge, "profile.txt", "-o", "profile.afdo", cwd=folder)
        return "profile.afdo"


class Clang(_Llvm):
    def build(self, folder, units, flags):
        driver = f"clang++-{self.version}" if units[0].endswith(".cpp") else f"clang-{self.version}"
        command = [driver, "-O2", f"-ffile-prefix-map={folder}=.", *flags]
        tool(*command, "-c", *units, cwd=folder)
        # Debian installs one release of the OpenMP runtime at a time, and it serves both compilers.
        link = ["-l:libomp.so.5" if flag == "-fopenmp" else flag for flag in command]
        link += [f"-fuse-ld=lld-{self.version}", "-Wl,--as-needed,--threads=1"]
        tool(*link, *(PurePath(unit).with_suffix(".o") for unit in units), "-o", "app", cwd=folder)

    def release(self, folder, units, flags, profile_file, profile, meanings):
        remarks = ["-fsave-optimization-record", "-foptimization-record-passes=sample-profile-i(mpl|nline)"]
        self.build(folder, units, [*flags, f"-fprofile-sample-use={profile_file}", *remarks])
        text = "".join(path.read_text() for path in folder.glob("*.yaml"))
        return _applied(text, _CLANG_APPLIED, _CLANG_INLINED, meanings)


class Rustc(_Llvm):
    def build(self, folder, units, flags):
        command = ["rustc", *units, "--edition=2021", "-Copt-level=2", "-Cpanic=abort", "-Ccodegen-units=1"]
        command += [f"--remap-path-prefix={folder}=.", *flags, "-o", "app"]
        unstable = os.environ | {"RUSTC_BOOTSTRAP": "1"}
        done = subprocess.run(command, cwd=folder, env=unstable, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    def release(self, folder, units, flags, profile_file, profile, meanings):
        use = [f"-Zprofile-sample-use={profile_file}", "-Cremark=sample-profile-impl sample-profile-inline"]
        text = self.build(folder, units, [*flags, *use])
        return _applied(text, _RUSTC_APPLIED, _RUSTC_INLINED, meanings)


def _applied(text, applied, inlined, meanings):
    reports = ((int(remark["count"]), {_place(remark)}) for remark in applied.finditer(text))
    inlinees = frozenset((remark["callee"], _place(remark)) for remark in inlined.finditer(text))
    return Applied(landings(reports, meanings), inlinees)


def _place(remark):
    return Place(PurePath(remark["file"]).name, int(remark["line"]))
