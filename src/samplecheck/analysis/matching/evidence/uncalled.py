"""Evidence for a prediction. An instance of a template exists only for as long as something calls it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set

from samplecheck.analysis.matching.functions import ProfiledFunction, ProfiledFunctions
from samplecheck.model.location import offset_of
from samplecheck.model.profile import Profile
from samplecheck.model.tables import ABSENT

_Callees = Mapping[ProfiledFunction | None, set[ProfiledFunction]]
"""By the outermost function around the call, or None for the calls that may be gone."""


def may_be_uncalled(
    profile: Profile,
    functions: ProfiledFunctions,
    unsure_lines: Mapping[ProfiledFunction, Set[int]],
    needs_a_caller: Callable[[ProfiledFunction], bool],
) -> set[ProfiledFunction]:
    """Those that need a caller, and that the profile reaches only through lines whose calls may be gone."""
    callees: _Callees = defaultdict(set)
    for caller, callee in _calls(profile, functions, unsure_lines):
        callees[caller].add(callee)
    doubted = _reached(callees, [None], needs_a_caller)
    living = [caller for caller in callees if caller is not None and caller not in doubted]
    return doubted - _reached(callees, living, doubted.__contains__)


def _calls(
    profile: Profile, functions: ProfiledFunctions, unsure_lines: Mapping[ProfiledFunction, Set[int]]
) -> Iterator[tuple[ProfiledFunction | None, ProfiledFunction]]:
    owners = list(map(functions.of_name, profile.instance_name))
    roots: list[ProfiledFunction | None] = []

    def caller_at(instance: int, location: int) -> ProfiledFunction | None:
        return None if offset_of(location) in unsure_lines.get(owners[instance], ()) else roots[instance]

    for function, parent, site in zip(owners, profile.instance_parent, profile.instance_site, strict=True):
        roots.append(function if parent == ABSENT else caller_at(parent, site))
        yield roots[-1], function
    for record, name in zip(profile.target_record, profile.target_name, strict=True):
        yield (
            caller_at(profile.record_instance[record], profile.record_location[record]),
            functions.of_name(name),
        )


def _reached(
    callees: _Callees,
    starts: Iterable[ProfiledFunction | None],
    is_wanted: Callable[[ProfiledFunction], bool],
) -> set[ProfiledFunction]:
    found: set[ProfiledFunction] = set()
    waiting = list(starts)
    while waiting:
        new = set(filter(is_wanted, callees.get(waiting.pop(), set()) - found))
        found |= new
        waiting += new
    return found
