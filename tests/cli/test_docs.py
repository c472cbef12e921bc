"""Runs the samplecheck commands and the Python examples that the docs show, and follows their links.

In a `console` block, a command on files in fixtures/, or on copies of them, must print what follows it; a
line `...` stands for any lines. SAMPLECHECK_UPDATE_DOCS=1 rewrites the output that differs. Other commands
get stand-ins for the usual file names, and those that name a file without one are only parsed.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt
from support.command import run
from support.fixtures import CALC, FIXTURES, ROOT
from support.repository import Repository

from samplecheck.cli.app import app

COMMANDS = typer.main.get_command(app).commands
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STAND_INS = {
    "prof.txt": CALC.profile,
    "prof.afdo": CALC.extbinary,
    "app": CALC.build("release"),
    "target/release/app": CALC.build("release"),
    "vmlinux": CALC.build("release"),
    "libapp.so": CALC.build("shared.so"),
    "baseline.json": CALC.folder / "baseline-v1.json",
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = r"(?:\S*/)?samplecheck ((?:.*\\\n)*.*)\n"
IN_SCRIPT = re.compile(rf"^\s*(?:- )?{COMMAND}", re.MULTILINE)
IN_CONSOLE = re.compile(rf"^\$ (?:cp (.*)\n|{COMMAND})((?:(?!\$ ).*\n)*)", re.MULTILINE)
MARKDOWN = MarkdownIt().enable("table")


def blocks(page, *languages):
    return [text for language, text in BLOCK.findall(page.read_text()) if language in languages]


def arguments(command):
    words = shlex.split(os.path.expandvars(command.replace("\\\n", " ")), comments=True)
    ends = [index for index, word in enumerate(words) if re.match(r"[|;&]|\d?>", word)]
    return words[: min(ends, default=None)]


def assert_runs(command):
    done = run(*arguments(command))
    lacks_file = re.search(r"error: (.+?): ", done.err)
    # No stand-in records its flags, so `--require-use` cannot judge it.
    if done.status == 2 and "does not record whether it used" not in done.err:
        assert lacks_file and not Path(lacks_file[1]).exists() and lacks_file[1] in command, done.err


def links(page):
    """The address of each link and each picture."""
    parts = [part for token in MARKDOWN.parse(page.read_text()) for part in token.children or ()]
    return [part.attrs[key] for part in parts for key in ("href", "src") if key in part.attrs]


def anchors(page):
    """Those that GitHub gives the headings. It numbers the repeats of a heading."""
    tokens = MARKDOWN.parse(page.read_text())
    headings = [text for opening, text in pairwise(tokens) if opening.type == "heading_open"]
    titles = ("".join(part.content for part in heading.children) for heading in headings)
    slugs = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {*slugs, *(f"{slug}-{repeat}" for slug, count in slugs.items() for repeat in range(1, count))}


def broken_links(page):
    def resolves(address):
        file = page.parent / unquote(address.path) if address.path else page
        return file.exists() and (not address.fragment or unquote(address.fragment) in anchors(file))

    return [link for link in links(page) if not urlsplit(link).scheme and not resolves(urlsplit(link))]


@pytest.fixture(autouse=True)
def files(empty_directory, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    Path("fixtures").symlink_to(FIXTURES)
    monkeypatch.setenv("BASE", "old")
    Repository.create(".", {"calc.c": (CALC.source() / "calc.c").read_text()}).git("tag", "profiled")
    for name, file in STAND_INS.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, name)
    assert run("lock", "prof.afdo", CALC.build("profiled")).status == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands(page):
    for text in blocks(page, "sh", "bash", "yaml", "make"):
        for command in IN_SCRIPT.findall(text):
            assert_runs(command)
    for text in blocks(page, "console"):
        for found in IN_CONSOLE.finditer(text):
            copied, command, shown = found.groups()
            if copied:
                subprocess.run(["cp", *arguments(copied)], check=True)
                continue
            if "fixtures/" not in (text if "$ cp " in text else command) or "|" in command or ">" in command:
                assert_runs(command)
                continue
            printed = run(*arguments(command), merged=True).out
            parts = re.split(
                r"^\.\.\.\n", shown.rstrip("\n") + "\n" if shown.strip() else "", flags=re.MULTILINE
            )
            if re.fullmatch("(?s:.*)".join(map(re.escape, parts)), printed):
                continue
            if not os.environ.get("SAMPLECHECK_UPDATE_DOCS"):
                assert printed == shown, "SAMPLECHECK_UPDATE_DOCS=1 rewrites the page"
            page.write_text(page.read_text().replace(found[0], found[0].removesuffix(shown) + printed))


def test_the_life_cycle():
    def follow(script):
        command = f'samplecheck() {{ "$0" -m samplecheck "$@"; echo "status $?"; }}\n{script}'
        return re.findall(
            r"status (\d)", subprocess.check_output(["bash", "-c", command, sys.executable], text=True)
        )

    _, lock, gate, repair, _ = blocks(ROOT / "docs/life-cycle.md", "sh")
    Path("prof.afdo.lock").unlink()
    shutil.copy(CALC.build("profiled"), "app")
    assert follow(lock + gate) == ["0", "0", "0", "0"]
    shutil.copy(CALC.source("edited") / "calc.c", "calc.c")
    shutil.copy(CALC.build("edited"), "app")
    assert follow(gate) == ["1", "1", "1"]
    assert follow(repair + gate) == ["0", "0", "0", "0"]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_a_page_and_its_options_are_there_or_with_check(name):
    pages = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in (name, "check"))
    flags = [flag for option in COMMANDS[name].params for flag in option.opts if flag.startswith("--")]
    assert flags and [flag for flag in flags if f"`{flag}" not in pages] == []


def test_the_python_example(capsys):
    for text in blocks(ROOT / "docs/library.md", "python"):
        exec(text, {})
    assert "parse_product drifted" in capsys.readouterr().out


def test_the_settings_example():
    Path("samplecheck.toml").write_text(blocks(ROOT / "docs/settings.md", "toml")[0])
    assert run("prof.txt", CALC.build("edited")).status == 1
    assert "<failure" in Path("samplecheck.xml").read_text()


@pytest.mark.parametrize("page", [*PAGES, FIXTURES / "README.md"], ids=lambda p: str(p.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    assert broken_links(page) == []


def test_a_broken_link_is_seen():
    Path("other.md").write_text("# The `a-b` flag's use\n## Twice\n## Twice\n```\n# Comment\n```\n")
    good = ["other.md", "other.md#the-a-b-flags-use", "other.md#twice-1", "#here", "https://example.org/a"]
    bad = ["gone.md", "other.md#twice-2", "other.md#comment", "#twice"]
    page = Path("page.md")
    page.write_text("# Here\n" + "".join(f"[text]({link})\n" for link in good + bad) + "![text](gone.png)")
    assert broken_links(page) == [*bad, "gone.png"]


def test_the_readme_leads_to_every_page():
    assert {ROOT / link for link in links(ROOT / "README.md")} >= set(PAGES[1:])


def test_pages_that_the_code_names_exist():
    code = [ROOT / "pyproject.toml", *ROOT.glob("Makefile"), *ROOT.glob("src/**/*.py")]
    code += ROOT.glob("tests/**/*.py")
    named = {name for file in code for name in re.findall(r"\bdocs/[\w-]+\.\w+", file.read_text())}
    assert sorted(name for name in named if not (ROOT / name).exists()) == []
