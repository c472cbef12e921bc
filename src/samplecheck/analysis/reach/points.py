"""Finds the points of a body: the first address of each inline stack that it has code for."""

from librt.vecs import append, vec
from mypy_extensions import i64

from samplecheck.analysis.reach.point_table import PointTable
from samplecheck.model.code_map import CodeMap
from samplecheck.model.location import line_at, offset_of
from samplecheck.model.profile import add_counts
from samplecheck.model.program import Program
from samplecheck.model.tables import ABSENT, PairTable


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
            table.add_line(function, line, 0)
            table.add_point(
                function, functions[0], target, self.address[point], line, size, self.count[point]
            )
        for scope in range(1, len(functions)):
            if self._scope_size[scope]:
                parent = code.scope_parent[scope]
                table.add_line(functions[parent], self._line(parent, code.scope_location[scope]), 0)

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
            self._table.add_line(self._rows[copy], number, count)


def larger(a: i64, b: i64) -> i64:
    """Of two stored counts, in which the negative ones are the largest."""
    return a if (a > b) == ((a < 0) == (b < 0)) else b
