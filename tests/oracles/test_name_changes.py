"""The compilers confirm which of the changes in `support/name_changes.py` keep a linkage name."""

import re
import subprocess
from pathlib import Path

import pytest
from support.name_changes import CASES, HASH, UNIQUE
from support.repository import Repository


def symbols(name):
    if Path("Cargo.toml").exists():
        command, built = ["cargo", "build", "-q", "--offline", "--target-dir=target"], "target/debug/app"
    else:
        unique = ["-funique-internal-linkage-names"] * (UNIQUE in name)
        command, built = ["clang-19", "-w", "-c", *Path().glob("*.c*"), "-o", "a.o", *unique], "a.o"
    subprocess.run(command, check=True)
    return subprocess.check_output(["nm", "-j", "--defined-only", built], text=True).split()


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_name_stays_or_goes(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    repository = Repository.create(".", case.files)
    pattern = re.escape(case.name).replace(re.escape(UNIQUE), r"\.__uniq\.\d+").replace(HASH, r"17h\w+")
    [name] = [symbol for symbol in symbols(case.name) if re.fullmatch(pattern, symbol)]
    repository.write(case.edited())
    now = symbols(case.name)
    # A new lambda takes the name of the next.
    is_taken = "$_" in name and name.replace("$_0", "$_1") in now
    assert (name in now and not is_taken) == case.answer[1]
