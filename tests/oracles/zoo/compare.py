"""Prints, for each case of the zoo, the compiler's truth, samplecheck's coverage and its exit status.

python -m oracles.zoo.compare CACHE [PATTERN] [--paths] [--disagreements]
"""

import argparse
import os
import re
from collections import Counter
from pathlib import Path

from oracles.zoo.build import build_all
from oracles.zoo.cases import all_cases, available_cases
from support.agreement import Kind, ask


def main():
    parser = argparse.ArgumentParser(description="Compare samplecheck with the compilers.")
    parser.add_argument("cache", type=Path, help="builds that are here are reused")
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names of cases")
    parser.add_argument("--paths", action="store_true", help="add each case's profile and target")
    parser.add_argument("--disagreements", action="store_true", help="leave out the cases that agree")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()

    cached = [case for case in all_cases() if (args.cache / case.name / "truth.json").exists()]
    cases = sorted(case for case in {*available_cases(), *cached} if re.search(args.pattern, case.name))
    totals = Counter()
    print(f"{'case':<56} truth  ours exit")
    for built in build_all(cases, args.cache, args.jobs):
        answer = ask(built.profile, built.target)
        kind = answer.kind(built.truth)
        totals[kind] += 1
        if kind is not Kind.AGREE or not args.disagreements:
            ours = "-" if answer.coverage is None else f"{answer.coverage:.1f}"
            figures = f"{built.truth:5.1f} {ours:>5} {answer.status:>4}"
            row = f"{built.case.name:<56} {figures}  {'' if kind is Kind.AGREE else kind:<12}"
            print(f"{row}  {built.profile} {built.target}" if args.paths else row.rstrip(), flush=True)
    print(f"{len(cases)} cases:", ", ".join(f"{count} {kind}" for kind, count in totals.most_common()))


if __name__ == "__main__":
    main()
