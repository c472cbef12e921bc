"""The flat tables behind `reach`: every point and line with its count."""

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.profile import add_counts
from samplecheck.model.tables import ABSENT, PairTable
from samplecheck.model.targets import SourceFile, whole_path


class PointTable:
    """Everything that a profile could reach. Whatever finds points writes them here.

    Counts are stored as in `Profile`. A function or a line is covered if its count is not 0.
    """

    def __init__(self) -> None:
        self.function_name: list[str] = []
        self.function_file: list[SourceFile] = []
        self.function_line: list[int] = []
        # With all that is inlined into it. A function of size 0 is not possible.
        self.function_size: vec[i64] = vec[i64]()
        # From profiles that know no lines. Other functions take the count of their first covered line.
        self.function_count: vec[i64] = vec[i64]()
        # Functions of one name and start line are one row of a program, even in several files. Here the
        # others get rows of their own: by that row and their path, and the way back.
        self.namesakes: dict[int, dict[str, int]] = {}
        self.origins: dict[int, int] = {}

        self.point_function: vec[i64] = vec[i64]()
        self.point_host: vec[i64] = vec[i64]()  # the function whose body holds the point
        self.point_target: vec[i64] = vec[i64]()  # a row of the program's targets
        self.point_address: vec[i64] = vec[i64]()
        self.point_line: vec[i64] = vec[i64]()
        self.point_size: vec[i64] = vec[i64]()
        self.point_count: vec[i64] = vec[i64]()

        self._lines = PairTable()
        self.line_count: vec[i64] = vec[i64]()

    @property
    def line_function(self) -> vec[i64]:
        return self._lines.first

    @property
    def line_number(self) -> vec[i64]:
        return self._lines.second

    def add_function(self, name: str, file: SourceFile, line: int) -> i64:
        self.function_name.append(name)
        self.function_file.append(file)
        self.function_line.append(line)
        self.function_size = append(self.function_size, 0)
        self.function_count = append(self.function_count, 0)
        return len(self.function_name) - 1

    def function_in(self, function: int, file: SourceFile) -> int:
        """The row of the function's definition in `file`."""
        own = self.function_file[function]
        path = whole_path(file.path, file.directory)
        if not file.path or not own.path or path == whole_path(own.path, own.directory):
            return function
        rows = self.namesakes.setdefault(function, {})
        if path not in rows:
            rows[path] = self.add_function(self.function_name[function], file, self.function_line[function])
            self.origins[rows[path]] = function
        return rows[path]

    def possible_functions(self) -> list[tuple[int, str, SourceFile]]:
        rows = [row for row in range(len(self.function_name)) if self.function_size[row]]
        return [(row, self.function_name[row], self.function_file[row]) for row in rows]

    def has_line(self, function: i64, line: i64) -> bool:
        return self._lines.find(function, line) != ABSENT

    def add_point(
        self, function: i64, host: i64, target: i64, address: i64, line: i64, size: i64, count: i64
    ) -> None:
        self.point_function = append(self.point_function, function)
        self.point_host = append(self.point_host, host)
        self.point_target = append(self.point_target, target)
        self.point_address = append(self.point_address, address)
        self.point_line = append(self.point_line, line)
        self.point_size = append(self.point_size, size)
        self.point_count = append(self.point_count, count)

    def add_line(self, function: i64, line: i64, count: i64) -> None:
        """Counts of one line add up."""
        row = self._lines.add(function, line)
        if row == len(self.line_count):
            self.line_count = append(self.line_count, count)
        else:
            self.line_count[row] = add_counts(self.line_count[row], count)

    def drop_functions(self, functions: list[int]) -> int:
        """They are no longer possible. Gives the size of their own points."""
        is_dropped = vec[bool]([False] * len(self.function_name))
        for function in functions:
            is_dropped[function] = True
            self.function_size[function] = 0
        owners = self.point_function
        return sum([self.point_size[point] for point in range(len(owners)) if is_dropped[owners[point]]])
