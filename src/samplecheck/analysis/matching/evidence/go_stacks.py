"""Takes from the build what Go's compiler needs of a stack, and other profilers or tools leave out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from samplecheck.model.location import line_at, line_offset
from samplecheck.model.names.go import spellings
from samplecheck.model.program import ANY_CALLEE, Program
from samplecheck.model.stacks import StackFrame, StackFunction, StackLocation, Stacks

Route = tuple[tuple[int, int], ...]
"""The way to a call through what is inlined: functions of the build, outermost first, with their offsets."""


class Completion:
    def __init__(self, stacks: Stacks, program: Program) -> None:
        assert program.targets[0].go
        self._program, self._build = program, program.targets[0].go
        self._rows: defaultdict[str, list[int]] = defaultdict(list)
        for row in range(len(program.function_name)):
            for name in spellings(program.name_of(row)):
                self._rows[name].append(row)
        names = {function.name for function in stacks.functions.values()}
        # By each name that the compiler does not know, the functions that the profiler can have meant.
        self.misspelled = {
            name: rows
            for name in names
            if (rows := self.rows(name)) and name not in map(program.name_of, rows)
        }
        # Go's own profiler shows inlined calls in any program, and the text has no frames to tell by.
        locations = stacks.locations.values() if stacks.encoded else ()
        self.lacks_lines = bool(locations) and not any(f.line for _, frames in locations for f in frames)
        self.lacks_inlining = bool(locations) and all(len(frames) == 1 for _, frames in locations)
        self._routes = cache(self._find_routes)

    def rows(self, name: str) -> list[int]:
        rows = self._rows.get(name.removesuffix(".abi0"), [])
        return [row for row in rows if row not in self._build.wrappers] or rows

    def with_start_lines(self, stacks: Stacks) -> Stacks:
        """A function may have moved in its file, so it starts where most of its calls fit the build."""
        absent = {number: one for number, one in stacks.functions.items() if not one.start_line}
        known = {(name, file): line for name, line, file in stacks.functions.values() if line}
        votes: defaultdict[int, Counter[int]] = defaultdict(Counter)
        for (number, line), callee in stacks.calling_frames() if absent else ():
            for row in self.rows(absent[number].name)[:1] if number in absent and line else ():
                votes[number].update({line - route[0][1] for route in self._routes_to(row, callee)})
        functions = dict(stacks.functions)
        for number, function in absent.items():
            for now in map(self._program.function_line.__getitem__, self.rows(function.name)[:1]):
                likeliest = max([now, *votes[number]], key=lambda at: (votes[number][at], -abs(at - now)))
                start = known.get((function.name, function.file), likeliest)
                functions[number] = function._replace(start_line=start)
        return replace(stacks, functions=functions) if functions != stacks.functions else stacks

    def detour(self, caller: str, start: int, offset: int, callee: str) -> Route:
        """The frames that stand for one whose call is not on its line, if the profiler is to blame."""
        rows = self.rows(caller) if self.lacks_inlining or self.lacks_lines else []
        if not rows or rows[0] in self._build.assembly or not self.rows(callee):
            return ()
        routes = self._routes_to(rows[0], callee)
        if self.lacks_lines:
            routes = [route for route in routes if len(route) == 1 or self.lacks_inlining]
            return routes[0] if len({route[0] for route in routes}) == 1 else ()
        indirect = self._routes(rows[0]).get(ANY_CALLEE, [])
        if ((rows[0], offset),) in routes + indirect:
            return ()
        # A call that is made in plain sight elsewhere is likelier to have moved.
        routes += indirect if all(route[1:] for route in routes) else []
        # Some profilers give the function's own line, and others that of the innermost inlined call.
        starts, line = self._program.function_line, line_at(offset, start)
        fitting = (
            route
            for route in routes
            if route[0][1] == offset or (route[1:] and line_at(route[-1][1], starts[route[-1][0]]) == line)
        )
        return next(fitting, ())

    def _routes_to(self, row: int, callee: str) -> list[Route]:
        return [route for goal in self.rows(callee) for route in self._routes(row).get(goal, ())]

    def _find_routes(self, row: int) -> dict[int, list[Route]]:
        """By callee, the shortest first."""
        build, host = self._build, self._build.hosts[row][0]
        found: dict[int, list[Route]] = {}
        waiting: list[tuple[Route, int]] = [((), row)]
        seen = set()
        for above, function in waiting:
            for offset, called in sorted(build.copy(function, host).calls):
                route = (*above, (function, offset))
                for callee in build.reached(called):
                    found.setdefault(callee, []).append(route)
                    is_frame = (
                        self.lacks_inlining and callee in build.inlined and callee not in build.wrappers
                    )
                    if is_frame and host in build.hosts[callee] and (route[0], callee) not in seen:
                        seen.add((route[0], callee))
                        waiting.append((route, callee))
        return found

    def completed(self, stacks: Stacks) -> Stacks:
        """With the build's names and inlined calls. One location can need other ones in each stack."""
        if not (self.misspelled or self.lacks_inlining or self.lacks_lines):
            return stacks
        functions = {one: number for number, one in stacks.functions.items()}
        locations = {(at, tuple(frames)): number for number, (at, frames) in stacks.locations.items()}
        new_function, new_location = max(stacks.functions) + 1, max(stacks.locations, default=0) + 1
        samples: list[tuple[Sequence[int], int]] = []
        step = cache(self._step)
        for stack, weight in stacks.samples:
            # The frames from the outermost on, by their place in the stack.
            groups: list[list[tuple[StackFunction, int]]] = []
            above: list[tuple[StackFunction, int]] = []
            for location in reversed(stack):
                groups.append([])
                for number, line in reversed(stacks.locations[location].frames):
                    above[-1:], function = step(above[-1] if above else None, stacks.functions[number])
                    (above := groups[-1]).append((function, line))
            path = []
            for location, group in zip(stack, reversed(groups), strict=True):
                frames = tuple(
                    StackFrame(functions.setdefault(one, new_function + len(functions)), line)
                    for one, line in reversed(group)
                )
                key = stacks.locations[location].address, frames
                path.append(locations.setdefault(key, new_location + len(locations)))
            samples.append((path, weight))
        used = {number for path, _ in samples for number in path}
        kept = {n: StackLocation(at, list(frames)) for (at, frames), n in locations.items() if n in used}
        used = {frame.function for _, frames in kept.values() for frame in frames}
        named = {number: one for one, number in functions.items() if number in used}
        return replace(stacks, functions=named, locations=kept, samples=samples)

    def _step(
        self, frame: tuple[StackFunction, int] | None, callee: StackFunction
    ) -> tuple[list[tuple[StackFunction, int]], StackFunction]:
        """The frames that take the place of a calling one, and its callee under the name that it calls."""
        program, rows, frames = self._program, self.misspelled.get(callee.name, []), []
        if frame:
            caller, offset = frame[0], line_offset(frame[1], frame[0].start_line)
            route = self.detour(caller.name, caller.start_line, offset, callee.name)
            offset = route[0][1] if route else offset
            frames.append((caller, line_at(offset, caller.start_line)) if route else frame)
            for row, at in route[1:]:
                start, file = program.function_line[row], program.function_file[row].path
                frames.append((StackFunction(program.name_of(row), start, file), line_at(at, start)))
            for own in self.rows(caller.name)[:1] if len(rows) > 1 else ():
                rows = [row for row in rows if (route or ((own, offset),)) in self._routes(own).get(row, ())]
        names = set(map(program.name_of, rows))
        return frames, callee._replace(name=names.pop()) if len(names) == 1 else callee
