"""The verdict against recorded answers of GCC 16, which no Debian 12 package provides."""

import json

import pytest
from support.agreement import Kind, ask
from support.fixtures import FIXTURES

FOLDER = FIXTURES / "gcc16"
BUILDS = json.loads((FOLDER / "answers.json").read_text())["builds"]


@pytest.mark.parametrize("build", BUILDS, ids=lambda build: build["name"])
def test_the_verdict_agrees_with_what_gcc_applied(build):
    folder = FOLDER / "bin" / build["name"]
    answer = ask(folder / "profile.afdo", sorted(folder.glob("*.o")))
    assert answer.kind(build["applied"]) is Kind.AGREE, answer
