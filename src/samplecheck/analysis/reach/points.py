"""The points that a profile can reach, in flat tables with their counts.

A point is the first address of each inline stack that a body has code for.
"""

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.model.code_map import CodeMap
from samplecheck.model.location import line_at, offset_of
from samplecheck.model.profile import add_counts, unsigned
from samplecheck.model.program import Program
from samplecheck.model.tables import ABSENT, Groups, PairTable
from samplecheck.model.targets import SourceFile, whole_path


class Counts:
    """A count for each pair of numbers."""

    def __init__(self) -> None:
        self.pairs = PairTable()
        self.values: vec[i64] = vec[i64]()

    def _row(self, first: i64, second: i64) -> i64:
        row = self.pairs.add(first, second)
        if row == len(self.values):
            self.values = append(self.values, 0)
        return row

    def add(self, first: i64, second: i64, count: i64) -> i64:
        row = self._row(first, second)
        self.values[row] = add_counts(self.values[row], count)
        return row

    def raise_to(self, first: i64, second: i64, count: i64) -> None:
        row = self._row(first, second)
        self.values[row] = larger(self.values[row], count)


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

        self.lines = Counts()  # by function and line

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

    def drop_functions(self, functions: list[int]) -> int:
        """They are no longer possible. Gives the size of their own points."""
        is_dropped = vec[bool]([False] * len(self.function_name))
        for function in functions:
            is_dropped[function] = True
            self.function_size[function] = 0
        owners = self.point_function
        return sum([self.point_size[point] for point in range(len(owners)) if is_dropped[owners[point]]])


class Points:
    def __init__(self, code: CodeMap, program: Program, table: PointTable, is_judged: list[bool]) -> None:
        """Code has no point if one of its frames is at line 0, or in a function that cannot be judged."""
        self.code = code
        self._program = program
        self._table = table
        self._is_judged = is_judged
        self._points = PairTable()
        self.address: vec[i64] = vec[i64]()
        self.line: vec[i64] = vec[i64]()
        self.size: vec[i64] = vec[i64]()
        self.count: vec[i64] = vec[i64]()
        self.of_run: vec[i64] = vec[i64]([ABSENT] * len(code.run_scope))
        # The size of the code without a point, by the function of that frame.
        self.passed_over: dict[int, int] = {}
        # With all that is inlined there.
        self._scope_size: vec[i64] = vec[i64]([0] * len(code.scope_parent))
        # For each scope, its function as a row of the table.
        self._rows: vec[i64] = code.scope_function[:]
        for elsewhere, file in code.other_files.items():
            self._rows[elsewhere] = table.function_in(self._rows[elsewhere], file)
        blind = self._blind_callers()
        for run in range(len(code.run_scope)):
            scope = code.run_scope[run]
            line = self._line(scope, code.run_location[run])
            if line and blind[scope] == ABSENT:
                point = self._points.add(scope, code.run_location[run])
                if point == len(self.address):
                    self.address = append(self.address, code.run_address[run])
                    self.line = append(self.line, line)
                    self.size = append(self.size, 0)
                    self.count = append(self.count, 0)
                self.size[point] += code.run_size[run]
                self._scope_size[scope] += code.run_size[run]
                self.of_run[run] = point
            else:
                function = code.scope_function[scope if blind[scope] == ABSENT else blind[scope]]
                self.passed_over[function] = self.passed_over.get(function, 0) + code.run_size[run]
        for scope in range(len(code.scope_parent) - 1, 0, -1):
            self._scope_size[code.scope_parent[scope]] += self._scope_size[scope]

    @property
    def scope(self) -> vec[i64]:
        return self._points.first

    @property
    def location(self) -> vec[i64]:
        return self._points.second

    def _line(self, scope: i64, location: i64) -> i64:
        function = self.code.scope_function[scope]
        if not self._is_judged[function]:
            return 0
        return line_at(offset_of(location), self._program.function_line[function])

    def _blind_callers(self) -> vec[i64]:
        """For each scope, the outermost one around it whose call has no line, or `ABSENT`."""
        parents = self.code.scope_parent
        blind = vec[i64]([ABSENT] * len(parents))
        for scope in range(1, len(parents)):
            parent = parents[scope]
            has_line = self._line(parent, self.code.scope_location[scope]) != 0
            blind[scope] = blind[parent] if has_line or blind[parent] != ABSENT else parent
        return blind

    def add_count(self, point: i64, count: i64) -> None:
        self.count[point] = add_counts(self.count[point], count)

    def write_sizes(self) -> None:
        functions = self._rows
        for scope in range(len(functions)):
            if not self._is_recursive(scope):
                self._table.function_size[functions[scope]] += self._scope_size[scope]

    def write(self, target: i64) -> None:
        """Enter the points, and the lines that have code or an inlined call."""
        code, table = self.code, self._table
        functions = self._rows
        scopes = self.scope
        for point in range(len(scopes)):
            function, line, size = functions[scopes[point]], self.line[point], self.size[point]
            table.lines.add(function, line, 0)
            table.add_point(
                function, functions[0], target, self.address[point], line, size, self.count[point]
            )
        for scope in range(1, len(functions)):
            if self._scope_size[scope]:
                parent = code.scope_parent[scope]
                table.lines.add(functions[parent], self._line(parent, code.scope_location[scope]), 0)

    def _is_recursive(self, scope: i64) -> bool:
        functions, parents = self._rows, self.code.scope_parent
        outer = parents[scope]
        while outer != ABSENT and functions[outer] != functions[scope]:
            outer = parents[outer]
        return outer != ABSENT

    def add_executions(self, counts: dict[int, int]) -> None:
        """For counts that belong to these very points, and so also tell how often their lines ran."""
        code = self.code
        lines: dict[tuple[int, int], int] = {}
        entered: set[int] = set()
        for point in sorted(counts):
            count = counts[point]
            self.add_count(point, count)
            scope, line = self.scope[point], self.line[point]
            while True:
                lines[scope, line] = larger(lines.get((scope, line), 0), count)
                if scope == 0 or scope in entered:
                    break
                entered.add(scope)
                parent = code.scope_parent[scope]
                scope, line = parent, self._line(parent, code.scope_location[scope])
        for (copy, number), count in lines.items():
            self._table.lines.add(self._rows[copy], number, count)


def larger(a: i64, b: i64) -> i64:
    """Of two stored counts, in which the negative ones are the largest."""
    return a if (a > b) == ((a < 0) == (b < 0)) else b


class FunctionTotals:
    """For each function: its own points, their size, and the count of its first covered line."""

    def __init__(self, table: PointTable) -> None:
        self._table = table
        functions = len(table.function_name)
        self.covered: vec[i64] = vec[i64]([0] * functions)
        self.possible: vec[i64] = vec[i64]([0] * functions)
        self.size: vec[i64] = vec[i64]([0] * functions)
        for point in range(len(table.point_function)):
            function = table.point_function[point]
            self.possible[function] += 1
            self.size[function] += table.point_size[point]
            if table.point_count[point]:
                self.covered[function] += 1

        self._lines = Groups(table.lines.pairs.first, functions)
        self.count: vec[i64] = table.function_count[:]
        numbers, counts = table.lines.pairs.second, table.lines.values
        for function in range(functions):
            covered = [(numbers[row], counts[row]) for row in self._lines.rows(function) if counts[row]]
            if covered:
                self.count[function] = add_counts(self.count[function], min(covered)[1])

    def lines(self, functions: list[int]) -> dict[int, int]:
        """Functions that share a line, as the instances of a template do, add up."""
        numbers, counts = self._table.lines.pairs.second, self._table.lines.values
        lines: dict[int, int] = {}
        for function in functions:
            for row in self._lines.rows(function):
                lines[numbers[row]] = lines.get(numbers[row], 0) + unsigned(counts[row])
        return dict(sorted(lines.items()))
