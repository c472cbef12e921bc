"""What `go.mod` and `go.work` say in the two versions: the path of each package, and whose code it is."""

from collections.abc import Callable
from functools import cache
from posixpath import basename

from samplecheck.analysis.changes.versions import FileVersions
from samplecheck.model.changes import Side
from samplecheck.model.go_build import import_path
from samplecheck.model.names.go import enclosing_paths, package_of

_TOOLCHAIN = {"go", "toolchain"}


class Modules:
    def __init__(self, changed: list[FileVersions], read: Callable[[str], list[str]]) -> None:
        self._read = cache(read)
        self._files = [
            file for file in changed if {"go.mod", "go.work"} & {basename(path or "") for path in file.paths}
        ]
        old, new = (
            {
                (file.path(side), *words)
                for file in self._files
                for text in file.source(side).bare_lines
                if (words := text.split())
            }
            for side in Side
        )
        self._listed = {word for _, *words in old for word in words}
        self.edited = [words for _, *words in old ^ new]
        self._leaves_workspace = any(
            path.endswith(".work") and words[0] not in _TOOLCHAIN for path, *words in old - new
        )
        # The paths of the modules that come, go or move.
        self.renamed = [words[1] for words in self.edited if words[0] == "module" and words[1:]]

    def import_path(self, side: Side, path: str) -> str | None:
        def lines(manifest: str) -> list[str]:
            for file in self._files:
                if manifest in file.paths:
                    return file.source(side).bare_lines if file.paths[side] == manifest else []
            return self._read(manifest)

        return import_path(path, lines)

    def doubt(self, name: str, file: str | None) -> str | None:
        """`file` is None outside the source."""
        if not self.edited:
            return None
        package, shapes = package_of(name), name.partition("[")[2]
        paths = enclosing_paths(package)
        own = [words for words in self.edited if not set(words).isdisjoint(paths)]
        if any(f"{module}{end}" in shapes for module in self.renamed for end in "./"):
            return "a module's path changes, and it is in the names of generic functions"
        if file:
            is_replaced = self._leaves_workspace or any("=>" in words for words in own)
            is_chosen = package != "main" and "vendor" not in file.split("/")
            return "its module may come from elsewhere now" if is_replaced and is_chosen else None
        if own or ("." in package.partition("/")[0] and self._listed.isdisjoint(paths)):
            return "go.mod may ask for another version of its module"
        is_newer = any(words[0] in _TOOLCHAIN for words in self.edited) and self._listed.isdisjoint(paths)
        return "go.mod may ask for another version of Go" if is_newer else None

    def is_unvendored(self, path: str) -> bool:
        """Whether the file was a copy of a dependency, and the build has to download those now."""
        above, vendor, _ = f"/{path}".rpartition("/vendor/")
        return bool(vendor) and path.endswith(".go") and not self._read(f"{above}/vendor/modules.txt"[1:])
