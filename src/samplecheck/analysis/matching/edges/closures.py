"""A closure is named by its number in its function, so a new one takes the name of the next."""

from bisect import bisect_left

from samplecheck.analysis.matching.edges.moves import align_lines
from samplecheck.analysis.matching.edges.sides import Sides
from samplecheck.analysis.matching.functions import ProfiledFunction
from samplecheck.analysis.matching.renames import kinds
from samplecheck.analysis.matching.renames.kinds import Rename
from samplecheck.model.diagnostics import PROFILE_AGAIN
from samplecheck.model.names.go import Closure, closure_of

RENUMBERED = Rename(
    "closures-renumbered",
    "closures were renumbered, so the compiler gives the profile of {functions} to other code or to none",
    PROFILE_AGAIN,
    "a closure above it was added or removed, so it is probably {successor} now",
)

MAX_STEP = 4
# What keeping its number is worth, and what another number needs. A likeness is worth up to 2, a hint 1.
UNMOVED = 0.75
ENOUGH = 2.5


def follow_closures(sides: Sides) -> bool:
    """Outer ones come first, since their names are part of the inner ones'. Says whether any has changed."""
    families: dict[tuple[str, str], dict[ProfiledFunction, Closure]] = {}
    for function in sides.named.values():
        closure = closure_of(function.name)
        if closure and function not in sides.copies and function not in sides.foreign and not function.rename:
            families.setdefault((closure.outer, closure.kind), {})[function] = closure
    keys = sorted(families, key=lambda key: (len(key[0]), key))
    return sum(_follow_family(sides, families[key], _new_name(sides, key[0])) for key in keys) > 0


def _new_name(sides: Sides, name: str) -> str:
    if name in sides.named:
        return sides.new_name(sides.named[name])
    closure = closure_of(name)
    is_nested = closure and closure.outer in sides.named
    return closure._replace(outer=_new_name(sides, closure.outer)).name if closure and is_nested else name


def _follow_family(sides: Sides, family: dict[ProfiledFunction, Closure], outer: str) -> bool:
    if all(one.outer == outer and _is_in_place(sides, function) for function, one in family.items()):
        return False
    ranks = []
    lines = _lines_in_outer(sides, family)
    for function, closure in family.items():
        for step in range(-MAX_STEP, MAX_STEP + 1):
            name = Closure(outer, closure.kind, closure.number + step).name
            if sides.definitions(name):
                points = _rate(sides, function, name, lines.get(function))
                if points >= ENOUGH or not step:
                    ranks.append((-points - UNMOVED * (not step), abs(step), closure.number, name, function))
    successors: dict[ProfiledFunction, str] = {}
    taken = set()
    for *_, name, function in sorted(ranks, key=lambda rank: rank[:-1]):
        if function not in successors and name not in taken:
            successors[function] = name
            taken.add(name)
    for function, closure in family.items():
        name = successors.get(function, "")
        if not name:
            function.define(sides.program, [])
        elif name != function.name:
            function.gap = None
            is_renumbered = closure.outer == outer
            sides.binder.adopt(function, name, RENUMBERED if is_renumbered else kinds.NAME)
    return any(successors.get(function) != function.name for function in family)


def _is_in_place(sides: Sides, function: ProfiledFunction) -> bool:
    if not function.definitions:
        return function in sides.unsteady
    code = sides.code(function)
    calls = ((offset, one) for offset, callees in sides.profiled(function).items() for one in callees)
    return sides.has_same_length(function) and all(sides.fits(code, *call) for call in calls)


def _lines_in_outer(sides: Sides, family: dict[ProfiledFunction, Closure]) -> dict[ProfiledFunction, int]:
    """Where each starts now, if it has moved as the next call of the function around it has."""
    outer = sides.named.get(next(iter(family.values())).outer)
    if not (outer and sides.sketches[outer.name].file and sides.can_drift(outer)):
        return {}
    align_lines(sides, outer)
    calls, lines = sorted(sides.profiled(outer)), {}
    for function in family:
        offset = sides.sketches[function.name].start_line - sides.sketches[outer.name].start_line
        if (following := bisect_left(calls, offset)) < len(calls):
            lines[function] = outer.start_lines[0] + offset + outer.moves.get(calls[following], 0)
    return lines


def _rate(sides: Sides, function: ProfiledFunction, name: str, line: int | None) -> float:
    sketch, row = sides.sketches[function.name], sides.definitions(name)[0]
    likeness, callees = sides.likeness(function, name)
    hints = (
        callees > 0,
        sides.program.function_line[row] == line,
        sides.places.keeps_distance(sketch, row, sides.places.below(sketch)),
    )
    return 2 * likeness + sum(hints)
