"""The ideal repair, made from both source trees, and the work of a program that is built with a profile."""

import difflib
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path

from accuracy.build import HERE, Subject, link, run_workload, with_headers
from accuracy.truth import (
    Definition,
    function_lengths,
    inside_their_functions,
    read_definitions,
    read_samples,
    source_lines,
)

from samplecheck.model.location import FIRST_WRAPPED_OFFSET

Key = tuple[tuple[str, str], ...]  # each frame's function and `offset.discriminator`, outermost first
# How far a function's text is compared beyond its last sampled line, and how much it may have grown.
MARGIN = 10
GROWTH = 200


def ideal_profile(case: Path) -> str:
    """Each line goes where a diff of its function's text puts it.

    A line that the diff loses is dropped. So is one that it finds in a later function, as when a body has
    moved into a helper: no offset of this function can name that line.
    """
    profile = case.parent / "profile.txt"
    folders = case.parent / "profiled", case
    old, new = (read_definitions(sorted(at.glob("ir/*.ll")), at / "src") for at in folders)
    lengths: Counter[str] = Counter()
    for stack in inside_their_functions(read_samples(profile), old):
        for name, offset in stack:
            lengths[name] = max(lengths[name], offset + MARGIN)

    new_length = function_lengths(new)

    def place(name: str, offset: int) -> int | None:
        if offset >= lengths[name]:
            return offset
        if name not in new:
            return None
        before = old[name][0]
        after = next((one for one in new[name] if one.file.name == before.file.name), new[name][0])
        moved = _new_offsets(before, after, lengths[name]).get(offset)
        return moved if moved in (None, offset) or moved < new_length(name) else None

    lines: list[str] = []
    names: list[str] = []
    dropped_at = None
    for line in profile.read_text().splitlines():
        depth = len(line) - len(line.lstrip(" "))
        if dropped_at is not None and depth > dropped_at:
            continue
        dropped_at = None
        del names[depth:]
        if depth == 0:
            names.append(line.rsplit(":", 2)[0])
            lines.append(line)
            continue
        offset, rest = re.split(r"(?=[.:])", line.lstrip(), maxsplit=1)
        if (moved := place(names[-1], int(offset))) is None:
            dropped_at = depth
            continue
        lines.append(f"{' ' * depth}{moved}{rest}")
        if not (value := rest.split()[1]).isdigit():
            names.append(value.rsplit(":", 1)[0])
    return "\n".join([*lines, ""])


@cache
def _new_offsets(before: Definition, after: Definition, length: int) -> dict[int, int]:
    old = source_lines(before.file)[before.line - 1 :][:length]
    new = source_lines(after.file)[after.line - 1 :][: length + GROWTH]
    offsets = {0: 0}
    for tag, i1, i2, j1, j2 in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal" or (tag == "replace" and i2 - i1 == j2 - j1):
            offsets.update(zip(range(i1, i2), range(j1, j2), strict=True))
    return offsets


def counts_by_key(profile: str) -> Counter[Key]:
    """Without the records at line 0."""
    counts: Counter[Key] = Counter()
    names: list[str] = []
    callers: list[tuple[str, str]] = []
    for line in profile.splitlines():
        depth = len(line) - len(line.lstrip(" "))
        if depth == 0:
            names, callers = [line.rsplit(":", 2)[0]], []
            continue
        location, value = line.split()[:2]
        del names[depth:], callers[depth - 1 :]
        frame = (names[-1], location.rstrip(":"))
        if not value.isdigit():
            names.append(value.rsplit(":", 1)[0])
            callers.append(frame)
        elif all(int(key.partition(".")[0]) < FIRST_WRAPPED_OFFSET for _, key in (*callers, frame)):
            counts[(*callers, frame)] += int(value)
    return counts


def placed(ideal: str, profile: str) -> float:
    """The percentage of the ideal profile's samples that the other has under the same key."""
    wanted, found = counts_by_key(ideal), counts_by_key(profile)
    return 100 * sum(count for key, count in wanted.items() if found[key] == count) / wanted.total()


def subject_of(case: Path) -> Subject:
    folder = case.resolve().parent
    return with_headers(tomllib.loads((HERE / "subjects.toml").read_text())[folder.name], folder)


def work(case: Path, profile: str, *flags: str, subject: Subject | None = None, clang: str = "19") -> int:
    """Instructions plus taken jumps of the case, built with this profile. The figure is kept in the case."""
    folder = case.resolve() / "work" / hashlib.sha256(repr((profile, flags)).encode()).hexdigest()[:16]
    if not (folder / "work.json").exists():
        name, subject = case.parent.name, subject or subject_of(case)
        module = folder / "site" / f"{subject['module']}.so"
        module.parent.mkdir(parents=True, exist_ok=True)
        (folder / "profile.txt").write_text(profile)
        link(
            subject,
            case / "src",
            folder,
            clang,
            ["-O2", f"-fprofile-sample-use={folder}/profile.txt", *flags],
        )
        for pattern in subject.get("python_files", []):
            for file in (case / "src").glob(pattern):
                shutil.copy(file, module.parent)
        subprocess.run(["llvm-objcopy-19", "--strip-debug", folder / "app.so", module], check=True)
        trace = folder / "trace"
        callgrind = [
            "valgrind",
            "-q",
            "--tool=callgrind",
            "--dump-instr=yes",
            "--dump-line=no",
            "--collect-jumps=yes",
        ]
        callgrind += ["--compress-pos=no", "--compress-strings=no", f"--callgrind-out-file={trace}"]
        env = os.environ | {"PYTHONPATH": str(folder / "site"), "PYTHONHASHSEED": "0"}
        subprocess.run(
            [*callgrind, sys.executable, "-P", "-S", HERE / f"workloads/{name}.py"], env=env, check=True
        )
        (folder / "work.json").write_text(json.dumps(_count_work(trace, module)))
        trace.unlink()
    return sum(json.loads((folder / "work.json").read_text()).values())


def fresh_profile(case: Path, *flags: str, subject: Subject | None = None, clang: str = "19") -> Path:
    """One that is collected from the case's own source. Its build is `profiled/app.so` beside it."""
    profile, subject = case.resolve() / f"fresh-{clang}/profile.txt", subject or subject_of(case)
    if not profile.exists():
        link(subject, case / "src", profile.with_name("profiled"), clang, ["-O2", *flags])
        run_workload(subject, case / "src", HERE / f"workloads/{case.parent.name}.py", profile)
    return profile


def _count_work(trace: Path, module: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    is_ours = False
    lines = iter(trace.read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            is_ours = line == f"ob={module}"
        elif line.startswith(("calls=", "jump=", "jcnd=")):
            counts["jumps"] += is_ours * int(re.split("[=/ ]", line)[1])
            next(lines)  # where it came from
        elif line.startswith("0x") and is_ours:
            counts["instructions"] += int(line.split()[1])
    return counts
