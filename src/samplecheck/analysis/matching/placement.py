"""The one answer to "where did this record go", and the proposal that it is decided from.

Sources of evidence write into a function's `Proposal`. `decide` turns that into its `Placement`.
Outcomes, blame, harm, repair and the reports read only the placement.
"""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Final

from mypy_extensions import i64, mypyc_attr

from samplecheck.model.causes import ABI_TAG, Cause
from samplecheck.model.edit import Call
from samplecheck.model.location import discriminator_of, offset_of, pack
from samplecheck.model.tables import ABSENT
from samplecheck.model.targets import Gap
from samplecheck.results.findings import Evidence, Shift

if TYPE_CHECKING:
    from samplecheck.analysis.changes.function import FunctionChange

# Stands for the distance of a line that was deleted or rewritten, and so has no new place.
REWRITTEN: Final = -(1 << 32)
WAS_REWRITTEN: Final = "it was rewritten, and too few of its lines can be found again"


class Fate(Enum):
    STAYS = auto()
    MOVES = auto()
    GONE = auto()
    # The build cannot tell, as for an inlined call so small that the optimiser may have left nothing of it.
    IN_DOUBT = auto()
    # It never was on a line of the function, so no compiler applies it.
    NO_LINE = auto()


class Dispute(Enum):
    """What speaks against the source's changes in a function."""

    # The build has the function on another line than the newer source.
    BUILD = auto()
    # The profile has samples where the older source has no code.
    PROFILE = auto()
    # The older source does not have the function where the baseline of a prediction does.
    BASELINE = auto()
    # The profile is newer than some of the changes, and may have followed them.
    AGE = auto()
    # The build's lines have certainly moved in another way.
    LINES = auto()
    # The build's lines seem to have moved in another way, but a compiler can do that too.
    DOUBT = auto()


@mypyc_attr(acyclic=True)
class Place:
    """Where a line, a key or a call of the profile is in the build."""

    def __init__(
        self,
        fate: Fate,
        lines: i64 = 0,
        discriminator: i64 = ABSENT,
        callee: str = "",
        replacement: str | None = None,
        helper: Call | None = None,
    ) -> None:
        self.fate = fate
        # How far it moved down.
        self.lines = lines
        # Its new discriminator, or `ABSENT` if it keeps its own.
        self.discriminator = discriminator
        # What the profile calls there, if the evidence is about a call.
        self.callee = callee
        # What the old place calls now, if that is something else. It is empty where no name can be given.
        self.replacement = replacement
        # For a line that is gone: the call of the function that has it now. `lines` leads to its place there.
        self.helper = helper
        # Whether the compiler, reading the profile as it is, puts the samples on other code or on none.
        self.is_lost: bool = fate is Fate.MOVES or fate is Fate.GONE or replacement is not None

    def new_offset(self, offset: int) -> int | None:
        return None if self.fate is Fate.GONE else offset + self.lines

    def is_at(self, other: "Place | None") -> bool:
        return other is not None and (other.lines, other.discriminator) == (self.lines, self.discriminator)


STAYS: Final = Place(Fate.STAYS)
GONE: Final = Place(Fate.GONE)
IN_DOUBT: Final = Place(Fate.IN_DOUBT)
# The same, also where the build has no code.
STRAY: Final = Place(Fate.IN_DOUBT)
NO_LINE: Final = Place(Fate.NO_LINE)


def moved(key: int, goal: int, callee: str = "") -> Place:
    """The place of a key that is now at `goal`."""
    fate = Fate.STAYS if goal == key else Fate.MOVES
    return Place(fate, offset_of(goal) - offset_of(key), discriminator_of(goal), callee)


class WrongCallee:
    """A line that calls other functions than the profile says."""

    def __init__(self, expected: list[str], found: list[str], moved_to: int | None = None) -> None:
        self.expected = expected
        self.found = found
        # The offset of the line that now makes the expected call, if one does.
        self.moved_to = moved_to


class Proposal:
    """What the evidence says about one function so far. Later evidence may refine or overrule it."""

    def __init__(self, evidence: Evidence = Evidence.BUILD) -> None:
        # Why the function has a new name. Only the rename search sets this.
        self.rename: Cause | None = None
        # Why the compiler does not read some of its instances, or may not.
        self.obstacle: Cause | None = None
        self.checksum_changed = False
        # Why some of its records cannot be judged although its lines are described.
        self.doubt: Gap | None = None
        # Whether even a record that matches may do so by chance.
        self.is_guess = False
        self.evidence = evidence
        self.change: FunctionChange | None = None
        self.dispute: Dispute | None = None

        # By the profile's offset: how far the line moved down, or `REWRITTEN`. Unmoved lines are absent.
        self.moves: dict[int, int] = {}
        # Of the rewritten ones, those that a new callee has taken: its call, and their offset there.
        self.moved_out: dict[int, tuple[Call, int]] = {}
        # Whether the moved lines are those of an older version, whose profile was merged with a newer one.
        self.is_merged = False
        # Whether the moves rest on so little that the function may not have changed at all.
        self.is_unvouched = False
        # The moved lines that only follow their neighbours: nothing of their own shows where they are.
        self.unsure: set[int] = set()
        # The profile's offsets that were compared to find those moves, in order.
        self.compared: Sequence[int] = ()
        # The profile's offsets that lie outside the function.
        self.outside: Sequence[int] = ()
        # Those that may have moved although nothing shows where to. `doubt` says why.
        self.doubtful: set[int] = set()
        # Those of them that lie past its end, and may be a neighbour's lines or its own deleted ones.
        self.stray: set[int] = set()
        # Those that are known to have had their code when the compiler read the profile.
        self.proven: set[int] = set()
        # Why a repair must leave it alone, if the evidence knows that by itself.
        self.weakness: str | None = None
        self.wrong_callees: dict[int, WrongCallee] = {}
        # The keys that do not go with their line.
        self.keys: dict[int, Place] = {}
        # The inlined calls that do not go with their key, by that key and the row of the callee.
        self.calls: dict[tuple[int, int], Place] = {}

    def doubt_lines(self, offsets: Iterable[int], why: Gap) -> None:
        known = len(self.doubtful)
        self.doubtful.update([offset for offset in offsets if offset not in self.moves])
        if len(self.doubtful) > known:
            self.doubt = self.doubt or why

    def move(self, offset: int, to: int | None) -> None:
        """None stands for a line that has no place any more."""
        self.unsure.discard(offset)
        if to == offset:
            self.moves.pop(offset, None)
        else:
            self.moves[offset] = REWRITTEN if to is None else to - offset

    def place_lines(self, goals: dict[int, int | None]) -> None:
        """Replaces all moves. `goals` has the new offset of each line, or None."""
        self.moves, self.compared = {}, sorted(goals)
        self.is_merged = self.is_unvouched = False
        for offset, goal in goals.items():
            self.move(offset, goal)

    def now(self, offset: int) -> int:
        """Where the line is, by the moves so far. A rewritten line is far from any other."""
        return offset + self.moves.get(offset, 0)

    def shifted(self, key: int) -> int | None:
        """Where a key is if it went with its line."""
        lines = self.moves.get(offset_of(key), 0)
        return None if lines == REWRITTEN else pack(offset_of(key) + lines, discriminator_of(key))


_NO_PLACES: Final[dict[int, Place]] = {}
_NO_OFFSETS: Final[set[int]] = set()
_NO_CALLS: Final[dict[tuple[int, int], Place]] = {}


class Placement:
    """What became of one function of the profile: its successor, and the place of each of its keys.

    A call has the place of its key, and a key that of its line, unless the evidence gave it one of its own.
    """

    def __init__(self) -> None:
        # Why the compiler does not find the function, or some of its instances, under the profile's name.
        self.rename: Cause | None = None
        # The name under which the compiler would find it.
        self.successor: str | None = None
        # True if the rename search found that cause, which loses every instance. False if a loader did.
        self.has_new_name = False
        self.checksum_changed = False
        self.doubt: Gap | None = None
        self.is_guess = False
        # Why its places are too uncertain for a repair to act on.
        self.weakness: str | None = None
        self.unsure = _NO_OFFSETS

        # What says where its lines are. With the source, `change` has the edits behind them.
        self.evidence = Evidence.BUILD
        self.change: FunctionChange | None = None
        self.dispute: Dispute | None = None

        # By the profile's offset, in order: for each line that loses samples, the place that shows why.
        self.losses = _NO_PLACES
        # The offsets at which the distance that lines moved changes.
        self.shifts: tuple[Shift, ...] = ()
        # Whether several of the profile's lines are one line now.
        self.joins_lines = False
        self.is_merged = False
        # True if neither its name nor any place has changed. Its records then need only a look-up.
        self.is_plain = True
        # The profile's offsets that match even where the optimiser has left no code of them.
        self.proven = _NO_OFFSETS
        self._lines = _NO_PLACES
        self._keys = _NO_PLACES
        self._calls = _NO_CALLS

    @property
    def has_drifted(self) -> bool:
        return self.checksum_changed or bool(self.losses)

    def of_line(self, offset: i64) -> Place:
        return self._lines.get(offset, STAYS) if self._lines else STAYS

    def of_key(self, key: i64) -> Place:
        place = self._keys.get(key) if self._keys else None
        return self.of_line(offset_of(key)) if place is None else place

    def of_call(self, key: i64, callee: i64) -> Place:
        """For an inlined call. `callee` is the row of its function."""
        place = self._calls.get((key, callee)) if self._calls else None
        return self.of_key(key) if place is None else place

    def new_offset(self, offset: int) -> int | None:
        """Where a line of the profile is now. None if it is gone."""
        return self.of_line(offset).new_offset(offset)

    def is_sure(self, offset: int, place: Place) -> bool:
        """Whether a report may state that a line, or a key or call of it, has moved to this place."""
        return self.weakness is None and not (
            offset in self.unsure and place.lines == self.of_line(offset).lines
        )

    def lost_call(self, offset: int) -> Place | None:
        """A call of that line that moved by itself or is gone."""
        places = [*self._keys.items(), *[(key, place) for (key, _), place in self._calls.items()]]
        lost = [place for key, place in places if offset_of(key) == offset and place.is_lost and place.callee]
        return lost[-1] if lost else None


# Nearly every function is unchanged, and all of those share this one.
UNCHANGED: Final = Placement()
# So do those of which the source's changes confirm that.
UNTOUCHED: Final = Placement()
UNTOUCHED.evidence = Evidence.SOURCE


def decide(proposal: Proposal, name: str | None, starts: Sequence[int]) -> Placement:
    """`name` is what the build calls the function, and `starts` are the lines of its definitions."""
    placement = Placement()
    placement.rename = proposal.obstacle or proposal.rename
    placement.successor = name if placement.rename else None
    placement.has_new_name = proposal.rename is not None
    placement.checksum_changed = proposal.checksum_changed
    placement.doubt, placement.is_guess = proposal.doubt, proposal.is_guess
    placement.evidence, placement.change = proposal.evidence, proposal.change
    placement.dispute = proposal.dispute
    if proposal.proven:
        _drop_vanished_calls(proposal)
        placement.proven = proposal.proven
    of_lines = proposal.moves or proposal.outside or proposal.doubtful or proposal.wrong_callees
    if of_lines or proposal.keys or proposal.calls:
        _decide_places(proposal, placement)
        placement.is_plain = False
    placement.is_plain &= not (placement.has_new_name or placement.checksum_changed)
    placement.weakness = _weakness(proposal, placement, starts)
    return placement


def _drop_vanished_calls(proposal: Proposal) -> None:
    """A call on a proven line was there when the profile was read, whatever became of it afterwards.

    An optimiser can drop it, or merge it with a like call and give both the other's line.
    """

    def has_vanished(key: int, place: Place) -> bool:
        is_absent = place.fate is Fate.GONE or place.fate is Fate.IN_DOUBT or place.lines != 0
        return is_absent and place.replacement is None and offset_of(key) in proposal.proven

    proposal.moves = {at: lines for at, lines in proposal.moves.items() if at not in proposal.proven}
    proposal.keys = {key: place for key, place in proposal.keys.items() if not has_vanished(key, place)}
    proposal.calls = {
        call: place for call, place in proposal.calls.items() if not has_vanished(call[0], place)
    }


def _decide_places(proposal: Proposal, placement: Placement) -> None:
    placement._lines = _places_of_lines(proposal)
    placement._keys = {
        key: _within(placement.of_line(offset_of(key)), place) for key, place in proposal.keys.items()
    }
    placement._calls = {
        call: _within(placement.of_key(call[0]), place) for call, place in proposal.calls.items()
    }
    # What happened to a whole line explains a loss better than what happened to one of its calls or keys.
    losses = {offset_of(key): place for key, place in placement._keys.items() if place.is_lost}
    losses |= {offset_of(call[0]): place for call, place in placement._calls.items() if place.is_lost}
    losses |= {offset: place for offset, place in placement._lines.items() if place.is_lost}
    placement.losses = {offset: losses[offset] for offset in sorted(losses)}

    shifts: list[Shift] = []
    goals: list[int] = []
    for offset in proposal.compared if proposal.moves else ():
        lines = proposal.moves.get(offset, 0)
        if lines != REWRITTEN:
            goals.append(offset + lines)
            if lines != (shifts[-1].lines if shifts else 0):
                shifts.append(Shift(offset, lines))
    placement.shifts, placement.is_merged = tuple(shifts), proposal.is_merged
    placement.unsure = proposal.unsure
    placement.joins_lines = len(set(goals)) < len(goals) and not proposal.is_merged


def _places_of_lines(proposal: Proposal) -> dict[int, Place]:
    places = {offset: STRAY if offset in proposal.stray else IN_DOUBT for offset in proposal.doubtful}
    places |= dict.fromkeys(proposal.outside, NO_LINE)
    for offset, wrong in proposal.wrong_callees.items():
        lines = 0 if wrong.moved_to is None else wrong.moved_to - offset
        fate = Fate.MOVES if lines else Fate.STAYS
        places[offset] = Place(fate, lines, ABSENT, wrong.expected[0], wrong.found[0])
    by_distance = {REWRITTEN: GONE}
    for offset, distance in proposal.moves.items():
        if distance not in by_distance:
            by_distance[distance] = Place(Fate.MOVES, distance)
        places[offset] = by_distance[distance]
    for offset, (call, goal) in proposal.moved_out.items():
        places[offset] = Place(Fate.GONE, goal - offset, helper=call)
    return places


def _within(around: Place, place: Place) -> Place:
    """A key or call goes with the line or key around it, unless the evidence says where it is itself."""
    if place.fate is Fate.GONE or place.discriminator != ABSENT or not around.is_lost:
        return place
    if place.fate is Fate.NO_LINE:
        return Place(Fate.NO_LINE, around.lines)
    return Place(
        around.fate, around.lines, around.discriminator, place.callee, around.replacement, around.helper
    )


def _weakness(proposal: Proposal, placement: Placement, starts: Sequence[int]) -> str | None:
    if proposal.weakness is not None:
        return proposal.weakness
    if placement.rename is not None and not placement.rename.is_repairable:
        return "the compiler would not find it under another name either"
    if placement.checksum_changed and placement.rename is None:
        return "its control flow changed, and nothing says which block each probe was"
    if not placement.has_drifted:
        return None
    if placement.evidence is Evidence.SOURCE:
        return None
    if placement.is_guess:
        return "its start line is a guess"
    if proposal.is_unvouched and placement.rename is None:
        return "no call shows that its lines have moved, and many fit nowhere"
    if len(set(starts)) > 1:
        return "several functions share its name, and so its records"
    rewritten = sum([lines == REWRITTEN for lines in proposal.moves.values()]) - len(proposal.moved_out)
    # Under its old name the compiler would use none of it, so what little can be found is still a gain.
    if placement.rename is not ABI_TAG and rewritten > 1 and 2 * rewritten > len(proposal.moves):
        return WAS_REWRITTEN
    return None
