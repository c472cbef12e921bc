"""`--patch`: the changes are in a file."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from posixpath import normpath

from samplecheck.errors import MalformedError, SamplecheckError
from samplecheck.files.documents import load_text
from samplecheck.files.load import display_path
from samplecheck.files.sources import read_lines
from samplecheck.history.unified import parse_diff
from samplecheck.model.changes import Changes, FileChange

_REMEDY = (
    "write the patch with `git diff --no-color REV > FILE`, as one diff from the older source to the newer"
)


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

    @cache
    def has_file(name: str) -> bool:
        return name in paths or (not name.startswith("../") and os.path.isfile(Path(root, name)))  # noqa: PTH113

    return Changes(files, paths, has_file, lambda name: read_lines(Path(root, name)), is_applied=False)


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
