"""The changes from the source that a lock describes to a folder, in the form that Git and patches give."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache
from itertools import chain
from posixpath import basename, dirname, splitext

from samplecheck.analysis.changes.fingerprints import Restorer, digest_of, fingerprints_of, prints_in, unpack
from samplecheck.analysis.changes.go_tags import constraint_of
from samplecheck.analysis.changes.hunks import differences
from samplecheck.analysis.changes.source import CALLED_NAME, WORD, identifiers, plain_lines
from samplecheck.model.changes import SOURCE_SUFFIXES, Changes, FileChange, Folder, Passage
from samplecheck.model.names.go import enclosing_paths
from samplecheck.results.lock import Lock

# So few words are quicker to look for one by one than all words of a file are to list.
FEW_WORDS = 32
_NAME_OF_A_HEAD = re.compile(rb"\b\w+(?=\s*[(<\[])")


def changes_since(
    lock: Lock, folder: Folder, word: Callable[[str], str], others: Callable[[], Iterable[str]]
) -> Changes:
    """`word` is what the source calls a linkage name. `others` are the files to which code may have moved."""
    raw = cache(folder.lines)
    present = {path for path in lock.files if folder.has(path)}
    changed = {
        path
        for path, file in lock.files.items()
        if path not in present or digest_of(raw(path)) != file.digest
    }
    old = {path: unpack(lock.files[path].lines) for path in sorted(changed) if lock.files[path].lines}
    new = {path: plain_lines(path, raw(path)) for path in old if path in present}
    wanted = _homeless_words(lock, old, new, word)
    if wanted or old.keys() - present:
        for path in _new_homes(lock, folder, others(), wanted, old.keys() - present):
            new[path] = plain_lines(path, raw(path))

    names = (one for f in lock.functions for one in (*identifiers(f.name), *WORD.findall(f.name)))
    restorer = Restorer(new, chain(names, WORD.findall(" ".join(lock.files))))
    goals = {path: path for path in old if path in present}
    living = {one for path in goals for one in restorer.prints[path]}
    added = {path: set(restorer.prints[path]) for path in new if path not in old}
    for path in (path for path in old if path not in present):
        own = prints_in(old[path])
        best = max(
            added, key=lambda one: (len(own & added[one]), basename(one) == basename(path)), default=""
        )
        if best and 2 * len(own & added[best]) >= len(own):
            goals[path] = best
            del added[best]
    # A copy that lies around is no new home.
    files = [
        FileChange((None, path), [(Passage(1, []), Passage(1, new[path]))])
        for path, prints in added.items()
        if 2 * len(_telling(new[path]) & living) <= len(_telling(new[path])) or constraint_of(path, new[path])
    ]
    # A new module gives the packages below it other paths.
    below = (path for path, file in lock.files.items() if file.lines and path.endswith(".go"))
    manifests = {f"{above}/go.mod" for path in below for above in enclosing_paths(dirname(path))}
    for path in sorted(filter(folder.has, manifests - lock.files.keys())):
        files.append(FileChange((None, path), [(Passage(1, []), Passage(1, raw(path)))]))
    for path, records in old.items():
        goal = goals.get(path)
        (lines, prints), after = restorer.lines(records, goal), new[goal] if goal else []
        hunks = [
            (
                Passage(was.start + 1, lines[was.start : was.stop]),
                Passage(now.start + 1, after[now.start : now.stop]),
            )
            for was, now in differences(prints, restorer.prints[goal] if goal else [])
        ]
        files.append(FileChange((path, goal), hunks))
    paths = {path for path, file in lock.files.items() if file.lines}
    paths.update(filter(None, (path for file in files for path in file.paths)))
    return Changes(
        files,
        paths,
        lambda path: path in paths or folder.real(path) in paths,
        lambda path: new.get(path) or raw(path),
        is_applied=True,
        others=changed - old.keys(),
        real=lambda path: path if path in paths else folder.real(path),
        raw=folder.raw,
    )


def _telling(lines: list[str]) -> set[int]:
    """Braces and directives are alike in unrelated files."""
    return set(fingerprints_of(line for line in lines if "(" in line or "=" in line))


def _homeless_words(
    lock: Lock, old: Collection[str], new: dict[str, list[str]], word: Callable[[str], str]
) -> set[str]:
    """Those of the functions whose file has changed, and seems to define nothing of that name any more."""
    # A build may leave out a Go file with constraints, and take another.
    defined = {path: _defined_in(lines) for path, lines in new.items() if not constraint_of(path, lines)}
    words = ((word(one.name), one.file) for one in lock.functions if one.file in old)
    return {word for word, file in words if word and word not in defined.get(file or "", ())}


def _defined_in(lines: list[str]) -> set[str]:
    """A call nearly always ends in a semicolon, or stands after a keyword or an assignment."""
    heads = (line for line in lines if "(" in line and not line.endswith(";"))
    return {
        found[0] for line in heads for found in CALLED_NAME.finditer(line) if _is_head(line[: found.start()])
    }


def _is_head(front: str) -> bool:
    return front.count("(") == front.count(")") and not re.search(
        r"[=.&|!?]\s*$|\breturn\b", front.rstrip("& ")
    )


def _new_homes(
    lock: Lock, folder: Folder, others: Iterable[str], words: set[str], missing: Collection[str]
) -> list[str]:
    """The files that have the name of a missing one, or that define one of these words."""
    endings = (*SOURCE_SUFFIXES, *{splitext(path)[1] or basename(path) for path in lock.files})
    paths = sorted(path for path in others if path not in lock.files and path.endswith(endings))
    names, wanted = set(map(basename, missing)), {one.encode() for one in words}
    folder.fetch(paths if words else ())

    def defines(path: str) -> bool:
        data = folder.raw(path)
        is_many = len(wanted) > FEW_WORDS
        has_word = (
            not wanted.isdisjoint(_NAME_OF_A_HEAD.findall(data))
            if is_many
            else any(one in data for one in wanted)
        )
        return has_word and not words.isdisjoint(_defined_in(plain_lines(path, folder.lines(path))))

    return [path for path in paths if basename(path) in names or (words and defines(path))]
