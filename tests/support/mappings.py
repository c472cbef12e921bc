"""Our reading of a coverage mapping, in the shape that `support.llvm_cov` gives to LLVM's."""

import hashlib
import struct
import subprocess
from pathlib import Path

from support.llvm_cov import lines_of
from support.profile_files import uleb

import samplecheck
from samplecheck.analysis.matching.matcher import match
from samplecheck.analysis.reach.regions import ExactCounts
from samplecheck.files.sources import Sources
from samplecheck.model.coverage_mapping import BRANCH, MCDC_BRANCH
from samplecheck.model.names.mangling import name_hash, without_file
from samplecheck.profiles.reader import read_profile
from samplecheck.programs.coverage_mapping.reader import read_mappings
from samplecheck.programs.options import ReadOptions
from samplecheck.reports.reach import render_lcov


def read(target, arch=None):
    return read_mappings([str(target)], ReadOptions(arch=arch), Sources(".", {}))


def answer(target, profile, arch=None):
    program = read(target, arch)
    exact = ExactCounts([match(read_profile(str(profile)), program)])
    functions = {}
    for function in program.instrumentation.functions:
        mapping = function.decode()
        count = exact.evaluate(function, mapping).count
        regions, branches = [], []
        for r in mapping.regions:
            place, rest = [r.line, r.column, r.end_line, r.end_column], [r.file, r.expanded_file, r.kind]
            # llvm-cov leaves out the branch of a constant condition, which has no counter.
            if r.kind in (BRANCH, MCDC_BRANCH) and (r.counter or r.false_counter):
                branches.append([*place, count(r.counter), count(r.false_counter), *rest])
            elif r.kind < BRANCH:
                regions.append([*place, count(r.counter), *rest])
        name = f"{Path(mapping.files[0].path).name} {without_file(function.name)}"
        functions[name] = {"regions": regions, "branches": branches}
    return {"functions": functions, "lines": lcov_lines(target, profile, arch)}


def lcov_lines(target, profile, arch=None):
    result = samplecheck.reach(profile, target, arch=arch)
    return lines_of("".join(render_lcov(result, None, None)))


def container(folder, functions, *, files=("a.c",), version=5, names=None):
    """Write LLVM's testing container with one unit. Each function is a name, a hash and its mapping."""
    joined = "\x01".join(name for name, _, _ in functions).encode()
    names = names or uleb(len(joined), 0) + joined
    paths = b"".join(uleb(len(str(file))) + str(file).encode() for file in files)
    filenames = uleb(len(files), len(paths), 0) + paths
    unit = struct.pack("<4I", 0, len(filenames), 0, version - 1) + filenames
    parts = [b"llvmcovm" + struct.pack("<Q", 1) + uleb(len(names), 0) + names + uleb(len(unit)), unit]
    for name, hash, mapping in functions:
        head = struct.pack("<QIQ", name_hash(name), len(mapping), hash)
        parts.append(head + hashlib.md5(filenames).digest()[:8] + mapping)
    path = folder / "written.covmapping"
    path.write_bytes(b"".join(part + bytes(-len(part) % 8) for part in parts))
    return path


def profile_of(program, version, environment=None):
    """Run an instrumented program in the current folder, and index its profile."""
    raw, indexed = f"{program}.profraw", f"{program}.profdata"
    subprocess.run([f"./{program}"], env={"LLVM_PROFILE_FILE": raw} | (environment or {}), check=True)
    subprocess.run([f"llvm-profdata-{version}", "merge", raw, "-o", indexed], check=True)
    return indexed
