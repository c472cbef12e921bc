"""Build the drift corpus: for each subject a real profile, seven builds, and their true freshness.

    python -m accuracy.build FOLDER [SUBJECT...]

FOLDER/SUBJECT holds profile.txt, exact-counts.json and one folder for each case, with src/,
app.so, ir/*.ll and truth.json. A case with a truth.json is finished, so a build resumes.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from accuracy.truth import (
    Definition,
    Frame,
    inside_their_functions,
    judge,
    read_definitions,
    read_samples,
    read_sites,
)
from support.sampling import record_profile

Subject = dict[str, Any]
HERE = Path(__file__).resolve().parent
COMMON = ["-g", "-fdebug-info-for-profiling", "-fPIC", "-w", "-DNDEBUG", "-fdebug-compilation-dir=."]
COMMON += ["-fno-semantic-interposition", f"-I{sysconfig.get_path('include')}"]
EDITED_SHARE = {"drift-light": 0.12, "drift-heavy": 0.5}
CASES = ["profiled", "release", "moved", "new-compiler", *EDITED_SHARE, "later-release"]


def build_subject(subject: Subject, workload: Path, out: Path) -> None:
    profile = out / "profile.txt"
    original = unpack(subject["package"], subject["profiled"], out)
    subject = with_headers(subject, out)
    old = emit_ir(subject, original, out / "profiled", "19")
    if not profile.exists():
        link(subject, original, out / "profiled", "19", ["-O2"])
        run_workload(subject, original, workload, profile)
    samples = inside_their_functions(read_samples(profile), old)

    for case in CASES:
        folder = out / case
        if (folder / "truth.json").exists():
            continue
        print(f"{out.name}/{case}", flush=True)
        later = case == "later-release"
        tree = folder / "src"
        shutil.rmtree(tree, ignore_errors=True)
        shutil.copytree(unpack(subject["package"], subject["later"], out) if later else original, tree)
        if case == "moved":
            prepend_blank_lines(tree)
        elif case in EDITED_SHARE:
            edit_functions(samples, old, original, tree, case)
        use = f"-fprofile-sample-use={profile}"
        if case == "new-compiler":
            link(subject, tree, folder, "22", ["-O3", "-flto=thin", use])
        elif case != "profiled":
            link(subject, tree, folder, "19", ["-O2", use])
        is_new = case == "new-compiler"
        new = emit_ir(subject, tree, folder, "22" if is_new else "19")
        vacated = read_sites(out / "profiled/ir") - read_sites(folder / "ir") if is_new else set()
        truth = judge(samples, old, new, vacated)
        (folder / "truth.json").write_text(json.dumps(truth, indent=1))


def with_headers(subject: Subject, out: Path) -> Subject:
    if not (headers := subject.get("headers")):
        return subject
    include = unpack(headers["package"], headers["version"], out / "headers") / headers["folder"]
    return subject | {"flags": [*subject["flags"], f"-I{include}"]}


def unpack(package: str, version: str, out: Path) -> Path:
    folder = out / "releases" / version
    if not (folder / "tree").exists():
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", package]
        subprocess.run([*pip, "-d", str(folder), f"{package}=={version}"], check=True)
        shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "tree")
    return next((folder / "tree").iterdir())


def compile_each(subject: Subject, tree: Path, into: Path, clang: str, flags: list[str]) -> list[Path]:
    into.mkdir(parents=True, exist_ok=True)
    suffix = ".ll" if "-S" in flags else ".o"
    outputs = []
    for source in sorted(path for pattern in subject["sources"] for path in tree.glob(pattern)):
        relative = source.relative_to(tree)
        outputs.append(into / ("-".join(relative.with_suffix(suffix).parts)))
        command = [f"clang-{clang}", *COMMON, *subject["flags"], *flags, str(relative)]
        subprocess.run([*command, "-o", str(outputs[-1])], cwd=tree, check=True)
    return outputs


def link(subject: Subject, tree: Path, folder: Path, clang: str, flags: list[str]) -> None:
    if (folder / "app.so").exists():
        return
    objects = compile_each(subject, tree, folder / "objects", clang, [*flags, "-c"])
    command = [f"clang++-{clang}", "-shared", f"-fuse-ld=lld-{clang}", "-Wl,-Bsymbolic", "-w", *flags]
    subprocess.run([*command, *map(str, objects), "-o", str(folder / "app.so")], check=True)
    shutil.rmtree(folder / "objects")


def emit_ir(subject: Subject, tree: Path, folder: Path, clang: str) -> dict[str, list[Definition]]:
    """Front-end IR with discriminators, before any optimisation."""
    flags = ["-O2", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-gline-tables-only"]
    files = compile_each(subject, tree, folder / "ir", clang, flags)
    for file in files:
        subprocess.run(
            [f"opt-{clang}", "-S", "-passes=add-discriminators", str(file), "-o", str(file)], check=True
        )
    return read_definitions(files, tree)


def run_workload(subject: Subject, tree: Path, workload: Path, profile: Path) -> None:
    site = profile.parent / "site"
    module = site / f"{subject['module']}.so"
    module.parent.mkdir(parents=True, exist_ok=True)
    for pattern in subject.get("python_files", []):
        for file in tree.glob(pattern):
            shutil.copy(file, module.parent)
    env = os.environ | {"PYTHONPATH": str(site), "PYTHONHASHSEED": "0"}
    command = [sys.executable, "-P", "-S", workload]
    record_profile(profile.parent / "profiled" / "app.so", module, command, profile, env)
    shutil.rmtree(site)


def prepend_blank_lines(tree: Path) -> None:
    for file in tree.rglob("*"):
        if file.suffix in {".c", ".cc", ".cpp", ".h"}:
            file.write_bytes(b"\n" * 37 + file.read_bytes())


def edit_functions(
    samples: Counter[tuple[Frame, ...]],
    definitions: dict[str, list[Definition]],
    original: Path,
    tree: Path,
    case: str,
) -> None:
    """Insert one to four blank lines above a sampled line, in a share of the functions."""
    rng = random.Random(case)
    sampled: dict[Definition, set[int]] = defaultdict(set)
    for stack in samples:
        for name, offset in stack:
            for definition in definitions[name]:
                if offset > 0 and definition.file.is_relative_to(original):
                    sampled[definition].add(definition.line + offset)
    edits: dict[Path, dict[int, int]] = defaultdict(dict)
    for definition in sorted(sampled, key=lambda d: (d.file, d.line)):
        if rng.random() < EDITED_SHARE[case]:
            line = rng.choice(sorted(sampled[definition]))
            edits[tree / definition.file.relative_to(original)][line] = rng.randint(1, 4)
    for file, insertions in edits.items():
        lines = file.read_bytes().split(b"\n")
        for line, count in sorted(insertions.items(), reverse=True):
            if line <= len(lines) and not lines[line - 2].rstrip().endswith(b"\\"):
                lines[line - 1 : line - 1] = [b""] * count
        file.write_bytes(b"\n".join(lines))


def main() -> None:
    subjects = tomllib.loads((HERE / "subjects.toml").read_text())
    parser = argparse.ArgumentParser(description="Build the drift corpus.")
    parser.add_argument("folder", type=Path, help="where to build; finished cases are kept")
    parser.add_argument("subjects", nargs="*", help=f"any of {', '.join(subjects)} (default: all)")
    args = parser.parse_args()
    if unknown := set(args.subjects) - set(subjects):
        parser.error(f"no such subject: {', '.join(sorted(unknown))}")
    for name in args.subjects or subjects:
        build_subject(subjects[name], HERE / "workloads" / f"{name}.py", args.folder.resolve() / name)


if __name__ == "__main__":
    main()
