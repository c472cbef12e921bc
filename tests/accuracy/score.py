"""Score samplecheck against the drift corpus, which it only reads. Exits 1 when a target is missed.

python -m accuracy.score FOLDER... [--only SCORE...]
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from accuracy import upgrade
from accuracy.llvm_check import llvm_coverage
from accuracy.recordings import WORKLOADS, foreseen_by_other_tools, record, script_of
from accuracy.repairs import fresh_profile, ideal_profile, placed, work
from accuracy.thin import thin_profile
from support.repository import Repository

HOT_SHARE = 0.005
BLAMED = {"drifted", "renamed", "missing"}
EDITED = ("drift-light", "drift-heavy", "later-release")
THINNING = 100
NO_PROFILE = "absent:1:1\n 1: 1\n"


class Figure(NamedTuple):
    name: str
    value: float
    at_most: float | None = None
    at_least: float | None = None

    @property
    def missed(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)

    def __str__(self) -> str:
        limits = [("at most", self.at_most), ("at least", self.at_least)]
        target = "".join(f"  {words} {limit}" for words, limit in limits if limit is not None)
        return f"{self.name:40}{self.value:7.2f}{target}{'  MISSED' if self.missed else ''}"


@dataclass
class Case:
    folder: Path
    truth: dict[str, Any]

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def profile(self) -> Path:
        return self.folder.parent / "profile.txt"

    @property
    def binary(self) -> Path:
        return self.folder / "app.so"

    @property
    def ir_files(self) -> list[Path]:
        return sorted(self.folder.glob("ir/*.ll"))


def ask(*arguments: str | Path) -> Any:
    command = [sys.executable, "-m", "samplecheck", *arguments, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"samplecheck exited {done.returncode} on {arguments[-1]}: {done.stderr[-300:]}")
    return json.loads(done.stdout)


def error_of(case: Case, coverage: float) -> float:
    print(f"{case.name:28} truth {case.truth['freshness']:6.1f}  reported {coverage:6.1f}", flush=True)
    return coverage - case.truth["freshness"]


def error_figures(
    errors: list[float], average: float | None = None, under: float | None = None, over: float | None = None
) -> list[Figure]:
    return [
        Figure(f"mean error of {len(errors)} cases, points", mean(map(abs, errors)), at_most=average),
        Figure("furthest below the truth, points", max(0, -min(errors)), at_most=under),
        Figure("furthest above the truth, points", max(0, *errors), at_most=over),
    ]


def score_reports(
    cases: list[Case], check: Callable[[Case], Any], average: float, under: float, over: float
) -> list[Figure]:
    errors = []
    lost = lost_and_blamed = innocent = innocent_and_blamed = 0
    for case in cases:
        report = check(case)
        errors.append(error_of(case, report["summary"]["coverage"]))
        blamed = {function["name"] for function in report["functions"] if function["status"] in BLAMED}
        for name, function in case.truth["functions"].items():
            lost += function["lost"]
            lost_and_blamed += function["lost"] * (name in blamed)
            if not function["lost"] and function["samples"] >= HOT_SHARE * case.truth["samples"]:
                innocent += 1
                innocent_and_blamed += name in blamed
    return [
        *error_figures(errors, average, under, over),
        Figure("lost samples blamed rightly, %", 100 * lost_and_blamed / lost, at_least=95),
        Figure("unchanged hot functions blamed, %", 100 * innocent_and_blamed / innocent, at_most=1),
    ]


def score_binaries(cases: list[Case]) -> list[Figure]:
    return score_reports(cases, lambda case: ask(case.profile, case.binary), average=1.5, under=5, over=2)


def score_ir(cases: list[Case]) -> list[Figure]:
    # Unoptimised IR lacks some keys that only the back end creates.
    return score_reports(cases, lambda case: ask(case.profile, *case.ir_files), average=3, under=6, over=2)


def score_thin(cases: list[Case]) -> list[Figure]:
    """Held to the same targets, and the same truth, as the full profile."""

    def check(case: Case) -> Any:
        with tempfile.TemporaryDirectory() as scratch:
            thin = Path(scratch, "thin.txt")
            thin.write_text(thin_profile(case.profile.read_text(), THINNING))
            return ask(thin, case.binary)

    return score_reports(cases, check, average=1.5, under=5, over=2)


def score_llvm(cases: list[Case]) -> list[Figure]:
    return error_figures([error_of(case, llvm_coverage(case.profile, case.ir_files)) for case in cases])


def score_weights(cases: list[Case]) -> list[Figure]:
    overlaps = [block_overlap(case) for case in cases if case.folder.name == "profiled"]
    return [
        Figure("mean overlap with exact counts, %", mean(overlaps), at_least=95),
        Figure("worst overlap, %", min(overlaps), at_least=92),
    ]


def block_overlap(case: Case) -> float:
    counts = json.loads(case.profile.with_name("exact-counts.json").read_text())
    exact = {int(address, 16): count for address, count in counts.items()}
    report = ask("explain", "--all", case.profile, case.binary)
    weights = {b["address"]: b["weight"] for function in report["functions"] for b in function["blocks"]}
    # Blocks that the report leaves out count against it.
    weights = dict.fromkeys(branch_targets(case.binary), 0) | weights
    inferred, executed = sum(weights.values()), sum(exact.get(address, 0) for address in weights)
    overlap = 100 * sum(min(w / inferred, exact.get(a, 0) / executed) for a, w in weights.items())
    print(f"{case.folder.parent.name:28} {len(weights):6} blocks  overlap {overlap:.1f}%", flush=True)
    return overlap


def branch_targets(binary: Path) -> list[int]:
    listing = subprocess.check_output(["llvm-objdump-19", "-d", "-j", ".text", binary], text=True)
    return [int(target, 16) for target in re.findall(r"\tj\w+\s+0x([0-9a-f]+) <[^>@]*>", listing)]


def repaired_profile(case: Case, *options: str | Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "repaired.txt")
        ask("repair", "--output", output, *options, case.profile, case.binary)
        return output.read_text()


def score_placement(cases: list[Case]) -> list[Figure]:
    stale, repaired, unharmed = [], [], []
    for case in cases:
        if case.folder.name not in ("profiled", "new-compiler"):  # a diff knows nothing of compilers
            ideal = ideal_profile(case.folder)
            before, after = (
                placed(ideal, text) for text in (case.profile.read_text(), repaired_profile(case))
            )
            print(f"{case.name:28} stale {before:6.1f}  repaired {after:6.1f}", flush=True)
            if case.folder.name in ("release", "moved"):
                unharmed.append(after)
            else:
                stale.append(before)
                repaired.append(after)
    return [
        Figure("mean of the stale profiles, %", mean(stale)),
        Figure("mean of the repaired ones, %", mean(repaired), at_least=99),
        Figure("worst of them, %", min(repaired), at_least=93),
        Figure("worst on a fresh build, %", min(unharmed), at_least=99.9),
    ]


def score_changes(cases: list[Case]) -> list[Figure]:
    """The two source trees become the last commit and the work tree of a repository."""
    checked, predicted, repaired = [], [], []
    for case in cases:
        if case.folder.name not in EDITED:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            profiled, baseline = case.folder.with_name("profiled"), Path(scratch, "baseline.json")
            baseline.write_text(json.dumps(ask(case.profile, profiled / "app.so")))
            old = Repository.create(shutil.copytree(profiled / "src", Path(scratch, "old")), {})
            new = shutil.copytree(case.folder / "src", Path(scratch, "new"))
            (old.top / ".git").rename(new / ".git")
            since = ("--since", "old", "--source-root", new)
            checked.append(error_of(case, ask(*since, case.profile, case.binary)["summary"]["coverage"]))
            report = ask("diff", "--baseline", baseline, *since, case.profile)
            predicted.append(error_of(case, report["summary"]["coverage"]))
            repaired.append(placed(ideal_profile(case.folder), repaired_profile(case, *since)))
    return [
        *error_figures(checked, average=1.2, over=1),
        Figure("mean error of diff, points", mean(map(abs, predicted)), at_most=0.5),
        Figure("worst error of diff, points", max(map(abs, predicted)), at_most=2),
        Figure("repaired at the ideal key, %", mean(repaired), at_least=99.5),
        Figure("worst of them, %", min(repaired), at_least=97),
    ]


def score_lock(cases: list[Case]) -> list[Figure]:
    """Each source is a plain folder, as from a tarball. The lock is made in a scratch folder."""
    fresh, checked, predicted, repaired, unbuilt = [], [], [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            profile, output = Path(scratch, f"{case.folder.parent.name}.txt"), Path(scratch, "repaired.txt")
            if not profile.exists():
                profiled = case.folder.with_name("profiled")
                shutil.copy(case.profile, profile)
                ask("lock", *source_of(profiled), profile, profiled / "app.so")
            given = (*source_of(case.folder), profile)
            if case.folder.name in ("profiled", "release", "moved"):
                fresh.append(ask(*given, case.binary)["summary"]["coverage"])
            if case.folder.name not in EDITED:
                continue
            checked.append(error_of(case, ask(*given, case.binary)["summary"]["coverage"]))
            predicted.append(error_of(case, ask("diff", *given)["summary"]["coverage"]))
            ideal = ideal_profile(case.folder)
            for shares, targets in ((repaired, [case.binary]), (unbuilt, [])):
                ask("repair", "--output", output, *given, *targets)
                shares.append(placed(ideal, output.read_text()))
    return [
        Figure("worst coverage of a fresh profile, %", min(fresh), at_least=99.9),
        *error_figures(checked, average=0.5, under=2, over=1),
        Figure("mean error of diff, points", mean(map(abs, predicted)), at_most=0.5),
        Figure("worst error of diff, points", max(map(abs, predicted)), at_most=2),
        Figure("repaired at the ideal key, %", mean(repaired), at_least=99.5),
        Figure("worst of them, %", min(repaired), at_least=97),
        Figure("the same without a build, %", mean(unbuilt), at_least=99),
        Figure("worst of them, %", min(unbuilt), at_least=93),
    ]


def source_of(case: Path) -> tuple[str, Path]:
    return "--source-root", case / "src"


def score_benefit(cases: list[Case]) -> list[Figure]:
    """How far the work of each build is from that of the unchanged source. Only blank lines differ."""
    distances: dict[str, list[float]] = {"stale": [], "salvaged": [], "repaired": []}
    for case in (case for case in cases if case.folder.name == "drift-heavy"):
        stale, fresh = (
            case.profile.read_text(),
            work(case.folder.with_name("release"), case.profile.read_text()),
        )
        builds = [stale], [stale, "-mllvm", "-salvage-stale-profile"], [repaired_profile(case)]
        excess = [100 * (work(case.folder, *build) / fresh - 1) for build in builds]
        print(
            f"{case.name:28}",
            *(f"{name} {more:+6.2f}%" for name, more in zip(distances, excess, strict=True)),
            flush=True,
        )
        for found, more in zip(distances.values(), excess, strict=True):
            found.append(abs(more))
    stale, salvaged, repaired = map(mean, distances.values())
    return [
        *(Figure(f"mean distance when {name}, %", mean(found)) for name, found in distances.items()),
        Figure("taken back by Clang's salvage, %", 100 * (1 - salvaged / stale)),
        Figure("taken back by the repair, %", 100 * (1 - repaired / stale), at_least=95),
    ]


def score_traffic(cases: list[Case]) -> list[Figure]:
    """Real recordings of the profiled workload, of a part of it, and of another."""
    shares: dict[str, list[float]] = {workload: [] for workload in WORKLOADS}
    errors, repaired = [], []
    for case in cases:
        for workload in {"release": WORKLOADS, "drift-heavy": ["same"]}.get(case.folder.name, ()):
            if not script_of(case.folder, workload).exists():
                continue
            recording, module = record(case.folder, workload)
            summary = ask("--recent", recording, case.profile, module)["summary"]
            now, after = summary["foreseen"], summary["foreseen_after_repair"]
            print(f"{case.name:28} {workload:6} foreseen {now:5.1f}  after a repair {after:5.1f}", flush=True)
            if case.folder.name == "release":
                shares[workload].append(now)
                errors.append(abs(now - foreseen_by_other_tools(case.profile, recording, module)))
            else:
                repaired.append(after)
    return [
        *(Figure(f"mean for the workload '{name}', %", mean(found)) for name, found in shares.items()),
        Figure("furthest from other tools, points", max(errors), at_most=3),
        Figure("worst after a repair of drift, %", min(repaired), at_least=94),
    ]


def score_convert(cases: list[Case]) -> list[Figure]:
    """How much more work than with the exact profile is done without one, and with the converted one."""
    possible, missed = [], []
    for case in (case for case in cases if case.folder.name == "profiled"):
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "converted.txt")
            ask("convert", *record(case.folder, "same"), "--profile-format", "text", "--output", output)
            profiles = case.profile.read_text(), NO_PROFILE, output.read_text()
        exact, none, converted = (work(case.folder.with_name("release"), text) for text in profiles)
        possible.append(100 * (none / exact - 1))
        missed.append(100 * (converted / exact - 1))
        print(f"{case.name:28} no profile {possible[-1]:+6.2f}%  converted {missed[-1]:+6.2f}%", flush=True)
    worst = max(ours - none for ours, none in zip(missed, possible, strict=True))
    return [
        Figure("share of the exact profile's gain, %", 100 * (1 - sum(missed) / sum(possible)), at_least=75),
        Figure("worst against no profile, points", worst, at_most=0),
    ]


def score_later(cases: list[Case]) -> list[Figure]:
    """How much more work each build of a real later release does than one with a profile of its own."""
    added: dict[str, float] = {"stale": 0, "salvaged": 0, "repaired": 0}
    for case in (case for case in cases if case.folder.name == "later-release"):
        stale, fresh = case.profile.read_text(), work(case.folder, fresh_profile(case.folder).read_text())
        builds = [stale], [stale, "-mllvm", "-salvage-stale-profile"], [repaired_profile(case)]
        excess = {
            name: 100 * (work(case.folder, *build) / fresh - 1)
            for name, build in zip(added, builds, strict=True)
        }
        print(f"{case.name:28}", *(f"{name} {more:+6.2f}%" for name, more in excess.items()), flush=True)
        added = {name: added[name] + more for name, more in excess.items()}
    return [
        Figure("taken back by Clang's salvage, %", 100 * (1 - added["salvaged"] / added["stale"])),
        Figure("taken back by the repair, %", 100 * (1 - added["repaired"] / added["stale"]), at_least=95),
    ]


def score_upgrade(cases: list[Case]) -> list[Figure]:
    figures = []
    for name in upgrade.PROGRAMS:
        found = upgrade.measure(name, cases[0].folder.parents[1] / "upgrade")
        print(f"{name:28}", *(f"{field} {value:.1f}" for field, value in found._asdict().items()), flush=True)
        figures += (
            Figure(f"{name}: coverage after, %", found.coverage, at_least=90),
            Figure(f"{name}: added work left, %", 100 * found.repaired / found.stale, at_most=20),
        )
    return figures


SCORES = {
    "coverage": ("Coverage of binaries", score_binaries),
    "llvm": ("LLVM's own check, for comparison", score_llvm),
    "thin": (f"Coverage of binaries, {THINNING} times fewer samples", score_thin),
    "coverage-on-ir": ("Coverage of IR", score_ir),
    "weights": ("Block weights", score_weights),
    "placement": ("Repair: samples at their ideal key", score_placement),
    "changes": ("With the source's changes: check, diff and repair", score_changes),
    "lock": ("With a lock: check, diff and repair", score_lock),
    "benefit": ("Repair: instructions and taken jumps of the rebuilt program", score_benefit),
    "traffic": ("The foreseen share of real recordings", score_traffic),
    "convert": ("Profiles from the clock: work of the rebuilt program", score_convert),
    "later": ("Repair: the same after a real later release", score_later),
    "upgrade": ("Repair: the same from Clang and libc++ 19 to 22", score_upgrade),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Score samplecheck against the drift corpus.")
    parser.add_argument("folders", nargs="+", type=Path, help="made by accuracy.build; several are pooled")
    parser.add_argument("--only", nargs="+", choices=SCORES, default=list(SCORES))
    args = parser.parse_args()
    cases = []
    for folder in args.folders:
        truths = sorted(folder.glob("*/*/truth.json"))
        if not truths:
            parser.error(f"no finished cases in {folder}")
        cases += [Case(truth.parent, json.loads(truth.read_text())) for truth in truths]

    results = {}
    for title, score in map(SCORES.get, args.only):
        print(f"\n{title}")
        results[title] = score(cases)
    for title, figures in results.items():
        print(f"\n{title}", *figures, sep="\n  ")
    sys.exit(any(figure.missed for figures in results.values() for figure in figures))


if __name__ == "__main__":
    main()
