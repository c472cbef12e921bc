"""Generates C sources and edits them at random. Each line keeps its identity, which is the true line map."""

from dataclasses import dataclass
from itertools import count


@dataclass(eq=False)
class Line:
    text: str
    indent: int = 1
    is_statement: bool = False
    joined_to: "Line | None" = None


class Sources:
    def __init__(self, rng):
        self.rng = rng
        self._numbers = count(1)
        self.files = {f"src/f{n}.c": [self._function() for _ in range(rng.randint(2, 5))] for n in range(3)}
        self._newline = dict.fromkeys(self.files, "\n")

    def texts(self):
        return {
            path: "".join(
                f"{'    ' * line.indent}{line.text}{self._newline.get(path, chr(10))}" for line in lines
            )
            for path, lines in self._lines().items()
        }

    def places(self):
        """The file and the number of each line."""
        return {line: (path, n) for path, lines in self._lines().items() for n, line in enumerate(lines, 1)}

    def functions(self):
        return [list(function) for functions in self.files.values() for function in functions]

    def _lines(self):
        return {
            path: [
                Line("#include <stdio.h>", 0),
                *(line for one in functions for line in (Line("", 0), *one)),
            ]
            for path, functions in self.files.items()
        }

    def _statement(self, indent=1):
        """No two share a word, as those of unrelated code would not."""
        a, b, c = (f"v{next(self._numbers)}" for _ in range(3))
        return Line(
            self.rng.choice([f"{a} += {b} * {c};", f"{a}({b}, {c});", f'{a} = {b}("}}", {c});']), indent, True
        )

    def _block(self):
        opening = Line(f"if (v{next(self._numbers)} > v{next(self._numbers)}) {{")
        return [opening, self._statement(2), *[Line("return 0;", 2)] * self.rng.randint(0, 1), Line("}")]

    def _function(self):
        lines = [Line(f"static int f{next(self._numbers)}(int x)", 0), Line("{", 0)]
        for _ in range(self.rng.randint(5, 9)):
            lines += [
                self._statement(),
                self._statement(),
                *(self._block() if self.rng.random() < 0.4 else []),
            ]
        return [*lines, self._statement(), Line("return x;"), Line("}", 0)]

    def edit(self):
        """Each function gets one edit of its lines at most, so that no two can be read as a third."""
        rng = self.rng
        edits = [getattr(self, name) for name in sorted(dir(self)) if name.startswith("_edit_")]
        for functions in self.files.values():
            for function in functions:
                pairs = [
                    at
                    for at, line in enumerate(function[:-1])
                    if line.is_statement and function[at + 1].is_statement and line.indent == 1
                ]
                if rng.random() < 0.8:
                    rng.choice(edits)(function, rng.choice(pairs))
        for _ in range(rng.randint(0, 3)):
            source, goal = (rng.choice(list(self.files.values())) for _ in range(2))
            moved = source.pop(rng.randrange(len(source))) if source else self._function()
            goal.insert(rng.randint(0, len(goal)), moved if rng.random() < 0.8 else self._function())
        if rng.random() < 0.3:
            self.files["lib/renamed é.c"] = self.files.pop(rng.choice(sorted(self.files)))
        if rng.random() < 0.3:
            self._newline[rng.choice(sorted(self.files))] = "\r\n"

    def _edit_insert(self, function, at):
        function[at + 1 : at + 1] = self.rng.choice([[self._statement()], self._block()])

    def _edit_comment(self, function, at):
        comments = [[""], ["// a } comment"], ["/* a { long", "   comment */"]]
        function[at:at] = map(Line, self.rng.choice(comments))

    def _edit_delete(self, function, at):
        del function[at]

    def _edit_swap(self, function, at):
        function[at], function[at + 1] = function[at + 1], function[at]

    def _edit_wrap(self, function, at):
        for line in function[at : at + 2]:
            line.indent += 1
        function[at : at + 2] = [Line("for (;;) {"), *function[at : at + 2], Line("}")]

    def _edit_split(self, function, at):
        function[at].text, rest = function[at].text.split(" ", 1)
        function.insert(at + 1, Line(rest, 3))

    def _edit_join(self, function, at):
        second = function.pop(at + 1)
        function[at].text += f" {second.text}"
        second.joined_to = function[at]

    def _edit_in_place(self, function, at):
        function[at].text = function[at].text.replace(";", " + 1; // one more")
        function.insert(at, self._statement())

    def _edit_signature(self, function, at):
        function[0].text = function[0].text.removeprefix("static int ").replace("(int x)", "(int x,")
        function[1:1] = [Line("long y)", 3)]

    def _edit_brace(self, function, at):
        function[0].text += " {"
        function.pop(1).joined_to = function[0]
