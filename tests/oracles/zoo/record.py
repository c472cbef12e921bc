"""Records some builds by GCC 16, with the share of the profile that it applied, for the ordinary suite.

GCC16=PATH python -m oracles.zoo.record FOLDER
"""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path

from oracles.zoo.build import build_all
from oracles.zoo.cases import GCC16, Case
from support.synthetic import tool

_RECORDED = [
    ("packets", "O2", "none"),
    ("packets", "O2", "new-file-name"),
    ("packets", "O3", "none"),
    ("packets", "O3", "comment"),
    ("wrappers", "O2", "lines-above"),
    ("wrappers", "O2", "wrapper-comment"),
    ("vm", "O2", "none"),
    ("vm", "O2", "helper"),
    ("plugins", "O2", "none"),
    ("plugins", "O2", "new-file-name"),
    ("stencil", "O2", "none"),
    ("clones", "O2", "none"),
    ("queue", "O2", "none"),
    ("lambdas", "O2", "none"),
]


def main():
    parser = argparse.ArgumentParser(description="Record what GCC 16 applies.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not GCC16:
        parser.error("set GCC16 to the path of GCC 16's gcc")

    cases = [Case(program, "gcc16", flags, edit, "full") for program, flags, edit in _RECORDED]
    shutil.rmtree(folder / "bin", ignore_errors=True)
    with tempfile.TemporaryDirectory() as cache:
        answers = [_keep(built, folder) for built in build_all(cases, Path(cache), os.cpu_count())]
    recording = {"compiler": tool(GCC16, "--version").splitlines()[0], "builds": answers}
    (folder / "answers.json").write_text(json.dumps(recording, indent=2) + "\n")


def _keep(built, folder):
    """Objects, because the linked program names the folder in which the compiler is installed."""
    case = built.case
    kept = folder / "bin" / f"{case.program}-{case.flags_name}-{case.edit}"
    kept.mkdir(parents=True)
    for path in (built.profile, *built.target.parent.glob("*.o")):
        shutil.copy(path, kept)
    flags = " ".join(case.release_flags)
    command = f"gcc -O2 {flags} -fauto-profile={built.profile.name} -fdump-ipa-afdo-details -c"
    return {"name": kept.name, "command": command, "applied": round(built.truth, 1)}


if __name__ == "__main__":
    main()
