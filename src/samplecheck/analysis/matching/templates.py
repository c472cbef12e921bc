"""The functions of the program that share their source: the instances of a template, or one file."""

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.matching.discriminators import program_keys
from samplecheck.model.location import OFFSET_MASK, offset_of
from samplecheck.model.program import Program
from samplecheck.model.tables import Groups
from samplecheck.model.targets import SourceFile


class _Instances:
    """The functions that start on one line of one file."""

    def __init__(self) -> None:
        self.functions: list[int] = []
        self.keys: dict[int, set[int]] = {}  # by traits


class Templates:
    def __init__(self, program: Program, sites_by_function: Groups) -> None:
        self._program = program
        self._sites = sites_by_function
        self._by_line: Groups | None = None
        self._starts: dict[str, list[int]] = {}
        # By function, once someone has asked for any that starts on its line.
        self._instances: list[_Instances | None] = [None] * len(program.function_name)

    def keys(self, function: i64, traits: i64) -> set[int]:
        """The keys of all instances of the function's source, as a function with `traits` reads them."""
        instances = self._instances_like(function)
        keys = instances.keys.get(traits)
        if keys is None:
            keys = instances.keys[traits] = set()
            for instance in instances.functions:
                for site in self._sites.rows(instance):
                    for key in program_keys(self._program.site_location[site], traits):
                        keys.add(key)
        return keys

    def starts_beside(self, function: i64) -> list[int]:
        """The lines on which the functions of its file start, in order."""
        files, lines = self._program.function_file, self._program.function_line
        if not self._starts:
            starts: dict[str, set[int]] = {}
            for other in range(len(files)):
                starts.setdefault(files[other].path, set()).add(lines[other])
            self._starts = {path: sorted(found) for path, found in starts.items()}
        return self._starts[files[function].path]

    def own_offsets(self, function: i64) -> set[int]:
        return {offset_of(self._program.site_location[site]) for site in self._sites.rows(function)}

    def _instances_like(self, function: i64) -> _Instances:
        lines = self._program.function_line
        if self._instances[function] is None:
            if self._by_line is None:
                self._by_line = Groups(vec[i64]([line & OFFSET_MASK for line in lines]), OFFSET_MASK + 1)
            sources: dict[tuple[SourceFile, int], _Instances] = {}
            for other in self._by_line.rows(lines[function] & OFFSET_MASK):
                file = self._program.function_file[other]
                found = sources.get((file, lines[other])) if lines[other] and file.path else None
                if found is None:
                    found = sources[file, lines[other]] = _Instances()
                found.functions.append(other)
                self._instances[other] = found
        instances = self._instances[function]
        assert instances is not None
        return instances
