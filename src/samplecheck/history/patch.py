"""Unified diffs, as `git diff` and `diff -u` write them, and `--patch`, which reads one from a file."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from posixpath import normpath

from unidiff.constants import LINE_TYPE_ADDED, LINE_TYPE_CONTEXT, LINE_TYPE_REMOVED
from unidiff.errors import UnidiffParseError
from unidiff.patch import Line, PatchedFile, PatchSet

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.load import display_path, load_text
from samplecheck.files.sources import read_lines, read_source, real_path, source_lines
from samplecheck.files.text import unescape
from samplecheck.model.changes import SOURCE_SUFFIXES, Changes, FileChange, Passage, Side

_REMEDY = (
    "write the patch with `git diff --no-color REV > FILE`, as one diff from the older source to the newer"
)

_LEFT_OUT = re.compile(r"Only in .*: (.+)|Binary files .* and (.+) differ")
_GIT_HEADER = re.compile(
    r"^diff --git .*\n(?:(?:index|old|new|deleted|copy|rename|similarity|dissimilarity|GIT) .*\n)*",
    re.MULTILINE,
)
# Of a link or a submodule, Git shows only where it points.
_POINTER = re.compile(r"^# (?:index \S+|[a-z ]+ mode) 1[26]0000$", re.MULTILINE)
_SUBMODULE = re.compile(r"^Submodule (.+) (?:contains modified|\w+\.\.)", re.MULTILINE)
# The next file, and the signature of a mail.
_NO_HUNK = ("---", "--")
_NO_FILE = "/dev/null"
_QUOTED_CHARACTERS = 60


def read_patch(path: str, root: str) -> Changes:
    try:
        files = parse_diff(load_text(path, "the patch", _REMEDY), normpath)
    except MalformedError as error:
        cause = f"the patch is malformed: {error.cause}"
        raise MalformedError(cause, error.position).in_file(display_path(path), _REMEDY) from None
    if not files:
        raise SamplecheckError(
            "the patch is empty, or is not a unified diff",
            remedy=f"{_REMEDY}; if nothing may have changed, use --since REV",
            path=display_path(path),
        )
    top = _top(files, Path(root))
    files = [_below(file, top, root) for file in files]
    paths = {name for file in files for name in file.paths if name}
    opaque = {name for file in files if file.is_pointer for name in file.paths if name}

    @cache
    def has_file(name: str) -> bool:
        return name in paths or (not name.startswith("../") and os.path.isfile(Path(root, name)))  # noqa: PTH113

    return Changes(
        [_recounted(file, root) for file in files if not file.is_pointer],
        paths,
        has_file,
        lambda name: read_lines(Path(root, name)),
        is_applied=False,
        opaque=opaque,
        real=lambda name: name if name in paths else real_path(root, name),
    )


def _recounted(file: FileChange, root: str) -> FileChange:
    """A compiler also ends a line at a lone CR, and a diff does not."""
    contents = (read_source(Path(root, name)) for name in reversed(file.paths) if name)
    lines = source_lines(next(filter(None, contents), b""), lone_cr="\r")
    if not any(
        "\r" in line for part in (lines, *(p.lines for hunk in file.hunks for p in hunk)) for line in part
    ):
        return file
    added = (one for _, new in file.hunks for one in enumerate(new.lines, new.first))
    shown = [*file.context.items(), *added]
    is_applied = all("".join(lines[at - 1 : at]).split() == text.split() for at, text in shown)
    hunks, done, more = [], 0, [0, 0]
    for hunk in file.hunks:
        here = hunk[Side.NEW if is_applied else Side.OLD]
        above, done = "".join(lines[done : here.first - 1]).count("\r"), here.end - 1
        old, new = (
            Passage(one.first + more[side] + above, [part for line in one.lines for part in line.split("\r")])
            for side, one in enumerate(hunk)
        )
        hunks.append((old, new))
        more = [old.end - hunk[Side.OLD].end, new.end - hunk[Side.NEW].end]
    return FileChange(file.paths, hunks)


def _top(files: list[FileChange], root: Path) -> Path:
    """Where the patch's paths start. Git's start at the top of the repository, perhaps above the root."""
    names = {name for file in files for name in file.paths if name}

    def fit(folder: Path) -> int:
        inward = f"{root.relative_to(folder).as_posix()}/".removeprefix("./")
        return sum(name.startswith(inward) and os.path.lexists(folder / name) for name in names)

    return max((root, *root.parents), key=fit)


def _below(file: FileChange, top: Path, root: str) -> FileChange:
    old, new = (name and os.path.relpath(top / name, root) for name in file.paths)
    return replace(file, paths=(old, new))


def parse_diff(text: str, locate: Callable[[str], str], *, is_whole: bool = False) -> list[FileChange]:
    """`locate` takes a path without its first part, and gives it from the source root.

    With `is_whole`, the text comes straight from git, and is not searched for damage.
    """
    # If a header ends in CRLF, the patch itself was converted, and a CRLF of the source may have two CRs.
    text = text.replace("\r\n", "\n") if re.search(r"(?m)^\+\+\+ .*\r\n@@ ", text) else text
    # Spaces do not count in the source, and editors add or strip them at the ends of lines.
    lines = [line.removesuffix("\r").rstrip(" \t") for line in text.removesuffix("\n").split("\n")]
    number = 0

    def counted() -> Iterator[str]:
        nonlocal number
        for line in _GIT_HEADER.sub(_as_remarks, "\n".join([*lines, ""])).split("\n")[:-1]:
            number += 1
            yield line + "\n"

    try:
        parsed = PatchSet(counted())
    except (UnidiffParseError, ValueError) as error:
        raise MalformedError(str(error).strip()[:_QUOTED_CHARACTERS], f"line {number}") from None
    if not is_whole:
        _refuse_skipped_lines(lines, parsed)
    files = []
    seen: set[tuple[Side, str]] = set()
    for file in parsed:
        old, new = (_path(name, locate) for name in (file.source_file, file.target_file))
        # A copy leaves its source alone, and starts with nothing that was profiled.
        header = "".join(file.patch_info or ()).rpartition("# diff --git ")[2]
        if "\n# copy from " in header:
            continue
        for side, path in zip(Side, (old, new), strict=True):
            if path is not None and (side, path) in seen:
                raise MalformedError(f"it changes {path} a second time", f"line {file.diff_line_no}")
            seen.add((side, path or ""))
        is_pointer = _POINTER.search(header) or any(
            one.value.startswith("Subproject commit ") for hunk in file[:1] for one in hunk
        )
        files.append(FileChange((old, new), is_pointer=True) if is_pointer else _file_change(file, old, new))
    for path in map(locate, _SUBMODULE.findall(text)):
        if not any(name.startswith(f"{path}/") for _, name in seen):
            files.append(FileChange((path, path), is_pointer=True))
    return files


def _as_remarks(header: re.Match[str]) -> str:
    """The parser would split Git's line of two paths at the wrong space, so the lines below name the file."""
    text = re.sub(r"(?m)^(?=.)", "# ", header[0])
    if header.string.startswith("--- ", header.end()):
        return text
    return re.sub(r'# rename to ("?)', r"+++ \1b/", re.sub(r'# rename from ("?)', r"--- \1a/", text))


def _refuse_skipped_lines(lines: list[str], parsed: PatchSet) -> None:
    """The parser takes what it does not know for commentary, which would pass for unchanged source."""
    hunks = [
        [line.diff_line_no for line in hunk if line.diff_line_no] for file in parsed for hunk in file if hunk
    ]
    headers, ends = {hunk[0] - 1 for hunk in hunks if hunk}, {hunk[-1] for hunk in hunks if hunk}
    inside = {number for hunk in hunks for number in hunk}
    header = ""
    for number, line in enumerate(lines, 1):
        if number in inside:
            continue
        header = line if line.startswith("diff --git ") else header
        left = _LEFT_OUT.fullmatch(line)
        name = left[1] or left[2] if left else header.rpartition(" ")[2] * (line == "GIT binary patch")
        if name.rstrip('"').endswith((*SOURCE_SUFFIXES, ".rs", ".go")):
            cause = f"it names {name} but leaves its changes out, as without `-N` or `--text`"
            raise MalformedError(cause, f"line {number}")
        if line.startswith("@@") and number not in headers:
            raise MalformedError("this is not the header of a hunk of a unified diff", f"line {number}")
        if line.startswith("+++ ") and number + 1 not in headers:
            raise MalformedError("no hunk follows the names of the file", f"line {number}")
        if number - 1 in ends and line.startswith(("+", "-", " ")) and line.partition(" ")[0] not in _NO_HUNK:
            raise MalformedError("the hunk is longer than its header says", f"line {number}")


def _path(name: str, locate: Callable[[str], str]) -> str | None:
    if name == _NO_FILE:
        return None
    name = unescape(name[1:-1]) if name.startswith('"') else name
    return locate(name.partition("/")[2] or name)


def _file_change(file: PatchedFile, old: str | None, new: str | None) -> FileChange:
    change = FileChange((old, new))
    end = growth = 0
    for hunk in file:
        line = hunk.source_start + (not hunk.source_length)  # one that removes nothing gives the line above
        if line < max(end, 1):
            raise MalformedError("the hunks of a file are out of order", f"line {file.diff_line_no}")
        for is_context, group in groupby(hunk, lambda one: one.line_type == LINE_TYPE_CONTEXT):
            run = list(group)
            if is_context:
                change.context.update(enumerate(map(_text, run), line + growth))
                line += len(run)
                continue
            removed = Passage(line, [_text(one) for one in run if one.line_type == LINE_TYPE_REMOVED])
            added = Passage(line + growth, [_text(one) for one in run if one.line_type == LINE_TYPE_ADDED])
            if removed.lines or added.lines:
                change.hunks.append((removed, added))
                line, growth = removed.end, added.end - removed.end
        end = line
    return change


def _text(line: Line) -> str:
    """A diff keeps the byte order mark on a file's first line."""
    return line.value[:-1].removeprefix("\ufeff")
