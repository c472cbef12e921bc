"""How far the functions around one have moved in their file. pprof says on which line each one started."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.model.names.go import closure_of
from samplecheck.model.program import Program
from samplecheck.model.stacks import Sketch
from samplecheck.model.targets import SourceFile


class Landmark(NamedTuple):
    old_line: int
    shift: int
    file: SourceFile
    """In the build."""


class Places:
    def __init__(self, program: Program, known: Iterable[tuple[ProfiledFunction, Sketch]]) -> None:
        self._program = program
        self._landmarks: dict[str, list[Landmark]] = {}
        for function, sketch in known:
            # A closure's name may have passed to another.
            if sketch.file and function.definitions and not closure_of(function.name):
                landmark = self.landmark(sketch, function.definitions[0])
                if landmark.file.path:
                    self._landmarks.setdefault(sketch.file, []).append(landmark)
        for landmarks in self._landmarks.values():
            landmarks.sort()

    def landmark(self, sketch: Sketch, definition: int) -> Landmark:
        shift = self._program.function_line[definition] - sketch.start_line
        return Landmark(sketch.start_line, shift, self._program.function_file[definition])

    def above(self, sketch: Sketch) -> Landmark | None:
        landmarks = self._landmarks.get(sketch.file, [])
        index = bisect_left(landmarks, sketch.start_line, key=lambda one: one.old_line)
        return landmarks[index - 1] if index else None

    def below(self, sketch: Sketch) -> Landmark | None:
        landmarks = self._landmarks.get(sketch.file, [])
        index = bisect_right(landmarks, sketch.start_line, key=lambda one: one.old_line)
        return landmarks[index] if index < len(landmarks) else None

    def keeps_distance(self, sketch: Sketch, definition: int, other: Landmark | None) -> bool:
        """Whether no line came or went between the two, if `definition` is what became of the function."""
        own = self.landmark(sketch, definition)
        return other is not None and (other.shift, other.file) == (own.shift, own.file)
