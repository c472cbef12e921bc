"""The loops over all points and lines of a table."""

from librt.vecs import vec
from mypy_extensions import i64

from samplecheck.analysis.reach.point_table import PointTable
from samplecheck.model.profile import add_counts, unsigned
from samplecheck.model.tables import Groups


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

        self._lines = Groups(table.line_function, functions)
        self.count: vec[i64] = table.function_count[:]
        numbers, counts = table.line_number, table.line_count
        for function in range(functions):
            covered = [(numbers[row], counts[row]) for row in self._lines.rows(function) if counts[row]]
            if covered:
                self.count[function] = add_counts(self.count[function], min(covered)[1])

    def lines(self, functions: list[int]) -> dict[int, int]:
        """Functions that share a line, as the instances of a template do, add up."""
        numbers, counts = self._table.line_number, self._table.line_count
        lines: dict[int, int] = {}
        for function in functions:
            for row in self._lines.rows(function):
                lines[numbers[row]] = lines.get(numbers[row], 0) + unsigned(counts[row])
        return dict(sorted(lines.items()))
