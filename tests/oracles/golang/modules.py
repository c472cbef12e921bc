"""Small Go modules, with profiles that are written frame by frame, and what the compiler makes of those."""

import re
from itertools import count

from oracles.golang.subjects import go
from support.repository import Repository

from samplecheck.model.stacks import StackFrame, StackFunction, StackLocation, Stacks
from samplecheck.profiles.pprof import write_pprof

MODULE = "module example.com/shop\n\ngo 1.22\n"
_NUMBERS = count()
_HOT_CALL = re.compile(r"hot-budget check allows inlining for call (.+) \(cost \d+\) at \S+?:(\d+):")


def costly(head):
    """Four lines that only a profile gets inlined."""
    terms = " + ".join(f"x*x/{divisor}" for divisor in range(3, 20, 2))
    return f"func {head} {{\n\tx += {terms}\n\treturn {terms}\n}}\n"


class Module:
    def __init__(self, folder, files, program=None):
        self.folder, self._program = folder, program
        self.repository = Repository.create(folder / "source", {"go.mod": MODULE} | files)
        self.top = self.repository.top

    def go(self, *arguments, **variables):
        return go(*arguments, cwd=self.top, program=self._program, **variables)

    def build(self, *flags, **variables):
        output = self.folder / f"build-{next(_NUMBERS)}"
        self.go("build", "-buildvcs=false", "-pgo=off", "-o", output, *flags, **variables)
        return output

    def hot_calls(self, profile, package="."):
        """The callees that the compiler inlines for the profile's sake, each with its line."""
        flags = f"-gcflags=-pgoprofile={profile} -d=pgodebug=1"
        log = self.go("build", "-buildvcs=false", "-pgo=off", flags, "-o", self.folder / "hot", package)
        return {(callee, int(line)) for callee, line in _HOT_CALL.findall(log)}

    def frame(self, name, head, text, file="main.go"):
        """Of the function whose first line has `head`, on its first line that has `text`."""
        lines = list(enumerate((self.top / file).read_text().split("\n"), 1))
        start = next(number for number, line in lines if head in line)
        return StackFunction(name, start, file), next(n for n, line in lines[start - 1 :] if text in line)

    def profile(self, *stacks):
        """Each stack has 100 samples, and lists its frames from the innermost on. A list is one location."""
        functions, locations, samples = {}, {}, []
        for stack in stacks:
            groups = (one if isinstance(one, list) else [one] for one in stack)
            keys = [
                tuple(StackFrame(functions.setdefault(one, len(functions) + 1), line) for one, line in group)
                for group in groups
            ]
            samples.append(([locations.setdefault(key, len(locations) + 1) for key in keys], 100))
        by_id = {number: StackLocation(number, list(key)) for key, number in locations.items()}
        path = self.folder / f"{next(_NUMBERS)}.pgo"
        path.write_bytes(b"".join(write_pprof(Stacks({n: f for f, n in functions.items()}, by_id, samples))))
        return path
