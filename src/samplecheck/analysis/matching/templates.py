"""Functions that were compiled from the same source lines, such as the instances of a template.

The optimiser removes other lines from each instance. A key that survives in any of them shows that
the source has it, and the compiler applies the profile before it removes anything.
"""

from mypy_extensions import i64

from samplecheck.analysis.matching.keys import program_keys
from samplecheck.model.program import Program
from samplecheck.model.tables import Groups
from samplecheck.model.targets import SourceFile


class Templates:
    def __init__(self, program: Program, sites_by_function: Groups) -> None:
        self._program = program
        self._sites = sites_by_function
        self._instances: dict[tuple[SourceFile, int], list[int]] = {}
        self._keys: dict[tuple[int, int], set[int]] = {}

    def keys(self, function: i64, traits: i64) -> set[int]:
        """The keys of all instances of the function's source, as a function with `traits` reads them."""
        instances = self._instances_like(function)
        identity = (instances[0], int(traits))
        if identity not in self._keys:
            locations = self._program.site_location
            self._keys[identity] = {
                key
                for instance in instances
                for site in self._sites.rows(instance)
                for key in program_keys(locations[site], traits)
            }
        return self._keys[identity]

    def _instances_like(self, function: i64) -> list[int]:
        files = self._program.function_file
        lines = self._program.function_line
        if not lines[function] or not files[function].path:
            return [function]
        if not self._instances:
            for other in range(len(files)):
                self._instances.setdefault((files[other], lines[other]), []).append(other)
        return self._instances[files[function], lines[function]]
